/* A custom operator, whose arguments are arrays of the target's pointers. */
#include "../link/expect.h"
#include "column.h"

int last_column(void *const *tensors, const int64_t *const *shapes)
{
    const float *x = tensors[0];
    float *y = tensors[1];
    for (int64_t row = 0; row < shapes[1][0]; row++)
        y[row] = x[(row + 1) * shapes[0][1] - 1];
    return 0;
}

int main(void)
{
    static _Alignas(COLUMN_INIT_ALIGNMENT) char buffer[4096];
    float x[] = {1, 2, 3, 4, 5, 6}, y[2];
    tg_context *context;
    EXPECT(column_init(buffer, sizeof buffer, &context) == TG_OK);
    EXPECT(column_run(context, &(column_dims){2}, x, y) == TG_OK && y[0] == 3 && y[1] == 6);
    return 0;
}
