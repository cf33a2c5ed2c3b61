/* The one layer over LLVM's instruction builder: types, arithmetic, memory and structured control
 * flow. A value with one lane is a scalar. Bools are i1 in registers and bytes in memory, and f16
 * and bf16 are i16. Sizes and indices are i64. */
#ifndef CODEGEN_LL_H
#define CODEGEN_LL_H

#include "ir/graph.h"
#include "ir/target.h"

#include <llvm-c/Core.h>

typedef LLVMValueRef ll_value;

typedef struct ll {
    ir_context *cx;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    const ir_platform *platform;
    ll_value function; /* being written */
    const ir_cpu *cpu; /* that it is for */
    bool exact;        /* an FMA is rounded once, and subnormals are kept, whatever that costs */
} ll;

/* An empty module, which the arena disposes of. */
ll *ll_create(ir_context *cx, const char *name, const ir_platform *platform);
/* Starts an internal function for `cpu`, and moves to its first block. */
ll_value ll_function(ll *l, const char *name, LLVMTypeRef type, const ir_cpu *cpu);
ll_value ll_call(ll *l, LLVMTypeRef type, ll_value callee, ll_value *arguments);
/* The same for a function of this module, which knows its type. */
ll_value ll_call_declared(ll *l, ll_value function, ll_value *arguments);
void ll_return(ll *l, ll_value result); /* NULL for none */

LLVMTypeRef ll_type(ll *l, ir_dtype dtype, int lanes);
LLVMTypeRef ll_pointer_type(ll *l);
int ll_pointer_bytes(const ll *l);
int ll_lanes(ll_value x);

ll_value ll_constant(ll *l, ir_dtype dtype, ir_bits bits);
ll_value ll_int(ll *l, int64_t value);
/* 0, 1, .. lanes - 1 */
ll_value ll_lane_numbers(ll *l, ir_dtype dtype, int lanes);
/* A scalar in every lane; a vector is returned as it is. */
ll_value ll_splat(ll *l, ll_value x, int lanes);
ll_value ll_extract(ll *l, ll_value x, int lane);
/* Lane i of the result is lane picks[i] of x followed by y, which has as many lanes or is NULL. */
ll_value ll_shuffle(ll *l, ll_value x, ll_value y, int lanes, const int *picks);
/* Whether any lane of a bool is true. */
ll_value ll_any(ll *l, ll_value x);

/* An elementwise primitive, exactly as the interpreter computes it. `from` is the dtype of the last
 * operand and `to` that of the result. Scalars among vectors are splat. */
ll_value ll_elementwise(ll *l, ir_op op, ir_dtype from, ir_dtype to, const ll_value *operands);
/* The same for two operands of `dtype`. */
ll_value ll_binary(ll *l, ir_op op, ir_dtype dtype, ll_value x, ll_value y);
ll_value ll_convert(ll *l, ir_dtype from, ir_dtype to, ll_value x);
ll_value ll_bitcast(ll *l, ir_dtype from, ir_dtype to, ll_value x);
ll_value ll_select(ll *l, ir_dtype dtype, ll_value condition, ll_value x, ll_value y);
ll_value ll_not(ll *l, ll_value condition);
/* Lets LLVM fuse x, if it is a floating-point sum or product, with another that is so marked. */
ll_value ll_allow_fusing(ll_value x);

/* The value of a dim. `atom` gives that of each symbol, index and datum, as an i64 of any number of
 * lanes. `known`, unless NULL, remembers subexpressions, and is the caller's to drop once their
 * block no longer dominates. */
typedef struct ll_dim_scope {
    ll_value (*atom)(dim atom, void *user);
    void *user;
    map *known;
} ll_dim_scope;
ll_value ll_dim(ll *l, dim d, const ll_dim_scope *scope);

/* The address `elements` further on; a vector of offsets gives a vector of addresses. */
ll_value ll_offset(ll *l, ll_value pointer, ir_dtype dtype, ll_value elements);
/* Consecutive elements from one address, or one each from a vector of addresses, with only the
 * element's alignment. Lanes that `mask` turns off touch no memory and load 0; NULL is all on. */
ll_value ll_load(ll *l, ll_value address, ir_dtype dtype, int lanes, ll_value mask);
void ll_store(ll *l, ll_value address, ir_dtype dtype, ll_value x, ll_value mask);
ll_value ll_load_pointer(ll *l, ll_value array, int index);
/* An i32 store that may race with others of the same value. */
void ll_store_shared(ll *l, ll_value address, int32_t value);
/* For reading, into L2. Any address is safe. */
void ll_prefetch(ll *l, ll_value address);

/* for (index = begin; index < end; index += step), with `count` values carried round it. `begin`
 * is not negative. Between the two calls `carried` holds this turn's values, which the caller
 * replaces by the next turn's; afterwards it holds the final ones, and `index` the first that did
 * not run. */
typedef struct ll_loop {
    ll_value index;
    struct ll_loop_state *state;
} ll_loop;
ll_loop ll_loop_begin(ll *l, ll_value begin, ll_value end, int64_t step, int count,
                      ll_value *carried);
void ll_loop_end(ll *l, ll_loop *loop);

/* do { .. } while (condition). Between the calls `carried` is as in ll_loop. */
typedef struct ll_cycle {
    int count;
    ll_value *carried, *phis;
    LLVMBasicBlockRef top;
} ll_cycle;
ll_cycle ll_cycle_begin(ll *l, int count, ll_value *carried);
void ll_cycle_end(ll *l, const ll_cycle *cycle, ll_value condition);

/* if (condition) { .. }, with `count` values that the body may replace, as in a loop. */
typedef struct ll_branch {
    int count;
    ll_value *carried, *initial;
    LLVMBasicBlockRef before, after;
} ll_branch;
typedef enum ll_odds { LL_EITHER_WAY, LL_RARELY } ll_odds;
ll_branch ll_if_begin(ll *l, ll_value condition, ll_odds odds, int count, ll_value *carried);
void ll_if_end(ll *l, ll_branch *branch);

#endif
