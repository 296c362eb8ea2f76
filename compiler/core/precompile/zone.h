/* Turns the name of a time zone into the table of runtime/core/zone_table.h, from this machine's tz database. The
 * context's arena owns the table. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/core/precompile/words.h"

/* The name is followed by a NUL. If there is no such zone, it reports an error at the span and gives no words. */
WordList zone_compile(Context *context, const char *name, size_t size, Span span);
