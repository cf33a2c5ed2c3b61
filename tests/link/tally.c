/* Extents that are found in the data, and a state that is overwritten in place. */
#include "tally.h"
#include "expect.h"

int main(void)
{
    tg_context *context;
    EXPECT(tg_context_create(&tally_info, 1, &context) == TG_OK);
    int64_t seen[TALLY_SEEN_CAPACITY], distinct[4] = {0, 0, -1, -1}, shape[2], counts[4];
    tally_dims dims = {.n = 3, .seen_count = -7, .distinct_count = INT64_MAX};
    EXPECT(TALLY_SEEN_CAPACITY == 4 && tally_distinct_capacity(&dims) == 3);
    EXPECT(tally_run(context, &dims, (int64_t[]){3, 1, 3}, seen, distinct) == TG_OK);
    EXPECT(dims.seen_count == 2 && seen[0] == 1 && seen[1] == 3);
    EXPECT(dims.distinct_count == 2 && distinct[1] == 3 && distinct[2] == -1);

    size_t memory = tg_context_memory(context);
    EXPECT(tally_run(context, &dims, (int64_t[]){0, 1, 2}, seen, distinct) == TG_OK);
    EXPECT(tally_seen_shape(&dims, shape) == TG_OK && shape[0] == 1 && shape[1] == 4);
    EXPECT(tg_context_memory(context) == memory);

    /* An output is as large as its room, whatever comes to lie in it. */
    EXPECT(tally_run(context, &dims, (int64_t[]){0, 0, 0}, seen, seen + 3) == TG_ERROR_OVERLAP);
    EXPECT(tg_state_read(context, TALLY_COUNTS_STATE, counts, sizeof counts) == TG_OK);
    EXPECT(memcmp(counts, (int64_t[]){1, 2, 1, 2}, sizeof counts) == 0);

    EXPECT(tally_run(context, &dims, (int64_t[]){0, 4, 0}, seen, distinct) == TG_ERROR_INDEX);
    EXPECT(tally_run(context, &dims, (int64_t[]){0, 0, 0}, seen, distinct) == TG_ERROR_STATE);
    EXPECT(tg_state_read(context, TALLY_COUNTS_STATE, counts, sizeof counts) == TG_ERROR_STATE);
    EXPECT(tg_state_reset(context) == TG_OK);
    dims.n = 0;
    EXPECT(tally_run(context, &dims, NULL, seen, NULL) == TG_OK);
    EXPECT(dims.seen_count == 0 && dims.distinct_count == 0);
    tg_context_destroy(context);
    return 0;
}
