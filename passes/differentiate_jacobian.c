/* A Jacobian as a loop that applies the derivative, built once, to each unit vector. */
#include "passes/differentiate_internal.h"

/* A linear function that has been built once, on an unknown. */
typedef struct linear_function {
    const ir_builder *b;
    ir_value unknown, image;
} linear_function;

/* Builds the function again in a body. All that does not depend on the unknown stays outside. */
static ir_value apply_inside(closure *body, const linear_function *f, ir_value argument)
{
    const ir_graph *g = ir_graph_so_far(f->b);
    int first = f->unknown->id;
    ir_value *inside = diff_new_values(body->b, g->n_values - first);
    inside[0] = argument;
    for (int i = diff_position(f->b, f->unknown) + 1; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        ir_value *operands = diff_new_values(body->b, node->n_operands);
        bool depends = false;
        for (int j = 0; j < node->n_operands; j++) {
            operands[j] =
                node->operands[j]->id >= first ? inside[node->operands[j]->id - first] : NULL;
            depends |= operands[j] != NULL;
        }
        if (!depends)
            continue;
        for (int j = 0; j < node->n_operands; j++)
            operands[j] = operands[j] ? operands[j] : closure_import(body, node->operands[j]);
        ir_set_origin(body->b, node->origin);
        ir_copy_node(body->b, node, operands, &inside[node->results->id - first]);
    }
    ir_value image = f->image->id >= first ? inside[f->image->id - first] : NULL;
    return image ? image : closure_import(body, f->image);
}

static void jacobian_step(closure *body, ir_value trip, ir_value *rows, const void *user)
{
    ir_builder *b = body->b;
    const linear_function *f = user;
    const ir_type *type = &f->unknown->type;
    ir_shape flat = {1, {ir_shape_count(ir_builder_context(b), &type->shape)}};
    ir_value unit = ir_convert(b, ir_binary(b, IR_EQ, ir_iota(b, &flat, 0), trip), type->dtype);
    ir_value row = apply_inside(body, f, ir_reshape(b, unit, &type->shape));
    *rows =
        ir_scatter(b, IR_REPLACE, *rows, ir_merge_axes(b, row, 0, row->type.shape.rank), 1, &trip);
}

/* One pass for each element of the smaller of x and y. */
ir_value diff_jacobian(ir_builder *b, ir_value y, ir_value x)
{
    ir_context *cx = ir_builder_context(b);
    ir_type type = {x->type.dtype, y->type.shape};
    if (type.shape.rank + x->type.shape.rank > IR_MAX_RANK)
        return ir_poison(b, "the Jacobian would have more than %d axes; merge some", IR_MAX_RANK);
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        type.shape.at[type.shape.rank++] = x->type.shape.at[axis];
    dim n_x = ir_shape_count(cx, &x->type.shape), n_y = ir_shape_count(cx, &y->type.shape);
    bool by_rows = dim_proves_lt(n_y, n_x) || (dim_is_const(n_y) && !dim_is_const(n_x));

    linear_function f = {b, diff_unknown(b, by_rows ? &y->type : &x->type), NULL};
    if (by_rows)
        diff_vjp(b, ONE_VALUE(y), &f.unknown, ONE_VALUE(x), &f.image);
    else
        diff_jvp(b, ONE_VALUE(x), &f.unknown, ONE_VALUE(y), &f.image);
    if (!f.image || ir_is_poison(f.image))
        return diff_or_zeros(b, f.image, &type);
    ir_shape matrix = {2, {by_rows ? n_y : n_x, by_rows ? n_x : n_y}};
    ir_value rows = ir_zeros(b, &(ir_type){f.image->type.dtype, matrix});
    diff_run_loop(b, &(counted_loop){matrix.at[0], NULL, 1, jacobian_step, &f}, &rows);
    rows = by_rows ? rows : ir_move_axis(b, rows, 1, 0);
    return ir_convert(b, ir_reshape(b, rows, &type.shape), type.dtype);
}
