#include "compiler/base/context.h"

#include <string.h>

/* Formats the variadic arguments that follow `format` into `result`. */
#define FORMAT_INTO(result, context, format)                                                                           \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        (result) = arena_vformat((context)->arena, format, arguments);                                                 \
        va_end(arguments);                                                                                             \
    } while (0)

Context *context_create(void)
{
    return context_extend(NULL);
}

Context *context_extend(const Context *parent)
{
    Arena *arena = arena_create();
    Context *context = arena_new(arena, Context);
    *context = (Context){.arena = arena, .parent = parent};
    return context;
}

void context_destroy(Context *context)
{
    arena_destroy(context->arena);
}

Symbol symbol_from_bytes(Context *context, const char *bytes, size_t size)
{
    Symbol known = table_get(&context->symbols, bytes, size);
    for (const Context *owner = context->parent; owner && !known; owner = owner->parent)
        known = table_get(&owner->symbols, bytes, size);
    if (!known) {
        known = arena_string(context->arena, bytes, size);
        table_put(context->arena, &context->symbols, bytes, size, known);
    }
    return known;
}

Symbol symbol(Context *context, const char *string)
{
    return symbol_from_bytes(context, string, strlen(string));
}

static Diagnostic *add_diagnostic(Context *context, Severity severity, Span span)
{
    Diagnostic *diagnostic = arena_new(context->arena, Diagnostic);
    diagnostic->severity = severity;
    diagnostic->span = span;
    vector_push(context->arena, &context->diagnostics, diagnostic);
    context->error_count += severity == SEVERITY_ERROR;
    return diagnostic;
}

Diagnostic *report_error(Context *context, Span span, const char *format, ...)
{
    Diagnostic *diagnostic = add_diagnostic(context, SEVERITY_ERROR, span);
    FORMAT_INTO(diagnostic->message, context, format);
    return diagnostic;
}

Diagnostic *report_warning(Context *context, Span span, const char *format, ...)
{
    Diagnostic *diagnostic = add_diagnostic(context, SEVERITY_WARNING, span);
    FORMAT_INTO(diagnostic->message, context, format);
    return diagnostic;
}

void report_note(Context *context, Diagnostic *diagnostic, Span span, const char *format, ...)
{
    Note note = {.span = span};
    FORMAT_INTO(note.message, context, format);
    vector_push(context->arena, &diagnostic->notes, note);
}

void report_hint(Context *context, Diagnostic *diagnostic, const char *format, ...)
{
    FORMAT_INTO(diagnostic->hint, context, format);
}

void report_withdraw(Context *context, size_t first, Span span)
{
    size_t kept = first;
    for (size_t i = first; i < context->diagnostics.count; i++) {
        Diagnostic *diagnostic = context->diagnostics.items[i];
        if (span_holds(span, diagnostic->span))
            context->error_count -= diagnostic->severity == SEVERITY_ERROR;
        else
            context->diagnostics.items[kept++] = diagnostic;
    }
    context->diagnostics.count = kept;
}
