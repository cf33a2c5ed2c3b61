/* Attention and rotary embeddings, in plain products and arithmetic for fusion to find. */
#include "frontend/ops/body.h"

#include <math.h>

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, VALID_LENGTHS }; /* operands */
enum { HEADS = 1, STEPS, FEATURES };                         /* axes after the batch */

/* [batch, steps, heads * size] or [batch, heads, steps, size], as the latter. */
static ir_value by_head(op_call *c, int operand, const char *heads)
{
    ir_value x = op_ranked(c, operand, 3, 4);
    if (rank(x) == 4) {
        if (op_int(c, heads, 0) != 0)
            require_eq(c, extent(x, HEADS), fixed(c, op_int(c, heads, 0)),
                       "the heads must be as many as stated");
        return x;
    }
    op_require(c, op_attr(c, heads), "operands of rank 3 need attribute '%s'; add it", heads);
    return op_move_axis(c, op_split_axis(c, x, 2, fixed(c, op_positive(c, heads, 1))), 2, HEADS);
}

static ir_value like_first_operand(op_call *c, ir_value y)
{
    return rank(c->in[0]) == 4 ? y : op_merge_axes(c, op_move_axis(c, y, HEADS, 2), 2, 2);
}

static ir_value after_past(op_call *c, int past, ir_value x)
{
    return c->in[past] ? concat(c, 2, ((ir_value[]){c->in[past], x}), STEPS) : x;
}

/* Each head of y serves a run of x's heads. */
static ir_value grouped_dot(op_call *c, ir_value x, ir_value y)
{
    if (extent(x, HEADS) == extent(y, HEADS))
        return dot(c, x, y);
    x = op_split_axis(c, x, HEADS, extent(y, HEADS));
    return op_merge_axes(c, dot(c, x, op_unsqueeze(c, y, HEADS + 1)), HEADS, 2);
}

/* The bias, which is NULL for none, with -inf added where `allowed` does not hold. */
static ir_value restricted(op_call *c, ir_value bias, ir_value allowed, ir_value scores)
{
    ir_value term = where(c, allowed, like(c, scores, 0), like(c, scores, -INFINITY));
    return bias ? add(c, bias, term) : term;
}

/* A mask shorter than the keys hides the rest. */
static ir_value mask_bias(op_call *c, ir_value scores)
{
    if (!c->in[MASK])
        return NULL;
    ir_value mask = op_ranked(c, MASK, 1, 4);
    mask = dtype(mask) == IR_BOOL ? restricted(c, NULL, mask, scores)
                                  : convert(c, mask, dtype(scores));
    dim missing = dim_sub(last_extent(scores), last_extent(mask));
    if (c->opset < 24 && dim_is(last_extent(mask), 1))
        return mask;
    require_le(c, fixed(c, 0), missing, "the mask must be no longer than the keys");
    return op_pad_axis(c, mask, like(c, mask, -INFINITY), rank(mask) - 1, fixed(c, 0), missing);
}

static int64_t window_size(op_call *c, const char *name)
{
    int64_t size = op_int(c, name, -1);
    op_require(c, size >= -1, "attribute '%s' must be -1 or more", name);
    return size;
}

static ir_value attention_bias(op_call *c, ir_value scores)
{
    ir_value bias = mask_bias(c, scores);
    ir_value key = op_positions(c, last_extent(scores), 3, 4);
    ir_value query = op_positions(c, extent(scores, STEPS), STEPS, 4);
    if (c->in[PAST_KEY])
        query = add(c, query, op_dim_value(c, extent(c->in[PAST_KEY], STEPS), IR_I64));
    if (c->in[VALID_LENGTHS]) {
        ir_value valid = op_along(c, c->in[VALID_LENGTHS], 0, 4);
        query = add(c, query, sub(c, valid, op_dim_value(c, extent(scores, STEPS), IR_I64)));
        bias = restricted(c, bias, less(c, key, valid), scores);
    }
    int64_t behind = window_size(c, "left_window_size"),
            ahead = window_size(c, "right_window_size");
    ahead = op_flag(c, "is_causal", false) ? 0 : ahead;
    if (behind >= 0)
        bias = restricted(c, bias, with(c, IR_LE, sub(c, query, key), (double)behind), scores);
    if (ahead >= 0)
        bias = restricted(c, bias, with(c, IR_LE, sub(c, key, query), (double)ahead), scores);
    return bias;
}

/* A query that may see no key gives zeros. Causality alone never hides them all. */
static ir_value zero_if_blind(op_call *c, ir_value y, ir_value bias)
{
    if (!c->in[MASK] && !c->in[VALID_LENGTHS] && window_size(c, "left_window_size") < 0)
        return y;
    ir_value blind =
        with(c, IR_EQ, reduce(c, IR_MAX, bias, axes_from(bias, rank(bias) - 1)), -INFINITY);
    return where(c, blind, like(c, y, 0), y);
}

static ir_value scaled_scores(op_call *c, ir_value q, ir_value k)
{
    ir_value scale = op_attr(c, "scale")
                         ? like(c, q, op_float(c, "scale", 1))
                         : inverse(c, unary(c, IR_SQRT, op_dim_value(c, last_extent(q), dtype(q))));
    return mul(c, grouped_dot(c, q, op_move_axis(c, k, FEATURES, STEPS)), scale);
}

static ir_value attention(op_call *c)
{
    op_require(c, !c->in[PAST_KEY] == !c->in[PAST_VALUE], "give both past operands, or neither");
    op_require(c, !c->in[PAST_KEY] || !c->in[VALID_LENGTHS],
               "'nonpad_kv_seqlen' cannot go with past operands; keep one");
    ir_value q = by_head(c, Q, "q_num_heads");
    ir_value k = c->out[1] = after_past(c, PAST_KEY, by_head(c, K, "kv_num_heads"));
    ir_value v = c->out[2] = after_past(c, PAST_VALUE, by_head(c, V, "kv_num_heads"));
    double cap = op_float(c, "softcap", 0);

    ir_value scores = scaled_scores(c, q, k);
    ir_value capped =
        cap > 0 ? scaled(c, unary(c, IR_TANH, with(c, IR_DIV, scores, cap)), cap) : scores;
    ir_value bias = attention_bias(c, scores);
    ir_value biased = bias ? add(c, capped, broadcast(c, bias, scores->type.shape)) : capped;
    bool in_f64 = op_dtype(c, "softmax_precision", IR_F32) == IR_F64;
    /* The NaNs of a blind row would reach a gradient, though no result shows them. */
    ir_value seen = c->cx->differentiates ? zero_if_blind(c, biased, bias) : biased;
    ir_value weights = op_softmax(c, in_f64 ? convert(c, seen, IR_F64) : seen, 1U << FEATURES);
    weights = convert(c, weights, dtype(q));

    int64_t shown = op_int(c, "qk_matmul_output_mode", 0);
    op_require(c, shown >= 0 && shown <= 3,
               "attribute 'qk_matmul_output_mode' must be from 0 to 3");
    c->out[3] = (ir_value[]){scores, capped, biased, zero_if_blind(c, weights, bias)}[shown];
    return like_first_operand(c, zero_if_blind(c, grouped_dot(c, weights, v), bias));
}

/* Through the graph in that attribute, if there is one. */
static ir_value modified(op_call *c, const char *name, ir_value x)
{
    if (!op_attr(c, name))
        return x;
    const resolved_graph *graph = op_graph(c, name, 1, 1);
    ir_value *outputs = op_values(c, graph->source->outputs.count);
    op_inline(c, graph, &x, outputs);
    return broadcast(c, outputs[0], x->type.shape);
}

static ir_value flex_attention(op_call *c)
{
    ir_value q = op_ranked(c, Q, 4, 4), scores = scaled_scores(c, q, op_ranked(c, K, 4, 4));
    ir_dtype precision = op_dtype(c, "softmax_precision", dtype(q));
    op_require(c, ir_is_float(precision), "attribute 'softmax_precision' must be a float's dtype");
    scores = modified(c, "score_mod", convert(c, scores, precision));
    ir_value weights = op_softmax(c, widen(c, scores), 1U << FEATURES);
    weights = modified(c, "prob_mod", convert(c, weights, precision));
    return grouped_dot(c, convert(c, weights, dtype(q)), op_ranked(c, V, 4, 4));
}

/* [batch, 1, steps, half] from a table of cosines or sines. */
static ir_value rotary_table(op_call *c, int operand, dim half)
{
    ir_value table = c->in[3] ? op_take(c, op_ranked(c, operand, 2, 2), 0, op_ranked(c, 3, 2, 2))
                              : op_ranked(c, operand, 3, 3);
    require_eq(c, last_extent(table), half, "the caches must cover half of the rotated features");
    return op_unsqueeze(c, table, HEADS);
}

static ir_value rotary_embedding(op_call *c)
{
    ir_value x = by_head(c, 0, "num_heads");
    bool whole = op_int(c, "rotary_embedding_dim", 0) == 0;
    dim width = whole ? last_extent(x) : fixed(c, op_positive(c, "rotary_embedding_dim", 1));
    require_le(c, width, last_extent(x), "no more features can rotate than a head has");
    dim half = dim_divi(width, 2);
    int pair = FEATURES + op_flag(c, "interleaved", false);
    ir_value pairs = op_split_axis(c, slice(c, x, FEATURES, fixed(c, 0), width), FEATURES,
                                   pair == FEATURES ? fixed(c, 2) : half);
    ir_value re = op_pick(c, pairs, pair, 0), im = op_pick(c, pairs, pair, 1);
    ir_value cosine = rotary_table(c, 1, half), sine = rotary_table(c, 2, half);
    ir_value turned[] = {
        op_unsqueeze(c, sub(c, mul(c, re, cosine), mul(c, im, sine)), pair),
        op_unsqueeze(c, add(c, mul(c, re, sine), mul(c, im, cosine)), pair),
    };
    ir_value parts[] = {
        op_merge_axes(c, concat(c, 2, turned, pair), FEATURES, 2),
        slice(c, x, FEATURES, width, dim_sub(last_extent(x), width)),
    };
    return like_first_operand(c, concat(c, 2, parts, FEATURES));
}

static const op_row rows[] = {
    {"Attention", "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen?#",
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size "
     "scale softcap softmax_precision",
     4, FLOATS, attention, 0},
    {"LinearAttention", "query key value past_state? decay? beta?",
     "chunk_size kv_num_heads! q_num_heads! scale update_rule v_num_heads", 3, AS_GIVEN,
     op_linear_attention, 0},
    {"RotaryEmbedding", "X cos_cache sin_cache position_ids?#",
     "interleaved num_heads rotary_embedding_dim", 1, FLOATS, rotary_embedding, 0},
    {"ai.onnx.preview::FlexAttention", "Q K V", "prob_mod scale score_mod softmax_precision", 1,
     FLOATS, flex_attention, 0},
};

OP_FAMILY(op_attention, "Attention");
