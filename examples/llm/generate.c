/* Continues prompts with the compiled model, always taking the likeliest token.
 *
 * A line of input is a prompt, as token ids. Its answer is a line for each new token, as soon as it
 * is known, and then one that says why there are no more: "stop", "limit" or "full". */
#include "llm.h"

#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SEQ, PAST }; /* places in llm_info.dims */

typedef struct tokens {
    int32_t *at;
    int64_t count;
} tokens;

static tg_weights weights;
static tg_context *context;
static tokens cached; /* those that the model has seen */
static float logits[LLM_LOGITS_COUNT];

static void check(tg_status status)
{
    if (status != TG_OK)
        errx(1, "%s %s", tg_status_message(status), context ? tg_context_detail(context) : "");
}

static tokens room_for(size_t count)
{
    tokens list = {.at = calloc(count + 1, sizeof *list.at)};
    if (!list.at)
        check(TG_ERROR_MEMORY);
    return list;
}

static int32_t number(const char *text)
{
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end || value < 0 || value > INT32_MAX)
        errx(2, "'%s' is not a whole number from 0 to 2^31 - 1", text);
    return (int32_t)value;
}

static tokens parse(char *line)
{
    tokens list = room_for(strlen(line));
    for (char *word = strtok(line, " \n"); word; word = strtok(NULL, " \n"))
        list.at[list.count++] = number(word);
    return list;
}

static bool contains(tokens list, int32_t token)
{
    for (int64_t i = 0; i < list.count; i++)
        if (list.at[i] == token)
            return true;
    return false;
}

/* Leaves the logits of the token after these. False if the cache has no room for them. */
static bool feed(const int32_t *next, int64_t count)
{
    for (int64_t seq; count > 0; next += seq, count -= seq) {
        seq = count < llm_info.dims[SEQ].max ? count : llm_info.dims[SEQ].max;
        tg_status status = llm_run(context, &(llm_dims){.seq = seq}, next, logits);
        if (status == TG_ERROR_FULL)
            return false;
        check(status);
        memcpy(cached.at + cached.count, next, (size_t)seq * sizeof *next);
        cached.count += seq;
    }
    return true;
}

/* A chat's prompt opens with the turns before, which need not be computed again. */
static void keep_common_start(tokens prompt)
{
    int64_t same = 0;
    while (same < cached.count && same < prompt.count - 1 && cached.at[same] == prompt.at[same])
        same++;
    cached.count = same;
    check(tg_state_truncate(context, 0, same)); /* all the caches have one length */
}

static int32_t likeliest(void)
{
    int32_t best = 0;
    for (int32_t token = 1; token < LLM_LOGITS_COUNT; token++)
        if (logits[token] > logits[best])
            best = token;
    return best;
}

/* Returns why it ended. */
static const char *answer(tokens prompt, int32_t limit, tokens stops)
{
    keep_common_start(prompt);
    tokens unseen = {prompt.at + cached.count, prompt.count - cached.count};
    for (int32_t token, made = 0; made < limit; made++) {
        if (!feed(unseen.at, unseen.count))
            return "full";
        token = likeliest();
        if (contains(stops, token))
            return "stop";
        printf("%d\n", token);
        unseen = (tokens){&token, 1};
    }
    return "limit";
}

/* With --external-weights, they lie beside this program. */
static void start(char *program, int threads)
{
    tg_context_options options = {.threads = threads};
    if (llm_info.weights) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/llm.weights", dirname(program));
        tg_status status = tg_weights_open(path, &weights);
        if (status != TG_OK)
            errx(1, "%s: %s", path, tg_status_message(status));
        options.weights = &weights;
    }
    check(tg_context_create_with(&llm_info, &options, &context));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: generate THREADS LIMIT 'STOP_ID...'");
    int32_t limit = number(argv[2]);
    tokens stops = parse(argv[3]);
    cached = room_for((size_t)llm_info.dims[PAST].max);
    start(argv[0], number(argv[1]));
    setvbuf(stdout, NULL, _IOLBF, 0);

    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        tokens prompt = parse(line);
        if (prompt.count == 0)
            errx(2, "a prompt needs at least one token");
        puts(answer(prompt, limit, stops));
        free(prompt.at);
    }
    free(line);
    free(cached.at);
    free(stops.at);
    tg_context_destroy(context);
    tg_weights_close(&weights);
    return 0;
}
