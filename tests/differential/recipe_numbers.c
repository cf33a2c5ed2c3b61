/* Reads the numbers, lists and shapes of a recipe. */
#include "tests/differential/recipe.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool reader_accept(reader *r, const char *token)
{
    r->at += strspn(r->at, " ");
    bool found = strncmp(r->at, token, strlen(token)) == 0;
    r->at += found ? strlen(token) : 0;
    return found;
}

void reader_expect(reader *r, const char *token)
{
    if (!reader_accept(r, token)) {
        fprintf(stderr, "a recipe lacks '%s' before: %s\n", token, r->at);
        abort();
    }
}

static number whole(reader *r, int64_t n)
{
    return (number){.whole = dim_const(r->d->cx, n)};
}

static bool is_unbound(const number *n)
{
    return !n->whole && n->real == 0;
}

static number read_argument(reader *r)
{
    number n = read_number(r);
    reader_expect(r, ")");
    return n;
}

static int64_t fixed(reader *r, number n)
{
    draft_require(r->d, dim_is_const(n.whole));
    return n.whole->constant;
}

int64_t read_fixed(reader *r)
{
    return fixed(r, read_number(r));
}

static number any_divisor(reader *r, int64_t n)
{
    int64_t divisor = draft_between(r->d, 1, 8);
    while (n % divisor)
        divisor--;
    return whole(r, n && draft_one_in(r->d, 3) ? n / divisor : divisor);
}

static const numbers *read_list_name(reader *r)
{
    if (!islower(*r->at) || !r->bound.lists[*r->at - 'a'])
        reader_expect(r, "a list that has a meaning");
    return r->bound.lists[*r->at++ - 'a'];
}

static number read_product_of_list(reader *r)
{
    const numbers *list = read_list_name(r);
    reader_expect(r, ")");
    number n = whole(r, 1);
    for (int i = 0; i < list->count; i++)
        n.whole = dim_mul(n.whole, list->at[i].whole);
    return n;
}

static number read_literal(reader *r)
{
    char *end;
    number n = whole(r, strtoll(r->at, &end, 10));
    if (end[0] == '.' && isdigit(end[1]))
        n = (number){.real = strtof(r->at, &end)};
    r->at = end;
    return n;
}

static number read_atom(reader *r)
{
    if (reader_accept(r, "-")) {
        number n = read_atom(r);
        return (number){n.whole ? dim_muli(n.whole, -1) : NULL, -n.real};
    }
    if (reader_accept(r, "("))
        return read_argument(r);
    if (reader_accept(r, "divisor("))
        return any_divisor(r, fixed(r, read_argument(r)));
    if (reader_accept(r, "past("))
        return (number){.whole = draft_past(r->d, read_argument(r).whole)};
    if (reader_accept(r, "product("))
        return read_product_of_list(r);
    if (isdigit(*r->at))
        return read_literal(r);
    if (isupper(*r->at)) {
        number *n = &r->bound.scalars[*r->at++ - 'A'];
        return *n = is_unbound(n) ? whole(r, draft_between(r->d, 1, 4)) : *n;
    }
    const numbers *list = read_list_name(r);
    if (!reader_accept(r, "("))
        return whole(r, list->count);
    return list->at[fixed(r, read_argument(r))];
}

static number read_product(reader *r)
{
    number n = read_atom(r);
    while (*r->at && strchr("*/%", *r->at)) {
        char sign = *r->at++;
        n.whole = (sign == '*'   ? dim_mul
                   : sign == '/' ? dim_div
                                 : dim_mod)(n.whole, read_atom(r).whole);
    }
    return n;
}

static number read_sum(reader *r)
{
    number n = read_product(r);
    while (*r->at == '+' || *r->at == '-') {
        char sign = *r->at++;
        n.whole = (sign == '+' ? dim_add : dim_sub)(n.whole, read_product(r).whole);
    }
    return n;
}

/* A range of symbolic integers is what it holds in every call. */
number read_number(reader *r)
{
    enum { STEPS = 1000 };
    number lo = read_sum(r);
    if (!reader_accept(r, ".."))
        return lo;
    number hi = read_sum(r);
    if (!lo.whole) {
        double share = (double)draft_between(r->d, 0, STEPS) / STEPS;
        return (number){.real = (float)(lo.real + (hi.real - lo.real) * share)};
    }
    int64_t least = draft_most(r->d, lo.whole), most = draft_least(r->d, hi.whole);
    draft_require(r->d, least <= most);
    return whole(r, draft_between(r->d, least, most));
}

static void add_shuffled(reader *r, numbers *list, int64_t count, bool all)
{
    int first = list->count;
    for (int64_t i = 0; i < count; i++) {
        PUSH(&r->d->cx->arena, *list, whole(r, !all && draft_one_in(r->d, 3) ? i - count : i));
        number *other = &list->at[first + draft_between(r->d, 0, i)], last = list->at[first + i];
        list->at[first + i] = *other;
        *other = last;
    }
    if (!all && count)
        list->count = first + (int)draft_between(r->d, 1, count);
}

static void skip_item(reader *r)
{
    for (int depth = 0; depth || !strchr(",]", *r->at); r->at++)
        depth += (*r->at == '(') - (*r->at == ')');
}

static void read_item(reader *r, numbers *list)
{
    arena *a = &r->d->cx->arena;
    bool all = reader_accept(r, "*order(");
    if (all || reader_accept(r, "*axes(")) {
        add_shuffled(r, list, fixed(r, read_argument(r)), all);
    } else if (reader_accept(r, "*")) {
        const numbers *spliced = read_list_name(r);
        for (int i = 0; i < spliced->count; i++)
            PUSH(a, *list, spliced->at[i]);
    } else {
        number n = read_number(r);
        if (!reader_accept(r, ":")) {
            PUSH(a, *list, n);
            return;
        }
        const char *start = r->at;
        for (int64_t i = 0; i < fixed(r, n); i++, r->at = start) {
            r->bound.scalars['I' - 'A'] = whole(r, i);
            number item = read_number(r);
            PUSH(a, *list, item);
        }
        skip_item(r);
    }
}

numbers read_list(reader *r)
{
    numbers list = {0};
    for (reader_expect(r, "["); !reader_accept(r, "]"); reader_accept(r, ","))
        read_item(r, &list);
    return list;
}

pattern read_pattern(reader *r)
{
    arena *a = &r->d->cx->arena;
    pattern p = {0};
    for (reader_expect(r, "["); !reader_accept(r, "]"); reader_accept(r, ",")) {
        pattern_item item = {.is_fixed = reader_accept(r, "#")};
        item.is_list = *r->at == '*';
        item.letter = r->at[item.is_list];
        if (strchr(",]", r->at[item.is_list + 1]) &&
            (item.is_list
                 ? !r->bound.lists[item.letter - 'a']
                 : isupper(item.letter) && is_unbound(&r->bound.scalars[item.letter - 'A']))) {
            r->at += item.is_list + 1;
            PUSH(a, p, item);
            continue;
        }
        numbers known = {0};
        read_item(r, &known);
        for (int i = 0; i < known.count; i++)
            PUSH(a, p, (pattern_item){.extent = known.at[i].whole});
    }
    return p;
}

static int count_lists(const pattern *p)
{
    int count = 0;
    for (int i = 0; i < p->count; i++)
        count += p->at[i].is_list;
    return count;
}

/* With `invents`, the shape has only its rank so far. */
static bool unify(reader *r, const pattern *p, ir_shape *shape, bool invents)
{
    arena *a = &r->d->cx->arena;
    int lists = count_lists(p), spare = shape->rank - (p->count - lists);
    if (spare < 0 || (spare > 0 && lists == 0))
        return false;
    dim *x = shape->at;
    for (const pattern_item *item = p->at; item < p->at + p->count; item++) {
        int count = !item->is_list ? 1 : --lists ? (int)draft_between(r->d, 0, spare) : spare;
        number *scalar =
            item->is_list || item->extent ? NULL : &r->bound.scalars[item->letter - 'A'];
        dim known = scalar ? scalar->whole : item->extent;
        numbers *list = NEW(a, numbers);
        for (int i = 0; i < count; i++, x++) {
            if (invents)
                *x = known ? known : draft_extent(r->d, !item->is_fixed);
            if ((known && known != *x) || (item->is_fixed && !dim_is_const(*x)))
                return false;
            PUSH(a, *list, (number){.whole = *x});
        }
        if (scalar)
            *scalar = list->at[0];
        if (item->is_list)
            r->bound.lists[item->letter - 'a'] = list;
        spare -= item->is_list ? count : 0;
    }
    return true;
}

bool pattern_matches(reader *r, const pattern *p, const ir_shape *shape)
{
    letters before = r->bound;
    ir_shape copy = *shape;
    bool matches = unify(r, p, &copy, false);
    r->bound = matches ? r->bound : before;
    return matches;
}

ir_shape pattern_shape(reader *r, const pattern *p)
{
    static const int ranks[] = {0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5};
    int lists = count_lists(p), rank = ranks[draft_between(r->d, 0, COUNT_OF(ranks) - 1)];
    ir_shape shape = {.rank = MAX(p->count - lists, lists ? rank : 0)};
    draft_require(r->d, shape.rank <= IR_MAX_RANK && unify(r, p, &shape, true));
    return shape;
}
