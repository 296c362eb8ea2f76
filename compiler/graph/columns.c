#include "compiler/graph/columns.h"

#include "compiler/core/program.h"
#include "runtime/format/csv/csv.h"

bool columns_spread(const Type *type)
{
    return (type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE) && type->parts.count > 0;
}

static int64_t kind_of(const Type *type)
{
    switch (type->kind) {
    case TYPE_INT:
        return SIO_COLUMN_INT;
    case TYPE_FLOAT:
        return SIO_COLUMN_FLOAT;
    case TYPE_TIME:
        return SIO_COLUMN_TIME;
    case TYPE_STRING:
        return SIO_COLUMN_STRING;
    case TYPE_BYTES:
        return SIO_COLUMN_BYTES;
    default:
        return type_has_role(type, DATA_BOOL) ? SIO_COLUMN_BOOL : SIO_COLUMN_JSON;
    }
}

/* The column for the part of a record or tuple that was written in that place. */
static Column part_of(Arena *arena, const Column *whole, size_t place)
{
    bool is_record = whole->type->kind == TYPE_RECORD;
    size_t index = is_record ? whole->type->written[place] : place;
    const char *name = is_record ? whole->type->field_names[index] : arena_format(arena, "%zu", place + 1);
    Column part = {.name = whole->path.count ? arena_format(arena, "%s.%s", whole->name, name) : name,
                   .type = whole->type->parts.items[index]};
    for (size_t step = 0; step < whole->path.count; step++)
        vector_push(arena, &part.path, whole->path.items[step]);
    vector_push(arena, &part.path, index);
    return part;
}

static void add_columns(Arena *arena, ColumnList *columns, Column column)
{
    if (columns_spread(column.type)) {
        for (size_t place = 0; place < column.type->parts.count; place++)
            add_columns(arena, columns, part_of(arena, &column, place));
        return;
    }
    column.is_optional = type_has_role(column.type, DATA_MAYBE);
    if (column.is_optional)
        column.type = column.type->parts.items[0];
    column.kind = kind_of(column.type);
    vector_push(arena, columns, column);
}

ColumnList columns_of(Program *program, const Type *row)
{
    ColumnList columns = {0};
    add_columns(program->context->arena, &columns, (Column){.name = "", .type = row});
    return columns;
}

int64_t column_typed_kind(const Column *column)
{
    const Type *type = column->type;
    if (column->kind != SIO_COLUMN_JSON || type->kind != TYPE_DATA || type->constructors.count == 0)
        return column->kind;
    vector_each (constructor, type->constructors)
        if (constructor->fields.count > 0)
            return SIO_COLUMN_JSON;
    return SIO_COLUMN_STRING;
}
