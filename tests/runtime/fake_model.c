/* See fake_model.h. */
#include "tests/runtime/fake_model.h"

static tg_status memory(const int64_t *dims, int32_t variant, int64_t bytes[2])
{
    (void)variant;
    bytes[0] = dims ? dims[0] : FAKE_WORKSPACE;
    bytes[1] = dims ? 0 : FAKE_SCRATCH;
    return bytes[0] < 0 ? TG_ERROR_DIMENSION : TG_OK;
}

static const tg_variant_info anywhere = {"any", 0};
static const tg_dim_info size = {"size", 0, INT32_MAX, TG_DIM_GIVEN};

const tg_model_info fixed_model = {
    .abi_version = TG_ABI_VERSION, .n_variants = 1, .variants = &anywhere, .memory = memory};
const tg_model_info free_model = {.abi_version = TG_ABI_VERSION,
                                  .n_dims = 1,
                                  .dims = &size,
                                  .n_variants = 1,
                                  .variants = &anywhere,
                                  .memory = memory};
