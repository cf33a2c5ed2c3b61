/* Runs on the machine under test: makes the calls in the file "calls", and writes their outputs to
 * "results". models.h lists the models. A call is words of 64 bits, and then its inputs:
 *
 *     the model's number, its dimensions, the bytes of each input and output
 *
 * With an operating system, each is made on 1, 2 and 3 threads, which must give the same bits.
 * With EXACT, it is made in a floating-point mode that it must ignore, and leave as it was. */
#include "cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tgcc/runtime.h>

typedef struct model {
    const tg_model_info *info;
    tg_status (*init_for)(void *buffer, size_t size, tg_context **context, uint64_t features);
} model;

#include "models.h"

enum { MOST = 64, GUARD_BYTES = 64, FILLER = 0xff };

/* Rounding upwards, with subnormals flushed. */
#ifdef __x86_64__
enum { ODD_MODE = 0xdfc0 };
#else
enum { ODD_MODE = 0x1400000 };
#endif

static const char *current = "";

static void require(int condition, const char *problem)
{
    if (condition)
        return;
    printf("%s: %s\n", current, problem);
    exit(1);
}

static void *filled(size_t size)
{
    void *memory = malloc(size);
    require(memory != NULL, "no memory");
    return memset(memory, FILLER, size);
}

#ifdef FIRMWARE
enum { MOST_THREADS = 1 };

static tg_status create(const model *m, int threads, tg_context **context)
{
    static _Alignas(64) char buffer[1 << 20];
    (void)threads;
    return m->init_for(buffer, sizeof buffer, context, tg_cpu_features());
}

#define tg_context_destroy(context) (void)(context)
#else
enum { MOST_THREADS = 3 };

static tg_status create(const model *m, int threads, tg_context **context)
{
    return tg_context_create(m->info, threads, context);
}
#endif

static void call(const model *m, int threads, int64_t *dims, void *const *tensors)
{
    tg_context *context = NULL;
    tg_status status = create(m, threads, &context);
    require(status == TG_OK, tg_status_message(status));
    uint32_t usual = cpu_float_mode();
    cpu_set_float_mode(EXACT ? ODD_MODE : usual);
    uint32_t before = cpu_float_mode();
    status = m->info->run(context, dims, tensors);
    require(cpu_float_mode() == before, "the floating-point mode changed");
    cpu_set_float_mode(usual);
    require(status == TG_OK, tg_status_message(status));
    tg_context_destroy(context);
}

static void read_exactly(void *data, size_t size, FILE *in)
{
    require(fread(data, 1, size, in) == size, "the calls end early");
}

static void replay(const model *m, FILE *in, FILE *out)
{
    int inputs = m->info->n_inputs, count = inputs + m->info->n_outputs;
    int64_t dims[MOST], sizes[MOST];
    unsigned char *first[MOST], *again[MOST];
    current = m->info->name;
    require(count <= MOST && m->info->n_dims <= MOST, "too many tensors");
    read_exactly(dims, sizeof *dims * (size_t)m->info->n_dims, in);
    read_exactly(sizes, sizeof *sizes * (size_t)count, in);
    for (int i = 0; i < count; i++) {
        first[i] = filled((size_t)sizes[i] + GUARD_BYTES);
        again[i] = i < inputs ? first[i] : filled((size_t)sizes[i] + GUARD_BYTES);
        if (i < inputs)
            read_exactly(first[i], (size_t)sizes[i], in);
    }
    call(m, 1, dims, (void *const *)first);
    for (int threads = 2; threads <= MOST_THREADS; threads++) {
        for (int i = inputs; i < count; i++)
            memset(again[i], FILLER, (size_t)sizes[i]);
        call(m, threads, dims, (void *const *)again);
        for (int i = inputs; i < count; i++)
            require(!memcmp(first[i], again[i], (size_t)sizes[i]), "threads change the bits");
    }
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < GUARD_BYTES; j++)
            require(first[i][sizes[i] + j] == FILLER, "memory after a tensor was written");
        if (i >= inputs) {
            fwrite(first[i], 1, (size_t)sizes[i], out);
            free(again[i]);
        }
        free(first[i]);
    }
}

int main(void)
{
    FILE *in = fopen("calls", "rb"), *out = fopen("results", "wb");
    require(in && out, "cannot open the files");
    for (int64_t number; fread(&number, sizeof number, 1, in) == 1;)
        replay(&models[number], in, out);
    fclose(in);
    return fclose(out) != 0;
}
