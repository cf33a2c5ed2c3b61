/* A plan's steps as one function, and the kernels that it calls. It trusts its arguments, and finds
 * its workspace and scratch ready in the context. */
#include "codegen/kernel.h"
#include "codegen/unit.h"

typedef struct body {
    unit *u;
    const plan *plan;
    map kernels; /* from a kernel to its function */
    map checked; /* the guards that the entry has already seen hold */
    ll_value tensors, workspace, scratch, frame, status;
} body;

/* launch(context, kernel, frame, tasks, threads). It keeps the bodies free of branches. */
static void emit_launch(unit *u)
{
    ll *l = u->l;
    u->launch = unit_function(u, ".launch", "vpppll");
    ll_value kernel = ll_parameter(l, 1), frame = ll_parameter(l, 2), tasks = ll_parameter(l, 3);
    ll_leave_if(l, ll_binary(l, IR_LE, IR_I64, tasks, ll_int(l, 0)), NULL);
    ll_value threads = ll_binary(l, IR_MIN, IR_I64, ll_parameter(l, 4), tasks);
    threads = ll_binary(l, IR_MIN, IR_I64, threads, CONTEXT_GET(l, threads, 'l'));

    ll_value alone = ll_binary(l, IR_LE, IR_I64, threads, ll_int(l, 1));
    ll_branch branch = ll_if_begin(l, alone, LL_EITHER_WAY, 0, NULL);
    ll_value all_tasks[] = {frame, ll_int(l, 0), tasks, CONTEXT_GET(l, scratch, 'p')};
    ll_call(l, kernel_function_type(l), kernel, all_tasks);
    ll_leave(l, NULL);
    ll_if_end(l, &branch);

    ll_value arguments[] = {ll_parameter(l, 0), kernel, frame, tasks, threads};
    ll_call(l, ll_signature(l, "vpppll"), CONTEXT_GET(l, parallel, 'p'), arguments);
    ll_return(l, NULL);
}

/* Whether it is known now that the caller runs the step alone, and that there is work to do. */
static bool is_direct(const plan_step *step)
{
    return step->tasks->lo >= 1 && MIN(step->tasks->hi, step->threads->hi) <= 1;
}

static void emit_kernels(body *b)
{
    unit *u = b->u;
    arena *a = &u->l->cx->arena;
    for (int i = 0; i < b->plan->kernel_steps.count; i++) {
        const plan_step *step = b->plan->kernel_steps.at[i];
        if (!u->launch && !is_direct(step))
            emit_launch(u);
        void **function = map_slot(a, &b->kernels, &step->kernel, sizeof step->kernel);
        if (*function)
            continue;
        const char *name = arena_printf(a, "%s.%s.kernel%d", u->name, b->plan->cpu->name, i);
        *function = emit_kernel(u->l, name, step->kernel, b->plan->cpu);
    }
}

static ll_value buffer_address(body *b, const plan_buffer *buffer, const ll_dim_scope *scope)
{
    ll *l = b->u->l;
    ll_value start = buffer->place == PLAN_ARGUMENT
                         ? ll_load_pointer(l, b->tensors, buffer->argument)
                     : buffer->place == PLAN_WEIGHTS ? b->u->weights
                                                     : b->workspace;
    return buffer->offset ? ll_offset(l, start, IR_U8, ll_dim(l, buffer->offset, scope)) : start;
}

static void call_probe(body *b, int64_t step)
{
    ll *l = b->u->l;
    if (!b->u->probes)
        return;
    ll_value probe = CONTEXT_GET(l, probe, 'p');
    ll_branch branch = ll_if_begin(l, ll_not(l, ll_is_null(l, probe)), LL_EITHER_WAY, 0, NULL);
    ll_value arguments[] = {CONTEXT_GET(l, probe_data, 'p'), ll_int(l, step)};
    ll_call(l, ll_signature(l, "vpl"), probe, arguments);
    ll_if_end(l, &branch);
}

static void check_indices(body *b, const plan_step *step)
{
    ll *l = b->u->l;
    const char *nodes = "";
    for (int i = 0; i < step->origins.count; i++)
        if (step->origins.at[i]->node)
            nodes = arena_printf(&l->cx->arena, "%s%s'%s'", nodes, *nodes ? ", " : "in node ",
                                 step->origins.at[i]->node);
    ll_value fine = ll_binary(l, IR_EQ, IR_I32, ll_get(l, b->status, 0, 'i'), ll_int32(l, TG_OK));
    fail_call_if(b->u, ll_not(l, fine), TG_ERROR_INDEX, ll_string(l, nodes));
}

static void emit_kernel_step(body *b, const plan_step *step, const ll_dim_scope *scope)
{
    ll *l = b->u->l;
    for (int i = 0; i < step->operands.count; i++) {
        ll_value address = buffer_address(b, step->operands.at[i].buffer, scope);
        ll_set(l, b->frame, WORD(FRAME_OPERANDS + i), address);
    }
    ll_value kernel = map_get(&b->kernels, &step->kernel, sizeof step->kernel);
    ll_value tasks = ll_dim(l, step->tasks, scope);
    call_probe(b, TGRT_PROBE_START);
    if (is_direct(step)) {
        ll_call_function(l, kernel, (ll_value[]){b->frame, ll_int(l, 0), tasks, b->scratch});
    } else {
        ll_value threads = ll_dim(l, step->threads, scope);
        ll_value arguments[] = {ll_parameter(l, 0), kernel, b->frame, tasks, threads};
        ll_call_function(l, b->u->launch, arguments);
    }
    call_probe(b, step->number);
    if (step->checks_indices)
        check_indices(b, step);
}

static void emit_guard(body *b, const ir_guard *guard, const ll_dim_scope *scope)
{
    if (map_get(&b->checked, &guard->nonnegative, sizeof guard->nonnegative))
        return;
    ll_value fails = guard_fails(b->u, guard, scope);
    fail_call_if(b->u, fails, TG_ERROR_DIMENSION, detail_text(b->u, guard->origin, guard->message));
}

static ll_value load_condition(body *b, const plan_step *step)
{
    ll *l = b->u->l;
    ll_dim_scope scope = unit_scope(b->u, ll_parameter(l, 1));
    return ll_load(l, buffer_address(b, step->operands.at[0].buffer, &scope), IR_BOOL, 1, NULL);
}

static void emit_block(body *b, plan_block block);

static void emit_branch(body *b, const plan_step *step)
{
    ll *l = b->u->l;
    ll_value condition = load_condition(b, step);
    for (int side = 0; side < 2; side++) {
        ll_value taken = side == 0 ? condition : ll_not(l, condition);
        ll_branch branch = ll_if_begin(l, taken, LL_EITHER_WAY, 0, NULL);
        emit_block(b, step->blocks[side]);
        ll_if_end(l, &branch);
    }
}

static void emit_loop(body *b, const plan_step *step)
{
    ll *l = b->u->l;
    ll_while loop = ll_while_begin(l);
    ll_while_test(l, &loop, load_condition(b, step));
    emit_block(b, step->blocks[0]);
    ll_while_end(l, &loop);
}

static void emit_block(body *b, plan_block block)
{
    ll_dim_scope scope = unit_scope(b->u, ll_parameter(b->u->l, 1));
    for (int i = 0; i < block.count; i++) {
        const plan_step *step = block.at[i];
        switch (step->kind) {
        case PLAN_KERNEL: emit_kernel_step(b, step, &scope); break;
        case PLAN_GUARD: emit_guard(b, &step->guard, &scope); break;
        case PLAN_BRANCH: emit_branch(b, step); break;
        case PLAN_LOOP: emit_loop(b, step); break;
        }
    }
}

/* All steps use one frame, so the stack does not grow with the model. */
static void make_frame(body *b)
{
    ll *l = b->u->l;
    int operands = 0;
    for (int i = 0; i < b->plan->kernel_steps.count; i++)
        operands = MAX(operands, b->plan->kernel_steps.at[i]->operands.count);
    b->frame = ll_stack(l, FRAME_OPERANDS + operands);
    b->status = ll_stack(l, 1);
    ll_set(l, b->status, 0, ll_int32(l, TG_OK));
    ll_set(l, b->frame, WORD(FRAME_STATUS), b->status);
    ll_set(l, b->frame, WORD(FRAME_SYMBOLS), ll_parameter(l, 1));
}

static ll_value emit_body(unit *u, const plan *p)
{
    ll *l = u->l;
    arena *a = &l->cx->arena;
    const ir_graph *g = u->program->graph;
    body b = {.u = u, .plan = p};
    for (int i = 0; i < g->guards.count; i++)
        *map_slot(a, &b.checked, &g->guards.at[i].nonnegative, sizeof(dim)) = &g->guards.at[i];
    emit_kernels(&b);

    ll_value function = unit_function(u, arena_printf(a, ".%s", p->cpu->name), "ippp");
    make_frame(&b);
    b.tensors = ll_parameter(l, 2);
    b.workspace = CONTEXT_GET(l, workspace, 'p');
    b.scratch = CONTEXT_GET(l, scratch, 'p');
    emit_block(&b, p->body);
    ll_return(l, ll_int32(l, TG_OK));
    return function;
}

void emit_bodies(unit *u)
{
    for (int i = 0; i < u->program->target->n_cpus; i++)
        u->bodies[i] = emit_body(u, &u->program->plans[i]);
}
