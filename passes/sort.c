/* Sizes a sort's heap and its tasks. */
#include "passes/sort.h"

/* Rough cycles: to pass over this many keys, and to take one through the heap. */
enum { KEYS_PER_CYCLE = 2, CYCLES_PER_PLACE = 100 };

static const kernel *shared_kernel(kernel_maker *m, arena *a, const sort *s)
{
    const void *id[] = {s->length, s->count, &ir_dtypes[s->key]};
    void **known = map_slot(a, &m->kernels, id, sizeof id);
    if (!*known) {
        kernel *k = *known = NEW(a, kernel);
        k->number = m->n_kernels++;
        k->sort = arena_copy(a, s, sizeof *s);
        k->scratch_bytes = whole_lines(
            dim_muli(dim_addi(s->count, HEAP_ARITY), s->words * (int64_t)sizeof(int64_t)));
        m->plan->scratch_bytes = dim_max(m->plan->scratch_bytes, k->scratch_bytes);
    }
    return *known;
}

plan_step *make_sort_step(kernel_maker *m, const ir_node *node, const array *keys,
                          const array *places)
{
    const ir_shape *shape = &keys->type.shape;
    int last = shape->rank - 1;
    sort s = {shape->at[last], places->type.shape.at[last], keys->type.dtype, 2};
    if (s.key == IR_I32 && s.length->hi <= UINT32_MAX)
        s.words = 1;
    ir_context *cx = s.length->cx;
    dim rows = dim_product(cx, last, shape->at);
    dim cycles = dim_add(dim_divi(s.length, KEYS_PER_CYCLE), dim_muli(s.count, CYCLES_PER_PLACE));
    plan_step *step = NEW(&cx->arena, plan_step);
    step->kernel = shared_kernel(m, &cx->arena, &s);
    step->tasks = dim_mul(rows, dim_min(s.count, dim_const(cx, 1)));
    step->threads = dim_divi(dim_mul(rows, cycles), CYCLES_PER_THREAD);
    step->flops = dim_mul(rows, s.length);
    step->bytes = dim_add(array_bytes(cx, keys), array_bytes(cx, places));
    PUSH(&cx->arena, step->operands,
         (plan_operand){.buffer = buffer_of(m, cx, keys), .access = PLAN_READ});
    PUSH(&cx->arena, step->operands,
         (plan_operand){.buffer = buffer_of(m, cx, places), .access = PLAN_WRITE});
    PUSH(&cx->arena, step->origins, node->origin);
    return step;
}
