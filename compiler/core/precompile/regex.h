/* Turns a regular expression into the program of runtime/core/regex.h. The context's arena owns the program. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/core/precompile/words.h"

/* The pattern is followed by a NUL. If it is refused, this reports an error at the span and gives no words. */
WordList regex_compile(Context *context, const char *pattern, size_t size, Span span);
