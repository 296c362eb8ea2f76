#include "compiler/infer/program.h"

#include "compiler/format/format.h"
#include "compiler/infer/names.h"
#include "runtime/core/text.h"
#include "runtime/io/secret.h"
#include "runtime/io/uri.h"

#define BUILT_IN_TYPES                                                                                                 \
    "Int Float Bool Time Duration String Bytes Json Maybe Map Set Stream List Period Side Trigger Next Overlap "

enum { COMMENT_WIDTH = 100 };

typedef struct {
    const Shape *shape;
    const char *name;
} NamedRecord;

typedef struct {
    Text text;
    VECTOR(NamedRecord) records; /* Each is declared after the one that first mentions it. */
} Printer;

/* Types */

/* As the language and YAML both read it. */
static const char *quoted(Arena *arena, const char *string)
{
    Text text = {.arena = arena};
    for (; *string; string++) {
        const char *escape = strchr("\"\\\n\r\t", *string);
        if (escape)
            text_format(&text, "\\%c", *string == '\n' ? 'n' : *string == '\r' ? 'r' : *string == '\t' ? 't' : *string);
        else if ((unsigned char)*string < ' ' || *string == '\x7F')
            text_format(&text, "\\u{%X}", (unsigned)*string);
        else
            text_append_bytes(&text, string, 1);
    }
    return arena_format(arena, "\"%s\"", text_string(&text));
}

static bool is_taken(const Printer *printer, const char *name)
{
    vector_each (record, printer->records)
        if (strcmp(record->name, name) == 0)
            return true;
    return !*name || sio_text_among(sio_text_of(name), BUILT_IN_TYPES) >= 0;
}

/* `owner` is the name of the record that holds it, or empty. */
static const char *name_record(Printer *printer, const Shape *shape, const char *owner)
{
    Arena *arena = printer->text.arena;
    const char *own = strcmp(shape->name, "input") == 0 && !*owner ? "Row" : name_for_type(arena, shape->name);
    const char *stem = !is_taken(printer, own) ? own
                       : *owner                ? arena_format(arena, "%s%s", owner, *own ? own : "Item")
                                               : arena_format(arena, "%sRow", own);
    const char *name = stem;
    for (int number = 2; is_taken(printer, name); number++)
        name = arena_format(arena, "%s%d", stem, number);
    vector_push(arena, &printer->records, (NamedRecord){shape, name});
    return name;
}

static const char *as_argument(Arena *arena, const char *type)
{
    return *type != '[' && strchr(type, ' ') ? arena_format(arena, "(%s)", type) : type;
}

static const char *type_of(Printer *printer, const Shape *shape, const char *owner)
{
    static const char *const names[] = {
        [SHAPE_INT] = "Int",       [SHAPE_FLOAT] = "Float", [SHAPE_BOOL] = "Bool", [SHAPE_TIME] = "Time",
        [SHAPE_STRING] = "String", [SHAPE_BYTES] = "Bytes", [SHAPE_JSON] = "Json", [SHAPE_MAP] = "Map String Json"};
    Arena *arena = printer->text.arena;
    const char *type = shape->kind == SHAPE_RECORD ? name_record(printer, shape, owner)
                       : shape->kind == SHAPE_LIST ? arena_format(arena, "[%s]", type_of(printer, shape->item, owner))
                                                   : names[shape->kind];
    return shape->is_optional ? arena_format(arena, "Maybe %s", as_argument(arena, type)) : type;
}

static void declare_record(Printer *printer, NamedRecord record)
{
    text_format(&printer->text, "type %s =\n", record.name);
    vector_each (field, record.shape->fields) {
        const char *name = (*field)->name, *type = type_of(printer, *field, record.name);
        bool is_bare = name_is_plain(arena_format(printer->text.arena, "%c%s", sio_to_lower(*name), name + 1));
        text_format(&printer->text, "  %c %s :: %s\n", field == record.shape->fields.items ? '{' : ',',
                    is_bare ? name : quoted(printer->text.arena, name), type);
    }
    text_append(&printer->text, "  }\n\n");
}

/* The comment */

/* No line end or stray byte from the input may break out of the comment. */
static void write_comment_line(Text *text, const char *indent, SioSlice line)
{
    text_format(text, "-- %s", indent);
    for (const char *next = line.start, *end = next + line.length; next < end;) {
        size_t length = (unsigned char)*next < ' ' ? 0 : sio_utf8_length(next, end);
        text_append_bytes(text, length ? next : "?", length ? length : 1);
        next += length ? length : 1;
    }
    text_append(text, "\n");
}

static void write_paragraph(Text *text, const char *words)
{
    while (*words) {
        const char *space = strlen(words) > COMMENT_WIDTH ? memrchr(words, ' ', COMMENT_WIDTH) : NULL;
        const char *end = space ? space : words + strlen(words);
        write_comment_line(text, "", sio_text_between(words, end));
        words = end + (space != NULL);
    }
}

/* Lists the variables that stand for the passwords. */
static const char *without_passwords(const char *uri, Text *variables)
{
    Text text = {.arena = variables->arena};
    const char *rest = uri;
    int count = 0;
    for (SioSlice found; (found = sio_next_secret(uri, rest)).length > 0; rest = found.start + found.length) {
        const char *variable = ++count == 1 ? "PASSWORD" : arena_format(text.arena, "PASSWORD%d", count);
        text_format(&text, "%.*s${%s}", (int)(found.start - rest), rest, variable);
        text_format(variables, "%s%s", count > 1 ? " and " : "", variable);
    }
    text_append(&text, rest);
    return text_string(&text);
}

static void write_usage(Text *text, const Inference *inference, const char *given, const char *path)
{
    Arena *arena = text->arena;
    Text variables = {.arena = arena};
    const char *uri = without_passwords(given, &variables), *name = inference->row->name;
    if (inference->options.size > 0)
        uri = uri_with_option(arena, uri, text_string(&inference->options) + 1);
    bool looks_named = uri[strcspn(uri, "=?:")] == '=';
    const char *binding = looks_named ? arena_format(arena, "%s=%s", name, uri) : uri;
    text_format(text, "-- Inferred from %s%zu row%s. To run it%s%s:\n--\n",
                inference->sample->is_cut ? "the first " : "", inference->rows, inference->rows == 1 ? "" : "s",
                variables.size ? ", set " : "",
                variables.size ? arena_format(arena, "%s in the environment, and then", text_string(&variables)) : "");
    write_comment_line(text, "  ",
                       sio_text_of(arena_format(arena, "sio run %s --in %s", text_quote_for_shell(arena, path),
                                                text_quote_for_shell(arena, binding))));
    text_append(text, "--\n-- Or name the source in a catalog:\n--\n");
    write_comment_line(text, "  ",
                       sio_text_of(arena_format(arena, "sources: { %s: { uri: %s } }", name, quoted(arena, uri))));
}

static void write_notes(Text *text, const Inference *inference)
{
    vector_each (note, inference->notes) {
        text_append(text, "--\n");
        write_paragraph(text, *note);
    }
    if (inference->rejected > 0)
        text_format(text, "--\n-- The sample also had %zu malformed row%s, which this program rejects.\n",
                    inference->rejected, inference->rejected == 1 ? "" : "s");
    text_append(text, "\n");
}

/* The program */

static bool has_several_topics(const Sample *sample)
{
    vector_each (message, sample->messages)
        if (!sio_text_equal(message->topic, sample->messages.items[0].topic))
            return true;
    return false;
}

const char *inferred_program(Context *context, const Inference *inference, const char *uri, const char *path)
{
    Arena *arena = context->arena;
    Printer printer = {.text.arena = arena};
    Text *text = &printer.text;
    write_usage(text, inference, uri, path);
    write_notes(text, inference);
    const char *type = type_of(&printer, inference->row, ""), *name = inference->row->name;
    for (size_t index = 0; index < printer.records.count; index++)
        declare_record(&printer, printer.records.items[index]);
    if (has_several_topics(inference->sample))
        text_format(text,
                    "messages :: Stream { topic :: String, value :: %s }\nmessages = streamMessages \"%s\"\n\n"
                    "main = messages |> streamSink\n",
                    type, name);
    else
        text_format(text, "rows :: Stream %s\nrows = streamSource \"%s\"\n\nmain = rows |> streamSink\n",
                    as_argument(arena, type), name);
    return format_source(context, source_from_text(arena, path, text_string(text), text->size));
}
