/* The names and declarations of the user's functions. */
#include "codegen/custom.h"

#include "codegen/c_names.h"
#include "ir/custom.h"

#include <string.h>

/* The compiler's own calls would reach the user's function. */
static const char *const taken[] = {"main", "memcmp", "memcpy", "memmove", "memset"};

const char *custom_name_fault(ir_context *cx, const char *name)
{
    if (strcmp(c_stem(cx, "function", name), name) != 0)
        return "it must begin with a letter, and hold only letters and digits with single "
               "underscores between them";
    bool reserved = strcmp(c_identifier(cx, name), name) != 0;
    for (int i = 0; i < COUNT_OF(taken); i++)
        reserved |= strcmp(name, taken[i]) == 0;
    return reserved ? "C, C++ or tgcc may use it for a keyword, type, macro or function" : NULL;
}

custom_calls custom_functions(const program *p)
{
    arena *a = &p->graph->cx->arena;
    custom_calls calls = {0};
    map seen = {0};
    for (int i = p->plans[0].calls.count - 1; i >= 0; i--) {
        const ir_node *call = p->plans[0].calls.at[i];
        const char *name = call->attrs.custom.function;
        if (map_name_add(a, &seen, name))
            PUSH(a, calls, call);
    }
    return calls;
}

static bool is_generated(const char *suffix)
{
    static const char *const whole[] = {"run", "info", "init", "init_for", "dims"};
    static const char *const endings[] = {"_shape", "_count", "_capacity"};
    const char *ending = strrchr(suffix, '_');
    bool found = false;
    for (int i = 0; i < COUNT_OF(whole); i++)
        found |= strcmp(suffix, whole[i]) == 0;
    for (int i = 0; ending && i < COUNT_OF(endings); i++)
        found |= strcmp(ending, endings[i]) == 0;
    return found;
}

bool custom_check_prefix(const program *p, const char *name)
{
    custom_calls calls = custom_functions(p);
    size_t length = strlen(name);
    for (int i = 0; i < calls.count; i++) {
        const char *function = calls.at[i]->attrs.custom.function;
        if (strncmp(function, name, length) == 0 && function[length] == '_' &&
            is_generated(function + length + 1))
            return ir_fail(p->graph->cx, calls.at[i]->origin,
                           "the model '%s' may have a function '%s' of its own; rename one of them",
                           name, function);
    }
    return true;
}

static const char *describe_call(ir_context *cx, const ir_node *call)
{
    const ir_call *declared = &call->attrs.custom;
    const char *text = "";
    for (int i = 0; i < ir_tensors_passed(call); i++) {
        int fresh = i - call->n_operands;
        const ir_type *type = fresh < 0 ? &call->operands[i]->type : &declared->types[fresh];
        const char *verb = fresh >= 0 ? "writes" : declared->updated >> i & 1 ? "updates" : "reads";
        text = arena_printf(&cx->arena, "%s%s%s %s", text, i ? ", " : "", verb,
                            ir_type_text(cx, type));
    }
    return c_comment_text(cx, text);
}

const char *custom_declarations(const program *p)
{
    ir_context *cx = p->graph->cx;
    custom_calls calls = custom_functions(p);
    LIST(char) text = {0};
    for (int i = 0; i < calls.count; i++) {
        const char *lines =
            arena_printf(&cx->arena,
                         "/* Yours to define; 0 means success. Its first call %s. */\n"
                         "int %s(void *const *tensors, const int64_t *const *shapes);\n\n",
                         describe_call(cx, calls.at[i]), calls.at[i]->attrs.custom.function);
        for (const char *c = lines; *c; c++)
            PUSH(&cx->arena, text, *c);
    }
    PUSH(&cx->arena, text, '\0');
    return text.at;
}
