/* Compiles and runs bare functions written with codegen/ll.h, with no model round them. */
#ifndef TESTS_CODEGEN_WORKBENCH_H
#define TESTS_CODEGEN_WORKBENCH_H

#include "codegen/ll.h"

#include <llvm-c/LLJIT.h>
#include <llvm-c/TargetMachine.h>

typedef struct workbench {
    ir_context cx;
    const ir_cpu *cpu;
    ll *l;
    LLVMTargetMachineRef machine;
    LLVMOrcLLJITRef jit;
    int functions;
} workbench;

typedef void (*workbench_function)(void *const *arguments);

/* Whether a row is worth the time: tests/cross runs those of 32 bits, and dot products change
 * nothing else. */
bool workbench_covers(const ir_cpu *cpu);
workbench *workbench_create(const ir_cpu *cpu);
void workbench_destroy(workbench *w);
/* Starts a workbench_function, and gives its number. The caller ends it with ll_return. */
int workbench_begin(workbench *w);
ll_value workbench_argument(const workbench *w, int index);
/* Asserts that the module is valid and that its object needs no other. False if it cannot run on
 * this machine. */
bool workbench_load(workbench *w);
workbench_function workbench_find(workbench *w, int number);
const char *workbench_assembly(workbench *w);

#endif
