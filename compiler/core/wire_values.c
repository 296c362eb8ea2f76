#include "compiler/core/wire_values.h"

#include "compiler/core/compare.h"
#include "compiler/core/sequence.h"

static bool has_tag(const Type *type)
{
    return type->kind == TYPE_DATA && type->constructors.count > 1;
}

void value_put(Evaluator *evaluator, SioWriter *writer, const Type *type, Value value)
{
    evaluator_step(evaluator);
    if (type->kind == TYPE_INT || type->kind == TYPE_TIME) {
        sio_put_int(writer, value.integer);
    } else if (type->kind == TYPE_FLOAT) {
        sio_put_float(writer, value.real);
    } else if (type->kind == TYPE_STRING || type->kind == TYPE_BYTES) {
        sio_put_text(writer, sequence_for_runtime(value));
    } else if (type->kind == TYPE_LIST) {
        sio_put_count(writer, value.length);
        for (size_t i = 0; i < value.length; i++)
            value_put(evaluator, writer, type->parts.items[0], sequence_item(value, i));
    } else if (is_collection(type)) {
        Value list = collection_to_list(evaluator, type, value);
        value_put(evaluator, writer, collection_list_type(evaluator->program, type), list);
        value_release(&evaluator->heap, list);
    } else {
        if (has_tag(type))
            sio_put_count(writer, (int64_t)value.tag);
        TypeList fields = value_field_types(type, value);
        for (size_t i = 0; i < fields.count; i++)
            value_put(evaluator, writer, fields.items[i], value_field(value, i));
    }
}

static Value get_list(Evaluator *evaluator, SioReader *reader, const Type *type)
{
    size_t count = (size_t)sio_get_count(reader, 0);
    Value list = sequence_reserve(&evaluator->heap, sequence_items(type), count);
    for (size_t i = 0; i < count; i++)
        list = sequence_push_back(&evaluator->heap, sequence_items(type), list,
                                  value_get(evaluator, reader, type->parts.items[0]));
    return list;
}

Value value_get(Evaluator *evaluator, SioReader *reader, const Type *type)
{
    evaluator_step(evaluator);
    if (type->kind == TYPE_INT || type->kind == TYPE_TIME)
        return value_int(sio_get_int(reader));
    if (type->kind == TYPE_FLOAT)
        return value_float(sio_get_float(reader));
    if (type->kind == TYPE_STRING || type->kind == TYPE_BYTES) {
        SioSlice text = sio_get_view(reader);
        return sequence_from_bytes(&evaluator->heap, text.start, (size_t)text.length);
    }
    if (type->kind == TYPE_LIST)
        return get_list(evaluator, reader, type);
    if (is_collection(type))
        return collection_from_list(evaluator, type,
                                    get_list(evaluator, reader, collection_list_type(evaluator->program, type)));
    size_t tag = has_tag(type) ? (size_t)sio_get_tag(reader, (int64_t)type->constructors.count) : 0;
    TypeList fields = value_field_types(type, (Value){.tag = tag});
    Value value = value_blank(&evaluator->heap, tag, fields.count);
    for (size_t i = 0; i < fields.count; i++)
        value.cell->items[i] = value_get(evaluator, reader, fields.items[i]);
    return value;
}
