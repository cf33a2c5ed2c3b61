/* External weights: what is wrong with a file, and whether it is this model's. */
#include "tests/runtime/fake_model.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BYTES = 256, HEADER = sizeof(tgrt_weights_header), SIZE = HEADER + BYTES, INTACT = -1 };

typedef struct image {
    _Alignas(TG_WEIGHTS_ALIGNMENT) char bytes[SIZE + TGRT_CACHE_LINE];
} image;

static image image_of(char seed)
{
    image file = {0};
    for (int i = 0; i < BYTES; i++)
        file.bytes[HEADER + i] = (char)(seed + i);
    tgrt_weights_header header = tgrt_weights_header_for(file.bytes + HEADER, BYTES);
    memcpy(file.bytes, &header, HEADER);
    return file;
}

static tg_status open_as_file(const image *file, size_t size, tg_weights *weights)
{
    char path[] = "/tmp/tgcc-weights-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, file->bytes, size), size);
    close(descriptor);
    tg_status status = tg_weights_open(path, weights);
    unlink(path);
    return status;
}

static void each_fault_has_its_status(void **state)
{
    (void)state;
    const struct {
        size_t size;
        int flipped;
        tg_status status;
    } cases[] = {
        {SIZE, INTACT, TG_OK},
        {SIZE, 0, TG_ERROR_FORMAT},
        {3, 0, TG_ERROR_FORMAT},
        {SIZE, offsetof(tgrt_weights_header, version), TG_ERROR_FORMAT},
        {0, INTACT, TG_ERROR_TRUNCATED},
        {HEADER - 1, INTACT, TG_ERROR_TRUNCATED},
        {SIZE - 1, INTACT, TG_ERROR_TRUNCATED},
        {SIZE + 1, INTACT, TG_ERROR_DAMAGED},
        {SIZE, offsetof(tgrt_weights_header, identity), TG_ERROR_DAMAGED},
        {SIZE, HEADER, TG_ERROR_DAMAGED},
        {SIZE, SIZE - 1, TG_ERROR_DAMAGED},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        image file = image_of(1);
        if (cases[i].flipped != INTACT)
            file.bytes[cases[i].flipped] ^= 1;
        tg_weights held, mapped;
        assert_int_equal(tg_weights_from_memory(file.bytes, cases[i].size, &held), cases[i].status);
        assert_int_equal(open_as_file(&file, cases[i].size, &mapped), cases[i].status);
        assert_int_equal(mapped.file != NULL, cases[i].status == TG_OK);
        tg_weights_close(&held);
        tg_weights_close(&mapped);
        tg_weights_close(&mapped);
    }
}

static void what_is_no_file_is_refused(void **state)
{
    (void)state;
    image file = image_of(1);
    tg_weights weights;
    assert_int_equal(tg_weights_open("no/such.weights", &weights), TG_ERROR_FILE);
    assert_int_equal(tg_weights_open("tests", &weights), TG_ERROR_FILE);
    assert_int_equal(tg_weights_open(NULL, &weights), TG_ERROR_ARGUMENT);
    assert_int_equal(tg_weights_from_memory(NULL, SIZE, &weights), TG_ERROR_ARGUMENT);
    assert_int_equal(tg_weights_from_memory(file.bytes + 8, SIZE, &weights), TG_ERROR_ARGUMENT);
    assert_int_equal(tg_weights_from_memory(file.bytes, SIZE, NULL), TG_ERROR_ARGUMENT);
}

static void a_context_takes_only_its_models_weights(void **state)
{
    (void)state;
    image own_file = image_of(1), other_file = image_of(2);
    tg_weights own, other, closed = {0};
    assert_int_equal(open_as_file(&own_file, SIZE, &own), TG_OK);
    assert_int_equal(tg_weights_from_memory(other_file.bytes, SIZE, &other), TG_OK);
    tg_model_info external = fixed_model;
    external.weights = own_file.bytes;
    const struct {
        const tg_model_info *model;
        const tg_weights *weights;
        tg_status status;
    } cases[] = {
        {&external, &own, TG_OK},
        {&external, &other, TG_ERROR_WEIGHTS},
        {&external, &closed, TG_ERROR_NO_WEIGHTS},
        {&external, NULL, TG_ERROR_NO_WEIGHTS},
        {&fixed_model, &own, TG_ERROR_WEIGHTS},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tg_context_options options = {.threads = 1, .weights = cases[i].weights};
        tg_context *c;
        assert_int_equal(tg_context_create_with(cases[i].model, &options, &c), cases[i].status);
        if (c)
            assert_memory_equal(c->weights, own_file.bytes + HEADER, BYTES);
        tg_context_destroy(c);
    }
    tg_weights_close(&own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_has_its_status),
        cmocka_unit_test(what_is_no_file_is_refused),
        cmocka_unit_test(a_context_takes_only_its_models_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
