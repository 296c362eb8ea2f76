/* A source has a reader for each format that suits its type, since which one it is given is up to the node's user. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/function.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"
#include "compiler/graph/columns.h"
#include "compiler/rewrite/reads.h"
#include "runtime/format/csv/csv.h"

typedef struct {
    Node *node;
    const Operator *op;
    const Type *type; /* Of its rows. */
    const IrExpr *handle;
    const Use *use;
    const IrFunction *settle; /* To call after each batch of rows, or NULL. */
    size_t vertex;            /* Unless it is a table, */
    const IrExpr *rows;       /* whose list this is. */
} Reader;

static const IrExpr *arrival_time(const Reader *reader, IrBlock *block)
{
    Lowering *lowering = reader->node->lowering;
    if (reader->rows)
        return NULL;
    const Type *type = signal_time_type(lowering->program, reader->op->facts, SIGNAL_VALUE);
    const IrExpr *is_timed = ask(lowering, IR_BOOL, "sio_source_is_timed", IR_LIST(reader->handle));
    const IrExpr *time = ask(lowering, IR_INT, "sio_source_time", IR_LIST(reader->handle));
    return ir_let(block, "arrival", time_from_parts(reader->node, type, is_timed, time));
}

static void send_row(const Reader *reader, IrBlock *block, const IrExpr *time, const IrExpr *value)
{
    Lowering *lowering = reader->node->lowering;
    if (reader->rows) {
        slice_push(lowering, block, type_wrap(lowering->program, TYPE_LIST, reader->type), reader->rows, value, false);
        return;
    }
    if (reader->op->keeps_topic) {
        const IrExpr *fields[] = {ask(lowering, IR_BOOL, "sio_source_is_retained", IR_LIST(reader->handle)),
                                  ir_runtime(lowering->slice, "sio_source_topic", IR_LIST(reader->handle)), value};
        value =
            ir_let(block, "message",
                   layout_make(lowering, block, reader->op->type, 0, fields + !operator_keeps_retained(reader->op)));
    }
    stream_send(reader->node, block, reader->vertex, SIGNAL_VALUE, time, value);
}

static void send_if(const Reader *reader, IrBlock *block, const IrExpr *is_good, const IrExpr *time,
                    const IrExpr *value)
{
    IrStatement *choice = is_good ? ir_if(block, is_good) : NULL;
    send_row(reader, choice ? choice->body : block, time, value);
    if (choice)
        count_release(reader->node->lowering, choice->otherwise, reader->type, value);
}

static void settle(const Reader *reader, IrBlock *block)
{
    if (reader->settle)
        ir_evaluate(block, ir_call(reader->settle, IR_NO_OPERANDS));
}

static const Use *use_at(const Use *use, IndexList path)
{
    vector_each (index, path)
        use = use_part(use, *index);
    return use;
}

static const IrExpr *keeps_all_fields(const Reader *reader)
{
    return ask(reader->node->lowering, IR_BOOL, "sio_source_keeps_all_fields", IR_LIST(reader->handle));
}

static const IrExpr *decode_row(const Reader *reader, const Codec *codec, const IrExpr *cursor)
{
    const Type *type = reader->type;
    bool *is_unused = arena_array(reader->node->lowering->arena, bool, type->parts.count);
    if (type->kind != TYPE_RECORD)
        return codec_read(reader->node->lowering, codec, type, cursor);
    for (size_t i = 0; i < type->parts.count; i++)
        is_unused[i] = !use_part(reader->use, i);
    return codec_read_fields(reader->node->lowering, codec, type, cursor, is_unused, keeps_all_fields(reader));
}

static void add_codec_reader(const Reader *reader, const Codec *codec, const IrExpr *batches)
{
    Lowering *lowering = reader->node->lowering;
    const Type *type = reader->type;
    IrFunction *on_row =
        callback_named(reader->node, arena_format(lowering->arena, "%s_from", sio_format_traits(codec->format)->name),
                       reader->op->endpoint, IR_VOID);
    const IrExpr *cursor = ir_parameter(on_row, "cursor", ir_handle(lowering->ir, codec->cursor));
    const IrExpr *value = ir_let(on_row->body, "value", decode_row(reader, codec, cursor));
    send_if(reader, on_row->body,
            ask(lowering, IR_BOOL, arena_format(lowering->arena, "%s_finish", codec->decoder), IR_LIST(cursor)),
            arrival_time(reader, on_row->body), value);
    settle(reader, on_row->body);
    ir_perform(
        reader->node->main, codec->add_reader,
        IR_LIST(reader->handle, ir_function_address(on_row), ir_bool(lowering->ir, codec_is_array(type)), batches));
}

static const IrExpr *text_callback(const Reader *reader)
{
    IrFunction *on_text = callback_named(reader->node, "text_from", reader->op->endpoint, IR_VOID);
    const IrExpr *text = ir_parameter(on_text, "text", reader->node->lowering->slice);
    send_if(reader, on_text->body, NULL, arrival_time(reader, on_text->body), text);
    settle(reader, on_text->body);
    return ir_function_address(on_text);
}

static void add_text_readers(const Reader *reader)
{
    static const struct {
        TypeKind rows;
        const char *add;
    } formats[] = {
#define TEXT_FORMAT(id, name, extensions, header, add, rows, traits) {TYPE_##rows, #add},
#include "runtime/io/formats.def"
    };
    const IrExpr *on_text = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].rows != reader->type->kind)
            continue;
        on_text = on_text ? on_text : text_callback(reader);
        ir_perform(reader->node->main, formats[i].add, IR_LIST(reader->handle, on_text));
    }
}

/* CSV */

/* The loop over the rows of a batch. */
typedef struct {
    Lowering *lowering;
    IrBlock *body;
    const IrExpr *csv, *row;
    const IrExpr *is_good; /* NULL unless some cell is JSON, which may yet be wrong. */
    bool lends_text;       /* Strings are views of the batch, since nothing will keep them. */
} Batch;

static void read_cell(const Batch *batch, IrBlock *block, const Column *column, const IrExpr *handle,
                      const IrExpr *place)
{
    static const char *const getters[] = {
        [SIO_COLUMN_INT] = "sio_column_int",     [SIO_COLUMN_FLOAT] = "sio_column_float",
        [SIO_COLUMN_BOOL] = "sio_column_bool",   [SIO_COLUMN_TIME] = "sio_column_int",
        [SIO_COLUMN_STRING] = "sio_column_text", [SIO_COLUMN_BYTES] = "sio_column_text",
    };
    Lowering *lowering = batch->lowering;
    if (column->kind != SIO_COLUMN_JSON) {
        bool is_view = batch->lends_text && column->kind >= SIO_COLUMN_STRING;
        const char *getter = is_view ? "sio_column_view" : getters[column->kind];
        ir_assign(block, place, ir_runtime(place->type, getter, IR_LIST(handle, batch->row)));
        return;
    }
    block = ir_if(block, batch->is_good)->body;
    const IrExpr *open =
        ir_runtime(ir_handle(lowering->ir, "SioJson"), "sio_csv_open_cell", IR_LIST(batch->csv, handle, batch->row));
    ir_assign(block, place, codec_read(lowering, codec_json(), column->type, ir_let(block, "cell", open)));
    ir_assign(block, batch->is_good, ask(lowering, IR_BOOL, "sio_csv_close_cell", IR_LIST(batch->csv)));
}

static void read_column(const Batch *batch, const Column *column, const IrExpr *handle, const Type *type,
                        const IrExpr *place)
{
    Lowering *lowering = batch->lowering;
    IrBlock *block = batch->body;
    place = layout_path(lowering, &type, place, column->path);
    if (column->is_optional) {
        block = ir_if(block, ask(lowering, IR_BOOL, "sio_column_is_present", IR_LIST(handle, batch->row)))->body;
        ir_assign(block, layout_tag(lowering, type, place), ir_bool(lowering->ir, true));
        place = layout_field(lowering, type, place, TAG_JUST, 0);
    }
    read_cell(batch, block, column, handle, place);
}

static const IrExpr *declare_column(const Reader *reader, const IrExpr *csv, const Column *column, bool is_used)
{
    Lowering *lowering = reader->node->lowering;
    Ir *ir = lowering->ir;
    const IrExpr *handle =
        ir_global(arena_format(lowering->arena, "column_of_%s", column->name), ir_handle(ir, "SioColumn"), NULL);
    IrExprList arguments = IR_LIST(csv, ir_string(ir, column->name), ir_int(ir, column->kind),
                                   ir_bool(ir, column->is_optional), ir_bool(ir, is_used));
    ir_assign(reader->node->main, handle, ir_runtime(handle->type, "sio_csv_add_column", arguments));
    return handle;
}

/* The columns that are read. */
typedef struct {
    const Column *column;
    const IrExpr *handle;
} UsedColumn;

typedef VECTOR(UsedColumn) UsedColumnList;

/* The runtime checks each kind of cell but JSON by itself, so the other columns need not be read. */
static UsedColumnList declare_columns(const Reader *reader, const IrExpr *csv, IrBlock *batch_start,
                                      UsedColumnList *others)
{
    UsedColumnList used = {0};
    ColumnList columns = columns_of(reader->node->lowering->program, reader->type);
    vector_each (column, columns) {
        bool is_used = column->kind == SIO_COLUMN_JSON || use_at(reader->use, column->path);
        const IrExpr *handle = declare_column(reader, csv, column, is_used);
        if (is_used)
            vector_push(batch_start->ir->arena, &used, {column, ir_let(batch_start, "column", handle)});
        else
            vector_push(batch_start->ir->arena, others, {column, handle});
    }
    return used;
}

static const IrExpr *read_row(const Reader *reader, Batch *batch, UsedColumnList columns)
{
    Lowering *lowering = batch->lowering;
    const IrExpr *value = ir_let(batch->body, "row", ir_zero(layout_of(lowering, reader->type)));
    vector_each (used, columns) {
        if (used->column->kind == SIO_COLUMN_JSON && !batch->is_good)
            batch->is_good = ir_let(batch->body, "isGood", ir_bool(lowering->ir, true));
        read_column(batch, used->column, used->handle, reader->type, value);
    }
    return value;
}

static void read_unused_columns(const Reader *reader, Batch batch, UsedColumnList columns, const IrExpr *keeps_all,
                                const IrExpr *value)
{
    batch.body = ir_if(batch.body, keeps_all)->body;
    vector_each (unused, columns)
        read_column(&batch, unused->column, unused->handle, reader->type, value);
}

static bool has_json_column(UsedColumnList columns)
{
    vector_each (used, columns)
        if (used->column->kind == SIO_COLUMN_JSON)
            return true;
    return false;
}

/* If a key is a String and only one is read, it is likely to be that one; and a wrong guess changes no answer. */
static const UsedColumn *likely_key(const Node *node, size_t keyed, UsedColumnList columns)
{
    const UsedColumn *found = NULL;
    size_t count = 0;
    vector_each (used, columns)
        if (used->column->kind == SIO_COLUMN_STRING && count++ == 0 && !used->column->is_optional)
            found = used;
    const Type *key = vector_last(vertex_at(node, keyed)->op->arguments)->type->parts.items[1];
    return count == 1 && key->kind == TYPE_STRING ? found : NULL;
}

/* Starts the loop over the rows, in which a table of keys is warned of those a little further on. */
static void each_row(const Reader *reader, Batch *batch, IrBlock *block, const IrExpr *rows, UsedColumnList columns)
{
    Lowering *lowering = batch->lowering;
    KeyedPath path = reader->rows ? (KeyedPath){NO_OWNER, false} : downstream_keyed(reader->node, reader->vertex);
    bool knows_key = path.foresees_key && !reader->op->keeps_topic && !has_json_column(columns);
    const UsedColumn *likely = path.keyed == NO_OWNER ? NULL : likely_key(reader->node, path.keyed, columns);
    Batch ahead = {lowering, .lends_text = true};
    ahead.row = knows_key || likely ? ir_let(block, "ahead", ir_size(lowering->ir, 0)) : NULL;
    batch->body = layout_each(block, rows, &batch->row);
    if (!ahead.row)
        return;
    const IrExpr *keys = placed_at(reader->node, path.keyed)->state;
    const IrExpr *limit = ask(lowering, IR_SIZE, "sio_keys_lookahead", IR_LIST(keys, batch->row, rows));
    limit = ir_let(batch->body, "limit", limit);
    ahead.body = ir_while(batch->body, ir_binary(ahead.row, IR_LESS, limit));
    if (knows_key)
        keyed_expect(reader->node, ahead.body, path.keyed, read_row(reader, &ahead, columns), ahead.row);
    else
        ir_perform(ahead.body, "sio_keys_expect_text",
                   IR_LIST(keys, ahead.row,
                           ir_runtime(lowering->slice, "sio_column_view", IR_LIST(likely->handle, ahead.row))));
    ir_increase(ahead.body, ahead.row, 1);
}

static const IrExpr *add_csv_reader(const Reader *reader)
{
    Lowering *lowering = reader->node->lowering;
    const IrType *csv_type = ir_handle(lowering->ir, "SioCsv");
    IrFunction *on_batch = callback_named(reader->node, "batch_from", reader->op->endpoint, IR_VOID);
    Batch batch = {lowering, .csv = ir_parameter(on_batch, "csv", csv_type),
                   .lends_text = !reader->rows && !downstream_may_keep_text(reader->node, reader->vertex)};
    const IrExpr *rows = ir_parameter(on_batch, "rows", scalar(lowering, IR_SIZE));
    const IrExpr *csv =
        ir_let(reader->node->main, "csv",
               ir_runtime(csv_type, "sio_csv_create", IR_LIST(reader->handle, ir_function_address(on_batch))));
    UsedColumnList unused = {0}, columns = declare_columns(reader, csv, on_batch->body, &unused);
    const IrExpr *keeps_all = unused.count ? ir_let(on_batch->body, "keepsAll", keeps_all_fields(reader)) : NULL;
    const IrExpr *time = arrival_time(reader, on_batch->body);
    each_row(reader, &batch, on_batch->body, rows, columns);
    const IrExpr *value = read_row(reader, &batch, columns);
    if (keeps_all)
        read_unused_columns(reader, batch, unused, keeps_all, value);
    ir_perform(batch.body, "sio_source_at_row", IR_LIST(reader->handle, batch.row));
    send_if(reader, batch.body, batch.is_good, time, value);
    settle(reader, on_batch->body);
    return csv;
}

static void require_times(const Reader *reader)
{
    Lowering *lowering = reader->node->lowering;
    const Operator *window =
        graph_needs_arrival_times(lowering->program, reader->node->deployment->graph, reader->vertex);
    if (window)
        ir_perform(reader->node->main, "sio_source_needs_times",
                   IR_LIST(reader->handle, ir_string(lowering->ir, operator_place(lowering->program, window))));
}

/* Settles each streamTimed that is part of the source. NULL if there are none. */
const IrFunction *source_settle(Node *node, size_t vertex)
{
    Arena *arena = node->lowering->arena;
    IrFunction *function = ir_function(arena_format(arena, "settle_%s", vertex_at(node, vertex)->op->endpoint),
                                       scalar(node->lowering, IR_VOID));
    vector_each (consumer, vertex_at(node, vertex)->consumers) {
        const PlacedOperator *timed = placed_at(node, *consumer);
        if (timed->vertex.op->kind != OPERATOR_TIMED)
            continue;
        IrFunction *entry = ir_function(arena_format(arena, "on_settle_%s", timed->name), function->result);
        lower_update(node->lowering, machine_timing(node, *consumer, "settle"), entry, timed->state);
        ir_evaluate(event_time_unless_live(node, function->body, *consumer), ir_call(entry, IR_NO_OPERANDS));
    }
    return function->body->statements.count ? function : NULL;
}

static const Use whole_use = {.is_whole = true};

/* What the node reads or sends of the source's rows. A profile measures all of them. */
static const Use *use_of(const Node *node, size_t vertex)
{
    const Deployment *deployment = node->deployment;
    if (deployment_counts_values(deployment) || vertex_at(node, vertex)->op->keeps_topic)
        return &whole_use;
    return reads_on_node(reads_create(node->lowering->program), deployment->graph, deployment->node_of, vertex);
}

static void start_reader(Reader *reader, const char *uri)
{
    Node *node = reader->node;
    Ir *ir = node->lowering->ir;
    Symbol name = reader->op->endpoint;
    reader->type = operator_row_type(reader->op);
    reader->handle = ir_global(arena_format(ir->arena, "source_of_%s", name), ir_handle(ir, "SioSource"), NULL);
    IrExprList arguments = IR_LIST(node->handle, ir_string(ir, name), ir_string(ir, uri), ir->context);
    ir_assign(node->main, reader->handle, ir_runtime(reader->handle->type, "sio_source_create", arguments));
}

static void add_readers(const Reader *reader)
{
    const IrExpr *batches = add_csv_reader(reader);
    for (const Codec *codec = codecs; codec->decoder; codec++)
        if (connectors_has_format(reader->node, codec->format))
            add_codec_reader(reader, codec, batches);
#define ROW_FORMAT(id, name, extensions, traits, header, add, writer)                                                  \
    if (connectors_has_format(reader->node, SIO_FORMAT_##id))                                                          \
        ir_perform(reader->node->main, #add, IR_LIST(reader->handle, batches));
#include "runtime/io/formats.def"
    add_text_readers(reader);
}

void table_declare(Node *node, const Operator *source, const char *uri, const IrExpr *rows)
{
    Reader reader = {node, source, .use = &whole_use, .rows = rows};
    start_reader(&reader, uri);
    add_readers(&reader);
    ir_perform(node->main, "sio_source_make_table", IR_LIST(reader.handle));
}

void source_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const Operator *op = vertex_at(node, vertex)->op;
    Reader reader = {node, op, .use = use_of(node, vertex), .vertex = vertex};
    start_reader(&reader, node->deployment->uri_of[vertex]);
    const IrExpr *handle = placed_at(node, vertex)->state = reader.handle;
    reader.settle = source_settle(node, vertex);
    add_readers(&reader);
    require_times(&reader);
    placed_at(node, vertex)->input = ir_runtime(ir_handle(ir, "SioInput"), "sio_source_input", IR_LIST(handle));
}
