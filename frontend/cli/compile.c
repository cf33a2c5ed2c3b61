/* tgcc MODEL -o FILE */
#include "frontend/cli/cli.h"

bool cli_compile(cli *c)
{
    return driver_write(&c->files, &c->model, &c->options, c->target, c->output);
}
