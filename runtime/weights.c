/* External weights: a file is checked against its own header once, here, and a context then only
 * compares that header with the one that its model was compiled for. */
#include "os.h"

#include "abi.h"

#include <string.h>

/* The cheap checks come first, and tell a user most. */
static tg_status check_file(const char *file, size_t size)
{
    tgrt_weights_header found, sound = tgrt_weights_header_for(NULL, 0);
    size_t opening = offsetof(tgrt_weights_header, bytes);
    if (size && memcmp(file, &sound, size < opening ? size : opening) != 0)
        return TG_ERROR_FORMAT;
    if (size < sizeof found)
        return TG_ERROR_TRUNCATED;
    memcpy(&found, file, sizeof found);
    if (size - sizeof found < found.bytes)
        return TG_ERROR_TRUNCATED;
    sound = tgrt_weights_header_for(file + sizeof found, size - sizeof found);
    return memcmp(&found, &sound, sizeof found) == 0 ? TG_OK : TG_ERROR_DAMAGED;
}

tg_status tg_weights_from_memory(const void *data, size_t size, tg_weights *weights)
{
    if (weights)
        *weights = (tg_weights){0};
    if (!weights || (size && !data) || (uintptr_t)data % TG_WEIGHTS_ALIGNMENT)
        return TG_ERROR_ARGUMENT;
    tg_status status = check_file(data, size);
    if (status == TG_OK)
        weights->file = data;
    return status;
}

tg_status tg_weights_open(const char *path, tg_weights *weights)
{
    if (weights)
        *weights = (tg_weights){0};
    if (!path || !weights)
        return TG_ERROR_ARGUMENT;
    const void *data;
    size_t size;
    if (!tgrt_map(path, &data, &size))
        return TGRT_HAS_OS ? TG_ERROR_FILE : TG_ERROR_NO_OS;
    tg_status status = tg_weights_from_memory(data, size, weights);
    if (status == TG_OK)
        weights->mapped_bytes = size;
    else if (size)
        tgrt_unmap(data, size);
    return status;
}

void tg_weights_close(tg_weights *weights)
{
    if (!weights)
        return;
    if (weights->mapped_bytes)
        tgrt_unmap(weights->file, weights->mapped_bytes);
    *weights = (tg_weights){0};
}
