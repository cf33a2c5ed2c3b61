/* Compiles a checkpoint in Hugging Face's layout. */
#include "llama.h"

#include <tgcc/compile.h>

#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: compile FOLDER OUTPUT [--weights f16|bf16|int8|int4] "
                            "[--precision exact|standard|reduced] [--cpu LIST] [--context TOKENS] "
                            "[--external-weights] [--all-logits]";

enum {
    DEFAULT_CONTEXT = 2048,
    MAX_SEQ = 256, /* the most tokens in a call: enough for full speed, in a small workspace */
};

static const char *const weight_types[] = {
    [TG_WEIGHTS_AS_GIVEN] = "as-given", [TG_WEIGHTS_F16] = "f16",   [TG_WEIGHTS_BF16] = "bf16",
    [TG_WEIGHTS_INT8] = "int8",         [TG_WEIGHTS_INT4] = "int4", NULL};
static const char *const precisions[] = {[TG_PRECISION_STANDARD] = "standard",
                                         [TG_PRECISION_EXACT] = "exact",
                                         [TG_PRECISION_REDUCED] = "reduced",
                                         NULL};

typedef struct request {
    const char *folder, *output;
    long context; /* 0 for the default */
    bool all_logits;
    tg_compile_options options;
} request;

static int choice(const char *text, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    errx(2, "'%s' is not a choice\n%s", text, usage);
}

static long positive(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1)
        errx(2, "'%s' is not a positive number\n%s", text, usage);
    return number;
}

static bool ends_with(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, extension) == 0;
}

static request parse(int argc, char **argv)
{
    static const struct option flags[] = {
        {"weights", required_argument, NULL, 'w'},
        {"precision", required_argument, NULL, 'p'},
        {"cpu", required_argument, NULL, 'c'},
        {"context", required_argument, NULL, 'n'},
        {"external-weights", no_argument, NULL, 'e'},
        {"all-logits", no_argument, NULL, 'a'},
        {0},
    };
    request r = {0};
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 'w')
            r.options.weights = (tg_weight_type)choice(optarg, weight_types);
        else if (flag == 'p')
            r.options.precision = (tg_precision)choice(optarg, precisions);
        else if (flag == 'c')
            r.options.cpus = optarg;
        else if (flag == 'e')
            r.options.external_weights = 1;
        else if (flag == 'n')
            r.context = positive(optarg);
        else if (flag == 'a')
            r.all_logits = true;
        else
            errx(2, "%s", usage);
    }
    if (argc - optind != 2)
        errx(2, "%s", usage);
    r.folder = argv[optind];
    r.output = argv[optind + 1];
    return r;
}

int main(int argc, char **argv)
{
    request r = parse(argc, argv);
    config c = read_config(r.folder);
    if (r.context > c.max_context)
        errx(1, "this model attends to at most %d tokens; lower --context", c.max_context);
    long usual = c.max_context < DEFAULT_CONTEXT ? c.max_context : DEFAULT_CONTEXT;
    tg_dim_range bounds[] = {{"seq", 1, MAX_SEQ}, {"past", 0, r.context ? r.context : usual}};
    r.options.dims = bounds;
    /* A saved graph gets its bounds when it is compiled. */
    r.options.n_dims = ends_with(r.output, ".json") && !r.context ? 0 : 2;

    tg_builder *b = tg_builder_create();
    tg_model *model;
    open_weights(b, r.folder);
    build_llama(b, &c, r.all_logits);
    if (tg_builder_finish(b, &model) != TG_OK)
        errx(1, "%s", tg_builder_error(b));
    tg_builder_destroy(b);

    char *error;
    tg_status status = tg_compile(model, &r.options, r.output, &error);
    if (status != TG_OK)
        errx(1, "%s", error ? error : tg_status_message(status));
    tg_model_destroy(model);
    return 0;
}
