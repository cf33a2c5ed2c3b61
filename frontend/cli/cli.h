/* One run of the tgcc command: what its arguments said, and the subcommands that act on them. */
#ifndef FRONTEND_CLI_CLI_H
#define FRONTEND_CLI_CLI_H

#include "frontend/driver.h"
#include "frontend/tensor_file.h"

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

typedef enum cli_command {
    CLI_COMPILE,
    CLI_RUN,
    CLI_CHECK,
    CLI_INSPECT,
    CLI_VERIFY,
    CLI_BENCH,
    CLI_TARGETS,
    CLI_COMMAND_COUNT
} cli_command;

/* NAME=FILE; without a name, every tensor of the file. */
typedef struct cli_source {
    const char *name, *path;
} cli_source;

typedef struct cli {
    ir_context cx;
    file_set files;

    /* From the arguments. */
    cli_command command;
    const char *model_path, *output, *after;
    driver_options options;
    LIST(cli_source) constant_sources, input_sources;
    LIST(model_dim_range) at;
    int64_t threads, seed, runs;
    double tolerance;
    bool help, version, reference, profile;

    /* Ready before a subcommand that takes a model starts. */
    const ir_target *target;
    model model;
    tensor_list inputs;
} cli;

/* A subcommand that returns false has recorded why. */
typedef struct cli_command_row {
    const char *name, *synopsis, *summary;
    bool (*act)(cli *c);
    bool in_process; /* it runs the model */
} cli_command_row;

extern const cli_command_row cli_commands[CLI_COMMAND_COUNT];

bool cli_compile(cli *c);
bool cli_run(cli *c);
bool cli_check(cli *c);
bool cli_inspect(cli *c);
bool cli_verify(cli *c);
bool cli_bench(cli *c);
bool cli_targets(cli *c);

/* Reads no file. Whatever it refuses is bad usage. */
bool cli_parse(cli *c, int argc, char **argv);
void cli_print_help(cli *c);

/* `text` as text_printable spells it, since a model's names must not drive the terminal. */
const char *cli_printable(cli *c, const char *text);

#endif
