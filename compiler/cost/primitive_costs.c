/* What the primitives, and the library's loops, cost and give. The times are rough ones for a current x86-64 core. */
#include <string.h>

#include "compiler/cost/abstract_eval.h"

static const double NANOSECOND = 1e-9;

static double time_of(Primitive primitive)
{
    return primitive_info(primitive)->nanoseconds;
}

enum { TABLE_LEVEL_NANOSECONDS = 6, SORT_MOVE_NANOSECONDS = 4 };

static void spend(Estimator *estimator, double nanoseconds)
{
    work_add(&estimator->tally.work, work_guess(nanoseconds * NANOSECOND), 1);
}

enum { SOFT_FLOAT_SLOWDOWN = 20 };

/* The instructions that an operation takes on an M0, on an M3 or M4, and on an M7. */
typedef struct {
    double on[ARITHMETIC_COUNT - ARITHMETIC_M0];
} Instructions;

static void spend_on_cores(Estimator *estimator, double nanoseconds, Instructions instructions)
{
    for (size_t core = 0; core < COUNT_OF(instructions.on); core++)
        estimator->tally.work.surcharges[ARITHMETIC_M0 + core] +=
            (instructions.on[core] / INSTRUCTIONS_IN_NANOSECOND - nanoseconds) * NANOSECOND;
}

/* Of Floats, a multiplication and an addition stand for any other nanosecond's work. */
static Instructions float_instructions(Primitive operation, double nanoseconds)
{
    if (operation == PRIMITIVE_POW || (operation >= PRIMITIVE_EXP && operation <= PRIMITIVE_ATAN2))
        return (Instructions){{5913, 1722, 96}};
    if (operation >= PRIMITIVE_TO_FLOAT && operation <= PRIMITIVE_TRUNCATE)
        return (Instructions){{219, 123, 12}};
    if (operation == PRIMITIVE_ADD || operation == PRIMITIVE_SUBTRACT ||
        (operation >= PRIMITIVE_EQUAL && operation <= PRIMITIVE_ORDER))
        return (Instructions){{137, 61, 4}};
    return operation == PRIMITIVE_MULTIPLY ? (Instructions){{307, 53, 4}}
           : operation == PRIMITIVE_DIVIDE ? (Instructions){{648, 581, 4}}
           : operation == PRIMITIVE_SQRT   ? (Instructions){{983, 820, 3}}
                                           : (Instructions){{444 * nanoseconds, 114 * nanoseconds, 12 * nanoseconds}};
}

#define ANY_OPERATION ((Primitive)PRIMITIVE_COUNT) /* For a loop of the library's. */

static void spend_on_floats(Estimator *estimator, Primitive operation, double nanoseconds)
{
    spend(estimator, nanoseconds);
    estimator->tally.work.surcharges[ARITHMETIC_SOFT_FLOAT] += (SOFT_FLOAT_SLOWDOWN - 1) * nanoseconds * NANOSECOND;
    spend_on_cores(estimator, nanoseconds, float_instructions(operation, nanoseconds));
}

static void spend_on_ints(Estimator *estimator, Primitive operation, double nanoseconds)
{
    spend(estimator, nanoseconds);
    if (operation == PRIMITIVE_MULTIPLY)
        spend_on_cores(estimator, nanoseconds, (Instructions){{53, 11, 11}});
    if (operation == PRIMITIVE_DIV || operation == PRIMITIVE_MOD)
        spend_on_cores(estimator, nanoseconds, (Instructions){{438, 78, 78}});
}

static void spend_on(Estimator *estimator, const Expr *call)
{
    Primitive operation = call->primitive.operation;
    double nanoseconds = time_of(operation);
    if (nanoseconds == 0)
        return;
    bool is_floating = call->type->kind == TYPE_FLOAT && operation != PRIMITIVE_ITEM;
    if (call->primitive.operands.count > 0)
        is_floating |= call->primitive.operands.items[0]->type->kind == TYPE_FLOAT && call->type->kind != TYPE_LIST;
    (is_floating ? spend_on_floats : spend_on_ints)(estimator, operation, nanoseconds);
}

static double count_of(const Estimator *estimator, const Shape *count)
{
    return estimator->assumes_items && count->number > 0 ? fmax(count->number, 1) : count->number;
}

/* A count lies within 1 of its mean, which makes these exact for whole numbers. So a list is empty with
 * probability 1 - min(1, length). */
static const Shape *compare(Estimator *estimator, const Expr *call, const Shape *left, const Shape *right)
{
    const Shape *unknown = shape_of_type(&estimator->pool, call->type);
    if (left->kind != SHAPE_COUNT || right->kind != SHAPE_COUNT) {
        estimator->tally.has_guessed_odds = true;
        return unknown;
    }
    double gap = count_of(estimator, right) - count_of(estimator, left);
    Primitive operation = call->primitive.operation;
    double odds = operation == PRIMITIVE_EQUAL ? 1 - fabs(gap) : operation == PRIMITIVE_LESS ? gap : gap + 1;
    return shape_with_odds(&estimator->pool, unknown, odds);
}

static const Shape *calculate(ShapePool *pool, const Expr *call, const Shape *left, const Shape *right)
{
    if (left->kind != SHAPE_COUNT || right->kind != SHAPE_COUNT)
        return shape_of_type(pool, call->type);
    switch (call->primitive.operation) {
    case PRIMITIVE_ADD:
        return shape_count(pool, left->number + right->number);
    case PRIMITIVE_SUBTRACT:
        return shape_count(pool, left->number - right->number);
    case PRIMITIVE_MULTIPLY:
        return shape_count(pool, left->number * right->number);
    default:
        return shape_count(pool, right->number == 0 ? 0 : floor(left->number / right->number));
    }
}

/* The operand of that index, which is a sequence. */
static const Shape *sequence_at(ShapePool *pool, const Expr *call, const Shape *const *operands, size_t index)
{
    return shape_is_sequence(operands[index]) ? operands[index]
                                              : shape_of_type(pool, call->primitive.operands.items[index]->type);
}

static const Shape *extend(ShapePool *pool, const Shape *sequence, double count, const Shape *item)
{
    double length = sequence->number + count;
    if (item->kind == SHAPE_COUNT) /* The items of a list differ, whatever their mean. */
        item = shape_atom(pool, item->bytes);
    if (sequence->kind == SHAPE_TEXT || length <= 0)
        item = sequence->parts[0];
    else
        item = shape_mix(pool, item, sequence->parts[0], count / length);
    return shape_sequence(pool, sequence->kind, length, item);
}

static const Shape *on_sequence(ShapePool *pool, const Expr *call, const Shape *const *operands)
{
    Primitive operation = call->primitive.operation;
    size_t last = call->primitive.operands.count - 1;
    const Shape *sequence = sequence_at(pool, call, operands, operation == PRIMITIVE_PUSH_BACK ? 0 : last);
    switch (operation) {
    case PRIMITIVE_SIZE:
        return shape_count(pool, sequence->number);
    case PRIMITIVE_ITEM:
        return sequence->parts[0];
    case PRIMITIVE_SLICE: {
        double count = operands[1]->kind == SHAPE_COUNT ? operands[1]->number : sequence->number / 2;
        return shape_sequence(pool, sequence->kind, fmin(count, sequence->number), sequence->parts[0]);
    }
    case PRIMITIVE_APPEND:
        return extend(pool, sequence_at(pool, call, operands, 0), sequence->number, sequence->parts[0]);
    case PRIMITIVE_PUSH_FRONT:
        return extend(pool, sequence, 1, operands[0]);
    case PRIMITIVE_PUSH_BACK:
        return extend(pool, sequence, 1, operands[1]);
    default:
        return sequence;
    }
}

const Shape *estimate_primitive(Estimator *estimator, const Expr *call, const Shape *const *operands)
{
    ShapePool *pool = &estimator->pool;
    spend_on(estimator, call);
    switch (call->primitive.operation) {
    case PRIMITIVE_ADD:
    case PRIMITIVE_SUBTRACT:
    case PRIMITIVE_MULTIPLY:
    case PRIMITIVE_DIV:
        return calculate(pool, call, operands[0], operands[1]);
    case PRIMITIVE_EQUAL:
    case PRIMITIVE_LESS:
    case PRIMITIVE_LESS_EQUAL:
        return compare(estimator, call, operands[0], operands[1]);
    case PRIMITIVE_SIZE:
    case PRIMITIVE_ITEM:
    case PRIMITIVE_SLICE:
    case PRIMITIVE_APPEND:
    case PRIMITIVE_PUSH_FRONT:
    case PRIMITIVE_PUSH_BACK:
    case PRIMITIVE_SET_ITEM:
        return on_sequence(pool, call, operands);
    case PRIMITIVE_RESERVE: {
        const Shape *general = shape_of_type(pool, call->type);
        return shape_with_length(pool, general, general->kind, 0);
    }
    case PRIMITIVE_DELAY: /* Charged at once, as if every path forced it. */
        return estimate_call(estimator, operands[0], (const Shape *[]){shape_product(pool, NULL, 0)}, 1, call->type);
    case PRIMITIVE_FORCE:
        return operands[0];
    case PRIMITIVE_COERCE:
        return operands[0]->kind == SHAPE_TEXT ? operands[0] : shape_of_type(pool, call->type);
    default:
        return shape_of_type(pool, call->type);
    }
}

double longest_collection(const Shape *const *shapes, size_t count)
{
    double longest = 0;
    for (size_t index = 0; index < count; index++)
        if (shapes[index]->kind == SHAPE_LIST || shapes[index]->kind == SHAPE_TABLE)
            longest = fmax(longest, shapes[index]->number);
    return longest;
}

/* A call of a library function, with all of its arguments. */
typedef struct {
    Estimator *estimator;
    const Global *global;
    const Shape *const *arguments;
    size_t count;
    const Type *result;
} Call;

static const Type *parameter_type(const Type *function, size_t index)
{
    return type_result(function, index)->parts.items[0];
}

static const Shape *list_argument(const Call *call, size_t index)
{
    const Shape *shape = call->arguments[index];
    return shape_is_sequence(shape) ? shape
                                    : shape_of_type(&call->estimator->pool, parameter_type(call->global->type, index));
}

/* Calls the argument of that index once, and charges for it that many times. */
static const Shape *repeat(const Call *call, size_t index, const Shape *const *arguments, size_t count, double times)
{
    Estimator *estimator = call->estimator;
    const Type *result = type_result(parameter_type(call->global->type, index), count);
    Work before = work_take(estimator, (Work){0});
    const Shape *shape = estimate_call(estimator, call->arguments[index], arguments, count, result);
    Work once = work_take(estimator, before);
    work_add(&estimator->tally.work, once, times);
    return shape;
}

static const Shape *fold(const Call *call, bool is_from_left)
{
    const Shape *start = call->arguments[1], *list = list_argument(call, 2), *item = list->parts[0];
    const Shape *arguments[] = {is_from_left ? start : item, is_from_left ? item : start};
    const Shape *after = repeat(call, 0, arguments, 2, list->number);
    if (start->kind == SHAPE_COUNT && after->kind == SHAPE_ATOM && list->number > 1) /* Most likely a total. */
        return shape_atom(&call->estimator->pool,
                          fmin(after->bytes + varint_bytes(list->number) - 1, varint_bytes(INFINITY)));
    return shape_extrapolate(&call->estimator->pool, start, after, list->number);
}

static const Shape *fold_left(const Call *call)
{
    return fold(call, true);
}

static const Shape *fold_right(const Call *call)
{
    return fold(call, false);
}

static const Shape *generate(const Call *call)
{
    ShapePool *pool = &call->estimator->pool;
    double length = call->arguments[0]->kind == SHAPE_COUNT ? fmax(call->arguments[0]->number, 0) : GUESSED_ITEMS;
    const Shape *index = shape_atom(pool, varint_bytes(2 * length));
    spend(call->estimator, length * time_of(PRIMITIVE_PUSH_BACK));
    return shape_sequence(pool, SHAPE_LIST, length, repeat(call, 1, &index, 1, length));
}

static const Shape *sort(const Call *call)
{
    const Shape *list = list_argument(call, 1);
    double comparisons = list->number * log2(list->number + 1);
    spend(call->estimator, comparisons * SORT_MOVE_NANOSECONDS);
    repeat(call, 0, (const Shape *[]){list->parts[0], list->parts[0]}, 2, comparisons);
    return list;
}

/* Quickselect passes over ever shorter lists, and so meets each item a few times in all. */
static const Shape *select_ranked(const Call *call)
{
    enum { PASSES = 6 };
    const Shape *list = list_argument(call, 1);
    spend(call->estimator, PASSES * list->number * SORT_MOVE_NANOSECONDS);
    return shape_product(&call->estimator->pool, (const Shape *[]){list->parts[0], list->parts[0]}, 2);
}

/* A length that is not a power of two takes three transforms, of up to four times that length. */
static const Shape *transform(const Call *call)
{
    enum { PADDED_TRANSFORMS = 9, BUTTERFLY_NANOSECONDS = 4 };
    const Shape *list = list_argument(call, 0);
    double levels = log2(list->number + (list->number < 1)), butterflies = list->number / 2 * levels;
    spend_on_floats(call->estimator, ANY_OPERATION,
                    butterflies * BUTTERFLY_NANOSECONDS * (levels == floor(levels) ? 1 : PADDED_TRANSFORMS));
    return list;
}

/* Its loop is over the taps, however many samples there are. */
static const Shape *apply_taps(const Call *call)
{
    spend_on_floats(call->estimator, ANY_OPERATION,
                    list_argument(call, 0)->number * (time_of(PRIMITIVE_MULTIPLY) + time_of(PRIMITIVE_ADD)));
    return shape_of_type(&call->estimator->pool, call->result);
}

/* Into parts that are each as long as a text is guessed to be. */
static const Shape *split(const Call *call)
{
    ShapePool *pool = &call->estimator->pool;
    const Shape *text = list_argument(call, 1);
    double parts = fmax(text->number / GUESSED_TEXT_BYTES, 1);
    spend(call->estimator,
          time_of(PRIMITIVE_RESERVE) + parts * (time_of(PRIMITIVE_TEXT_FIND) + time_of(PRIMITIVE_PUSH_BACK)));
    call->estimator->tally.has_guessed_odds = true;
    return shape_sequence(pool, SHAPE_LIST, parts, shape_with_length(pool, text, SHAPE_TEXT, text->number / parts));
}

static void repeat_functions(const Call *call, double times)
{
    for (size_t index = 0; index < call->count; index++) {
        ShapeList arguments = {0};
        const Type *type = parameter_type(call->global->type, index);
        for (; type->kind == TYPE_FUNCTION; type = type->parts.items[1])
            vector_push(call->estimator->pool.arena, &arguments,
                        shape_of_type(&call->estimator->pool, type->parts.items[0]));
        repeat(call, index, arguments.items, arguments.count, times);
    }
}

/* A function of Map or Set works on one key, if it is listed here, and otherwise on all. */
static const Shape *on_table(const Call *call)
{
    static const struct {
        const char *name;
        double growth;
    } keyed[] = {{"lookup", 0}, {"findWithDefault", 0}, {"member", 0},  {"size", 0},    {"singleton", 1},
                 {"insert", 1}, {"insertWith", 1},      {"alter", 0.5}, {"delete", -1}, {"take", 0}};
    ShapePool *pool = &call->estimator->pool;
    const char *name = call->global->name;
    double size = call->count > 0 ? longest_collection(call->arguments + call->count - 1, 1) : 0;
    double times = size, after = size;
    for (size_t index = 0; index < COUNT_OF(keyed); index++)
        if (strcmp(keyed[index].name, name) == 0)
            times = 1, after += keyed[index].growth;
    if (strcmp(name, "take") == 0 && call->arguments[0]->kind == SHAPE_COUNT)
        times = after = fmin(fmax(call->arguments[0]->number, 0), size);
    spend(call->estimator, times * TABLE_LEVEL_NANOSECONDS * log2(size + 2));
    repeat_functions(call, times);
    if (strcmp(name, "size") == 0)
        return shape_count(pool, size);
    const Shape *result = shape_of_type(pool, call->result);
    call->estimator->tally.has_guessed_odds |= result->kind == SHAPE_CHOICE;
    bool is_collection = result->kind == SHAPE_TABLE || result->kind == SHAPE_LIST;
    return is_collection ? shape_with_length(pool, result, result->kind, after) : result;
}

const Shape *estimate_library(Estimator *estimator, const Global *global, const Shape *const *arguments, size_t count)
{
    static const struct {
        const char *module, *name; /* Without a name, it is all of the module. */
        const Shape *(*estimate)(const Call *call);
    } known[] = {{"Lists", "foldl", fold_left}, {"Lists", "foldr", fold_right},       {"Lists", "generate", generate},
                 {"Sorting", "sortBy", sort},   {"Sorting", "ranked", select_ranked}, {"Map", NULL, on_table},
                 {"Set", NULL, on_table},       {"String", "foldBytes", fold_left},   {"String", "split", split},
                 {"Signal", "fft", transform},  {"Signal", "firAt", apply_taps}};
    for (size_t index = 0; global->module && index < COUNT_OF(known); index++)
        if (strcmp(known[index].module, global->module) == 0 &&
            (!known[index].name || strcmp(known[index].name, global->name) == 0))
            return known[index].estimate(
                &(Call){estimator, global, arguments, count, type_result(global->type, count)});
    return NULL;
}
