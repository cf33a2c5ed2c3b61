/* What one compilation owns: its memory, its dimension expressions, its errors, and whoever
 * watches its progress. */
#ifndef IR_CONTEXT_H
#define IR_CONTEXT_H

#include "ir/arena.h"
#include "ir/limits.h"
#include "ir/map.h"

#include <stdbool.h>
#include <stdint.h>

/* A place in the user's model. Any part may be missing. */
typedef struct ir_origin {
    const char *file;
    int line;
    const char *node; /* the user's name for the node */
    const char *op;   /* its operator, as the user spelt it */
} ir_origin;

typedef struct ir_error {
    ir_origin origin;
    const char *message; /* the cause, then the mend */
    bool internal;       /* a fault in tgcc rather than in the model */
} ir_error;

/* Told, on the compiling thread, that `done` of a stage's `total` steps are over. `total` is 0 for
 * a stage that cannot count its steps. `stage` is a string literal, or NULL for a pause in the
 * work. */
typedef void (*ir_watcher)(void *user, const char *stage, int done, int total);

/* A zeroed context is ready once arena.escape is set; arena_free ends it. */
typedef struct ir_context {
    arena arena;
    map dims, symbol_names;
    /* Before `dims`, which most look-ups then never reach. Its length is prime. */
    const struct dim_node *recent_constants[251];
    map functions; /* see ir/custom.h */
    int n_dims;
    int dim_attempts, dim_overflows;       /* see ir/dim_internal.h */
    uint64_t dim_walks;                    /* likewise */
    LIST(const struct dim_node *) symbols; /* in order of creation */
    LIST(int64_t) typical;                 /* a likely value of each symbol, for cost models */
    ir_costs costs;
    LIST(ir_error) errors;
    ir_watcher watch; /* may be NULL */
    void *watch_user;
    bool differentiates; /* the model takes a derivative somewhere */
} ir_context;

/* Each records an error and returns false. `origin` may be NULL. */
bool ir_fail(ir_context *cx, const ir_origin *origin, const char *format, ...) PRINTF_LIKE(3, 4);
bool ir_vfail(ir_context *cx, const ir_origin *origin, const char *format, va_list args)
    PRINTF_LIKE(3, 0);
bool ir_bug(ir_context *cx, const ir_origin *origin, const char *format, ...) PRINTF_LIKE(3, 4);

/* Each tells the watcher. Whoever is about to print pauses first, so that a display can make way.
 */
void ir_progress(const ir_context *cx, const char *stage, int done, int total);
void ir_stage(const ir_context *cx, const char *stage);
void ir_pause(const ir_context *cx);

/* "model.json:7: node 'y' (Add): message" */
const char *ir_error_text(ir_context *cx, const ir_error *error);

#endif
