/* Prints x @ w + b for a row of ones, from a model with its weights linked in and from one with
 * them in a file. The batch is large enough for two threads. */
#include "external.h"
#include "linked.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 10000, WIDTH = 64 };

static float x[ROWS * WIDTH], y[ROWS * WIDTH];

static void check(tg_status status)
{
    if (status != TG_OK) {
        fprintf(stderr, "%s\n", tg_status_message(status));
        exit(1);
    }
}

int main(void)
{
    for (int i = 0; i < ROWS * WIDTH; i++)
        x[i] = 1;

    tg_context *context;
    check(tg_context_create(&linked_info, 2, &context));
    check(linked_run(context, &(linked_dims){ROWS}, x, y));
    tg_context_destroy(context);
    printf("%g ", y[ROWS * WIDTH - 1]);

    tg_weights weights;
    check(tg_weights_open(WEIGHTS, &weights));
    tg_context_options options = {.threads = 2, .weights = &weights};
    check(tg_context_create_with(&external_info, &options, &context));
    y[0] = 0;
    check(external_run(context, &(external_dims){1}, x, y));
    tg_context_destroy(context);
    tg_weights_close(&weights);
    printf("%g\n", y[0]);
    return 0;
}
