/* What the compiler knows of a CPU: one row of data each. */
#ifndef IR_TARGET_H
#define IR_TARGET_H

#include "ir/context.h"

#include <stdint.h>

typedef enum ir_arch { IR_ARCH_X86_64, IR_ARCH_AARCH64 } ir_arch;

typedef struct ir_cpu {
    const char *name; /* as given to --cpu */
    ir_arch arch;
    const char *llvm_cpu, *llvm_features;
    uint64_t needs; /* the tg_cpu_feature bits that its code requires */
    int vector_bytes;
    int registers; /* vector registers */
    bool fma;
    bool rounding;          /* floor, ceil and round are instructions */
    int l1_bytes, l2_bytes; /* data cache per core */
    bool byte_dot;          /* one instruction adds four products of bytes to each i32 lane */
    bool optional; /* in a default set, for byte_dot alone: left out where that is unused */
} ir_cpu;

enum { IR_MAX_CPUS = 16 };

typedef struct ir_target {
    const char *triple;
    int n_cpus;
    ir_cpu cpus[IR_MAX_CPUS]; /* the most capable first; an object runs the first that it can */
} ir_target;

extern const ir_cpu ir_cpus[];
extern const int ir_cpu_count;

/* The row that every machine of the architecture runs. */
const ir_cpu *ir_baseline_cpu(ir_arch arch);

#endif
