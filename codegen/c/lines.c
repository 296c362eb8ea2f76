/* #line directives. Functions are printed before their place in the file is known, so a line that comes from the user's
 * program starts with a mark at first. Every other line keeps its own number in NODE.c. */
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
        text_append(out, wanted.path ? " " : " __BASE_FILE__");
    if (wanted.path != presumed.path && wanted.path)
        print_string(out, wanted.path, strlen(wanted.path));
    text_append(out, "\n");
}

/* Whether an instruction could come of it. A function's last brace stands for its return, so only inner ones are idle. */
static bool has_code(const char *line, size_t size)
{
    size_t margin = strspn(line, " ");
    return size > margin + 1 && !(margin && line[margin] == '}') && line[margin] != '/';
}

void print_with_lines(Text *out, const CUnit *unit, bool has_directives)
{
    LineOrigin own = {NULL, 1};
    for (size_t i = 0; i < out->size; i++)
        own.line += out->bytes[i] == '\n';
    LineOrigin presumed = own;
    for (char *line = (char *)unit->code; *line; own.line++, presumed.line++) {
        LineOrigin wanted = {NULL, own.line + 1};
        if (*line == MARK) {
            wanted = unit->origins.items[strtoul(line + 1, &line, 10)];
            line++;
        }
        size_t size = strcspn(line, "\n") + 1;
        bool is_right = wanted.path == presumed.path && (!wanted.path || wanted.line == presumed.line);
        if (has_directives && !is_right && has_code(line, size)) {
            print_directive(out, presumed, wanted);
            presumed = wanted;
            own.line++;
        }
        text_append_bytes(out, line, size);
        line += size;
    }
}
