/* One object at several batch sizes, with each variant that this CPU runs. Valid C99 and C++. */
#include "affine.h"
#include "expect.h"

enum { MOST = 37, UNTOUCHED = -777 };

static float relu(float x)
{
    return x > 0 ? x : 0;
}

static void check_batch(tg_context *context, int batch)
{
    float x[MOST * 3], y[MOST * 2 + 1];
    for (int i = 0; i < MOST * 3; i++)
        x[i] = (float)(i % 7 - 3);
    y[batch * 2] = UNTOUCHED;
    affine_dims dims = {batch};
    EXPECT(affine_x_count(&dims) == batch * 3 && affine_y_count(&dims) == batch * 2);
    EXPECT(affine_run(context, &dims, batch ? x : NULL, batch ? y : NULL) == TG_OK);
    for (int i = 0; i < batch; i++) {
        const float *row = x + i * 3;
        float a = relu(row[0] + 3 * row[1] + 5 * row[2]),
              b = relu(2 * row[0] + 4 * row[1] + 6 * row[2]);
        EXPECT(y[i * 2] == a && y[i * 2 + 1] == a - b);
    }
    EXPECT(y[batch * 2] == UNTOUCHED);
}

int main(void)
{
    const tg_model_info *info = &affine_info;
    EXPECT(!strcmp(info->name, "affine") && info->n_dims == 1 &&
           !strcmp(info->dims[0].name, "batch"));
    EXPECT(info->n_inputs == 1 && info->n_outputs == 1 && !strcmp(info->outputs[0].name, "y"));
    EXPECT(info->outputs[0].dtype == TG_F32 && info->outputs[0].rank == AFFINE_Y_RANK);
    EXPECT(info->outputs[0].shape[0] == -1 && info->outputs[0].shape[1] == 2);

    for (int i = 0; i < info->n_variants; i++) {
        if (info->variants[i].needs & ~tg_cpu_features())
            continue;
        tg_context_options options;
        memset(&options, 0, sizeof options);
        options.without = ~info->variants[i].needs;
        tg_context *context;
        EXPECT(tg_context_create_with(info, &options, &context) == TG_OK);
        EXPECT(tg_context_variant(context) == i);
        check_batch(context, 0);
        check_batch(context, 1);
        check_batch(context, MOST);
        EXPECT(tg_context_trim(context) == TG_OK);
        check_batch(context, 2);
        tg_context_destroy(context);
    }
    return 0;
}
