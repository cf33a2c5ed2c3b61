/* From the user's words for a target to rows of ir_cpus. Nothing reaches LLVM unchecked, since it
 * accepts any operating system in a triple and aborts on an unknown CPU. */
#include "codegen/codegen.h"

#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#define HOST_ARCH IR_ARCH_X86_64
#else
#define HOST_ARCH IR_ARCH_AARCH64
#endif

const char *const codegen_triples[] = {
    "x86_64-linux-gnu",
    "x86_64-linux-musl",
    "x86_64-linux-android",
    "x86_64-freebsd",
    "x86_64-none-elf",
    "aarch64-linux-gnu",
    "aarch64-linux-musl",
    "aarch64-linux-android",
    "aarch64-freebsd",
    "aarch64-none-elf",
    NULL,
};

static const struct arch_row {
    const char *prefix; /* of its triples */
    const char *triple; /* the default on such a host */
    const char *cpus;   /* the default set */
} arches[] = {
    [IR_ARCH_X86_64] = {"x86_64-", "x86_64-linux-gnu", "x86-64-v4,x86-64-v3,x86-64-v2"},
    [IR_ARCH_AARCH64] = {"aarch64-", "aarch64-linux-gnu", "armv8-a"},
};

/* Extensions that a row may take on, if it has their base. The names are LLVM's. */
static const struct feature_row {
    const char *name;
    uint64_t bit, base;
} extensions[] = {
    {"avxvnni", TG_CPU_AVX_VNNI, TG_CPU_X86_64_V3},
    {"avx512vnni", TG_CPU_AVX512_VNNI, TG_CPU_X86_64_V4},
    {"avx512bf16", TG_CPU_AVX512_BF16, TG_CPU_X86_64_V4},
};

static const char *append(ir_context *cx, const char *list, const char *separator, const char *item)
{
    return *list ? arena_printf(&cx->arena, "%s%s%s", list, separator, item) : item;
}

/* The next item of a list with commas, which may be empty; NULL after the last. */
static const char *next_item(ir_context *cx, const char **list)
{
    const char *start = *list;
    if (!start)
        return NULL;
    size_t length = strcspn(start, ",");
    *list = start[length] ? start + length + 1 : NULL;
    return arena_printf(&cx->arena, "%.*s", (int)length, start);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The vendor means nothing, so "x86_64-pc-linux-gnu" is "x86_64-linux-gnu". */
static bool is_triple(const char *given, const char *known)
{
    static const char *const vendors[] = {"", "unknown-", "pc-"};
    size_t arch = strcspn(known, "-") + 1;
    if (strncmp(given, known, arch) != 0)
        return false;
    for (int i = 0; i < COUNT_OF(vendors); i++)
        if (starts_with(given + arch, vendors[i]) &&
            strcmp(given + arch + strlen(vendors[i]), known + arch) == 0)
            return true;
    return false;
}

static bool choose_triple(ir_context *cx, ir_target *target, const char *given)
{
    const char *known = "";
    for (const char *const *triple = codegen_triples; *triple; triple++) {
        if (is_triple(given, *triple)) {
            target->triple = *triple;
            return true;
        }
        known = append(cx, known, ", ", *triple);
    }
    return ir_fail(cx, NULL, "unknown target '%s'; choose from %s", given, known);
}

static ir_arch arch_of(const char *triple)
{
    int arch = 0;
    while (!starts_with(triple, arches[arch].prefix))
        arch++;
    return (ir_arch)arch;
}

static ir_cpu native_cpu(void)
{
    uint64_t has = tg_cpu_features();
    const ir_cpu *row = ir_cpus;
    while (row->arch != HOST_ARCH || (row->needs & ~has))
        row++;
    ir_cpu cpu = *row;
#ifdef _SC_LEVEL2_CACHE_SIZE
    long l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (l1 > 0 && l2 > l1 && l2 <= INT32_MAX) {
        cpu.l1_bytes = (int)l1;
        cpu.l2_bytes = (int)l2;
    }
#endif
    return cpu;
}

static bool find_cpu(ir_context *cx, const char *triple, const char *name, ir_cpu *cpu)
{
    ir_arch arch = arch_of(triple);
    if (arch == HOST_ARCH && strcmp(name, "native") == 0) {
        *cpu = native_cpu();
        return true;
    }
    const char *known = arch == HOST_ARCH ? "native" : "";
    for (int i = 0; i < ir_cpu_count; i++) {
        if (ir_cpus[i].arch != arch)
            continue;
        *cpu = ir_cpus[i];
        if (strcmp(name, cpu->name) == 0)
            return true;
        known = append(cx, known, ", ", cpu->name);
    }
    return ir_fail(cx, NULL, "unknown CPU '%s' for %s; choose from %s", name, triple, known);
}

/* They end up in the table's order, once each. */
static bool choose_cpus(ir_context *cx, ir_target *target, const char *list)
{
    map chosen = {0};
    for (const char *name; (name = next_item(cx, &list));) {
        ir_cpu *cpu = NEW(&cx->arena, ir_cpu);
        if (!find_cpu(cx, target->triple, name, cpu))
            return false;
        *map_slot(&cx->arena, &chosen, cpu->name, strlen(cpu->name)) = cpu;
    }
    for (int i = 0; i < ir_cpu_count; i++) {
        const ir_cpu *cpu = map_get(&chosen, ir_cpus[i].name, strlen(ir_cpus[i].name));
        if (cpu)
            target->cpus[target->n_cpus++] = *cpu;
    }
    return true;
}

static bool set_feature(ir_context *cx, ir_target *target, const struct feature_row *row, bool on)
{
    bool applies = false;
    for (ir_cpu *cpu = target->cpus; cpu < target->cpus + target->n_cpus; cpu++) {
        if (!(cpu->needs & row->base))
            continue;
        applies = true;
        cpu->needs = on ? cpu->needs | row->bit : cpu->needs & ~row->bit;
        cpu->byte_dot = cpu->needs & (TG_CPU_AVX_VNNI | TG_CPU_AVX512_VNNI);
        const char *change = arena_printf(&cx->arena, "%c%s", on ? '+' : '-', row->name);
        cpu->llvm_features = append(cx, cpu->llvm_features, ",", change);
    }
    return applies || ir_fail(cx, NULL,
                              "none of the chosen CPUs can have '%s'; change --cpu, or "
                              "leave the feature out",
                              row->name);
}

static bool choose_feature(ir_context *cx, ir_target *target, const char *item)
{
    const char *known = "";
    for (int i = 0; i < COUNT_OF(extensions); i++) {
        if ((*item == '+' || *item == '-') && strcmp(item + 1, extensions[i].name) == 0)
            return set_feature(cx, target, &extensions[i], *item == '+');
        known = append(cx, known, ", ", extensions[i].name);
    }
    return ir_fail(cx, NULL, "unknown feature '%s'; write + or - and then one of %s", item, known);
}

const ir_target *codegen_target(ir_context *cx, const char *triple, const char *cpus,
                                const char *features)
{
    ir_target *target = NEW(&cx->arena, ir_target);
    if (!choose_triple(cx, target, triple ? triple : arches[HOST_ARCH].triple) ||
        !choose_cpus(cx, target, cpus ? cpus : arches[arch_of(target->triple)].cpus))
        return NULL;
    for (const char *item; (item = next_item(cx, &features));)
        if (!choose_feature(cx, target, item))
            return NULL;
    return target;
}

bool codegen_runs_here(const ir_target *target)
{
    return target->cpus[0].arch == HOST_ARCH;
}
