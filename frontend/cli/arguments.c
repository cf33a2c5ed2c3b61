/* The flags, as one table that parsing and --help both read. */
#include "frontend/cli/cli.h"

#include "ir/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define ONLY(command) (1U << (command))
#define MADE_UP (ONLY(CLI_VERIFY) | ONLY(CLI_BENCH))
#define RUNNING (ONLY(CLI_RUN) | MADE_UP)
#define ANY (~0U)
#define MODEL (ANY & ~ONLY(CLI_TARGETS))

enum { MOST_THREADS = 1024, MOST_RUNS = 1 << 24, HELP_COLUMN = 22 };

typedef enum flag {
    FLAG_OUTPUT,
    FLAG_DEPFILE,
    FLAG_NAME,
    FLAG_DIM,
    FLAG_CONST,
    FLAG_STATE,
    FLAG_GRAD,
    FLAG_WRT,
    FLAG_UNFREEZE,
    FLAG_TARGET,
    FLAG_CPU,
    FLAG_FEATURES,
    FLAG_PRECISION,
    FLAG_WEIGHTS,
    FLAG_EXTERNAL_WEIGHTS,
    FLAG_INPUTS,
    FLAG_INPUT,
    FLAG_THREADS,
    FLAG_REFERENCE,
    FLAG_AT,
    FLAG_SEED,
    FLAG_TOLERANCE,
    FLAG_RUNS,
    FLAG_PROFILE,
    FLAG_AFTER,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT
} flag;

static const struct flag_row {
    const char *name, *value; /* `value` is NULL if it takes none */
    unsigned commands;
    const char *help;
    bool repeats;
} flags[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"output", "FILE", ONLY(CLI_COMPILE) | ONLY(CLI_RUN),
                     "also -o; the extension picks the format", false},
    [FLAG_DEPFILE] = {"depfile", "FILE", ONLY(CLI_COMPILE),
                      "list the files read, as a Makefile rule", false},
    [FLAG_NAME] = {"name", "NAME", MODEL, "prefix of every symbol (the output's stem)", false},
    [FLAG_DIM] = {"dim", "NAME=N[..M]", MODEL, "fix or bound a symbolic dimension", true},
    [FLAG_CONST] = {"const", "NAME=FILE", MODEL, "bind an input at compile time", true},
    [FLAG_STATE] = {"state", "OUT=IN", MODEL, "keep an output as the next input; * pairs many",
                    true},
    [FLAG_GRAD] = {"grad", "OUT", MODEL, "add the gradients of this output, as grad_NAME", false},
    [FLAG_WRT] = {"wrt", "A[,B...]", MODEL, "the inputs and weights that --grad is for", true},
    [FLAG_UNFREEZE] = {"unfreeze", "A[,B...]", MODEL, "make these weights inputs; * is any text",
                       true},
    [FLAG_TARGET] = {"target", "TRIPLE", MODEL, "what to compile for (this machine's triple)",
                     false},
    [FLAG_CPU] = {"cpu", "A[,B...]", MODEL, "CPUs (a portable set; 'native' when running)", false},
    [FLAG_FEATURES] = {"features", "+A,-B", MODEL, "instruction set extensions", false},
    [FLAG_PRECISION] = {"precision", "MODE", MODEL, "exact, standard or reduced (standard)", false},
    [FLAG_WEIGHTS] = {"weights", "TYPE", MODEL, "store weights as f16, bf16, int8 or int4", false},
    [FLAG_EXTERNAL_WEIGHTS] = {"external-weights", NULL, MODEL,
                               "put the weights in a file of their own", false},
    [FLAG_INPUTS] = {"inputs", "FILE", RUNNING, "inputs, from .safetensors or .json", true},
    [FLAG_INPUT] = {"input", "NAME=FILE", RUNNING, "one input, from .npy or either of those", true},
    [FLAG_THREADS] = {"threads", "N", RUNNING, "0 means one per core (1)", false},
    [FLAG_REFERENCE] = {"reference", NULL, ONLY(CLI_RUN), "use the interpreter", false},
    [FLAG_AT] = {"at", "NAME=N", MADE_UP, "a free dimension or a state's length, where made up",
                 true},
    [FLAG_SEED] = {"seed", "N", MADE_UP, "seed of made-up inputs (0)", false},
    [FLAG_TOLERANCE] = {"tolerance", "X", ONLY(CLI_VERIFY),
                        "relative error allowed (1e-4; any if lossy)", false},
    [FLAG_RUNS] = {"runs", "N", ONLY(CLI_BENCH), "calls to time (those that fit in a second)",
                   false},
    [FLAG_PROFILE] = {"profile", NULL, ONLY(CLI_BENCH), "time, GFLOP/s and GB/s of each kernel",
                      false},
    [FLAG_AFTER] = {"after", "PASS", ONLY(CLI_INSPECT), "print the IR after that pass instead",
                    false},
    [FLAG_HELP] = {"help", NULL, ANY, "also -h; print this text", false},
    [FLAG_VERSION] = {"version", NULL, ANY, "print the version", false},
};

/* getopt_long's code for the first flag: clear of every character. */
enum { FIRST_CODE = 256 };

static const char *commands_taking(cli *c, unsigned commands)
{
    const char *names[CLI_COMMAND_COUNT];
    int count = 0;
    for (int i = 0; i < CLI_COMMAND_COUNT; i++)
        if (commands & ONLY(i))
            names[count++] = cli_commands[i].name;
    return suggest_list(&c->cx.arena, count, names);
}

void cli_print_help(cli *c)
{
    puts("Compiles a tensor graph, from a .json or .onnx MODEL, to native code.\n");
    for (int i = 0; i < CLI_COMMAND_COUNT; i++)
        printf("  tgcc %-*s %s\n", HELP_COLUMN - (int)strlen("tgcc "), cli_commands[i].synopsis,
               cli_commands[i].summary);
    puts("\nCompiling writes .o, .obj, .so, .s or .ll, each with a .h; .json, the model itself;\n"
         "or .svg or .dot, a picture of its kernels.\n"
         "Running writes .safetensors, .json, .npy or a folder of .npy; or prints a summary.");
    for (int i = 0; i < FLAG_COUNT; i++) {
        const struct flag_row *row = &flags[i];
        if (i == 0 || row->commands != flags[i - 1].commands)
            printf("\nFor %s:\n", row->commands == ANY ? "all" : commands_taking(c, row->commands));
        const char *usage =
            arena_printf(&c->cx.arena, "--%s %s", row->name, row->value ? row->value : "");
        printf("  %-*s %s\n", HELP_COLUMN, usage, row->help);
    }
    puts("\nExit status: 0 success, 1 bad model or data, 2 bad usage.");
}

/* Where the digits end, or NULL if there are none or too many. */
static const char *scan_number(const char *text, int64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end : NULL;
}

static bool bad_value(cli *c, flag f, const char *value, const char *expected)
{
    return ir_fail(&c->cx, NULL, "--%s takes %s, not '%s'", flags[f].name, expected, value);
}

static bool parse_count(cli *c, flag f, const char *value, int64_t lo, int64_t hi, int64_t *count)
{
    const char *end = scan_number(value, count);
    return (end && !*end && lo <= *count && *count <= hi) ||
           bad_value(
               c, f, value,
               arena_printf(&c->cx.arena, "a whole number from %" PRId64 " to %" PRId64, lo, hi));
}

static bool parse_tolerance(cli *c, const char *value)
{
    char *end = NULL;
    c->tolerance = strtod(value, &end);
    return (*value && !*end && isfinite(c->tolerance) && c->tolerance >= 0) ||
           bad_value(c, FLAG_TOLERANCE, value, "a number, 0 or more");
}

static const char *text_before(cli *c, const char *text, const char *end)
{
    return arena_printf(&c->cx.arena, "%.*s", (int)(end - text), text);
}

static bool parse_range(cli *c, flag f, const char *value)
{
    const char *equals = strrchr(value, '=');
    model_dim_range range = {0};
    const char *end = equals && equals != value ? scan_number(equals + 1, &range.lo) : NULL;
    range.hi = range.lo;
    if (end && f == FLAG_DIM && strncmp(end, "..", 2) == 0)
        end = scan_number(end + 2, &range.hi);
    if (!end || *end)
        return bad_value(c, f, value,
                         f == FLAG_DIM ? "NAME=N or NAME=N..M, as in batch=8 or seq=1..512"
                                       : "NAME=N, as in batch=8");
    range.name = text_before(c, value, equals);
    if (f == FLAG_DIM)
        PUSH(&c->cx.arena, c->options.lowering.dims, range);
    else
        PUSH(&c->cx.arena, c->at, range);
    return true;
}

static bool parse_pair(cli *c, flag f, const char *value)
{
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return bad_value(c, f, value,
                         f == FLAG_STATE ? "OUT=IN, as in h_next=h or 'present.*=past.*'"
                                         : "NAME=FILE, as in x=x.npy");
    const char *left = text_before(c, value, equals), *right = equals + 1;
    if (f == FLAG_STATE)
        PUSH(&c->cx.arena, c->options.lowering.states,
             (model_state){.output = left, .input = right});
    else if (f == FLAG_CONST)
        PUSH(&c->cx.arena, c->constant_sources, (cli_source){left, right});
    else
        PUSH(&c->cx.arena, c->input_sources, (cli_source){left, right});
    return true;
}

/* The place of `value` among `names`, which end in NULL; or -1 after an error. */
static int parse_choice(cli *c, const char *what, const char *value, const char *const *names)
{
    int count = 0;
    for (; names[count]; count++)
        if (strcmp(value, names[count]) == 0)
            return count;
    ir_fail(&c->cx, NULL, "unknown %s '%s'; choose from %s", what, value,
            suggest_list(&c->cx.arena, count, names));
    return -1;
}

static bool parse_precision(cli *c, const char *value)
{
    static const char *const names[] = {"standard", "exact", "reduced", NULL};
    int choice = parse_choice(c, "precision", value, names);
    c->options.planning.precision = (plan_precision)MAX(choice, 0);
    return choice >= 0;
}

static bool parse_storage(cli *c, const char *value)
{
    static const char *const names[] = {"f16", "bf16", "int8", "int4", NULL};
    int choice = parse_choice(c, "type of weights", value, names);
    c->options.planning.storage = (plan_storage)(PLAN_F16 + choice);
    return choice >= 0;
}

static bool parse_names(cli *c, flag f, const char *value, model_names *names)
{
    for (const char *name = value, *end = value; end == value || *end; name = end + 1) {
        end = name + strcspn(name, ",");
        if (end == name)
            return bad_value(c, f, value, "names with commas between them, as in w,b");
        PUSH(&c->cx.arena, *names, text_before(c, name, end));
    }
    return true;
}

static bool apply(cli *c, flag f, const char *value)
{
    switch (f) {
    case FLAG_OUTPUT: c->output = value; break;
    case FLAG_DEPFILE: c->options.depfile = value; break;
    case FLAG_NAME: c->options.name = value; break;
    case FLAG_TARGET: c->options.triple = value; break;
    case FLAG_CPU: c->options.cpus = value; break;
    case FLAG_FEATURES: c->options.features = value; break;
    case FLAG_DIM:
    case FLAG_AT: return parse_range(c, f, value);
    case FLAG_CONST:
    case FLAG_STATE:
    case FLAG_INPUT: return parse_pair(c, f, value);
    case FLAG_INPUTS: PUSH(&c->cx.arena, c->input_sources, (cli_source){.path = value}); break;
    case FLAG_GRAD: c->options.lowering.grad = value; break;
    case FLAG_WRT: return parse_names(c, f, value, &c->options.lowering.wrt);
    case FLAG_UNFREEZE: return parse_names(c, f, value, &c->options.lowering.unfrozen);
    case FLAG_PRECISION: return parse_precision(c, value);
    case FLAG_WEIGHTS: return parse_storage(c, value);
    case FLAG_EXTERNAL_WEIGHTS: c->options.planning.external_weights = true; break;
    case FLAG_THREADS: return parse_count(c, f, value, 0, MOST_THREADS, &c->threads);
    case FLAG_SEED: return parse_count(c, f, value, 0, UINT32_MAX, &c->seed);
    case FLAG_RUNS: return parse_count(c, f, value, 1, MOST_RUNS, &c->runs);
    case FLAG_TOLERANCE: return parse_tolerance(c, value);
    case FLAG_AFTER: c->after = value; return parse_choice(c, "pass", value, plan_pass_names) >= 0;
    case FLAG_REFERENCE: c->reference = true; break;
    case FLAG_PROFILE: c->profile = true; break;
    case FLAG_HELP: c->help = true; break;
    case FLAG_VERSION: c->version = true; break;
    case FLAG_COUNT: break;
    }
    return true;
}

static int flag_of(int code)
{
    return code == 'o' ? FLAG_OUTPUT : code == 'h' ? FLAG_HELP : code - FIRST_CODE;
}

/* After getopt_long has refused `argument`. */
static bool bad_flag(cli *c, const char *argument)
{
    int f = flag_of(optopt);
    if (f >= 0 && flags[f].value)
        return ir_fail(&c->cx, NULL, "%s needs a value: %s", argument, flags[f].value);
    if (f >= 0)
        return ir_fail(&c->cx, NULL, "--%s takes no value", flags[f].name);
    if (optopt)
        return ir_fail(&c->cx, NULL, "unknown flag '-%c'; long flags start with two dashes",
                       optopt);
    const char *names[FLAG_COUNT];
    for (int i = 0; i < FLAG_COUNT; i++)
        names[i] = flags[i].name;
    const char *wrong = text_before(c, argument, argument + strcspn(argument, "="));
    const char *nearest = suggest_nearest(wrong + strlen("--"), FLAG_COUNT, names);
    if (nearest)
        return ir_fail(&c->cx, NULL, "unknown flag '%s'; did you mean --%s?", wrong, nearest);
    return ir_fail(&c->cx, NULL, "unknown flag '%s'", wrong);
}

typedef struct scanned {
    bool given[FLAG_COUNT];
    model_names words; /* the arguments that are not flags */
} scanned;

static bool scan(cli *c, int argc, char **argv, scanned *s)
{
    enum { WORD = 1 }; /* the code for a word, given the leading '-' below */
    struct option options[FLAG_COUNT + 1] = {0};
    for (int i = 0; i < FLAG_COUNT; i++)
        options[i] = (struct option){
            flags[i].name, flags[i].value ? required_argument : no_argument, NULL, FIRST_CODE + i};
    for (int code; (code = getopt_long(argc, argv, "-:o:h", options, NULL)) != -1;) {
        if (code == WORD) {
            PUSH(&c->cx.arena, s->words, optarg);
            continue;
        }
        int f = flag_of(code);
        if (f < 0)
            return bad_flag(c, argv[optind - 1]);
        if (s->given[f] && flags[f].value && !flags[f].repeats)
            return ir_fail(&c->cx, NULL, "--%s is given twice; keep one", flags[f].name);
        s->given[f] = true;
        if (!apply(c, (flag)f, optarg))
            return false;
    }
    while (optind < argc)
        PUSH(&c->cx.arena, s->words, argv[optind++]);
    return true;
}

/* Without the name of a subcommand, the words are for compile. */
static bool read_words(cli *c, const model_names *words)
{
    const char *names[CLI_COMMAND_COUNT];
    int next = 0;
    for (int i = 0; i < CLI_COMMAND_COUNT; i++) {
        names[i] = cli_commands[i].name;
        if (words->count && strcmp(words->at[0], names[i]) == 0) {
            c->command = (cli_command)i;
            next = 1;
        }
    }
    if (next == 0 && words->count && !strpbrk(words->at[0], "./"))
        return ir_fail(&c->cx, NULL, "unknown command '%s'; %s", words->at[0],
                       suggest_among(&c->cx.arena, words->at[0], CLI_COMMAND_COUNT, names));
    if (c->command != CLI_TARGETS) {
        if (next == words->count)
            return ir_fail(&c->cx, NULL, "give a model: tgcc %s",
                           cli_commands[c->command].synopsis);
        c->model_path = words->at[next++];
    }
    return next == words->count ||
           ir_fail(&c->cx, NULL, "unexpected argument '%s'%s", words->at[next],
                   c->command == CLI_RUN && tensor_file_has_format(words->at[next])
                       ? "; give data as --input NAME=FILE or --inputs FILE"
                       : "");
}

/* A new folder whose name has a dot is more likely a format that tgcc does not write. */
static bool check_results_path(cli *c, const char *path)
{
    struct stat status;
    return (*path && !*path_extension(path)) || tensor_file_has_format(path) ||
           (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
           ir_fail(&c->cx, NULL,
                   "cannot write results to '%s'; end the name in .safetensors, .json or .npy, or "
                   "in / for a folder",
                   path);
}

static bool check_output(cli *c)
{
    if (c->command == CLI_RUN)
        return !c->output || check_results_path(c, c->output);
    if (c->command != CLI_COMPILE)
        return true;
    return c->output ? driver_check_output(&c->cx, &c->options, c->output)
                     : ir_fail(&c->cx, NULL, "give an output, as in -o model.o");
}

bool cli_parse(cli *c, int argc, char **argv)
{
    c->threads = 1;
    c->tolerance = NAN; /* not given */
    scanned s = {0};
    if (!scan(c, argc, argv, &s))
        return false;
    c->help |= s.words.count && strcmp(s.words.at[0], "help") == 0;
    if (c->help || c->version)
        return true;
    if (!read_words(c, &s.words))
        return false;
    const cli_command_row *command = &cli_commands[c->command];
    for (int i = 0; i < FLAG_COUNT; i++)
        if (s.given[i] && !(flags[i].commands & ONLY(c->command)))
            return ir_fail(&c->cx, NULL, "--%s is for %s, not for %s", flags[i].name,
                           commands_taking(c, flags[i].commands), command->name);
    const plan_options *planning = &c->options.planning;
    if (s.given[FLAG_TOLERANCE] && planning->precision == PLAN_EXACT && !planning->storage)
        return ir_fail(
            &c->cx, NULL,
            "--precision exact is held to the interpreter's bits; leave --tolerance out");
    c->target = driver_target(&c->cx, &c->options, command->in_process && !c->reference);
    return c->target && check_output(c);
}
