/* Custom: a call of the user's C function, with a signature such as
 *
 *     read f64[n, n], update f64[n], write i32[2*n + 1]
 *
 * and perhaps graphs for its derivative. */
#include "ir/custom.h"
#include "codegen/custom.h"
#include "frontend/ops/body.h"
#include "frontend/ops/derivatives.h"
#include "frontend/ops/extension.h"
#include "frontend/ops/sequence.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

typedef struct signature {
    op_call *c;
    const char *text, *at;
    map symbols; /* each has the extent of the operand where it first stands */

    int n_operands;
    unsigned updated;
    LIST(ir_type) written;
} signature;

static void expect(const signature *s, bool found, const char *wanted)
{
    op_require(s->c, found,
               "the signature needs %s after \"%.*s\"; write one like \"read f32[n, 3], write "
               "f32[n]\"",
               wanted, (int)(s->at - s->text), s->text);
}

static char peek(signature *s)
{
    s->at += strspn(s->at, " ");
    return *s->at;
}

static bool take(signature *s, char mark)
{
    bool found = peek(s) == mark;
    s->at += found;
    return found;
}

/* It is left in place, so that a message can say what came before it. */
static const char *next_word(signature *s)
{
    peek(s);
    return arena_printf(&s->c->cx->arena, "%.*s", (int)strspn(s->at, WORD_CHARACTERS), s->at);
}

/* A new name takes the value `fresh`, if there is one and it stands alone. */
static dim read_factor(signature *s, dim fresh)
{
    const char *word = next_word(s);
    size_t length = strlen(word), digits = strspn(word, DIGITS);
    expect(s, length > 0 && (digits == 0 || digits == length), "a size or a name");
    s->at += length;
    if (digits)
        return fixed(s->c, strtoll(word, NULL, 10));
    void **slot = map_slot(&s->c->cx->arena, &s->symbols, word, length);
    if (!*slot && peek(s) != '*' && peek(s) != '+' && peek(s) != '-')
        *slot = (void *)fresh;
    op_require(s->c, *slot, "'%s' in the signature has no value; make it an operand's extent first",
               word);
    return *slot;
}

static dim read_product(signature *s, dim fresh)
{
    dim product = read_factor(s, fresh);
    while (take(s, '*'))
        product = dim_mul(product, read_factor(s, NULL));
    return product;
}

static dim read_extent(signature *s, dim fresh)
{
    dim sum = read_product(s, fresh);
    for (;;) {
        if (take(s, '+'))
            sum = dim_add(sum, read_product(s, NULL));
        else if (take(s, '-'))
            sum = dim_sub(sum, read_product(s, NULL));
        else
            return sum;
    }
}

/* `operand` is NULL for a tensor that is only written. */
static ir_type read_type(signature *s, ir_value operand)
{
    ir_type type = {0};
    const char *word = next_word(s);
    expect(s, model_dtype_from_name(word, &type.dtype) && type.dtype < IR_DTYPE_COUNT,
           "a real dtype");
    s->at += strlen(word);
    expect(s, take(s, '['), "'['");
    for (int axis = 0; !take(s, ']'); axis++) {
        expect(s, axis == 0 || take(s, ','), "',' or ']'");
        op_check_rank(s->c, type.shape.rank = axis + 1);
        type.shape.at[axis] = read_extent(s, operand ? extent(operand, axis) : NULL);
    }
    return type;
}

static void read_operand(signature *s, bool updated)
{
    op_call *c = s->c;
    int i = s->n_operands++;
    op_require(c, !s->written.count, "the signature must list what is only written last");
    op_require(c, i < c->n_in, "the signature has more operands than the node's %d", c->n_in);
    ir_value x = c->in[i];
    ir_type type = read_type(s, x);
    const char *fault = arena_printf(&c->cx->arena, "operand %d is %s, but the signature says %s",
                                     i, ir_type_text(c->cx, &x->type), ir_type_text(c->cx, &type));
    op_require(c, type.dtype == dtype(x) && type.shape.rank == rank(x), "%s", fault);
    for (int axis = 0; axis < rank(x); axis++)
        ir_require_eq(c->b, extent(x, axis), type.shape.at[axis], "%s", fault);
    c->in[i] = reshape(c, x, type.shape);
    s->updated |= (unsigned)updated << i;
}

static signature read_signature(op_call *c)
{
    signature s = {.c = c};
    s.text = s.at = op_string(c, "signature");
    do {
        op_require(c, s.n_operands + s.written.count < IR_MAX_CUSTOM_TENSORS,
                   "a function takes at most %d tensors; join some", IR_MAX_CUSTOM_TENSORS);
        const char *access = next_word(&s);
        bool writes = strcmp(access, "write") == 0, updates = strcmp(access, "update") == 0;
        expect(&s, writes || updates || strcmp(access, "read") == 0, "read, update or write");
        s.at += strlen(access);
        if (writes) {
            ir_type type = read_type(&s, NULL);
            PUSH(&c->cx->arena, s.written, type);
        } else {
            read_operand(&s, updates);
        }
    } while (take(&s, ','));
    expect(&s, peek(&s) == '\0', "','");
    op_require(c, s.n_operands == c->n_in, "the node has %d operands, but the signature %d",
               c->n_in, s.n_operands);
    return s;
}

/* The derivative's operands are the node's, and then the values that its graphs capture. */
typedef struct rule {
    expand_site site;
    int n_operands, n_results;
    const resolved_graph *jvp, *vjp;
} rule;

/* Expands a graph from (operands.., results.., given..) to `found`. */
static void apply(op_call *c, const rule *r, const resolved_graph *graph, const ir_value *given,
                  ir_value *found)
{
    bool forward = graph == r->jvp;
    const ir_value *likes = forward ? c->in : c->out, *targets = forward ? c->out : c->in;
    int known = r->n_operands + r->n_results, n_given = forward ? r->n_operands : r->n_results;
    expand_site around = r->site, inside = r->site;
    around.b = inside.b = c->b;
    inside.outer = &around;
    for (int i = 0; i < c->node->captures.count; i++)
        expand_define(&around, c->node->captures.at[i], c->in[r->n_operands + i]);
    const model_port *ports = graph->source->inputs.at;
    for (int i = 0; i < known; i++)
        expand_define(&inside, ports[i].name,
                      i < r->n_operands ? c->in[i] : c->out[i - r->n_operands]);
    for (int i = 0; i < n_given; i++)
        expand_define(&inside, ports[known + i].name,
                      given[i] ? given[i]
                               : broadcast(c, like(c, likes[i], 0), likes[i]->type.shape));
    ir_value *outputs = op_values(c, graph->source->outputs.count);
    if (!expand_graph(&inside, graph, outputs))
        op_abandon(c);
    for (int i = 0; i < known - n_given; i++) {
        op_require_tensor(c, graph, outputs, i);
        if (!ir_is_float(dtype(targets[i])))
            continue;
        op_require(c, dtype(outputs[i]) == dtype(targets[i]),
                   "output %d of the derivative is %s, but must be %s", i,
                   ir_type_text(c->cx, &outputs[i]->type), ir_type_text(c->cx, &targets[i]->type));
        found[i] = outputs[i];
    }
}

static void forward(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    const rule *r = user;
    apply(c, r, r->jvp, given, found);
}

static void backward(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    const rule *r = user;
    apply(c, r, r->vjp, given, found);
}

static const resolved_graph *rule_graph(op_call *c, const char *name, int n_inputs, int n_outputs)
{
    if (!op_attr(c, name))
        return NULL;
    const resolved_graph *graph = op_graph(c, name, n_inputs, n_outputs);
    op_require(c, graph->source->outputs.count == n_outputs, "graph '%s' must have %d outputs",
               name, n_outputs);
    return graph;
}

static void attach_derivative(op_call *c, int n_results, ir_value *results)
{
    arena *a = &c->cx->arena;
    int known = c->n_in + n_results;
    rule r = {*c->site, c->n_in, n_results, rule_graph(c, "jvp", known + c->n_in, n_results),
              rule_graph(c, "vjp", known + n_results, c->n_in)};
    if (!r.jvp && !r.vjp)
        return;
    /* The site and its caller are on the stack, and gone when the derivative is taken. */
    r.site.outer = NULL;
    r.site.values = (map){0};
    if (r.site.caller_attrs)
        r.site.caller_attrs = arena_copy(a, r.site.caller_attrs, sizeof(model_attrs));
    const model_names *captures = &c->node->captures;
    ir_value *operands = NEW_ARRAY(a, ir_value, c->n_in + captures->count);
    for (int i = 0; i < c->n_in; i++)
        operands[i] = c->in[i];
    for (int i = 0; i < captures->count; i++)
        op_require(c,
                   expand_find(c->site, captures->at[i], &operands[c->n_in + i]) &&
                       operands[c->n_in + i] && !op_as_sequence(operands[c->n_in + i]),
                   "the derivative uses '%s', which is no tensor", captures->at[i]);
    op_set_derivative(c,
                      &(op_derivative){.forward = r.jvp ? forward : NULL,
                                       .backward = r.vjp ? backward : NULL,
                                       .user = arena_copy(a, &r, sizeof r),
                                       .n_operands = c->n_in + captures->count,
                                       .n_results = n_results,
                                       .operands = operands},
                      results);
}

ir_value op_custom(op_call *c)
{
    const char *function = op_string(c, "function");
    const char *fault = custom_name_fault(c->cx, function);
    op_require(c, !fault, "no function can be named '%s': %s; rename it", function, fault);
    signature s = read_signature(c);
    int n_results = s.written.count;
    for (int i = 0; i < c->n_in; i++)
        n_results += (int)(s.updated >> i & 1);
    op_require(c, c->n_out <= n_results,
               "the node has %d results, but the signature updates or writes %d tensors", c->n_out,
               n_results);
    c->out = op_values(c, n_results);
    ir_custom(c->b, function, c->n_in, c->in, s.updated, s.written.count, s.written.at, c->out);
    op_checked(c, c->out[0]);
    attach_derivative(c, n_results, c->out);
    return c->out[0];
}
