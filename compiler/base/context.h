/* What every pass of one compilation shares: its arena, its interned names and its diagnostics.
 * The context lives in its own arena, so destroying it frees all that the compilation made. */
#pragma once

#include <stdbool.h>

#include "compiler/base/source.h"
#include "compiler/base/table.h"
#include "compiler/base/vector.h"

/* An interned string: two symbols of one context are equal exactly if they are the same pointer. */
typedef const char *Symbol;
typedef VECTOR(Symbol) SymbolList;

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING } Severity;

typedef struct {
    Span span; /* Optional. */
    const char *message;
} Note;

typedef struct {
    Severity severity;
    Span span;
    const char *message; /* One line, in lower case, with no full stop. */
    const char *label;   /* Optional: a few words beside the caret. */
    VECTOR(Note) notes;  /* Why it is so. */
    const char *hint;    /* Optional: what to do about it. */
} Diagnostic;

/* A password that was taken out of a URI. See compiler/catalog/secrets.h. */
typedef struct {
    const char *variable, *value;
    const char *owner; /* As messages name it. */
    Span span;
} Secret;

typedef struct Context {
    Arena *arena;
    const struct Context *parent; /* Optional. */
    Table symbols;
    VECTOR(Diagnostic *) diagnostics;
    size_t error_count;
    VECTOR(Secret) secrets;
} Context;

Context *context_create(void);

/* A context that shares the symbols of another, and so can build on what that has made. The parent must outlive it,
 * and make no symbol meanwhile. */
Context *context_extend(const Context *parent);
void context_destroy(Context *context);

Symbol symbol_from_bytes(Context *context, const char *bytes, size_t size);
Symbol symbol(Context *context, const char *string);

/* Each returns the diagnostic, for the caller to add a label, notes or a hint. */
Diagnostic *report_error(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);
Diagnostic *report_warning(Context *context, Span span, const char *format, ...) PRINTF_LIKE(3);
void report_note(Context *context, Diagnostic *diagnostic, Span span, const char *format, ...) PRINTF_LIKE(4);
void report_hint(Context *context, Diagnostic *diagnostic, const char *format, ...) PRINTF_LIKE(3);

/* Takes back the diagnostics, from the one at `first` on, that lie in the span. */
void report_withdraw(Context *context, size_t first, Span span);
