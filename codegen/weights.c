/* The weights in an object of any format, or in a file of their own. */
#include "codegen/weights.h"

#include "codegen/ll_module.h"
#include "runtime/abi.h"

#include <elf.h>
#include <llvm-c/Object.h>
#include <string.h>

#define ELF_SECTION ".rodata.tg_weights"

/* As it is asked for, and as the object then calls it. */
static const struct section_row {
    const char *request, *name;
} sections[] = {
    [IR_ELF] = {ELF_SECTION, ELF_SECTION},
    [IR_MACH_O] = {"__TEXT,__tg_weights", "__tg_weights"},
    [IR_COFF] = {".rdata$tg_weights", ".rdata$tg_weights"},
};

static size_t whole_lines(size_t size)
{
    return (size + PLAN_ALIGNMENT - 1) / PLAN_ALIGNMENT * PLAN_ALIGNMENT;
}

static void pack(const program *p, void *memory)
{
    ir_stage(p->graph->cx, "packing weights");
    plan_write_weights(p, memory);
}

/* The commonest format lets a section move by two stores, which spares LLVM even the zeros. */
static bool moves_section(const ll *l)
{
    return l->platform->format == IR_ELF && ll_pointer_bytes(l) == sizeof(Elf64_Addr);
}

ll_value declare_weights(ll *l, const program *p, bool spelt_out)
{
    const char *section = sections[l->platform->format].request;
    if (!p->weight_bytes || (!spelt_out && moves_section(l)))
        return ll_section(l, section, NULL, PLAN_ALIGNMENT, PLAN_ALIGNMENT);
    void *data = spelt_out ? arena_alloc(&l->cx->arena, p->weight_bytes) : NULL;
    if (data)
        pack(p, data);
    return ll_section(l, section, data, p->weight_bytes, PLAN_ALIGNMENT);
}

static Elf64_Shdr *find_elf_section(char *object)
{
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)object;
    Elf64_Shdr *all = (Elf64_Shdr *)(object + file->e_shoff);
    const char *names = object + all[file->e_shstrndx].sh_offset;
    for (int i = 0; i < file->e_shnum; i++)
        if (strcmp(names + all[i].sh_name, ELF_SECTION) == 0)
            return &all[i];
    return NULL;
}

/* Where the weights go, once their section has moved to the end of a copy of the object. */
static char *append_room(const program *p, arena *storage, codegen_bytes *object)
{
    size_t offset = whole_lines(object->size);
    char *whole = arena_try(storage, offset + p->weight_bytes);
    Elf64_Shdr *section =
        whole ? find_elf_section(memcpy(whole, object->data, object->size)) : NULL;
    if (!section)
        return NULL;
    section->sh_offset = offset;
    section->sh_size = p->weight_bytes;
    *object = (codegen_bytes){whole, offset + p->weight_bytes};
    return whole + offset;
}

/* The object is LLVM's own copy, and so may be written. */
static char *find_room(ll *l, codegen_bytes object)
{
    LLVMMemoryBufferRef view =
        LLVMCreateMemoryBufferWithMemoryRange(object.data, object.size, "", false);
    char *message = NULL, *room = NULL;
    LLVMBinaryRef binary = LLVMCreateBinary(view, l->context, &message);
    if (binary) {
        LLVMSectionIteratorRef at = LLVMObjectFileCopySectionIterator(binary);
        for (; !LLVMObjectFileIsSectionIteratorAtEnd(binary, at); LLVMMoveToNextSection(at)) {
            const char *name = LLVMGetSectionName(at);
            if (name && strcmp(name, sections[l->platform->format].name) == 0)
                room = (char *)LLVMGetSectionContents(at);
        }
        LLVMDisposeSectionIterator(at);
        LLVMDisposeBinary(binary);
    }
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(view);
    return room;
}

bool insert_weights(ll *l, const program *p, arena *storage, codegen_bytes *object)
{
    if (!p->weight_bytes)
        return true;
    char *room = moves_section(l) ? append_room(p, storage, object) : find_room(l, *object);
    if (!room)
        return ir_fail(l->cx, NULL,
                       "there is no room for %zu MiB of weights; try --external-weights",
                       p->weight_bytes >> 20);
    pack(p, room);
    return true;
}

size_t codegen_weights_size(const program *p)
{
    return sizeof(tgrt_weights_header) + whole_lines(p->weight_bytes);
}

void codegen_write_weights(const program *p, void *file)
{
    char *weights = (char *)file + sizeof(tgrt_weights_header);
    pack(p, weights);
    tgrt_weights_header header = tgrt_weights_header_for(weights, whole_lines(p->weight_bytes));
    memcpy(file, &header, sizeof header);
}
