#include "compiler/catalog/yaml.h"

#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/core/writer.h"

enum { DEPTH_LIMIT = 32, WEIGHT_LIMIT = 100000 };

typedef struct {
    Context *context;
    const Source *source;
    yaml_parser_t parser;
    yaml_event_t event;
    Table anchors; /* An anchor is entered once its item is whole, so no item holds itself. */
    bool has_warned;
} Reader;

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* libyaml counts characters, and spans count bytes. */
static uint32_t offset_of(const Source *source, yaml_mark_t mark)
{
    if (mark.line >= source->line_count)
        return (uint32_t)source->size;
    uint32_t offset = source->line_starts[mark.line];
    for (size_t column = 0; column < mark.column && offset < source->size; column++)
        for (offset++; is_continuation(source->text[offset]);)
            offset++;
    return offset;
}

static Span event_span(const Reader *reader)
{
    const Source *source = reader->source;
    return (Span){source, offset_of(source, reader->event.start_mark), offset_of(source, reader->event.end_mark)};
}

/* The name of a character in this text that looks like a space but is not one to YAML; or NULL. */
static const char *name_odd_space(const char *text)
{
    static const char *const names[][2] = {
        {"\u00a0", "a no-break space"}, {"\u202f", "a narrow no-break space"}, {"\u2007", "a figure space"},
        {"\u2009", "a thin space"},     {"\u200b", "a zero-width space"},      {"\u3000", "an ideographic space"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(text, names[i][0]))
            return names[i][1];
    return NULL;
}

/* libyaml's own messages seldom name these. */
static void hint_at_blanks(const Reader *reader, Diagnostic *error)
{
    const yaml_parser_t *parser = &reader->parser;
    const Source *source = reader->source;
    size_t last = parser->problem_mark.line;
    uint32_t start = offset_of(source, (yaml_mark_t){.line = last}),
             end = offset_of(source, (yaml_mark_t){.line = last + 1});
    const char *line = arena_string(reader->context->arena, source->text + start, end - start);
    if (source->text[error->span.start] == '\t' || line[strspn(line, " ")] == '\t')
        report_hint(reader->context, error, "this line has a tab, and YAML is indented only with spaces");
    else if (name_odd_space(line))
        report_hint(reader->context, error, "this line has %s: type an ordinary one", name_odd_space(line));
}

static bool advance(Reader *reader)
{
    yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(parser, &reader->event))
        return true;
    uint32_t offset = parser->error == YAML_READER_ERROR ? (uint32_t)parser->problem_offset
                                                         : offset_of(reader->source, parser->problem_mark);
    Diagnostic *error = report_error(reader->context, (Span){reader->source, offset, offset}, "this is not YAML: %s",
                                     parser->problem ? parser->problem : "out of memory");
    if (parser->context) {
        uint32_t start = offset_of(reader->source, parser->context_mark);
        report_note(reader->context, error, (Span){reader->source, start, start}, "%s", parser->context);
    }
    if (parser->error != YAML_READER_ERROR)
        hint_at_blanks(reader, error);
    return false;
}

const Entry *document_find(const Item *mapping, const char *key)
{
    vector_each (entry, mapping->entries)
        if (entry->key && strcmp(entry->key->text, key) == 0)
            return entry;
    return NULL;
}

static const Item *read_item(Reader *reader, size_t depth);

/* It is part of the text, so whatever goes wrong later would not seem to have a cause. One warning is enough. */
static void warn_of_odd_space(Reader *reader, const Item *item)
{
    const char *name = item->is_quoted || reader->has_warned ? NULL : name_odd_space(item->text);
    if (!name)
        return;
    reader->has_warned = true;
    report_hint(reader->context,
                report_warning(reader->context, item->span, "this has %s, which YAML takes as text", name),
                "type an ordinary space, or put the text in quotes if it is meant");
}

static bool read_scalar(Reader *reader, Item *item)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    if (strlen(text) != reader->event.data.scalar.length) {
        report_error(reader->context, item->span, "text in a catalog cannot hold a NUL");
        return false;
    }
    item->text = symbol(reader->context, text);
    item->is_quoted = reader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    item->is_null = !item->is_quoted && (!*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
    warn_of_odd_space(reader, item);
    return true;
}

static const Item *read_key(Reader *reader, Table *seen, size_t depth)
{
    const Item *key = read_item(reader, depth);
    if (!key)
        return NULL;
    if (key->kind != ITEM_SCALAR) {
        report_error(reader->context, key->span, "a key must be plain text");
        return NULL;
    }
    const Item *first = table_get_pointer(seen, key->text);
    if (first) {
        Diagnostic *error = report_error(reader->context, key->span, "duplicate key `%s`", key->text);
        report_note(reader->context, error, first->span, "it is first given here");
        return NULL;
    }
    table_put_pointer(reader->context->arena, seen, key->text, key);
    return advance(reader) ? key : NULL;
}

/* `<<: *defaults` adds the keys that the mapping lacks. */
static bool inherit(Reader *reader, Item *mapping, const Item *from, Table *seen)
{
    if (from->kind == ITEM_SCALAR) {
        report_error(reader->context, from->span, "`<<` takes a mapping, or a list of them");
        return false;
    }
    vector_each (entry, from->entries) {
        if (!entry->key && !inherit(reader, mapping, entry->value, seen))
            return false;
        if (entry->key && !table_get_pointer(seen, entry->key->text)) {
            table_put_pointer(reader->context->arena, seen, entry->key->text, entry->key);
            vector_push(reader->context->arena, &mapping->entries, *entry);
        }
    }
    return true;
}

static bool read_entries(Reader *reader, Item *item, size_t depth)
{
    Table seen = {0};
    const Item *inherited = NULL;
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT || reader->event.type == YAML_SEQUENCE_END_EVENT)
            return !inherited || inherit(reader, item, inherited, &seen);
        Entry entry = {0};
        if (item->kind == ITEM_MAPPING) {
            entry.key = read_key(reader, &seen, depth);
            if (!entry.key)
                return false;
        }
        entry.value = read_item(reader, depth);
        if (!entry.value)
            return false;
        item->weight += entry.value->weight;
        if (item->weight > WEIGHT_LIMIT) {
            report_error(reader->context, event_span(reader),
                         "the catalog is too large: with aliases written out, it has over %d items", WEIGHT_LIMIT);
            return false;
        }
        if (entry.key && strcmp(entry.key->text, "<<") == 0)
            inherited = entry.value;
        else
            vector_push(reader->context->arena, &item->entries, entry);
    }
    return false;
}

static const Item *read_alias(Reader *reader)
{
    Symbol name = symbol(reader->context, (const char *)reader->event.data.alias.anchor);
    const Item *item = table_get_pointer(&reader->anchors, name);
    if (!item)
        report_error(reader->context, event_span(reader), "the alias `*%s` has no finished `&%s` before it", name,
                     name);
    return item;
}

/* Starts at the item's first event, and stops at its last. */
static const Item *read_item(Reader *reader, size_t depth)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader);
    if (depth > DEPTH_LIMIT) {
        report_error(reader->context, event_span(reader), "the catalog is nested too deeply");
        return NULL;
    }
    Item *item = arena_new(reader->context->arena, Item);
    *item = (Item){.kind = ITEM_SCALAR, .span = event_span(reader), .weight = 1};
    const yaml_char_t *anchor = event->data.scalar.anchor;
    if (event->type != YAML_SCALAR_EVENT) {
        item->kind = event->type == YAML_MAPPING_START_EVENT ? ITEM_MAPPING : ITEM_SEQUENCE;
        anchor = item->kind == ITEM_MAPPING ? event->data.mapping_start.anchor : event->data.sequence_start.anchor;
    }
    Symbol name = anchor ? symbol(reader->context, (const char *)anchor) : NULL;
    if (item->kind == ITEM_SCALAR ? !read_scalar(reader, item) : !read_entries(reader, item, depth + 1))
        return NULL;
    if (name)
        table_put_pointer(reader->context->arena, &reader->anchors, name, item);
    return item;
}

static bool advance_twice(Reader *reader)
{
    bool has_advanced = advance(reader);
    return has_advanced && advance(reader);
}

static const Item *read_stream(Reader *reader)
{
    static const Item nothing = {.text = "", .is_null = true};
    if (!advance_twice(reader))
        return NULL;
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return &nothing;
    const Item *root = advance(reader) ? read_item(reader, 0) : NULL;
    if (!root || !advance_twice(reader))
        return NULL;
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return root;
    Diagnostic *error = report_error(reader->context, event_span(reader), "the file must be one YAML document");
    report_hint(reader->context, error, "remove this line, or put the rest in another file");
    return NULL;
}

const Item *document_parse(Context *context, const Source *source)
{
    Source *guarded = arena_copy(context->arena, source, sizeof *source);
    guarded->may_hold_secrets = true;
    Reader reader = {.context = context, .source = guarded};
    if (!yaml_parser_initialize(&reader.parser)) {
        report_error(context, (Span){0}, "out of memory while reading %s", source->path);
        return NULL;
    }
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)source->text, source->size);
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    const Item *root = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return root;
}

const Item *document_override(Context *context, const Item *earlier, const Item *later)
{
    if (earlier->kind == ITEM_MAPPING && later->is_null && !*later->text)
        return earlier; /* A heading with nothing under it. */
    if (earlier->kind != ITEM_MAPPING || later->kind != ITEM_MAPPING)
        return later;
    Item *merged = arena_new(context->arena, Item);
    *merged = (Item){.kind = ITEM_MAPPING, .span = later->span};
    vector_each (old, earlier->entries) {
        const Entry *new = document_find(later, old->key->text);
        vector_push(context->arena, &merged->entries,
                    new ? (Entry){new->key, document_override(context, old->value, new->value)} : *old);
    }
    vector_each (new, later->entries)
        if (!document_find(earlier, new->key->text))
            vector_push(context->arena, &merged->entries, *new);
    return merged;
}

const char *document_boolean(const Item *item)
{
    static const char *const spellings[][2] = {{"false", "true"}, {"no", "yes"}, {"off", "on"}, {"n", "y"}};
    for (size_t i = 0; item->kind == ITEM_SCALAR && i < COUNT_OF(spellings); i++)
        for (size_t truth = 0; truth < 2; truth++)
            if (strcasecmp(item->text, spellings[i][truth]) == 0)
                return spellings[0][truth];
    return NULL;
}

static const Type *without_maybe(const Type *type)
{
    return type && type_has_role(type, DATA_MAYBE) ? without_maybe(type->parts.items[0]) : type;
}

/* Only the type can say whether `no` is a Bool or a String. */
static const char *boolean_if_wanted(const Item *item, const Type *type)
{
    type = without_maybe(type);
    return type && type_has_role(type, DATA_BOOL) ? document_boolean(item) : NULL;
}

/* That of an entry of a value of this type, or NULL if it is not known. */
static const Type *type_of_entry(const Type *type, const Item *item, const Entry *entry)
{
    type = without_maybe(type);
    if (!type || type->parts.count == 0)
        return NULL;
    size_t index = (size_t)(entry - item->entries.items);
    if (type->kind == TYPE_RECORD)
        index = entry->key ? type_field_index(type, entry->key->text) : SIZE_MAX;
    else if (type->kind == TYPE_LIST || type_has_role(type, DATA_SET))
        index = 0;
    else if (type_has_role(type, DATA_MAP) && entry->key)
        index = 1;
    else if (type->kind != TYPE_TUPLE)
        return NULL;
    return index < type->parts.count ? type->parts.items[index] : NULL;
}

static void write_scalar(SioWriter *out, const Item *item, const Type *type)
{
    double number;
    const char *boolean = boolean_if_wanted(item, type);
    SioSlice text = sio_text_of(item->is_null ? "null" : boolean ? boolean : item->text);
    bool wants_text = type && without_maybe(type)->kind == TYPE_STRING;
    bool is_bare = item->is_null || boolean ||
                   (!item->is_quoted && !wants_text &&
                    (sio_text_to_float(text, &number) || !strcmp(item->text, "true") || !strcmp(item->text, "false")));
    (is_bare ? sio_write_text : sio_write_string)(out, text);
}

static void write_json(SioWriter *out, const Item *item, const Type *type)
{
    if (item->kind == ITEM_SCALAR) {
        write_scalar(out, item, type);
        return;
    }
    sio_write_byte(out, item->kind == ITEM_MAPPING ? '{' : '[');
    vector_each (entry, item->entries) {
        sio_write_literal(out, ",", entry != item->entries.items);
        if (entry->key) {
            sio_write_string(out, sio_text_of(entry->key->text));
            sio_write_byte(out, ':');
        }
        write_json(out, entry->value, type_of_entry(type, item, entry));
    }
    sio_write_byte(out, item->kind == ITEM_MAPPING ? '}' : ']');
}

const char *document_json(Arena *arena, const Item *item, const Type *type)
{
    SioWriter out = {0};
    write_json(&out, item, type);
    const char *text = arena_string(arena, out.start, out.size);
    sio_writer_release(&out);
    return text;
}

const char *document_setting(Arena *arena, const void *written, const Type *type)
{
    const Item *item = written;
    if (item->kind != ITEM_SCALAR)
        return document_json(arena, item, type);
    return boolean_if_wanted(item, type) ? document_boolean(item) : item->text;
}
