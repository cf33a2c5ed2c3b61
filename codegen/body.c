/* A plan's steps as functions of (context, symbols, tensors) that return a status, and the kernels
 * that they call. They trust their arguments, and find their workspace and scratch in the context.
 */
#include "codegen/kernel.h"
#include "codegen/unit.h"

/* LLVM's register allocator takes time quadratic in the number of calls in a function. */
enum { STEPS_PER_FUNCTION = 32 };
/* Fusion's caps keep a kernel's spills below this. LLVM reports one that is not, which fails
 * the compilation rather than a call on a small stack. */
#define MAX_KERNEL_FRAME "49152"
/* Past this, the calls of kernels take longer to compile than the kernels do. */
enum { MANY_STEPS = 1024 };

typedef struct body {
    unit *u;
    const plan *plan;
    map kernels; /* from a kernel to its function */
    map checked; /* the guards that the entry has already seen hold */

    /* In the function being written. */
    ll_dim_scope scope;
    ll_value weights, workspace, frame, status;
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
        ir_progress(u->l->cx, "writing kernels", i, b->plan->kernel_steps.count);
        if (!u->launch && !is_direct(step))
            emit_launch(u);
        void **function = map_address_slot(a, &b->kernels, step->kernel);
        if (*function)
            continue;
        const char *name = arena_printf(a, "%s.%s.kernel%d", u->name, b->plan->cpu->name, i);
        *function = emit_kernel(u->l, name, step->kernel, b->plan->cpu);
        LLVMAddTargetDependentFunctionAttr(*function, "warn-stack-size", MAX_KERNEL_FRAME);
    }
}

static ll_value operand_address(body *b, const plan_operand *operand)
{
    ll *l = b->u->l;
    const plan_buffer *buffer = operand->buffer;
    ll_value place = buffer->place == PLAN_WEIGHTS ? b->weights : b->workspace;
    if (buffer->place == PLAN_STATE)
        place = state_address(l, 0);
    if (buffer->place == PLAN_ARGUMENT)
        place = ll_load_pointer(l, ll_parameter(l, 2), buffer->argument);
    dim offset = operand->start ? dim_add(buffer->offset, operand->start) : buffer->offset;
    return ll_offset(l, place, IR_U8, ll_dim(l, offset, &b->scope));
}

static void call_probe(unit *u, int64_t step)
{
    ll *l = u->l;
    if (!u->probes)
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
    ll_value failed = is_failure(l, ll_get(l, b->status, 0, 'i'));
    fail_call_if(b->u, failed, TG_ERROR_INDEX, ll_string(l, nodes));
}

static void pass_operands(body *b, const plan_step *step)
{
    ll *l = b->u->l;
    for (int i = 0; i < step->operands.count; i++)
        ll_set(l, b->frame, POINTER(l, FRAME_OPERANDS + i),
               operand_address(b, &step->operands.at[i]));
}

static void emit_kernel_step(body *b, const plan_step *step)
{
    ll *l = b->u->l;
    pass_operands(b, step);
    ll_value kernel = map_address_get(&b->kernels, step->kernel);
    ll_value tasks = ll_dim(l, step->tasks, &b->scope);
    call_probe(b->u, TGRT_PROBE_START);
    if (is_direct(step)) {
        ll_value arguments[] = {b->frame, ll_int(l, 0), tasks, CONTEXT_GET(l, scratch, 'p')};
        ll_call_declared(l, kernel, arguments);
    } else {
        ll_value threads = ll_dim(l, step->threads, &b->scope);
        ll_value arguments[] = {ll_parameter(l, 0), kernel, b->frame, tasks, threads};
        ll_call_declared(l, b->u->launch, arguments);
    }
    call_probe(b->u, step->number);
    if (step->checks_indices)
        check_indices(b, step);
}

static void emit_guard(body *b, const ir_guard *guard)
{
    if (map_address_get(&b->checked, guard->nonnegative))
        return;
    ll_value fails = guard_fails(b->u, guard, &b->scope);
    fail_call_if(b->u, fails, TG_ERROR_DIMENSION, detail_text(b->u, guard->origin, guard->message));
}

/* No step before it in the function has read the symbol, so the scope does not remember it. */
static void emit_measure(body *b, const plan_step *step)
{
    ll *l = b->u->l;
    ll_value x = ll_load(l, operand_address(b, &step->operands.at[0]), IR_I64, 1, NULL);
    x = ll_binary(l, IR_MIN, IR_I64, x, ll_dim(l, step->symbol->a, &b->scope));
    x = ll_binary(l, IR_MAX, IR_I64, x, ll_int(l, 0));
    ll_set(l, ll_parameter(l, 1), WORD(step->symbol->slot), x);
}

static void call_with(ll *l, ll_value function, ll_value tensors)
{
    ll_value arguments[] = {ll_parameter(l, 0), ll_parameter(l, 1), tensors};
    ll_value status = ll_call_declared(l, function, arguments);
    ll_leave_if(l, is_failure(l, status), status);
}

static void call_steps(ll *l, ll_value function)
{
    call_with(l, function, ll_parameter(l, 2));
}

static void emit_call_step(body *b, const plan_step *step, ll_value function)
{
    ll *l = b->u->l;
    pass_operands(b, step);
    call_with(l, function,
              ll_offset(l, b->frame, IR_U8, ll_int(l, (int64_t)POINTER(l, FRAME_OPERANDS))));
}

static void emit_branch(body *b, const plan_step *step, const ll_value sides[2])
{
    ll *l = b->u->l;
    ll_value condition =
        step->kind == PLAN_VARIANTS
            ? guard_fails(b->u, &step->guard, &b->scope)
            : ll_load(l, operand_address(b, &step->operands.at[0]), IR_BOOL, 1, NULL);
    for (int side = 0; side < 2; side++) {
        ll_value taken = side == 0 ? condition : ll_not(l, condition);
        ll_branch branch = ll_if_begin(l, taken, LL_EITHER_WAY, 0, NULL);
        call_steps(l, sides[side]);
        ll_if_end(l, &branch);
    }
}

static void emit_loop(body *b, const plan_step *step, ll_value turn)
{
    ll *l = b->u->l;
    ll_value condition = operand_address(b, &step->operands.at[0]);
    ll_value starts = ll_load(l, condition, IR_BOOL, 1, NULL);
    ll_branch branch = ll_if_begin(l, starts, LL_EITHER_WAY, 0, NULL);
    ll_cycle cycle = ll_cycle_begin(l, 0, NULL);
    call_steps(l, turn);
    ll_cycle_end(l, &cycle, ll_load(l, condition, IR_BOOL, 1, NULL));
    ll_if_end(l, &branch);
}

static ll_value begin_function(body *b)
{
    const char *suffix = arena_printf(&b->u->l->cx->arena, ".%s.steps", b->plan->cpu->name);
    ll_value function = unit_function(b->u, suffix, "ippp");
    if (b->plan->kernel_steps.count > MANY_STEPS)
        ll_compile_hastily(b->u->l);
    return function;
}

/* The steps of a function use one frame, so the stack does not grow with the model. */
static void make_frame(body *b, int operands)
{
    ll *l = b->u->l;
    b->frame = ll_stack(l, FRAME_OPERANDS + operands);
    b->status = ll_stack(l, 1);
    ll_set(l, b->status, 0, ll_int32(l, TG_OK));
    ll_set(l, b->frame, POINTER(l, FRAME_STATUS), b->status);
    ll_set(l, b->frame, POINTER(l, FRAME_SYMBOLS), ll_parameter(l, 1));
}

static ll_value emit_block(body *b, plan_block block);

/* The blocks inside its steps are functions of their own, written first. */
static ll_value emit_short_block(body *b, plan_block block)
{
    ll *l = b->u->l;
    ll_value inner[STEPS_PER_FUNCTION][2] = {0};
    int operands = 0;
    for (int i = 0; i < block.count; i++) {
        const plan_step *step = block.at[i];
        int blocks =
            step->kind == PLAN_BRANCH || step->kind == PLAN_VARIANTS ? 2 : step->kind == PLAN_LOOP;
        for (int j = 0; j < blocks; j++)
            inner[i][j] = emit_block(b, step->blocks[j]);
        if (step->kind == PLAN_CALL)
            inner[i][0] = emit_custom_call(b->u, step->call);
        operands = MAX(operands, step->operands.count);
    }

    ll_value function = begin_function(b);
    make_frame(b, operands);
    b->scope = unit_scope(b->u, ll_parameter(l, 1));
    b->weights = b->u->weights ? b->u->weights : CONTEXT_GET(l, weights, 'p');
    b->workspace = CONTEXT_GET(l, workspace, 'p');
    for (int i = 0; i < block.count; i++) {
        const plan_step *step = block.at[i];
        switch (step->kind) {
        case PLAN_KERNEL: emit_kernel_step(b, step); break;
        case PLAN_GUARD: emit_guard(b, &step->guard); break;
        case PLAN_MEASURE: emit_measure(b, step); break;
        case PLAN_VARIANTS:
        case PLAN_BRANCH: emit_branch(b, step, inner[i]); break;
        case PLAN_LOOP: emit_loop(b, step, inner[i][0]); break;
        case PLAN_CALL: emit_call_step(b, step, inner[i][0]); break;
        }
    }
    ll_return(l, ll_int32(l, TG_OK));
    return function;
}

static ll_value emit_block(body *b, plan_block block)
{
    if (block.count <= STEPS_PER_FUNCTION)
        return emit_short_block(b, block);
    ll *l = b->u->l;
    ll_value parts[STEPS_PER_FUNCTION];
    int count = 0, length = STEPS_PER_FUNCTION;
    while ((block.count - 1) / length >= STEPS_PER_FUNCTION)
        length *= STEPS_PER_FUNCTION;
    for (int first = 0; first < block.count; first += length)
        parts[count++] =
            emit_block(b, (plan_block){block.at + first, MIN(length, block.count - first)});

    ll_value function = begin_function(b);
    for (int i = 0; i < count; i++)
        call_steps(l, parts[i]);
    ll_return(l, ll_int32(l, TG_OK));
    return function;
}

void emit_bodies(unit *u)
{
    const ir_graph *g = u->program->graph;
    map checked = {0};
    for (int i = 0; i < g->guards.count; i++) {
        ir_guard *guard = &g->guards.at[i];
        if (guard->nonnegative->moment == DIM_GIVEN)
            map_address_put(&g->cx->arena, &checked, guard->nonnegative, guard);
    }
    for (int i = 0; i < u->program->target->n_cpus; i++) {
        body b = {.u = u, .plan = &u->program->plans[i], .checked = checked};
        emit_kernels(&b);
        u->bodies[i] = emit_block(&b, b.plan->body);
    }
}
