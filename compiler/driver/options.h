/* The command line, and the help that describes it. The context's arena owns what is parsed. */
#pragma once

#include "compiler/driver/driver.h"

typedef struct {
    const char *name, *arguments, *summary;
    const char *options; /* Those that it takes, each followed by a space. */
    const char *examples;
    Status (*run)(Context *context, const Options *options);
    bool needs_program;
} CommandInfo;

/* Gives the command to run. If there is none, because help was printed or usage was wrong, sets `*status`. */
const CommandInfo *options_parse(Context *context, int argc, char **argv, Options *options, Status *status);
