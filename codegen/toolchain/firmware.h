/* Measures a library that has been linked for a Cortex-M: its size from the ELF file, and its stack from the code. The
 * arena owns the text. */
#pragma once

#include "compiler/base/process.h"

typedef struct {
    size_t flash, static_ram, stack;
    const char *recursive; /* A function that calls itself, so that the stack has no bound; or NULL. */
} FirmwareSize;

/* `listing` is what objdump -td prints. The stack is that of the deepest function whose name starts with `prefix`,
 * where calls through pointers nest at most `indirections` deep. It leaves out the host's callbacks. */
FirmwareSize firmware_measure(Arena *arena, Blob elf, const char *listing, const char *prefix, size_t indirections);
