/* Look-ups in the operator table. */
#include "frontend/ops/table.h"

#include "ir/suggest.h"

#include <string.h>
#include <strings.h>

const op_family *const op_families[] = {
    &op_arithmetic,     &op_activations,
    &op_shapes,         &op_slices,
    &op_indexing,       &op_reductions,
    &op_norms,          &op_products,
    &op_linear_algebra, &op_complex_numbers,
    &op_windows,        &op_sampling,
    &op_attention,      &op_recurrent,
    &op_control,        &op_sequences,
    &op_quantization,   &op_quantized,
    &op_losses,         &op_derivatives,
    &op_selection,      &op_signal,
    &op_packing,        &op_ml,
    &op_extension,      NULL,
};

const op_refusal op_refusals[] = {
    {"works on text or encoded files",
     "ImageDecoder RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer"},
    {"draws random numbers",
     "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"},
    {"makes a list of maps (skl2onnx omits it under options={'zipmap': False})",
     "ai.onnx.ml::ZipMap"},
    {NULL, NULL},
};

static op_words parse_words(arena *a, const char *text)
{
    op_words words = {0};
    for (; *text; text += strspn(text, " ")) {
        op_word word = {.name = arena_printf(a, "%.*s", (int)strcspn(text, " ?*!#@~"), text)};
        for (; *text && *text != ' '; text++) {
            word.optional |= *text == '?';
            word.repeated |= *text == '*';
            word.required |= *text == '!';
            word.own_dtype |= *text == '#' || *text == '@';
            word.any_kind |= *text == '@';
            word.may_be_complex |= *text == '~' || *text == '@';
        }
        PUSH(a, words, word);
    }
    return words;
}

op_signature op_parse_row(arena *a, const op_row *row)
{
    return (op_signature){row, parse_words(a, row->operands), parse_words(a, row->attributes)};
}

int op_find_word(const op_words *words, const char *name)
{
    for (int i = 0; i < words->count; i++)
        if (strcmp(words->at[i].name, name) == 0)
            return i;
    return -1;
}

const op_row *op_find(const char *name)
{
    for (const op_family *const *family = op_families; *family; family++)
        for (int i = 0; i < (*family)->count; i++)
            if (strcmp((*family)->rows[i].name, name) == 0)
                return &(*family)->rows[i];
    return NULL;
}

static const char *nearest_name(arena *a, const char *name, size_t shared)
{
    model_names names = {0};
    for (const op_family *const *family = op_families; *family; family++)
        for (int i = 0; i < (*family)->count; i++)
            if (strncmp((*family)->rows[i].name, name, shared) == 0)
                PUSH(a, names, (*family)->rows[i].name + shared);
    return suggest_nearest(name + shared, names.count, names.at);
}

/* What other frameworks call an operator, where that is too far from its name for a slip. */
static const char *usual_name(const char *name)
{
    static const char *const names[][2] = {
        {"Linear", "Gemm"},
        {"Dense", "Gemm"},
        {"Dot", "MatMul"},
        {"Multiply", "Mul"},
        {"Subtract", "Sub"},
        {"Divide", "Div"},
        {"Concatenate", "Concat"},
        {"Cat", "Concat"},
        {"Permute", "Transpose"},
        {"View", "Reshape"},
        {"Clamp", "Clip"},
        {"Embedding", "Gather"},
        {"SiLU", "Swish"},
        {"AvgPool", "AveragePool"},
        {"LayerNorm", "LayerNormalization"},
        {"BatchNorm", "BatchNormalization"},
        {"GroupNorm", "GroupNormalization"},
        {"RMSNorm", "RMSNormalization"},
    };
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(names[i][0], name) == 0)
            return names[i][1];
    return NULL;
}

const char *op_advice(arena *a, const char *name)
{
    for (const op_refusal *refusal = op_refusals; refusal->reason; refusal++) {
        op_words names = parse_words(a, refusal->names);
        if (op_find_word(&names, name) >= 0)
            return arena_printf(a, "it %s; cut it from the model, and do that step in the caller",
                                refusal->reason);
    }
    /* The domain that two names share says nothing of how near they are. */
    const char *domain_end = strstr(name, "::");
    const char *nearest = usual_name(name);
    if (!nearest)
        nearest = nearest_name(a, name, domain_end ? (size_t)(domain_end - name) + 2 : 0);
    if (domain_end && !nearest)
        return "tgcc has ONNX's default domain and few other operators; export with standard ones";
    return nearest ? arena_printf(a, "did you mean '%s'?", nearest)
                   : "docs/operators.md lists the known ones";
}
