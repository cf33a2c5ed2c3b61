/* Picks a recipe, and settles its choices. */
#include "tests/differential/recipe.h"

#include <ctype.h>
#include <string.h>

enum { ATTEMPTS = 12 };

static const char *end_of_choice(const char *at)
{
    for (int depth = 0; depth || !strchr("|}", *at); at++)
        depth += (*at == '{') - (*at == '}');
    return at;
}

const char *recipe_chosen(draft *d, const char *text, const char *op)
{
    arena *a = &d->cx->arena;
    int64_t labelled[10] = {0};
    for (const char *at; (at = strpbrk(text, "${"));) {
        const char *start = op, *end = op + strlen(op), *last = at;
        if (*at == '{') {
            bool has_label = isdigit(at[1]) && at[2] == ':';
            int64_t own = 0, *pick = has_label ? &labelled[at[1] - '0'] : &own;
            const char *choices[32];
            int count = 0;
            for (last = at + (has_label ? 2 : 0); *last != '}'; last = end_of_choice(last + 1))
                choices[count++] = last + 1;
            *pick = *pick ? *pick : draft_between(d, 1, count);
            end = end_of_choice(start = choices[*pick - 1]);
        }
        text = arena_printf(a, "%.*s%.*s%s", (int)(at - text), text, (int)(end - start), start,
                            last + 1);
    }
    return text;
}

static int count_operators(const recipe *row)
{
    int count = 1;
    for (const char *at = row->operators; *at; at++)
        count += *at == ' ';
    return count;
}

value *recipe_follow(draft *d, const recipe *recipes, value *subject)
{
    int64_t total = 0;
    for (const recipe *row = recipes; row->weight; row++)
        total += (int64_t)row->weight * count_operators(row);
    const recipe *row = recipes;
    int64_t pick = draft_between(d, 0, total - 1);
    for (; pick >= (int64_t)row->weight * count_operators(row); row++)
        pick -= (int64_t)row->weight * count_operators(row);
    const char *op = row->operators;
    for (pick /= row->weight; pick > 0; pick--)
        op = strchr(op, ' ') + 1;
    op = arena_printf(&d->cx->arena, "%.*s", (int)strcspn(op, " "), op);
    value *last =
        read_statements(&(reader){d, recipe_chosen(d, row->text, op), .subject = subject});
    draft_require(d, last != NULL);
    return last;
}

static void take_step(draft *d, void *subject)
{
    value **v = subject;
    value *result = recipe_follow(d, draft_one_in(d, 3) ? idiom_recipes : operator_recipes, *v);
    if (d->depth == 0) {
        result->used = false;
        draft_conclude(d);
    }
    *v = result;
}

value *recipe_step(draft *d, value *subject)
{
    for (int i = 0; i < ATTEMPTS; i++)
        if (draft_try(d, take_step, (void *)&subject))
            return subject;
    return NULL;
}
