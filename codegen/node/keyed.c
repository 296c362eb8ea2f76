/* streamByKey. The inner operators are lowered like any others, but their states are members of a struct for each key,
 * reached through a global that points to the current key. runtime/keyed/keyed_state.h says who calls what, and
 * when. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/function.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"
#include "runtime/core/arithmetic.h"

struct Keyed {
    IrType *type;
    const IrExpr *current;
    const IrExpr *promised; /* The key's latest watermark, if what leaves may be older than what has come in. */
    IndexList members;      /* The inner vertices that have states. */
    const IrFunction *review, *on_watermark;
};

static const Operator *operator_at(const Node *node, size_t vertex)
{
    return vertex_at(node, vertex)->op;
}

/* Whether the keys are given watermarks. */
static bool has_clock(const Node *node, size_t vertex)
{
    return operator_at(node, vertex)->inputs.items[0]->facts.is_monotone;
}

static const Expr *key_function(const Node *node, size_t vertex)
{
    return vector_last(operator_at(node, vertex)->arguments);
}

static const IrExpr *never(const Node *node)
{
    return ir_int(node->lowering->ir, INT64_MAX);
}

const IrExpr *keyed_add_member(Node *node, size_t vertex, const char *name, const IrType *type)
{
    Keyed *keyed = placed_at(node, vertex)->keyed;
    return type->kind == IR_VOID ? NULL : ir_member(keyed->current, ir_add_member(keyed->type, name, type));
}

void keyed_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    Keyed *keyed = placed->keyed = arena_new(ir->arena, Keyed);
    keyed->type = ir_struct(ir, IR_STRUCT, "KeyState");
    keyed->current = ir_global(arena_format(ir->arena, "key_of_%s", placed->name), ir_pointer(keyed->type), NULL);
    for (size_t inner = placed->first_inner; inner < placed->first_inner + op->inner->vertices.count; inner++)
        if (has_state(node, inner)) {
            vector_push(ir->arena, &keyed->members, inner);
            state_declare(node, inner);
        }
    if (op->facts.may_watermark && !op->facts.is_monotone)
        keyed->promised = keyed_add_member(node, vertex, "promised", ir_scalar(ir, IR_INT));
    if (!keyed->type->members.count)
        keyed_add_member(node, vertex, "nothing", ir_scalar(ir, IR_BYTE));
}

const IrExpr *keyed_current(const Node *node, size_t vertex)
{
    return placed_at(node, vertex)->keyed->current;
}

IndexList keyed_members(const Node *node, size_t vertex)
{
    return placed_at(node, vertex)->keyed->members;
}

bool keyed_has_pointers(Node *node, size_t vertex)
{
    Lowering *lowering = node->lowering;
    vector_each (member, placed_at(node, vertex)->keyed->members)
        if (placed_at(node, *member)->keyed ||
            type_is_counted(lowering->arena, &lowering->counted, state_type(node, *member)))
            return true;
    return false;
}

const IrExpr *keyed_promise(const Node *node, size_t vertex)
{
    return placed_at(node, vertex)->keyed->promised;
}

IrFunction *keyed_callback(Node *node, size_t vertex, const char *verb)
{
    IrFunction *function = callback_start(node, verb, vertex, IR_VOID);
    const IrExpr *current = placed_at(node, vertex)->keyed->current;
    ir_assign(function->body, current,
              ir_cast(current->type, ir_parameter(function, "key", ir_any_pointer(node->lowering->ir))));
    return function;
}

IrFunction *keyed_visitor(Node *node, size_t vertex, const char *verb)
{
    IrFunction *function = keyed_callback(node, vertex, verb);
    clock_event_parameters(function, CLOCK_EVENT_JUMP);
    return function;
}

static const IrExpr *is_idle(Node *node, size_t vertex)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    return placed->keyed ? ask(node->lowering, IR_BOOL, "sio_keys_is_empty", IR_LIST(placed->state))
                         : event_time_is_idle(node, vertex, state_ask(node, vertex, "isIdle", NULL));
}

/* Whether the operator may yet emit something from before the next watermark; NULL if it never does. */
static const IrExpr *is_holding(Node *node, size_t vertex)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    Primitive maker = operator_maker(op);
    if (placed->keyed)
        return ir_binary(ask(node->lowering, IR_INT, "sio_keys_watermark", IR_LIST(placed->state, never(node))),
                         IR_LESS, never(node));
    if (maker == PRIMITIVE_CHOP || maker == PRIMITIVE_SLIDING || maker == PRIMITIVE_CHOP_TIME ||
        maker == PRIMITIVE_SLIDING_TIME)
        return ir_not(is_idle(node, vertex));
    TimeFlow times = operator_info(op)->times;
    return times == TIMES_MERGED || times == TIMES_SAMPLED ? state_ask(node, vertex, "isHolding", NULL) : NULL;
}

static const IrExpr *hold_of(Node *node, IrBlock *block, const Keyed *keyed)
{
    if (!keyed->promised)
        return never(node);
    const IrExpr *hold = ir_let(block, "hold", never(node));
    vector_each (member, keyed->members) {
        const IrExpr *holds = is_holding(node, *member);
        if (holds)
            ir_assign(ir_if(block, holds)->body, hold, keyed->promised);
    }
    return hold;
}

static const IrFunction *make_review(Node *node, size_t vertex)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Keyed *keyed = placed->keyed;
    IrFunction *review =
        ir_function(arena_format(lowering->arena, "review_key_%s", placed->name), scalar(lowering, IR_VOID));
    const IrExpr *given = ir_parameter(review, "given", scalar(lowering, IR_INT));
    const IrExpr *deadline = ir_let(review->body, "deadline", never(node));
    const IrExpr *idle = ir_let(review->body, "isIdle", ir_bool(lowering->ir, true));
    vector_each (member, keyed->members) {
        ir_assign(review->body, deadline,
                  ask(lowering, IR_INT, "sio_int_least", IR_LIST(deadline, state_deadline(node, *member, given))));
        ir_assign(review->body, idle, ir_binary(idle, IR_AND, is_idle(node, *member)));
    }
    const IrExpr *hold = hold_of(node, review->body, keyed);
    ir_perform(review->body, "sio_keys_review", IR_LIST(placed->state, keyed->current, deadline, hold, idle));
    review->is_inline = keyed->members.count <= 4;
    return review;
}

static const Keyed *with_functions(Node *node, size_t vertex)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    Keyed *keyed = placed->keyed;
    if (keyed->review)
        return keyed;
    keyed->review = make_review(node, vertex);
    IrFunction *on_watermark = keyed_callback(node, vertex, "watermark_key");
    const IrExpr *time = ir_parameter(on_watermark, "time", scalar(node->lowering, IR_INT));
    stream_send(node, on_watermark->body, placed->first_inner, SIGNAL_WATERMARK, time, NULL);
    ir_evaluate(on_watermark->body, ir_call(keyed->review, IR_LIST(time)));
    on_watermark->is_inline = true; /* It follows each value. */
    keyed->on_watermark = on_watermark;
    return keyed;
}

/* The keys have had no watermark, so each of their deadlines still counts. */
void keyed_heed(Node *node, IrBlock *block, size_t vertex, ClockEvent event, IrExprList times)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Keyed *keyed = with_functions(node, vertex);
    IrFunction *visit = keyed_visitor(node, vertex, event == CLOCK_EVENT_JUMP ? "jump_key" : "silence_key");
    const IrExpr **own = visit->parameters.items + 2;
    size_t before = visit->body->statements.count;
    clock_event_send(node, visit->body, placed->first_inner, event, (IrExprList){own, times.count, 0});
    if (visit->body->statements.count == before &&
        (event == CLOCK_EVENT_SILENCE || placed->vertex.op->arguments.count == 1))
        return;
    if (keyed->promised && event == CLOCK_EVENT_JUMP)
        ir_assign(visit->body, keyed->promised,
                  ask(lowering, IR_INT, "sio_after_jump", IR_LIST(own[0], own[1], keyed->promised)));
    const IrExpr *given = has_clock(node, vertex) ? ir_int(lowering->ir, INT64_MIN) : never(node);
    ir_evaluate(visit->body, ir_call(keyed->review, IR_LIST(given)));
    ir_perform(block, event == CLOCK_EVENT_JUMP ? "sio_keys_visit_all" : "sio_keys_visit_due",
               IR_LIST(placed->state, times.items[0], event == CLOCK_EVENT_JUMP ? times.items[1] : NULL,
                       ir_function_address(visit)));
}

static const IrExpr *end_callback(Node *node, size_t vertex)
{
    IrFunction *on_end = keyed_callback(node, vertex, "end_key");
    callback_pass_on(node, on_end, placed_at(node, vertex)->first_inner, SIGNAL_END);
    return ir_function_address(on_end);
}

const IrExpr *keyed_create(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Keyed *keyed = with_functions(node, vertex);
    IrFunction *start = keyed_callback(node, vertex, "start_key"),
               *release = keyed_callback(node, vertex, "release_key");
    vector_each (member, keyed->members) {
        state_start(node, start->body, *member);
        state_release(node, release->body, *member);
    }
    if (keyed->promised)
        ir_assign(start->body, keyed->promised, ir_int(ir, INT64_MIN));
    ExprList arguments = placed->vertex.op->arguments;
    const IrExpr *outer =
        placed->owner == NO_OWNER ? ir_zero(placed->state->type) : placed_at(node, placed->owner)->state;
    return ir_runtime(placed->state->type, "sio_keys_create",
                      IR_LIST(outer, ir_sizeof(keyed->type), ir_bool(ir, keyed_has_pointers(node, vertex)),
                              ir_int(ir, arguments.count > 1 ? sio_nanoseconds(arguments.items[0]->real) : 0),
                              ir_function_address(start), ir_function_address(keyed->on_watermark),
                              end_callback(node, vertex), ir_function_address(release)));
}

/* Calls sio_keys_VERB for the key of a value, which it borrows, with `row` unless that is NULL; and gives the result.
 */
static const IrExpr *with_key(Node *node, IrBlock *block, size_t vertex, const IrExpr *value, const char *verb,
                              const IrType *result, const IrExpr *row)
{
    Lowering *lowering = node->lowering;
    const Type *type = key_function(node, vertex)->type->parts.items[1];
    const IrExpr *keys = placed_at(node, vertex)->state, *key = machine_apply_last(node, block, vertex, "key", value);
    bool is_text = type->kind == TYPE_STRING || type->kind == TYPE_BYTES;
    if (!is_text) {
        const IrExpr *writer = ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_keys_writer", IR_LIST(keys));
        key_write(lowering, block, type, ir_let(block, "writer", writer), key);
    }
    const char *name = arena_format(lowering->arena, "sio_keys_%s%s", verb, is_text ? "_text" : "");
    const IrExpr *answer = ir_let(block, "found", ir_runtime(result, name, IR_LIST(keys, row, is_text ? key : NULL)));
    count_release(lowering, block, type, key);
    return answer;
}

void keyed_expect(Node *node, IrBlock *block, size_t vertex, const IrExpr *value, const IrExpr *row)
{
    with_key(node, block, vertex, value, "expect", scalar(node->lowering, IR_VOID), row);
}

/* Makes the key of this value the current one. */
static void find_key(Node *node, IrBlock *block, size_t vertex, const IrExpr *value)
{
    const IrExpr *current = placed_at(node, vertex)->keyed->current;
    const IrExpr *found = with_key(node, block, vertex, value, "find", ir_any_pointer(block->ir), NULL);
    ir_assign(block, current, ir_cast(current->type, found));
    probe_keys(node, block, vertex);
}

static void take_value(Node *node, IrFunction *entry, size_t vertex, const Type *time_type, const IrExpr *time)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Keyed *keyed = with_functions(node, vertex);
    const IrExpr *value =
        ir_parameter(entry, "value", layout_of(lowering, operator_at(node, placed->first_inner)->type));
    IrExprList parts = time_to_parts(node, time_type, time);
    const IrExpr *is_watermark = has_clock(node, vertex) ? parts.items[0] : ir_bool(lowering->ir, false),
                 *watermark = parts.items[1];
    ir_perform(ir_when(entry->body, is_watermark), "sio_keys_advance", IR_LIST(placed->state, watermark));
    find_key(node, entry->body, vertex, value);
    if (operator_forgets_keys(placed->vertex.op))
        ir_perform(ir_when(entry->body, is_watermark), "sio_keys_touch",
                   IR_LIST(placed->state, keyed->current, watermark));
    stream_send(node, entry->body, placed->first_inner, SIGNAL_VALUE, time, value);
    IrBlock *timed = ir_when(entry->body, is_watermark);
    ir_evaluate(
        timed, ir_call(keyed->on_watermark, IR_LIST(node->lowering->ir->context,
                                                    ir_cast(ir_any_pointer(lowering->ir), keyed->current), watermark)));
    ir_evaluate(ir_when(entry->body, ir_not(is_watermark)), ir_call(keyed->review, IR_LIST(never(node))));
}

static void take_watermark(Node *node, IrBlock *block, size_t vertex, const IrExpr *time)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const IrExpr *keys = placed->state;
    if (placed->owner != NO_OWNER)
        block = ir_if(block, ask(lowering, IR_BOOL, "sio_keys_takes_watermarks", IR_LIST(keys)))->body;
    ir_perform(block, "sio_keys_advance", IR_LIST(keys, time));
    const IrExpr *watermark = ir_let(block, "mark", ask(lowering, IR_INT, "sio_keys_watermark", IR_LIST(keys, time)));
    IrBlock *promising = ir_if(block, ir_binary(watermark, IR_UNEQUAL, ir_int(lowering->ir, INT64_MIN)))->body;
    stream_send(node, promising, vertex, SIGNAL_WATERMARK, watermark, NULL);
}

void keyed_entry(Node *node, IrFunction *entry, size_t vertex, Signal signal)
{
    Lowering *lowering = node->lowering;
    const IrExpr *keys = placed_at(node, vertex)->state;
    const Type *time_type =
        signal_time_type(lowering->program, operator_at(node, vertex)->inputs.items[0]->facts, signal);
    const IrExpr *time = ir_parameter(entry, "time", layout_of(lowering, time_type));
    if (signal == SIGNAL_VALUE) {
        take_value(node, entry, vertex, time_type, time);
    } else if (signal == SIGNAL_WATERMARK && has_clock(node, vertex)) {
        take_watermark(node, entry->body, vertex, time);
    } else if (signal == SIGNAL_END) {
        IrExprList clock = time_to_parts(node, time_type, time);
        ir_perform(entry->body, "sio_keys_end", IR_LIST(keys, clock.items[0], clock.items[1]));
        stream_send(node, entry->body, vertex, SIGNAL_END, time, NULL);
    }
}

/* The time of an inner result, as the stream that leaves has it. */
static const IrExpr *outer_time(Node *node, size_t vertex, size_t inner, const IrExpr *time)
{
    Program *program = node->lowering->program;
    IrExprList parts =
        time_to_parts(node, signal_time_type(program, operator_at(node, inner)->facts, SIGNAL_VALUE), time);
    return time_from_parts(node, signal_time_type(program, operator_at(node, vertex)->facts, SIGNAL_VALUE),
                           parts.items[0], parts.items[1]);
}

static const IrExpr *key_in_hand(Node *node, size_t vertex)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Type *type = placed->vertex.op->type->parts.items[0];
    IrExprList which = IR_LIST(placed->state, placed->keyed->current);
    if (type->kind == TYPE_STRING && placed->owner == NO_OWNER && !downstream_may_keep_text(node, vertex))
        return ir_runtime(lowering->slice, "sio_keys_lend_text", which);
    return key_read(lowering, type, ir_runtime(ir_handle(lowering->ir, "SioReader"), "sio_keys_reader", which));
}

static bool has_event_clock(const Node *node, size_t vertex)
{
    vector_each (member, placed_at(node, vertex)->keyed->members)
        if (placed_at(node, *member)->event_time || (placed_at(node, *member)->keyed && has_event_clock(node, *member)))
            return true;
    return false;
}

/* A pulse of an event clock does not review the key. What it does would be done again after a restart, so a checkpoint
 * needs the key only if that has given a result. */
void keyed_result(Node *node, IrBlock *block, size_t inner, Signal signal, const IrExpr *time, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    size_t vertex = placed_at(node, inner)->owner;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Keyed *keyed = placed->keyed;
    if (keyed->promised && (signal == SIGNAL_WATERMARK || signal == SIGNAL_END))
        ir_assign(block, keyed->promised, signal == SIGNAL_WATERMARK ? time : never(node));
    if (signal != SIGNAL_VALUE)
        return;
    if (placed->owner == NO_OWNER && has_event_clock(node, vertex))
        ir_perform(block, "sio_keys_note_change", IR_LIST(placed->state, keyed->current));
    const Type *pair = placed->vertex.op->type;
    const IrExpr *key = ir_let(block, "key", key_in_hand(node, vertex));
    stream_send(node, block, vertex, SIGNAL_VALUE, outer_time(node, vertex, inner, time),
                layout_make(lowering, block, pair, 0, IR_LIST(key, value).items));
}
