/* Look-ups in a model, and the names and numbers of dtypes. */
#include "frontend/model.h"

#include <string.h>

#define UNSUPPORTED IR_PORT_DTYPE_COUNT

/* By TensorProto.DataType. */
static const struct {
    const char *name;
    ir_dtype dtype;
} onnx_dtypes[] = {
    {"undefined", UNSUPPORTED},
    {"float", IR_F32},
    {"uint8", IR_U8},
    {"int8", IR_I8},
    {"uint16", IR_U16},
    {"int16", IR_I16},
    {"int32", IR_I32},
    {"int64", IR_I64},
    {"string", UNSUPPORTED},
    {"bool", IR_BOOL},
    {"float16", IR_F16},
    {"double", IR_F64},
    {"uint32", IR_U32},
    {"uint64", IR_U64},
    {"complex64", IR_C64},
    {"complex128", IR_C128},
    {"bfloat16", IR_BF16},
    {"float8e4m3fn", UNSUPPORTED},
    {"float8e4m3fnuz", UNSUPPORTED},
    {"float8e5m2", UNSUPPORTED},
    {"float8e5m2fnuz", UNSUPPORTED},
    {"uint4", UNSUPPORTED},
    {"int4", UNSUPPORTED},
    {"float4e2m1", UNSUPPORTED},
    {"float8e8m0", UNSUPPORTED},
    {"uint2", UNSUPPORTED},
    {"int2", UNSUPPORTED},
    {"float6e2m3", UNSUPPORTED},
    {"float6e3m2", UNSUPPORTED},
};

bool model_may_report(ir_context *cx, const char *file)
{
    static const char enough[] = "there may be more problems; mend these first";
    if (cx->errors.count < MODEL_MAX_ERRORS)
        return true;
    if (strcmp(cx->errors.at[cx->errors.count - 1].message, enough) != 0)
        ir_fail(cx, &(ir_origin){.file = file}, "%s", enough);
    return false;
}

const model_attr *model_find_attr(const model_attrs *attrs, const char *name)
{
    for (int i = 0; i < attrs->count; i++)
        if (strcmp(attrs->at[i].name, name) == 0)
            return &attrs->at[i];
    return NULL;
}

bool model_dtype_from_name(const char *name, ir_dtype *dtype)
{
    for (int i = 0; i < IR_PORT_DTYPE_COUNT; i++) {
        if (strcmp(ir_dtypes[i].name, name) == 0) {
            *dtype = (ir_dtype)i;
            return true;
        }
    }
    return false;
}

const char *model_onnx_dtype_name(int64_t number)
{
    return number >= 0 && number < COUNT_OF(onnx_dtypes) ? onnx_dtypes[number].name : NULL;
}

bool model_dtype_from_onnx(int64_t number, ir_dtype *dtype)
{
    if (!model_onnx_dtype_name(number) || onnx_dtypes[number].dtype == UNSUPPORTED)
        return false;
    *dtype = onnx_dtypes[number].dtype;
    return true;
}

const char *model_extent_symbol(arena *a, const model_port *input, int axis)
{
    const model_extent *extent = &input->shape[axis];
    if (extent->symbol || extent->size != -1)
        return extent->symbol;
    return arena_printf(a, "%s_dim%d", input->name, axis);
}

bool model_is_default_domain(const char *domain)
{
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}
