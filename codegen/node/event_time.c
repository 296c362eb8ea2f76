/* A streamTimed or a streamLate has two implementations: its machine on a batch, and the runtime on live input
 * (runtime/event_time/event_time.h). Which one applies is known only when the node runs, so both are generated. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/function.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"
#include "runtime/core/arithmetic.h"

struct EventTime {
    const IrExpr *timing, *is_in_charge;
    const IrExpr *clock; /* A global, or a member of the key's state. It is null until the runtime takes charge. */
    const IrFunction *take_charge;
};

void event_time_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    PlacedOperator *placed = placed_at(node, vertex);
    if (!operator_reads_times(placed->vertex.op) || placed->vertex.op->type->has_function)
        return;
    const char *name = arena_format(ir->arena, "clock_of_%s", placed->name);
    const IrType *clock = ir_handle(ir, "SioEventClock");
    EventTime made = {
        ir_global(arena_format(ir->arena, "timing_of_%s", placed->name), ir_handle(ir, "SioTiming"), NULL),
        ir_global(arena_format(ir->arena, "is_live_%s", placed->name), ir_scalar(ir, IR_BOOL), NULL),
        .clock = placed->owner == NO_OWNER ? ir_global(name, clock, NULL)
                                           : keyed_add_member(node, placed->owner, name, clock)};
    placed->event_time = arena_copy(ir->arena, &made, sizeof made);
}

static const IrExpr *has_no_clock(const EventTime *own)
{
    return ir_binary(own->clock, IR_EQUAL, ir_zero(own->clock->type));
}

/* The machine may already have state: from a checkpoint of version 1, or from the rows of a file. */
static void take_charge(Node *node, IrBlock *block, size_t vertex)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    EventTime *own = placed->event_time;
    if (!own->take_charge) {
        IrFunction *function =
            ir_function(arena_format(lowering->arena, "take_charge_%s", placed->name), scalar(lowering, IR_VOID));
        const IrExpr *latest = state_ask_of(node, vertex, placed->timing, "latest", NULL);
        IrExprList arguments = IR_LIST(own->timing, latest, lowering->ir->context);
        ir_assign(function->body, own->clock, ir_runtime(own->clock->type, "sio_event_clock_create", arguments));
        lower_update(lowering, machine_timing(node, vertex, "handOver"), function, placed->state);
        own->take_charge = function;
    }
    ir_evaluate(ir_if(block, has_no_clock(own))->body, ir_call(own->take_charge, IR_NO_OPERANDS));
}

/* Consumes the value. `arrival` is the time of its event, as time_to_parts gives it. */
static void write_row(Node *node, IrBlock *block, size_t vertex, IrExprList arrival, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const IrExpr *writer = ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_timing_writer",
                                      IR_LIST(placed->event_time->timing, arrival.items[0], arrival.items[1]));
    wire_write(lowering, block, placed->vertex.op->type, ir_let(block, "writer", writer), value);
    count_release(lowering, block, placed->vertex.op->type, value);
}

void event_time_adopt(Node *node, IrBlock *block, size_t vertex, const IrExpr *time, const IrExpr *value)
{
    Ir *ir = node->lowering->ir;
    write_row(node, block, vertex, IR_LIST(ir_bool(ir, false), ir_int(ir, 0)), ir_once(block, "value", value));
    ir_perform(block, "sio_event_clock_adopt", IR_LIST(placed_at(node, vertex)->event_time->clock, time));
}

static const IrFunction *live_value(Node *node, size_t vertex, const Type *time_type)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    IrFunction *function =
        ir_function(arena_format(lowering->arena, "live_value_%s", placed->name), scalar(lowering, IR_VOID));
    const IrExpr *arrival = ir_parameter(function, "arrival", layout_of(lowering, time_type));
    const IrExpr *value = ir_parameter(function, "value", layout_of(lowering, op->type));
    take_charge(node, function->body, vertex);
    const IrExpr *time = machine_apply_last(node, function->body, vertex, "time", value);
    write_row(node, function->body, vertex, time_to_parts(node, time_type, arrival), value);
    ir_perform(function->body, "sio_event_clock_take", IR_LIST(placed->event_time->clock, time));
    return function;
}

static void live_end(Node *node, IrBlock *block, size_t vertex, const Type *time_type, const IrExpr *time)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    take_charge(node, block, vertex);
    const IrExpr *clock =
        ir_let(block, "clock", ask(node->lowering, IR_INT, "sio_event_clock_end", IR_LIST(placed->event_time->clock)));
    if (placed->vertex.op->kind == OPERATOR_TIMED)
        time = time_from_parts(node, time_type, ir_bool(block->ir, true), clock);
    stream_send(node, block, vertex, SIGNAL_END, time, NULL);
}

IrFunction *event_time_entry(Node *node, size_t vertex, Signal signal, IrFunction *batch)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    if (!placed->event_time || (signal != SIGNAL_VALUE && signal != SIGNAL_END))
        return batch;
    const Type *time_type = signal_time_type(lowering->program, op->inputs.items[0]->facts, signal);
    IrFunction *entry = ir_function(batch->name, batch->result);
    const IrExpr *time = ir_parameter(entry, "time", layout_of(lowering, time_type));
    const IrExpr *value = signal == SIGNAL_VALUE ? ir_parameter(entry, "value", layout_of(lowering, op->type)) : NULL;
    IrStatement *choice = ir_if(entry->body, placed->event_time->is_in_charge);
    if (signal == SIGNAL_VALUE)
        ir_evaluate(choice->body, ir_call(live_value(node, vertex, time_type), IR_LIST(time, value)));
    else
        live_end(node, choice->body, vertex, time_type, time);
    ir_evaluate(choice->otherwise, ir_call(batch, IR_LIST(time, value)));
    entry->is_inline = batch->is_inline;
    return entry;
}

IrBlock *event_time_unless_live(const Node *node, IrBlock *block, size_t vertex)
{
    const EventTime *own = placed_at(node, vertex)->event_time;
    return own ? ir_if(block, ir_not(own->is_in_charge))->body : block;
}

const IrExpr *event_time_is_idle(const Node *node, size_t vertex, const IrExpr *machine_is_idle)
{
    const EventTime *own = placed_at(node, vertex)->event_time;
    return own ? ir_binary(has_no_clock(own), IR_AND, machine_is_idle) : machine_is_idle;
}

void event_time_release(const Node *node, IrBlock *block, size_t vertex)
{
    const EventTime *own = placed_at(node, vertex)->event_time;
    if (!own)
        return;
    ir_perform(block, "sio_event_clock_destroy", IR_LIST(own->clock));
    ir_assign(block, own->clock, ir_zero(own->clock->type));
}

void event_time_transfer(const Node *node, IrBlock *block, size_t vertex, bool loads, const IrExpr *end)
{
    const EventTime *own = placed_at(node, vertex)->event_time;
    if (own && loads)
        ir_assign(block, own->clock, ir_runtime(own->clock->type, "sio_event_clock_load", IR_LIST(own->timing, end)));
    else if (own)
        ir_perform(block, "sio_event_clock_save", IR_LIST(own->clock, end));
}

/* A callback that pulses the operator's clock for each key of each streamByKey that it is inside. */
static const IrExpr *pulse_callback(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    size_t owner = placed_at(node, vertex)->owner;
    IrFunction *callback =
        owner == NO_OWNER ? callback_start(node, "pulse", vertex, IR_VOID) : keyed_visitor(node, owner, "pulse_key");
    take_charge(node, callback->body, vertex);
    ir_perform(callback->body, "sio_event_clock_pulse", IR_LIST(placed_at(node, vertex)->event_time->clock));
    for (size_t outer; owner != NO_OWNER; owner = outer) {
        const IrExpr *visit = ir_function_address(callback);
        outer = placed_at(node, owner)->owner;
        callback = outer == NO_OWNER ? callback_start(node, "pulse", vertex, IR_VOID)
                                     : keyed_visitor(node, outer, "pulse_key");
        ir_perform(callback->body, "sio_keys_visit_all",
                   IR_LIST(placed_at(node, owner)->state, ir_int(ir, 0), ir_int(ir, 0), visit));
    }
    return ir_function_address(callback);
}

void event_time_connect(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const PlacedOperator *placed = placed_at(node, vertex);
    const EventTime *own = placed->event_time;
    if (!own)
        return;
    const Operator *op = placed->vertex.op;
    IrExprList arguments =
        IR_LIST(node->handle, ir_int(ir, sio_nanoseconds(op->arguments.items[0]->real)), ir_int(ir, placed->traits),
                ir_address(own->is_in_charge), pulse_callback(node, vertex), ir->context);
    ir_assign(node->main, own->timing, ir_runtime(own->timing->type, "sio_timing_create", arguments));
    ir_perform(node->main, "sio_timing_connect",
               IR_LIST(own->timing, value_callback(node, vertex), callback_for(node, vertex, SIGNAL_WATERMARK),
                       clock_event_callback(node, vertex, CLOCK_EVENT_JUMP),
                       clock_event_callback(node, vertex, CLOCK_EVENT_SILENCE)));
}

void event_time_fed_by(const Node *node, size_t vertex, const IrExpr *input)
{
    const EventTime *own = placed_at(node, vertex)->event_time;
    if (own)
        ir_perform(node->main, "sio_timing_fed_by", IR_LIST(own->timing, input));
}
