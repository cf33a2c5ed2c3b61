/* Complex inputs and outputs, and a complex state that grows. */
#include "spectrum.h"
#include "expect.h"

#include <complex.h>

int main(void)
{
    const tg_tensor_info *input = &spectrum_info.inputs[0], *kept = &spectrum_info.states[0].tensor;
    EXPECT(input->dtype == TG_C64 && input->rank == 2 && strcmp(input->shape_text, "[n, 4]") == 0);
    EXPECT(kept->dtype == TG_C128 && kept->rank == 2);

    tg_context *context;
    EXPECT(tg_context_create(&spectrum_info, 1, &context) == TG_OK);
    float complex x[4] = {0, I, 0, 0};
    tg_c64 y[4];
    tg_c128 total[4];
    spectrum_dims dims = {.n = 1};
    int64_t shape[3] = {0, 0, -1};
    EXPECT(SPECTRUM_TOTAL_BYTES == sizeof total);
    EXPECT(spectrum_y_shape(&dims, shape) == TG_OK && shape[1] == 4 && shape[2] == -1);
    for (int call = 0; call < 2; call++)
        EXPECT(spectrum_run(context, &dims, (const tg_c64 *)x, y, total) == TG_OK);
    EXPECT(y[0].imag == 1 && y[1].real == 1 && y[2].imag == -1 && y[3].real == -1);
    EXPECT(total[0].real == 0 && total[0].imag == 2 && total[3].real == -2);

    double complex past[2][4];
    EXPECT(tg_state_size(context, 0) == sizeof past);
    EXPECT(tg_state_read(context, 0, past, sizeof past) == TG_OK && past[1][2] == -I);
    tg_context_destroy(context);
    return 0;
}
