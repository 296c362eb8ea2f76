/* Writes the low-level IR as one C file that needs only libc. The IR's arena owns the text. */
#pragma once

#include "codegen/c/runtime.h"
#include "codegen/ir/ir.h"

/* A line of generated code, and the line of the user's program that it comes from. */
typedef struct {
    const char *path;
    uint32_t line;
} LineOrigin;

typedef VECTOR(LineOrigin) LineOriginList;

typedef struct {
    const char *code; /* With marks that point into the origins. */
    LineOriginList origins;
    RuntimeParts runtime;
    bool has_foreign;
} CUnit;

typedef enum {
    C_WHOLE,
    C_WHOLE_WITHOUT_LINES, /* With no #line. */
    C_LIBRARY,             /* The same, for a library, which has none of a node's optional features. */
    C_WITHOUT_RUNTIME,     /* With only its headers: to be linked with each of its sources, from emit_c_module(). */
} CFileForm;

CUnit emit_c(const Ir *ir);

/* The text of NAME.c: `heading` as a comment, the parts of the runtime that the code uses, and the code. */
const char *emit_c_file(Arena *arena, const CUnit *unit, const char *name, const char *heading, CFileForm form);

/* One source of the runtime, with the headers that it needs. */
const char *emit_c_module(Arena *arena, const EmbeddedFile *source);
