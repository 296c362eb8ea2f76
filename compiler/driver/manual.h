/* The man page, the shells' completions and the catalog's schema, written from the tables that sio goes by. */
#pragma once

#include <stdbool.h>

/* To standard output: `man`, `bash`, `zsh`, `fish` or `schema`. False if it is none of those. */
bool manual_print(const char *kind);
