/* #line directives. Functions are printed before their place in the file is known, so a line that comes from the user's
 * program holds a mark at first. Every other line keeps its own number in NODE.c. */
#include <stdlib.h>
#include <string.h>

#include "codegen/c/printer.h"

/* Strings and comments are escaped, so this is nowhere else. */
#define MARK '\1'

/* Far to the right, where they read as notes in the margin. */
enum { DIRECTIVE_COLUMN = 80 };

void mark_origin(Printer *printer, Text *out, Span span)
{
    const EmbeddedFile *library = span.source ? embedded_find(span.source->path) : NULL;
    if (!span.source || (library && library->size == span.source->size))
        return;
    text_format(out, "%c%zu%c", MARK, printer->origins.count, MARK);
    vector_push(printer->arena, &printer->origins, {span.source->path, span_position(span).line});
}

static void print_directive(Text *out, LineOrigin presumed, LineOrigin wanted)
{
    text_repeat(out, ' ', DIRECTIVE_COLUMN);
    text_format(out, "#line %u", wanted.line);
    if (wanted.path != presumed.path)
        text_append(out, wanted.path ? " " : " " THIS_FILE);
    if (wanted.path != presumed.path && wanted.path)
        print_string(out, wanted.path, strlen(wanted.path));
    text_append(out, "\n");
}

/* Lines that give no instruction may have any number. */
static bool has_code(const char *line)
{
    static const char *const idle[] = {"\n", "/*", "}\n", "} else {", "} break;", "case ", "default:"};
    line += strspn(line, " ");
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        if (strncmp(line, idle[i], strlen(idle[i])) == 0)
            return false;
    return true;
}

void print_with_lines(Text *out, const CUnit *unit, bool has_directives)
{
    LineOrigin own = {NULL, 1};
    for (size_t i = 0; i < out->size; i++)
        own.line += out->bytes[i] == '\n';
    LineOrigin presumed = own;
    for (const char *line = unit->code, *end; (end = strchr(line, '\n')); line = end + 1) {
        LineOrigin wanted = {NULL, own.line + 1};
        const char *mark = memchr(line, MARK, (size_t)(end - line));
        char *mark_end = NULL;
        if (mark)
            wanted = unit->origins.items[strtoul(mark + 1, &mark_end, 10)];
        bool is_right = wanted.path == presumed.path && (!wanted.path || wanted.line == presumed.line);
        if (has_directives && !is_right && (mark || has_code(line))) {
            print_directive(out, presumed, wanted);
            presumed = wanted;
            own.line++;
        }
        if (mark) {
            text_append_bytes(out, line, (size_t)(mark - line));
            line = mark_end + 1;
        }
        text_append_bytes(out, line, (size_t)(end + 1 - line));
        own.line++;
        presumed.line++;
    }
}
