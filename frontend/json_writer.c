/* Writes a model as JSON, one node to a line, so that reading it back gives the same model. */
#include "frontend/json.h"
#include "frontend/model_file.h"
#include "frontend/tensor_file.h"

#include <inttypes.h>
#include <string.h>

/* Shapes, axes and scalars say more beside the nodes that use them than in the weights file. */
enum { MOST_INLINE_VALUES = IR_MAX_RANK, INDENT = 2 };

typedef struct writer {
    FILE *out;
    int depth;
    bool first; /* nothing has been written in the innermost list or object */
} writer;

static void write_graph(writer *w, const model_graph *g, bool has_weights_file);

static void open_block(writer *w, char bracket)
{
    fputc(bracket, w->out);
    w->depth++;
    w->first = true;
}

static void next_line(writer *w)
{
    fprintf(w->out, "%s\n%*s", w->first ? "" : ",", INDENT * w->depth, "");
    w->first = false;
}

static void close_block(writer *w, char bracket)
{
    w->depth--;
    if (!w->first)
        fprintf(w->out, "\n%*s", INDENT * w->depth, "");
    fputc(bracket, w->out);
    w->first = false;
}

static void key_line(writer *w, const char *key)
{
    next_line(w);
    fprintf(w->out, "\"%s\": ", key);
}

static void open_list(writer *w, const char *key)
{
    key_line(w, key);
    open_block(w, '[');
}

static void write_after(writer *w, const char *text, const char *string)
{
    fputs(text, w->out);
    json_write_string(w->out, string);
}

static void write_name_list(writer *w, const model_names *names)
{
    fputc('[', w->out);
    for (int i = 0; i < names->count; i++)
        write_after(w, i ? ", " : "", names->at[i]);
    fputc(']', w->out);
}

static void write_names(writer *w, const char *key, const model_names *names)
{
    fprintf(w->out, ", \"%s\": ", key);
    write_name_list(w, names);
}

static void write_port_shape(writer *w, const model_port *port)
{
    fputs(", \"shape\": [", w->out);
    for (int axis = 0; axis < port->rank; axis++) {
        const model_extent *extent = &port->shape[axis];
        fputs(axis ? ", " : "", w->out);
        if (extent->symbol)
            json_write_string(w->out, extent->symbol);
        else if (extent->size < 0)
            fputs("null", w->out);
        else
            fprintf(w->out, "%" PRId64, extent->size);
    }
    fputc(']', w->out);
}

static void write_ports(writer *w, const char *key, int count, const model_port *ports)
{
    open_list(w, key);
    for (int i = 0; i < count; i++) {
        bool shaped = ports[i].has_shape && !ports[i].shape_is_hint;
        bool typed = ports[i].has_dtype || shaped;
        next_line(w);
        write_after(w, typed ? "{\"name\": " : "", ports[i].name);
        if (ports[i].has_dtype)
            write_after(w, ", \"dtype\": ", ir_dtypes[ports[i].dtype].name);
        if (shaped)
            write_port_shape(w, &ports[i]);
        fputs(typed ? "}" : "", w->out);
    }
    close_block(w, ']');
}

/* Ends the object that `opening` starts or continues. */
static void write_tensor(writer *w, const char *opening, const ir_tensor *t)
{
    fprintf(w->out, "%s\"dtype\": \"%s\", ", opening, ir_dtypes[t->dtype].name);
    json_write_tensor(w->out, t);
    fputc('}', w->out);
}

static void write_plain_attr(writer *w, const model_attr *attr)
{
    fputs(attr->is_list ? "[" : "", w->out);
    for (int i = 0; i < attr->count; i++) {
        fputs(i ? ", " : "", w->out);
        if (attr->kind == ATTR_INTS)
            json_write_element(w->out, IR_I64, (ir_bits)attr->ints[i]);
        else if (attr->kind == ATTR_FLOATS)
            json_write_element(w->out, IR_F64, ir_bits_from_double(IR_F64, attr->floats[i]));
        else
            json_write_string(w->out, attr->strings[i]);
    }
    fputs(attr->is_list ? "]" : "", w->out);
}

static bool is_weight(const model_constant *constant)
{
    return ir_tensor_count(&constant->tensor) > MOST_INLINE_VALUES &&
           safetensors_holds(constant->tensor.dtype) &&
           strcmp(constant->name, SAFETENSORS_METADATA) != 0;
}

/* From here to write_graph recurses over nested graphs, whose depth is limited when they are made.
 */

static void write_attr(writer *w, const model_attr *attr)
{
    switch (attr->kind) {
    case ATTR_INTS:
    case ATTR_FLOATS:
    case ATTR_STRINGS: write_plain_attr(w, attr); break;
    case ATTR_TENSOR: write_tensor(w, "{", attr->tensor); break;
    case ATTR_GRAPH:
        open_block(w, '{');
        write_graph(w, attr->graph, false);
        close_block(w, '}');
        break;
    case ATTR_REFERENCE:
        write_after(w, "{\"ref\": ", attr->reference);
        fputc('}', w->out);
        break;
    }
}

static void write_attrs(writer *w, const model_attrs *attrs)
{
    fputc('{', w->out);
    for (int i = 0; i < attrs->count; i++) {
        write_after(w, i ? ", " : "", attrs->at[i].name);
        fputs(": ", w->out);
        write_attr(w, &attrs->at[i]);
    }
    fputc('}', w->out);
}

static void write_node(writer *w, const model_node *node)
{
    const char *first_output = node->outputs.count ? node->outputs.at[0] : "";
    const char *name = node->origin.node ? node->origin.node : first_output;
    next_line(w);
    write_after(w, "{\"name\": ", name);
    write_after(w, ", \"op\": ", node->op);
    if (node->domain && *node->domain)
        write_after(w, ", \"domain\": ", node->domain);
    write_names(w, "inputs", &node->inputs);
    if (node->outputs.count != 1 || strcmp(name, first_output) != 0)
        write_names(w, "outputs", &node->outputs);
    if (node->attrs.count) {
        fputs(", \"attrs\": ", w->out);
        write_attrs(w, &node->attrs);
    }
    fputc('}', w->out);
}

static void write_graph(writer *w, const model_graph *g, bool has_weights_file)
{
    write_ports(w, "inputs", g->inputs.count, g->inputs.at);
    open_list(w, "constants");
    for (int i = 0; i < g->constants.count; i++) {
        if (has_weights_file && is_weight(&g->constants.at[i]))
            continue;
        next_line(w);
        write_after(w, "{\"name\": ", g->constants.at[i].name);
        write_tensor(w, ", ", &g->constants.at[i].tensor);
    }
    close_block(w, ']');
    open_list(w, "nodes");
    for (int i = 0; i < g->nodes.count; i++)
        write_node(w, &g->nodes.at[i]);
    close_block(w, ']');
    write_ports(w, "outputs", g->outputs.count, g->outputs.at);
}

static void write_string_line(writer *w, const char *key, const char *string)
{
    key_line(w, key);
    json_write_string(w->out, string);
}

static void write_number_line(writer *w, const char *key, int number)
{
    key_line(w, key);
    fprintf(w->out, "%d", number);
}

static void write_functions(writer *w, const model *m)
{
    open_list(w, "functions");
    for (int i = 0; i < m->functions.count; i++) {
        const model_function *f = &m->functions.at[i];
        next_line(w);
        open_block(w, '{');
        write_string_line(w, "name", f->name);
        write_string_line(w, "domain", f->domain ? f->domain : "");
        if (f->opset)
            write_number_line(w, "opset", f->opset);
        key_line(w, "attrs");
        write_attrs(w, &f->defaults);
        if (f->declared.count) {
            key_line(w, "declares");
            write_name_list(w, &f->declared);
        }
        write_graph(w, &f->body, false);
        close_block(w, '}');
    }
    close_block(w, ']');
}

static void write_states(writer *w, const model_states *states)
{
    open_list(w, "state");
    for (const model_state *s = states->at; s < states->at + states->count; s++) {
        next_line(w);
        write_after(w, "{\"output\": ", s->output);
        write_after(w, ", \"input\": ", s->input);
        if (s->initial)
            write_after(w, ", \"initial\": ", s->initial);
        fputc('}', w->out);
    }
    close_block(w, ']');
}

bool json_write_model(file_set *files, const char *path, const model *m)
{
    arena *a = &files->cx->arena;
    tensor_list weights = {0};
    for (int i = 0; i < m->graph.constants.count; i++)
        if (is_weight(&m->graph.constants.at[i]))
            PUSH(a, weights, m->graph.constants.at[i]);
    const char *weights_path = path_with_extension(a, path, ".safetensors");
    if (weights.count && !safetensors_write(files, weights_path, &weights))
        return false;

    writer w = {.out = file_create(files, path)};
    if (!w.out)
        return false;
    open_block(&w, '{');
    write_number_line(&w, "format_version", JSON_FORMAT_VERSION);
    write_number_line(&w, "opset", m->opset);
    if (weights.count)
        write_string_line(&w, "weights", path_name(weights_path));
    write_graph(&w, &m->graph, true);
    if (m->states.count)
        write_states(&w, &m->states);
    if (m->functions.count)
        write_functions(&w, m);
    close_block(&w, '}');
    fputc('\n', w.out);
    return true;
}
