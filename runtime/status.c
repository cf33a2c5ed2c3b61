/* Status codes in words. */
#include <tgcc/runtime.h>

const char *tg_status_message(tg_status status)
{
    switch (status) {
    case TG_OK: return "success";
    case TG_ERROR_ARGUMENT: return "an argument is null or makes no sense";
    case TG_ERROR_DIMENSION: return "a dimension is out of range or does not fit the others";
    case TG_ERROR_INDEX: return "an index is out of range";
    case TG_ERROR_OVERLAP: return "an output overlaps another argument";
    case TG_ERROR_MODEL: return "the context belongs to another model";
    case TG_ERROR_BUSY: return "the context is serving another call";
    case TG_ERROR_MEMORY: return "out of memory, or over the context's limit";
    case TG_ERROR_THREAD: return "a thread could not be started";
    case TG_ERROR_CPU: return "this CPU lacks instructions that the model was compiled to use";
    case TG_ERROR_ABI: return "the model and the runtime come from different versions of tgcc";
    case TG_ERROR_FULL: return "a growing state is full";
    case TG_ERROR_STATE: return "an earlier call failed while it changed the state; reset that";
    case TG_ERROR_CUSTOM: return "a custom operator failed";
    case TG_ERROR_WEIGHTS:
        return "these weights are not this model's; use the file that tgcc wrote with its object";
    case TG_ERROR_NO_WEIGHTS:
        return "the model has external weights; give them in tg_context_options.weights";
    case TG_ERROR_FILE: return "the weights file is missing, unreadable or too large to map";
    case TG_ERROR_FORMAT: return "this is not a .weights file from this version of tgcc";
    case TG_ERROR_TRUNCATED: return "the weights file is cut short; copy it again";
    case TG_ERROR_DAMAGED: return "the weights file is damaged; copy it again";
    case TG_ERROR_NO_OS:
        return "with no operating system, give an allocator, an executor or weights in memory";
    }
    return "unknown status";
}
