/* Reads an ONNX file into a model, field for field. What the operators mean is left to lowering.
 *
 * Whatever is unsupported is reported and keeps its name in the model, so that reading goes on and
 * finds every problem. Only damage ends it. */
#include "frontend/model_file.h"
#include "frontend/onnx/tensor.h"
#include "frontend/onnx/wire.h"
#include "frontend/resolve.h"

#include "onnx.pb-c.h"

#include <limits.h>
#include <string.h>

enum { MODEL_GRAPH = 7, GRAPH_NODE = 1, GRAPH_INITIALIZER = 5 };
/* The key of ir_version, which every writer puts first. */
enum { FIRST_BYTE = 0x08 };

typedef struct reader {
    onnx_storage storage;
    ir_context *cx;
    ir_origin origin; /* the file alone */
    int depth;        /* graphs round the one being read */
    map widened;      /* the names of initializers that were narrower than a byte */
    bool incomplete;  /* part of the model was not read, so its names may not add up */
} reader;

static bool read_graph(reader *r, const ir_origin *origin, span bytes, model_graph *g);

static bool goes_on(reader *r)
{
    r->incomplete |= !model_may_report(r->cx, r->origin.file);
    return !r->incomplete;
}

static span span_of(ProtobufCBinaryData bytes)
{
    return (span){bytes.data, bytes.len};
}

static void set_floats(arena *a, model_attr *attr, size_t count, const float *values)
{
    double *floats = NEW_ARRAY(a, double, count);
    for (size_t i = 0; i < count; i++)
        floats[i] = values[i];
    *attr = (model_attr){attr->name, ATTR_FLOATS, attr->is_list, (int)count, .floats = floats};
}

static void set_ints(model_attr *attr, size_t count, const int64_t *values)
{
    *attr = (model_attr){attr->name, ATTR_INTS, attr->is_list, (int)count, .ints = values};
}

static void set_strings(model_attr *attr, size_t count, char *const *values)
{
    *attr = (model_attr){attr->name, ATTR_STRINGS, attr->is_list, (int)count,
                         .strings = (const char *const *)values};
}

static bool read_tensor_attr(reader *r, const ir_origin *origin, span bytes, model_attr *attr)
{
    model_constant *named = NEW(&r->cx->arena, model_constant);
    attr->kind = ATTR_TENSOR;
    attr->tensor = &named->tensor;
    return onnx_read_tensor(&r->storage, origin, bytes, named, NULL);
}

/* From here to read_graph recurses, no deeper than MODEL_MAX_NESTING. */

static bool read_graph_attr(reader *r, const ir_origin *origin, span bytes, model_attr *attr)
{
    if (r->depth == MODEL_MAX_NESTING)
        return ir_fail(r->cx, origin, "graphs are nested more than %d deep", MODEL_MAX_NESTING);
    model_graph *g = NEW(&r->cx->arena, model_graph);
    attr->kind = ATTR_GRAPH;
    attr->graph = g;
    r->depth++;
    bool ok = read_graph(r, origin, bytes, g);
    r->depth--;
    return ok;
}

static bool refuse_attr(reader *r, const ir_origin *origin, const Onnx__Attribute *p)
{
    const ProtobufCEnumValue *type =
        protobuf_c_enum_descriptor_get_value(&onnx__attribute__type__descriptor, (int)p->type);
    return ir_fail(r->cx, origin, "attribute '%s' has the type %s, which is not supported", p->name,
                   type ? type->name : "UNKNOWN");
}

static bool read_attr(reader *r, const ir_origin *origin, const Onnx__Attribute *p,
                      model_attr *attr)
{
    *attr = (model_attr){.name = p->name, .count = 1};
    if (*p->ref_attr_name) {
        attr->kind = ATTR_REFERENCE;
        attr->reference = p->ref_attr_name;
        return true;
    }
    arena *a = &r->cx->arena;
    attr->is_list = p->type >= ONNX__ATTRIBUTE__TYPE__FLOATS;
    switch (p->type) {
    case ONNX__ATTRIBUTE__TYPE__FLOAT: set_floats(a, attr, 1, &p->f); return true;
    case ONNX__ATTRIBUTE__TYPE__FLOATS: set_floats(a, attr, p->n_floats, p->floats); return true;
    case ONNX__ATTRIBUTE__TYPE__INT: set_ints(attr, 1, &p->i); return true;
    case ONNX__ATTRIBUTE__TYPE__INTS: set_ints(attr, p->n_ints, p->ints); return true;
    case ONNX__ATTRIBUTE__TYPE__STRING: set_strings(attr, 1, &p->s); return true;
    case ONNX__ATTRIBUTE__TYPE__STRINGS: set_strings(attr, p->n_strings, p->strings); return true;
    case ONNX__ATTRIBUTE__TYPE__TENSOR: return read_tensor_attr(r, origin, span_of(p->t), attr);
    case ONNX__ATTRIBUTE__TYPE__GRAPH: return read_graph_attr(r, origin, span_of(p->g), attr);
    /* Only Optional has one, and the type of a value that is absent decides nothing. */
    case ONNX__ATTRIBUTE__TYPE__TYPE_PROTO: set_strings(attr, 0, NULL); return true;
    default: return refuse_attr(r, origin, p);
    }
}

static void read_attrs(reader *r, const ir_origin *origin, size_t count,
                       Onnx__Attribute *const *protos, model_attrs *attrs)
{
    model_attr attr;
    for (size_t i = 0; i < count && goes_on(r); i++)
        if (read_attr(r, origin, protos[i], &attr))
            PUSH(&r->cx->arena, *attrs, attr);
}

/* An overload is a function of its own. */
static const char *overloaded(arena *a, const char *name, const char *overload)
{
    return *overload ? arena_printf(a, "%s:%s", name, overload) : name;
}

/* Only where the values count, and not their type: QuantizeLinear would saturate at a byte's ends.
 */
static bool check_widened(const reader *r, const ir_origin *origin, const char *op,
                          const char *name)
{
    return !map_name_get(&r->widened, name) || strcmp(op, "DequantizeLinear") == 0 ||
           strcmp(op, "GatherBlockQuantized") == 0 || strcmp(op, "Cast") == 0 ||
           ir_fail(r->cx, origin,
                   "'%s' holds 2-bit or 4-bit integers, which only DequantizeLinear, "
                   "GatherBlockQuantized and Cast can read; quantize activations to 8 or 16 bits",
                   name);
}

static void read_node(reader *r, const Onnx__Node *p, model_graph *g)
{
    arena *a = &r->cx->arena;
    model_node node = {
        .op = overloaded(a, p->op_type, p->overload), .domain = p->domain, .origin = r->origin};
    node.origin.op = node.op;
    node.origin.node = *p->name || !p->n_output ? p->name : p->output[0];
    for (size_t i = 0; i < p->n_input && goes_on(r); i++) {
        check_widened(r, &node.origin, node.op, p->input[i]);
        PUSH(a, node.inputs, p->input[i]);
    }
    for (size_t i = 0; i < p->n_output; i++)
        PUSH(a, node.outputs, p->output[i]);
    read_attrs(r, &node.origin, p->n_attribute, p->attribute, &node.attrs);
    PUSH(a, g->nodes, node);
}

/* Exporters also spell an open extent as -1 or "?". */
static model_extent read_extent(const Onnx__Dimension *p)
{
    if (p->has_dim_value && p->dim_value >= 0)
        return (model_extent){.size = p->dim_value};
    bool named = *p->dim_param && strcmp(p->dim_param, "?") != 0;
    return (model_extent){.size = -1, .symbol = named ? p->dim_param : NULL};
}

/* NULL for a dense tensor. */
static const char *other_kind(const Onnx__Type *p)
{
    if (p->has_sequence_type)
        return "a sequence";
    if (p->has_map_type)
        return "a map";
    if (p->has_optional_type)
        return "an optional value";
    if (p->has_sparse_tensor_type)
        return "a sparse tensor";
    return p->has_opaque_type ? "an opaque value" : NULL;
}

static bool read_port(reader *r, const char *role, const Onnx__ValueInfo *p, model_port *port)
{
    *port = (model_port){.name = p->name, .origin = r->origin};
    const char *what = arena_printf(&r->cx->arena, "%s '%s'", role, p->name);
    /* Lowering refuses an output that is a sequence, and can name the node that is to blame. */
    bool deferred = p->type && p->type->has_sequence_type && strcmp(role, "output") == 0;
    if (p->type && other_kind(p->type) && r->depth == 0 && !deferred)
        return ir_fail(r->cx, &r->origin,
                       "%s is %s, which is not supported; export the model with tensors only", what,
                       other_kind(p->type));
    const Onnx__TensorType *type = p->type ? p->type->tensor_type : NULL;
    if (!type)
        return true;
    port->has_dtype = type->elem_type != 0;
    if (port->has_dtype && !onnx_read_dtype(r->cx, &r->origin, what, type->elem_type, &port->dtype))
        return false;
    port->has_shape = type->shape != NULL;
    size_t rank = type->shape ? type->shape->n_dim : 0;
    if (rank > IR_MAX_RANK)
        return ir_fail(r->cx, &r->origin, "%s has %zu axes, and the limit is %d", what, rank,
                       IR_MAX_RANK);
    for (; (size_t)port->rank < rank; port->rank++)
        port->shape[port->rank] = read_extent(type->shape->dim[port->rank]);
    return true;
}

static void read_ports(reader *r, const Onnx__Graph *p, model_graph *g)
{
    model_port port;
    for (size_t i = 0; i < p->n_input && goes_on(r); i++) {
        read_port(r, "input", p->input[i], &port);
        PUSH(&r->cx->arena, g->inputs, port);
    }
    for (size_t i = 0; i < p->n_output && goes_on(r); i++) {
        read_port(r, "output", p->output[i], &port);
        check_widened(r, &r->origin, "", port.name);
        /* Exporters leave the example's sizes here, and other runtimes only warn of that. */
        port.shape_is_hint = true;
        PUSH(&r->cx->arena, g->outputs, port);
    }
}

static void read_initializer(reader *r, span bytes, model_graph *g)
{
    arena *a = &r->cx->arena;
    model_constant constant = {0};
    bool widened = false;
    if (!onnx_read_tensor(&r->storage, &r->origin, bytes, &constant, &widened))
        constant.tensor = (ir_tensor){0};
    r->incomplete |= !constant.name;
    if (widened)
        map_name_add(a, &r->widened, constant.name);
    PUSH(a, g->constants, constant);
}

/* False after an error that leaves part of the graph unread. */
static bool read_parts(reader *r, const ir_origin *origin, span bytes, model_graph *g)
{
    arena *a = &r->cx->arena;
    wire_field fields[] = {{.number = GRAPH_NODE, .most = MODEL_MAX_NODES},
                           {.number = GRAPH_INITIALIZER, .most = MODEL_MAX_NODES}};
    const wire_field *nodes = &fields[0];
    const wire_field *initializers = &fields[1];
    const Onnx__Graph *p =
        wire_unpack(a, &onnx__graph__descriptor, bytes, COUNT_OF(fields), fields);
    if (!p)
        return onnx_damaged(r->cx, origin, "the graph");
    if (MAX(nodes->found.count, initializers->found.count) > MODEL_MAX_NODES)
        return ir_fail(r->cx, origin, "a graph is limited to %d nodes, and as many initializers",
                       MODEL_MAX_NODES);
    for (int i = 0; i < initializers->found.count && goes_on(r); i++)
        read_initializer(r, initializers->found.at[i], g);
    read_ports(r, p, g);
    for (int i = 0; i < nodes->found.count && goes_on(r); i++) {
        const Onnx__Node *node =
            wire_unpack(a, &onnx__node__descriptor, nodes->found.at[i], 0, NULL);
        if (!node)
            return onnx_damaged(r->cx, origin, arena_printf(a, "node %d of the graph", i));
        read_node(r, node, g);
    }
    return !p->n_sparse_initializer ||
           ir_fail(r->cx, origin, "sparse initializers are not supported; store them densely");
}

static bool read_graph(reader *r, const ir_origin *origin, span bytes, model_graph *g)
{
    bool whole = read_parts(r, origin, bytes, g);
    r->incomplete |= !whole;
    return whole;
}

static int default_opset(size_t count, Onnx__Opset *const *imports, int otherwise)
{
    for (size_t i = 0; i < count; i++)
        if (model_is_default_domain(imports[i]->domain))
            return (int)MAX(-1, MIN(imports[i]->version, INT_MAX));
    return otherwise;
}

static void read_function(reader *r, const Onnx__Function *p, model *m)
{
    arena *a = &r->cx->arena;
    model_function f = {.name = overloaded(a, p->name, p->overload),
                        .domain = p->domain,
                        .opset = default_opset(p->n_opset_import, p->opset_import, 0)};
    for (size_t i = 0; i < p->n_input; i++)
        PUSH(a, f.body.inputs, (model_port){.name = p->input[i], .origin = r->origin});
    for (size_t i = 0; i < p->n_output; i++)
        PUSH(a, f.body.outputs, (model_port){.name = p->output[i], .origin = r->origin});
    for (size_t i = 0; i < p->n_attribute; i++)
        PUSH(a, f.declared, p->attribute[i]);
    read_attrs(r, &r->origin, p->n_attribute_proto, p->attribute_proto, &f.defaults);
    for (size_t i = 0; i < p->n_node && goes_on(r); i++)
        read_node(r, p->node[i], &f.body);
    PUSH(a, m->functions, f);
}

static const char *why_unreadable(span bytes, bool unpacked)
{
    if (file_mistaken_kind(bytes))
        return file_mistaken_kind(bytes);
    if (bytes.data[0] == '{')
        return "this is JSON, not ONNX; end its name in .json";
    if (bytes.data[0] != FIRST_BYTE)
        return "this is not an ONNX model";
    if (bytes.size > INT_MAX)
        return "an ONNX file is limited to 2 GiB; save its weights as external data";
    if (wire_is_cut_off(bytes))
        return "the file is cut off; export or download the model again";
    return unpacked ? "the file has no graph or no opset, so it is cut off or not an ONNX model; "
                      "export or download the model again"
                    : "the file is damaged, or not an ONNX model; export or download it again";
}

bool onnx_read_model(file_set *files, const char *path, model *m)
{
    reader r = {.storage.files = files, .cx = files->cx, .origin.file = path};
    span bytes;
    if (!file_map(files, path, &bytes))
        return false;
    if (bytes.size > INT_MAX)
        return ir_fail(r.cx, &r.origin, "%s", why_unreadable(bytes, false));
    wire_field graph = {.number = MODEL_GRAPH, .most = 1};
    const Onnx__Model *p = wire_unpack(&r.cx->arena, &onnx__model__descriptor, bytes, 1, &graph);
    if (!p || graph.found.count != 1 || p->n_opset_import == 0)
        return ir_fail(r.cx, &r.origin, "%s", why_unreadable(bytes, p && graph.found.count <= 1));
    m->file = path;
    m->opset = default_opset(p->n_opset_import, p->opset_import, MODEL_DEFAULT_OPSET);
    int earlier_errors = r.cx->errors.count;
    read_graph(&r, &r.origin, graph.found.at[0], &m->graph);
    r.widened = (map){0}; /* a function sees none of the graph's names */
    for (size_t i = 0; i < p->n_functions && goes_on(&r); i++)
        read_function(&r, p->functions[i], m);
    if (r.cx->errors.count == earlier_errors && !r.incomplete)
        return true;
    /* No lowering will follow, to tell of the operators that are unknown too. */
    if (!r.incomplete)
        resolve_model(r.cx, m);
    return false;
}
