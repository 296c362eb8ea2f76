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

typedef enum { OPTION_FLAG, OPTION_TEXT, OPTION_LIST, OPTION_NUMBER, OPTION_POSITIVE } OptionKind;

typedef struct {
    const char *name, *value;
    OptionKind kind;
    size_t offset;
    const char *help;
    const char *choices; /* If its value is one of a few: each, followed by a space. */
} OptionInfo;

/* Each is ended by a row with no name. */
extern const CommandInfo known_commands[];
extern const OptionInfo known_options[];

bool command_takes(const CommandInfo *command, const OptionInfo *option);

/* Gives the command to run. If there is none, because help was printed or usage was wrong, sets `*status`. */
const CommandInfo *options_parse(Context *context, int argc, char **argv, Options *options, Status *status);
