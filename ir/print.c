/* One line per guard, node and output:
 *
 *     %2: f32[batch, 4] = reduce %1 by max over [1]  # peak
 */
#include "ir/print.h"

#include "ir/rules.h"
#include "ir/text.h"

#include <inttypes.h>

enum { SHOWN_ELEMENTS = 8, INDENT = 4 };

static void print_integers(FILE *out, const char *label, int count, const int64_t *values)
{
    fprintf(out, " %s[", label);
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i ? ", " : "", values[i]);
    fputc(']', out);
}

static void print_dims(FILE *out, const char *label, int64_t count, const dim *dims)
{
    fprintf(out, " %s[", label);
    for (int64_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", out);
        text_print(out, dim_text(dims[i]));
    }
    fputc(']', out);
}

static void print_tensor(FILE *out, const ir_tensor *t)
{
    int64_t count = ir_tensor_count(t);
    fputs(" [", out);
    for (int64_t i = 0; i < MIN(count, SHOWN_ELEMENTS); i++) {
        ir_bits bits = ir_tensor_get(t, i);
        fputs(i ? ", " : "", out);
        if (ir_is_float(t->dtype))
            fprintf(out, "%g", ir_bits_to_double(t->dtype, bits));
        else if (ir_dtypes[t->dtype].kind == IR_KIND_SIGNED)
            fprintf(out, "%" PRId64, ir_bits_to_int(t->dtype, bits));
        else
            fprintf(out, "%" PRIu64, bits);
    }
    fputs(count > SHOWN_ELEMENTS ? ", ...]" : "]", out);
}

static void print_attrs(FILE *out, ir_context *cx, const ir_node *node)
{
    const ir_attrs *a = &node->attrs;
    const ir_shape *shape = &node->results->type.shape;
    int64_t axes[IR_MAX_RANK];
    int count = 0;
    if (ir_has_combine(node) && a->combine != IR_REPLACE)
        fprintf(out, " by %s", ir_ops[a->combine].name);
    if (a->times)
        fprintf(out, " by %s", ir_ops[a->times].name);
    if (a->in_order)
        fputs(" in order", out);
    if (a->shift)
        fprintf(out, " shifted by %d", a->shift);
    if (a->panel)
        fprintf(out, " in panels of %d", a->panel);
    if (node->op == IR_CONV)
        fprintf(out, " groups %" PRId64, a->groups);
    switch (node->op) {
    case IR_CONST: print_tensor(out, &a->tensor); break;
    case IR_DIMS: print_dims(out, "", ir_shape_count(cx, shape)->constant, a->dims); break;
    case IR_IOTA:
    case IR_CONCAT:
    case IR_JOIN:
    case IR_SPREAD:
    case IR_SCAN: fprintf(out, " along %d", a->axis); break;
    case IR_COPY:
    case IR_TRANSPOSE:
        for (; count < shape->rank; count++)
            axes[count] = a->perm[count];
        print_integers(out, "", count, axes);
        break;
    case IR_SLICE:
        print_dims(out, "from ", shape->rank, a->start);
        print_integers(out, "step ", shape->rank, a->step);
        break;
    case IR_MEASURE: print_dims(out, "as ", 1, &a->symbol); break;
    case IR_CUSTOM:
        fputs(" calls ", out);
        text_print(out, a->custom.function);
        break;
    case IR_PAD: print_dims(out, "before ", shape->rank, a->before); break;
    case IR_REDUCE:
        for (int i = 0; i < shape->rank; i++)
            if (a->axes >> i & 1)
                axes[count++] = i;
        print_integers(out, "over ", count, axes);
        break;
    case IR_CONV:
    case IR_WINDOW:
        print_integers(out, "size ", shape->rank, a->window.size);
        print_integers(out, "stride ", shape->rank, a->window.stride);
        print_integers(out, "dilation ", shape->rank, a->window.dilation);
        break;
    default: break;
    }
}

static void end_line(FILE *out, const char *remark)
{
    fputs(remark ? "  # " : "", out);
    text_print(out, remark ? remark : "");
    fputc('\n', out);
}

static void print_graph(FILE *out, const ir_graph *g, int indent);

static void print_node(FILE *out, ir_context *cx, const ir_node *node, int indent)
{
    fprintf(out, "%*s", indent, "");
    for (int i = 0; i < node->n_results; i++) {
        fprintf(out, "%s%%%d: ", i ? ", " : "", node->results[i].id);
        text_print(out, ir_type_text(cx, &node->results[i].type));
    }
    fprintf(out, " = %s", ir_ops[node->op].name);
    for (int i = 0; i < node->n_operands; i++)
        fprintf(out, "%s%%%d", i ? ", " : " ", node->operands[i]->id);
    print_attrs(out, cx, node);
    end_line(out, node->results->name);
    for (int i = 0; i < ir_body_count(node); i++) {
        fprintf(out, "%*s%s:\n", indent, "", node->op == IR_WHILE ? "do" : i ? "else" : "then");
        print_graph(out, node->attrs.bodies[i], indent + INDENT);
    }
}

static void print_graph(FILE *out, const ir_graph *g, int indent)
{
    for (int i = 0; i < g->guards.count; i++) {
        fprintf(out, "%*sguard ", indent, "");
        text_print(out, dim_text(g->guards.at[i].nonnegative));
        fputs(" >= 0", out);
        end_line(out, g->guards.at[i].message);
    }
    for (int i = 0; i < g->nodes.count; i++)
        print_node(out, g->cx, g->nodes.at[i], indent);
    for (int i = 0; i < g->outputs.count; i++) {
        fprintf(out, "%*soutput %%%d", indent, "", g->outputs.at[i].value->id);
        end_line(out, g->outputs.at[i].name);
    }
}

void ir_print(FILE *out, const ir_graph *g)
{
    print_graph(out, g, 0);
}
