/* Each way for a call to go wrong gives its status, and leaves the context fit for use. */
#include "expect.h"
#include "lookup.h"

static tg_context *context;
static int64_t ids[2] = {2, -3};
static float bias[4] = {7, 8, 9, 10}, both[8];
static uint8_t cubes[2];

static int gives(tg_status status, tg_status expected, const char *detail)
{
    return status == expected && strstr(tg_context_detail(context), detail);
}

static tg_status run(int64_t n, int64_t m, int64_t k)
{
    lookup_dims dims = {.n = n, .m = m, .k = k};
    return lookup_run(context, &dims, ids, bias, &cubes[0], both, &cubes[1]);
}

int main(void)
{
    EXPECT(tg_context_create(&lookup_info, 2, &context) == TG_OK);
    EXPECT(gives(run(-1, 2, 1), TG_ERROR_DIMENSION, "'n' must be from 0"));
    EXPECT(gives(run(2, INT64_MAX, 1), TG_ERROR_DIMENSION, "'m' must be from 0"));
    EXPECT(gives(run(2, 1, 1), TG_ERROR_DIMENSION, "node 'both' (Concat)"));
    EXPECT(gives(run(2, 2, 1 << 22), TG_ERROR_DIMENSION, "too large"));
    EXPECT(lookup_cube_count(&(lookup_dims){.k = 1 << 22}) == -1);
    EXPECT(tg_context_prepare(context, &(lookup_dims){.n = 1}) == TG_ERROR_DIMENSION);
    EXPECT(tg_context_prepare(context, NULL) == TG_ERROR_ARGUMENT);

    lookup_dims dims = {.n = 2, .m = 2, .k = 1};
    uint8_t *in = &cubes[0], *out = &cubes[1];
    EXPECT(lookup_run(NULL, &dims, ids, bias, in, both, out) == TG_ERROR_ARGUMENT);
    EXPECT(gives(lookup_run(context, NULL, ids, bias, in, both, out), TG_ERROR_ARGUMENT, "dim"));
    EXPECT(gives(lookup_run(context, &dims, ids, NULL, in, both, out), TG_ERROR_ARGUMENT, "bias"));
    EXPECT(
        gives(lookup_run(context, &dims, ids, both + 7, in, both, out), TG_ERROR_OVERLAP, "both"));
    EXPECT(gives(lookup_run(context, &dims, ids, bias, in, both, in), TG_ERROR_OVERLAP, "cube"));
    EXPECT(lookup_run(context, &dims, ids, bias, in, both, (uint8_t *)both + 31) ==
           TG_ERROR_OVERLAP);
    EXPECT(lookup_run(context, &dims, ids, bias, (uint8_t *)bias, both, out) == TG_OK);

    ids[0] = 3;
    EXPECT(gives(run(2, 2, 1), TG_ERROR_INDEX, "'rows'"));
    ids[0] = 2;
    EXPECT(run(2, 2, 1) == TG_OK && !*tg_context_detail(context));
    EXPECT(!memcmp((void *)both, (void *)(float[]){5, 6, 7, 8, 1, 2, 9, 10}, sizeof both));
    tg_context_destroy(context);
    return 0;
}
