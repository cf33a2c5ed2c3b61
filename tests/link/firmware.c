/* Two models, one with a loop and a branch, in static buffers and with no runtime. */
#include "affine.h"
#include "collatz.h"
#include "expect.h"

static char affine_buffer[AFFINE_INIT_SIZE] __attribute__((aligned(AFFINE_INIT_ALIGNMENT)));
static char collatz_buffer[COLLATZ_INIT_SIZE] __attribute__((aligned(COLLATZ_INIT_ALIGNMENT)));

int main(void)
{
    tg_context *affine, *collatz;
    EXPECT(collatz_init(collatz_buffer + 1, sizeof collatz_buffer, &collatz) == TG_ERROR_ARGUMENT);
    EXPECT(collatz_init(collatz_buffer, sizeof collatz_buffer - 1, &collatz) == TG_ERROR_MEMORY);
    EXPECT(collatz == NULL);
    memset(collatz_buffer, 0xff, sizeof collatz_buffer);
    EXPECT(collatz_init(collatz_buffer, sizeof collatz_buffer, &collatz) == TG_OK);
    EXPECT(affine_init(affine_buffer, sizeof affine_buffer, &affine) == TG_OK);

    static const int64_t cases[][2] = {{1, 0}, {2, 1}, {6, 8}, {27, 111}};
    int64_t steps;
    for (int i = 0; i < 4; i++)
        EXPECT(collatz_run(collatz, &cases[i][0], &steps) == TG_OK && steps == cases[i][1]);
    EXPECT(collatz_run(affine, &cases[0][0], &steps) == TG_ERROR_MODEL);

    float x[8][3] = {[7] = {1, 1, 1}}, y[8][2];
    affine_dims dims = {8};
    EXPECT(affine_run(affine, &dims, (float *)x, (float *)y) == TG_OK && y[7][0] == 9 &&
           y[7][1] == -3);
    dims.batch++;
    EXPECT(affine_run(affine, &dims, (float *)x, (float *)y) == TG_ERROR_DIMENSION);
    return 0;
}
