/* The decoder's graph. Between the layers a value is f32[seq, hidden size]. */
#include "llama.h"

#include <stdio.h>

#define COUNT(type, ...) (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
/* These stand for two arguments: a count and an array. */
#define INTS(...) COUNT(int64_t, __VA_ARGS__), ((int64_t[]){__VA_ARGS__})
#define VALUES(...) COUNT(tg_value, __VA_ARGS__), ((tg_value[]){__VA_ARGS__})

enum { MAX_NAME = 96 };

typedef struct decoder {
    tg_builder *b;
    const config *c;
    char scope[MAX_NAME / 2]; /* what names begin with: "model.layers.7." */
    tg_value cos, sin;        /* of RoPE's angles at the new tokens */
} decoder;

typedef struct name {
    char text[MAX_NAME];
} name;

static name scoped(const decoder *d, const char *module, const char *part)
{
    name n;
    snprintf(n.text, sizeof n.text, "%s%s.%s", d->scope, module, part);
    return n;
}

static tg_value stored(const decoder *d, const char *module, const char *part)
{
    return tg_weight(d->b, scoped(d, module, part).text);
}

/* The object holds a weight as narrow as the checkpoint does, and widens it when it runs. */
static tg_value widen(const decoder *d, tg_value weight)
{
    return weight ? tg_cast(d->b, weight, TG_F32) : NULL;
}

/* x weight^T + bias, under a name for profiles. */
static tg_value project(const decoder *d, const char *module, tg_value x, tg_value weight,
                        tg_value bias)
{
    tg_value y = tg_op(d->b, "Gemm", VALUES(x, widen(d, weight), widen(d, bias)));
    return tg_set_name(d->b, tg_set_int(d->b, y, "transB", 1), scoped(d, module, "out").text);
}

static tg_value linear(const decoder *d, const char *module, tg_value x, bool has_bias)
{
    tg_value bias = has_bias ? stored(d, module, "bias") : NULL;
    return project(d, module, x, stored(d, module, "weight"), bias);
}

static tg_value norm(const decoder *d, const char *module, tg_value x)
{
    tg_value y = tg_binary(d->b, "RMSNormalization", x, widen(d, stored(d, module, "weight")));
    return tg_set_float(d->b, y, "epsilon", d->c->norm_epsilon);
}

static tg_value stacked_qkv(const decoder *d, const char *part)
{
    tg_value q = stored(d, "self_attn.q_proj", part);
    tg_value k = stored(d, "self_attn.k_proj", part);
    tg_value v = stored(d, "self_attn.v_proj", part);
    return tg_concat(d->b, VALUES(q, k, v), 0);
}

/* One product gives three results: queries, keys and values, each [1, heads, seq, head size]. */
static tg_value project_qkv(const decoder *d, tg_value x)
{
    tg_builder *b = d->b;
    const config *c = d->c;
    tg_value bias = c->qkv_bias ? stacked_qkv(d, "bias") : NULL;
    x = project(d, "self_attn.qkv_proj", x, stacked_qkv(d, "weight"), bias);
    x = tg_transpose(b, tg_reshape(b, x, INTS(0, 1, -1, c->head_size)), INTS(1, 2, 0, 3));
    x = tg_set_int(b, tg_unary(b, "Split", x), "axis", 1);
    return tg_set_ints(b, x, "split", INTS(c->heads, c->kv_heads, c->kv_heads));
}

static tg_value rotate(const decoder *d, tg_value x)
{
    return tg_op(d->b, "RotaryEmbedding", VALUES(x, d->cos, d->sin));
}

static tg_value cache(const decoder *d, const char *what)
{
    char shape[MAX_NAME];
    snprintf(shape, sizeof shape, "1, %d, past, %d", d->c->kv_heads, d->c->head_size);
    return tg_input(d->b, scoped(d, "past", what).text, TG_F32, shape);
}

/* The new tokens' positions count on from the length of a cache. */
static void find_angles(decoder *d, tg_value keys, tg_value tokens)
{
    tg_builder *b = d->b;
    tg_value past = tg_gather(b, tg_unary(b, "Shape", keys), tg_scalar(b, TG_I64, 2), 0);
    tg_value end = tg_add(b, past, tg_unary(b, "Size", tokens));
    tg_value positions = tg_op(b, "Range", VALUES(past, end, tg_scalar(b, TG_I64, 1)));

    char shape[MAX_NAME];
    snprintf(shape, sizeof shape, "%d", d->c->head_size / 2);
    tg_value angles = tg_mul(b, tg_reshape(b, tg_cast(b, positions, TG_F32), INTS(1, -1, 1)),
                             tg_constant(b, "frequencies", TG_F32, shape, d->c->frequencies));
    d->cos = tg_unary(b, "Cos", angles);
    d->sin = tg_unary(b, "Sin", angles);
}

/* Attention shares each key head among its queries, and appends to the caches where they lie. */
static tg_value attention(const decoder *d, tg_value x, tg_value keys, tg_value values)
{
    tg_builder *b = d->b;
    tg_value qkv = project_qkv(d, x);
    tg_value q = rotate(d, tg_result(b, qkv, 0));
    tg_value k = rotate(d, tg_result(b, qkv, 1));
    tg_value v = tg_result(b, qkv, 2);

    tg_value y = tg_op(b, "Attention", VALUES(q, k, v, NULL, keys, values));
    tg_set_int(b, y, "is_causal", 1);
    tg_state(b, keys, scoped(d, "present", "keys").text, tg_result(b, y, 1), NULL);
    tg_state(b, values, scoped(d, "present", "values").text, tg_result(b, y, 2), NULL);

    y = tg_reshape(b, tg_transpose(b, y, INTS(2, 0, 1, 3)), INTS(0, -1));
    return linear(d, "self_attn.o_proj", y, d->c->output_bias);
}

/* Left as two products, each finishes its part of the gating while its sums are in registers. */
static tg_value feed_forward(const decoder *d, tg_value x)
{
    tg_builder *b = d->b;
    tg_value gate = linear(d, "mlp.gate_proj", x, d->c->mlp_bias);
    tg_value up = linear(d, "mlp.up_proj", x, d->c->mlp_bias);
    tg_value silu = tg_mul(b, gate, tg_sigmoid(b, gate));
    return linear(d, "mlp.down_proj", tg_mul(b, silu, up), d->c->mlp_bias);
}

void build_llama(tg_builder *b, const config *c, bool all_logits)
{
    decoder d = {.b = b, .c = c};
    tg_value tokens = tg_input(b, "tokens", TG_I32, "seq");
    tg_value x = tg_gather(b, widen(&d, stored(&d, "model.embed_tokens", "weight")), tokens, 0);

    for (int layer = 0; layer < c->layers && !tg_builder_error(b); layer++) {
        snprintf(d.scope, sizeof d.scope, "model.layers.%d.", layer);
        tg_value keys = cache(&d, "keys"), values = cache(&d, "values");
        if (layer == 0)
            find_angles(&d, keys, tokens);
        x = tg_add(b, x, attention(&d, norm(&d, "input_layernorm", x), keys, values));
        /* After the last attention, no token affects another. */
        if (layer == c->layers - 1 && !all_logits)
            x = tg_gather(b, x, tg_constant(b, NULL, TG_I64, "1", &(int64_t){-1}), 0);
        x = tg_add(b, x, feed_forward(&d, norm(&d, "post_attention_layernorm", x)));
    }

    d.scope[0] = '\0';
    x = linear(&d, c->tied ? "model.embed_tokens" : "lm_head", norm(&d, "model.norm", x), false);
    tg_output(b, "logits", all_logits ? x : tg_reshape(b, x, INTS(-1)));
}
