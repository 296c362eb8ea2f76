/* Schemas are parsed into trees, in which a reference points to an earlier schema, so types may be recursive.
 * Conversion walks the old and the new schema together while it reads a value, and writes the new encoding directly, so
 * it needs no code from the old program. It relies on sio_schema_fits having accepted the pair. */
#include "runtime/upgrade/schema.h"

#include "runtime/core/text.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

enum { SIO_DEEPEST_SCHEMA = 2000 };

static bool sio_kind_is_among(char kind, const char *kinds)
{
    return kind && strchr(kinds, kind);
}

/* Parsing */

typedef struct {
    const char *next;
    SioSchema *all;
    size_t count, depth;
} SioSchemaParser;

/* `guarded` is how many schemas had begun at the innermost enclosing one that consumes a byte. A type may recur only
 * through such a schema, or reading a value of it would never end. */
static bool sio_parse_reference(SioSchemaParser *parser, SioSchema *schema, size_t guarded)
{
    size_t number = 0;
    while (sio_is_digit(*parser->next) && number < parser->count)
        number = 10 * number + (size_t)(*parser->next++ - '0');
    if (number >= parser->count - 1 || *parser->next++ != ';' || (parser->all[number].is_open && number >= guarded))
        return false;
    parser->all[number].is_shared = true;
    schema->type = &parser->all[number];
    return schema->type->kind != '^';
}

static SioSchema *sio_parse_schema(SioSchemaParser *parser, size_t guarded)
{
    SioSchema *schema = &parser->all[parser->count++];
    const char *quote = *parser->next == '"' ? strchr(parser->next + 1, '"') : NULL;
    if (quote) {
        schema->name = sio_text_between(parser->next + 1, quote);
        parser->next = quote + 1;
    }
    schema->type = schema;
    schema->kind = *parser->next++;
    if (schema->kind == '^')
        return sio_parse_reference(parser, schema, guarded) ? schema : NULL;
    if (!sio_kind_is_among(schema->kind, "({|&[<?~"))
        return sio_kind_is_among(schema->kind, "itnbfsy") ? schema : NULL;
    if (parser->depth++ == SIO_DEEPEST_SCHEMA)
        return NULL;
    schema->is_open = true;
    guarded = sio_kind_is_among(schema->kind, "({&") ? guarded : parser->count;
    for (const SioSchema **last = &schema->first; *parser->next != ')'; schema->count++) {
        SioSchema *part = sio_parse_schema(parser, guarded);
        if (!part)
            return NULL;
        *last = part;
        last = &part->next;
    }
    schema->is_open = false;
    parser->next++;
    parser->depth--;
    bool has_any = sio_kind_is_among(schema->kind, "({");
    return has_any || (schema->kind == SIO_SCHEMA_CHOICE ? schema->count > 1 : schema->count == 1) ? schema : NULL;
}

SIO_API SioSchema *sio_schema_parse(const char *text)
{
    SioSchemaParser parser = {text, .all = sio_allocate_zeroed((strlen(text) + 1) * sizeof(SioSchema))};
    if (sio_parse_schema(&parser, 0) && !*parser.next)
        return parser.all;
    free(parser.all);
    return NULL;
}

/* Fitting */

/* The first part from that one on with the name of `part`, or NULL. Counts those that it passes. */
static const SioSchema *sio_schema_namesake(const SioSchema *first, const SioSchema *part, int64_t *passed)
{
    for (*passed = 0; first && !sio_text_equal(first->name, part->name); first = first->next)
        ++*passed;
    return first;
}

static bool sio_has_constructors(const SioSchema *type)
{
    return type->kind == SIO_SCHEMA_CHOICE || type->kind == SIO_SCHEMA_SINGLE;
}

static bool sio_type_fits(SioWriter *assumed, const SioSchema *from, const SioSchema *to);

static bool sio_fields_fit(SioWriter *assumed, const SioSchema *from, const SioSchema *to)
{
    int64_t passed;
    for (const SioSchema *left = from->first, *field = to->first; field; field = field->next) {
        const SioSchema *old = sio_schema_namesake(from->first, field, &passed);
        if (old ? old != sio_schema_namesake(left, field, &passed) || !sio_type_fits(assumed, old, field)
                : field->type->kind != SIO_SCHEMA_MAYBE)
            return false;
        left = old ? old->next : left;
    }
    return true;
}

/* For recursive types: a pair that was met before is assumed to fit. If it does not, its first check will fail. */
static bool sio_is_assumed(SioWriter *assumed, const SioSchema *from, const SioSchema *to)
{
    const SioSchema *pair[] = {from, to};
    for (size_t at = 0; at < assumed->size; at += sizeof pair)
        if (memcmp(assumed->start + at, pair, sizeof pair) == 0)
            return true;
    sio_write_literal(assumed, (const char *)pair, sizeof pair);
    return false;
}

static const SioSchema *sio_unwrap_new_maybe(const SioSchema *from, const SioSchema *to)
{
    return to->kind == SIO_SCHEMA_MAYBE && from->kind != SIO_SCHEMA_MAYBE ? to->first->type : to;
}

static bool sio_type_fits(SioWriter *assumed, const SioSchema *from, const SioSchema *to)
{
    from = from->type;
    to = sio_unwrap_new_maybe(from, to->type);
    if ((from->is_shared || to->is_shared) && sio_is_assumed(assumed, from, to))
        return true;
    bool goes_by_names = sio_has_constructors(from) && sio_has_constructors(to);
    if (from->kind == SIO_SCHEMA_RECORD && to->kind == SIO_SCHEMA_RECORD)
        return sio_fields_fit(assumed, from, to);
    if (!goes_by_names && (from->kind != to->kind || from->count != to->count))
        return false;
    int64_t passed;
    for (const SioSchema *part = from->first, *other = to->first; part; part = part->next, other = other->next)
        if (!(other = goes_by_names ? sio_schema_namesake(to->first, part, &passed) : other) ||
            !sio_type_fits(assumed, part, other))
            return false;
    return true;
}

SIO_API bool sio_schema_fits(const char *from, const char *to)
{
    if (strcmp(from, to) == 0)
        return true;
    SioSchema *old = sio_schema_parse(from), *new = sio_schema_parse(to);
    SioWriter assumed = {0};
    bool fits = old && new &&sio_type_fits(&assumed, old, new);
    sio_writer_release(&assumed);
    free(old);
    free(new);
    return fits;
}

/* Converting */

static const SioSchema *sio_schema_get_constructor(const SioSchema *type, SioReader *reader)
{
    const SioSchema *constructor = type->first;
    for (int64_t tag = type->count > 1 ? sio_get_tag(reader, (int64_t)type->count) : 0; tag > 0; tag--)
        constructor = constructor->next;
    return constructor;
}

static void sio_convert_constructor(const SioSchema *from, const SioSchema *to, SioReader *reader, SioWriter *writer)
{
    int64_t tag = 0;
    const SioSchema *old = sio_schema_get_constructor(from, reader);
    const SioSchema *new = to ? sio_schema_namesake(to->first, old, &tag) : NULL;
    if (to && to->count > 1)
        sio_put_count(writer, tag);
    sio_schema_convert(old, new, reader, writer);
}

/* A tuple's parts have no names, and so each finds the next. A new field is Nothing. */
static void sio_convert_fields(const SioSchema *from, const SioSchema *to, SioReader *reader, SioWriter *writer)
{
    const SioSchema *left = to ? to->first : NULL;
    for (const SioSchema *old = from->first; old; old = old->next) {
        int64_t added;
        const SioSchema *new = sio_schema_namesake(left, old, &added);
        for (left = new ? new->next : left; new &&added > 0; added--)
            sio_put_count(writer, 0);
        sio_schema_convert(old, new, reader, writer);
    }
    for (; left; left = left->next)
        sio_put_count(writer, 0);
}

static void sio_convert_items(const SioSchema *from, const SioSchema *to, SioReader *reader, SioWriter *writer)
{
    int64_t count = from->kind == SIO_SCHEMA_MAYBE ? sio_get_tag(reader, 2) : sio_get_count(reader, 0);
    if (to)
        sio_put_count(writer, count);
    for (; count > 0 && !sio_get_failed(reader); count--)
        sio_schema_convert(from->first, to ? to->first : NULL, reader, writer);
}

static void sio_convert_sized(const SioSchema *from, const SioSchema *to, SioReader *reader, SioWriter *writer)
{
    SioSlice bytes = sio_get_view(reader);
    SioReader own = {.next = bytes.start, .end = bytes.start + bytes.length};
    SioWriter value = {0};
    sio_schema_convert(from->first, to->first, &own, &value);
    sio_put_text(writer, sio_writer_text(&value));
    sio_writer_release(&value);
    if (sio_get_failed(&own))
        sio_get_fail(reader);
}

static void sio_convert_scalar(const SioSchema *from, const SioSchema *to, SioReader *reader, SioWriter *writer)
{
    const char *start = reader->next;
    if (from->kind == SIO_SCHEMA_FLOAT)
        sio_get_fixed(reader, sizeof(double));
    else if (sio_kind_is_among(from->kind, "sy~"))
        sio_get_view(reader);
    else
        sio_get_varint(reader);
    if (to)
        sio_write_literal(writer, start, (size_t)(reader->next - start));
}

SIO_API void sio_schema_convert(const SioSchema *from, const SioSchema *to, SioReader *reader, SioWriter *writer)
{
    if (sio_get_failed(reader))
        return;
    from = from->type;
    const SioSchema *type = to ? sio_unwrap_new_maybe(from, to->type) : NULL;
    if (to && type != to->type)
        sio_put_count(writer, 1);
    (sio_has_constructors(from)             ? sio_convert_constructor
     : sio_kind_is_among(from->kind, "({")  ? sio_convert_fields
     : sio_kind_is_among(from->kind, "[<?") ? sio_convert_items
     : from->kind == SIO_SCHEMA_SIZED && to ? sio_convert_sized
                                            : sio_convert_scalar)(from, type, reader, writer);
}
