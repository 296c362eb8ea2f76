#include "compiler/core/json.h"

#include "compiler/base/text.h"
#include "compiler/core/compare.h"
#include "compiler/core/sequence.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/posix/host.h"

static bool is_object_map(const Type *type)
{
    return type_has_role(type, DATA_MAP) && type->parts.items[0]->kind == TYPE_STRING;
}

bool json_is_array(const Type *type)
{
    return type->kind == TYPE_LIST || type->kind == TYPE_TUPLE || (is_collection(type) && !is_object_map(type));
}

static void write_comma(SioWriter *writer, size_t index)
{
    if (index > 0)
        sio_write_byte(writer, ',');
}

static void write_member(Evaluator *evaluator, SioWriter *writer, SioSlice key, const Type *type, Value value)
{
    sio_write_string(writer, key);
    sio_write_byte(writer, ':');
    value_write_json(evaluator, writer, type, value);
}

static void write_list(Evaluator *evaluator, SioWriter *writer, const Type *item, Value list)
{
    sio_write_byte(writer, '[');
    for (size_t i = 0; i < list.length; i++) {
        write_comma(writer, i);
        value_write_json(evaluator, writer, item, sequence_item(list, i));
    }
    sio_write_byte(writer, ']');
}

static void write_fields(Evaluator *evaluator, SioWriter *writer, TypeList types, Value value)
{
    sio_write_byte(writer, '[');
    for (size_t i = 0; i < types.count; i++) {
        write_comma(writer, i);
        value_write_json(evaluator, writer, types.items[i], value_field(value, i));
    }
    sio_write_byte(writer, ']');
}

static void write_record(Evaluator *evaluator, SioWriter *writer, const Type *type, Value record)
{
    sio_write_byte(writer, '{');
    for (size_t place = 0; place < type->parts.count; place++) {
        size_t i = type->written[place];
        write_comma(writer, place);
        write_member(evaluator, writer, sio_text_of(type->field_names[i]), type->parts.items[i],
                     value_field(record, i));
    }
    sio_write_byte(writer, '}');
}

static void write_object(Evaluator *evaluator, SioWriter *writer, const Type *member, Value pairs)
{
    sio_write_byte(writer, '{');
    for (size_t i = 0; i < pairs.length; i++) {
        Value pair = sequence_item(pairs, i);
        write_comma(writer, i);
        write_member(evaluator, writer, sequence_for_runtime(value_field(pair, 0)), member, value_field(pair, 1));
    }
    sio_write_byte(writer, '}');
}

static void write_collection(Evaluator *evaluator, SioWriter *writer, const Type *type, Value collection)
{
    Value list = collection_to_list(evaluator, type, collection);
    if (is_object_map(type))
        write_object(evaluator, writer, type->parts.items[1], list);
    else
        write_list(evaluator, writer, collection_item_type(evaluator, type), list);
    value_release(&evaluator->heap, list);
}

static void write_constructor(Evaluator *evaluator, SioWriter *writer, const Constructor *constructor, Value value)
{
    if (constructor->fields.count == 0) {
        sio_write_string(writer, sio_text_of(constructor->name));
        return;
    }
    sio_write_byte(writer, '{');
    sio_write_string(writer, sio_text_of(constructor->name));
    sio_write_byte(writer, ':');
    write_fields(evaluator, writer, constructor->fields, value);
    sio_write_byte(writer, '}');
}

static void write_data(Evaluator *evaluator, SioWriter *writer, const Type *type, Value value)
{
    if (type->role == DATA_BOOL)
        sio_write_bool(writer, value.tag == TAG_TRUE);
    else if (type->role == DATA_MAYBE && value.tag == TAG_NOTHING)
        sio_write_text(writer, sio_text_of("null"));
    else if (type->role == DATA_MAYBE)
        value_write_json(evaluator, writer, type->parts.items[0], value_field(value, 0));
    else if (is_collection(type))
        write_collection(evaluator, writer, type, value);
    else
        write_constructor(evaluator, writer, &type->constructors.items[value.tag], value);
}

void value_write_json(Evaluator *evaluator, SioWriter *writer, const Type *type, Value value)
{
    evaluator_step(evaluator);
    if (type->kind == TYPE_INT)
        sio_write_int(writer, value.integer);
    else if (type->kind == TYPE_FLOAT)
        sio_write_float(writer, value.real);
    else if (type->kind == TYPE_TIME)
        sio_write_time(writer, value.integer);
    else if (type->kind == TYPE_STRING)
        sio_write_string(writer, sequence_for_runtime(value));
    else if (type->kind == TYPE_BYTES)
        sio_write_bytes(writer, sequence_for_runtime(value));
    else if (type->kind == TYPE_LIST)
        write_list(evaluator, writer, type->parts.items[0], value);
    else if (type->kind == TYPE_RECORD)
        write_record(evaluator, writer, type, value);
    else if (type->kind == TYPE_DATA)
        write_data(evaluator, writer, type, value);
    else
        write_fields(evaluator, writer, type->parts, value);
}

static bool is_key(const SioJson *json, Symbol name)
{
    return sio_json_key_is(json, name, strlen(name));
}

static Value read_list(Evaluator *evaluator, SioJson *json, const Type *item)
{
    Value list = {0};
    for (sio_json_begin_array(json); sio_json_next_item(json);)
        list = sequence_push_back(&evaluator->heap, ITEMS_PLAIN, list, value_read_json(evaluator, json, item));
    return list;
}

static Value read_fields(Evaluator *evaluator, SioJson *json, size_t tag, TypeList types)
{
    Value value = value_blank(&evaluator->heap, tag, types.count);
    for (size_t i = 0; i < types.count; i++) {
        sio_json_next_part(json);
        value.cell->items[i] = value_read_json(evaluator, json, types.items[i]);
    }
    return value;
}

static Value read_tuple(Evaluator *evaluator, SioJson *json, const Type *type)
{
    sio_json_begin_array(json);
    Value tuple = read_fields(evaluator, json, 0, type->parts);
    sio_json_end_tuple(json);
    return tuple;
}

Text json_field_names(Arena *arena, const Type *record)
{
    Text names = {.arena = arena};
    for (size_t place = 0; place < record->parts.count; place++) {
        size_t i = record->written[place];
        text_format(&names, "%c%s%c", type_has_role(record->parts.items[i], DATA_MAYBE) ? '?' : '.',
                    record->field_names[i], '\0');
    }
    return names;
}

bool json_has_null_words(const Type *maybe)
{
    const Type *type = maybe->parts.items[0];
    return type->kind == TYPE_INT || type->kind == TYPE_FLOAT || type->kind == TYPE_TIME ||
           type_has_role(type, DATA_BOOL);
}

static const char *field_names(Program *program, const Type *record)
{
    const char *names = table_get_pointer(&program->json_fields, record);
    if (!names) {
        Text text = json_field_names(program->context->arena, record);
        table_put_pointer(program->context->arena, &program->json_fields, record, names = text_string(&text));
    }
    return names;
}

static Value read_record(Evaluator *evaluator, SioJson *json, const Type *type)
{
    size_t count = type->parts.count;
    Value record = value_blank(&evaluator->heap, 0, count), found = value_blank(&evaluator->heap, 0, count);
    const char *names = field_names(evaluator->program, type);
    sio_json_begin_object(json);
    for (int64_t place; (place = sio_json_next_field_slowly(json, names)) != SIO_NO_MORE_FIELDS;) {
        if ((size_t)place == count) {
            sio_json_skip(json);
            continue;
        }
        size_t i = type->written[place];
        value_release(&evaluator->heap, value_field(record, i));
        record.cell->items[i] = value_read_json(evaluator, json, type->parts.items[i]);
        found.cell->items[i] = value_bool(true);
    }
    for (size_t place = 0; place < count; place++) {
        size_t i = type->written[place];
        if (value_field(found, i).tag == TAG_FALSE && !type_has_role(type->parts.items[i], DATA_MAYBE))
            sio_json_missing(json, type->field_names[i]);
    }
    value_release(&evaluator->heap, found);
    return record;
}

static Value read_object(Evaluator *evaluator, SioJson *json, const Type *member)
{
    Heap *heap = &evaluator->heap;
    Value pairs = {0};
    for (sio_json_begin_object(json); sio_json_next_key(json);) {
        Value key = sequence_from_runtime(heap, sio_json_key(sio_process_instance(), json));
        Value pair = value_pair(heap, key, value_read_json(evaluator, json, member));
        pairs = sequence_push_back(heap, ITEMS_PLAIN, pairs, pair);
    }
    return pairs;
}

static Value read_collection(Evaluator *evaluator, SioJson *json, const Type *type)
{
    Value list = is_object_map(type) ? read_object(evaluator, json, type->parts.items[1])
                                     : read_list(evaluator, json, collection_item_type(evaluator, type));
    return sio_json_failed(json) ? list : collection_from_list(evaluator, type, list);
}

/* "Leaf, Node", made once for each type, since any number of rows may be rejected. */
static const char *constructor_names(Evaluator *evaluator, const Type *type)
{
    const char *names = table_get_pointer(&evaluator->constructor_names, type);
    if (names)
        return names;
    Text text = {.arena = evaluator->heap.arena};
    vector_each (constructor, type->constructors)
        text_format(&text, "%s%s", text.size ? ", " : "", constructor->name);
    table_put_pointer(text.arena, &evaluator->constructor_names, type, text_string(&text));
    return text_string(&text);
}

static Value read_constructor(Evaluator *evaluator, SioJson *json, const Type *type)
{
    sio_json_begin_constructor(json);
    size_t tag = 0;
    while (tag < type->constructors.count && !is_key(json, type->constructors.items[tag].name))
        tag++;
    Value value = {0};
    if (tag < type->constructors.count)
        value = read_fields(evaluator, json, tag, type->constructors.items[tag].fields);
    else
        sio_json_unknown_constructor(json, constructor_names(evaluator, type));
    sio_json_end_constructor(json);
    return value;
}

static Value read_data(Evaluator *evaluator, SioJson *json, const Type *type)
{
    if (type->role == DATA_BOOL)
        return value_bool(sio_json_bool(json));
    if (type->role != DATA_MAYBE)
        return (is_collection(type) ? read_collection : read_constructor)(evaluator, json, type);
    if ((json_has_null_words(type) ? sio_json_null_scalar : sio_json_null)(json))
        return (Value){.tag = TAG_NOTHING};
    return value_just(&evaluator->heap, value_read_json(evaluator, json, type->parts.items[0]));
}

Value value_read_json(Evaluator *evaluator, SioJson *json, const Type *type)
{
    evaluator_step(evaluator);
    switch (type->kind) {
    case TYPE_INT:
        return value_int(sio_json_int(json));
    case TYPE_FLOAT:
        return value_float(sio_json_float(json));
    case TYPE_TIME:
        return value_int(sio_json_time(json));
    case TYPE_STRING:
        return sequence_from_runtime(&evaluator->heap, sio_json_string(sio_process_instance(), json));
    case TYPE_BYTES:
        return sequence_from_runtime(&evaluator->heap, sio_json_bytes(sio_process_instance(), json));
    case TYPE_LIST:
        return read_list(evaluator, json, type->parts.items[0]);
    case TYPE_RECORD:
        return read_record(evaluator, json, type);
    case TYPE_DATA:
        return read_data(evaluator, json, type);
    default:
        return read_tuple(evaluator, json, type);
    }
}

/* The runtime's writers and cursors are not the arena's, so they are freed before a failure goes further. */
typedef struct {
    Evaluator *evaluator;
    const Type *type;
    Value value;
    SioWriter writer;
    SioJson *json;
} Conversion;

static void show(void *data)
{
    Conversion *conversion = data;
    value_write_json(conversion->evaluator, &conversion->writer, conversion->type, conversion->value);
    conversion->value =
        sequence_from_bytes(&conversion->evaluator->heap, conversion->writer.start, conversion->writer.size);
}

Value value_show(Evaluator *evaluator, const Type *type, Value value)
{
    if (type->kind == TYPE_STRING)
        return value_retain(value);
    Conversion conversion = {.evaluator = evaluator, .type = type, .value = value};
    Failure failure = evaluator_try(evaluator, show, &conversion);
    sio_writer_release(&conversion.writer);
    if (failure)
        heap_fail(&evaluator->heap, failure);
    return conversion.value;
}

static void decode(void *data)
{
    Conversion *conversion = data;
    conversion->value = value_read_json(conversion->evaluator, conversion->json, conversion->type);
}

Value value_decode(Evaluator *evaluator, const Type *type, Value text)
{
    Conversion conversion = {.evaluator = evaluator,
                             .type = type,
                             .json = sio_json_open(sio_process_instance(), sequence_for_runtime(text))};
    Failure failure = evaluator_try(evaluator, decode, &conversion);
    bool is_read = sio_json_close(sio_process_instance(), conversion.json);
    if (failure)
        heap_fail(&evaluator->heap, failure);
    if (is_read)
        return value_just(&evaluator->heap, conversion.value);
    value_release(&evaluator->heap, conversion.value);
    return (Value){.tag = TAG_NOTHING};
}
