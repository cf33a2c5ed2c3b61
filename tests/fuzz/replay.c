/* Stands in for libFuzzer in an ordinary build: runs a target on each file that is named. */
#include "tests/fuzz/harness.h"

#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
{
    (void)data;
    (void)room;
    return size;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        fuzz_require(file && fseek(file, 0, SEEK_END) == 0, "the file can be opened");
        size_t size = (size_t)ftell(file);
        uint8_t *data = malloc(MAX(size, 1));
        fuzz_require(fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, size, file) == size,
                     "the file can be read");
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return EXIT_SUCCESS;
}
