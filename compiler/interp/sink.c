#include "runtime/endpoint/sink.h"
#include "compiler/core/sequence.h"
#include "compiler/core/serialise.h"
#include "compiler/graph/columns.h"
#include "compiler/interp/endpoints.h"
#include "runtime/format/csv/csv.h"

#define ROW_FORMAT(id, name, extensions, traits, header, reader, writer) const SioRowFormat *writer(void);
#include "runtime/io/formats.def"

typedef struct {
    SioSink *sink;
    ColumnList columns;
} Writing;

static void write_cell(Evaluator *evaluator, SioCellWriter *cells, const Column *column, Value value)
{
    if (column->kind == SIO_COLUMN_INT) {
        sio_cell_int(cells, value.integer);
    } else if (column->kind == SIO_COLUMN_FLOAT) {
        sio_cell_float(cells, value.real);
    } else if (column->kind == SIO_COLUMN_BOOL) {
        sio_cell_bool(cells, value.tag == TAG_TRUE);
    } else if (column->kind == SIO_COLUMN_TIME) {
        sio_cell_time(cells, value.integer);
    } else if (column->kind == SIO_COLUMN_JSON) {
        value_write(evaluator, codec_json(), sio_cell_begin_json(cells), column->type, value);
        sio_cell_end_json(cells);
    } else {
        (column->kind == SIO_COLUMN_STRING ? sio_cell_string : sio_cell_bytes)(cells, sequence_for_runtime(value));
    }
}

static void write_columns(Evaluator *evaluator, Writing *writing, Value row)
{
    SioCellWriter *cells = sio_sink_cells(writing->sink);
    vector_each (column, writing->columns) {
        Value value = row;
        vector_each (index, column->path)
            value = value_field(value, *index);
        if (column->is_optional && value.tag == TAG_NOTHING)
            sio_cell_empty(cells);
        else
            write_cell(evaluator, cells, column, column->is_optional ? value_field(value, 0) : value);
    }
}

static void write_value(Stage *stage, Input *input, Event event)
{
    Writing *writing = stage->data;
    const Type *type = stage->op->type;
    bool is_text = type->kind == TYPE_STRING || type->kind == TYPE_BYTES;
    if (sio_sink_wants_fields(writing->sink))
        value_write(stage->evaluator, codec_json(), sio_sink_fields(writing->sink), type, event.value);
    if (!is_text || !sio_sink_verbatim(writing->sink, sequence_for_runtime(event.value))) {
        SioFormat format = (SioFormat)sio_sink_format(writing->sink);
        if (format == SIO_FORMAT_CSV)
            write_columns(stage->evaluator, writing, event.value);
        else
            value_write(stage->evaluator, codec_of_format(format), sio_sink_writer(writing->sink), type, event.value);
        sio_sink_end_row(writing->sink);
    }
    drop_event(stage, input, event);
}

void interpreter_add_sink(Interpreter *interpreter, size_t vertex, const char *uri)
{
    static const Behaviour behaviour = {.value = write_value};
    Stage *stage = &interpreter->stages[vertex];
    Writing *writing = arena_new(interpreter->program->context->arena, Writing);
    writing->sink = sio_sink_create(interpreter->runner.node, stage->op->endpoint, uri);
    writing->columns = columns_of(interpreter->program, stage->op->type);
    vector_each (column, writing->columns)
        sio_sink_add_column(writing->sink, column->name, column_typed_kind(column), column->is_optional);
#define ROW_FORMAT(id, name, extensions, traits, header, reader, writer)                                               \
    sio_sink_add_format(writing->sink, SIO_FORMAT_##id, writer());
#define CODEC_FORMAT(id, ...) sio_sink_add_format(writing->sink, SIO_FORMAT_##id, NULL);
#include "runtime/io/formats.def"
    FeederList feeders = interpreter_feeders(interpreter, vertex);
    vector_each (input, feeders)
        sio_sink_fed_by(writing->sink, *input);
    stage->behaviour = &behaviour;
    stage->data = writing;
}
