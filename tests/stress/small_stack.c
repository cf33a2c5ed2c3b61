/* Calls a model on 64 KiB stacks, alone and with workers, in each variant that this CPU runs.
 * Prints the most bytes of stack that a call took. */
#define _GNU_SOURCE
#include "tests/stress/any_model.h"

#include <limits.h>
#include <pthread.h>

/* No frame can step over so wide a guard. */
enum { STACK = 64 << 10, GUARD = 16 << 20, PAINT = 0xa5, FREE_SIZE = 5 };

static call alone, together;
static size_t deepest;

/* From the caller's frame down, less what memset and this function need for themselves. */
__attribute__((noinline)) static void measure(tg_context *context, unsigned char *bottom)
{
    enum { OWN_USE = 256 };
    unsigned char *top = __builtin_frame_address(0), *used = bottom;
    memset(bottom, PAINT, (size_t)(top - bottom) - OWN_USE);
    run_call(context, &alone);
    while (*used == PAINT)
        used++;
    deepest = (size_t)(top - used) > deepest ? (size_t)(top - used) : deepest;
}

static void *try_variant(void *variant)
{
    pthread_attr_t own;
    void *bottom;
    size_t size;
    EXPECT(!pthread_getattr_np(pthread_self(), &own) &&
           !pthread_attr_getstack(&own, &bottom, &size));
    for (int threads = 1; threads <= 3; threads += 2) {
        tg_context_options options = {.threads = threads,
                                      .without = ~((const tg_variant_info *)variant)->needs};
        tg_context *context;
        EXPECT(tg_context_create_with(&model_info, &options, &context) == TG_OK);
        EXPECT(tg_context_prepare(context, alone.dims) == TG_OK);
        if (threads == 1)
            measure(context, bottom);
        else
            run_call(context, &together);
        tg_context_destroy(context);
    }
    EXPECT(same_results(&alone, &together));
    return NULL;
}

int main(void)
{
    alone = make_call(FREE_SIZE, 1);
    together = make_call(FREE_SIZE, 1);
    /* The runtime's workers get the default too. AArch64 allows no less than 128 KiB. */
    pthread_attr_t small;
    pthread_attr_init(&small);
    EXPECT(
        !pthread_attr_setstacksize(&small, STACK < PTHREAD_STACK_MIN ? PTHREAD_STACK_MIN : STACK));
    EXPECT(!pthread_attr_setguardsize(&small, GUARD) && !pthread_setattr_default_np(&small));
    for (int i = 0; i < model_info.n_variants; i++) {
        pthread_t thread;
        if (model_info.variants[i].needs & ~tg_cpu_features())
            continue;
        EXPECT(!pthread_create(&thread, NULL, try_variant, (void *)&model_info.variants[i]));
        pthread_join(thread, NULL);
    }
    printf("%zu\n", deepest);
    return 0;
}
