/* Arguments for whatever model the program is linked with, which must be named "model". */
#ifndef TESTS_STRESS_ANY_MODEL_H
#define TESTS_STRESS_ANY_MODEL_H

#include "tests/link/expect.h"

#include <stdbool.h>
#include <tgcc/runtime.h>

extern const tg_model_info model_info;

typedef struct call {
    int64_t *dims;
    void **tensors;
    size_t *bytes;
} call;

/* Floats are in [-1, 1), and all else is 0, which serves as an index. */
static inline void *make_tensor(int dtype, int64_t count, uint32_t *seed, size_t *bytes)
{
    static const size_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
    *bytes = (size_t)count * sizes[dtype];
    float *data = calloc(*bytes + 1, 1);
    EXPECT(data);
    for (int64_t i = 0; dtype == TG_F32 && i < count; i++) {
        *seed = *seed * 1664525 + 1013904223;
        data[i] = (float)(*seed >> 8) / (1 << 23) - 1;
    }
    return data;
}

/* Every free dimension is `size`. The memory is never freed. */
static inline call make_call(int64_t size, uint32_t seed)
{
    const tg_model_info *m = &model_info;
    size_t count = (size_t)m->n_inputs + (size_t)m->n_outputs;
    call c = {calloc((size_t)m->n_dims + 1, sizeof *c.dims), (void **)calloc(count, sizeof(void *)),
              calloc(count, sizeof *c.bytes)};
    int64_t *counts = calloc(count, sizeof *counts);
    for (int i = 0; i < m->n_dims; i++)
        c.dims[i] = size;
    EXPECT(m->capacities(c.dims, counts) == TG_OK);
    for (int i = 0; i < (int)count; i++) {
        const tg_tensor_info *t = i < m->n_inputs ? &m->inputs[i] : &m->outputs[i - m->n_inputs];
        c.tensors[i] = make_tensor(t->dtype, counts[i], &seed, &c.bytes[i]);
    }
    return c;
}

static inline void run_call(tg_context *context, const call *c)
{
    for (int i = model_info.n_inputs; i < model_info.n_inputs + model_info.n_outputs; i++)
        memset(c->tensors[i], 0xff, c->bytes[i]);
    EXPECT(model_info.run(context, c->dims, c->tensors) == TG_OK);
}

static inline bool same_results(const call *a, const call *b)
{
    bool same = true;
    for (int i = model_info.n_inputs; i < model_info.n_inputs + model_info.n_outputs; i++)
        same &= memcmp(a->tensors[i], b->tensors[i], a->bytes[i]) == 0;
    return same;
}

#endif
