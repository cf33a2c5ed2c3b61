/* Sizes, storage and elements of known tensors. */
#include "ir/tensor.h"

#include "ir/rules.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is the low bytes of ir_bits");

int64_t ir_tensor_count(const ir_tensor *t)
{
    int64_t count = 1;
    for (int i = 0; i < t->rank; i++)
        count *= t->shape[i];
    return count;
}

size_t ir_tensor_bytes(const ir_tensor *t)
{
    return (size_t)ir_tensor_count(t) * (size_t)ir_dtypes[t->dtype].size;
}

ir_type ir_tensor_type(ir_context *cx, const ir_tensor *t)
{
    ir_type type = {t->dtype, {.rank = t->rank}};
    for (int i = 0; i < MIN(t->rank, IR_MAX_RANK); i++)
        type.shape.at[i] = dim_const(cx, t->shape[i]);
    return type;
}

ir_tensor ir_tensor_of_type(const ir_type *type)
{
    ir_tensor t = {.dtype = type->dtype, .rank = type->shape.rank};
    for (int i = 0; i < t.rank; i++)
        t.shape[i] = type->shape.at[i]->constant;
    return t;
}

ir_tensor ir_tensor_parts(const ir_tensor *t)
{
    ir_tensor parts = *t;
    parts.dtype = ir_part_dtype(t->dtype);
    if (ir_is_complex(t->dtype))
        parts.shape[parts.rank++] = 2;
    return parts;
}

bool ir_tensor_check(ir_context *cx, const ir_origin *origin, const ir_tensor *t)
{
    ir_ruling ruling = {.cx = cx};
    if (ir_is_complex(t->dtype) && t->rank >= IR_MAX_RANK)
        return ir_fail(cx, origin, "a complex tensor has at most %d axes", IR_MAX_RANK - 1);
    ir_tensor parts = ir_tensor_parts(t);
    ir_type type = ir_tensor_type(cx, &parts);
    return ir_rule_on_type(&ruling, &type) || ir_fail(cx, origin, "%s", ruling.fault);
}

static bool pay_for_table(ir_context *cx, const ir_origin *origin, const ir_tensor *t)
{
    double most = IR_TABLE_ELEMENTS + IR_TABLE_ELEMENTS_PER_BYTE * cx->costs.weight_bytes;
    double elements = cx->costs.table_elements + (double)ir_tensor_count(t);
    if (elements > most)
        return ir_fail(cx, origin,
                       "the model's tables would pass the limit for its size, of %.0f numbers; "
                       "split a long transform into two axes",
                       most);
    cx->costs.table_elements = elements;
    return true;
}

bool ir_tensor_allocate(ir_context *cx, const ir_origin *origin, ir_tensor *t)
{
    if (!ir_tensor_check(cx, origin, t) || (cx->costs.overrun && !pay_for_table(cx, origin, t)))
        return false;
    t->data = arena_try(&cx->arena, ir_tensor_bytes(t));
    if (t->data)
        return true;
    ir_type type = ir_tensor_type(cx, t);
    return ir_fail(cx, origin, "there is not enough memory for the %zu bytes of a tensor %s",
                   ir_tensor_bytes(t), ir_type_text(cx, &type));
}

/* Copies of a fixed size compile to single moves. */
static void copy_element(void *to, const void *from, int size)
{
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8); break;
    }
}

ir_bits ir_tensor_get(const ir_tensor *t, int64_t i)
{
    int size = ir_dtypes[t->dtype].size;
    ir_bits bits = 0;
    copy_element(&bits, (const char *)t->data + i * size, size);
    return bits;
}

void ir_tensor_set(ir_tensor *t, int64_t i, ir_bits bits)
{
    int size = ir_dtypes[t->dtype].size;
    copy_element((char *)t->data + i * size, &bits, size);
}

double ir_tensor_number(const ir_tensor *t, int64_t i)
{
    return ir_bits_to_double(t->dtype, ir_tensor_get(t, i));
}
