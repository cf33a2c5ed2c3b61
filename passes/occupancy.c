/* A segment tree over the steps. Each of its periods keeps addresses as sorted runs, in which
 * neighbours have merged. */
#include "passes/occupancy.h"

#include <stdbool.h>
#include <string.h>

typedef struct run {
    int64_t begin, end;
} run;

typedef struct run_list {
    run *at;
    int count, room; /* merging leaves room to spare */
} run_list;

typedef struct period {
    run_list throughout; /* the claims that cover it, but not its parent */
    run_list sometime;   /* those, and the ones that cover only a part of it */
} period;

/* A claim covers at most two periods of each level, and a part of two others. */
enum { MAX_TOUCHED = 4 * 32 };

typedef struct touched {
    int count;
    period *at[MAX_TOUCHED];
    bool covered[MAX_TOUCHED];
} touched;

occupancy occupancy_create(arena *a, int last)
{
    int leaves = 1;
    while (leaves <= last)
        leaves *= 2;
    return (occupancy){a, leaves, NEW_ARRAY(a, period, 2 * leaves)};
}

static void visit(const occupancy *o, const claim *c, int node, int first, int length, touched *t)
{
    if (c->last < first || c->first >= first + length || c->last < c->first || c->size == 0)
        return;
    bool covered = c->first <= first && c->last >= first + length - 1;
    t->at[t->count] = &o->periods[node];
    t->covered[t->count++] = covered;
    for (int half = 0; half < 2 && !covered; half++)
        visit(o, c, 2 * node + half, first + half * length / 2, length / 2, t);
}

/* The place of the first run that ends after `address`. */
static int first_past(const run_list *runs, int64_t address)
{
    int low = 0, high = runs->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (runs->at[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int64_t occupancy_find(const occupancy *o, claim c)
{
    touched t = {0};
    visit(o, &c, 1, 0, o->leaves, &t);
    for (int i = 0, clear = 0; clear < t.count; i = (i + 1) % t.count, clear++) {
        const run_list *runs = t.covered[i] ? &t.at[i]->sometime : &t.at[i]->throughout;
        for (int j = first_past(runs, c.offset);
             j < runs->count && runs->at[j].begin - c.offset < c.size; j++) {
            c.offset = runs->at[j].end;
            clear = 0;
        }
    }
    return c.offset;
}

static void add_run(arena *a, run_list *runs, run added)
{
    int first = first_past(runs, added.begin - 1), end = first, count = runs->count;
    for (; end < count && runs->at[end].begin <= added.end; end++)
        added = (run){MIN(added.begin, runs->at[end].begin), MAX(added.end, runs->at[end].end)};
    if (end == first && count == runs->room)
        runs->at = arena_grow(a, runs->at, runs->room++, sizeof(run));
    memmove(&runs->at[first + 1], &runs->at[end], (size_t)(count - end) * sizeof(run));
    runs->at[first] = added;
    runs->count = count + 1 - (end - first);
}

void occupancy_add(occupancy *o, claim c)
{
    touched t = {0};
    visit(o, &c, 1, 0, o->leaves, &t);
    run addresses = {c.offset, c.offset + c.size};
    for (int i = 0; i < t.count; i++) {
        add_run(o->arena, &t.at[i]->sometime, addresses);
        if (t.covered[i])
            add_run(o->arena, &t.at[i]->throughout, addresses);
    }
}
