/* Linear attention, one token at a time over a state of [batch, heads, key size, value size]. */
#include "frontend/ops/body.h"

#include <math.h>

enum { QUERY, KEY, VALUE, PAST, DECAY, BETA, OPERAND_COUNT };
enum { GATED_DELTA, GATED, DELTA, LINEAR };
enum { HEADS = 2 }; /* the axis, in [steps, batch, heads, features] */

static ir_value by_step(op_call *c, int operand, dim heads)
{
    return op_move_axis(c, op_split_axis(c, op_ranked(c, operand, 3, 3), HEADS, heads), 1, 0);
}

static void step(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    const ir_value *sequences = user;
    ir_value now[OPERAND_COUNT] = {0}, state = in[STEP_CARRIED];
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (sequences[i])
            now[i] = op_import_entry(c, sequences[i], in[STEP_TRIP]);
    if (now[DECAY])
        state = mul(c, state, op_unsqueeze(c, unary(c, IR_EXP, now[DECAY]), 3));
    ir_value v = op_unsqueeze(c, now[VALUE], 2);
    if (now[BETA]) {
        ir_value recalled = dot(c, op_unsqueeze(c, now[KEY], 2), state);
        v = mul(c, op_unsqueeze(c, now[BETA], 3), sub(c, v, recalled));
    }
    state = add(c, state, mul(c, op_unsqueeze(c, now[KEY], 3), v));
    out[NEXT_CARRIED] = state;
    out[NEXT_CARRIED + 1] = dot(c, op_split_axis(c, now[QUERY], 1, extent(state, 1)), state);
    if (op_wants(c, 2))
        out[NEXT_CARRIED + 2] = state;
}

static void read_sequences(op_call *c, ir_value *sequences)
{
    int rule = OP_CHOICE(c, "update_rule", "gated_delta", "gated", "delta", "linear");
    op_require(c, (rule == GATED || rule == GATED_DELTA) == (c->in[DECAY] != NULL),
               "'decay' must be given for the gated rules, and for no other");
    op_require(c, (rule == DELTA || rule == GATED_DELTA) == (c->in[BETA] != NULL),
               "'beta' must be given for the delta rules, and for no other");
    dim key_heads = fixed(c, op_positive(c, "kv_num_heads", 1));
    dim heads =
        op_int(c, "v_num_heads", 0) ? fixed(c, op_positive(c, "v_num_heads", 1)) : key_heads;
    sequences[QUERY] = by_step(c, QUERY, fixed(c, op_positive(c, "q_num_heads", 1)));
    sequences[KEY] = by_step(c, KEY, key_heads);
    sequences[VALUE] = by_step(c, VALUE, heads);
    for (int i = QUERY; i <= KEY; i++)
        sequences[i] = op_repeat(c, sequences[i], HEADS, dim_div(heads, key_heads));
    require_eq(c, extent(sequences[KEY], HEADS), heads, "the keys' heads must divide the values'");
    if (c->in[DECAY])
        sequences[DECAY] = by_step(c, DECAY, heads);
    if (c->in[BETA])
        sequences[BETA] = by_step(c, BETA, extent(op_ranked(c, BETA, 3, 3), HEADS));
    for (int i = KEY; i < OPERAND_COUNT; i++)
        if (sequences[i])
            require_eq(c, extent(sequences[i], 0), extent(sequences[QUERY], 0),
                       "the sequences must be equally long");
}

/* chunk_size is a hint for parallel forms, and changes no result. */
ir_value op_linear_attention(op_call *c)
{
    ir_dtype given = dtype(c->in[QUERY]), state_dtype = c->in[PAST] ? dtype(c->in[PAST]) : given;
    op_require(c, ir_is_float(given), "operand 'query' must be a float; add a Cast");
    for (int i = 0; i < OPERAND_COUNT; i++)
        c->in[i] = c->in[i] ? widen(c, c->in[i]) : NULL;
    ir_value sequences[OPERAND_COUNT] = {0};
    read_sequences(c, sequences);
    ir_value k = sequences[KEY];
    ir_shape shape =
        SHAPE(extent(k, 1), extent(k, HEADS), last_extent(k), last_extent(sequences[VALUE]));
    ir_value state = broadcast(c, c->in[PAST] ? c->in[PAST] : like(c, k, 0), shape);
    op_loop loop = {
        .length = extent(k, 0),
        .n_carried = 1,
        .n_emitted = 1 + op_wants(c, 2),
        .carried = &state,
        .step = step,
        .user = sequences,
    };
    const ir_value *results = op_run_loop(c, &loop);
    c->out[1] = convert(c, results[0], state_dtype);
    if (op_wants(c, 2))
        c->out[2] = convert(c, op_move_axis(c, results[2], 0, 1), state_dtype);
    double scale = op_float(c, "scale", 0);
    scale = scale != 0 ? scale : 1 / sqrt((double)op_fixed(c, last_extent(k)));
    ir_value y = op_merge_axes(c, op_move_axis(c, results[1], 0, 1), HEADS, 3);
    return convert(c, scaled(c, y, scale), given);
}
