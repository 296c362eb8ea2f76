#include "compiler/plan/document.h"

#include <string.h>
#include <yaml.h>

#include "runtime/text.h"
#include "runtime/writer.h"

enum { DEPTH_LIMIT = 32, WEIGHT_LIMIT = 100000 };

typedef struct {
    Context *context;
    const Source *source;
    yaml_parser_t parser;
    yaml_event_t event;
    Table anchors; /* An anchor is entered once its item is whole, so no item holds itself. */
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
    Diagnostic *error = report_error(reader->context, event_span(reader), "a catalog is one YAML document");
    report_hint(reader->context, error, "put the rest in another file, and give --catalog for each");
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

static void write_json(SioWriter *out, const Item *item)
{
    double number;
    if (item->kind == ITEM_SCALAR) {
        SioSlice text = sio_text_of(item->is_null ? "null" : item->text);
        bool is_bare =
            item->is_null || (!item->is_quoted && (sio_text_to_float(text, &number) || !strcmp(item->text, "true") ||
                                                   !strcmp(item->text, "false")));
        (is_bare ? sio_write_text : sio_write_string)(out, text);
        return;
    }
    sio_write_byte(out, item->kind == ITEM_MAPPING ? '{' : '[');
    vector_each (entry, item->entries) {
        sio_write_literal(out, ",", entry != item->entries.items);
        if (entry->key) {
            sio_write_string(out, sio_text_of(entry->key->text));
            sio_write_byte(out, ':');
        }
        write_json(out, entry->value);
    }
    sio_write_byte(out, item->kind == ITEM_MAPPING ? '}' : ']');
}

const char *document_json(Arena *arena, const Item *item)
{
    SioWriter out = {0};
    write_json(&out, item);
    const char *text = arena_string(arena, out.start, out.size);
    sio_writer_release(&out);
    return text;
}
