/* A pipeline grows backwards from its sink, one array at a time. Where to stop is settled by
 * dynamic programming over the nests in order, since each nest that it takes is lost to the one
 * before. */
#include "passes/pipeline.h"

/* Work on rows stays together unless it loses by this share of its cost. The estimates are no finer
 * than that, and one pass over memory is the safer guess at sizes other than the typical ones. */
#define ROW_FAVOUR 0.2

static int last_write(const array *a)
{
    return a->writers.count ? a->writers.at[a->writers.count - 1]->position : -1;
}

/* Of the arrays that the pipeline reads, the one written last before `position`. */
static const array *next_candidate(const pipeline *p, int position)
{
    const array *found = NULL;
    for (int i = 0; i < p->n_stages; i++) {
        term_list parts = term_parts(p->stages[i].nest->root);
        for (int j = 0; j < parts.count; j++) {
            const array *a = parts.at[j]->array;
            if (parts.at[j]->kind == TERM_LOAD && last_write(a) >= 0 && last_write(a) < position &&
                (!found || last_write(a) > last_write(found)))
                found = a;
        }
    }
    return found;
}

static bool is_fill(const nest *n)
{
    return n->root->operands[0]->kind == TERM_CONST && !runs_in_order(n);
}

/* The borders of one padding are too small to be kernels of their own. */
static void gather_borders(pipeline *p, const cost_model *model)
{
    const nest *sink = p->stages[0].nest;
    for (int i = sink->position - 1; i >= 0 && p->n_stages < MAX_STAGES; i--) {
        const nest *n = model->all[i];
        if (n->target.array != sink->target.array || n->block != sink->block || !is_fill(n) ||
            model->taken[i])
            return;
        p->stages[p->n_stages++] = (stage){.nest = n};
    }
}

/* The cost of all nests up to the sink, where those in the pipeline cost `own`. */
static double cost_through(cost_model *model, const pipeline *p, double own)
{
    int first = p->stages[0].nest->position, end = first + 1;
    for (int i = 0; i < p->n_stages; i++) {
        first = MIN(first, p->stages[i].nest->position);
        own -= cost_alone(model, p->stages[i].nest);
    }
    return model->best_before[first] + model->alone_before[end] - model->alone_before[first] + own;
}

/* A product's columns are copied once for all its rows. To take that copy in, a pipeline would have
 * to stop dividing the rows, and so could take nothing else. */
static bool gives_up_rows_for_copy(const pipeline *shorter, const pipeline *longer)
{
    const array *result = shorter->stages[0].nest->target.array;
    unsigned lost = shorter->axes & ~longer->axes;
    return longer->stages[shorter->n_stages].nest->root->operands[0]->kind == TERM_LOAD && lost &&
           lost != 1U << result->layout.order[result->type.shape.rank - 1];
}

/* Whether it only maps and reduces rows, and repeats no work: a softmax, say, or a norm. */
static bool is_row_work(const pipeline *p)
{
    for (const stage *s = p->stages; s < p->stages + p->n_stages; s++) {
        term reduction = nest_reduction(s->nest);
        if (reduction && is_contraction(reduction) &&
            reduction->operands[0]->operands[0] != reduction->operands[0]->operands[1])
            return false;
        for (int g = 0; g < IR_MAX_RANK; g++)
            if (p->axes >> g & 1 && !partitions(p, s, g))
                return false;
    }
    return true;
}

static double best_pipeline(cost_model *model, const nest *sink, pipeline *best)
{
    /* A longer pipeline may win after a few steps that lose. */
    enum { PATIENCE = 4 };
    begin_pipeline(best, sink);
    double least = cost_through(model, best, cost_alone(model, sink));
    if (is_fill(sink))
        gather_borders(best, model);
    if (is_fill(sink) || runs_in_order(sink))
        return least;
    pipeline p = *best;
    const array *a = next_candidate(&p, sink->position);
    for (int losses = 0; a && losses < PATIENCE; a = next_candidate(&p, last_write(a))) {
        pipeline longer = p;
        if (!absorb_writers(&longer, a, model->taken) || gives_up_rows_for_copy(&p, &longer))
            continue;
        p = longer;
        double own = choose_blocks(model, &p), cost = cost_through(model, &p, own);
        bool wins = cost < least + (is_row_work(&p) ? ROW_FAVOUR * own : 0);
        losses = wins ? 0 : losses + 1;
        if (wins) {
            least = MIN(least, cost);
            *best = p;
        }
    }
    return least;
}

cost_model weigh_nests(ir_context *cx, const ir_cpu *cpu, int count, nest *const *nests)
{
    arena *a = &cx->arena;
    cost_model model = {cpu,
                        nests,
                        NEW_ARRAY(a, struct nest_cost *, count),
                        NEW_ARRAY(a, double, count + 1),
                        NEW_ARRAY(a, double, count + 1),
                        NEW_ARRAY(a, bool, count)};
    for (int i = 0; i < count; i++) {
        pipeline p;
        model.alone_before[i + 1] = model.alone_before[i] + cost_alone(&model, nests[i]);
        model.best_before[i + 1] = best_pipeline(&model, nests[i], &p);
    }
    return model;
}

void take_pipeline(cost_model *model, const nest *sink, pipeline *p)
{
    best_pipeline(model, sink, p);
    for (int i = 0; i < p->n_stages; i++)
        model->taken[p->stages[i].nest->position] = true;
}
