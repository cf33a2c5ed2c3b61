/* The tgcc command: parses its arguments, loads what they name, and runs one subcommand. */
#include "frontend/cli/cli.h"
#include "frontend/cli/progress.h"
#include "frontend/training.h"
#include "ir/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

const cli_command_row cli_commands[CLI_COMMAND_COUNT] = {
    [CLI_COMPILE] = {"compile", "MODEL -o FILE", "write an object and its header", cli_compile,
                     false},
    [CLI_RUN] = {"run", "run MODEL", "compile for this machine and run", cli_run, true},
    [CLI_CHECK] = {"check", "check MODEL", "print inputs, outputs and every problem", cli_check,
                   false},
    [CLI_INSPECT] = {"inspect", "inspect MODEL", "print the kernels and the memory plan",
                     cli_inspect, false},
    [CLI_VERIFY] = {"verify", "verify MODEL", "compare compiled code with the interpreter",
                    cli_verify, true},
    [CLI_BENCH] = {"bench", "bench MODEL", "measure latency", cli_bench, true},
    [CLI_TARGETS] = {"targets", "targets", "list the known triples and CPUs", cli_targets, false},
};

const char *cli_printable(cli *c, const char *text)
{
    return text_printable(&c->cx.arena, text);
}

static bool read_source(cli *c, const cli_source *source, tensor_list *values)
{
    if (!source->name)
        return tensor_file_read_inputs(&c->files, source->path, &c->model, values);
    return tensor_file_read_input(&c->files, source->path, &c->model, source->name, values);
}

/* At once, so that values can be given for the weights that become inputs. */
static bool apply_training_options(cli *c)
{
    const model *changed = training_apply_options(&c->cx, &c->model, &c->options.lowering);
    if (changed)
        c->model = *changed;
    return changed != NULL;
}

/* One list takes both kinds of value, so that a name given as both is refused. */
static bool load(cli *c)
{
    tensor_list values = {0};
    bool ok = driver_load(&c->files, c->model_path, &c->model) && apply_training_options(c);
    for (int i = 0; ok && i < c->constant_sources.count; i++)
        ok = read_source(c, &c->constant_sources.at[i], &values);
    for (int i = 0; ok && i < c->input_sources.count; i++)
        ok = read_source(c, &c->input_sources.at[i], &values);
    for (int i = 0; i < values.count; i++) {
        model_binding binding = {values.at[i].name, values.at[i].tensor};
        if (i < c->constant_sources.count) {
            PUSH(&c->cx.arena, c->options.lowering.constants, binding);
        } else {
            PUSH(&c->cx.arena, c->options.lowering.available, binding);
            PUSH(&c->cx.arena, c->inputs, values.at[i]);
        }
    }
    return ok;
}

static int perform(cli *c, int argc, char **argv)
{
    if (!cli_parse(c, argc, argv))
        return EXIT_BAD_USAGE;
    progress_show(&c->cx);
    if (c->help)
        cli_print_help(c);
    else if (c->version)
        puts("tgcc " TGCC_VERSION);
    else if ((c->model_path && !load(c)) || !cli_commands[c->command].act(c))
        return EXIT_BAD_INPUT;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    ir_fail(&c->cx, NULL, "cannot write to standard output: %s", strerror(errno));
    return EXIT_BAD_INPUT;
}

static int perform_and_report(cli *c, int argc, char **argv)
{
    jmp_buf escape;
    c->cx.arena.escape = &escape;
    if (setjmp(escape)) {
        ir_pause(&c->cx);
        fputs("tgcc: out of memory\n", stderr);
        return EXIT_BAD_INPUT;
    }
    int status = perform(c, argc, argv);
    ir_pause(&c->cx);
    fflush(stdout);
    for (int i = 0; i < c->cx.errors.count; i++) {
        ir_error error = c->cx.errors.at[i];
        if (!error.origin.file && status != EXIT_BAD_USAGE)
            error.origin.file = c->model_path;
        fprintf(stderr, "tgcc: %s\n", ir_error_text(&c->cx, &error));
    }
    if (status == EXIT_BAD_USAGE)
        fputs("Try 'tgcc --help'.\n", stderr);
    return status;
}

/* Static, since a signal handler has no other way to it. */
static cli command = {.files.cx = &command.cx};

static void clean_up_and_die(int number)
{
    arena_remove_files(&command.cx.arena);
    raise(number);
}

/* LLVM aborts or crashes when it runs out of memory. A signal that is ignored, as under nohup,
 * stays so. A limit on the size of files becomes an error like a full disk. */
static void handle_signals(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGXCPU,
                                SIGABRT, SIGBUS, SIGSEGV, SIGILL,  SIGTRAP};
    struct sigaction action = {.sa_handler = clean_up_and_die, .sa_flags = SA_RESETHAND}, before;
    sigfillset(&action.sa_mask);
    for (int i = 0; i < COUNT_OF(fatal); i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    handle_signals();
    int status = perform_and_report(&command, argc, argv);
    arena_free(&command.cx.arena);
    return status;
}
