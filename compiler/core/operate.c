/* One switch covers every primitive, and has no default. The cases of those that only call the runtime are generated
 * from primitives.def. */
#include "compiler/core/operate.h"

#include "compiler/core/compare.h"
#include "compiler/core/precompile/precompile.h"
#include "compiler/core/sequence.h"
#include "compiler/core/serialise.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/fixed_point.h"
#include "runtime/core/regex.h"
#include "runtime/core/text.h"
#include "runtime/core/zone_table.h"
#include "runtime/posix/host.h"

#include <assert.h>

static const Type *first_type(const Expr *term)
{
    return term->primitive.operands.items[0]->type;
}

/* Only a node, or only wiring, can carry it out. */
static _Noreturn void refuse(Evaluator *evaluator)
{
    heap_fail(&evaluator->heap, FAILURE_UNKNOWN);
}

static Value wire(Evaluator *evaluator, const Code *code, const Value *operands)
{
    if (!evaluator->wire)
        refuse(evaluator);
    Span site = code->is_library && evaluator->site ? *evaluator->site : code->term->span;
    return evaluator->wire(evaluator->wire_data, code->term, operands, site);
}

static Value reach_outside(Evaluator *evaluator, const Expr *term, const Value *operands)
{
    if (!evaluator->reach)
        refuse(evaluator);
    return evaluator->reach(evaluator, term, operands);
}

static Value table_for(Evaluator *evaluator, const Expr *term, Value spelling)
{
    SioSlice table =
        precompile(evaluator->program, term->primitive.operation, sequence_for_runtime(spelling), term->span);
    if (table.length == 0)
        heap_fail(&evaluator->heap, FAILURE_REPORTED);
    return sequence_from_bytes(&evaluator->heap, table.start, (size_t)table.length);
}

static Value capture_groups(Heap *heap, Value program, Value text)
{
    SioGroups groups;
    if (!sio_regex_search(sio_process_instance(), sequence_for_runtime(program), sequence_for_runtime(text), &groups))
        return (Value){.tag = TAG_NOTHING};
    Value list = {0};
    for (const int64_t *bounds = groups.bounds; bounds < groups.bounds + 2 * groups.count; bounds += 2)
        list =
            sequence_push_back(heap, ITEMS_PLAIN, list,
                               sequence_slice(value_retain(text), (size_t)bounds[0], (size_t)(bounds[1] - bounds[0])));
    return value_just(heap, list);
}

/* For each type of the table: its C type, and the conversions from and to a Value. */
#define C_TYPE_Int int64_t
#define C_TYPE_Time int64_t
#define C_TYPE_Float double
#define C_TYPE_Text SioSlice
#define TO_C_Int(value) (value).integer
#define TO_C_Float(value) (value).real
#define TO_C_Text(value) sequence_for_runtime(value)
#define FROM_C_Int(result) value_int(result)
#define FROM_C_Time(result) value_int(result)
#define FROM_C_Float(result) value_float(result)
#define FROM_C_Text(result) sequence_from_runtime(heap, result)

/* A function that gives a Text allocates, and one that gives a Time remembers it, so they take the instance first. */
#define INSTANCE_Int
#define INSTANCE_Float
#define INSTANCE_Time sio_process_instance(),
#define INSTANCE_Text sio_process_instance(),

#define OPERANDS_1(first) TO_C_##first(a)
#define OPERANDS_2(first, second) TO_C_##first(a), TO_C_##second(b)
#define OPERANDS_3(first, second, third) TO_C_##first(a), TO_C_##second(b), TO_C_##third(c)

#define CASE_CALL(id, arity, result, function, ...)                                                                    \
    case PRIMITIVE_##id:                                                                                               \
        return FROM_C_##result(function(INSTANCE_##result OPERANDS_##arity(__VA_ARGS__)));
#define CASE_MAYBE(id, arity, result, function, ...)                                                                   \
    case PRIMITIVE_##id: {                                                                                             \
        C_TYPE_##result found = {0};                                                                                   \
        bool is_found = function(INSTANCE_##result OPERANDS_##arity(__VA_ARGS__), &found);                             \
        return is_found ? value_just(heap, FROM_C_##result(found)) : (Value){.tag = TAG_NOTHING};                      \
    }
#define CASE_EFFECT(id, ...)                                                                                           \
    case PRIMITIVE_##id:                                                                                               \
        break;
#define CASE_ON_MAP CASE_EFFECT
#define CASE_OUTSIDE(id, ...)                                                                                          \
    case PRIMITIVE_##id:                                                                                               \
        return reach_outside(evaluator, term, operands);
#define CASE_WIRING(id, ...)                                                                                           \
    case PRIMITIVE_##id:                                                                                               \
        return wire(evaluator, code, operands);
#define CASE_NUMERIC(...)
#define CASE_SPECIAL(...)

#define UNPACK(...) __VA_ARGS__
#define EXPAND(macro, ...) macro(__VA_ARGS__)

static bool is_on_floats(const Expr *term)
{
    return first_type(term)->kind == TYPE_FLOAT;
}

/* Arithmetic on Ints is done unsigned, so that it wraps. */
#define ARITHMETIC(sign)                                                                                               \
    (is_on_floats(term) ? value_float(a.real sign b.real)                                                              \
                        : value_int((int64_t)((uint64_t)a.integer sign(uint64_t) b.integer)))

static Value compute(Evaluator *evaluator, const Code *code, const Value *operands)
{
    Heap *heap = &evaluator->heap;
    const Expr *term = code->term;
    Value a = operands[0], b = operands[1], c = operands[2];
    Items items = (Items)code->items;
    switch (term->primitive.operation) {
#define PRIMITIVE(id, name, arity, form, implementation, ...) EXPAND(CASE_##form, id, arity, UNPACK implementation)
#include "compiler/core/primitives.def"
#undef PRIMITIVE
    case PRIMITIVE_ADD:
        return ARITHMETIC(+);
    case PRIMITIVE_SUBTRACT:
        return ARITHMETIC(-);
    case PRIMITIVE_MULTIPLY:
        return ARITHMETIC(*);
    case PRIMITIVE_NEGATE:
        return is_on_floats(term) ? value_float(-a.real) : value_int((int64_t)(0 - (uint64_t)a.integer));
    case PRIMITIVE_ABS:
        return is_on_floats(term) ? value_float(fabs(a.real)) : value_int(sio_abs(a.integer));
    case PRIMITIVE_POWER:
        return is_on_floats(term) ? value_float(sio_float_power(a.real, b.integer))
                                  : value_int(sio_power(a.integer, b.integer));
    case PRIMITIVE_DIVIDE:
        return value_float(a.real / b.real);
    case PRIMITIVE_TO_FLOAT:
        return value_float((double)a.integer);
    case PRIMITIVE_BIT_AND:
        return value_int(a.integer & b.integer);
    case PRIMITIVE_BIT_OR:
        return value_int(a.integer | b.integer);
    case PRIMITIVE_BIT_XOR:
        return value_int(a.integer ^ b.integer);
    case PRIMITIVE_EQUAL:
        return value_bool(value_compare(evaluator, first_type(term), a, b) == ORDER_EQUAL);
    case PRIMITIVE_LESS:
        return value_bool(value_compare(evaluator, first_type(term), a, b) == ORDER_LESS);
    case PRIMITIVE_LESS_EQUAL:
        return value_bool(value_compare(evaluator, first_type(term), a, b) <= ORDER_EQUAL);
    case PRIMITIVE_ORDER:
        return value_int(value_order(evaluator, first_type(term), a, b));
    case PRIMITIVE_SHOW:
        return value_show(evaluator, first_type(term), a);
    case PRIMITIVE_JSON_DECODE:
        return value_decode(evaluator, term->type->parts.items[0], a);
    case PRIMITIVE_REGEX_MATCHES:
        return value_bool(sio_regex_matches(sio_process_instance(), sequence_for_runtime(a), sequence_for_runtime(b)));
    case PRIMITIVE_REGEX_CAPTURES:
        return capture_groups(heap, a, b);
    case PRIMITIVE_ZONE:
    case PRIMITIVE_REGEX:
        return table_for(evaluator, term, a);
    case PRIMITIVE_SIZE:
        return value_int(a.length);
    case PRIMITIVE_ITEM:
        return value_retain(sequence_item(b, (size_t)a.integer));
    case PRIMITIVE_SLICE:
        return sequence_slice(c, (size_t)a.integer, (size_t)b.integer);
    case PRIMITIVE_APPEND:
        return sequence_append(heap, items, a, b);
    case PRIMITIVE_PUSH_FRONT:
        return sequence_push_front(heap, items, a, b);
    case PRIMITIVE_PUSH_BACK:
        return sequence_push_back(heap, items, a, b);
    case PRIMITIVE_UNFILLED:
        return sequence_of_zeros(heap, (size_t)a.integer);
    case PRIMITIVE_FILL_ITEM:
    case PRIMITIVE_SET_ITEM:
        return sequence_set(heap, items, (size_t)a.integer, b, c);
    case PRIMITIVE_RESERVE:
        return sequence_reserve(heap, items, (size_t)a.integer);
    case PRIMITIVE_COERCE:
        return a;
    case PRIMITIVE_SAME: /* Only machines use it. */
        break;
    case PRIMITIVE_DELAY: /* code.c gives these two their own kinds of code. */
    case PRIMITIVE_FORCE:
    case PRIMITIVE_UNREACHABLE:
        assert(!"this primitive is never evaluated");
    }
    refuse(evaluator);
}

Value operate(Evaluator *evaluator, const Code *code, const Value *operands)
{
    Value result = compute(evaluator, code, operands);
    if (!primitive_has(code->term->primitive.operation, IS_CONSUMING))
        for (size_t i = 0; i < code->count; i++)
            value_release(&evaluator->heap, operands[i]);
    return result;
}
