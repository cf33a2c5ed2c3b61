/* Builds a model in memory, one operator at a time. Valid C99 and C++.
 *
 *     tg_builder *b = tg_builder_create();
 *     tg_value x = tg_input(b, "x", TG_F32, "batch, 6");
 *     tg_value w = tg_constant(b, "w", TG_F32, "6, 4", weights);
 *     tg_output(b, "y", tg_relu(b, tg_matmul(b, x, w)));
 *     tg_model *model;
 *     if (tg_builder_finish(b, &model) != TG_OK)
 *         puts(tg_builder_error(b));
 *     tg_builder_destroy(b);
 *
 * Operators are ONNX's at opset 23. A call that fails returns a poisoned value, later calls do
 * nothing, and the builder keeps the first error, so only tg_builder_finish needs checking. Every
 * argument is copied. A builder serves one thread at a time. */
#ifndef TGCC_BUILDER_H
#define TGCC_BUILDER_H

#include <tgcc/runtime.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define TG_PRINTF_LIKE __attribute__((format(printf, 2, 3)))
#else
#define TG_PRINTF_LIKE
#endif

typedef struct tg_builder tg_builder;
/* A whole model, for <tgcc/compile.h> to save or compile. */
typedef struct tg_model tg_model;
/* A tensor in the model being built. NULL skips an optional operand. */
typedef const struct tg_value_node *tg_value;
/* A finished branch or loop body. */
typedef const struct tg_body_node *tg_body;

/* NULL when memory runs out; every function takes that as a builder that has failed. */
tg_builder *tg_builder_create(void);
/* Checks the model, and gives it to the caller, or NULL. The builder takes no more calls. Shapes
 * that wait on an input to be bound, or a dimension to be fixed, are checked when it is compiled.
 */
tg_status tg_builder_finish(tg_builder *b, tg_model **result);
/* The first error, or NULL. It lasts as long as the builder. */
const char *tg_builder_error(const tg_builder *b);
void tg_builder_destroy(tg_builder *b);
void tg_model_destroy(tg_model *m);

/* A shape is a list of sizes and names of symbolic dimensions: "batch, 3, 224, 224". A scalar's is
 * "". A constant's has only sizes, its data is dense and row-major, and its name may be NULL. */
tg_value tg_input(tg_builder *b, const char *name, tg_dtype dtype, const char *shape);
tg_value tg_constant(tg_builder *b, const char *name, tg_dtype dtype, const char *shape,
                     const void *data);
tg_value tg_scalar(tg_builder *b, tg_dtype dtype, double number);
/* Maps a .safetensors file, which must not be rewritten in place while the model lasts. tg_weight
 * then gives a tensor of any opened file as a constant, with its own name and dtype, uncopied. */
void tg_open_weights(tg_builder *b, const char *path);
tg_value tg_weight(tg_builder *b, const char *name);
/* A scalar that takes the dtype of the operands beside it, or else is an f64. */
tg_value tg_number(tg_builder *b, double number);
/* A constant with one value throughout, and an n by n identity matrix. */
tg_value tg_full(tg_builder *b, tg_dtype dtype, const char *shape, double number);
tg_value tg_eye(tg_builder *b, tg_dtype dtype, int64_t n);
/* Text for a name or a shape, as printf would make it. It lasts as long as the builder. */
const char *tg_format(tg_builder *b, const char *format, ...) TG_PRINTF_LIKE;
void tg_output(tg_builder *b, const char *name, tg_value x);
/* Makes `next` an output of that name, which the context keeps as the `input` of the next call. The
 * state starts as `initial`, a constant; if that is NULL, as zeros, or empty where an axis grows.
 */
void tg_state(tg_builder *b, tg_value input, const char *name, tg_value next, tg_value initial);
/* A state in fewer words. It starts as `initial`, which is dense and row-major, or as zeros if that
 * is NULL. It has one value throughout a call; tg_assign gives it that of the next call. */
tg_value tg_variable(tg_builder *b, const char *name, tg_dtype dtype, const char *shape,
                     const void *initial);
void tg_assign(tg_builder *b, tg_value variable, tg_value next);

/* Any operator. Attributes are set on the value that it returns, at any time before finishing; so
 * is a constant operand, under its ONNX name. Each setter returns `x`. */
tg_value tg_op(tg_builder *b, const char *op, int n_operands, const tg_value *operands);
/* Result `index` of the operator that made x, which is itself result 0. */
tg_value tg_result(tg_builder *b, tg_value x, int index);
tg_value tg_set_int(tg_builder *b, tg_value x, const char *attribute, int64_t number);
tg_value tg_set_ints(tg_builder *b, tg_value x, const char *attribute, int count,
                     const int64_t *numbers);
tg_value tg_set_float(tg_builder *b, tg_value x, const char *attribute, double number);
tg_value tg_set_floats(tg_builder *b, tg_value x, const char *attribute, int count,
                       const double *numbers);
tg_value tg_set_string(tg_builder *b, tg_value x, const char *attribute, const char *string);
tg_value tg_set_strings(tg_builder *b, tg_value x, const char *attribute, int count,
                        const char *const *strings);
tg_value tg_set_body(tg_builder *b, tg_value x, const char *attribute, tg_body inner);
/* What messages, profiles and saved models call x. */
tg_value tg_set_name(tg_builder *b, tg_value x, const char *name);

/* Operators made between begin and end belong to the body, and may use any value from outside it.
 * Bodies nest. Parameters take their types from the operator that runs the body. */
void tg_body_begin(tg_builder *b);
tg_value tg_body_parameter(tg_builder *b);
tg_body tg_body_end(tg_builder *b, int n_results, const tg_value *results);
/* The bodies have no parameters. */
tg_value tg_if(tg_builder *b, tg_value condition, tg_body then_body, tg_body else_body);
/* The body maps (i64 iteration, bool go, carried..) to (go, carried..), and the results are the
 * last carried values. Either of trip_count and go may be NULL. */
tg_value tg_loop(tg_builder *b, tg_value trip_count, tg_value go, int n_carried,
                 const tg_value *carried, tg_body inner);

/* Runs a finished model on `arguments`, one for each of its inputs but its states. The results are
 * its outputs but its states, of which each call gets a set of its own. The model is copied, once
 * however often it is called, and its operators fuse with those around the call. */
tg_value tg_call(tg_builder *b, const tg_model *m, int n_arguments, const tg_value *arguments);
/* The result of a call that is the called model's output of this name. */
tg_value tg_call_output(tg_builder *b, tg_value call, const char *name);

/* A function of the user's, which returns 0 unless it fails. Tensor i of its signature is dense and
 * row-major at tensors[i], and has the extents shapes[i]. */
typedef int tg_custom_function(void *const *tensors, const int64_t *const *shapes);
/* Calls the tg_custom_function of that name. The signature lists the operands and then the new
 * results: "read f32[n, 3], update f32[n], write i64[2*n]". The results are the updated operands,
 * and then the written tensors. Set the body "jvp" or "vjp" on the result for a derivative. */
tg_value tg_custom(tg_builder *b, const char *function, const char *signature, int n_operands,
                   const tg_value *operands);
/* x as it was in a context's first call, or in the first after a reset. Only that call computes it.
 */
tg_value tg_cached(tg_builder *b, tg_value x);

/* Short forms of tg_op. Elementwise operands broadcast as in NumPy. */
tg_value tg_unary(tg_builder *b, const char *op, tg_value x);
tg_value tg_binary(tg_builder *b, const char *op, tg_value x, tg_value y);
tg_value tg_add(tg_builder *b, tg_value x, tg_value y);
tg_value tg_sub(tg_builder *b, tg_value x, tg_value y);
tg_value tg_mul(tg_builder *b, tg_value x, tg_value y);
tg_value tg_div(tg_builder *b, tg_value x, tg_value y);
tg_value tg_less(tg_builder *b, tg_value x, tg_value y);
tg_value tg_greater(tg_builder *b, tg_value x, tg_value y);
tg_value tg_equal(tg_builder *b, tg_value x, tg_value y);
tg_value tg_max(tg_builder *b, tg_value x, tg_value y);
tg_value tg_min(tg_builder *b, tg_value x, tg_value y);
tg_value tg_pow(tg_builder *b, tg_value x, tg_value y);
/* x * factor, and x + amount. */
tg_value tg_scale(tg_builder *b, tg_value x, double factor);
tg_value tg_shift(tg_builder *b, tg_value x, double amount);
tg_value tg_where(tg_builder *b, tg_value condition, tg_value x, tg_value y);
tg_value tg_neg(tg_builder *b, tg_value x);
tg_value tg_abs(tg_builder *b, tg_value x);
tg_value tg_square(tg_builder *b, tg_value x);
tg_value tg_log(tg_builder *b, tg_value x);
tg_value tg_sin(tg_builder *b, tg_value x);
tg_value tg_cos(tg_builder *b, tg_value x);
tg_value tg_exp(tg_builder *b, tg_value x);
tg_value tg_sqrt(tg_builder *b, tg_value x);
tg_value tg_tanh(tg_builder *b, tg_value x);
tg_value tg_sigmoid(tg_builder *b, tg_value x);
tg_value tg_relu(tg_builder *b, tg_value x);
tg_value tg_gelu(tg_builder *b, tg_value x);
tg_value tg_cast(tg_builder *b, tg_value x, tg_dtype dtype);
tg_value tg_matmul(tg_builder *b, tg_value x, tg_value y);
/* x with its last two axes swapped. */
tg_value tg_matrix_transpose(tg_builder *b, tg_value x);
tg_value tg_einsum(tg_builder *b, const char *equation, int count, const tg_value *operands);
/* `bias` may be NULL. Set "strides", "pads", "dilations" and "group" on the result. */
tg_value tg_conv(tg_builder *b, tg_value x, tg_value weights, tg_value bias);
tg_value tg_softmax(tg_builder *b, tg_value x, int axis);
/* Over the last axis. `bias` may be NULL. */
tg_value tg_layer_norm(tg_builder *b, tg_value x, tg_value scale, tg_value bias, double epsilon);
/* `op` is "ReduceSum", "ReduceMean", "ReduceMax" or the like. The axis stays, with extent 1. */
tg_value tg_reduce(tg_builder *b, const char *op, tg_value x, int axis);
/* Over all axes, to a scalar. tg_dot is the sum of x * y. */
tg_value tg_sum(tg_builder *b, tg_value x);
tg_value tg_mean(tg_builder *b, tg_value x);
tg_value tg_dot(tg_builder *b, tg_value x, tg_value y);
/* [start, end) along an axis, and one index without that axis. Negative ones count from the end,
 * and an `end` of TG_END is the end itself. */
#define TG_END INT64_MAX
tg_value tg_slice(tg_builder *b, tg_value x, int axis, int64_t start, int64_t end);
tg_value tg_index(tg_builder *b, tg_value x, int axis, int64_t index);
/* With a new axis of extent 1. */
tg_value tg_unsqueeze(tg_builder *b, tg_value x, int axis);
/* An extent of 0 copies x's, and one of -1 takes what is left. */
tg_value tg_reshape(tg_builder *b, tg_value x, int rank, const int64_t *shape);
tg_value tg_transpose(tg_builder *b, tg_value x, int rank, const int64_t *perm);
tg_value tg_concat(tg_builder *b, int count, const tg_value *parts, int axis);
tg_value tg_gather(tg_builder *b, tg_value x, tg_value indices, int axis);

/* Linear algebra, on the last two axes. The factor is the lower one. */
tg_value tg_cholesky(tg_builder *b, tg_value a);
/* With a's lower triangle, or its conjugate transpose. Set "upper" or "unit_diagonal" on the
 * result. */
tg_value tg_triangular_solve(tg_builder *b, tg_value a, tg_value y, int transposed);
tg_value tg_solve(tg_builder *b, tg_value a, tg_value y);
tg_value tg_inverse(tg_builder *b, tg_value a);
tg_value tg_det(tg_builder *b, tg_value a);

/* Complex numbers. The transforms run along the last axis; set "axis", "n" or "norm" on the result.
 */
tg_value tg_complex(tg_builder *b, tg_value real, tg_value imaginary);
tg_value tg_real(tg_builder *b, tg_value x);
tg_value tg_imag(tg_builder *b, tg_value x);
tg_value tg_conj(tg_builder *b, tg_value x);
tg_value tg_fft(tg_builder *b, tg_value x);
tg_value tg_ifft(tg_builder *b, tg_value x);
tg_value tg_rfft(tg_builder *b, tg_value x);
tg_value tg_irfft(tg_builder *b, tg_value x);

#ifdef __cplusplus
}
#endif

#endif
