/* Operators on sequences whose length is known, and on optional values. */
#include "frontend/ops/sequence.h"

#include "frontend/ops/body.h"

#include <inttypes.h>

static const ir_node handles_node;

op_sequence *op_new_sequence(op_call *c, int64_t count)
{
    op_require(c, count <= OP_MAX_UNROLL,
               "a sequence would have more than %d elements; keep them in one tensor",
               OP_MAX_UNROLL);
    op_sequence *s = NEW(&c->cx->arena, op_sequence);
    s->handle.node = &handles_node;
    s->count = (int)count;
    s->items = op_values(c, count);
    return s;
}

const op_sequence *op_as_sequence(ir_value x)
{
    return x && x->node == &handles_node ? (const op_sequence *)x : NULL;
}

static const op_sequence *first_operand(op_call *c)
{
    const op_sequence *s = op_as_sequence(c->in[0]);
    op_require(c, s && !s->absent, "operand '%s' must be a sequence", op_operand_name(c, 0));
    return s;
}

/* In [0, most]; a negative one counts from the end. */
static int position(op_call *c, int operand, const op_sequence *s, int most)
{
    int64_t given = c->in[operand] ? op_fixed(c, op_known_dim(c, operand)) : most;
    op_require(c, given >= -s->count && given <= most && most >= 0,
               "position %" PRId64 " is outside a sequence of %d", given, s->count);
    return (int)(given < 0 ? given + s->count : given);
}

static ir_value empty(op_call *c)
{
    op_any_dtype(c, "dtype", IR_F32);
    return &op_new_sequence(c, 0)->handle;
}

static ir_value construct(op_call *c)
{
    op_sequence *s = op_new_sequence(c, c->n_in);
    for (int i = 0; i < s->count; i++)
        s->items[i] = c->in[i];
    return &s->handle;
}

static ir_value insert(op_call *c)
{
    const op_sequence *old = first_operand(c);
    int at = position(c, 2, old, old->count);
    op_sequence *s = op_new_sequence(c, old->count + 1);
    for (int i = 0; i < s->count; i++)
        s->items[i] = i == at ? c->in[1] : old->items[i - (i > at)];
    return &s->handle;
}

static ir_value erase(op_call *c)
{
    const op_sequence *old = first_operand(c);
    int at = position(c, 1, old, old->count - 1);
    op_sequence *s = op_new_sequence(c, old->count - 1);
    for (int i = 0; i < s->count; i++)
        s->items[i] = old->items[i + (i >= at)];
    return &s->handle;
}

static ir_value length(op_call *c)
{
    return ir_scalar(c->b, IR_I64, first_operand(c)->count);
}

ir_value op_stack(op_call *c, int count, const ir_value *items, int axis)
{
    ir_value *parts = op_values(c, count);
    for (int i = 0; i < count; i++)
        parts[i] = op_unsqueeze(c, items[i], MIN(axis, rank(items[i])));
    return concat(c, count, parts, axis);
}

/* Among elements of one type, the position may come from data. */
static ir_value element_at(op_call *c)
{
    const op_sequence *s = first_operand(c);
    bool alike = s->count > 0;
    for (int i = 1; i < s->count; i++)
        alike &= ir_type_equal(&s->items[i]->type, &s->items[0]->type);
    if (alike && !ir_known_tensor(c->b, c->in[1]))
        return op_take(c, op_stack(c, s->count, s->items, 0), 0, op_scalar(c, 1));
    return s->items[position(c, 1, s, s->count - 1)];
}

static ir_value join(op_call *c)
{
    const op_sequence *s = first_operand(c);
    op_require(c, s->count > 0, "the sequence is empty, so the result has no shape");
    bool stacks = op_flag(c, "new_axis", false);
    int axis = op_axis(c, op_int(c, "axis", 0), rank(s->items[0]) + stacks);
    return stacks ? op_stack(c, s->count, s->items, axis) : concat(c, s->count, s->items, axis);
}

static ir_value split(op_call *c)
{
    ir_value x = c->in[0];
    int axis = op_axis(c, op_int(c, "axis", 0), rank(x));
    bool listed = c->in[1] && rank(c->in[1]) > 0;
    bool squeezes = !op_flag(c, "keepdims", true) && !c->in[1];
    dim_list sizes = op_known_dims(c, 1);
    dim n = extent(x, axis), start = fixed(c, 0);
    dim chunk = sizes.count && !listed ? sizes.at[0] : fixed(c, 1);
    require_le(c, fixed(c, 1), chunk, "'split' must be positive");
    op_sequence *s = op_new_sequence(c, listed ? sizes.count : op_fixed(c, dim_ceil_div(n, chunk)));
    for (int i = 0; i < s->count; i++) {
        dim size = listed ? sizes.at[i] : dim_min(chunk, dim_sub(n, start));
        require_le(c, fixed(c, 0), size, "no part may have a negative size");
        require_le(c, size, dim_sub(n, start), "the parts must fit in the axis");
        s->items[i] = op_squeeze(c, slice(c, x, axis, start, size), (unsigned)squeezes << axis);
        start = dim_add(start, size);
    }
    require_eq(c, start, n, "the parts must cover the axis");
    return &s->handle;
}

static ir_value map_elements(op_call *c)
{
    arena *a = &c->cx->arena;
    int count = first_operand(c)->count;
    const resolved_graph *graph = op_graph(c, "body", c->n_in, c->n_out);
    ir_value *inputs = NEW_ARRAY(a, ir_value, c->n_in);
    ir_value *outputs = NEW_ARRAY(a, ir_value, graph->source->outputs.count);
    for (int r = 0; r < c->n_out; r++)
        c->out[r] = &op_new_sequence(c, count)->handle;
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < c->n_in; k++) {
            const op_sequence *s = op_as_sequence(c->in[k]);
            op_require(c, !s || s->count == count, "the sequences must be equally long");
            inputs[k] = s ? s->items[i] : c->in[k];
        }
        op_inline(c, graph, inputs, outputs);
        for (int r = 0; r < c->n_out; r++)
            op_as_sequence(c->out[r])->items[i] = outputs[r];
    }
    return c->out[0];
}

static bool is_present(ir_value x)
{
    return x && !(op_as_sequence(x) && op_as_sequence(x)->absent);
}

/* 'type' only declares what an absent value would have been. */
static ir_value optional(op_call *c)
{
    if (c->in[0])
        return c->in[0];
    op_sequence *nothing = op_new_sequence(c, 0);
    nothing->absent = true;
    return &nothing->handle;
}

static ir_value has_element(op_call *c)
{
    return ir_scalar(c->b, IR_BOOL, is_present(c->in[0]));
}

static ir_value get_element(op_call *c)
{
    op_require(c, is_present(c->in[0]), "the optional value holds nothing; test it with an If");
    return c->in[0];
}

static const op_row rows[] = {
    {"ConcatFromSequence", "input_sequence@", "axis! new_axis", 1, AS_GIVEN, join, 0},
    {"Optional", "input?@", "type", 1, AS_GIVEN, optional, 0},
    {"OptionalGetElement", "input@", "", 1, AS_GIVEN, get_element, 0},
    {"OptionalHasElement", "input?@", "", 1, AS_GIVEN, has_element, 0},
    {"SequenceAt", "input_sequence@ position#", "", 1, AS_GIVEN, element_at, 0},
    {"SequenceConstruct", "inputs*~", "", 1, AS_GIVEN, construct, 0},
    {"SequenceEmpty", "", "dtype", 1, AS_GIVEN, empty, 0},
    {"SequenceErase", "input_sequence@ position?#", "", 1, AS_GIVEN, erase, 0},
    {"SequenceInsert", "input_sequence@ tensor~ position?#", "", 1, AS_GIVEN, insert, 0},
    {"SequenceLength", "input_sequence@", "", 1, AS_GIVEN, length, 0},
    {"SequenceMap", "input_sequence@ additional_inputs?*@", "body!", ANY_COUNT, AS_GIVEN,
     map_elements, 0},
    {"SplitToSequence", "input~ split?#", "axis keepdims", 1, AS_GIVEN, split, 0},
};

OP_FAMILY(op_sequences, "Sequences and optional values");
