/* Takes a stopped node's folder back to the last checkpoint before an upgrade. The arena owns the result. */
#pragma once

#include "compiler/graph/deployment.h"

typedef struct {
    const char *problem; /* Or NULL; and then nothing was changed. */
    StringList losses;   /* What it forgets, for people. */
} Rollback;

Rollback rollback_folder(Arena *arena, const char *folder);
