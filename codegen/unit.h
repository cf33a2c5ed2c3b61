/* One program on its way to being one LLVM module: what the files that write it share.
 *
 *   NAME_run, NAME_info.run   entry.c   check the call, find the memory, pick a body
 *   one body per CPU          body.c    the plan's steps, calling the kernels
 *   shapes and memory         sizes.c   functions of the free dimensions, and their checks
 *   the state                 state.c   its lengths, and its reset
 *   NAME_info                 info.c    the description of the model
 *   NAME_init                 init.c    a context in the caller's buffer
 */
#ifndef CODEGEN_UNIT_H
#define CODEGEN_UNIT_H

#include "codegen/interface.h"
#include "codegen/ll_module.h"
#include "runtime/abi.h"

typedef struct unit {
    ll *l;
    const program *program;
    const char *name;
    bool hidden; /* whether its symbols stay inside the library that it is linked into */
    bool probes;
    ll_value weights, weights_header; /* one of them: their address, or else their file's header */

    /* Each is set when it is written, in this order. Signatures are as for ll_signature. */
    ll_value tensors;    /* a tg_tensor_info for each input and then each output */
    ll_value check_dims; /* "pp" (dims): what is wrong with them, or null. NULL if nothing can be */
    ll_value shapes, capacities, memory, reset; /* as in tg_model_info */
    ll_value launch;                            /* see body.c; NULL until a step needs it */
    ll_value bodies[IR_MAX_CPUS];               /* "ippp" (context, symbols, tensors) */
    ll_value run;                               /* as in tg_model_info */
    ll_value info;
} unit;

/* Writes the whole module. */
void emit_unit(unit *u);

void emit_tensor_table(unit *u);
void emit_sizes(unit *u);
void emit_reset(unit *u);
void emit_bodies(unit *u);
/* "ippp" (context, symbols, the tensors that it passes) */
ll_value emit_custom_call(unit *u, const ir_node *call);
void emit_entries(unit *u);
void emit_info(unit *u);
void emit_init(unit *u);

/* The state's part in a call, for a function whose first parameter is the context. `symbols` has a
 * word for each of the context's. */
ll_value state_address(ll *l, int64_t offset);
/* Refuses a state that is spoilt, and puts the lengths among the symbols. */
void state_begin_call(unit *u, ll_value symbols);
void state_check_room(unit *u, ll_value symbols);
/* Returns `status` if it is a failure. Otherwise the lengths become the next ones, in both places.
 */
void state_end_call(unit *u, ll_value symbols, ll_value status);

/* Starts the function NAME`suffix`, in instructions that every CPU of the platform has. */
ll_value unit_function(unit *u, const char *suffix, const char *signature);
ll_value unit_function_of_type(unit *u, const char *suffix, LLVMTypeRef type);
/* Where symbols are read from the array `dims`. It remembers nothing yet. */
ll_dim_scope unit_scope(unit *u, ll_value dims);
/* Writes the values to the array `words`, reading symbols from the array `dims`. */
void store_dims(unit *u, ll_value words, dim_sequence values, ll_value dims);
ll_value guard_fails(unit *u, const ir_guard *guard, const ll_dim_scope *scope);
/* `message` after the node's name. The file's is left out, so that it cannot change the object. */
ll_value detail_text(unit *u, const ir_origin *origin, const char *message);
ll_value is_failure(ll *l, ll_value status);
/* Returns the status from a function whose first parameter is the context, leaving the detail. */
void fail_call(unit *u, tg_status status, ll_value detail);
void fail_call_if(unit *u, ll_value condition, tg_status status, ll_value detail);

/* A field of the context, in such a function. It lies alike on every target. */
#define CONTEXT_GET(l, field, letter)                                                              \
    ll_get(l, ll_parameter(l, 0), offsetof(tg_context, field), letter)
#define CONTEXT_SET(l, field, x) ll_set(l, ll_parameter(l, 0), offsetof(tg_context, field), x)

/* Offsets in arrays of i64 and of pointers. */
#define WORD(index) ((size_t)(index) * sizeof(int64_t))
#define POINTER(l, index) ((size_t)(index) * (size_t)ll_pointer_bytes(l))
/* The size of a tg_tensor_info on the target. */
#define TENSOR_INFO_BYTES(l) ((int64_t)(POINTER(l, 3) + 2 * sizeof(int32_t)))

#endif
