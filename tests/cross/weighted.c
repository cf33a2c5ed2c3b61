/* Prints what a model with external weights gives for an input of ones. */
#include "net.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static float x[NET_X_COUNT], y[1 << 17];
    for (int i = 0; i < NET_X_COUNT; i++)
        x[i] = 1;
    tg_weights weights;
    tg_context *context;
    tg_status status = tg_weights_open(argv[argc - 1], &weights);
    if (status == TG_OK)
        status =
            tg_context_create_with(&net_info, &(tg_context_options){.weights = &weights}, &context);
    if (status == TG_OK)
        status = net_run(context, x, y);
    if (status != TG_OK) {
        puts(tg_status_message(status));
        return 1;
    }
    for (int i = 0; i < net_info.outputs[0].shape[1]; i++)
        printf("%.9g\n", y[i]);
    tg_context_destroy(context);
    tg_weights_close(&weights);
    return 0;
}
