#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/function.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"

/* In statements. A source has a loop for each format, and C compilers will not fuse the operators into more than one
 * unless they are told to. */
enum { LARGEST_INLINE_ENTRY = 80 };

const IrFunction *stream_entry(Node *node, size_t vertex, size_t input, Signal signal)
{
    Lowering *lowering = node->lowering;
    PlacedOperator *placed = placed_at(node, vertex);
    const IrFunction **known = &placed->entries[input * SIGNAL_COUNT + signal];
    if (!*known) {
        const char *name = arena_format(lowering->arena, "on_%s_%s", signal_name(signal), placed->name);
        IrFunction *entry = ir_function(name, scalar(lowering, IR_VOID));
        if (signal == SIGNAL_VALUE && placed->vertex.op->origin)
            entry->comment = arena_format(lowering->arena, "The %s at %s.", operator_kind_name(placed->vertex.op->kind),
                                          operator_place(lowering->program, placed->vertex.op));
        if (placed->keyed)
            keyed_entry(node, entry, vertex, signal);
        else if (placed->vertex.op->kind == OPERATOR_GATHER)
            gather_entry(node, entry, vertex, signal);
        else
            lower_update(lowering, machine_entry(node, vertex, input, signal), entry, placed->state);
        bool is_frequent = signal == SIGNAL_VALUE || (signal == SIGNAL_WATERMARK && placed->owner != NO_OWNER);
        entry->is_inline = is_frequent && ir_function_size(entry) <= LARGEST_INLINE_ENTRY;
        *known = event_time_entry(node, vertex, signal, entry);
    }
    return *known;
}

TakerList takers_of(const Node *node, size_t vertex)
{
    TakerList takers = {0};
    IndexList consumers = vertex_at(node, vertex)->consumers;
    for (size_t i = 0; i < consumers.count; i++) {
        size_t consumer = consumers.items[i];
        if (!runs_here(node, consumer) || (i > 0 && consumers.items[i - 1] == consumer))
            continue;
        IndexList inputs = vertex_at(node, consumer)->inputs;
        for (size_t input = 0; input < inputs.count; input++)
            if (inputs.items[input] == vertex)
                vector_push(node->lowering->arena, &takers, {consumer, input});
    }
    return takers;
}

static bool is_sink(const Node *node, size_t vertex)
{
    return vertex_at(node, vertex)->op->kind == OPERATOR_SINK;
}

/* Links and sinks only borrow a value, so they go first, and the last operator can have it for its own. */
void stream_send(Node *node, IrBlock *block, size_t vertex, Signal signal, const IrExpr *time, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    const Operator *op = vertex_at(node, vertex)->op;
    if ((signal == SIGNAL_TICK && !op->facts.may_tick) || (signal == SIGNAL_WATERMARK && !op->facts.may_watermark))
        return;
    if (signal == SIGNAL_VALUE && placed_at(node, vertex)->tap)
        tap_value(node, block, vertex, time, value = ir_once(block, "value", value));
    if (is_key_result(node, vertex)) {
        keyed_result(node, block, vertex, signal, time, value);
        return;
    }
    TakerList takers = takers_of(node, vertex);
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->probe || placed->senders.count || takers.count != 1 || is_sink(node, takers.items[0].vertex))
        value = ir_once(block, "value", value);
    if (signal == SIGNAL_VALUE)
        probe_value(node, block, vertex, time, value);
    if (signal == SIGNAL_VALUE && placed->counts)
        ir_increase(block, placed->count, 1);
    size_t owners = 0;
    vector_each (sender, placed->senders)
        link_send(node, block, vertex, sender, signal, time, value);
    vector_each (taker, takers)
        if (!is_sink(node, taker->vertex))
            owners++;
        else if (signal == SIGNAL_VALUE)
            (node->embedding ? node->embedding->write : sink_write)(node, block, taker->vertex, value);
    if (signal == SIGNAL_VALUE && !owners)
        count_release(lowering, block, op->type, value);
    vector_each (taker, takers) {
        if (is_sink(node, taker->vertex))
            continue;
        const IrFunction *entry = stream_entry(node, taker->vertex, taker->input, signal);
        if (signal == SIGNAL_VALUE && --owners)
            count_retain(lowering, block, op->type, value);
        if (!entry->body->statements.count)
            continue;
        merge_note(node, block, *taker, signal, time);
        probe_enter(node, block, taker->vertex);
        ir_evaluate(block, ir_call(entry, IR_LIST(time, value)));
    }
    probe_enter(node, block, vertex);
}

void stream_end_if_empty(Node *node, IrBlock *block, size_t vertex)
{
    const Operator *op = vertex_at(node, vertex)->op;
    if (op->kind != OPERATOR_SOURCE && !op->inputs.count)
        stream_send(
            node, block, vertex, SIGNAL_END,
            ir_zero(layout_of(node->lowering, signal_time_type(node->lowering->program, op->facts, SIGNAL_END))), NULL);
}

/* The handle of the source that a streamTimed is part of, or NULL. */
static const IrExpr *source_under(const Node *node, size_t timed)
{
    size_t input = vertex_at(node, timed)->inputs.items[0];
    return vertex_at(node, input)->op->kind == OPERATOR_SOURCE && runs_here(node, input) ? placed_at(node, input)->state
                                                                                         : NULL;
}

static const IrExpr *clock_limit(const Node *node, size_t timeout, const IrExpr *is_mark)
{
    size_t owner = placed_at(node, timeout)->owner;
    if (owner == NO_OWNER)
        return ir_int(node->lowering->ir, INT64_MAX);
    return ask(node->lowering, IR_INT, "sio_keys_clock_limit", IR_LIST(placed_at(node, owner)->state, is_mark));
}

const IrExpr *stream_lower_effect(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    Node *node = lowering->node;
    switch (step->operation) {
    case PRIMITIVE_PARAMETER:
    case PRIMITIVE_TABLE:
        return outside_lower(node, block, step, operands);
    case PRIMITIVE_FOREIGN:
        return foreign_lower(node, block, step, operands);
    case PRIMITIVE_KEY_HASH:
    case PRIMITIVE_RESULT_CAUSE:
    case PRIMITIVE_RESULT_KEY:
        return replica_lower(node, block, step, operands);
    case PRIMITIVE_EMIT_VALUE:
        stream_send(node, block, step->index, SIGNAL_VALUE, operands[0], operands[1]);
        break;
    case PRIMITIVE_EMIT_TICK:
        stream_send(node, block, step->index, SIGNAL_TICK, operands[0], NULL);
        break;
    case PRIMITIVE_EMIT_WATERMARK:
        stream_send(node, block, step->index, SIGNAL_WATERMARK, operands[0], NULL);
        break;
    case PRIMITIVE_EMIT_END:
        stream_send(node, block, step->index, SIGNAL_END, operands[0], NULL);
        break;
    case PRIMITIVE_REPORT_LATE:
        if (node->embedding)
            node->embedding->report_late(node, block, operands[0], operands[1]);
        else
            ir_perform(block, "sio_report_late", IR_LIST(node->handle, operands[0], operands[1]));
        break;
    case PRIMITIVE_REPORT_GAP:
        ir_perform(block, node->embedding ? "sio_library_note_gap" : "sio_report_gap",
                   IR_LIST(node->handle, operands[0]));
        break;
    case PRIMITIVE_NOTE_CLOCK:
        if (source_under(node, step->index))
            ir_perform(block, "sio_source_moved_clock", IR_LIST(source_under(node, step->index)));
        break;
    case PRIMITIVE_ADOPT:
        event_time_adopt(node, block, step->index, operands[0], operands[1]);
        break;
    default:
        return clock_limit(node, step->index, operands[0]);
    }
    return NULL;
}

const IrExpr *time_from_parts(Node *node, const Type *type, const IrExpr *is_timed, const IrExpr *time)
{
    if (type->kind == TYPE_DATA)
        return layout_maybe(node->lowering, type, is_timed, time);
    return type->kind == TYPE_TIME ? time : NULL;
}

IrExprList time_to_parts(Node *node, const Type *type, const IrExpr *time)
{
    Lowering *lowering = node->lowering;
    bool is_maybe = type->kind == TYPE_DATA;
    IrExprList parts = {0};
    vector_push(lowering->arena, &parts, is_maybe ? layout_tag(lowering, type, time) : ir_bool(lowering->ir, time));
    vector_push(lowering->arena, &parts,
                is_maybe ? layout_field(lowering, type, time, TAG_JUST, 0)
                : time   ? time
                         : ir_int(lowering->ir, 0));
    return parts;
}

IrFunction *callback_named(Node *node, const char *verb, const char *subject, IrTypeKind result)
{
    Lowering *lowering = node->lowering;
    IrFunction *callback = ir_function(arena_format(lowering->arena, "%s_%s", verb, subject), scalar(lowering, result));
    ir_make_callback(callback);
    return callback;
}

IrFunction *callback_start(Node *node, const char *verb, size_t vertex, IrTypeKind result)
{
    return callback_named(node, verb, placed_at(node, vertex)->name, result);
}

void callback_pass_on(Node *node, IrFunction *callback, size_t vertex, Signal signal)
{
    Lowering *lowering = node->lowering;
    const IrExpr *is_timed =
        signal == SIGNAL_WATERMARK ? NULL : ir_parameter(callback, "isTimed", scalar(lowering, IR_BOOL));
    const IrExpr *time = ir_parameter(callback, "time", scalar(lowering, IR_INT));
    const Type *type = signal_time_type(lowering->program, vertex_at(node, vertex)->op->facts, signal);
    stream_send(node, callback->body, vertex, signal, time_from_parts(node, type, is_timed, time), NULL);
}

const IrExpr *callback_for(Node *node, size_t vertex, Signal signal)
{
    IrFunction *callback =
        callback_start(node, arena_format(node->lowering->arena, "%s_from", signal_name(signal)), vertex, IR_VOID);
    callback_pass_on(node, callback, vertex, signal);
    return ir_function_address(callback);
}

const IrExpr *value_callback(Node *node, size_t vertex)
{
    Lowering *lowering = node->lowering;
    const Operator *op = vertex_at(node, vertex)->op;
    IrFunction *callback = callback_start(node, "value_from", vertex, IR_VOID);
    const IrExpr *reader = ir_parameter(callback, "reader", ir_handle(lowering->ir, "SioReader"));
    const IrExpr *is_timed = ir_parameter(callback, "isTimed", scalar(lowering, IR_BOOL));
    const IrExpr *time = ir_parameter(callback, "time", scalar(lowering, IR_INT));
    time = time_from_parts(node, signal_time_type(lowering->program, op->facts, SIGNAL_VALUE), is_timed, time);
    const IrExpr *value = ir_let(callback->body, "value", wire_read(lowering, op->type, reader));
    IrStatement *is_unwanted = ir_if(callback->body, ask(lowering, IR_BOOL, "sio_get_unwanted", IR_LIST(reader)));
    count_release(lowering, is_unwanted->body, op->type, value);
    stream_send(node, is_unwanted->otherwise, vertex, SIGNAL_VALUE, time, value);
    return ir_function_address(callback);
}
