/* What depends on the width of a pointer: the model's description, sizes too large to address, and
 * external weights with and without the runtime. */
#include "../link/expect.h"
#include "affine.h"

static void check_description(void)
{
    EXPECT(strcmp(affine_info.inputs[0].name, "x") == 0 && affine_info.inputs[0].shape[1] == 3);
    EXPECT(affine_info.outputs[0].rank == 2 && affine_info.outputs[0].shape[1] == 2);
    EXPECT(strcmp(affine_info.dims[0].name, "batch") == 0 && affine_info.dims[0].max == INT32_MAX);
    EXPECT(affine_info.variants[affine_info.n_variants - 1].cpu[0] != '\0');

    /* Its input takes 6 GiB. */
    int64_t count = affine_x_count(&(affine_dims){1 << 29});
    EXPECT(count == (sizeof(void *) == 4 ? -1 : INT64_C(3) << 29));
}

static void check_calls(tg_context *context)
{
    float x[3] = {1, 1, 1}, y[2];
    EXPECT(affine_run(context, &(affine_dims){1}, x, y) == TG_OK && y[0] == 9 && y[1] == -3);
    EXPECT(affine_run(context, &(affine_dims){1}, x, x + 2) == TG_ERROR_OVERLAP);
    if (sizeof(void *) == 4)
        EXPECT(affine_run(context, &(affine_dims){1 << 29}, x, y) == TG_ERROR_DIMENSION);
}

static void check_with_the_runtime(void)
{
    tg_weights weights;
    tg_context *context;
    EXPECT(tg_weights_open("affine.weights", &weights) == TG_OK);
    tg_context_options options = {.threads = 1, .weights = &weights};
    EXPECT(tg_context_create_with(&affine_info, &options, &context) == TG_OK);
    check_calls(context);
    EXPECT(strcmp(tg_context_detail(context), "") != 0);
    tg_context_destroy(context);
    tg_weights_close(&weights);
}

static void check_without(void)
{
    static _Alignas(AFFINE_INIT_ALIGNMENT) char buffer[4096], file[AFFINE_WEIGHTS_SIZE];
    FILE *in = fopen("affine.weights", "rb");
    EXPECT(in && fread(file, 1, sizeof file, in) == sizeof file && getc(in) == EOF);
    fclose(in);

    tg_context *c;
    size_t size = sizeof buffer;
    EXPECT(affine_init(buffer, size, &c, NULL, 0) == TG_ERROR_NO_WEIGHTS);
    EXPECT(affine_init(buffer, size, &c, file + 1, sizeof file) == TG_ERROR_ARGUMENT);
    EXPECT(affine_init(buffer, size, &c, file, 8) == TG_ERROR_TRUNCATED);
    EXPECT(affine_init(buffer, size, &c, file, sizeof file - 1) == TG_ERROR_TRUNCATED);
    EXPECT(affine_init(buffer, size, &c, file, sizeof file) == TG_OK);
    EXPECT(tg_context_variant(c) == affine_info.n_variants - 1);
    check_calls(c);

    uint64_t best = affine_info.variants[0].needs;
    EXPECT(affine_init_for(buffer, size, &c, file, sizeof file, best) == TG_OK);
    EXPECT(tg_context_variant(c) == 0);
    tg_status status = affine_init_for(buffer, size, &c, file, sizeof file, 0);
    EXPECT(status ==
           (affine_info.variants[affine_info.n_variants - 1].needs ? TG_ERROR_CPU : TG_OK));

    file[63] ^= 1;
    EXPECT(affine_init(buffer, size, &c, file, sizeof file) == TG_ERROR_WEIGHTS && c == NULL);
}

int main(void)
{
    check_description();
    check_with_the_runtime();
    check_without();
    return 0;
}
