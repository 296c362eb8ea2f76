/* Which files of the runtime a node needs. A module is a header and the .c file of the same name; its #include lines
 * say which others it needs, and its SIO_NEEDS lines which libraries. The arena owns the lists. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/base/embedded.h"
#include "compiler/base/process.h"
#include "compiler/base/text.h"

typedef VECTOR(const EmbeddedFile *) FileList;

typedef struct {
    const char *flags, *package;
} RuntimeLibrary;

typedef struct {
    FileList headers; /* Each after those that it includes. */
    FileList sources;
    VECTOR(RuntimeLibrary) libraries;
    bool needs_shared; /* One of them cannot be linked statically. */
} RuntimeParts;

/* The modules that declare these names, and all that those need. */
RuntimeParts runtime_parts(Arena *arena, SymbolList names);

/* What it takes to compile this one file: it is the only source. */
RuntimeParts runtime_parts_of(Arena *arena, const EmbeddedFile *source);

/* Every library to link with, as flags. */
Command runtime_libraries(Arena *arena, RuntimeParts parts);

/* Less the lines that only separate files need. */
void runtime_paste(Text *out, FileList files);

/* Answers each SIO_HOLDS in those parts: see runtime/core/feature.h. */
void runtime_say_what_is_held(Text *out, RuntimeParts parts);
