/* Builds a loop from a function for one step. */
#include "frontend/ops/body.h"

#include <string.h>

/* Runs the step on (trip, carried..), and returns (go, carried.., emitted..). */
static ir_value *run_step(op_call *body, const op_loop *loop, const ir_value *state)
{
    arena *a = &body->cx->arena;
    ir_value *in = NEW_ARRAY(a, ir_value, STEP_CARRIED + loop->n_carried);
    ir_value *out = NEW_ARRAY(a, ir_value, NEXT_CARRIED + loop->n_carried + loop->n_emitted);
    in[STEP_TRIP] = state[0];
    in[STEP_GO] = ir_scalar(body->b, IR_BOOL, 1);
    memcpy(in + STEP_CARRIED, state + 1, sizeof(ir_value) * (size_t)loop->n_carried);
    loop->step(body, in, out, loop->user);
    return out;
}

static ir_value *parameters(op_call *body, int count, const ir_value *arguments)
{
    ir_value *list = op_values(body, count);
    for (int i = 0; i < count; i++)
        list[i] = op_parameter(body, arguments[i]);
    return list;
}

/* The types of emitted values are learnt from a step that is then thrown away. Tells whether that
 * step always goes on. */
static bool start_stacks(op_call *c, const op_loop *loop, ir_value *state)
{
    int outside = dim_latest_moment(c->cx);
    op_call trial = op_open_body(c);
    int first = 1 + loop->n_carried;
    const ir_value *out = run_step(&trial, loop, parameters(&trial, first, state));
    for (int i = first; i < first + loop->n_emitted; i++) {
        ir_shape shape = out[i]->type.shape;
        op_require(c, ir_shape_moment(&shape) <= outside,
                   "a scan output has shape %s, which may change from trip to trip; pad it",
                   ir_shape_text(c->cx, &shape));
        op_insert_extent(c, &shape, 0, loop->length);
        state[i] = broadcast(c, convert(c, like(c, out[i], 0), dtype(out[i])), shape);
    }
    return !loop->go || op_known_truth(c, out[NEXT_GO]) == 1;
}

static ir_value keeps_going(op_call *c, ir_value go, ir_value trip, ir_value trips)
{
    if (!trips)
        return go;
    return go ? binary(c, IR_AND, go, less(c, trip, trips)) : less(c, trip, trips);
}

/* Maps (trip, carried.., stacks..) to (go, trip, carried.., stacks..). */
static const ir_graph *loop_body(op_call *body, const op_loop *loop, int count,
                                 const ir_value *start)
{
    const ir_value *state = parameters(body, count, start), *out = run_step(body, loop, state);
    ir_value *next = op_values(body, 1 + count);
    next[1] = with(body, IR_ADD, state[0], 1);
    next[0] =
        keeps_going(body, loop->go ? out[NEXT_GO] : NULL, next[1], op_import(body, loop->trips));
    for (int i = 1; i < count; i++) {
        bool emitted = i > loop->n_carried;
        op_require(body, is_complex(state[i]) == is_complex(out[i]),
                   "a carried value starts as %s, but a trip makes it %s; add a Cast",
                   ir_dtypes[dtype(state[i])].name, ir_dtypes[dtype(out[i])].name);
        next[1 + i] = emitted ? op_scatter(body, IR_REPLACE, state[i], out[i], 1, state) : out[i];
    }
    return op_close_body(body, 1 + count, next);
}

static const ir_value *run_loop(op_call *c, const op_loop *loop)
{
    int count = 1 + loop->n_carried + loop->n_emitted;
    ir_value *state = op_values(c, count);
    state[0] = ir_scalar(c->b, IR_I64, 0);
    for (int i = 0; i < loop->n_carried; i++)
        state[1 + i] = loop->carried[i];

    bool starts = !loop->go || op_known_truth(c, loop->go) == 1;
    if (starts && loop->length && dim_is(loop->length, 1)) {
        ir_value *out = run_step(c, loop, state);
        for (int i = 1 + loop->n_carried; i < count; i++)
            out[i] = op_unsqueeze(c, out[i], 0);
        return out + NEXT_CARRIED;
    }
    bool fills_stacks = loop->n_emitted == 0 || (start_stacks(c, loop, state) && starts);
    if (loop->length && dim_is(loop->length, 0))
        return state + 1;
    op_call body = op_open_body(c);
    const ir_graph *graph = loop_body(&body, loop, count, state);
    part_list parts = split_parts(c->b, count, state);
    ir_while(c->b, keeps_going(c, loop->go, state[0], loop->trips), graph,
             body.imports->arguments.at, parts.count, parts.at);
    join_parts(c->b, count, state, parts.at, state);
    op_checked(c, state[0]);
    for (int i = 1 + loop->n_carried; i < count && !fills_stacks; i++)
        state[i] =
            slice(c, state[i], 0, fixed(c, 0), op_measure(c, state[0], loop->length, "trips"));
    return state + 1;
}

const ir_value *op_run_loop(op_call *c, const op_loop *loop)
{
    op_loop whole = *loop;
    if (whole.length && !whole.trips)
        whole.trips = op_dim_value(c, whole.length, IR_I64);
    return run_loop(c, &whole);
}
