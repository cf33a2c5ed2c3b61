/* RNN, GRU and LSTM. The input's product with W is taken for all steps at once, before the loop. */
#include "frontend/ops/body.h"

#include <string.h>
#include <strings.h>

enum { X, W, R, B, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES }; /* operands */
enum { FORWARD, REVERSE, BOTH };
enum { MAX_ACTIVATIONS = 3 };

typedef enum activation_kind {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    AFFINE,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    SCALED_TANH,
    HARD_SIGMOID,
    ELU,
    ACTIVATION_COUNT
} activation_kind;

static const struct {
    const char *name;
    int n_parameters;
    float alpha, beta;
} activation_rows[ACTIVATION_COUNT] = {
    {"Sigmoid", 0, 0, 0},       {"Tanh", 0, 0, 0},
    {"Relu", 0, 0, 0},          {"Softsign", 0, 0, 0},
    {"Softplus", 0, 0, 0},      {"Affine", 2, 1, 0},
    {"LeakyRelu", 1, 0.01F, 0}, {"ThresholdedRelu", 1, 1, 0},
    {"ScaledTanh", 2, 1, 1},    {"HardSigmoid", 2, 0.2F, 0.5F},
    {"Elu", 1, 1, 0},
};

typedef struct activation {
    activation_kind kind;
    double alpha, beta;
} activation;

/* One direction of a layer. Its values belong outside the loop. */
typedef struct layer {
    const struct cell *cell;
    int direction;
    bool backwards;
    dim hidden;
    ir_value inputs; /* [steps, batch, gates * hidden] */
    const activation *activations;
} layer;

typedef struct cell {
    int n_gates, n_states, n_activations;
    activation_kind defaults[MAX_ACTIVATIONS];
    /* Updates (h, c) from this step's share of `inputs`. */
    void (*update)(op_call *c, const layer *l, ir_value x, ir_value *state);
} cell;

static ir_value activate(op_call *c, const activation *f, ir_value x)
{
    switch (f->kind) {
    case SIGMOID: return unary(c, IR_LOGISTIC, x);
    case TANH: return unary(c, IR_TANH, x);
    case RELU: return op_relu(c, x);
    case SOFTSIGN: return divide(c, x, with(c, IR_ADD, unary(c, IR_ABS, x), 1));
    case SOFTPLUS: return op_softplus(c, x);
    case AFFINE: return with(c, IR_ADD, scaled(c, x, f->alpha), f->beta);
    case LEAKY_RELU: return op_if_negative(c, x, scaled(c, x, f->alpha));
    case THRESHOLDED_RELU: return where(c, with(c, IR_LT, x, f->alpha), like(c, x, 0), x);
    case SCALED_TANH: return scaled(c, unary(c, IR_TANH, scaled(c, x, f->beta)), f->alpha);
    case HARD_SIGMOID: return op_ramp(c, x, f->alpha, f->beta);
    default: return op_if_negative(c, x, scaled(c, unary(c, IR_EXPM1, x), f->alpha));
    }
}

static ir_value gate(op_call *c, const layer *l, int which, ir_value x)
{
    double clip = op_float(c, "clip", 0);
    return activate(c, &l->activations[which],
                    op_attr(c, "clip") ? op_clip(c, x, like(c, x, -clip), like(c, x, clip)) : x);
}

/* The operand's part for this direction, as the step sees it. */
static ir_value own(op_call *c, const layer *l, int operand)
{
    return op_pick(c, op_import(c, c->in[operand]), 0, l->direction);
}

/* `count` gates' share of the last axis. */
static ir_value part(op_call *c, const layer *l, ir_value x, int first, int count)
{
    return slice(c, x, rank(x) - 1, dim_muli(l->hidden, first), dim_muli(l->hidden, count));
}

static ir_value recur(op_call *c, const layer *l, ir_value h, int first, int count)
{
    return dot(c, h, part(c, l, op_move_axis(c, own(c, l, R), 1, 0), first, count));
}

static void update_rnn(op_call *c, const layer *l, ir_value x, ir_value *state)
{
    state[0] = gate(c, l, 0, add(c, recur(c, l, state[0], 0, 1), x));
}

/* Its gates are z, r and n. */
static void update_gru(op_call *c, const layer *l, ir_value x, ir_value *state)
{
    bool reset_after = op_flag(c, "linear_before_reset", false);
    ir_value h = state[0], product = recur(c, l, h, 0, reset_after ? 3 : 2), n = NULL;
    ir_value z = gate(c, l, 0, add(c, part(c, l, product, 0, 1), part(c, l, x, 0, 1)));
    ir_value r = gate(c, l, 0, add(c, part(c, l, product, 1, 1), part(c, l, x, 1, 1)));
    if (reset_after) {
        n = part(c, l, product, 2, 1);
        n = mul(c, r, c->in[B] ? add(c, n, part(c, l, own(c, l, B), 5, 1)) : n);
    } else {
        n = recur(c, l, mul(c, r, h), 2, 1);
    }
    n = gate(c, l, 1, add(c, n, part(c, l, x, 2, 1)));
    state[0] = add(c, mul(c, sub(c, like(c, z, 1), z), n), mul(c, z, h));
}

static ir_value peeping_gate(op_call *c, const layer *l, ir_value sums, int which, ir_value memory)
{
    ir_value x = part(c, l, sums, which, 1);
    if (c->in[PEEPHOLES])
        x = add(c, x, mul(c, memory, part(c, l, own(c, l, PEEPHOLES), which, 1)));
    return gate(c, l, 0, x);
}

/* Its gates are i, o, f and the candidate. */
static void update_lstm(op_call *c, const layer *l, ir_value x, ir_value *state)
{
    ir_value sums = add(c, recur(c, l, state[0], 0, 4), x);
    ir_value i = peeping_gate(c, l, sums, 0, state[1]);
    ir_value f = op_flag(c, "input_forget", false) ? sub(c, like(c, i, 1), i)
                                                   : peeping_gate(c, l, sums, 2, state[1]);
    state[1] = add(c, mul(c, f, state[1]), mul(c, i, gate(c, l, 1, part(c, l, sums, 3, 1))));
    state[0] =
        mul(c, peeping_gate(c, l, sums, 1, state[1]), activate(c, &l->activations[2], state[1]));
}

enum { RNN, GRU, LSTM };
static const cell cells[] = {
    [RNN] = {1, 1, 1, {TANH}, update_rnn},
    [GRU] = {3, 1, 2, {SIGMOID, TANH}, update_gru},
    [LSTM] = {4, 2, 3, {SIGMOID, TANH, TANH}, update_lstm},
};

/* Past its length, a sequence keeps its state and emits zeros. */
static void step(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    const layer *l = user;
    ir_value t = in[STEP_TRIP], state[2] = {0};
    if (l->backwards)
        t = sub(c, op_dim_value(c, dim_addi(extent(l->inputs, 0), -1), IR_I64), t);
    int n = l->cell->n_states;
    memcpy(state, in + STEP_CARRIED, sizeof(ir_value) * (size_t)n);
    l->cell->update(c, l, op_import_entry(c, l->inputs, t), state);

    ir_value live = ir_scalar(c->b, IR_BOOL, 1);
    if (c->in[LENGTHS])
        live = less(c, t, op_along(c, convert(c, op_import(c, c->in[LENGTHS]), IR_I64), 0, 2));
    for (int i = 0; i < n; i++)
        out[NEXT_CARRIED + i] = where(c, live, state[i], in[STEP_CARRIED + i]);
    if (op_wants(c, 0))
        out[NEXT_CARRIED + n] = where(c, live, state[0], like(c, state[0], 0));
}

static activation_kind activation_named(op_call *c, const char *name)
{
    for (int kind = 0; kind < ACTIVATION_COUNT; kind++)
        if (strcasecmp(name, activation_rows[kind].name) == 0)
            return (activation_kind)kind;
    op_fail(c, "'%s' is no activation; use one like Sigmoid, Tanh or Relu", name);
}

/* Each activation that has an alpha or a beta takes the next one listed. */
static const activation *read_activations(op_call *c, const cell *kind, int count)
{
    const model_attr *names = op_attr(c, "activations");
    op_require(c, !names || (names->kind == ATTR_STRINGS && names->count >= count),
               "attribute 'activations' must list %d names", count);
    float_list alphas = op_floats(c, "activation_alpha"), betas = op_floats(c, "activation_beta");
    activation *list = NEW_ARRAY(&c->cx->arena, activation, count);
    for (int i = 0, a = 0, b = 0; i < count; i++) {
        activation_kind k = names ? activation_named(c, names->strings[i])
                                  : kind->defaults[i % kind->n_activations];
        list[i] = (activation){k, activation_rows[k].alpha, activation_rows[k].beta};
        if (activation_rows[k].n_parameters > 0 && a < alphas.count)
            list[i].alpha = alphas.at[a++];
        if (activation_rows[k].n_parameters > 1 && b < betas.count)
            list[i].beta = betas.at[b++];
    }
    return list;
}

/* X W^T with both biases, bar the one that a GRU puts under its reset gate. */
static ir_value project_inputs(op_call *c, const layer *l, ir_value x)
{
    x = dot(c, x, op_move_axis(c, own(c, l, W), 1, 0));
    if (!c->in[B])
        return x;
    int gates = l->cell->n_gates, kept = op_flag(c, "linear_before_reset", false);
    ir_value bias = own(c, l, B), recurrent = part(c, l, bias, gates, gates - kept);
    recurrent = op_pad_axis(c, recurrent, like(c, x, 0), 0, fixed(c, 0), dim_muli(l->hidden, kept));
    return add(c, x, add(c, part(c, l, bias, 0, gates), recurrent));
}

static void expect(op_call *c, int operand, ir_shape shape)
{
    if (operand >= c->n_in || !c->in[operand])
        return;
    const char *rule = arena_printf(&c->cx->arena, "operand '%s' must be %s",
                                    op_operand_name(c, operand), ir_shape_text(c->cx, &shape));
    ir_value x = op_ranked(c, operand, shape.rank, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        require_eq(c, extent(x, axis), shape.at[axis], rule);
}

static void check_shapes(op_call *c, const cell *kind, ir_value x, dim directions, dim hidden)
{
    dim gates = dim_muli(hidden, kind->n_gates), batch = extent(x, 1);
    ir_shape state = op_flag(c, "layout", false) ? SHAPE(batch, directions, hidden)
                                                 : SHAPE(directions, batch, hidden);
    expect(c, W, SHAPE(directions, gates, extent(x, 2)));
    expect(c, R, SHAPE(directions, gates, hidden));
    expect(c, B, SHAPE(directions, dim_muli(gates, 2)));
    expect(c, LENGTHS, SHAPE(batch));
    expect(c, INITIAL_H, state);
    expect(c, INITIAL_C, state);
    expect(c, PEEPHOLES, SHAPE(directions, dim_muli(hidden, 3)));
}

/* Gives (Y, Y_h, Y_c) for one direction, with no axis for it. */
static void run_layer(op_call *c, const layer *l, ir_value *results)
{
    int n = l->cell->n_states;
    ir_value state[2] = {0};
    for (int i = 0; i < n; i++) {
        ir_value given = c->in[INITIAL_H + i];
        state[i] =
            given ? op_pick(c, given, op_flag(c, "layout", false), l->direction)
                  : broadcast(c, like(c, l->inputs, 0), SHAPE(extent(l->inputs, 1), l->hidden));
    }
    op_loop loop = {
        .length = extent(l->inputs, 0),
        .n_carried = n,
        .n_emitted = op_wants(c, 0),
        .carried = state,
        .step = step,
        .user = l,
    };
    const ir_value *last = op_run_loop(c, &loop);
    memcpy(results + 1, last, sizeof(ir_value) * (size_t)n);
    if (op_wants(c, 0))
        results[0] = l->backwards ? op_flip(c, last[n], 0) : last[n];
}

static ir_value recurrent(op_call *c)
{
    const cell *kind = &cells[c->variant];
    bool batch_first = op_flag(c, "layout", false);
    int way = OP_CHOICE(c, "direction", "forward", "reverse", "bidirectional");
    int directions = way == BOTH ? 2 : 1;
    ir_value x = op_move_axis(c, op_ranked(c, X, 3, 3), batch_first, 0);
    dim hidden = extent(op_ranked(c, R, 3, 3), 2);
    hidden = op_attr(c, "hidden_size") ? fixed(c, op_positive(c, "hidden_size", 1)) : hidden;
    check_shapes(c, kind, x, fixed(c, directions), hidden);
    const activation *activations = read_activations(c, kind, directions * kind->n_activations);

    ir_value results[2][3] = {0};
    for (int d = 0; d < directions; d++) {
        layer l = {kind,   d,    way == REVERSE || d == 1,
                   hidden, NULL, activations + d * kind->n_activations};
        l.inputs = project_inputs(c, &l, x);
        run_layer(c, &l, results[d]);
    }
    for (int i = !op_wants(c, 0); i <= kind->n_states; i++) {
        int axis = i == 0; /* of the directions; the batch's follows it */
        ir_value parts[2] = {0};
        for (int d = 0; d < directions; d++)
            parts[d] = op_unsqueeze(c, results[d][i], axis);
        c->out[i] = concat(c, directions, parts, axis);
        c->out[i] = batch_first ? op_move_axis(c, c->out[i], axis + 1, 0) : c->out[i];
    }
    return c->out[0];
}

#define OPERANDS "X W R B? sequence_lens?# initial_h?"
#define ATTRIBUTES "activation_alpha activation_beta activations clip direction hidden_size layout"

static const op_row rows[] = {
    {"GRU", OPERANDS, ATTRIBUTES " linear_before_reset", 2, FLOATS, recurrent, GRU},
    {"LSTM", OPERANDS " initial_c? P?", ATTRIBUTES " input_forget", 3, FLOATS, recurrent, LSTM},
    {"RNN", OPERANDS, ATTRIBUTES, 2, FLOATS, recurrent, RNN},
};

OP_FAMILY(op_recurrent, "Recurrent layers");
