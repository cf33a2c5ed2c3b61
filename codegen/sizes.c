/* The functions of a model's free dimensions: whether they are valid, and the shapes and the memory
 * that follow from them. Once they have passed the check, no size can overflow.
 *
 * The check and the memory depend only on the dimensions that the caller gives, which have the same
 * place in a NAME_dims as among the symbols. */
#include "codegen/overflow.h"
#include "codegen/unit.h"

#include <inttypes.h>

static const char too_large_text[] = "the dimensions make a tensor too large to address";

static void check_range(unit *u, dim symbol, const ll_dim_scope *scope)
{
    ll *l = u->l;
    ll_value above_lo =
        ll_binary(l, IR_SUB, IR_U64, ll_dim(l, symbol, scope), ll_int(l, symbol->lo));
    ll_value outside = ll_binary(l, IR_LT, IR_U64, ll_int(l, symbol->hi - symbol->lo), above_lo);
    const char *text = arena_printf(&l->cx->arena, "'%s' must be from %" PRId64 " to %" PRId64,
                                    symbol->name, symbol->lo, symbol->hi);
    ll_leave_if(l, outside, ll_string(l, text));
}

static overflow_bound bound_all_sizes(const program *p)
{
    const ir_graph *g = p->graph;
    overflow_bound b = {.cx = g->cx};
    for (int i = 0; i < tensor_count(g); i++) {
        const ir_shape *shape = &tensor_port(g, i)->value->type.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            overflow_cover(&b, shape->at[axis]);
        overflow_cover(&b, tensor_bytes(g, i));
    }
    for (int i = 0; i < p->states.count; i++)
        if (p->states.at[i].length)
            overflow_cover(&b, p->states.at[i].next_length);
    for (int i = 0; i < g->cx->symbols.count; i++)
        overflow_cover(&b, g->cx->symbols.at[i]);
    for (int i = 0; i < g->guards.count; i++)
        overflow_cover(&b, g->guards.at[i].nonnegative);
    for (const plan *each = p->plans; each < p->plans + p->target->n_cpus; each++) {
        overflow_cover(&b, each->workspace_bytes);
        overflow_cover(&b, each->scratch_bytes);
        for (int i = 0; i < each->kernel_steps.count; i++)
            overflow_cover(&b, each->kernel_steps.at[i]->tasks);
    }
    return b;
}

static ll_value f64(ll *l, double value)
{
    return ll_constant(l, IR_F64, ir_bits_from_double(IR_F64, value));
}

static void check_overflow(unit *u, const ll_dim_scope *scope)
{
    ll *l = u->l;
    overflow_bound b = bound_all_sizes(u->program);
    if (overflow_ceiling(&b) < (double)SIZE_LIMIT)
        return;
    ll_value total = f64(l, 0);
    for (const bound_term *t = b.worst.at; t < b.worst.at + b.worst.count; t++) {
        ll_value term = f64(l, t->scale);
        for (int i = 0; i < t->degree; i++) {
            ll_value size = ll_dim(l, dim_addi(t->symbols[i], 1), scope);
            size = ll_elementwise(l, IR_CONVERT, IR_I64, IR_F64, &size);
            term = ll_binary(l, IR_MUL, IR_F64, term, size);
        }
        total = ll_binary(l, IR_ADD, IR_F64, total, term);
    }
    ll_value too_large = ll_binary(l, IR_LE, IR_F64, f64(l, (double)SIZE_LIMIT), total);
    ll_leave_if(l, too_large, ll_string(l, too_large_text));
}

/* The bytes of each block of memory that a call needs, with `visit` told what they are for. */
typedef void block_visitor(unit *u, dim bytes, const char *what, const ll_dim_scope *scope);

static void visit_blocks(unit *u, block_visitor *visit, const ll_dim_scope *scope)
{
    const program *p = u->program;
    for (int i = 0; i < tensor_count(p->graph); i++)
        visit(u, dim_bound(tensor_bytes(p->graph, i), DIM_GIVEN),
              arena_printf(&u->l->cx->arena, "'%s'", tensor_port(p->graph, i)->name), scope);
    for (const plan *each = p->plans; each < p->plans + p->target->n_cpus; each++)
        visit(
            u,
            dim_addi(dim_add(each->workspace_bytes, each->scratch_bytes), init_workspace_offset(p)),
            "the workspace and the state", scope);
}

static void refuse_large_block(unit *u, dim bytes, const char *what, const ll_dim_scope *scope)
{
    (void)scope;
    if (bytes->lo >= NARROW_SIZE_LIMIT && !u->l->cx->errors.count)
        ir_fail(u->l->cx, NULL,
                "%s would take %" PRId64 " MiB, more than %s can address; choose a 64-bit target",
                what, bytes->lo >> 20, u->program->target->triple);
}

static void check_large_block(unit *u, dim bytes, const char *what, const ll_dim_scope *scope)
{
    (void)what;
    ll *l = u->l;
    if (bytes->hi < NARROW_SIZE_LIMIT)
        return;
    ll_value limit = ll_int(l, NARROW_SIZE_LIMIT);
    ll_leave_if(l, ll_binary(l, IR_LE, IR_I64, limit, ll_dim(l, bytes, scope)),
                ll_string(l, too_large_text));
}

static void emit_check_dims(unit *u)
{
    ll *l = u->l;
    const ir_graph *g = u->program->graph;
    u->check_dims = unit_function(u, ".check_dims", "pp");
    ll_dim_scope scope = unit_scope(u, ll_parameter(l, 0));
    for (int i = 0; i < l->cx->symbols.count; i++)
        if (l->cx->symbols.at[i]->moment == DIM_GIVEN)
            check_range(u, l->cx->symbols.at[i], &scope);
    check_overflow(u, &scope);
    for (int i = 0; i < g->guards.count; i++) {
        const ir_guard *guard = &g->guards.at[i];
        if (guard->nonnegative->moment == DIM_GIVEN)
            ll_leave_if(l, guard_fails(u, guard, &scope),
                        detail_text(u, guard->origin, guard->message));
    }
    if (ll_pointer_bytes(l) == sizeof(int32_t))
        visit_blocks(u, check_large_block, &scope);
    ll_return(l, ll_null(l));
}

/* For a function that takes the dimensions first and returns a status. */
static ll_dim_scope checked_scope(unit *u, bool reads_dims)
{
    ll *l = u->l;
    ll_value dims = ll_parameter(l, 0);
    if (reads_dims)
        ll_leave_if(l, ll_is_null(l, dims), ll_int32(l, TG_ERROR_ARGUMENT));
    if (u->check_dims) {
        ll_value valid = ll_is_null(l, ll_call_declared(l, u->check_dims, &dims));
        ll_leave_if(l, ll_not(l, valid), ll_int32(l, TG_ERROR_DIMENSION));
    }
    return unit_scope(u, dims);
}

/* The same with all of a NAME_dims, whose other fields may not have been set yet, and so are
 * clamped to their ranges. Gives the array of the symbols. */
static ll_value all_symbols(unit *u)
{
    ll *l = u->l;
    const program *p = u->program;
    ll_value symbols = ll_stack(l, l->cx->symbols.count);
    ll_dim_scope given = checked_scope(u, p->dims.count > 0);
    for (int i = 0; i < p->dims.count; i++) {
        ll_value x = ll_get(l, ll_parameter(l, 0), WORD(i), 'l');
        x = ll_binary(l, IR_MIN, IR_I64, x, ll_dim(l, dim_bound(p->dims.at[i], DIM_GIVEN), &given));
        ll_set(l, symbols, WORD(p->dims.at[i]->slot),
               ll_binary(l, IR_MAX, IR_I64, x, ll_int(l, 0)));
    }
    return symbols;
}

static void emit_capacities(unit *u)
{
    ll *l = u->l;
    const ir_graph *g = u->program->graph;
    u->capacities = unit_function(u, ".capacities", "ipp");
    dim_sequence counts = {0};
    for (int i = 0; i < tensor_count(g); i++)
        PUSH(&l->cx->arena, counts, tensor_capacity(g, i));
    store_dims(u, ll_parameter(l, 1), counts, all_symbols(u));
    ll_return(l, ll_int32(l, TG_OK));
}

static void emit_shapes(unit *u)
{
    ll *l = u->l;
    const ir_graph *g = u->program->graph;
    u->shapes = unit_function(u, ".shapes", "ipp");
    dim_sequence extents = {0};
    for (int i = 0; i < tensor_count(g); i++) {
        ir_shape shape = ir_port_type(tensor_port(g, i)).shape;
        for (int axis = 0; axis < shape.rank; axis++)
            PUSH(&l->cx->arena, extents, shape.at[axis]);
    }
    store_dims(u, ll_parameter(l, 1), extents, all_symbols(u));
    ll_return(l, ll_int32(l, TG_OK));
}

/* The plans' sizes have most of their parts in common, so all are computed and one is picked. */
static ll_value variant_bytes(unit *u, const dim *sizes, const ll_dim_scope *scope)
{
    ll *l = u->l;
    ll_value bytes = ll_dim(l, sizes[0], scope);
    for (int i = 1; i < u->program->target->n_cpus; i++) {
        ll_value chosen = ll_binary(l, IR_EQ, IR_I32, ll_parameter(l, 1), ll_int32(l, i));
        ll_value operands[] = {chosen, ll_dim(l, sizes[i], scope), bytes};
        bytes = ll_elementwise(l, IR_SELECT, IR_I64, IR_I64, operands);
    }
    bytes = ll_binary(l, IR_ADD, IR_I64, bytes, ll_int(l, PLAN_ALIGNMENT - 1));
    return ll_binary(l, IR_AND, IR_I64, bytes, ll_int(l, -PLAN_ALIGNMENT));
}

static void emit_memory(unit *u)
{
    ll *l = u->l;
    dim workspace[IR_MAX_CPUS] = {0}, scratch[IR_MAX_CPUS] = {0};
    for (int i = 0; i < u->program->target->n_cpus; i++) {
        workspace[i] = u->program->plans[i].workspace_bytes;
        scratch[i] = u->program->plans[i].scratch_bytes;
    }
    u->memory = unit_function(u, ".memory", "ipip");
    ll_dim_scope scope = checked_scope(u, has_dims_from(u->program, TG_DIM_GIVEN));
    ll_set(l, ll_parameter(l, 2), WORD(0), variant_bytes(u, workspace, &scope));
    ll_set(l, ll_parameter(l, 2), WORD(1), variant_bytes(u, scratch, &scope));
    ll_return(l, ll_int32(l, TG_OK));
}

void emit_sizes(unit *u)
{
    if (ll_pointer_bytes(u->l) == sizeof(int32_t))
        visit_blocks(u, refuse_large_block, NULL);
    if (u->l->cx->symbols.count || u->program->graph->guards.count)
        emit_check_dims(u);
    emit_shapes(u);
    emit_capacities(u);
    emit_memory(u);
}
