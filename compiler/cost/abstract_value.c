#include "compiler/cost/abstract_value.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { WORD_BYTES = 8, DATE_BYTES = 9, SEQUENCE_MEMORY = 32, ENTRY_MEMORY = 32, GUESSED_TREE_BYTES = 64 };

/* Lengths stop here, so that nothing worked out from them overflows. */
static const double LONGEST = 1e15;

double varint_bytes(double value)
{
    return value < 128 ? 1 : fmin(10, floor(log2(value) / 7) + 1);
}

/* The bytes of a value that are in the value itself, and not behind a pointer. */
static double inline_bytes(const Shape *shape)
{
    if (shape_is_sequence(shape))
        return 3 * WORD_BYTES;
    double bytes = 0;
    for (size_t index = 0; index < shape->count; index++)
        bytes = shape->kind == SHAPE_CHOICE ? fmax(bytes, inline_bytes(shape->parts[index]))
                                            : bytes + inline_bytes(shape->parts[index]);
    return shape->kind == SHAPE_PRODUCT ? bytes : bytes + WORD_BYTES;
}

/* A hash table that has just grown has five free slots for three entries. */
static double entry_overhead(const Shape *entry)
{
    return fmax(ENTRY_MEMORY, inline_bytes(entry) * 5 / 3);
}

static void measure(Shape *shape)
{
    if (shape_is_sequence(shape)) {
        const Shape *item = shape->parts[0];
        assert(item);
        double each = shape->kind == SHAPE_TEXT ? item->bytes : item->memory;
        shape->bytes = varint_bytes(shape->number) + shape->number * item->bytes;
        shape->text = shape->number * (shape->kind == SHAPE_TEXT ? item->bytes : item->text);
        shape->cells = 1 + shape->number * (item->cells + (shape->kind == SHAPE_TABLE));
        each += shape->kind == SHAPE_TABLE ? entry_overhead(item) : 0;
        shape->memory = SEQUENCE_MEMORY + shape->number * each;
    } else if (shape->kind == SHAPE_PRODUCT || shape->kind == SHAPE_CHOICE) {
        bool is_choice = shape->kind == SHAPE_CHOICE;
        shape->bytes = is_choice;
        shape->text = shape->cells = 0;
        shape->memory = is_choice ? WORD_BYTES : 0;
        for (size_t index = 0; index < shape->count; index++) {
            assert(shape->parts[index]);
            double weight = is_choice ? shape->parts[index]->number : 1;
            shape->bytes += weight * shape->parts[index]->bytes;
            shape->text += weight * shape->parts[index]->text;
            shape->cells += weight * shape->parts[index]->cells;
            shape->memory += weight * shape->parts[index]->memory;
        }
    } else {
        shape->memory = shape->bytes > DATE_BYTES ? shape->bytes : WORD_BYTES;
    }
}

static const Shape *intern(ShapePool *pool, Shape head, const Shape *const *parts)
{
    size_t size = sizeof head + head.count * sizeof *parts;
    max_align_t room[size / sizeof(max_align_t) + 1];
    Shape *shape = (Shape *)room;
    *shape = head;
    if (parts)
        memcpy(shape->parts, parts, head.count * sizeof *parts);
    measure(shape);
    const Shape *known = table_get(&pool->shapes, shape, size);
    if (!known) {
        known = arena_copy(pool->arena, shape, size);
        table_put(pool->arena, &pool->shapes, shape, size, known);
    }
    return known;
}

static const Shape *with_number(ShapePool *pool, const Shape *shape, double number)
{
    Shape head = *shape;
    head.number = number;
    return intern(pool, head, shape->parts);
}

const Shape *shape_atom(ShapePool *pool, double bytes)
{
    return intern(pool, (Shape){.kind = SHAPE_ATOM, .bytes = bytes}, NULL);
}

const Shape *shape_count(ShapePool *pool, double mean)
{
    double bytes = varint_bytes(2 * fabs(mean));
    if (fabs(mean) > LONGEST)
        return shape_atom(pool, bytes);
    return intern(pool, (Shape){.kind = SHAPE_COUNT, .number = mean, .bytes = bytes}, NULL);
}

const Shape *shape_sequence(ShapePool *pool, ShapeKind kind, double length, const Shape *item)
{
    return intern(pool, (Shape){.kind = kind, .count = 1, .number = fmin(fmax(length, 0), LONGEST)}, &item);
}

const Shape *shape_with_distinct(ShapePool *pool, const Shape *shape, double distinct)
{
    Shape head = *shape;
    head.distinct = distinct;
    return intern(pool, head, shape->parts);
}

const Shape *shape_product(ShapePool *pool, const Shape *const *parts, size_t count)
{
    return intern(pool, (Shape){.kind = SHAPE_PRODUCT, .count = (uint32_t)count}, parts);
}

const Shape *shape_function(ShapePool *pool, const Expr *code, const Shape *const *parts, size_t count)
{
    return intern(pool, (Shape){.kind = SHAPE_FUNCTION, .count = (uint32_t)count, .code = code}, parts);
}

static const Shape *product_of_types(ShapePool *pool, TypeList types)
{
    const Shape *parts[types.count + 1];
    for (size_t index = 0; index < types.count; index++)
        parts[index] = shape_of_type(pool, types.items[index]);
    return shape_product(pool, parts, types.count);
}

static const Shape *guess_data(ShapePool *pool, const Type *type)
{
    if (type->role == DATA_MAP || type->role == DATA_SET)
        return shape_sequence(pool, SHAPE_TABLE, GUESSED_KEYS, product_of_types(pool, type->parts));
    size_t count = type->constructors.count;
    if (type->is_recursive || count == 0)
        return shape_atom(pool, GUESSED_TREE_BYTES);
    const Shape *arms[count];
    for (size_t tag = 0; tag < count; tag++)
        arms[tag] =
            with_number(pool, product_of_types(pool, type->constructors.items[tag].fields), 1.0 / (double)count);
    return intern(pool, (Shape){.kind = SHAPE_CHOICE, .count = (uint32_t)count}, arms);
}

static const Shape *guess(ShapePool *pool, const Type *type)
{
    switch (type->kind) {
    case TYPE_INT:
        return shape_atom(pool, GUESSED_INT_BYTES);
    case TYPE_FLOAT:
        return shape_atom(pool, WORD_BYTES);
    case TYPE_TIME:
        return shape_atom(pool, DATE_BYTES);
    case TYPE_STRING:
    case TYPE_BYTES:
        return shape_sequence(pool, SHAPE_TEXT, GUESSED_TEXT_BYTES, shape_atom(pool, 1));
    case TYPE_LIST:
        return shape_sequence(pool, SHAPE_LIST, GUESSED_ITEMS, shape_of_type(pool, type->parts.items[0]));
    case TYPE_TUPLE:
    case TYPE_RECORD:
        return product_of_types(pool, type->parts);
    case TYPE_DATA:
        return guess_data(pool, type);
    case TYPE_LAZY:
        return shape_of_type(pool, type->parts.items[0]);
    default:
        return shape_atom(pool, 0);
    }
}

const Shape *shape_of_type(ShapePool *pool, const Type *type)
{
    const Shape *shape = table_get_pointer(&pool->of_type, type);
    if (!shape) {
        /* A type can hold itself through a list without its declaration saying so. */
        table_put_pointer(pool->arena, &pool->of_type, type, shape_atom(pool, GUESSED_TREE_BYTES));
        shape = guess(pool, type);
        table_put_pointer(pool->arena, &pool->of_type, type, shape);
    }
    return shape;
}

const Shape *shape_construct(ShapePool *pool, const Type *type, size_t tag, const Shape *const *fields, size_t count)
{
    const Shape *product = shape_product(pool, fields, count);
    if (type->kind != TYPE_DATA)
        return product;
    const Shape *general = shape_of_type(pool, type);
    if (general->kind == SHAPE_TABLE)
        return with_number(pool, general, count > 0 ? general->number : 0);
    if (general->kind != SHAPE_CHOICE)
        return shape_atom(pool, 1 + product->bytes);
    const Shape *arms[general->count];
    for (size_t index = 0; index < general->count; index++)
        arms[index] = index == tag ? with_number(pool, product, 1) : with_number(pool, general->parts[index], 0);
    return intern(pool, *general, arms);
}

double shape_odds(const Shape *shape)
{
    return shape->kind == SHAPE_CHOICE && shape->count == 2 ? shape->parts[TAG_TRUE]->number : 0.5;
}

const Shape *shape_with_odds(ShapePool *pool, const Shape *shape, double odds)
{
    if (shape->kind != SHAPE_CHOICE || shape->count != 2)
        return shape;
    odds = fmin(fmax(odds, 0), 1);
    const Shape *arms[] = {with_number(pool, shape->parts[0], 1 - odds), with_number(pool, shape->parts[1], odds)};
    return intern(pool, *shape, arms);
}

const Shape *shape_with_part(ShapePool *pool, const Shape *shape, size_t index, const Shape *part)
{
    const Shape *parts[shape->count + 1];
    memcpy(parts, shape->parts, shape->count * sizeof *parts);
    parts[index] = part;
    return intern(pool, *shape, parts);
}

static bool are_alike(const Shape *first, const Shape *second)
{
    return first->kind == second->kind && first->count == second->count && first->code == second->code;
}

static double blend(double first, double second, double odds)
{
    return first == second ? first : odds * first + (1 - odds) * second;
}

/* The chance that it was the first, given something that each makes this likely. */
static double odds_given(double odds, double first, double second)
{
    double total = blend(first, second, odds);
    return total > 0 ? odds * first / total : odds;
}

const Shape *shape_mix(ShapePool *pool, const Shape *first, const Shape *second, double odds)
{
    if (first == second || odds >= 1 || odds <= 0)
        return odds > 0 ? first : second;
    if (!are_alike(first, second) && first->kind == SHAPE_FUNCTION)
        return odds >= 0.5 ? first : second;
    if (!are_alike(first, second) || first->kind == SHAPE_ATOM ||
        (first->kind == SHAPE_COUNT && fabs(first->number - second->number) > 1))
        return shape_atom(pool, blend(first->bytes, second->bytes, odds));
    const Shape *parts[first->count + 1];
    for (size_t index = 0; index < first->count; index++) {
        const Shape *left = first->parts[index], *right = second->parts[index];
        if (first->kind == SHAPE_CHOICE)
            parts[index] =
                with_number(pool, shape_mix(pool, left, right, odds_given(odds, left->number, right->number)),
                            blend(left->number, right->number, odds));
        else
            parts[index] = shape_mix(pool, left, right,
                                     shape_is_sequence(first) ? odds_given(odds, first->number, second->number) : odds);
    }
    Shape head = *first;
    head.number = blend(first->number, second->number, odds);
    return intern(pool, head, parts);
}

/* A choice that starts as one constructor, such as the False of `any`, gets that many chances to leave it. */
static const Shape *extrapolate_choice(ShapePool *pool, const Shape *before, const Shape *after, double steps)
{
    if (before->count != 2 || (shape_odds(before) != 0 && shape_odds(before) != 1))
        return after;
    double stays = pow(after->parts[(size_t)shape_odds(before)]->number, steps);
    return shape_with_odds(pool, after, shape_odds(before) == 1 ? stays : 1 - stays);
}

const Shape *shape_extrapolate(ShapePool *pool, const Shape *before, const Shape *after, double steps)
{
    if (steps <= 1)
        return shape_mix(pool, after, before, steps);
    if (before == after || !are_alike(before, after))
        return after;
    double number = before->number + steps * (after->number - before->number);
    if (after->kind == SHAPE_COUNT)
        return shape_count(pool, number);
    if (shape_is_sequence(after))
        return shape_sequence(pool, after->kind, number, after->parts[0]);
    if (after->kind == SHAPE_CHOICE)
        return extrapolate_choice(pool, before, after, steps);
    for (size_t index = 0; after->kind == SHAPE_PRODUCT && index < after->count; index++)
        after = shape_with_part(pool, after, index,
                                shape_extrapolate(pool, before->parts[index], after->parts[index], steps));
    return after;
}

const Shape *shape_forget(ShapePool *pool, const Shape *shape)
{
    if (shape->kind == SHAPE_COUNT)
        return shape_atom(pool, fmax(shape->bytes, GUESSED_INT_BYTES));
    if (shape->kind == SHAPE_FUNCTION)
        return shape;
    const Shape *parts[shape->count + 1];
    for (size_t index = 0; index < shape->count; index++) {
        parts[index] = shape_forget(pool, shape->parts[index]);
        if (shape->kind == SHAPE_CHOICE)
            parts[index] = with_number(pool, parts[index], 1.0 / shape->count);
    }
    return intern(pool, *shape, parts);
}

const Shape *shape_with_length(ShapePool *pool, const Shape *shape, ShapeKind kind, double length)
{
    if (shape->kind == kind)
        return shape_sequence(pool, kind, length, shape->parts[0]);
    if (shape->kind != SHAPE_PRODUCT && shape->kind != SHAPE_CHOICE)
        return shape;
    const Shape *parts[shape->count + 1];
    for (size_t index = 0; index < shape->count; index++)
        parts[index] = shape_with_length(pool, shape->parts[index], kind, length);
    return intern(pool, *shape, parts);
}

/* The size of a Float or a date is no guess, so it is changed only if nothing else will do. */
static const Shape *scale(ShapePool *pool, const Shape *shape, double factor, bool keeps_fixed)
{
    if (shape->kind == SHAPE_FUNCTION)
        return shape;
    Shape head = *shape;
    const Shape *parts[head.count + 1];
    for (size_t index = 0; index < head.count; index++)
        parts[index] = scale(pool, shape->parts[index], factor, keeps_fixed);
    if (!keeps_fixed || (head.bytes != WORD_BYTES && head.bytes != DATE_BYTES))
        head.bytes *= factor;
    return intern(pool, head, parts);
}

const Shape *shape_with_bytes(ShapePool *pool, const Shape *shape, double bytes)
{
    for (int keeps_fixed = 1; keeps_fixed >= 0; keeps_fixed--) {
        double fixed = scale(pool, shape, 0, keeps_fixed)->bytes;
        if (fixed < shape->bytes && (fixed <= bytes || !keeps_fixed))
            return scale(pool, shape, fmax(bytes - fixed, 0) / (shape->bytes - fixed), keeps_fixed);
    }
    return shape;
}
