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
    }
    return "unknown status";
}
