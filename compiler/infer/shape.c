#include "compiler/infer/shape.h"

Shape *shape_create(Arena *arena, const char *name)
{
    Shape *shape = arena_new(arena, Shape);
    shape->name = name;
    return shape;
}

Shape *shape_field(Arena *arena, Shape *record, SioSlice name)
{
    Shape *field = table_get(&record->field_by_name, name.start, (size_t)name.length);
    if (!field) {
        field = shape_create(arena, arena_string(arena, name.start, (size_t)name.length));
        table_put(arena, &record->field_by_name, name.start, (size_t)name.length, field);
        vector_push(arena, &record->fields, field);
    }
    field->holders += field->last_holder != record->objects; /* An object may repeat a key. */
    field->last_holder = record->objects;
    return field;
}

void shape_add_text(Arena *arena, Shape *shape, SioSlice text)
{
    const char *copy = text.length ? arena_string(arena, text.start, (size_t)text.length) : "";
    vector_push(arena, &shape->texts, sio_slice_literal(copy, text.length));
}
