/* OpenVINO set for latency, with bound buffers. It is held to f32, since it would otherwise choose
 * bf16 wherever the CPU has it. */
#include <err.h>
#include <openvino/c/openvino.h>
#include <stdio.h>

#include "bench/c/harness.h"

static ov_infer_request_t *request;

static void check(ov_status_e status)
{
    if (status != OK)
        errx(1, "%s: %s", ov_get_error_info(status), ov_get_last_err_msg());
}

static void bind_tensor(const tensor *t)
{
    ov_shape_t shape;
    check(ov_shape_create(t->rank, t->shape, &shape));
    ov_tensor_t *value;
    /* No workload that it runs has another dtype. */
    ov_element_type_e type = t->dtype->bytes == sizeof(int64_t) ? I64 : F32;
    check(ov_tensor_create_from_host_ptr(type, shape, t->data, &value));
    check(ov_infer_request_set_tensor(request, t->name, value));
}

void engine_open(const job *j)
{
    char threads[16];
    snprintf(threads, sizeof threads, "%d", j->threads);
    ov_core_t *core;
    check(ov_core_create(&core));
    check(
        ov_core_set_property(core, "CPU", ov_property_key_hint_performance_mode, "LATENCY", NULL));
    check(ov_core_set_property(core, "CPU", ov_property_key_hint_inference_precision, "f32", NULL));
    check(ov_core_set_property(core, "CPU", ov_property_key_inference_num_threads, threads, NULL));

    ov_compiled_model_t *model;
    check(ov_core_compile_model_from_file(core, j->source, "CPU", 0, &model));
    check(ov_compiled_model_create_infer_request(model, &request));
    for (int i = 0; i < j->n_tensors; i++)
        bind_tensor(&j->tensors[i]);
}

void engine_run(void)
{
    check(ov_infer_request_infer(request));
}

/* Every call writes them there. */
void engine_collect(const job *j)
{
    (void)j;
}
