#include "compiler/core/sequence.h"
#include "compiler/core/serialise.h"
#include "compiler/graph/columns.h"
#include "compiler/interp/endpoints.h"
#include "runtime/format/csv/csv.h"
#include "runtime/posix/host.h"

#define ROW_FORMAT(id, name, extensions, traits, header, add, writer) void add(SioSource *source, SioCsv *batches);
#define TEXT_FORMAT(id, name, extensions, header, add, rows, traits) void add(SioSource *source, SioOnText *on_text);
#include "runtime/io/formats.def"

typedef struct {
    Interpreter *interpreter;
    const Operator *op;
    Stage *stage; /* Or, for a table: */
    Value *rows;
    SioSource *source;
    VECTOR(const SioColumn *) cells; /* Beside the columns. */
    ColumnList columns;
    VECTOR(const Input *) queues; /* Where its events may wait for those of other sources. */
} Reading;

/* What one callback of the node brought. */
typedef struct {
    Reading *reading;
    SioCsv *csv;
    size_t row, column;
    bool is_rejected;
    const Codec *codec;
    AnyCursor *cursor;
    SioSlice text;
    Moment moment;
} Delivery;

static Evaluator *evaluator_of(const Reading *reading)
{
    return reading->interpreter->runner.evaluator;
}

static Value make_message(const Reading *reading, Value value)
{
    Heap *heap = &evaluator_of(reading)->heap;
    Value topic = sequence_from_runtime(heap, sio_source_topic(sio_process_instance(), reading->source));
    if (!operator_keeps_retained(reading->op))
        return value_pair(heap, topic, value);
    Value message = value_blank(heap, 0, 3);
    message.cell->items[0] = value_bool(sio_source_is_retained(reading->source));
    message.cell->items[1] = topic;
    message.cell->items[2] = value;
    return message;
}

static void emit_arrival(Reading *reading, Value value)
{
    Heap *heap = &evaluator_of(reading)->heap;
    if (reading->rows) {
        const Type *list = type_wrap(reading->interpreter->program, TYPE_LIST, reading->op->type);
        *reading->rows = sequence_push_back(heap, sequence_items(list), *reading->rows, value);
        return;
    }
    if (reading->op->keeps_topic)
        value = make_message(reading, value);
    Moment time = sio_source_is_timed(reading->source) ? moment_at(sio_source_time(reading->source)) : (Moment){0};
    emit_value(reading->stage, time, value);
}

static Value read_json_cell(Delivery *row, const Type *type, const SioColumn *cell)
{
    Value value =
        value_read(evaluator_of(row->reading), codec_json(), sio_csv_open_cell(row->csv, cell, row->row), type);
    row->is_rejected = !sio_csv_close_cell(row->csv);
    return value;
}

static Value read_cell(Delivery *row, const Column *column, const SioColumn *cell)
{
    switch (column->kind) {
    case SIO_COLUMN_INT:
    case SIO_COLUMN_TIME:
        return value_int(sio_column_int(cell, row->row));
    case SIO_COLUMN_FLOAT:
        return value_float(sio_column_float(cell, row->row));
    case SIO_COLUMN_BOOL:
        return value_bool(sio_column_bool(cell, row->row));
    case SIO_COLUMN_JSON:
        return read_json_cell(row, column->type, cell);
    default:
        return sequence_from_runtime(&evaluator_of(row->reading)->heap, sio_column_view(cell, row->row));
    }
}

/* Reads the next columns of the row, as many as this type takes. */
static Value read_columns(Delivery *row, const Type *type)
{
    Heap *heap = &evaluator_of(row->reading)->heap;
    if (columns_spread(type)) {
        Value whole = value_blank(heap, 0, type->parts.count);
        for (size_t place = 0; place < type->parts.count && !row->is_rejected; place++) {
            size_t index = type->kind == TYPE_RECORD ? type->written[place] : place;
            whole.cell->items[index] = read_columns(row, type->parts.items[index]);
        }
        return whole;
    }
    const Column *column = &row->reading->columns.items[row->column];
    const SioColumn *cell = row->reading->cells.items[row->column++];
    if (!column->is_optional)
        return read_cell(row, column, cell);
    return sio_column_is_present(cell, row->row) ? value_just(heap, read_cell(row, column, cell)) : (Value){0};
}

static void accept_if(bool is_valid, Reading *reading, Value value)
{
    if (is_valid)
        emit_arrival(reading, value);
    else
        value_release(&evaluator_of(reading)->heap, value);
}

static void deliver_row(void *data)
{
    Delivery *row = data;
    sio_source_at_row(row->reading->source, row->row);
    Value value = read_columns(row, operator_row_type(row->reading->op));
    accept_if(!row->is_rejected, row->reading, value);
}

static void deliver_decoded(void *data)
{
    const Delivery *delivery = data;
    const Reading *reading = delivery->reading;
    Value value = value_read(evaluator_of(reading), delivery->codec, delivery->cursor, operator_row_type(reading->op));
    accept_if(delivery->codec->read_finish(delivery->cursor), delivery->reading, value);
}

static void deliver_text(void *data)
{
    const Delivery *delivery = data;
    Heap *heap = &evaluator_of(delivery->reading)->heap;
    emit_arrival(delivery->reading, sequence_from_bytes(heap, delivery->text.start, (size_t)delivery->text.length));
}

static void deliver_watermark(void *data)
{
    const Delivery *delivery = data;
    emit_watermark(delivery->reading->stage, delivery->moment);
}

static void deliver_end(void *data)
{
    const Delivery *delivery = data;
    emit_end(delivery->reading->stage, delivery->moment);
}

static void deliver(void (*work)(void *data), Delivery delivery)
{
    interpreter_try(delivery.reading->interpreter, work, &delivery);
}

static void on_batch(void *reading, SioCsv *csv, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        deliver(deliver_row, (Delivery){.reading = reading, .csv = csv, .row = row});
}

#define CODEC_FORMAT(id, name, extensions, traits, header, add, decoder_header, decoder, Cursor, ...)                  \
    typedef struct Cursor Cursor;                                                                                      \
    void add(SioSource *source, void (*on_row)(void *, Cursor *), bool is_array, SioCsv *batches);                     \
    static void on_##id##_row(void *reading, Cursor *cursor)                                                           \
    {                                                                                                                  \
        deliver(deliver_decoded,                                                                                       \
                (Delivery){.reading = reading, .codec = codec_of_format(SIO_FORMAT_##id), .cursor = cursor});          \
    }
#include "runtime/io/formats.def"

static void on_text(void *reading, SioSlice text)
{
    deliver(deliver_text, (Delivery){.reading = reading, .text = text});
    sio_slice_release(sio_process_instance(), text);
}

static void on_watermark(void *reading, int64_t time)
{
    deliver(deliver_watermark, (Delivery){.reading = reading, .moment = moment_at(time)});
}

static void on_end(void *reading, bool has_clock, int64_t clock)
{
    deliver(deliver_end, (Delivery){.reading = reading, .moment = {has_clock, clock}});
}

static void on_jump(void *data, int64_t from, int64_t to)
{
    const Reading *reading = data;
    interpreter_jump(reading->interpreter, reading->stage, from, to);
}

static int64_t count_waiting(void *data)
{
    Reading *reading = data;
    size_t count = 0;
    vector_each (queue, reading->queues)
        count += held_count(*queue);
    return (int64_t)count;
}

static void find_queues(Arena *arena, Reading *reading, size_t source)
{
    const Graph *graph = reading->interpreter->graph;
    bool *is_fed = arena_array(arena, bool, graph->vertices.count);
    is_fed[source] = true;
    for (size_t vertex = source; vertex < graph->vertices.count; vertex++) {
        const Stage *stage = &reading->interpreter->stages[vertex];
        for (size_t i = 0; is_fed[vertex] && i < stage->outlets.count; i++) {
            Outlet outlet = stage->outlets.items[i];
            is_fed[outlet.stage - reading->interpreter->stages] = true;
            if (outlet.stage->op->inputs.count > 1)
                vector_push(arena, &reading->queues, outlet.input);
        }
    }
}

static void add_readers(Program *program, Reading *reading, const Type *type)
{
    SioCsv *csv = sio_csv_create(reading->source, on_batch);
    reading->columns = columns_of(program, type);
    vector_each (column, reading->columns)
        vector_push(program->context->arena, &reading->cells,
                    sio_csv_add_column(csv, column->name, column->kind, column->is_optional, true));
#define ROW_FORMAT(id, name, extensions, traits, header, add, writer) add(reading->source, csv);
#define CODEC_FORMAT(id, name, extensions, traits, header, add, ...)                                                   \
    add(reading->source, on_##id##_row, codec_is_array(type), NULL);
#define TEXT_FORMAT(id, name, extensions, header, add, rows, traits)                                                   \
    if (type->kind == TYPE_##rows)                                                                                     \
        add(reading->source, on_text);
#include "runtime/io/formats.def"
}

static Reading *start_reading(Interpreter *interpreter, const Operator *op, const char *uri)
{
    Reading *reading = arena_new(interpreter->runner.arena, Reading);
    *reading = (Reading){.interpreter = interpreter, .op = op};
    reading->source = sio_source_create(interpreter->runner.node, op->endpoint, uri, reading);
    add_readers(interpreter->program, reading, operator_row_type(op));
    return reading;
}

void interpreter_add_table(Interpreter *interpreter, const Operator *source, const char *uri, Value *rows)
{
    Reading *reading = start_reading(interpreter, source, uri);
    reading->rows = rows;
    sio_source_make_table(reading->source);
}

void interpreter_add_source(Interpreter *interpreter, size_t vertex, const char *uri)
{
    Arena *arena = interpreter->program->context->arena;
    Reading *reading = start_reading(interpreter, interpreter->stages[vertex].op, uri);
    reading->stage = &interpreter->stages[vertex];
    find_queues(arena, reading, vertex);
    vector_each (outlet, reading->stage->outlets)
        if (outlet->stage->op->kind == OPERATOR_TIMED)
            outlet->stage->data = reading->source;

    SioInput *input = interpreter->inputs[vertex] = sio_source_input(reading->source);
    sio_input_on_watermark(input, on_watermark);
    sio_input_on_jump(input, on_jump);
    sio_input_on_end(input, on_end);
    if (interpreter->clocks[vertex].feeds_timed)
        sio_input_has_event_times(input);
    sio_input_on_waiting(input, count_waiting, false);
    const Operator *window = graph_needs_arrival_times(interpreter->program, interpreter->graph, vertex);
    if (window)
        sio_source_needs_times(reading->source, operator_place(interpreter->program, window));
}
