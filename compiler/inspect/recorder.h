/* Listens to a live source, and writes what it is given as a recording (runtime/replay/recording.h). The arena owns
 * what is made on the way. */
#pragma once

#include "compiler/base/arena.h"

typedef struct {
    const char *uri, *path; /* The file must be new. */
    size_t count;           /* It stops after so many messages, */
    double seconds;         /* or after so long, unless they are 0; and on SIGINT or SIGTERM. */
} RecordOptions;

/* Gives the exit status of a node, and reports as a node does. */
int recorder_run(Arena *arena, RecordOptions options);
