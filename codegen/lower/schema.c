#include "codegen/lower/schema.h"

#include "compiler/base/text.h"
#include "compiler/core/compare.h"
#include "runtime/upgrade/schema.h"

typedef struct {
    Program *program;
    Text text;
    Table numbers; /* Of the types that have begun. */
    size_t count;
} SchemaWriter;

static void write_schema(SchemaWriter *writer, const char *name, const Type *type);

static void begin(SchemaWriter *writer, const char *name, char kind)
{
    writer->count++;
    text_repeat(&writer->text, '"', name != NULL);
    for (const char *next = name; next && *next; next++)
        text_format(&writer->text, (unsigned char)*next < ' ' || *next == '"' || *next == '%' ? "%%%02X" : "%c",
                    (unsigned char)*next);
    text_repeat(&writer->text, '"', name != NULL);
    text_repeat(&writer->text, kind, 1);
}

static void write_parts(SchemaWriter *writer, const char *name, char kind, TypeList parts, const Symbol *names)
{
    begin(writer, name, kind);
    for (size_t i = 0; i < parts.count; i++)
        write_schema(writer, names ? names[i] : NULL, parts.items[i]);
    text_append(&writer->text, ")");
}

static void write_data(SchemaWriter *writer, const char *name, const Type *type)
{
    if (type->role == DATA_MAYBE) {
        write_parts(writer, name, SIO_SCHEMA_MAYBE, type->parts, NULL);
    } else if (is_collection(type)) {
        write_parts(writer, name, SIO_SCHEMA_SET, collection_list_type(writer->program, type)->parts, NULL);
    } else {
        begin(writer, name, type->constructors.count > 1 ? SIO_SCHEMA_CHOICE : SIO_SCHEMA_SINGLE);
        vector_each (constructor, type->constructors)
            write_parts(writer, constructor->name, SIO_SCHEMA_TUPLE, constructor->fields, NULL);
        text_append(&writer->text, ")");
    }
}

static char scalar_kind(const Type *type)
{
    static const char kinds[] = {[TYPE_INT] = SIO_SCHEMA_INT,
                                 [TYPE_FLOAT] = SIO_SCHEMA_FLOAT,
                                 [TYPE_STRING] = SIO_SCHEMA_STRING,
                                 [TYPE_BYTES] = SIO_SCHEMA_BYTES,
                                 [TYPE_TIME] = SIO_SCHEMA_TIME};
    return (char)(type_has_role(type, DATA_BOOL) ? SIO_SCHEMA_BOOL : type->kind < sizeof kinds ? kinds[type->kind] : 0);
}

/* A type that no value has is written as (). */
static void write_schema(SchemaWriter *writer, const char *name, const Type *type)
{
    Arena *arena = writer->text.arena;
    type = type->canonical;
    const size_t *number = table_get_pointer(&writer->numbers, type);
    if (scalar_kind(type)) {
        begin(writer, name, scalar_kind(type));
    } else if (number) {
        begin(writer, name, '^');
        text_format(&writer->text, "%zu;", *number);
    } else {
        table_put_pointer(arena, &writer->numbers, type, arena_copy(arena, &writer->count, sizeof writer->count));
        if (type->kind == TYPE_DATA)
            write_data(writer, name, type);
        else
            write_parts(writer, name,
                        (char)(type->kind == TYPE_LIST     ? SIO_SCHEMA_LIST
                               : type->kind == TYPE_RECORD ? SIO_SCHEMA_RECORD
                                                           : SIO_SCHEMA_TUPLE),
                        type->parts, type->field_names);
    }
}

const char *schema_of(Program *program, const Type *type)
{
    SchemaWriter writer = {program, .text = {.arena = program->context->arena}};
    write_schema(&writer, NULL, type);
    return text_string(&writer.text);
}

static void write_scalars(SchemaWriter *writer, const char *const *names, const char *kinds)
{
    for (; *kinds; kinds++)
        begin(writer, *names++, *kinds);
}

static void write_held_rows(SchemaWriter *writer, const char *name, const Type *value)
{
    begin(writer, name, SIO_SCHEMA_LIST);
    begin(writer, NULL, SIO_SCHEMA_RECORD);
    write_scalars(writer, (const char *[]){"time", "turn"}, "ti");
    write_parts(writer, "value", SIO_SCHEMA_SIZED, (TypeList){&value, 1, 1}, NULL);
    write_scalars(writer, (const char *[]){"line", "topic", "text"}, "isy");
    text_append(&writer->text, "))");
}

const char *schema_with_clock(Program *program, const Type *state, const Type *value)
{
    SchemaWriter writer = {program, .text = {.arena = program->context->arena}};
    begin(&writer, NULL, SIO_SCHEMA_RECORD);
    write_schema(&writer, "batch", state);
    begin(&writer, "live", SIO_SCHEMA_MAYBE);
    begin(&writer, NULL, SIO_SCHEMA_RECORD);
    write_scalars(&writer, (const char *[]){"turn", "mark"}, "it");
    begin(&writer, "partitions", SIO_SCHEMA_LIST);
    begin(&writer, NULL, SIO_SCHEMA_RECORD);
    write_scalars(&writer, (const char *[]){"number", "latest", "fallback", "restsOnOneRow"}, "nttb");
    write_held_rows(&writer, "suspects", value);
    text_append(&writer.text, "))");
    write_held_rows(&writer, "waiting", value);
    text_append(&writer.text, ")))");
    return text_string(&writer.text);
}
