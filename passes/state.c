/* Where states lie, and which of them are updated in place. */
#include "passes/state.h"

#include "ir/custom.h"
#include "passes/array.h"
#include "passes/fuse.h"
#include "passes/view.h"

/* Exporters put a few views, a conversion and a scale between a cache and its product. */
enum { CACHE_REACH = 16 };

/* The operand that x is made from in place, or NULL. */
static ir_value overwritten_by(ir_value x)
{
    const ir_node *node = x->node;
    if (node->op != IR_CUSTOM)
        return node->op == IR_SCATTER ? node->operands[0] : NULL;
    int place = ir_place_of_result(node, (int)(x - node->results));
    return place < node->n_operands ? node->operands[place] : NULL;
}

update_kind kind_of_update(ir_value now, ir_value next, const int *references)
{
    const ir_node *node = next->node;
    if (next == now || (node->op == IR_CONCAT && node->operands[0] == now))
        return UPDATE_APPENDS;
    return overwritten_by(next) == now && references[now->id] == 1 ? UPDATE_OVERWRITES
                                                                   : UPDATE_BY_COPY;
}

bool is_filled_once(const ir_port now[2], const ir_port next[2], const int *references)
{
    const ir_node *branch = next[1].value->node, *flag = next[0].value->node;
    if (branch->op != IR_IF || branch->n_operands < 2 || branch->n_results != 1 ||
        branch->operands[0] != now[0].value || branch->operands[1] != now[1].value ||
        references[now[1].value->id] != 1 || flag->op != IR_CONST ||
        !ir_tensor_get(&flag->attrs.tensor, 0))
        return false;
    const ir_graph *keep = branch->attrs.bodies[0], *fill = branch->attrs.bodies[1];
    return keep->outputs.at[0].value == keep->inputs.at[0].value &&
           ir_count_references(fill)[fill->inputs.at[0].value->id] == 0;
}

static bool leads_from(ir_value now, ir_value x, const int *references, int reach)
{
    const ir_node *node = x->node;
    if (!reach || ir_ops[node->op].class != IR_CLASS_ELEMENTWISE)
        return x == now;
    for (int i = 0; i < node->n_operands; i++)
        if (references[node->operands[i]->id] == 1 &&
            leads_from(now, node->operands[i], references, reach - 1))
            return true;
    return false;
}

bool is_elementwise_update(ir_value now, ir_value next, const int *references)
{
    enum { REACH = 6 };
    return leads_from(now, next, references, REACH);
}

static bool is_scaled(ir_value x)
{
    return x->node->op == IR_MUL && x->node->operands[1]->node->op == IR_BROADCAST;
}

bool reads_cache(ir_value x)
{
    for (int i = 0; i < CACHE_REACH && (is_view(x) || is_scaled(x) || x->node->op == IR_CONVERT);
         i++)
        x = x->node->operands[0];
    if (x->node->op == IR_CONCAT)
        x = x->node->operands[0];
    return x->node->op == IR_PARAM && ir_shape_moment(&x->type.shape) == DIM_KEPT;
}

static int64_t lines_for(ir_context *cx, int64_t bytes)
{
    return whole_lines(dim_const(cx, bytes))->constant;
}

static plan_state describe_state(const ir_graph *g, int i)
{
    plan_state s = {ir_state_input(g, i), ir_state_output(g, i), g->states.at[i].initial,
                    .axis = -1};
    const ir_type *type = &s.now->value->type;
    s.room = (ir_type){type->dtype, ir_shape_bound(&type->shape, DIM_GIVEN)};
    s.bytes = ir_shape_count(g->cx, &s.room.shape)->constant * ir_dtypes[type->dtype].size;
    for (int axis = 0; axis < type->shape.rank; axis++)
        if (!dim_is_const(type->shape.at[axis])) {
            s.axis = axis;
            s.length = type->shape.at[axis];
            s.next_length = s.next->value->type.shape.at[axis];
        }
    return s;
}

void plan_states(program *p)
{
    const ir_graph *g = p->graph;
    if (g->states.count)
        p->state_bytes = lines_for(g->cx, p->dims.count * (int64_t)sizeof(int64_t));
    for (int i = 0; i < g->states.count; i++) {
        plan_state s = describe_state(g, i);
        s.offset = p->state_bytes;
        p->state_bytes += lines_for(g->cx, s.bytes);
        PUSH(&g->cx->arena, p->states, s);
    }
}
