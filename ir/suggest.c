/* Finds the known name nearest to a wrong one, by edit distance with case ignored. */
#include "ir/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum {
    LONGEST_COMPARED = 64, /* keeps the search linear in the number of names */
    LETTERS_PER_SLIP = 3,
    MOST_LISTED = 16,
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Two letters that have changed places are one slip. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int d[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (int j = 0; j <= b_length; j++)
        d[0][j] = j;
    for (int i = 1; i <= a_length; i++) {
        d[i][0] = i;
        for (int j = 1; j <= b_length; j++) {
            int kept = d[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]);
            d[i][j] = MIN(kept, MIN(d[i - 1][j], d[i][j - 1]) + 1);
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    }
    return d[a_length][b_length];
}

const char *suggest_nearest(const char *wrong, int count, const char *const *names)
{
    int length = (int)strnlen(wrong, LONGEST_COMPARED);
    int limit = MIN(length - 1, 1 + length / LETTERS_PER_SLIP);
    const char *nearest = NULL;
    for (int i = 0; i < count; i++) {
        int distance =
            edit_distance(wrong, length, names[i], (int)strnlen(names[i], LONGEST_COMPARED));
        if (distance <= limit) {
            nearest = names[i];
            limit = distance - 1;
        }
    }
    return nearest;
}

const char *suggest_list(arena *a, int count, const char *const *names)
{
    const char *list = "";
    for (int i = 0; i < MIN(count, MOST_LISTED); i++)
        list = arena_printf(a, "%s%s%s", list, i ? ", " : "", names[i]);
    return count > MOST_LISTED ? arena_printf(a, "%s and %d more", list, count - MOST_LISTED)
                               : list;
}

const char *suggest_among(arena *a, const char *wrong, int count, const char *const *names)
{
    const char *nearest = count == 1 ? names[0] : suggest_nearest(wrong, count, names);
    if (nearest)
        return arena_printf(a, "did you mean '%s'?", nearest);
    return count ? arena_printf(a, "expected one of %s", suggest_list(a, count, names))
                 : "there are none";
}
