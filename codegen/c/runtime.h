/* Which files of the runtime a node needs. A module is a header and the .c file of the same name. exports.def says
 * which module has each function that the node calls, a module's includes say which others it needs, and modules.def
 * and connectors.def say which libraries. The arena owns the lists. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/base/embedded.h"
#include "compiler/base/process.h"
#include "compiler/base/text.h"

typedef VECTOR(const EmbeddedFile *) FileList;

typedef struct {
    const char *flags, *package;
    bool has_archive; /* So it can be linked statically. */
} RuntimeLibrary;

/* Each library that a node may need in turn, and then NULL. */
const RuntimeLibrary *runtime_library_at(size_t index);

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

/* Answers SIO_HOLDS for each row of modules.def: see runtime/core/feature.h. */
void runtime_say_what_is_held(Text *out, RuntimeParts parts);
