/* What the writers of a library's files share. The arena owns the texts. */
#pragma once

#include "codegen/library/library.h"

/* Appends a text that holds nothing of the user's but identifiers, with `$p`, `$P` and `$M` replaced: by `watch`,
 * `Watch` and `WATCH`. */
void library_print(Text *out, const Library *library, const char *text);

/* The value of a source or sink as a last parameter, with its comma; or nothing. */
const char *port_parameter(Arena *arena, const Port *port);
