/* The library, the runtime, and the files that commands write, built into the compiler. All of it is static. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* As in the repository: "stdlib/Map.sio". */
    const char *text;
    size_t size;
} EmbeddedFile;

/* Sorted by path, and ended by a NULL path. */
extern const EmbeddedFile embedded_files[];

const EmbeddedFile *embedded_find(const char *path);
