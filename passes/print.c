/* A plan as text, for `tgcc inspect`. */
#include "ir/text.h"
#include "passes/kernel.h"
#include "passes/memory.h"
#include "passes/sort.h"

#include <inttypes.h>

static const char *shown(ir_context *cx, const char *name, const char *otherwise)
{
    return name ? text_printable(&cx->arena, name) : otherwise;
}

static const char *size_text(dim d)
{
    return text_printable(&d->cx->arena, dim_text(d));
}

static const char *buffer_name(ir_context *cx, const plan_buffer *b)
{
    if (b->place == PLAN_ARGUMENT || b->place == PLAN_STATE)
        return shown(cx, b->name, "argument");
    return arena_printf(&cx->arena, "%c%d", b->place == PLAN_WEIGHTS ? 'w' : 't', b->id);
}

static void print_loops(FILE *out, const nest *n, const loop_list *loops)
{
    for (const loop *l = loops->at; l < loops->at + loops->count; l++) {
        fprintf(out, "%s%s", l == loops->at ? "" : " x ", size_text(l->extent));
        if (l->slot == n->lane_slot)
            fprintf(out, " (%d in vectors of %d)", l->steps[0], n->lanes);
        else if (l->steps[0] > 1)
            fprintf(out, " (%d at once)", l->steps[0]);
    }
    fputs(loops->count ? "" : "1", out);
}

static void print_stage(FILE *out, const nest *n, int indent)
{
    term reduction = nest_usual_reduction(n);
    fprintf(out, "%*s  %s ", indent, "",
            !reduction                  ? "map"
            : is_contraction(reduction) ? "product"
                                        : "reduce");
    print_loops(out, n, &n->loops);
    if (reduction) {
        fputs(" over ", out);
        print_loops(out, n, &n->reduce_loops);
    }
    fputs(n->prefetches.count ? ", prefetching\n" : "\n", out);
}

static void print_operands(FILE *out, ir_context *cx, const plan_step *step, plan_access access)
{
    for (int i = 0; i < step->operands.count; i++)
        if (step->operands.at[i].access & access)
            fprintf(out, " %s", buffer_name(cx, step->operands.at[i].buffer));
}

static void print_kernel(FILE *out, ir_context *cx, const plan_step *step, int indent)
{
    fprintf(out, "kernel %d:", step->number);
    for (int i = 0; i < step->origins.count; i++) {
        const ir_origin *origin = step->origins.at[i];
        fprintf(out, "%s %s (%s)", i ? "," : "", shown(cx, origin->node, "?"),
                shown(cx, origin->op, "?"));
    }
    fprintf(out, "%s\n%*s  reads", step->origins.count ? "" : " copy", indent, "");
    print_operands(out, cx, step, PLAN_READ);
    fputs("; writes", out);
    print_operands(out, cx, step, PLAN_WRITE);
    const kernel *k = step->kernel;
    fprintf(out, "; code %d; tasks %s", k->number, size_text(step->tasks));
    if (!dim_is(k->scratch_bytes, 0))
        fprintf(out, "; scratch %s bytes", size_text(k->scratch_bytes));
    fputc('\n', out);
    if (k->sort)
        fprintf(out, "%*s  sort %s of %s\n", indent, "", size_text(k->sort->count),
                size_text(k->sort->length));
    for (int i = 0; i < k->n_stages; i++)
        print_stage(out, &k->stages[i], indent);
}

static void print_call(FILE *out, ir_context *cx, const plan_step *step)
{
    fprintf(out, "call %s: reads", step->call->attrs.custom.function);
    print_operands(out, cx, step, PLAN_READ);
    fputs("; writes", out);
    print_operands(out, cx, step, PLAN_WRITE);
    fputc('\n', out);
}

static void print_block(FILE *out, ir_context *cx, const plan_block *block, int indent)
{
    for (int i = 0; i < block->count; i++) {
        const plan_step *step = block->at[i];
        fprintf(out, "%*s", indent, "");
        if (step->kind == PLAN_KERNEL)
            print_kernel(out, cx, step, indent);
        else if (step->kind == PLAN_CALL)
            print_call(out, cx, step);
        else if (step->kind == PLAN_GUARD)
            fprintf(out, "require %s >= 0\n", size_text(step->guard.nonnegative));
        else if (step->kind == PLAN_MEASURE)
            fprintf(out, "measure %s from %s\n", size_text(step->symbol),
                    buffer_name(cx, step->operands.at[0].buffer));
        else
            fprintf(out, "%s %s\n", step->kind == PLAN_LOOP ? "while" : "if",
                    buffer_name(cx, step->operands.at[0].buffer));
        print_block(out, cx, &step->blocks[0], indent + 4);
        if (step->blocks[1].count)
            fprintf(out, "%*selse\n", indent, "");
        print_block(out, cx, &step->blocks[1], indent + 4);
    }
}

static int count_kernels(const plan_block *block)
{
    int count = 0;
    for (int i = 0; i < block->count; i++) {
        const plan_step *step = block->at[i];
        count += (step->kind == PLAN_KERNEL) + count_kernels(&step->blocks[0]) +
                 count_kernels(&step->blocks[1]);
    }
    return count;
}

void plan_print(FILE *out, const program *p, const plan *own)
{
    ir_context *cx = p->graph->cx;
    const plan_step *variants = plan_variants(own);
    const plan_block *body = variants ? &variants->blocks[0] : &own->body;
    int count = count_kernels(body);
    fprintf(out, "plan for %s: %d kernel%s\n\n", own->cpu->name, count, count == 1 ? "" : "s");
    print_block(out, cx, body, 0);
    if (variants) {
        fprintf(out, "\nor, where %s:\n", shown(cx, variants->guard.message, ""));
        print_block(out, cx, &variants->blocks[1], 4);
    }
    if (p->state_bytes)
        fprintf(out, "\nstate: %" PRId64 " bytes", p->state_bytes);
    fprintf(out, "\nweights: %zu bytes\nscratch: %s bytes per thread\nworkspace: %s bytes",
            p->weight_bytes, size_text(own->scratch_bytes), size_text(own->workspace_bytes));
    if (dim_is_const(own->workspace_bytes))
        fprintf(out, " (at most %.0f are live at once)", plan_live_bytes(cx, own));
    fputc('\n', out);
    for (int i = own->buffers.count - 1; i >= 0; i--) {
        const plan_buffer *b = own->buffers.at[i];
        if (b->place != PLAN_WORKSPACE)
            continue;
        fprintf(out, "  %s: %s bytes at %s", buffer_name(cx, b), size_text(b->bytes),
                size_text(b->offset));
        if (b->replaces)
            fprintf(out, ", in place of %s", buffer_name(cx, b->replaces));
        fprintf(out, b->name ? " (%s)\n" : "\n", shown(cx, b->name, ""));
    }
}
