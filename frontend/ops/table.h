/* The operator table: each operator's signature, and the function that expands it. */
#ifndef FRONTEND_OPS_TABLE_H
#define FRONTEND_OPS_TABLE_H

#include "frontend/model.h"

typedef struct op_call op_call;

/* Under the last two, f16 and bf16 operands arrive as f32, and results are rounded back once. */
typedef enum op_takes {
    AS_GIVEN,
    NUMBERS,
    FLOATS, /* the first operand must be a float, or complex */
} op_takes;

enum { ANY_COUNT = -1 };

typedef struct op_row {
    const char *name; /* outside the default domain, "domain::name" */
    /* ONNX's names, in order: "X W B?". After a name, ? makes it optional and * repeats it. An
     * operand given as an attribute takes the dtype of the others, unless # gives it its own.
     * ~ lets it be complex, and @ that, a sequence or an optional value. */
    const char *operands;
    const char *attributes; /* "axis keepdims"; ! marks a required one */
    int results;            /* the most that it has, or ANY_COUNT */
    op_takes takes;
    /* Returns the first result, and stores any others in the call. */
    ir_value (*expand)(op_call *c);
    int variant; /* tells apart the rows that share a function */
} op_row;

typedef struct op_family {
    const char *title;
    const op_row *rows;
    int count;
} op_family;

#define OP_FAMILY(name, title) const op_family name = {title, rows, COUNT_OF(rows)}

extern const op_family op_arithmetic, op_activations, op_shapes, op_slices, op_indexing,
    op_reductions, op_norms, op_products, op_windows, op_sampling, op_attention, op_recurrent,
    op_control, op_quantization, op_losses, op_selection, op_signal, op_packing, op_ml,
    op_sequences, op_linear_algebra, op_derivatives, op_complex_numbers, op_quantized, op_extension;

/* Ends with NULL. */
extern const op_family *const op_families[];

/* One name in a row's operands or attributes. */
typedef struct op_word {
    const char *name;
    bool optional, repeated, required, own_dtype, any_kind, may_be_complex;
} op_word;

typedef LIST(op_word) op_words;

/* A row with its words parsed. */
typedef struct op_signature {
    const op_row *row;
    op_words operands, attributes;
} op_signature;

op_signature op_parse_row(arena *a, const op_row *row);
/* The word's place, or -1. */
int op_find_word(const op_words *words, const char *name);

/* NULL for an operator that tgcc lacks. */
const op_row *op_find(const char *name);
/* What to tell a user about one: why it is left out, or the nearest name. */
const char *op_advice(arena *a, const char *name);

/* ONNX's operators that have no row, by reason. Ends with a NULL reason. */
typedef struct op_refusal {
    const char *reason, *names;
} op_refusal;

extern const op_refusal op_refusals[];

#endif
