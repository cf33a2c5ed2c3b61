/* What the code around the kernels needs from LLVM beyond codegen/ll.h: constant data, exported
 * symbols, pointers as values, the stack, a lock, and ways out of a function. */
#ifndef CODEGEN_LL_MODULE_H
#define CODEGEN_LL_MODULE_H

#include "codegen/ll.h"

/* One letter for the result and then for each parameter: v(oid), p(ointer), i(32), l (i64) or
 * z (size_t). */
LLVMTypeRef ll_signature(ll *l, const char *letters);
ll_value ll_parameter(ll *l, int index);
/* One of type z, as a u64. */
ll_value ll_size_parameter(ll *l, int index);
/* As ll_signature, for a function that takes any number of pointers after more than fit in
 * registers. Every ABI lays those side by side on the stack, whether or not the caller declares
 * them, and ll_further_pointers gives their address. Only in a function's first block. */
LLVMTypeRef ll_open_signature(ll *l, const char *letters);
ll_value ll_further_pointers(ll *l);
/* Has LLVM spend little time on the function being written, whose speed hardly matters.
 */
void ll_compile_hastily(ll *l);
/* Where the writing stands, to come back to after another function. */
typedef struct ll_bookmark {
    ll_value function;
    const ir_cpu *cpu;
    LLVMBasicBlockRef block;
} ll_bookmark;
ll_bookmark ll_pause(ll *l);
void ll_resume(ll *l, ll_bookmark place);
/* Lets the linker see a function or a global; other shared libraries too, unless `hidden`. */
void ll_export(ll_value global, bool hidden);
/* A function that the linker is to find. */
ll_value ll_import(ll *l, const char *name, const char *signature);

/* `fields` laid out as C lays out a struct of them. */
ll_value ll_struct(ll *l, int count, ll_value *fields);
/* Each gives the address of read-only data. */
ll_value ll_string(ll *l, const char *text);
/* Of a struct. `name` may be NULL. */
ll_value ll_record(ll *l, const char *name, int count, ll_value *fields);
/* `size` bytes, or zeros if `data` is NULL, in a section of their own unless that is NULL. */
ll_value ll_section(ll *l, const char *section, const void *data, size_t size, int alignment);

ll_value ll_int32(ll *l, int32_t value);
ll_value ll_null(ll *l);
/* A pointer as an i64, and memory of this process as a pointer. */
ll_value ll_address(ll *l, ll_value pointer);
ll_value ll_own_pointer(ll *l, const void *memory);
ll_value ll_is_null(ll *l, ll_value pointer);

/* The field `offset` bytes into a struct, of the type that the letter names in a signature. */
ll_value ll_get(ll *l, ll_value record, size_t offset, char letter);
void ll_set(ll *l, ll_value record, size_t offset, ll_value x);
void ll_zero(ll *l, ll_value address, int64_t size);
void ll_move(ll *l, ll_value to, ll_value from, int64_t size);
/* Bytes from this process, by way of read-only data. */
void ll_copy(ll *l, ll_value address, const void *data, int64_t size);
/* Room for `count` pointers or i64. Only in a function's first block. */
ll_value ll_stack(ll *l, int count);
/* On an i32 that is 0 when free. The first gives whether it was taken already. */
ll_value ll_try_lock(ll *l, ll_value address);
void ll_unlock(ll *l, ll_value address);

/* A return from the middle of a function. */
void ll_leave(ll *l, ll_value result);
void ll_leave_if(ll *l, ll_value condition, ll_value result);

/* Calls with floats rounded to nearest and subnormals kept, and then restores the caller's mode.
 * `words` is room for two on the stack. */
ll_value ll_call_in_ieee_mode(ll *l, ll_value function, ll_value *arguments, ll_value words);
/* For a finished module whose pointers have 32 bits. */
void ll_narrow_indices(ll *l);

#endif
