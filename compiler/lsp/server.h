/* A server for the Language Server Protocol, on standard input and output. It frees all that it makes. */
#pragma once

#include <stdbool.h>

#include "compiler/base/context.h"

struct Planner;
struct Program;

typedef struct {
    /* Reads the catalog of the program at that path, wires it up and binds its endpoints, as `sio check` does. NULL if
     * there were errors, which go to the program's context. */
    struct Planner *(*prepare)(const void *data, struct Program *program, const char *path);
    const void *data;
    const char *cache_folder; /* Optional: where it may write the library's files for an editor to show. */
} ServerOptions;

/* Serves until told to exit, or until its input ends. False, with an error in the context, if that was not after a
 * `shutdown`. */
bool server_run(Context *context, const ServerOptions *options);
