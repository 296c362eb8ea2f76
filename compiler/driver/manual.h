/* The man page and the shells' completions, written from the tables of commands and options. */
#pragma once

#include <stdbool.h>

/* To standard output: `man`, `bash`, `zsh` or `fish`. False if it is none of those. */
bool manual_print(const char *kind);
