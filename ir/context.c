/* Recording errors and putting them into words, and reporting progress. */
#include "ir/context.h"

#include "ir/text.h"

bool ir_vfail(ir_context *cx, const ir_origin *origin, const char *format, va_list args)
{
    ir_error error = {.message = arena_vprintf(&cx->arena, format, args)};
    if (origin)
        error.origin = *origin;
    PUSH(&cx->arena, cx->errors, error);
    return false;
}

bool ir_fail(ir_context *cx, const ir_origin *origin, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ir_vfail(cx, origin, format, args);
    va_end(args);
    return false;
}

bool ir_bug(ir_context *cx, const ir_origin *origin, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ir_vfail(cx, origin, format, args);
    va_end(args);
    cx->errors.at[cx->errors.count - 1].internal = true;
    return false;
}

const char *ir_error_text(ir_context *cx, const ir_error *error)
{
    arena *a = &cx->arena;
    const ir_origin *at = &error->origin;
    const char *text = error->message;
    if (error->internal)
        text = arena_printf(a, "internal error: %s; please report it, with the model", text);
    if (at->node && at->op)
        text = arena_printf(a, "node '%s' (%s): %s", at->node, at->op, text);
    else if (at->node)
        text = arena_printf(a, "node '%s': %s", at->node, text);
    if (at->file && at->line)
        text = arena_printf(a, "%s:%d: %s", at->file, at->line, text);
    else if (at->file)
        text = arena_printf(a, "%s: %s", at->file, text);
    return text_printable(a, text);
}

void ir_progress(const ir_context *cx, const char *stage, int done, int total)
{
    if (cx->watch)
        cx->watch(cx->watch_user, stage, done, total);
}

void ir_stage(const ir_context *cx, const char *stage)
{
    ir_progress(cx, stage, 0, 0);
}

void ir_pause(const ir_context *cx)
{
    ir_stage(cx, NULL);
}
