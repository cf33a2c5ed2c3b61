/* A Llama-family decoder. It takes `tokens`, i32[seq], which follow the `past` ones in its cache,
 * and gives `logits`, f32[vocabulary], for the token that comes next. */
#ifndef LLAMA_H
#define LLAMA_H

#include "config.h"

/* The weights must be open. `all_logits` gives a row of logits after each token, to score text. */
void build_llama(tg_builder *b, const config *c, bool all_logits);

#endif
