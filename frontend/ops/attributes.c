/* Reads a node's attributes, which may have come from JSON with no types. */
#include "frontend/ops/formula.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const model_attr *op_attr(const op_call *c, const char *name)
{
    return model_find_attr(&c->attrs, name);
}

static bool is_empty_list(const model_attr *attr)
{
    return !attr || (attr->is_list && attr->count == 0);
}

static double float_at(op_call *c, const model_attr *attr, int i)
{
    if (attr->kind == ATTR_INTS)
        return (double)attr->ints[i];
    if (attr->kind == ATTR_FLOATS)
        return attr->floats[i];
    const char *text = attr->kind == ATTR_STRINGS ? attr->strings[i] : "";
    if (strcmp(text, "inf") == 0 || strcmp(text, "-inf") == 0)
        return *text == '-' ? -INFINITY : INFINITY;
    op_require(c, strcmp(text, "nan") == 0, "attribute '%s' must hold numbers", attr->name);
    return NAN;
}

static int64_t int_at(op_call *c, const model_attr *attr, int i)
{
    if (attr->kind == ATTR_INTS)
        return attr->ints[i];
    double value = float_at(c, attr, i);
    op_require(c, value == trunc(value) && fabs(value) <= 0x1p63,
               "attribute '%s' must hold whole numbers, not %g", attr->name, value);
    return value == 0x1p63 ? INT64_MAX : (int64_t)value;
}

static const model_attr *single(op_call *c, const char *name)
{
    const model_attr *attr = op_attr(c, name);
    op_require(c, !attr || !attr->is_list, "attribute '%s' must be one value, not a list", name);
    return attr;
}

int64_t op_int(op_call *c, const char *name, int64_t otherwise)
{
    const model_attr *attr = single(c, name);
    return attr ? int_at(c, attr, 0) : otherwise;
}

int64_t op_positive(op_call *c, const char *name, int64_t otherwise)
{
    int64_t value = op_int(c, name, otherwise);
    op_require(c, value >= 1 && value <= INT32_MAX,
               "attribute '%s' is %" PRId64 ", but must be from 1 to %d", name, value, INT32_MAX);
    return value;
}

bool op_flag(op_call *c, const char *name, bool otherwise)
{
    return op_int(c, name, otherwise) != 0;
}

double op_float(op_call *c, const char *name, double otherwise)
{
    const model_attr *attr = single(c, name);
    return attr ? float_at(c, attr, 0) : otherwise;
}

const char *op_string(op_call *c, const char *name)
{
    const model_attr *attr = op_attr(c, name);
    op_require(c, attr->kind == ATTR_STRINGS && !attr->is_list, "attribute '%s' must be a string",
               name);
    return attr->strings[0];
}

/* At least 1 for what is no empty list, so that reading it reports a wrong kind. */
static int length(const model_attr *attr)
{
    return is_empty_list(attr) ? 0 : MAX(attr->count, 1);
}

int_list op_ints(op_call *c, const char *name)
{
    const model_attr *attr = op_attr(c, name);
    int count = length(attr);
    int64_t *values = NEW_ARRAY(&c->cx->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        values[i] = int_at(c, attr, i);
    return (int_list){count, values};
}

float_list op_floats(op_call *c, const char *name)
{
    const model_attr *attr = op_attr(c, name);
    int count = length(attr);
    double *values = NEW_ARRAY(&c->cx->arena, double, count);
    for (int i = 0; i < count; i++)
        values[i] = float_at(c, attr, i);
    return (float_list){count, values};
}

int op_choice(op_call *c, const char *name, const char *const *choices)
{
    const model_attr *attr = single(c, name);
    if (!attr)
        return 0;
    for (int i = 0; attr->kind == ATTR_STRINGS && choices[i]; i++)
        if (strcmp(attr->strings[0], choices[i]) == 0)
            return i;
    const char *list = choices[0];
    for (int i = 1; choices[i]; i++)
        list = arena_printf(&c->cx->arena, "%s, %s", list, choices[i]);
    op_fail(c, "attribute '%s' must be one of: %s", name, list);
}

ir_dtype op_any_dtype(op_call *c, const char *name, ir_dtype otherwise)
{
    const model_attr *attr = single(c, name);
    ir_dtype found = otherwise;
    if (attr && attr->kind == ATTR_STRINGS) {
        op_require(c, model_dtype_from_name(attr->strings[0], &found),
                   "attribute '%s' is '%s', which is no dtype; write one like \"f32\"", name,
                   attr->strings[0]);
        return found;
    }
    int64_t number = attr ? int_at(c, attr, 0) : 0;
    bool unset = number == 0 && otherwise != IR_PORT_DTYPE_COUNT;
    if (unset || model_dtype_from_onnx(number, &found))
        return found;
    const char *onnx_name = model_onnx_dtype_name(number);
    op_fail(c, "attribute '%s' asks for dtype %" PRId64 " (%s), which is not supported", name,
            number, onnx_name ? onnx_name : "unknown");
}

ir_dtype op_dtype(op_call *c, const char *name, ir_dtype otherwise)
{
    ir_dtype found = op_any_dtype(c, name, otherwise);
    op_require(c, !ir_is_complex(found), "attribute '%s' is %s, but must be real", name,
               ir_dtypes[found].name);
    return found;
}

ir_dtype op_attr_dtype(const model_attr *attr)
{
    if (attr->kind == ATTR_TENSOR)
        return attr->tensor->dtype;
    return attr->kind == ATTR_INTS || is_empty_list(attr) ? IR_I64 : IR_F32;
}

static ir_bits bits_at(op_call *c, const model_attr *attr, int i, ir_dtype to)
{
    if (ir_is_float(to))
        return ir_bits_from_double(to, float_at(c, attr, i));
    int64_t value = int_at(c, attr, i);
    ir_bits bits = ir_bits_from_int(to, value);
    op_require(c, ir_bits_to_int(to, bits) == value,
               "attribute '%s' holds %" PRId64 ", which does not fit in %s", attr->name, value,
               ir_dtypes[to].name);
    return bits;
}

ir_value op_attr_value(op_call *c, const model_attr *attr, ir_dtype to)
{
    if (attr->kind == ATTR_TENSOR)
        return op_constant(c, attr->tensor);
    int count = length(attr);
    ir_tensor t = {.dtype = to, .rank = attr->is_list, .shape = {attr->is_list ? count : 0}};
    op_allocate(c, &t);
    for (int i = 0; i < count; i++)
        ir_tensor_set(&t, i, bits_at(c, attr, i, to));
    return op_constant(c, &t);
}

int op_axis(op_call *c, int64_t axis, int rank)
{
    op_require(c, axis >= -rank && axis < rank,
               "axis %" PRId64 " does not exist in a tensor of rank %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

unsigned op_axis_set(op_call *c, int_list axes, int rank)
{
    op_check_rank(c, rank);
    unsigned set = 0;
    for (int i = 0; i < axes.count; i++) {
        int axis = op_axis(c, axes.at[i], rank);
        op_require(c, !has_axis(set, axis), "axis %d is listed twice; keep one", axis);
        set |= 1U << axis;
    }
    return set;
}

int_list op_axis_list(op_call *c, int_list axes, int rank)
{
    int count = op_axis_set(c, axes, rank) ? axes.count : rank;
    int64_t *list = NEW_ARRAY(&c->cx->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        list[i] = axes.count ? op_axis(c, axes.at[i], rank) : i;
    return (int_list){count, list};
}
