#include "compiler/core/operate.h"

#include "compiler/core/compare.h"
#include "compiler/core/json.h"
#include "compiler/core/sequence.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/posix/host.h"

#include <assert.h>

/* Each `on_` function gives false if the primitive is not one of its own. */

static bool on_ints(Primitive operation, int64_t a, int64_t b, Value *result)
{
    uint64_t left = (uint64_t)a, right = (uint64_t)b; /* Unsigned, to wrap. */
    switch (operation) {
#define GIVES(id, value)                                                                                               \
    case PRIMITIVE_##id:                                                                                               \
        *result = (value);                                                                                             \
        return true
        GIVES(ADD, value_int((int64_t)(left + right)));
        GIVES(SUBTRACT, value_int((int64_t)(left - right)));
        GIVES(MULTIPLY, value_int((int64_t)(left * right)));
        GIVES(NEGATE, value_int((int64_t)(0 - left)));
        GIVES(ABS, value_int(sio_abs(a)));
        GIVES(POWER, value_int(sio_power(a, b)));
        GIVES(DIV, value_int(sio_div(a, b)));
        GIVES(MOD, value_int(sio_mod(a, b)));
        GIVES(TO_FLOAT, value_float((double)a));
        GIVES(BIT_AND, value_int(a & b));
        GIVES(BIT_OR, value_int(a | b));
        GIVES(BIT_XOR, value_int(a ^ b));
        GIVES(SHIFT_LEFT, value_int(sio_shift_left(a, b)));
        GIVES(SHIFT_RIGHT, value_int(sio_shift_right(a, b)));
        GIVES(FLOAT_FROM_BITS, value_float(sio_float_from_bits(a, b)));
        GIVES(SATURATING_ADD, value_int(sio_saturating_add(a, b)));
        GIVES(SATURATING_MULTIPLY, value_int(sio_saturating_multiply(a, b)));
        GIVES(TIME_DIFF, value_float(sio_time_diff(a, b)));
    default:
        return false;
    }
}

static bool on_floats(Primitive operation, double a, Value b, Value *result)
{
    switch (operation) {
        GIVES(ADD, value_float(a + b.real));
        GIVES(SUBTRACT, value_float(a - b.real));
        GIVES(MULTIPLY, value_float(a * b.real));
        GIVES(DIVIDE, value_float(a / b.real));
        GIVES(NEGATE, value_float(-a));
        GIVES(ABS, value_float(fabs(a)));
        GIVES(POWER, value_float(sio_float_power(a, b.integer)));
        GIVES(POW, value_float(pow(a, b.real)));
        GIVES(ROUND, value_int(sio_round(a)));
        GIVES(FLOOR, value_int(sio_floor(a)));
        GIVES(CEILING, value_int(sio_ceiling(a)));
        GIVES(TRUNCATE, value_int(sio_truncate(a)));
        GIVES(SQRT, value_float(sqrt(a)));
        GIVES(EXP, value_float(exp(a)));
        GIVES(LOG, value_float(log(a)));
        GIVES(SIN, value_float(sin(a)));
        GIVES(COS, value_float(cos(a)));
        GIVES(TAN, value_float(tan(a)));
        GIVES(ASIN, value_float(asin(a)));
        GIVES(ACOS, value_float(acos(a)));
        GIVES(ATAN, value_float(atan(a)));
        GIVES(ATAN2, value_float(atan2(a, b.real)));
        GIVES(NANOSECONDS, value_int(sio_nanoseconds(a)));
    default:
        return false;
    }
}

/* These consume their operands, so that a sequence that is not shared can change in place. */
static bool on_sequences(Heap *heap, const Code *code, const Value *operands, Value *result)
{
    Value a = operands[0], b = operands[1], c = operands[2];
    Items items = (Items)code->items;
    switch (code->term->primitive.operation) {
        GIVES(SLICE, sequence_slice(c, (size_t)a.integer, (size_t)b.integer));
        GIVES(APPEND, sequence_append(heap, items, a, b));
        GIVES(PUSH_FRONT, sequence_push_front(heap, items, a, b));
        GIVES(PUSH_BACK, sequence_push_back(heap, items, a, b));
        GIVES(SET_ITEM, sequence_set(heap, items, (size_t)a.integer, b, c));
        GIVES(RESERVE, sequence_reserve(heap, items, (size_t)a.integer));
        GIVES(COERCE, a);
    default:
        return false;
    }
}

/* The Maybe that a primitive of FORM_MAYBE gives. */
static Value parse(Heap *heap, Primitive operation, const Value *operands)
{
    SioSlice text = sequence_for_runtime(operands[0]), bytes = {0};
    Value value = {0};
    bool is_found;
    if (operation == PRIMITIVE_TEXT_TO_INT)
        is_found = sio_text_to_int(text, &value.integer);
    else if (operation == PRIMITIVE_TEXT_TO_FLOAT)
        is_found = sio_text_to_float(text, &value.real);
    else if (operation == PRIMITIVE_TIME_PARSE)
        is_found = sio_time_parse(text, sequence_for_runtime(operands[1]), &value.integer);
    else if ((is_found = sio_bytes_from_base64(sio_process_instance(), text, &bytes)))
        value = sequence_from_runtime(heap, bytes);
    return is_found ? value_just(heap, value) : (Value){.tag = TAG_NOTHING};
}

static bool on_values(Evaluator *evaluator, const Expr *term, const Value *operands, Value *result)
{
    Heap *heap = &evaluator->heap;
    const Type *type = term->primitive.operands.items[0]->type;
    Value a = operands[0], b = operands[1], c = operands[2];
    switch (term->primitive.operation) {
        GIVES(EQUAL, value_bool(value_compare(evaluator, type, a, b) == ORDER_EQUAL));
        GIVES(LESS, value_bool(value_compare(evaluator, type, a, b) == ORDER_LESS));
        GIVES(LESS_EQUAL, value_bool(value_compare(evaluator, type, a, b) <= ORDER_EQUAL));
        GIVES(ORDER, value_int(value_order(evaluator, type, a, b)));
        GIVES(SHOW, value_show(evaluator, type, a));
        GIVES(JSON_DECODE, value_decode(evaluator, term->type->parts.items[0], a));
        GIVES(SIZE, value_int(a.length));
        GIVES(ITEM, value_retain(sequence_item(b, (size_t)a.integer)));
        GIVES(TEXT_FIND, value_int(sio_text_find(a.integer, sequence_for_runtime(b), sequence_for_runtime(c))));
        GIVES(TIME_FORMAT,
              sequence_from_runtime(heap, sio_time_format(sio_process_instance(), sequence_for_runtime(a), b.integer)));
    default:
        return false;
    }
}

static Value operate_borrowing(Evaluator *evaluator, const Code *code, const Value *operands)
{
    const Expr *term = code->term;
    Primitive operation = term->primitive.operation;
    PrimitiveForm form = primitive_info(operation)->form;
    if (form == FORM_MAYBE)
        return parse(&evaluator->heap, operation, operands);
    if (form == FORM_WIRING && evaluator->wire) {
        Span site = code->is_library && evaluator->site ? *evaluator->site : term->span;
        return evaluator->wire(evaluator->wire_data, term, operands, site);
    }
    if (form == FORM_OUTSIDE && evaluator->reach)
        return evaluator->reach(evaluator, term, operands);
    Value result = {0};
    assert(operation != PRIMITIVE_UNREACHABLE);
    if (form < FORM_OUTSIDE) {
        bool is_float = term->primitive.operands.items[0]->type->kind == TYPE_FLOAT;
        if (is_float ? on_floats(operation, operands[0].real, operands[1], &result)
                     : on_ints(operation, operands[0].integer, operands[1].integer, &result))
            return result;
        if (on_values(evaluator, term, operands, &result))
            return result;
    }
    heap_fail(&evaluator->heap, FAILURE_UNKNOWN); /* Only a node, or only wiring, can do it. */
}

Value operate(Evaluator *evaluator, const Code *code, const Value *operands)
{
    Value result;
    if (on_sequences(&evaluator->heap, code, operands, &result))
        return result;
    result = operate_borrowing(evaluator, code, operands);
    for (size_t i = 0; i < code->count; i++)
        value_release(&evaluator->heap, operands[i]);
    return result;
}
