/* Chains XXH3 over items, and walks a model with that. */
#include "frontend/digest.h"

#include <stdatomic.h>
#include <string.h>
#include <xxhash.h>

void digest_bytes(digest *d, const void *data, size_t size)
{
    XXH128_hash_t item = XXH3_128bits(data, size);
    uint64_t link[] = {d->words[0], d->words[1], item.low64, item.high64, size};
    XXH128_hash_t next = XXH3_128bits(link, sizeof link);
    *d = (digest){{next.low64, next.high64}};
}

void digest_number(digest *d, int64_t number)
{
    digest_bytes(d, &number, sizeof number);
}

void digest_text(digest *d, const char *text)
{
    digest_bytes(d, text, text ? strlen(text) + 1 : 0);
}

void digest_tensor(digest *d, const ir_tensor *t)
{
    digest_number(d, t->dtype);
    digest_bytes(d, t->shape, (size_t)t->rank * sizeof *t->shape);
    digest_bytes(d, t->data, ir_tensor_bytes(t));
}

bool digest_equal(digest a, digest b)
{
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

static void add_texts(digest *d, int count, const char *const *texts)
{
    digest_number(d, count);
    for (int i = 0; i < count; i++)
        digest_text(d, texts[i]);
}

static void add_ports(digest *d, int count, const model_port *ports)
{
    digest_number(d, count);
    for (int i = 0; i < count; i++) {
        const model_port *port = &ports[i];
        int head[] = {port->has_dtype, port->has_shape, port->shape_is_hint, port->dtype,
                      port->rank};
        digest_text(d, port->name);
        digest_bytes(d, head, sizeof head);
        for (int axis = 0; axis < port->rank; axis++) {
            digest_number(d, port->shape[axis].size);
            digest_text(d, port->shape[axis].symbol);
        }
    }
}

/* From here to add_graph recurses over nested graphs, whose depth is limited when they are made. */
static void add_graph(digest *d, const model_graph *g);

static void add_attrs(digest *d, const model_attrs *attrs)
{
    digest_number(d, attrs->count);
    for (int i = 0; i < attrs->count; i++) {
        const model_attr *attr = &attrs->at[i];
        size_t count = (size_t)attr->count;
        digest_text(d, attr->name);
        digest_number(d, attr->kind);
        digest_number(d, attr->is_list);
        switch (attr->kind) {
        case ATTR_INTS: digest_bytes(d, attr->ints, count * sizeof *attr->ints); break;
        case ATTR_FLOATS: digest_bytes(d, attr->floats, count * sizeof *attr->floats); break;
        case ATTR_STRINGS: add_texts(d, attr->count, attr->strings); break;
        case ATTR_TENSOR: digest_tensor(d, attr->tensor); break;
        case ATTR_GRAPH: add_graph(d, attr->graph); break;
        case ATTR_REFERENCE: digest_text(d, attr->reference); break;
        }
    }
}

static void add_graph(digest *d, const model_graph *g)
{
    add_ports(d, g->inputs.count, g->inputs.at);
    add_ports(d, g->outputs.count, g->outputs.at);
    digest_number(d, g->constants.count);
    for (int i = 0; i < g->constants.count; i++) {
        digest_text(d, g->constants.at[i].name);
        digest_tensor(d, &g->constants.at[i].tensor);
    }
    digest_number(d, g->nodes.count);
    for (int i = 0; i < g->nodes.count; i++) {
        const model_node *node = &g->nodes.at[i];
        add_texts(d, 3, (const char *[]){node->op, node->domain, node->origin.node});
        add_texts(d, node->inputs.count, node->inputs.at);
        add_texts(d, node->outputs.count, node->outputs.at);
        add_attrs(d, &node->attrs);
    }
}

static void add_model(digest *d, const model *m)
{
    digest_number(d, m->opset);
    add_graph(d, &m->graph);
    digest_number(d, m->functions.count);
    for (int i = 0; i < m->functions.count; i++) {
        const model_function *f = &m->functions.at[i];
        add_texts(d, 2, (const char *[]){f->name, f->domain});
        digest_number(d, f->opset);
        add_attrs(d, &f->defaults);
        add_texts(d, f->declared.count, f->declared.at);
        add_graph(d, &f->body);
    }
    for (int i = 0; i < m->states.count; i++) {
        const model_state *s = &m->states.at[i];
        add_texts(d, 3, (const char *[]){s->output, s->input, s->initial});
    }
}

/* Threads that race here store the same words. */
digest digest_of_model(const struct tg_model *m)
{
    _Atomic uint64_t *known = ((struct tg_model *)m)->digest;
    digest d = {{atomic_load(&known[0]), atomic_load(&known[1])}};
    if (d.words[0] && d.words[1])
        return d;
    d = (digest){0};
    add_model(&d, &m->model);
    atomic_store(&known[0], d.words[0]);
    atomic_store(&known[1], d.words[1]);
    return d;
}
