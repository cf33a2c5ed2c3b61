/* Structured control flow, in the shape that LLVM's back end likes: a loop is tested at the bottom,
 * behind a guard, and values travel in phis. */
#include "codegen/ll_internal.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* The weight of a rare branch's other side; the one that clang gives to __builtin_expect. */
enum { USUAL_WEIGHT = 2000 };

static LLVMBasicBlockRef new_block(ll *l)
{
    return LLVMAppendBasicBlockInContext(l->context, l->function, "");
}

static LLVMBasicBlockRef here(ll *l)
{
    return LLVMGetInsertBlock(l->builder);
}

/* Keeps the blocks in the order in which they are written. */
static void enter(ll *l, LLVMBasicBlockRef block)
{
    LLVMMoveBasicBlockAfter(block, here(l));
    LLVMPositionBuilderAtEnd(l->builder, block);
}

static ll_value *copy_values(ll *l, int count, const ll_value *values)
{
    ll_value *copy = NEW_ARRAY(&l->cx->arena, ll_value, count);
    for (int i = 0; i < count; i++)
        copy[i] = values[i];
    return copy;
}

static ll_value new_phi(ll *l, ll_value x, LLVMBasicBlockRef from)
{
    ll_value phi = LLVMBuildPhi(l->builder, LLVMTypeOf(x), "");
    LLVMAddIncoming(phi, &x, &from, 1);
    return phi;
}

/* A scalar may take the place of a vector. */
static void match_lanes(ll *l, int count, ll_value *values, const ll_value *like)
{
    for (int i = 0; i < count; i++)
        values[i] = ll_splat(l, values[i], ll_lanes(like[i]));
}

static LLVMMetadataRef metadata_string(ll *l, const char *text)
{
    return LLVMMDStringInContext2(l->context, text, strlen(text));
}

static void attach(ll *l, ll_value instruction, const char *kind, LLVMMetadataRef node)
{
    unsigned id = LLVMGetMDKindIDInContext(l->context, kind, (unsigned)strlen(kind));
    LLVMSetMetadata(instruction, id, LLVMMetadataAsValue(l->context, node));
}

static void mark_rare(ll *l, ll_value jump)
{
    LLVMMetadataRef parts[] = {metadata_string(l, "branch_weights"),
                               LLVMValueAsMetadata(ll_constant(l, IR_I32, 1)),
                               LLVMValueAsMetadata(ll_constant(l, IR_I32, USUAL_WEIGHT))};
    attach(l, jump, "prof", LLVMMDNodeInContext2(l->context, parts, COUNT_OF(parts)));
}

/* A loop's metadata must begin with a reference to itself. */
static void forbid_unrolling(ll *l, ll_value jump)
{
    LLVMMetadataRef name = metadata_string(l, "llvm.loop.unroll.disable");
    LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(l->context, NULL, 0),
                               LLVMMDNodeInContext2(l->context, &name, 1)};
    LLVMMetadataRef node = LLVMMDNodeInContext2(l->context, parts, COUNT_OF(parts));
    LLVMMetadataReplaceAllUsesWith(parts[0], node);
    attach(l, jump, "llvm.loop", node);
}

ll_branch ll_if_begin(ll *l, ll_value condition, ll_odds odds, int count, ll_value *carried)
{
    ll_branch branch = {.count = count, .carried = carried};
    if (ll_is_always(condition, true))
        return branch;
    LLVMBasicBlockRef body = new_block(l);
    branch.initial = copy_values(l, count, carried);
    branch.before = here(l);
    branch.after = new_block(l);
    ll_value jump = LLVMBuildCondBr(l->builder, condition, body, branch.after);
    if (odds == LL_RARELY)
        mark_rare(l, jump);
    enter(l, body);
    return branch;
}

void ll_if_end(ll *l, ll_branch *branch)
{
    if (!branch->after)
        return;
    match_lanes(l, branch->count, branch->carried, branch->initial);
    LLVMBasicBlockRef last = here(l);
    LLVMBuildBr(l->builder, branch->after);
    enter(l, branch->after);
    for (int i = 0; i < branch->count; i++) {
        if (branch->carried[i] == branch->initial[i])
            continue;
        branch->carried[i] = new_phi(l, branch->carried[i], last);
        LLVMAddIncoming(branch->carried[i], &branch->initial[i], &branch->before, 1);
    }
}

ll_cycle ll_cycle_begin(ll *l, int count, ll_value *carried)
{
    LLVMBasicBlockRef before = here(l);
    LLVMBasicBlockRef top = new_block(l);
    LLVMBuildBr(l->builder, top);
    enter(l, top);
    for (int i = 0; i < count; i++)
        carried[i] = new_phi(l, carried[i], before);
    return (ll_cycle){count, carried, copy_values(l, count, carried), top};
}

void ll_cycle_end(ll *l, const ll_cycle *cycle, ll_value condition)
{
    match_lanes(l, cycle->count, cycle->carried, cycle->phis);
    LLVMBasicBlockRef last = here(l);
    LLVMBasicBlockRef after = new_block(l);
    for (int i = 0; i < cycle->count; i++)
        LLVMAddIncoming(cycle->phis[i], &cycle->carried[i], &last, 1);
    forbid_unrolling(l, LLVMBuildCondBr(l->builder, condition, cycle->top, after));
    enter(l, after);
}

struct ll_loop_state {
    ll_value end, step;
    int count;
    ll_value *carried; /* the caller's */
    ll_value *values;  /* the same, and then the index */
    ll_branch guard;
    ll_cycle cycle;
};

ll_loop ll_loop_begin(ll *l, ll_value begin, ll_value end, int64_t step, int count,
                      ll_value *carried)
{
    struct ll_loop_state *s = NEW(&l->cx->arena, struct ll_loop_state);
    ll_value *values = NEW_ARRAY(&l->cx->arena, ll_value, count + 1);
    for (int i = 0; i < count; i++)
        values[i] = carried[i];
    values[count] = begin;
    *s = (struct ll_loop_state){
        .end = end, .step = ll_int(l, step), .count = count, .carried = carried, .values = values};
    ll_value runs = ll_binary(l, IR_LT, IR_I64, begin, end);
    s->guard = ll_if_begin(l, runs, LL_EITHER_WAY, count + 1, values);
    s->cycle = ll_cycle_begin(l, count + 1, values);
    for (int i = 0; i < count; i++)
        carried[i] = values[i];
    return (ll_loop){values[count], s};
}

/* Where addresses have 32 bits, a short loop is counted in as many; see ll_narrow.c. */
static ll_value goes_on(ll *l, ll_value *index, ll_value end)
{
    bool is_short = LLVMIsAConstantInt(end) && LLVMConstIntGetSExtValue(end) < INT32_MAX / 2;
    if (ll_pointer_bytes(l) != sizeof(int32_t) || !is_short)
        return ll_binary(l, IR_LT, IR_I64, *index, end);
    ll_value low = ll_convert(l, IR_I64, IR_I32, *index);
    *index = ll_convert(l, IR_I32, IR_I64, low);
    return ll_binary(l, IR_LT, IR_I32, low, ll_convert(l, IR_I64, IR_I32, end));
}

void ll_loop_end(ll *l, ll_loop *loop)
{
    struct ll_loop_state *s = loop->state;
    ll_value *index = &s->values[s->count];
    for (int i = 0; i < s->count; i++)
        s->values[i] = s->carried[i];
    *index = LLVMBuildNSWAdd(l->builder, *index, s->step, "");
    ll_cycle_end(l, &s->cycle, goes_on(l, index, s->end));
    ll_if_end(l, &s->guard);
    for (int i = 0; i < s->count; i++)
        s->carried[i] = s->values[i];
    loop->index = *index;
}
