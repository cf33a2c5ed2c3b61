/* One graph, compiled and called in three contexts. */
#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "tests/codegen/trial.h"

#include "codegen/codegen.h"
#include "ir/interpret.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_THREADS = 7 };
/* Fresh memory reads as NaN, so that using what was never written shows. */
enum { FILLER = 0xff };

/* Bytes that lie flush against one of the two inaccessible pages around them. */
typedef struct fenced {
    unsigned char *data, *pages;
    size_t size, room;
} fenced;

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t size)
{
    return (size / page_size() + 1) * page_size();
}

static fenced fence(size_t size, bool at_end)
{
    size_t room = whole_pages(size);
    unsigned char *all =
        mmap(NULL, room + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + page_size(), room, PROT_READ | PROT_WRITE) != 0)
        abort();
    unsigned char *pages = memset(all + page_size(), FILLER, room);
    return (fenced){pages + (at_end ? room - size : 0), pages, size, room};
}

static void unfence(void *resource)
{
    const fenced *f = resource;
    munmap(f->pages - page_size(), f->room + 2 * page_size());
}

static bool is_intact(const fenced *f)
{
    for (const unsigned char *p = f->pages; p < f->pages + f->room; p++)
        if ((p < f->data || p >= f->data + f->size) && *p != FILLER)
            return false;
    return true;
}

static void *allocate_fenced(void *at_end, size_t size, size_t alignment)
{
    (void)alignment; /* it divides the size and the page size */
    return fence(size, *(bool *)at_end).data;
}

static void release_fenced(void *at_end, void *memory, size_t size)
{
    size_t room = whole_pages(size), offset = *(bool *)at_end ? room - size : 0;
    unfence(&(fenced){.pages = (unsigned char *)memory - offset, .room = room});
}

/* random_graph_mismatch takes -0 for 0. */
static const char *mismatch_in_bits(ir_context *cx, const ir_tensor *x, const ir_tensor *y)
{
    const char *problem = random_graph_mismatch(cx, x, y, 0);
    for (int64_t i = 0; !problem && ir_is_float(x->dtype) && i < ir_tensor_count(x); i++)
        if (ir_tensor_get(x, i) != ir_tensor_get(y, i) && ir_tensor_number(x, i) == 0)
            problem = arena_printf(&cx->arena, "element %d is the other zero", (int)i);
    return problem;
}

static ir_tensor shaped(ir_dtype dtype, ir_shape shape, const int64_t *symbols)
{
    ir_tensor t = {.dtype = dtype, .rank = shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        t.shape[axis] = dim_evaluate(shape.at[axis], symbols);
    return t;
}

typedef struct session {
    const trial *trial;
    const program *program;
    const tg_model_info *model;
} session;

/* The inputs and then the outputs, less the states. */
static fenced *fence_arguments(const ir_graph *g, const trial_call *call, bool at_end, int count)
{
    int n_inputs = g->inputs.count - g->states.count;
    fenced *buffers = NEW_ARRAY(&g->cx->arena, fenced, count);
    for (int i = 0; i < count; i++) {
        fenced *f = &buffers[i];
        const ir_port *port = i < n_inputs ? &g->inputs.at[i] : &g->outputs.at[i - n_inputs];
        const ir_type *type = &port->value->type;
        ir_tensor room = shaped(type->dtype, ir_shape_bound(&type->shape, DIM_KEPT), call->symbols);
        *f = fence(ir_tensor_bytes(&room), at_end);
        arena_defer(&g->cx->arena, unfence, f);
        if (i < n_inputs) {
            memcpy(f->data, call->inputs[i].data, f->size);
            mprotect(f->pages, f->room, PROT_READ);
        }
    }
    return buffers;
}

/* The next states are among the outputs. They are NULL if the call gives a status. */
static const char *call_once(const session *s, tg_context *context, const trial_call *call,
                             bool at_end, ir_tensor **outputs)
{
    const ir_graph *g = s->trial->graph;
    const dim_sequence *fields = &s->program->dims;
    arena *a = &g->cx->arena;
    int n_inputs = g->inputs.count - g->states.count;
    int n_outputs = g->outputs.count - g->states.count, count = n_inputs + n_outputs;
    fenced *buffers = fence_arguments(g, call, at_end, count);
    void **tensors = NEW_ARRAY(a, void *, count);
    for (int i = 0; i < count; i++)
        tensors[i] = buffers[i].data;
    int64_t *dims = NEW_ARRAY(a, int64_t, fields->count);
    for (int i = 0; i < fields->count; i++)
        dims[i] = call->symbols[fields->at[i]->slot];

    tg_status status = s->model->run(context, dims, tensors);
    for (int i = n_inputs; i < count; i++)
        if (!is_intact(&buffers[i]))
            return arena_printf(a, "memory next to output %d was written", i - n_inputs);
    if (status != TG_OK)
        return NULL;

    int64_t *symbols = arena_copy(a, call->symbols, sizeof *symbols * (size_t)g->cx->symbols.count);
    for (int i = 0; i < fields->count; i++)
        if (fields->at[i]->moment >= DIM_FOUND)
            symbols[fields->at[i]->slot] = dims[i];
    *outputs = NEW_ARRAY(a, ir_tensor, g->outputs.count);
    for (int i = 0; i < g->outputs.count; i++) {
        ir_tensor *t = &(*outputs)[i];
        *t =
            shaped(g->outputs.at[i].value->type.dtype, g->outputs.at[i].value->type.shape, symbols);
        t->data = i < n_outputs ? tensors[n_inputs + i] : arena_alloc(a, ir_tensor_bytes(t) + 1);
        if (i >= n_outputs &&
            (tg_state_size(context, i - n_outputs) != ir_tensor_bytes(t) ||
             tg_state_read(context, i - n_outputs, t->data, ir_tensor_bytes(t)) != TG_OK))
            return arena_printf(a, "state %d has the wrong size", i - n_outputs);
    }
    return NULL;
}

/* The interpreter goes on from the compiled code's states, so that no error piles up. `earlier` are
 * the outputs of the call before, if there was one. */
static void carry_states(const ir_graph *g, const ir_tensor *earlier, const trial_call *call)
{
    for (int i = 0, count = g->states.count; i < count; i++) {
        const ir_type *type = &ir_state_input(g, i)->value->type;
        const ir_tensor *from =
            earlier ? &earlier[g->outputs.count - count + i] : g->states.at[i].initial;
        for (int axis = 0; axis < type->shape.rank; axis++)
            if (!dim_is_const(type->shape.at[axis]))
                call->symbols[type->shape.at[axis]->slot] = from ? from->shape[axis] : 0;
        ir_tensor *t = &call->inputs[g->inputs.count - count + i];
        *t = shaped(type->dtype, type->shape, call->symbols);
        t->data = from ? from->data : arena_alloc(&g->cx->arena, ir_tensor_bytes(t) + 1);
    }
}

/* An input may share a state's length, which can turn out other than its maker foresaw. */
static bool inputs_fit(const ir_graph *g, const trial_call *call)
{
    bool fit = true;
    for (int i = 0; i < g->inputs.count; i++)
        for (int axis = 0; axis < call->inputs[i].rank; axis++)
            fit &= call->inputs[i].shape[axis] ==
                   dim_evaluate(g->inputs.at[i].value->type.shape.at[axis], call->symbols);
    return fit;
}

static const char *other_bits(const ir_graph *g, const ir_tensor *actual, const ir_tensor *expected)
{
    for (int i = 0; i < g->outputs.count; i++) {
        const char *problem = mismatch_in_bits(g->cx, &actual[i], &expected[i]);
        if (problem)
            return arena_printf(&g->cx->arena, "output %s: %s", g->outputs.at[i].name, problem);
    }
    return NULL;
}

enum { ONE_THREAD, THREADS, BACKWARDS, WAYS };

/* The first way has to match the interpreter, and the others its bits. Fences take turns. Compiled
 * code need not fail with the interpreter, since it may never need the element at fault. */
static const char *check_call(const session *s, tg_context *const *contexts, int number,
                              const ir_tensor **latest)
{
    static const char *const ways[WAYS] = {"one thread", "several threads", "tasks backwards"};
    const trial *t = s->trial;
    const trial_call *call = &t->calls[number];
    const ir_graph *g = t->graph;
    arena *a = &g->cx->arena;
    carry_states(g, *latest, call);
    if (!inputs_fit(g, call))
        return NULL;
    ir_tensor *expected = NEW_ARRAY(a, ir_tensor, g->outputs.count), *actual[WAYS] = {0};
    bool refused = !ir_interpret(g, IR_AS_TYPED, call->symbols, call->inputs, expected);
    for (int way = 0; way < WAYS; way++) {
        const char *problem =
            call_once(s, contexts[way], call, way % 2 == number % 2, &actual[way]);
        if (!problem && !refused && !actual[way])
            problem = arena_printf(a, "the call failed: %s", tg_context_detail(contexts[way]));
        if (!problem && !refused)
            problem = way != ONE_THREAD                    ? other_bits(g, actual[way], actual[0])
                      : t->options.precision == PLAN_EXACT ? other_bits(g, actual[0], expected)
                                                           : t->judge(t, call, actual[0], expected);
        if (problem)
            return arena_printf(a, "call %d, %s: %s", number, ways[way], problem);
    }
    *latest = actual[ONE_THREAD];
    return NULL;
}

/* The last share first, so that a task which needs an earlier one fails every time. */
static void run_backwards(void *user, int count, void (*work)(void *job, int i), void *job)
{
    (void)user;
    while (count-- > 0)
        work(job, count);
}

static const program *plan_for(const trial *t)
{
    const ir_graph *g = t->graph;
    ir_target *target = NEW(&g->cx->arena, ir_target);
    *target = *codegen_target(g->cx, NULL, "native", NULL);
    /* In a set, the first CPU decides the form of the weights for the others too. */
    bool follows = t->seed % 4 == 3;
    target->n_cpus = 1 + follows;
    target->cpus[0] = target->cpus[follows] = *t->cpu;
    target->cpus[0].byte_dot |= follows;
    program *p = (program *)plan_program(g, target, &t->options);
    if (!p)
        return NULL;
    p->plans[0] = p->plans[follows];
    p->plans[0].cpu = target->cpus;
    target->n_cpus = 1;
    target->cpus[0] = *t->cpu;
    p->target = target;
    /* Work this small would otherwise never leave the calling thread. */
    for (int i = 0; i < p->plans[0].kernel_steps.count; i++)
        p->plans[0].kernel_steps.at[i]->threads = dim_const(g->cx, MOST_THREADS);
    return p;
}

const char *trial_run(const trial *t)
{
    static bool ends[2] = {true, false};
    ir_context *cx = t->graph->cx;
    choose_back_end(t->seed);
    session s = {t, plan_for(t), NULL};
    if (!s.program || !(s.model = codegen_load(s.program, false)))
        return arena_printf(&cx->arena, "it did not compile: %s", ir_error_text(cx, cx->errors.at));
    tg_context_options options[WAYS] = {
        [ONE_THREAD] = {.threads = 1},
        [THREADS] = {.threads = 2 + (t->seed % 5 == 0)},
        [BACKWARDS] = {.executor = {2 + (int)(t->seed / 5 % (MOST_THREADS - 1)), run_backwards,
                                    NULL}},
    };
    tg_context *contexts[WAYS] = {0};
    const char *problem = NULL;
    for (int way = 0; way < WAYS && !problem; way++) {
        options[way].allocator = (tg_allocator){allocate_fenced, release_fenced, &ends[way % 2]};
        tg_status status = tg_context_create_with(s.model, &options[way], &contexts[way]);
        problem = status == TG_OK ? NULL : tg_status_message(status);
    }
    const ir_tensor *latest = NULL;
    for (int i = 0; i < t->n_calls && !problem && !cx->errors.count; i++)
        problem = check_call(&s, contexts, i, &latest);
    for (int way = 0; way < WAYS; way++)
        tg_context_destroy(contexts[way]);
    return problem;
}
