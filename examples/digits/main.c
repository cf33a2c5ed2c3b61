/* Reads handwritten digits, draws them, and prints what the compiled network makes of each. */
#include "digits.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 8, PIXELS = SIDE * SIDE, FULL_INK = 16, CLASSES = 10 };
enum { MAX_DIGITS = 64, PER_LINE = 4, TIMED_CALLS = 100000 };

static uint8_t pixels[MAX_DIGITS][PIXELS];
static int labels[MAX_DIGITS];
static float chances[MAX_DIGITS][CLASSES];

static void check(tg_status status)
{
    if (status != TG_OK) {
        fprintf(stderr, "digits: %s\n", tg_status_message(status));
        exit(1);
    }
}

/* A line is the true digit, and then a letter for each pixel: from a, blank, to q, full of ink. */
static int read_digits(FILE *file)
{
    char label, letters[PIXELS + 1];
    int count = 0, start, end;
    while (count < MAX_DIGITS &&
           fscanf(file, " %c %n%64[a-q]%n", &label, &start, letters, &end) == 2 &&
           end - start == PIXELS) {
        labels[count] = label - '0';
        for (int i = 0; i < PIXELS; i++)
            pixels[count][i] = (uint8_t)(letters[i] - 'a');
        count++;
    }
    return count;
}

static int best_guess(int digit)
{
    int best = 0;
    for (int i = 1; i < CLASSES; i++)
        if (chances[digit][i] > chances[digit][best])
            best = i;
    return best;
}

static void draw(int first, int last)
{
    static const char *const shades[] = {"  ", "░░", "▒▒", "▓▓", "██"};
    for (int y = 0; y < SIDE; y++) {
        putchar('\n');
        for (int digit = first; digit < last; digit++) {
            printf("  ");
            for (int x = 0; x < SIDE; x++)
                printf("%s", shades[(pixels[digit][y * SIDE + x] + 2) * 4 / FULL_INK]);
        }
    }
    putchar('\n');
    for (int digit = first; digit < last; digit++) {
        int guess = best_guess(digit);
        printf("     %s %d (%3.0f%%)   ", guess == labels[digit] ? "✓" : "✗", guess,
               100 * chances[digit][guess]);
    }
    putchar('\n');
}

static double microseconds_per_call(tg_context *context)
{
    digits_dims one = {.batch = 1};
    clock_t start = clock();
    for (int i = 0; i < TIMED_CALLS; i++)
        check(digits_run(context, &one, pixels[0], chances[0]));
    return (double)(clock() - start) / CLOCKS_PER_SEC * 1e6 / TIMED_CALLS;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fprintf(stderr, "usage: digits samples.txt\n");
        return 2;
    }
    int count = read_digits(file);
    fclose(file);

    tg_context *context;
    check(tg_context_create(&digits_info, 1, &context));
    digits_dims dims = {.batch = count};
    check(digits_run(context, &dims, (const uint8_t *)pixels, (float *)chances));

    int right = 0;
    for (int digit = 0; digit < count; digit++)
        right += best_guess(digit) == labels[digit];
    for (int first = 0; first < count; first += PER_LINE)
        draw(first, first + PER_LINE < count ? first + PER_LINE : count);
    printf("\n%d of %d right. One digit takes %.2f microseconds with the code for %s.\n", right,
           count, microseconds_per_call(context),
           digits_info.variants[tg_context_variant(context)].cpu);
    tg_context_destroy(context);
    return 0;
}
