/* From the user's words for a target to rows of ir_cpus. Nothing reaches LLVM unchecked, since it
 * accepts any operating system in a triple and aborts on an unknown CPU. */
#include "codegen/codegen.h"

#include "codegen/triple.h"
#include "ir/suggest.h"

#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#define HOST_TRIPLE "x86_64-linux-gnu"
#else
#define HOST_TRIPLE "aarch64-linux-gnu"
#endif

enum { KIB = 1024, AVX512_BYTES = 64 };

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

static ir_arch host_arch(void)
{
    return ir_find_platform(HOST_TRIPLE)->arch;
}

/* CPUs. */

/* A CPU that --cpu can name, and the instruction set that it has. */
typedef struct candidate {
    ir_cpu cpu;
    const ir_cpu *row;
} candidate;

typedef LIST(candidate) candidates;

static candidate native_cpu(void)
{
    uint64_t has = tg_cpu_features();
    const ir_cpu *row = ir_cpus;
    while (row->arch != host_arch() || (row->needs & ~has))
        row++;
    ir_cpu cpu = *row;
#ifdef _SC_LEVEL2_CACHE_SIZE
    long l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (l1 > 0 && l2 > l1 && l2 <= INT32_MAX) {
        cpu.l1_bytes = (int)l1;
        cpu.l2_bytes = (int)l2;
    }
#endif
    return (candidate){cpu, row};
}

static candidate named_cpu(const ir_named_cpu *named)
{
    const ir_cpu *row = ir_find_cpu(named->instructions);
    ir_cpu cpu = *row;
    cpu.name = named->name;
    cpu.llvm_tuning = named->llvm_tuning;
    cpu.l1_bytes = named->l1_kib * KIB;
    cpu.l2_bytes = named->l2_kib * KIB;
    return (candidate){cpu, row};
}

static candidates all_cpus(arena *a)
{
    candidates all = {0};
    for (const ir_cpu *row = ir_cpus; row < ir_cpus + ir_cpu_count; row++)
        PUSH(a, all, (candidate){*row, row});
    for (int i = 0; i < ir_named_cpu_count; i++)
        PUSH(a, all, named_cpu(&ir_named_cpus[i]));
    return all;
}

static bool serves(const ir_platform *platform, const ir_cpu *row)
{
    return row->arch == platform->arch &&
           (!platform->least_cpu || row <= ir_find_cpu(platform->least_cpu));
}

static bool find_cpu(ir_context *cx, const ir_platform *platform, const char *name,
                     candidate *found)
{
    LIST(const char *) names = {0};
    if (platform->arch == host_arch()) {
        if (strcmp(name, "native") == 0) {
            *found = native_cpu();
            return true;
        }
        PUSH(&cx->arena, names, "native");
    }
    const ir_cpu *elsewhere = NULL;
    candidates all = all_cpus(&cx->arena);
    for (const candidate *c = all.at; c < all.at + all.count; c++) {
        bool is_named = strcmp(name, c->cpu.name) == 0;
        if (is_named && serves(platform, c->row)) {
            *found = *c;
            return true;
        }
        if (is_named && !elsewhere)
            elsewhere = c->row;
        if (serves(platform, c->row))
            PUSH(&cx->arena, names, c->cpu.name);
    }
    for (int i = 0; elsewhere && i < ir_platform_count; i++)
        if (serves(&ir_platforms[i], elsewhere))
            return ir_fail(cx, NULL, "the CPU '%s' is not one for %s; try --target %s", name,
                           platform->triple, ir_platforms[i].triple);
    return ir_fail(cx, NULL, "unknown CPU '%s' for %s; %s", name, platform->triple,
                   suggest_among(&cx->arena, name, names.count, names.at));
}

/* At start-up CPUs are told apart by their instructions alone, so those with the same get one code,
 * which favours neither. */
static void merge_cpu(ir_context *cx, ir_cpu *into, const ir_cpu *other)
{
    if (strcmp(into->name, other->name) != 0) {
        into->name = append(cx, into->name, "+", other->name);
        into->llvm_tuning = NULL;
    }
    into->l1_bytes = MIN(into->l1_bytes, other->l1_bytes);
    into->l2_bytes = MIN(into->l2_bytes, other->l2_bytes);
}

static void add_cpu(ir_context *cx, ir_target *target, const ir_cpu *cpu)
{
    for (int i = 0; i < target->n_cpus; i++)
        if (target->cpus[i].needs == cpu->needs) {
            merge_cpu(cx, &target->cpus[i], cpu);
            return;
        }
    target->cpus[target->n_cpus++] = *cpu;
}

/* They end up in the table's order. */
static bool choose_cpus(ir_context *cx, const ir_platform *platform, ir_target *target,
                        const char *given)
{
    candidates chosen = {0};
    const char *list = given ? given : platform->default_cpus;
    for (const char *name; (name = next_item(cx, &list));) {
        candidate c;
        if (!find_cpu(cx, platform, name, &c))
            return false;
        c.cpu.optional = !given && list && c.cpu.byte_dot;
        PUSH(&cx->arena, chosen, c);
    }
    if (!platform->least_cpu && chosen.count > 1)
        return ir_fail(cx, NULL, "code for %s cannot choose among CPUs at start-up; give one",
                       platform->triple);
    for (const ir_cpu *row = ir_cpus; row < ir_cpus + ir_cpu_count; row++)
        for (int i = 0; i < chosen.count; i++)
            if (chosen.at[i].row == row)
                add_cpu(cx, target, &chosen.at[i].cpu);
    return true;
}

/* Features. Each of these returns whether the CPU can be made so. */

typedef struct feature_row {
    const char *name;
    ir_arch arch;
    bool (*set)(ir_context *cx, ir_cpu *cpu, const struct feature_row *row, bool on);
    uint64_t bit, base; /* an extension's own, and what a CPU must have to take it on */
} feature_row;

/* The names of extensions are LLVM's. */
static bool set_extension(ir_context *cx, ir_cpu *cpu, const feature_row *row, bool on)
{
    if (row->base & ~cpu->needs)
        return false;
    cpu->needs = on ? cpu->needs | row->bit : cpu->needs & ~row->bit;
    const char *change = arena_printf(&cx->arena, "%c%s", on ? '+' : '-', row->name);
    cpu->llvm_features = append(cx, cpu->llvm_features, ",", change);
    uint64_t vnni = cpu->vector_bytes == AVX512_BYTES ? TG_CPU_AVX512_VNNI : TG_CPU_AVX_VNNI;
    cpu->byte_dot = cpu->needs & (vnni | TG_CPU_ARM_DOTPROD);
    return true;
}

/* Without the upper 16 registers LLVM drops NEON, and keeps the rest of the FPU. */
static void drop_neon(ir_context *cx, ir_cpu *cpu)
{
    cpu->needs &= ~(uint64_t)TG_CPU_ARM_NEON;
    cpu->llvm_features = append(cx, cpu->llvm_features, ",", "-d32");
    cpu->vector_bytes = IR_NO_VECTORS;
    cpu->registers = IR_VFP_REGISTERS;
}

static bool set_neon(ir_context *cx, ir_cpu *cpu, const feature_row *row, bool on)
{
    (void)row;
    bool has_neon = cpu->needs & TG_CPU_ARM_NEON;
    if (has_neon && !on) {
        drop_neon(cx, cpu);
    } else if (on && cpu->needs == TG_CPU_ARM_V7) {
        *cpu = *ir_find_cpu("armv7-a-neon");
        return true;
    }
    return has_neon || !on;
}

static bool set_fpu(ir_context *cx, ir_cpu *cpu, ir_fpu fpu)
{
    const ir_cpu *bare = ir_find_cpu(cpu->name);
    if (fpu == IR_FPU_NONE) {
        *cpu = *bare;
        return true;
    }
    for (const ir_fpu_choice *c = ir_fpu_choices; c < ir_fpu_choices + ir_fpu_choice_count; c++)
        if (strcmp(c->cpu, cpu->name) == 0 && c->llvm_features[fpu]) {
            /* LLVM takes each CPU to have its largest FPU. */
            const char *without = append(cx, bare->llvm_features, ",", "-fp64");
            cpu->llvm_features = append(cx, without, ",", c->llvm_features[fpu]);
            cpu->fpu = fpu;
            cpu->fma = true;
            cpu->registers = IR_VFP_REGISTERS;
            return true;
        }
    return false;
}

static bool set_fp32(ir_context *cx, ir_cpu *cpu, const feature_row *row, bool on)
{
    (void)row;
    return set_fpu(cx, cpu, on ? MIN(cpu->fpu, IR_FPU_SINGLE) : IR_FPU_NONE);
}

static bool set_fp64(ir_context *cx, ir_cpu *cpu, const feature_row *row, bool on)
{
    (void)row;
    return set_fpu(cx, cpu, on ? IR_FPU_DOUBLE : MAX(cpu->fpu, IR_FPU_SINGLE));
}

static const feature_row feature_rows[] = {
    {"avxvnni", IR_ARCH_X86_64, set_extension, TG_CPU_AVX_VNNI, TG_CPU_X86_64_V3},
    {"avx512vnni", IR_ARCH_X86_64, set_extension, TG_CPU_AVX512_VNNI, TG_CPU_X86_64_V4},
    {"avx512bf16", IR_ARCH_X86_64, set_extension, TG_CPU_AVX512_BF16, TG_CPU_X86_64_V4},
    {"dotprod", IR_ARCH_AARCH64, set_extension, TG_CPU_ARM_DOTPROD, 0},
    {"neon", IR_ARCH_ARM, set_neon, 0, 0},
    {"fp32", IR_ARCH_CORTEX_M, set_fp32, 0, 0},
    {"fp64", IR_ARCH_CORTEX_M, set_fp64, 0, 0},
};

const char *codegen_feature_names(ir_context *cx, ir_arch arch)
{
    const char *names = "";
    for (int i = 0; i < COUNT_OF(feature_rows); i++)
        if (feature_rows[i].arch == arch)
            names = append(cx, names, ", ", feature_rows[i].name);
    return names;
}

static bool set_feature(ir_context *cx, ir_target *target, const feature_row *row, bool on)
{
    bool applies = false;
    for (ir_cpu *cpu = target->cpus; cpu < target->cpus + target->n_cpus; cpu++)
        applies |= cpu->arch == row->arch && row->set(cx, cpu, row, on);
    return applies || ir_fail(cx, NULL,
                              "none of the chosen CPUs can have '%s'; change --cpu, or "
                              "leave the feature out",
                              row->name);
}

static bool choose_feature(ir_context *cx, ir_target *target, const char *item)
{
    bool is_signed = *item == '+' || *item == '-';
    const char *names[COUNT_OF(feature_rows)];
    for (int i = 0; i < COUNT_OF(feature_rows); i++) {
        if (is_signed && strcmp(item + 1, feature_rows[i].name) == 0)
            return set_feature(cx, target, &feature_rows[i], *item == '+');
        names[i] = feature_rows[i].name;
    }
    const char *nearest = suggest_nearest(item + is_signed, COUNT_OF(feature_rows), names);
    if (nearest)
        return ir_fail(cx, NULL, "unknown feature '%s'; did you mean '%c%s'?", item,
                       is_signed ? *item : '+', nearest);
    return ir_fail(cx, NULL, "unknown feature '%s'; write + or - and then one of %s", item,
                   codegen_feature_names(cx, target->cpus[0].arch));
}

/* Whether floats are passed in the FPU's registers, so that there has to be one. */
static bool is_hard_float(const ir_platform *platform)
{
    return strstr(platform->triple, "eabihf");
}

static bool choose_features(ir_context *cx, const ir_platform *platform, ir_target *target,
                            const char *list)
{
    ir_cpu *first = &target->cpus[0];
    if (is_hard_float(platform) && first->fpu == IR_FPU_NONE)
        set_fpu(cx, first, IR_FPU_SINGLE);
    for (const char *item; (item = next_item(cx, &list));)
        if (!choose_feature(cx, target, item))
            return false;
    return !is_hard_float(platform) || first->fpu != IR_FPU_NONE ||
           ir_fail(cx, NULL, "%s needs an FPU, which this %s lacks; use a triple that ends in eabi",
                   platform->triple, first->name);
}

/* Features can leave two CPUs alike, of which the later has the plainer name. */
static const ir_target *without_twins(ir_context *cx, const ir_target *target)
{
    ir_target *result = NEW(&cx->arena, ir_target);
    result->triple = target->triple;
    const ir_cpu *end = target->cpus + target->n_cpus;
    for (const ir_cpu *cpu = target->cpus; cpu < end; cpu++) {
        const ir_cpu *twin = cpu + 1;
        while (twin < end && twin->needs != cpu->needs)
            twin++;
        if (twin == end)
            result->cpus[result->n_cpus++] = *cpu;
    }
    return result;
}

const ir_target *codegen_target(ir_context *cx, const char *triple, const char *cpus,
                                const char *features)
{
    const ir_platform *platform = triple_platform(cx, triple ? triple : HOST_TRIPLE);
    if (!platform)
        return NULL;
    ir_target target = {.triple = platform->triple};
    if (!choose_cpus(cx, platform, &target, cpus) ||
        !choose_features(cx, platform, &target, features))
        return NULL;
    return without_twins(cx, &target);
}

const ir_target *codegen_exact_target(ir_context *cx, const ir_target *target)
{
    ir_target exact = *target;
    for (int i = 0; i < exact.n_cpus; i++)
        if (exact.cpus[i].needs & TG_CPU_ARM_NEON)
            drop_neon(cx, &exact.cpus[i]);
    return without_twins(cx, &exact);
}

/* What else an ELF object is for makes no difference to its code. */
bool codegen_runs_here(const ir_target *target)
{
    const ir_platform *platform = ir_find_platform(target->triple);
    return platform->arch == host_arch() && platform->format == IR_ELF;
}
