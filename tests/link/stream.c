/* A fixed state and a growing one, in a context from the runtime or, as FIRMWARE, in a buffer. */
#include "stream.h"
#include "expect.h"

static tg_context *context;
static float total;

static tg_status step(int64_t id)
{
    return stream_run(context, &id, &total);
}

static int holds(int state, const float *want, size_t count)
{
    float got[STREAM_CACHE_COUNT];
    return tg_state_size(context, state) == count * sizeof *want &&
           tg_state_read(context, state, got, sizeof got) == TG_OK &&
           memcmp(got, want, count * sizeof *want) == 0;
}

static void expect_two_steps(void)
{
    EXPECT(tg_state_length(context, STREAM_CACHE_STATE) == 0);
    EXPECT(holds(STREAM_SUM_STATE, (float[]){100, 200}, 2));
    EXPECT(step(0) == TG_OK && total == 11);
    EXPECT(step(2) == TG_OK && total == 44);
    EXPECT(holds(STREAM_SUM_STATE, (float[]){104, 240}, 2));
    EXPECT(holds(STREAM_CACHE_STATE, (float[]){1, 3, 10, 30}, 4));
}

static void expect_failures_to_change_nothing(void)
{
    EXPECT(step(3) == TG_ERROR_INDEX);
    EXPECT(step(1) == TG_OK && total == 66);
    EXPECT(step(1) == TG_ERROR_FULL);
    EXPECT(holds(STREAM_SUM_STATE, (float[]){106, 260}, 2));
    EXPECT(holds(STREAM_CACHE_STATE, (float[]){1, 3, 2, 10, 30, 20}, 6));
}

static void expect_access(void)
{
    float data[8] = {5, 6, 7, 8};
    EXPECT(tg_state_truncate(context, STREAM_CACHE_STATE, 1) == TG_OK);
    EXPECT(step(0) == TG_OK && total == 22);
    EXPECT(tg_state_write(context, STREAM_CACHE_STATE, data, 4 * sizeof *data) == TG_OK);
    EXPECT(tg_state_write(context, STREAM_SUM_STATE, data, STREAM_SUM_BYTES) == TG_OK);

    EXPECT(tg_state_truncate(context, STREAM_CACHE_STATE, 3) == TG_ERROR_ARGUMENT);
    EXPECT(tg_state_truncate(context, STREAM_CACHE_STATE, -1) == TG_ERROR_ARGUMENT);
    EXPECT(tg_state_truncate(context, STREAM_SUM_STATE, 0) == TG_ERROR_ARGUMENT);
    EXPECT(tg_state_write(context, STREAM_CACHE_STATE, data, sizeof data) == TG_ERROR_FULL);
    EXPECT(tg_state_write(context, STREAM_CACHE_STATE, data, sizeof *data) == TG_ERROR_ARGUMENT);
    EXPECT(tg_state_write(context, STREAM_SUM_STATE, data, sizeof data) == TG_ERROR_ARGUMENT);
    EXPECT(tg_state_read(context, STREAM_CACHE_STATE, data, sizeof *data) == TG_ERROR_ARGUMENT);
    EXPECT(tg_state_read(context, 2, data, sizeof data) == TG_ERROR_ARGUMENT);
    EXPECT(tg_state_length(context, STREAM_SUM_STATE) == -1);

    EXPECT(step(0) == TG_OK && total == 37);
    EXPECT(holds(STREAM_SUM_STATE, (float[]){6, 16}, 2));
    EXPECT(holds(STREAM_CACHE_STATE, (float[]){5, 6, 1, 7, 8, 10}, 6));
}

int main(void)
{
#ifdef FIRMWARE
    static char buffer[STREAM_INIT_SIZE] __attribute__((aligned(STREAM_INIT_ALIGNMENT)));
    memset(buffer, 0xff, sizeof buffer);
    EXPECT(stream_init(buffer, sizeof buffer, &context) == TG_OK);
#else
    EXPECT(tg_context_create(&stream_info, 1, &context) == TG_OK);
#endif
    expect_two_steps();
    expect_failures_to_change_nothing();
    expect_access();
    EXPECT(tg_state_reset(context) == TG_OK);
    expect_two_steps();
    return 0;
}
