/* What the compiler knows of a CPU and of a platform: one row of data each. */
#ifndef IR_TARGET_H
#define IR_TARGET_H

#include "ir/context.h"

#include <stdint.h>

typedef enum ir_arch { IR_ARCH_X86_64, IR_ARCH_AARCH64, IR_ARCH_ARM, IR_ARCH_CORTEX_M } ir_arch;

/* The floats that a CPU computes with. The C compiler's library does the rest, in integers. */
typedef enum ir_fpu { IR_FPU_DOUBLE, IR_FPU_SINGLE, IR_FPU_NONE } ir_fpu;

/* The vector_bytes of a CPU that has no vectors, whose registers are then those for an f32. */
enum { IR_NO_VECTORS = 4 };
/* Of 32. For in-order cores LLVM loads far ahead, and would spill a tile that took them all. */
enum { IR_VFP_REGISTERS = 24 };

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
    ir_fpu fpu;
    bool lacks_atomics;
    const char *llvm_tuning; /* the CPU that instructions are ordered for; NULL for none */
} ir_cpu;

/* The instruction sets: within an architecture, the most capable first. */
extern const ir_cpu ir_cpus[];
extern const int ir_cpu_count;

/* A product: one of ir_cpus with caches, and perhaps a pipeline, of its own. */
typedef struct ir_named_cpu {
    const char *name, *instructions, *llvm_tuning;
    int l1_kib, l2_kib;
} ir_named_cpu;

extern const ir_named_cpu ir_named_cpus[];
extern const int ir_named_cpu_count;

/* The FPUs that a Cortex-M can be made with, as LLVM's features. NULL where there is none. */
typedef struct ir_fpu_choice {
    const char *cpu, *llvm_features[IR_FPU_NONE];
} ir_fpu_choice;

extern const ir_fpu_choice ir_fpu_choices[];
extern const int ir_fpu_choice_count;

typedef enum ir_format { IR_ELF, IR_MACH_O, IR_COFF } ir_format;

typedef struct ir_platform {
    const char *triple;
    const char *llvm_triple;
    ir_arch arch;
    ir_format format;
    const char *least_cpu; /* that all its machines run; NULL where each is a program's only one */
    const char *default_cpus;
} ir_platform;

extern const ir_platform ir_platforms[];
extern const int ir_platform_count;

enum { IR_MAX_CPUS = 8 };

typedef struct ir_target {
    const char *triple; /* that of one of ir_platforms */
    int n_cpus;
    ir_cpu cpus[IR_MAX_CPUS]; /* the most capable first; an object runs the first that it can */
} ir_target;

/* By their exact names; NULL if there is none. */
const ir_cpu *ir_find_cpu(const char *name);
const ir_platform *ir_find_platform(const char *triple);

/* The row that every machine of the target runs, whether or not it can run the model. */
const ir_cpu *ir_baseline_cpu(const ir_target *target);
int ir_pointer_bytes(ir_arch arch);

#endif
