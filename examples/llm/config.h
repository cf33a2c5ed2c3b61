/* What a Hugging Face checkpoint's JSON files say about a Llama-family decoder. These functions
 * end the program, with a message, at anything that llama.c would not compute rightly. */
#ifndef CONFIG_H
#define CONFIG_H

#include <tgcc/builder.h>

#include <stdbool.h>

enum { MAX_HEAD_SIZE = 512 };

typedef struct config {
    int layers, heads, kv_heads, head_size;
    int max_context; /* the most tokens that it can attend to */
    bool tied;       /* the embeddings also make the logits */
    bool qkv_bias, output_bias, mlp_bias;
    double norm_epsilon;
    float frequencies[MAX_HEAD_SIZE / 2]; /* RoPE's, in radians per position */
} config;

config read_config(const char *folder);
/* Opens model.safetensors, or the shards that its index lists. */
void open_weights(tg_builder *b, const char *folder);

#endif
