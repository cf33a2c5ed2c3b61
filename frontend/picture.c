/* Draws a plan's steps as boxes, its blocks as frames, and its buffers as arrows from the steps
 * that write them to those that read them. Weights are only a size in a box, since arrows for them
 * would double the width and say nothing. */
#include "frontend/picture.h"

#include "passes/kernel.h"

#define MUTED "#5f6b7a"
#define PRODUCT_COLOR "#cfe2ff"
#define REDUCTION_COLOR "#d3f0d8"
#define MAP_COLOR "#fdf0c8"
#define COPY_COLOR "#eceff3"
#define CONTROL_COLOR "#ffdcc8"
#define CALL_COLOR "#e9d8fd"

#define BACK_ARROW " [style=dashed, color=\"#c2571a\""

/* A box any taller would hide the flow. */
enum { MOST_ROWS = 16 };

typedef LIST(int) box_list;

/* What is known of a tensor in memory. Boxes are numbered in the order of their steps. */
typedef struct flow {
    box_list writers, readers; /* of what it holds now */
    bool written;
    int first_written; /* the boxes that there were by then */
    bool computed;     /* some kernel that reads something writes it */
} flow;

/* What is known of a node of the user's. */
typedef struct node_facts {
    ir_value result;
    int kernels, drawn;
} node_facts;

typedef struct painter {
    FILE *out;
    ir_context *cx;
    const program *program;
    map flows, nodes, joined;
    LIST(const char *) arrows; /* drawn last: one in a frame would pull both its ends inside */
    int n_boxes, n_frames, n_kernels;
    int loop; /* the box that opens the innermost loop, or 0 */
} painter;

static void *entry(painter *p, map *m, const void *key, size_t key_size, size_t size)
{
    void **slot = map_slot(&p->cx->arena, m, key, key_size);
    if (!*slot)
        *slot = arena_alloc(&p->cx->arena, size);
    return *slot;
}

static flow *flow_at(painter *p, plan_place place, int64_t number)
{
    int64_t key[] = {place, number};
    return entry(p, &p->flows, key, sizeof key, sizeof(flow));
}

static flow *flow_of(painter *p, const plan_buffer *b)
{
    return flow_at(p, b->place,
                   b->place == PLAN_ARGUMENT ? b->argument
                   : b->place == PLAN_STATE  ? b->offset->constant
                                             : b->id);
}

static node_facts *facts_of(painter *p, const ir_origin *origin)
{
    return entry(p, &p->nodes, (const void *)&origin, sizeof(const ir_origin *),
                 sizeof(node_facts));
}

static const char *text(painter *p, const char *users)
{
    return picture_text(&p->cx->arena, users ? users : "");
}

static const char *type_text(painter *p, const ir_type *type)
{
    return text(p, ir_type_text(p->cx, type));
}

/* A node's result is the first of its values that has a name, or else the last. Those
 * inside its own loop do not count. */
static void find_results(painter *p, const ir_graph *g, const ir_origin *owner)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        node_facts *facts = facts_of(p, node->origin);
        for (int k = 0; k < ir_body_count(node); k++)
            find_results(p, node->attrs.bodies[k], node->origin);
        if (ir_ops[node->op].class != IR_CLASS_SOURCE && node->origin != owner &&
            (!facts->result || !facts->result->name))
            facts->result = node->results;
    }
}

static bool only_fills(const plan_step *step)
{
    return step->kind == PLAN_KERNEL && step->origins.count == 0 && step->operands.count == 1;
}

static void survey(painter *p, const plan_block *block)
{
    for (int i = 0; i < block->count; i++) {
        const plan_step *step = block->at[i];
        for (int k = 0; k < step->origins.count; k++)
            facts_of(p, step->origins.at[k])->kernels++;
        for (int k = 0; k < step->operands.count && !only_fills(step); k++)
            if (step->operands.at[k].access & PLAN_WRITE)
                flow_of(p, step->operands.at[k].buffer)->computed = true;
        p->n_kernels += step->kind == PLAN_KERNEL;
        survey(p, &step->blocks[0]);
        survey(p, &step->blocks[1]);
    }
}

static void add_arrow(painter *p, int from, int to, const char *style)
{
    intptr_t key[] = {from, to, (intptr_t)style};
    bool *joined = entry(p, &p->joined, key, sizeof key, sizeof(bool));
    if (!*joined)
        PUSH(&p->cx->arena, p->arrows,
             arena_printf(&p->cx->arena, "b%d -> b%d%s", from, to, style));
    *joined = true;
}

static void note_read(painter *p, flow *f, int box)
{
    for (int i = 0; i < f->writers.count; i++)
        add_arrow(p, f->writers.at[i], box, "");
    PUSH(&p->cx->arena, f->readers, box);
}

static void note_first_write(const painter *p, flow *f)
{
    f->first_written = f->written ? f->first_written : p->n_boxes;
    f->written = true;
}

static bool is_carried(const painter *p, const flow *f)
{
    return f->written && f->first_written < p->loop;
}

/* Graphviz lays out best what has no cycles, so each is given to it in the order of the steps. */
static void add_back_arrows(painter *p, int writer, const box_list *readers)
{
    for (int i = 0; i < readers->count; i++) {
        int reader = readers->at[i];
        if (reader >= p->loop)
            add_arrow(p, MIN(reader, writer), MAX(reader, writer),
                      reader < writer ? BACK_ARROW ", dir=back]" : BACK_ARROW "]");
    }
}

/* A write after a read replaces what was there; any other adds a part, or is the other branch. */
static void note_write(painter *p, flow *f, int box)
{
    if (is_carried(p, f))
        add_back_arrows(p, box, &f->readers);
    note_first_write(p, f);
    if (f->readers.count)
        f->writers.count = f->readers.count = 0;
    PUSH(&p->cx->arena, f->writers, box);
}

static void connect(painter *p, const plan_step *step, int box)
{
    for (int i = 0; i < step->operands.count; i++)
        if (step->operands.at[i].access & PLAN_READ)
            note_read(p, flow_of(p, step->operands.at[i].buffer), box);
    for (int i = 0; i < step->operands.count; i++)
        if (step->operands.at[i].access & PLAN_WRITE)
            note_write(p, flow_of(p, step->operands.at[i].buffer), box);
}

static int open_box(painter *p, const char *color, const char *title, const char *remark)
{
    fprintf(p->out,
            "b%d [label=<<table border=\"1\" cellborder=\"0\" cellspacing=\"0\" cellpadding=\"3\" "
            "color=\"" MUTED "\" bgcolor=\"white\">\n"
            "  <tr><td colspan=\"2\" align=\"left\" bgcolor=\"%s\">%s</td>"
            "<td align=\"right\" bgcolor=\"%s\"><font color=\"" MUTED "\">%s</font></td></tr>\n",
            ++p->n_boxes, color, title, color, remark);
    return p->n_boxes;
}

static void add_row(painter *p, const char *what, const char *name, const char *type)
{
    fprintf(p->out,
            "  <tr><td align=\"left\"><b>%s</b></td><td align=\"left\"><font color=\"" MUTED
            "\">%s</font></td><td align=\"right\">%s</td></tr>\n",
            what, name, type);
}

static void close_box(painter *p)
{
    fputs("</table>>]\n", p->out);
}

static void add_written_rows(painter *p, const plan_step *step, const char *what)
{
    for (int i = 0, rows = 0; i < step->operands.count && rows < MOST_ROWS; i++) {
        const plan_buffer *b = step->operands.at[i].buffer;
        if (step->operands.at[i].access & PLAN_WRITE) {
            add_row(p, what, text(p, b->name), type_text(p, b->type));
            rows++;
        }
    }
}

static void add_node_row(painter *p, const ir_origin *origin)
{
    const node_facts *facts = facts_of(p, origin);
    const char *name = text(p, origin->node);
    if (facts->kernels > 1)
        name = arena_printf(&p->cx->arena, "%s (%d of %d)", name, facts->drawn, facts->kernels);
    bool finished = facts->result && facts->drawn >= facts->kernels;
    add_row(p, text(p, origin->op), name, finished ? type_text(p, &facts->result->type) : " ");
}

/* The last row always shows, and what is stored where that does not tell. */
static void add_node_rows(painter *p, const plan_step *step)
{
    int count = step->origins.count, hidden = count > MOST_ROWS ? count - MOST_ROWS + 1 : 0;
    const node_facts *last = NULL;
    for (int i = 0; i < count; i++) {
        last = facts_of(p, step->origins.at[i]);
        facts_of(p, step->origins.at[i])->drawn++;
        if (hidden && i == count - 1)
            add_row(p, "...", arena_printf(&p->cx->arena, "%d more", hidden), " ");
        if (i < count - hidden - 1 || i == count - 1)
            add_node_row(p, step->origins.at[i]);
    }
    if (!last || last->drawn < last->kernels)
        add_written_rows(p, step, last ? "stores" : only_fills(step) ? "fill" : "copy");
}

static const char *weights_text(painter *p, const plan_step *step)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    double size = 0;
    for (int i = 0; i < step->operands.count; i++)
        if (step->operands.at[i].buffer->place == PLAN_WEIGHTS)
            size += dim_estimate(step->operands.at[i].buffer->bytes);
    int unit = 0;
    for (; size >= 1000 && unit < COUNT_OF(units) - 1; unit++)
        size /= 1024;
    return size > 0 ? arena_printf(&p->cx->arena, "%.3g %s of weights", size, units[unit]) : " ";
}

static const char *kernel_color(const plan_step *step)
{
    const char *color = step->origins.count ? MAP_COLOR : COPY_COLOR;
    for (int i = 0; i < step->kernel->n_stages; i++) {
        term reduction = nest_usual_reduction(&step->kernel->stages[i]);
        if (reduction && is_contraction(reduction))
            return PRODUCT_COLOR;
        color = reduction ? REDUCTION_COLOR : color;
    }
    return color;
}

static void draw_kernel(painter *p, const plan_step *step)
{
    const char *title = arena_printf(&p->cx->arena, "kernel %d", step->number);
    connect(p, step, open_box(p, kernel_color(step), title, weights_text(p, step)));
    add_node_rows(p, step);
    close_box(p);
}

static void draw_call(painter *p, const plan_step *step)
{
    const ir_origin *origin = step->call->origin;
    const char *title =
        arena_printf(&p->cx->arena, "call %s", text(p, step->call->attrs.custom.function));
    connect(p, step, open_box(p, CALL_COLOR, title, weights_text(p, step)));
    add_row(p, text(p, origin->op), text(p, origin->node), " ");
    add_written_rows(p, step, "writes");
    close_box(p);
}

static int draw_control(painter *p, const plan_step *step, const char *label)
{
    fprintf(p->out,
            "b%d [shape=hexagon, style=filled, fillcolor=\"" CONTROL_COLOR
            "\", height=0.35, label=<%s>]\n",
            ++p->n_boxes, label);
    connect(p, step, p->n_boxes);
    return p->n_boxes;
}

static void open_frame(painter *p, const char *label, const char *color)
{
    fprintf(p->out, "subgraph cluster%d {\nlabel=\"%s\"; fillcolor=\"%s\"\n", ++p->n_frames, label,
            color);
}

/* From here to draw_block recurses over blocks, no deeper than IR_MAX_NESTING. */
static void draw_block(painter *p, const plan_block *block);

static void draw_side(painter *p, const plan_block *block, int test, const char *label)
{
    open_frame(p, label, "#fff7f0");
    int first = p->n_boxes + 1;
    draw_block(p, block);
    fputs("}\n", p->out);
    if (first <= p->n_boxes)
        add_arrow(p, test, first, " [style=dotted, arrowhead=empty]");
}

static void draw_branch(painter *p, const plan_step *step)
{
    int test = draw_control(p, step, "if");
    draw_side(p, &step->blocks[0], test, "then");
    draw_side(p, &step->blocks[1], test, "else");
}

static void draw_loop(painter *p, const plan_step *step)
{
    int outer = p->loop;
    open_frame(p, "loop", "#f4f7fb");
    int test = p->loop = draw_control(p, step, "while");
    draw_block(p, &step->blocks[0]);
    fputs("}\n", p->out);
    /* These keep the whole body below its test. */
    for (int box = test + 1; box <= p->n_boxes; box++)
        add_arrow(p, test, box, " [style=invis, weight=0]");
    p->loop = outer;
}

/* The border of a padded tensor, or the start of a loop's counter, is not worth a box. */
static bool skip_fill(painter *p, const plan_step *step)
{
    const plan_buffer *filled = only_fills(step) ? step->operands.at[0].buffer : NULL;
    if (!filled || filled->place != PLAN_WORKSPACE || !flow_of(p, filled)->computed)
        return false;
    note_first_write(p, flow_of(p, filled));
    return true;
}

/* Nor is the copy that hands a value on to a loop's next trip; a dashed arrow says as much. */
static bool skip_hand_over(painter *p, const plan_step *step)
{
    if (step->origins.count || step->operands.count != 2)
        return false;
    int target = step->operands.at[1].access == PLAN_WRITE;
    const flow *from = flow_of(p, step->operands.at[!target].buffer);
    flow *to = flow_of(p, step->operands.at[target].buffer);
    if (step->operands.at[!target].access != PLAN_READ || from == to || !is_carried(p, to) ||
        !to->readers.count || !from->writers.count || from->writers.at[0] < p->loop)
        return false;
    for (int i = 0; i < from->writers.count; i++)
        add_back_arrows(p, from->writers.at[i], &to->readers);
    to->writers = to->readers = (box_list){0};
    for (int i = 0; i < from->writers.count; i++)
        PUSH(&p->cx->arena, to->writers, from->writers.at[i]);
    return true;
}

static void draw_block(painter *p, const plan_block *block)
{
    for (int i = 0; i < block->count; i++) {
        const plan_step *step = block->at[i];
        if (step->kind == PLAN_KERNEL && !skip_fill(p, step) && !skip_hand_over(p, step))
            draw_kernel(p, step);
        else if (step->kind == PLAN_CALL)
            draw_call(p, step);
        else if (step->kind == PLAN_BRANCH)
            draw_branch(p, step);
        else if (step->kind == PLAN_LOOP)
            draw_loop(p, step);
        else if (step->kind == PLAN_MEASURE)
            draw_control(p, step,
                         arena_printf(&p->cx->arena, "find %s", text(p, step->symbol->name)));
    }
}

static int draw_port(painter *p, const ir_port *port, const char *kind)
{
    ir_type type = ir_port_type(port);
    fprintf(p->out,
            "b%d [shape=box, style=\"rounded,filled\", fillcolor=\"#2f3b4c\", fontcolor=white, "
            "label=<%s <b>%s</b><br/>%s>]\n",
            ++p->n_boxes, kind, text(p, port->name), type_text(p, &type));
    return p->n_boxes;
}

static void draw_inputs(painter *p)
{
    const ir_graph *g = p->program->graph;
    for (int i = 0; i < g->inputs.count - g->states.count; i++)
        note_write(p, flow_at(p, PLAN_ARGUMENT, i), draw_port(p, &g->inputs.at[i], "input"));
    for (int i = 0; i < g->states.count; i++) {
        const plan_state *s = &p->program->states.at[i];
        note_write(p, flow_at(p, PLAN_STATE, s->offset), draw_port(p, s->now, "state"));
    }
}

static void draw_outputs(painter *p)
{
    const ir_graph *g = p->program->graph;
    int first = g->inputs.count - g->states.count;
    for (int i = 0; i < g->outputs.count - g->states.count; i++)
        note_read(p, flow_at(p, PLAN_ARGUMENT, first + i),
                  draw_port(p, &g->outputs.at[i], "output"));
    for (int i = 0; i < g->states.count; i++) {
        const plan_state *s = &p->program->states.at[i];
        note_read(p, flow_at(p, PLAN_STATE, s->offset), draw_port(p, s->next, "next state"));
    }
}

void picture_print(FILE *out, const program *p)
{
    const plan *own = &p->plans[0];
    painter painting = {.out = out, .cx = p->graph->cx, .program = p};
    find_results(&painting, p->graph, NULL);
    const plan_block *body = plan_variants(own) ? &plan_variants(own)->blocks[0] : &own->body;
    survey(&painting, body);
    fprintf(out,
            "digraph model {\n"
            "graph [fontname=Helvetica, fontsize=11, fontcolor=\"" MUTED "\", color=\"" MUTED "\", "
            "style=\"rounded,filled\", fillcolor=white, labeljust=l, labelloc=t, ranksep=0.25, "
            "pad=0.2, newrank=true]\n"
            "node [fontname=Helvetica, fontsize=11, shape=plain, color=\"" MUTED "\"]\n"
            "edge [color=\"" MUTED "\", arrowsize=0.7]\n"
            "label=<%d kernel%s for %s>\n",
            painting.n_kernels, painting.n_kernels == 1 ? "" : "s",
            text(&painting, own->cpu->name));
    draw_inputs(&painting);
    draw_block(&painting, body);
    draw_outputs(&painting);
    for (int i = 0; i < painting.arrows.count; i++)
        fprintf(out, "%s\n", painting.arrows.at[i]);
    fputs("}\n", out);
}
