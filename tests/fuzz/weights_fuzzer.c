/* The file that --external-weights writes, as the runtime checks it. No fuzzer guesses a checksum,
 * so each input is tried as it is, and then as the weights behind a sound header. */
#include "tests/fuzz/harness.h"

#include "runtime/abi.h"

#include <stdlib.h>

static tg_status status_of(const void *data, size_t size)
{
    void *aligned = NULL;
    fuzz_require(posix_memalign(&aligned, TG_WEIGHTS_ALIGNMENT, MAX(size, 1)) == 0,
                 "memory suffices");
    tg_weights weights;
    tg_status status = tg_weights_from_memory(memcpy(aligned, data, size), size, &weights);
    fuzz_require((status == TG_OK) == (weights.file != NULL), "only a sound file gives a handle");
    tg_weights_close(&weights);
    free(aligned);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    status_of(data, size);

    size_t bytes = size - size % TGRT_CACHE_LINE;
    tgrt_weights_header header = tgrt_weights_header_for((const char *)data, bytes);
    size_t whole = sizeof header + bytes;
    uint8_t *file = memcpy(malloc(sizeof header + size), &header, sizeof header);
    memcpy(file + sizeof header, data, size);
    fuzz_require(status_of(file, whole) == TG_OK, "a sound file is taken");
    fuzz_require(size == bytes || status_of(file, sizeof header + size) == TG_ERROR_DAMAGED,
                 "a file with more at its end is refused");

    size_t at = (size_t)((header.identity[0] ^ size) % whole);
    fuzz_require(status_of(file, at) == TG_ERROR_TRUNCATED, "a file that is cut off is told so");
    file[at] ^= (uint8_t)(1U << size % 8);
    fuzz_require(status_of(file, whole) != TG_OK, "a file with any bit changed is refused");
    free(file);
    return 0;
}
