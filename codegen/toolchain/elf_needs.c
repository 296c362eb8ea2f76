#include "codegen/toolchain/elf_needs.h"

#include <elf.h>
#include <string.h>

/* Every target is little-endian. What lies outside the file reads as 0. */
static uint64_t read_number(Blob file, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset <= file.size && size <= file.size - offset)
        memcpy(&number, file.bytes + offset, size);
    return number;
}

#define READ_AS(file, offset, Struct, member)                                                                          \
    read_number(file, (offset) + offsetof(Struct, member), sizeof(((Struct *)0)->member))
#define READ(file, offset, Kind, member)                                                                               \
    ((file).bytes[EI_CLASS] == ELFCLASS64 ? READ_AS(file, offset, Elf64_##Kind, member)                                \
                                          : READ_AS(file, offset, Elf32_##Kind, member))

static const char *text_at(Blob file, uint64_t offset)
{
    return file.bytes + (offset < file.size ? offset : file.size);
}

static uint64_t section_at(Blob file, uint64_t index)
{
    return READ(file, 0, Ehdr, e_shoff) + index * READ(file, 0, Ehdr, e_shentsize);
}

static void add_libraries(Arena *arena, Blob file, uint64_t section, SymbolList *libraries)
{
    uint64_t names = READ(file, section_at(file, READ(file, section, Shdr, sh_link)), Shdr, sh_offset);
    size_t size = file.bytes[EI_CLASS] == ELFCLASS64 ? sizeof(Elf64_Dyn) : sizeof(Elf32_Dyn);
    for (uint64_t entry = READ(file, section, Shdr, sh_offset); READ(file, entry, Dyn, d_tag) != DT_NULL; entry += size)
        if (READ(file, entry, Dyn, d_tag) == DT_NEEDED)
            vector_push(arena, libraries, text_at(file, names + READ(file, entry, Dyn, d_un)));
}

ElfNeeds elf_needs(Arena *arena, Blob file)
{
    if (file.size < sizeof(Elf32_Ehdr) || memcmp(file.bytes, ELFMAG, SELFMAG) != 0)
        return (ElfNeeds){0};
    ElfNeeds needs = {.machine = (unsigned)READ(file, 0, Ehdr, e_machine)};
    for (uint64_t index = 0; index < READ(file, 0, Ehdr, e_phnum); index++) {
        uint64_t segment = READ(file, 0, Ehdr, e_phoff) + index * READ(file, 0, Ehdr, e_phentsize);
        if (READ(file, segment, Phdr, p_type) == PT_INTERP)
            needs.loader = text_at(file, READ(file, segment, Phdr, p_offset));
    }
    for (uint64_t index = 0; index < READ(file, 0, Ehdr, e_shnum); index++)
        if (READ(file, section_at(file, index), Shdr, sh_type) == SHT_DYNAMIC)
            add_libraries(arena, file, section_at(file, index), &needs.libraries);
    return needs;
}
