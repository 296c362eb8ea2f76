/* The one style of .sio files. The context's arena owns the text. */
#pragma once

#include "compiler/base/context.h"

/* The source in that style, with the same syntax tree and the same comments. NULL if it has a syntax error, which goes
 * to the context. Like the parser, it recurs as deeply as the program nests. */
const char *format_source(Context *context, const Source *source);
