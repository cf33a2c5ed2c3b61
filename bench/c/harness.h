/* What an engine supplies to be timed from C. harness.c has main(), and speaks the protocol that
 * tgbench/worker.py describes. Any failure ends the process with a message. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 8, MAX_TENSORS = 64 };

typedef struct dtype {
    const char *name; /* NumPy's */
    size_t bytes;
    int onnx; /* its number in ONNX's TensorProto.DataType */
} dtype;

typedef struct tensor {
    const char *name, *file;
    bool is_input;
    const dtype *dtype;
    int rank;
    int64_t shape[MAX_RANK];
    size_t bytes;
    void *data;
} tensor;

typedef struct job {
    const char *source; /* the model file, or whatever else the engine's own comment says */
    int threads;
    int n_tensors;
    tensor tensors[MAX_TENSORS]; /* the inputs, then the outputs */
} job;

/* Loads the model and binds the buffers, once. */
void engine_open(const job *j);
void engine_run(void);
/* Untimed: leaves in the job's outputs those of one call on its inputs. */
void engine_collect(const job *j);

#endif
