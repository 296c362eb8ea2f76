#include "compiler/core/serialise.h"

#include "compiler/base/text.h"
#include "compiler/core/compare.h"
#include "compiler/core/sequence.h"
#include "runtime/core/text.h"
#include "runtime/format/json/json.h"
#include "runtime/posix/host.h"

/* What one walk over a value writes with, or reads from. */
typedef struct {
    Evaluator *evaluator;
    const Codec *codec;
    SioWriter *writer;
    AnyCursor *cursor;
} Walk;

/* Writing */

static void write_any(Walk walk, const Type *type, Value value);

static void write_key(Walk walk, size_t index, SioSlice key)
{
    walk.codec->write_separator(walk.writer, (int64_t)index);
    walk.codec->write_string(walk.writer, key);
    walk.codec->write_colon(walk.writer);
}

static void write_list(Walk walk, const Type *item, Value list)
{
    walk.codec->write_open(walk.writer, false, (int64_t)list.length);
    for (size_t i = 0; i < list.length; i++) {
        walk.codec->write_separator(walk.writer, (int64_t)i);
        write_any(walk, item, sequence_item(list, i));
    }
    walk.codec->write_close(walk.writer, false);
}

static void write_fields(Walk walk, TypeList types, Value value)
{
    walk.codec->write_open(walk.writer, false, (int64_t)types.count);
    for (size_t i = 0; i < types.count; i++) {
        walk.codec->write_separator(walk.writer, (int64_t)i);
        write_any(walk, types.items[i], value_field(value, i));
    }
    walk.codec->write_close(walk.writer, false);
}

static void write_record(Walk walk, const Type *type, Value record)
{
    walk.codec->write_open(walk.writer, true, (int64_t)type->parts.count);
    for (size_t place = 0; place < type->parts.count; place++) {
        size_t i = type->written[place];
        write_key(walk, place, sio_text_of(type->field_names[i]));
        write_any(walk, type->parts.items[i], value_field(record, i));
    }
    walk.codec->write_close(walk.writer, true);
}

static void write_object(Walk walk, const Type *member, Value pairs)
{
    walk.codec->write_open(walk.writer, true, (int64_t)pairs.length);
    for (size_t i = 0; i < pairs.length; i++) {
        Value pair = sequence_item(pairs, i);
        write_key(walk, i, sequence_for_runtime(value_field(pair, 0)));
        write_any(walk, member, value_field(pair, 1));
    }
    walk.codec->write_close(walk.writer, true);
}

static void write_collection(Walk walk, const Type *type, Value collection)
{
    Value list = collection_to_list(walk.evaluator, type, collection);
    if (codec_is_object_map(type))
        write_object(walk, type->parts.items[1], list);
    else
        write_list(walk, collection_item_type(walk.evaluator, type), list);
    value_release(&walk.evaluator->heap, list);
}

static void write_constructor(Walk walk, const Constructor *constructor, Value value)
{
    if (constructor->fields.count == 0) {
        walk.codec->write_string(walk.writer, sio_text_of(constructor->name));
        return;
    }
    walk.codec->write_open(walk.writer, true, 1);
    write_key(walk, 0, sio_text_of(constructor->name));
    write_fields(walk, constructor->fields, value);
    walk.codec->write_close(walk.writer, true);
}

static void write_data(Walk walk, const Type *type, Value value)
{
    const Constructor *constructor = &type->constructors.items[value.tag];
    if (type->role == DATA_BOOL)
        walk.codec->write_bool(walk.writer, value.tag == TAG_TRUE);
    else if (codec_is_untagged(type) && constructor->fields.count == 0)
        walk.codec->write_null(walk.writer);
    else if (codec_is_untagged(type))
        write_any(walk, constructor->fields.items[0], value_field(value, 0));
    else if (is_collection(type))
        write_collection(walk, type, value);
    else
        write_constructor(walk, constructor, value);
}

static void write_any(Walk walk, const Type *type, Value value)
{
    evaluator_step(walk.evaluator);
    if (type->kind == TYPE_INT)
        walk.codec->write_int(walk.writer, value.integer);
    else if (type->kind == TYPE_FLOAT)
        walk.codec->write_float(walk.writer, value.real);
    else if (type->kind == TYPE_TIME)
        walk.codec->write_time(walk.writer, value.integer);
    else if (type->kind == TYPE_STRING)
        walk.codec->write_string(walk.writer, sequence_for_runtime(value));
    else if (type->kind == TYPE_BYTES)
        walk.codec->write_bytes(walk.writer, sequence_for_runtime(value));
    else if (type->kind == TYPE_LIST)
        write_list(walk, type->parts.items[0], value);
    else if (type->kind == TYPE_RECORD)
        write_record(walk, type, value);
    else if (type->kind == TYPE_DATA)
        write_data(walk, type, value);
    else
        write_fields(walk, type->parts, value);
}

void value_write(Evaluator *evaluator, const Codec *codec, SioWriter *writer, const Type *type, Value value)
{
    write_any((Walk){evaluator, codec, .writer = writer}, type, value);
}

/* Reading */

static Value read_any(Walk walk, const Type *type);

static bool is_key(Walk walk, Symbol name)
{
    return walk.codec->read_key_is(walk.cursor, name, strlen(name));
}

static Value read_list(Walk walk, const Type *item)
{
    Value list = {0};
    for (walk.codec->read_begin_array(walk.cursor); walk.codec->read_next_item(walk.cursor);)
        list = sequence_push_back(&walk.evaluator->heap, ITEMS_PLAIN, list, read_any(walk, item));
    return list;
}

static Value read_fields(Walk walk, size_t tag, TypeList types)
{
    Value value = value_blank(&walk.evaluator->heap, tag, types.count);
    for (size_t i = 0; i < types.count; i++) {
        walk.codec->read_next_part(walk.cursor);
        value.cell->items[i] = read_any(walk, types.items[i]);
    }
    return value;
}

static Value read_tuple(Walk walk, const Type *type)
{
    walk.codec->read_begin_array(walk.cursor);
    Value tuple = read_fields(walk, 0, type->parts);
    walk.codec->read_end_tuple(walk.cursor);
    return tuple;
}

static const char *field_names(Program *program, const Type *record)
{
    const char *names = table_get_pointer(&program->record_fields, record);
    if (!names) {
        Text text = codec_field_names(program->context->arena, record);
        table_put_pointer(program->context->arena, &program->record_fields, record, names = text_string(&text));
    }
    return names;
}

static Value read_record(Walk walk, const Type *type)
{
    size_t count = type->parts.count;
    Value record = value_blank(&walk.evaluator->heap, 0, count), found = value_blank(&walk.evaluator->heap, 0, count);
    const char *names = field_names(walk.evaluator->program, type);
    walk.codec->read_begin_object(walk.cursor);
    for (int64_t place; (place = walk.codec->read_next_field_slowly(walk.cursor, names)) != SIO_NO_MORE_FIELDS;) {
        if ((size_t)place == count) {
            walk.codec->read_skip(walk.cursor);
            continue;
        }
        size_t i = type->written[place];
        value_release(&walk.evaluator->heap, value_field(record, i));
        record.cell->items[i] = read_any(walk, type->parts.items[i]);
        found.cell->items[i] = value_bool(true);
    }
    for (size_t place = 0; place < count; place++) {
        size_t i = type->written[place];
        if (value_field(found, i).tag == TAG_FALSE && !type_has_role(type->parts.items[i], DATA_MAYBE))
            walk.codec->read_missing(walk.cursor, type->field_names[i]);
    }
    value_release(&walk.evaluator->heap, found);
    return record;
}

static Value read_object(Walk walk, const Type *member)
{
    Heap *heap = &walk.evaluator->heap;
    Value pairs = {0};
    for (walk.codec->read_begin_object(walk.cursor); walk.codec->read_next_key(walk.cursor);) {
        Value key = sequence_from_runtime(heap, walk.codec->read_key(sio_process_instance(), walk.cursor));
        Value pair = value_pair(heap, key, read_any(walk, member));
        pairs = sequence_push_back(heap, ITEMS_PLAIN, pairs, pair);
    }
    return pairs;
}

static Value read_collection(Walk walk, const Type *type)
{
    Value list = codec_is_object_map(type) ? read_object(walk, type->parts.items[1])
                                           : read_list(walk, collection_item_type(walk.evaluator, type));
    return walk.codec->read_failed(walk.cursor) ? list : collection_from_list(walk.evaluator, type, list);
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

static Value read_constructor(Walk walk, const Type *type)
{
    walk.codec->read_begin_constructor(walk.cursor);
    size_t tag = 0;
    while (tag < type->constructors.count && !is_key(walk, type->constructors.items[tag].name))
        tag++;
    Value value = {0};
    if (tag < type->constructors.count)
        value = read_fields(walk, tag, type->constructors.items[tag].fields);
    else
        walk.codec->read_unknown_constructor(walk.cursor, constructor_names(walk.evaluator, type));
    walk.codec->read_end_constructor(walk.cursor);
    return value;
}

static Value read_json(Walk walk, const Type *type)
{
    size_t tag = (size_t)walk.codec->read_kind(walk.cursor);
    if (tag == SIO_NEXT_NULL)
        return (Value){.tag = SIO_NEXT_NULL};
    Value content = read_any(walk, type->constructors.items[tag].fields.items[0]);
    return value_construct(&walk.evaluator->heap, tag, &content, 1);
}

static Value read_data(Walk walk, const Type *type)
{
    if (type->role == DATA_BOOL)
        return value_bool(walk.codec->read_bool(walk.cursor));
    if (type->role == DATA_JSON)
        return read_json(walk, type);
    if (type->role != DATA_MAYBE)
        return (is_collection(type) ? read_collection : read_constructor)(walk, type);
    if ((codec_has_null_words(type) ? walk.codec->read_null_scalar : walk.codec->read_null)(walk.cursor))
        return (Value){.tag = TAG_NOTHING};
    return value_just(&walk.evaluator->heap, read_any(walk, type->parts.items[0]));
}

static Value read_any(Walk walk, const Type *type)
{
    evaluator_step(walk.evaluator);
    switch (type->kind) {
    case TYPE_INT:
        return value_int(walk.codec->read_int(walk.cursor));
    case TYPE_FLOAT:
        return value_float(walk.codec->read_float(walk.cursor));
    case TYPE_TIME:
        return value_int(walk.codec->read_time(walk.cursor));
    case TYPE_STRING:
        return sequence_from_runtime(&walk.evaluator->heap,
                                     walk.codec->read_string(sio_process_instance(), walk.cursor));
    case TYPE_BYTES:
        return sequence_from_runtime(&walk.evaluator->heap,
                                     walk.codec->read_bytes(sio_process_instance(), walk.cursor));
    case TYPE_LIST:
        return read_list(walk, type->parts.items[0]);
    case TYPE_RECORD:
        return read_record(walk, type);
    case TYPE_DATA:
        return read_data(walk, type);
    default:
        return read_tuple(walk, type);
    }
}

Value value_read(Evaluator *evaluator, const Codec *codec, AnyCursor *cursor, const Type *type)
{
    return read_any((Walk){evaluator, codec, .cursor = cursor}, type);
}

/* JSON */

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
    value_write(conversion->evaluator, codec_json(), &conversion->writer, conversion->type, conversion->value);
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
    conversion->value = value_read(conversion->evaluator, codec_json(), conversion->json, conversion->type);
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
