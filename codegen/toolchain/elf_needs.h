/* What an executable or a library asks of the dynamic loader. The names point into the file's bytes, and the arena owns
 * the list. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/base/process.h"

typedef struct {
    unsigned machine;   /* 0 if it is no ELF file. */
    const char *loader; /* NULL for a static executable. */
    SymbolList libraries;
} ElfNeeds;

/* A NUL follows the bytes, as file_read() gives them. */
ElfNeeds elf_needs(Arena *arena, Blob file);
