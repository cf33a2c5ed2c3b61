/* Deep copies of graphs and functions. Origins go on naming the file that they came from. */
#include "frontend/model_copy.h"

#include "frontend/digest.h"

#include <string.h>

static const char *copy_text(model_copier *c, const char *text)
{
    return text ? arena_strdup(&c->cx->arena, text) : NULL;
}

static void *copy_items(model_copier *c, const void *items, int count, size_t size)
{
    return count ? arena_copy(&c->cx->arena, items, (size_t)count * size) : NULL;
}

static model_names copy_names(model_copier *c, int count, const char *const *names)
{
    model_names copy = {0};
    for (int i = 0; i < count; i++)
        PUSH(&c->cx->arena, copy, copy_text(c, names[i]));
    return copy;
}

static ir_origin copy_origin(model_copier *c, const ir_origin *origin)
{
    const char *file = origin->file ? origin->file : c->from->file;
    void **slot = map_slot(&c->cx->arena, &c->files, &file, sizeof file);
    if (!*slot)
        *slot = (void *)copy_text(c, file);
    return (ir_origin){*slot, origin->line, copy_text(c, origin->node), copy_text(c, origin->op)};
}

static ir_tensor copy_tensor(model_copier *c, const ir_tensor *t)
{
    digest key = {0};
    digest_tensor(&key, t);
    void **slot = map_slot(&c->cx->arena, c->tensors, &key, sizeof key);
    ir_tensor copy = *t;
    if (!*slot && ir_tensor_allocate(c->cx, NULL, &copy)) {
        *slot = copy.data;
        if (ir_tensor_bytes(t) > 0)
            memcpy(copy.data, t->data, ir_tensor_bytes(t));
    }
    copy.data = *slot;
    return copy;
}

static model_port copy_port(model_copier *c, model_port port)
{
    port.name = copy_text(c, port.name);
    port.origin = copy_origin(c, &port.origin);
    for (int axis = 0; axis < port.rank; axis++)
        port.shape[axis].symbol = copy_text(c, port.shape[axis].symbol);
    return port;
}

/* From here to model_copy_graph recurses over nested graphs, whose depth is limited when they are
 * made. */

static model_attr copy_attr(model_copier *c, model_attr attr)
{
    attr.name = copy_text(c, attr.name);
    switch (attr.kind) {
    case ATTR_INTS: attr.ints = copy_items(c, attr.ints, attr.count, sizeof(int64_t)); break;
    case ATTR_FLOATS: attr.floats = copy_items(c, attr.floats, attr.count, sizeof(double)); break;
    case ATTR_STRINGS: attr.strings = copy_names(c, attr.count, attr.strings).at; break;
    case ATTR_REFERENCE: attr.reference = copy_text(c, attr.reference); break;
    case ATTR_TENSOR: {
        ir_tensor t = copy_tensor(c, attr.tensor);
        attr.tensor = copy_items(c, &t, 1, sizeof t);
        break;
    }
    case ATTR_GRAPH: {
        model_graph g = model_copy_graph(c, attr.graph);
        attr.graph = copy_items(c, &g, 1, sizeof g);
        break;
    }
    }
    return attr;
}

static model_attrs copy_attrs(model_copier *c, const model_attrs *attrs)
{
    model_attrs copy = {0};
    for (int i = 0; i < attrs->count; i++) {
        model_attr attr = copy_attr(c, attrs->at[i]);
        PUSH(&c->cx->arena, copy, attr);
    }
    return copy;
}

/* Where the new domain of a function of this name is kept. */
static void **function_slot(model_copier *c, const char *domain, const char *name)
{
    bool standard = model_is_default_domain(domain);
    const char *key = arena_printf(&c->cx->arena, "%s::%s", standard ? "" : domain, name);
    return map_name_slot(&c->cx->arena, &c->functions, key);
}

static model_node copy_node(model_copier *c, const model_node *node)
{
    const char *moved = c->from->functions.count ? *function_slot(c, node->domain, node->op) : NULL;
    return (model_node){.op = copy_text(c, node->op),
                        .domain = moved ? moved : copy_text(c, node->domain),
                        .inputs = copy_names(c, node->inputs.count, node->inputs.at),
                        .outputs = copy_names(c, node->outputs.count, node->outputs.at),
                        .attrs = copy_attrs(c, &node->attrs),
                        .origin = copy_origin(c, &node->origin)};
}

model_graph model_copy_graph(model_copier *c, const model_graph *g)
{
    arena *a = &c->cx->arena;
    model_graph copy = {0};
    for (int i = 0; i < g->inputs.count; i++)
        PUSH(a, copy.inputs, copy_port(c, g->inputs.at[i]));
    for (int i = 0; i < g->outputs.count; i++)
        PUSH(a, copy.outputs, copy_port(c, g->outputs.at[i]));
    for (int i = 0; i < g->constants.count; i++) {
        const model_constant *constant = &g->constants.at[i];
        PUSH(a, copy.constants,
             (model_constant){copy_text(c, constant->name), copy_tensor(c, &constant->tensor),
                              copy_origin(c, &constant->origin)});
    }
    for (int i = 0; i < g->nodes.count; i++)
        PUSH(a, copy.nodes, copy_node(c, &g->nodes.at[i]));
    return copy;
}

void model_copy_functions(model_copier *c, model *to)
{
    arena *a = &c->cx->arena;
    const model_function *functions = c->from->functions.at;
    for (int i = 0; i < c->from->functions.count; i++)
        *function_slot(c, functions[i].domain, functions[i].name) =
            arena_printf(a, "%s/%s", c->domain, functions[i].domain ? functions[i].domain : "");
    for (int i = 0; i < c->from->functions.count; i++) {
        const model_function *f = &functions[i];
        PUSH(a, to->functions,
             (model_function){.name = copy_text(c, f->name),
                              .domain = *function_slot(c, f->domain, f->name),
                              .opset = f->opset ? f->opset : c->from->opset,
                              .defaults = copy_attrs(c, &f->defaults),
                              .declared = copy_names(c, f->declared.count, f->declared.at),
                              .body = model_copy_graph(c, &f->body)});
    }
}
