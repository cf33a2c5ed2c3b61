/* Prints this machine's limits: f32 FLOP/s with its widest FMA, and the bytes/s at which it reads a
 * buffer of the given size over and over. Usage: limits THREADS BYTES */
#define _DEFAULT_SOURCE
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/c/clock.h"

/* CHAINS covers the FMA latency on every pipe, and fits in the registers. */
#if defined __AVX512F__
enum { VECTOR_BYTES = 64, CHAINS = 24 };
#elif defined __AVX__
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#elif defined __aarch64__
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 12 };
#endif

enum {
    STREAMS = 8,           /* one stream alone does not keep enough cache misses in flight */
    TRIALS = 5,            /* the best counts, since noise only slows */
    FMA_STEPS = 1 << 21,   /* about 5 ms a trial */
    TRIAL_BYTES = 1 << 28, /* likewise */
};

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int bits __attribute__((vector_size(VECTOR_BYTES)));

/* Volatile, so that the compiler can neither work the loops out nor drop them. */
static volatile float half = 0.5F;
static _Thread_local volatile vector vector_sink;
static _Thread_local volatile bits bits_sink;

/* Returns the FLOPs done. */
static double multiply_add(void)
{
    vector factor = (vector){0} + half, chains[CHAINS];
    for (int c = 0; c < CHAINS; c++)
        chains[c] = factor + half * (float)c;
    for (int step = 0; step < FMA_STEPS; step++)
#pragma GCC unroll 32
        for (int c = 0; c < CHAINS; c++)
            chains[c] = chains[c] * factor + factor;
    for (int c = 0; c < CHAINS; c++)
        vector_sink = chains[c];
    return 2.0 * FMA_STEPS * CHAINS * VECTOR_BYTES / sizeof(float);
}

/* Returns the bytes read. `length` is the vectors in each stream. */
static double read_buffer(const volatile bits *buffer, size_t length)
{
    size_t bytes = length * STREAMS * VECTOR_BYTES, passes = 1 + TRIAL_BYTES / bytes;
    bits seen[STREAMS] = {{0}};
    for (size_t pass = 0; pass < passes; pass++)
        for (size_t i = 0; i < length; i++)
#pragma GCC unroll 32
            for (int s = 0; s < STREAMS; s++)
                seen[s] |= buffer[s * length + i];
    for (int s = 0; s < STREAMS; s++)
        bits_sink = seen[s];
    return (double)(passes * bytes);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: THREADS BYTES");
    int threads = atoi(argv[1]);
    /* Odd, so that the streams fall in different cache sets. */
    size_t length = atoll(argv[2]) / threads / STREAMS / VECTOR_BYTES | 1;
    size_t bytes = length * STREAMS * VECTOR_BYTES;

    double flops = 0, bandwidth = 0;
#pragma omp parallel num_threads(threads) reduction(+ : flops, bandwidth)
    {
        bits *buffer = aligned_alloc(VECTOR_BYTES, bytes);
        if (!buffer)
            errx(1, "no memory");
        memset(buffer, 1, bytes);
        for (int trial = 0; trial < 2 * TRIALS; trial++) {
#pragma omp barrier
            double start = now();
            double work = trial < TRIALS ? multiply_add() : read_buffer(buffer, length);
#pragma omp barrier
            double *best = trial < TRIALS ? &flops : &bandwidth;
            *best = fmax(*best, work / (now() - start));
        }
        free(buffer);
    }
    printf("%.6e %.6e\n", flops, bandwidth);
    return 0;
}
