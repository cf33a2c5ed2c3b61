/* A worker process around one engine: loads its tensors, then times calls on request. */
#define _DEFAULT_SOURCE
#include "bench/c/harness.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/c/clock.h"

enum { FIRST_TENSOR_WORD = 3, WORDS_PER_TENSOR = 5, CACHE_LINE = 64 };

static const dtype *find_dtype(const char *name)
{
    static const dtype known[] = {{"float32", 4, 1},    {"uint8", 1, 2},       {"int8", 1, 3},
                                  {"int32", 4, 6},      {"int64", 8, 7},       {"bool", 1, 9},
                                  {"float16", 2, 10},   {"float64", 8, 11},    {"uint32", 4, 12},
                                  {"complex64", 8, 14}, {"complex128", 16, 15}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].name, name) == 0)
            return &known[i];
    errx(1, "the harness has no dtype %s", name);
}

/* ROLE NAME DTYPE SHAPE FILE */
static tensor parse_tensor(char **words)
{
    tensor t = {.is_input = strcmp(words[0], "in") == 0,
                .name = words[1],
                .dtype = find_dtype(words[2]),
                .file = words[4]};
    t.bytes = t.dtype->bytes;
    for (char *extent = strtok(words[3], ","); extent; extent = strtok(NULL, ",")) {
        if (t.rank == MAX_RANK)
            errx(1, "%s has more than %d axes", t.name, MAX_RANK);
        t.shape[t.rank] = atoll(extent);
        t.bytes *= t.shape[t.rank++];
    }
    if (posix_memalign(&t.data, CACHE_LINE, t.bytes))
        errx(1, "no memory for %s", t.name);
    return t;
}

static void read_tensor(const tensor *t)
{
    FILE *file = fopen(t->file, "rb");
    if (!file || fread(t->data, 1, t->bytes, file) != t->bytes || fclose(file))
        err(1, "cannot read %s", t->file);
}

static void write_tensor(const tensor *t)
{
    FILE *file = fopen(t->file, "wb");
    if (!file || fwrite(t->data, 1, t->bytes, file) != t->bytes || fclose(file))
        err(1, "cannot write %s", t->file);
}

static double time_calls(int calls)
{
    double start = now();
    for (int i = 0; i < calls; i++)
        engine_run();
    return (now() - start) / calls;
}

static void serve(const job *j, int samples, int calls)
{
    double seconds[samples];
    for (int i = 0; i < samples; i++)
        seconds[i] = time_calls(calls);
    engine_collect(j);
    for (int i = 0; i < j->n_tensors; i++)
        if (!j->tensors[i].is_input)
            write_tensor(&j->tensors[i]);
    for (int i = 0; i < samples; i++)
        printf("%.6e ", seconds[i]);
    puts("");
}

int main(int argc, char **argv)
{
    int n_tensors = (argc - FIRST_TENSOR_WORD) / WORDS_PER_TENSOR;
    if (n_tensors < 1 || n_tensors > MAX_TENSORS)
        errx(2, "usage: SOURCE THREADS (in|out NAME DTYPE SHAPE FILE)...");
    job j = {.source = argv[1], .threads = atoi(argv[2]), .n_tensors = n_tensors};
    for (int i = 0; i < n_tensors; i++) {
        j.tensors[i] = parse_tensor(argv + FIRST_TENSOR_WORD + i * WORDS_PER_TENSOR);
        if (j.tensors[i].is_input)
            read_tensor(&j.tensors[i]);
    }
    engine_open(&j);
    engine_run();
    puts("ready");
    fflush(stdout);
    for (int samples, calls; scanf("%d %d", &samples, &calls) == 2; fflush(stdout))
        serve(&j, samples, calls);
    return 0;
}
