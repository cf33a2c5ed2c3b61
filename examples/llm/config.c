/* Reads config.json and the index of shards. A missing key has Transformers' default. */
#include "config.h"

#include <cJSON.h>
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRED NAN
#define REFUSE(...) errx(1, "config.json: " __VA_ARGS__)

/* It lasts until the next call. */
static const char *path_in(const char *folder, const char *name)
{
    static char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX)
        errx(1, "%s: the path is too long", folder);
    return path;
}

static cJSON *read_json(const char *path)
{
    char *text = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "r");
    if (!file)
        err(1, "%s", path);
    cJSON *json = getdelim(&text, &room, '\0', file) > 0 ? cJSON_Parse(text) : NULL;
    if (!cJSON_IsObject(json))
        errx(1, "%s: this is no JSON object; download it again", path);
    free(text);
    fclose(file);
    return json;
}

/* NULL where it is missing or null. */
static const cJSON *get(const cJSON *json, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(json, key);
    return cJSON_IsNull(item) ? NULL : item;
}

static double positive(const cJSON *json, const char *key, double fallback)
{
    double x = get(json, key) ? cJSON_GetNumberValue(get(json, key)) : fallback;
    if (!(x > 0))
        REFUSE("'%s' must be a positive number", key);
    return x;
}

static int count(const cJSON *json, const char *key, double fallback)
{
    double x = positive(json, key, fallback);
    if (x != floor(x) || x > INT_MAX)
        REFUSE("'%s' must be a whole number below 2^31", key);
    return (int)x;
}

static bool flag(const cJSON *json, const char *key)
{
    if (get(json, key) && !cJSON_IsBool(get(json, key)))
        REFUSE("'%s' must be true or false", key);
    return cJSON_IsTrue(get(json, key));
}

static const char *word(const cJSON *json, const char *key, const char *fallback)
{
    const char *text = get(json, key) ? cJSON_GetStringValue(get(json, key)) : fallback;
    if (!text)
        REFUSE("'%s' must be a string", key);
    return text;
}

static bool is(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

/* How much of RoPE's `factor` slows a frequency: all of it, none, or for Llama 3 a share that
 * falls with the turns made over the context of the first training. */
static double slowed_share(const cJSON *rope, const char *type, double frequency)
{
    if (is(type, "default") || is(type, "linear"))
        return is(type, "linear");
    if (!is(type, "llama3"))
        REFUSE("RoPE of type '%s' is not supported, only default, linear and llama3", type);
    double context = count(rope, "original_max_position_embeddings", REQUIRED);
    double low = positive(rope, "low_freq_factor", REQUIRED);
    double high = positive(rope, "high_freq_factor", REQUIRED);
    return fmin(fmax((high - context * frequency / (2 * M_PI)) / (high - low), 0), 1);
}

static void read_rope(const cJSON *json, config *c)
{
    const cJSON *rope = get(json, get(json, "rope_scaling") ? "rope_scaling" : "rope_parameters");
    const char *type = word(rope, "rope_type", word(rope, "type", "default"));
    double theta = positive(rope, "rope_theta", positive(json, "rope_theta", 10000));
    if (positive(rope, "partial_rotary_factor", positive(json, "partial_rotary_factor", 1)) != 1)
        REFUSE("a 'partial_rotary_factor' other than 1 is not supported");
    for (int i = 0; i < c->head_size / 2; i++) {
        double frequency = pow(theta, -2.0 * i / c->head_size);
        double share = slowed_share(rope, type, frequency);
        double factor = share > 0 ? positive(rope, "factor", REQUIRED) : 1;
        c->frequencies[i] = (float)(frequency * (1 - share + share / factor));
    }
}

/* The families differ only in their biases and their windows. */
static void read_family(const cJSON *json, config *c)
{
    const char *family = word(json, "model_type", NULL);
    bool llama = is(family, "llama"), mistral = is(family, "mistral"), qwen = is(family, "qwen2");
    if (!llama && !mistral && !qwen)
        REFUSE("model_type '%s' is not supported, only llama, mistral and qwen2", family);
    c->output_bias = llama && flag(json, "attention_bias");
    c->qkv_bias = c->output_bias || qwen;
    c->mlp_bias = llama && flag(json, "mlp_bias");

    /* A window that holds the whole context hides nothing. */
    c->max_context = count(json, "max_position_embeddings", REQUIRED);
    bool slides = mistral || (qwen && flag(json, "use_sliding_window"));
    if (slides && !cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(json, "sliding_window")))
        c->max_context = (int)fmin(c->max_context, count(json, "sliding_window", 4096));
}

config read_config(const char *folder)
{
    cJSON *json = read_json(path_in(folder, "config.json"));
    config c = {0};
    read_family(json, &c);
    if (!is(word(json, "hidden_act", "silu"), "silu"))
        REFUSE("hidden_act '%s' is not supported, only silu", word(json, "hidden_act", NULL));
    if (get(json, "quantization_config"))
        REFUSE("'quantization_config' is not supported; give the original and use --weights");

    c.layers = count(json, "num_hidden_layers", REQUIRED);
    c.heads = count(json, "num_attention_heads", REQUIRED);
    c.kv_heads = count(json, "num_key_value_heads", c.heads);
    int usual_head_size = count(json, "hidden_size", REQUIRED) / c.heads;
    c.head_size = count(json, "head_dim", usual_head_size);
    c.tied = flag(json, "tie_word_embeddings");
    c.norm_epsilon = positive(json, "rms_norm_eps", 1e-6);
    if (c.heads % c.kv_heads != 0)
        REFUSE("'num_key_value_heads' must divide 'num_attention_heads'");
    if (c.head_size % 2 != 0 || c.head_size > MAX_HEAD_SIZE)
        REFUSE("'head_dim' must be even, and at most %d", MAX_HEAD_SIZE);
    read_rope(json, &c);
    cJSON_Delete(json);
    return c;
}

void open_weights(tg_builder *b, const char *folder)
{
    const char *path = path_in(folder, "model.safetensors.index.json");
    if (access(path, F_OK) != 0) {
        tg_open_weights(b, path_in(folder, "model.safetensors"));
        return;
    }
    cJSON *index = read_json(path), *opened = cJSON_CreateObject();
    const cJSON *tensor, *shards = get(index, "weight_map");
    cJSON_ArrayForEach(tensor, shards)
    {
        const char *shard = cJSON_GetStringValue(tensor);
        if (!shard || strchr(shard, '/'))
            errx(1, "%s: each shard in the index must be a file of this folder", folder);
        if (!get(opened, shard))
            tg_open_weights(b, path_in(folder, shard));
        cJSON_AddTrueToObject(opened, shard);
    }
    cJSON_Delete(opened);
    cJSON_Delete(index);
}
