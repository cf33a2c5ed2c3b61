/* Gives a tg_number its dtype. The builder knows no types, but an operand that is given as an
 * attribute takes that of the others, and is refused if that cannot hold it. */
#include "frontend/builder.h"

#include "frontend/ops/table.h"

#include <math.h>

/* NULL for an unknown operator, which lowering reports. */
static const op_words *operand_words(tg_builder *b, const char *op)
{
    void **slot = map_name_slot(b->arena, &b->signatures, op);
    const op_row *row = *slot ? NULL : op_find(op);
    if (row) {
        op_signature signature = op_parse_row(b->arena, row);
        *slot = arena_copy(b->arena, &signature.operands, sizeof signature.operands);
    }
    return *slot;
}

static const op_word *word_at(const op_words *words, int operand)
{
    return &words->at[MIN(operand, words->count - 1)];
}

/* The operand whose dtype the others share, or NULL. */
static tg_value find_peer(const operation *o, const op_words *words)
{
    for (int i = 0; i < o->operands.count; i++)
        if (o->operands.at[i] && !o->operands.at[i]->is_number && !word_at(words, i)->own_dtype)
            return o->operands.at[i];
    return NULL;
}

static double number_in(tg_value x)
{
    return ir_bits_to_double(IR_F64, ir_tensor_get(x->tensor, 0));
}

static bool is_whole(double number)
{
    return number == trunc(number) && fabs(number) < 0x1p63;
}

/* Only a whole number can be an index or a count, and only a float can be -0. */
static void add_attribute(tg_builder *b, operation *o, const op_word *word, double number)
{
    model_attr attr = {word->name, word->own_dtype ? ATTR_INTS : ATTR_FLOATS, .count = 1};
    if (word->own_dtype)
        attr.ints = arena_copy(b->arena, &(int64_t){(int64_t)number}, sizeof(int64_t));
    else
        attr.floats = arena_copy(b->arena, &number, sizeof number);
    PUSH(b->arena, o->attrs, attr);
}

/* A one like the peer, times the number. */
tg_value builder_number_like(tg_builder *b, tg_value peer, tg_value number)
{
    value *one = builder_add_operation(b, "CastLike", 2, (tg_value[]){NULL, peer});
    add_attribute(b, one->operation, &(op_word){"input", .own_dtype = true}, 1);
    value *product = builder_add_operation(b, "Mul", 1, (tg_value[]){one});
    add_attribute(b, product->operation, &(op_word){.name = "B"}, number_in(number));
    return product;
}

static void type_number(tg_builder *b, operation *o, const op_words *words, int i)
{
    const op_word *word = word_at(words, i);
    double number = number_in(o->operands.at[i]);
    tg_value peer = word->own_dtype ? NULL : find_peer(o, words);
    if (peer && word->repeated) {
        o->operands.at[i] = builder_number_like(b, peer, o->operands.at[i]);
    } else if (peer || (word->own_dtype && !word->repeated && is_whole(number))) {
        add_attribute(b, o, word, number);
        o->operands.at[i] = NULL;
    }
}

void builder_type_numbers(tg_builder *b, operation *o)
{
    for (int i = 0; i < o->operands.count; i++) {
        if (!o->operands.at[i] || !o->operands.at[i]->is_number)
            continue;
        const op_words *words = operand_words(b, o->op);
        if (words && words->count > 0)
            type_number(b, o, words, i);
    }
}
