#include "compiler/adapt/inspect.h"

#include <stdlib.h>

#include "compiler/base/table.h"
#include "runtime/core/json_text.h"
#include "runtime/keyed/key_code.h"
#include "runtime/node/checkpointing.h"
#include "runtime/posix/host.h"
#include "runtime/upgrade/schema.h"

typedef struct {
    Arena *arena;
    Table schemas; /* From each identity, once it is parsed. */
    SioWriter *json;
    SioReader *reader;
    bool is_key; /* The value is coded as runtime/keyed/key_code.h has it. */
} Inspector;

static void show_value(Inspector *inspector, const SioSchema *schema);

static void put(Inspector *inspector, const char *text)
{
    sio_write_text(inspector->json, sio_text_of(text));
}

/* Puts a comma, unless an object or an array has just begun. */
static void separate(Inspector *inspector)
{
    char last = inspector->json->start[inspector->json->size - 1];
    put(inspector, last == '{' || last == '[' ? "" : ",");
}

static void put_key(Inspector *inspector, SioSlice name)
{
    separate(inspector);
    sio_write_string(inspector->json, name);
    put(inspector, ":");
}

static void put_number(Inspector *inspector, const char *name, int64_t number)
{
    put_key(inspector, sio_text_of(name));
    sio_write_int(inspector->json, number);
}

static void put_flag(Inspector *inspector, const char *name, bool flag)
{
    put_key(inspector, sio_text_of(name));
    sio_write_bool(inspector->json, flag);
}

/* Values */

static SioSlice name_of(Inspector *inspector, const SioSchema *part)
{
    const char *next = part->name.start, *end = next + part->name.length;
    if (next == end || !memchr(next, '%', (size_t)part->name.length))
        return part->name;
    char *name = arena_allocate(inspector->arena, (size_t)part->name.length), *out = name;
    for (; next < end; next++, out++) {
        bool is_escaped = *next == '%' && end - next > 2;
        *out = (char)(is_escaped ? 16 * sio_hex_digit(next[1]) + sio_hex_digit(next[2]) : *next);
        next += is_escaped ? 2 : 0;
    }
    return sio_text_between(name, out);
}

static int64_t get_tag(Inspector *inspector, int64_t limit)
{
    if (inspector->reader->next == inspector->reader->end)
        return sio_get_fail(inspector->reader);
    return (inspector->is_key ? sio_get_key_tag : sio_get_tag)(inspector->reader, limit);
}

static void show_parts(Inspector *inspector, const SioSchema *type)
{
    bool is_record = type->kind == SIO_SCHEMA_RECORD;
    put(inspector, is_record ? "{" : "[");
    for (const SioSchema *part = type->first; part; part = part->next) {
        if (is_record)
            put_key(inspector, name_of(inspector, part));
        else
            separate(inspector);
        show_value(inspector, part);
    }
    put(inspector, is_record ? "}" : "]");
}

static void show_list(Inspector *inspector, const SioSchema *type)
{
    put(inspector, "[");
    for (int64_t count = inspector->is_key ? 0 : sio_get_count(inspector->reader, 0);
         !sio_get_failed(inspector->reader) && (inspector->is_key ? get_tag(inspector, 2) : count--) > 0;) {
        separate(inspector);
        show_value(inspector, type->first);
    }
    put(inspector, "]");
}

static void show_constructor(Inspector *inspector, const SioSchema *type)
{
    const SioSchema *constructor = type->first;
    for (int64_t tag = type->count > 1 ? get_tag(inspector, (int64_t)type->count) : 0; tag > 0 && constructor->next;
         tag--)
        constructor = constructor->next;
    if (constructor->type->count == 0) {
        sio_write_string(inspector->json, name_of(inspector, constructor));
        return;
    }
    put(inspector, "{");
    put_key(inspector, name_of(inspector, constructor));
    show_value(inspector, constructor);
    put(inspector, "}");
}

static void show_text(Inspector *inspector, char kind)
{
    SioSlice text = (inspector->is_key ? sio_get_key_text : sio_get_text)(sio_process_instance(), inspector->reader);
    (kind == SIO_SCHEMA_STRING ? sio_write_string : sio_write_bytes)(inspector->json, text);
    sio_slice_release(sio_process_instance(), text);
}

/* The machines use the least and the greatest time for "none". */
static void show_scalar(Inspector *inspector, char kind)
{
    SioReader *reader = inspector->reader;
    if (kind == SIO_SCHEMA_BOOL) {
        sio_write_bool(inspector->json, get_tag(inspector, 2));
    } else if (kind == SIO_SCHEMA_FLOAT) {
        sio_write_float(inspector->json, (inspector->is_key ? sio_get_key_float : sio_get_float)(reader));
    } else if (kind == SIO_SCHEMA_COUNT) {
        sio_write_int(inspector->json, (int64_t)sio_get_varint(reader));
    } else {
        int64_t number = (inspector->is_key ? sio_get_key_int : sio_get_int)(reader);
        if (kind == SIO_SCHEMA_TIME && (number == INT64_MIN || number == INT64_MAX))
            put(inspector, "null");
        else
            (kind == SIO_SCHEMA_TIME ? sio_write_time : sio_write_int)(inspector->json, number);
    }
}

static void show_value(Inspector *inspector, const SioSchema *schema)
{
    const SioSchema *type = schema->type;
    if (sio_get_failed(inspector->reader) || (type->kind == SIO_SCHEMA_MAYBE && !get_tag(inspector, 2))) {
        put(inspector, "null");
    } else if (type->kind == SIO_SCHEMA_MAYBE || type->kind == SIO_SCHEMA_SIZED) {
        if (type->kind == SIO_SCHEMA_SIZED)
            sio_get_varint(inspector->reader);
        show_value(inspector, type->first);
    } else if (type->kind == SIO_SCHEMA_RECORD || type->kind == SIO_SCHEMA_TUPLE) {
        show_parts(inspector, type);
    } else if (type->kind == SIO_SCHEMA_LIST || type->kind == SIO_SCHEMA_SET) {
        show_list(inspector, type);
    } else if (type->kind == SIO_SCHEMA_CHOICE || type->kind == SIO_SCHEMA_SINGLE) {
        show_constructor(inspector, type);
    } else {
        (type->kind == SIO_SCHEMA_STRING || type->kind == SIO_SCHEMA_BYTES ? show_text : show_scalar)(inspector,
                                                                                                      type->kind);
    }
}

/* Operators */

static void show_state(Inspector *inspector, const SioIdentity *operation);

static void show_key(Inspector *inspector, const SioIdentity *keyed, const SioSchema *type)
{
    SioSlice bytes = sio_get_view(inspector->reader);
    SioReader key = {
        .next = bytes.start, .end = bytes.start + bytes.length, .has_failed = inspector->reader->has_failed};
    separate(inspector);
    put(inspector, "{\"key\":");
    show_value(&(Inspector){inspector->arena, .json = inspector->json, .reader = &key, .is_key = true}, type);
    for (int times = 3; times > 0; times--)
        sio_get_varint(inspector->reader);
    put(inspector, ",\"state\":{");
    for (const SioIdentity *member = NULL; (member = sio_next_member(keyed, member));) {
        put_key(inspector, sio_text_of(member->traits[SIO_TRAIT_NAME]));
        show_state(inspector, member);
    }
    put(inspector, "}}");
    if (*keyed->traits[SIO_TRAIT_PROMISE])
        sio_get_int(inspector->reader);
}

static void show_state(Inspector *inspector, const SioIdentity *operation)
{
    const SioSchema *schema = table_get_pointer(&inspector->schemas, operation);
    if (!schema) {
        sio_get_fail(inspector->reader);
    } else if (strcmp(operation->traits[SIO_TRAIT_KIND], "byKey") != 0) {
        show_value(inspector, schema);
    } else {
        put(inspector, "[");
        for (int64_t count = sio_get_count(inspector->reader, 1); count > 0 && !sio_get_failed(inspector->reader);
             count--)
            show_key(inspector, operation, schema);
        put(inspector, "]");
    }
}

/* Parts */

/* The first numbers of its section, as runtime/node/checkpointing.c, output.c and receiver.c keep them. */
static void show_progress(Inspector *inspector, const SioIdentity *part)
{
    SioReader *reader = inspector->reader;
    if (sio_identity_has_role(part, "sink "))
        put_number(inspector, "length", sio_get_int(reader));
    if (sio_identity_has_role(part, "source receiver fleet ")) {
        sio_get_int(reader);
        put_flag(inspector, "ended", sio_get_int(reader));
    }
    if (sio_identity_has_role(part, "fleet "))
        put_number(inspector, "devices", sio_get_int(reader));
    if (sio_identity_has_role(part, "receiver ")) {
        sio_get_int(reader);
        put_number(inspector, "events", sio_get_int(reader));
    }
    if (sio_identity_has_role(part, "source sink sender "))
        put_flag(inspector, "undelivered", part->flags & SIO_SECTION_IS_PENDING);
}

static bool show_part(Inspector *inspector, const SioIdentity *part)
{
    static const struct {
        const char *name;
        SioTrait trait;
    } shown[] = {{"role", SIO_TRAIT_ROLE},   {"name", SIO_TRAIT_NAME},       {"stream", SIO_TRAIT_STREAM},
                 {"about", SIO_TRAIT_ABOUT}, {"address", SIO_TRAIT_ADDRESS}, {"where", SIO_TRAIT_WHERE}};
    const SioSection *section = part->subject;
    SioReader reader = sio_section_reader(section);
    inspector->reader = &reader;
    separate(inspector);
    put(inspector, "{");
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (*part->traits[shown[i].trait]) {
            put_key(inspector, sio_text_of(shown[i].name));
            sio_write_string(inspector->json, sio_text_of(part->traits[shown[i].trait]));
        }
    put_number(inspector, "bytes", (int64_t)section->state.size);
    if (section->state.size > 0 && sio_identity_has_role(part, "operator ") && !*part->traits[SIO_TRAIT_EARLY]) {
        put_key(inspector, sio_text_of("state"));
        show_state(inspector, part);
    } else if (section->state.size > 0) {
        show_progress(inspector, part);
    }
    put(inspector, "}");
    inspector->reader = NULL;
    return !sio_get_failed(&reader);
}

bool inspect_checkpoint(const SioCheckpoint *checkpoint, bool can_roll_back, SioWriter *json)
{
    Inspector inspector = {arena_create(), .json = json};
    const SioIdentity *node = sio_checkpoint_node(checkpoint), *first = checkpoint->identities.first;
    for (const SioIdentity *part = first; part; part = part->next)
        table_put_pointer(inspector.arena, &inspector.schemas, part, sio_schema_parse(part->traits[SIO_TRAIT_SCHEMA]));
    put(&inspector, "{\"node\":");
    sio_write_string(json, sio_text_of(node->traits[SIO_TRAIT_NAME]));
    put_number(&inspector, "version", (int64_t)checkpoint->file.version);
    put_flag(&inspector, "can_roll_back", can_roll_back);
    put(&inspector, ",\"parts\":[");
    bool is_sound = true;
    for (const SioIdentity *part = first; part; part = part->next)
        is_sound &= part == node || part->owner || show_part(&inspector, part);
    put(&inspector, "]}");
    for (const SioIdentity *part = first; part; part = part->next)
        free(table_get_pointer(&inspector.schemas, part));
    arena_destroy(inspector.arena);
    return is_sound;
}
