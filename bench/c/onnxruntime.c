/* ONNX Runtime with every graph optimization, spinning threads (its default) and bound buffers.
 * With TGBENCH_U8U8 in the environment, it uses the integer products that never saturate. */
#include <err.h>
#include <onnxruntime_c_api.h>
#include <stdlib.h>

#include "bench/c/harness.h"

static const OrtApi *api;
static OrtSession *session;
static OrtIoBinding *binding;

static void check(OrtStatus *status)
{
    if (status)
        errx(1, "%s", api->GetErrorMessage(status));
}

static void bind_tensor(const tensor *t, const OrtMemoryInfo *memory)
{
    OrtValue *value;
    check(api->CreateTensorWithDataAsOrtValue(memory, t->data, t->bytes, t->shape, t->rank,
                                              t->dtype->onnx, &value));
    check((t->is_input ? api->BindInput : api->BindOutput)(binding, t->name, value));
}

void engine_open(const job *j)
{
    api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (!api)
        errx(1, "the ONNX Runtime library is older than its header");
    OrtEnv *environment;
    check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    check(api->DisableTelemetryEvents(environment));

    OrtSessionOptions *options;
    check(api->CreateSessionOptions(&options));
    check(api->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(api->SetIntraOpNumThreads(options, j->threads));
    check(api->SetInterOpNumThreads(options, 1));
    if (getenv("TGBENCH_U8U8"))
        check(api->AddSessionConfigEntry(options, "session.x64quantprecision", "1"));
    check(api->CreateSession(environment, j->source, options, &session));

    OrtMemoryInfo *memory;
    check(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    check(api->CreateIoBinding(session, &binding));
    for (int i = 0; i < j->n_tensors; i++)
        bind_tensor(&j->tensors[i], memory);
}

void engine_run(void)
{
    check(api->RunWithBinding(session, NULL, binding));
}

/* Every call writes them there. */
void engine_collect(const job *j)
{
    (void)j;
}
