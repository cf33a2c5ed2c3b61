/* Reads a JSON model, as docs/json.md describes it. What the operators mean is left to lowering. */
#include "frontend/json.h"
#include "frontend/model_file.h"
#include "frontend/tensor_file.h"

#include <limits.h>

typedef struct reader {
    json_document doc;
    arena *arena;
    int depth; /* graphs round the one being read */
} reader;

static bool read_graph(reader *r, const cJSON *object, model_graph *g);

/* The first item of a list that may be absent. */
static const cJSON *first_of(const cJSON *object, const char *key)
{
    const cJSON *list = json_get(object, key);
    return list ? list->child : NULL;
}

/* Leaves `string` alone if the key is absent. */
static bool read_string(reader *r, const cJSON *object, const char *key, const char **string)
{
    const cJSON *item = json_get(object, key);
    if (item)
        *string = json_string(&r->doc, item, key);
    return !item || *string;
}

static bool read_names(reader *r, const cJSON *object, const char *key, model_names *names)
{
    if (!json_check_list(&r->doc, json_get(object, key)))
        return false;
    for (const cJSON *item = first_of(object, key); item; item = item->next) {
        if (cJSON_IsNumber(item))
            return json_fail(&r->doc, item,
                             "a number cannot be listed here; name it in 'constants', or give it "
                             "in 'attrs' under the operand's name");
        const char *name = json_string(&r->doc, item, "a tensor's name");
        if (!name)
            return false;
        PUSH(r->arena, *names, name);
    }
    return true;
}

static bool read_extent(reader *r, const cJSON *item, model_extent *extent)
{
    *extent = (model_extent){.size = -1};
    if (cJSON_IsNull(item))
        return true;
    if (cJSON_IsString(item) && *item->valuestring && !json_spelt_whole(&r->doc, item)) {
        extent->symbol = item->valuestring;
        return true;
    }
    if (cJSON_IsNumber(item) && item->valuedouble < 0)
        return json_fail(&r->doc, item,
                         "an extent cannot be negative; for one that varies, give a name such as "
                         "\"batch\"");
    return json_size(&r->doc, item, "an extent that is not a name", &extent->size);
}

static bool read_port_shape(reader *r, const cJSON *shape, model_port *port)
{
    if (!json_check_list(&r->doc, shape))
        return false;
    for (const cJSON *item = shape->child; item; item = item->next) {
        if (port->rank == IR_MAX_RANK)
            return json_fail(&r->doc, shape, "a shape is limited to %d axes", IR_MAX_RANK);
        if (!read_extent(r, item, &port->shape[port->rank++]))
            return false;
    }
    return true;
}

/* One that needs no type may be a bare name. */
static bool read_port(reader *r, const cJSON *item, const char *what, bool typed, model_port *port)
{
    static const char *const keys[] = {"name", "dtype", "shape", NULL};
    *port = (model_port){.name = item->valuestring, .origin = json_origin(&r->doc, item)};
    if (cJSON_IsString(item) && !typed)
        return true;
    if (!json_check_keys(&r->doc, item, what, keys, typed ? 3 : 1) ||
        !read_string(r, item, "name", &port->name))
        return false;
    const cJSON *dtype = json_get(item, "dtype");
    const cJSON *shape = json_get(item, "shape");
    port->has_dtype = dtype != NULL;
    port->has_shape = shape != NULL;
    return (!dtype || json_dtype(&r->doc, dtype, &port->dtype)) &&
           (!shape || read_port_shape(r, shape, port));
}

static bool read_tensor(reader *r, const cJSON *object, const char *name, ir_tensor *t)
{
    return json_dtype(&r->doc, json_get(object, "dtype"), &t->dtype) &&
           json_tensor(&r->doc, object, name, t);
}

static bool read_constant(reader *r, const cJSON *item, model_constant *constant)
{
    static const char *const keys[] = {"name", "dtype", "shape", "values", NULL};
    *constant = (model_constant){.origin = json_origin(&r->doc, item)};
    return json_check_keys(&r->doc, item, "a constant", keys, 4) &&
           read_string(r, item, "name", &constant->name) &&
           read_tensor(r, item, constant->name, &constant->tensor);
}

/* The narrowest kind that holds it; a list takes the widest among its items. */
static model_attr_kind kind_of(reader *r, const cJSON *item)
{
    ir_bits bits = 0;
    if (json_spelt_whole(&r->doc, item) && json_to_element(&r->doc, item, IR_I64, &bits))
        return ATTR_INTS;
    return json_to_element(&r->doc, item, IR_F64, &bits) ? ATTR_FLOATS : ATTR_STRINGS;
}

static bool read_plain_attr(reader *r, const cJSON *member, model_attr *attr)
{
    attr->is_list = cJSON_IsArray(member);
    attr->count = attr->is_list ? cJSON_GetArraySize(member) : 1;
    const cJSON *first = attr->is_list ? member->child : member;
    const cJSON *end = attr->is_list ? NULL : member->next;
    for (const cJSON *item = first; item != end; item = item->next)
        attr->kind = MAX(attr->kind, kind_of(r, item));

    ir_tensor numbers = {attr->kind == ATTR_INTS ? IR_I64 : IR_F64, 1, {attr->count}, NULL};
    numbers.data = NEW_ARRAY(r->arena, ir_bits, attr->count);
    const char **strings = NEW_ARRAY(r->arena, const char *, attr->count);
    int i = 0;
    for (const cJSON *item = first; item != end; item = item->next, i++) {
        ir_bits bits = 0;
        if (attr->kind == ATTR_STRINGS && cJSON_IsNumber(item))
            return json_fail(&r->doc, item,
                             "attribute '%s' mixes strings with numbers; for an extent that "
                             "varies, write -1 or compute it with Shape",
                             attr->name);
        if (attr->kind == ATTR_STRINGS && !cJSON_IsString(item))
            return json_fail(&r->doc, item,
                             "attribute '%s' must be a number, a string, a flat list of one or the "
                             "other, a tensor or a graph",
                             attr->name);
        json_to_element(&r->doc, item, numbers.dtype, &bits);
        ir_tensor_set(&numbers, i, bits);
        strings[i] = item->valuestring;
    }
    if (attr->kind == ATTR_INTS)
        attr->ints = numbers.data;
    else if (attr->kind == ATTR_FLOATS)
        attr->floats = numbers.data;
    else
        attr->strings = strings;
    return true;
}

static bool read_tensor_attr(reader *r, const cJSON *member, model_attr *attr)
{
    static const char *const keys[] = {"dtype", "shape", "values", NULL};
    ir_tensor *t = NEW(r->arena, ir_tensor);
    attr->kind = ATTR_TENSOR;
    attr->tensor = t;
    return json_check_keys(&r->doc, member, "a tensor", keys, 3) &&
           read_tensor(r, member, attr->name, t);
}

static bool read_reference_attr(reader *r, const cJSON *member, model_attr *attr)
{
    static const char *const keys[] = {"ref", NULL};
    attr->kind = ATTR_REFERENCE;
    return json_check_keys(&r->doc, member, "a reference", keys, 1) &&
           read_string(r, member, "ref", &attr->reference);
}

/* From here to read_graph recurses, no deeper than MODEL_MAX_NESTING. */

static bool read_body(reader *r, const cJSON *object, model_graph *g)
{
    if (r->depth == MODEL_MAX_NESTING)
        return json_fail(&r->doc, object, "graphs are nested more than %d deep", MODEL_MAX_NESTING);
    r->depth++;
    bool ok = read_graph(r, object, g);
    r->depth--;
    return ok;
}

static bool read_graph_attr(reader *r, const cJSON *member, model_attr *attr)
{
    static const char *const keys[] = {"nodes", "outputs", "inputs", "constants", NULL};
    model_graph *g = NEW(r->arena, model_graph);
    attr->kind = ATTR_GRAPH;
    attr->graph = g;
    return json_check_keys(&r->doc, member, "a graph", keys, 2) && read_body(r, member, g);
}

static bool read_attr(reader *r, const cJSON *member, model_attr *attr)
{
    *attr = (model_attr){.name = member->string, .count = 1};
    if (!cJSON_IsObject(member))
        return read_plain_attr(r, member, attr);
    if (json_get(member, "nodes") || json_get(member, "outputs"))
        return read_graph_attr(r, member, attr);
    if (json_get(member, "ref"))
        return read_reference_attr(r, member, attr);
    return read_tensor_attr(r, member, attr);
}

static bool read_attrs(reader *r, const cJSON *owner, model_attrs *attrs)
{
    const cJSON *object = json_get(owner, "attrs");
    if (object && !json_check_object(&r->doc, object, "attrs"))
        return false;
    for (const cJSON *member = first_of(owner, "attrs"); member; member = member->next) {
        model_attr attr;
        if (!read_attr(r, member, &attr))
            return false;
        PUSH(r->arena, *attrs, attr);
    }
    return true;
}

static bool read_node(reader *r, const cJSON *item, model_node *node)
{
    static const char *const keys[] = {"op", "name", "inputs", "outputs", "attrs", "domain", NULL};
    *node = (model_node){.origin = json_origin(&r->doc, item)};
    if (!json_check_keys(&r->doc, item, "a node", keys, json_get(item, "outputs") ? 1 : 2) ||
        !read_string(r, item, "name", &node->origin.node) ||
        !read_string(r, item, "op", &node->op) || !read_string(r, item, "domain", &node->domain) ||
        !read_names(r, item, "inputs", &node->inputs) ||
        !read_names(r, item, "outputs", &node->outputs))
        return false;
    node->origin.op = node->op;
    if (!json_get(item, "outputs"))
        PUSH(r->arena, node->outputs, node->origin.node);
    return read_attrs(r, item, &node->attrs);
}

/* A faulty item is left out, and the rest are still read for the problems that they have. */
static bool goes_on(const reader *r, const cJSON *item)
{
    return item && model_may_report(r->doc.cx, r->doc.file);
}

static void read_ports(reader *r, const cJSON *object, model_graph *g)
{
    model_port port;
    for (const cJSON *item = first_of(object, "inputs"); goes_on(r, item); item = item->next)
        if (read_port(r, item, "an input", r->depth == 0, &port))
            PUSH(r->arena, g->inputs, port);
    for (const cJSON *item = first_of(object, "outputs"); goes_on(r, item); item = item->next)
        if (read_port(r, item, "an output that is not a name", false, &port))
            PUSH(r->arena, g->outputs, port);
}

static bool read_graph(reader *r, const cJSON *object, model_graph *g)
{
    static const char *const lists[] = {"inputs", "constants", "nodes", "outputs"};
    int earlier_errors = r->doc.cx->errors.count;
    for (int i = 0; i < COUNT_OF(lists); i++)
        if (!json_check_list(&r->doc, json_get(object, lists[i])))
            return false;
    if (cJSON_GetArraySize(json_get(object, "nodes")) > MODEL_MAX_NODES)
        return json_fail(&r->doc, json_get(object, "nodes"), "a graph is limited to %d nodes",
                         MODEL_MAX_NODES);
    read_ports(r, object, g);
    model_constant constant;
    for (const cJSON *item = first_of(object, "constants"); goes_on(r, item); item = item->next)
        if (read_constant(r, item, &constant))
            PUSH(r->arena, g->constants, constant);
    model_node node;
    for (const cJSON *item = first_of(object, "nodes"); goes_on(r, item); item = item->next)
        if (read_node(r, item, &node))
            PUSH(r->arena, g->nodes, node);
    return r->doc.cx->errors.count == earlier_errors;
}

/* Leaves `number` alone if the key is absent. */
static bool read_version(reader *r, const cJSON *object, const char *key, int *number)
{
    const cJSON *item = json_get(object, key);
    int64_t value = *number;
    if (item && !json_size(&r->doc, item, key, &value))
        return false;
    *number = (int)MIN(value, INT_MAX);
    return true;
}

static bool read_functions(reader *r, const cJSON *root, model *m)
{
    static const char *const keys[] = {"name",   "nodes", "outputs", "inputs",   "constants",
                                       "domain", "opset", "attrs",   "declares", NULL};
    if (!json_check_list(&r->doc, json_get(root, "functions")))
        return false;
    for (const cJSON *item = first_of(root, "functions"); item; item = item->next) {
        model_function f = {.domain = ""};
        if (!json_check_keys(&r->doc, item, "a function", keys, 3) ||
            !read_string(r, item, "name", &f.name) || !read_string(r, item, "domain", &f.domain) ||
            !read_version(r, item, "opset", &f.opset) || !read_attrs(r, item, &f.defaults) ||
            !read_names(r, item, "declares", &f.declared) || !read_body(r, item, &f.body))
            return false;
        PUSH(r->arena, m->functions, f);
    }
    return true;
}

static bool read_states(reader *r, const cJSON *root, model *m)
{
    static const char *const keys[] = {"output", "input", "initial", NULL};
    if (!json_check_list(&r->doc, json_get(root, "state")))
        return false;
    for (const cJSON *item = first_of(root, "state"); item; item = item->next) {
        model_state s = {.origin = json_origin(&r->doc, item)};
        if (!json_check_keys(&r->doc, item, "a state", keys, 2) ||
            !read_string(r, item, "output", &s.output) ||
            !read_string(r, item, "input", &s.input) ||
            !read_string(r, item, "initial", &s.initial))
            return false;
        PUSH(r->arena, m->states, s);
    }
    return true;
}

static bool read_weights(reader *r, file_set *files, const cJSON *item, model_graph *g)
{
    ir_origin origin = json_origin(&r->doc, item);
    const char *name = json_string(&r->doc, item, "weights");
    const char *path = name ? file_beside(files, &origin, r->doc.file, name) : NULL;
    tensor_list weights = {0};
    if (!path || !safetensors_read(files, path, &weights))
        return false;
    for (int i = 0; i < weights.count; i++)
        PUSH(r->arena, g->constants, weights.at[i]);
    return true;
}

/* Comes before the keys are checked, since a later format may have others. */
static bool check_version(reader *r, const cJSON *root)
{
    int version = JSON_FORMAT_VERSION;
    if (!read_version(r, root, "format_version", &version))
        return false;
    return version == JSON_FORMAT_VERSION ||
           json_fail(&r->doc, json_get(root, "format_version"),
                     "format_version is %d, and this tgcc reads %d", version, JSON_FORMAT_VERSION);
}

bool json_read_model(file_set *files, const char *path, model *m)
{
    static const char *const keys[] = {"format_version", "nodes",   "outputs", "inputs",
                                       "constants",      "weights", "opset",   "functions",
                                       "state",          NULL};
    reader r = {.arena = &files->cx->arena};
    if (!json_load(&r.doc, files, path))
        return false;
    const cJSON *root = r.doc.root;
    const cJSON *weights = json_get(root, "weights");
    m->file = path;
    m->opset = MODEL_DEFAULT_OPSET;
    if (!check_version(&r, root) || !json_check_keys(&r.doc, root, "a model", keys, 3))
        return false;
    bool ok = read_version(&r, root, "opset", &m->opset);
    ok &= read_graph(&r, root, &m->graph);
    ok &= read_functions(&r, root, m);
    ok &= read_states(&r, root, m);
    return (!weights || read_weights(&r, files, weights, &m->graph)) && ok;
}
