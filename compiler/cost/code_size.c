#include "compiler/cost/code_size.h"

#include "compiler/cost/job.h"
#include "compiler/graph/lineage.h"

/* The routines of the runtime, libgcc and picolibc, and their bytes on an M0, an M3 or M4, and an M7. */
#define ROUTINES(ROUTINE)                                                                                              \
    ROUTINE(OUTLET, 5700, 5400, 5400)                                                                                  \
    ROUTINE(DIVISION, 900, 900, 900)                                                                                   \
    ROUTINE(FLOAT, 4600, 1900, 300)                                                                                    \
    ROUTINE(FLOAT_DIVISION, 1600, 500, 0)                                                                              \
    ROUTINE(ROOT, 500, 500, 0)                                                                                         \
    ROUTINE(TRIGONOMETRY, 5500, 4500, 4000)                                                                            \
    ROUTINE(LOGARITHM, 5000, 3500, 3500)                                                                               \
    ROUTINE(LIST, 1600, 1400, 1400)                                                                                    \
    ROUTINE(MAP, 7500, 7000, 7000)                                                                                     \
    ROUTINE(KEYS, 4500, 3800, 3800)                                                                                    \
    ROUTINE(NUMBER_TEXT, 16000, 13000, 11000)                                                                          \
    ROUTINE(CALENDAR, 6000, 5000, 5000)                                                                                \
    ROUTINE(REGEX, 2500, 2200, 2200)

enum {
#define ROUTINE(name, ...) BIT_OF_##name,
    ROUTINES(ROUTINE)
#undef ROUTINE
};

enum {
#define ROUTINE(name, ...) name##_CODE = 1 << BIT_OF_##name,
    ROUTINES(ROUTINE)
#undef ROUTINE
};

_Static_assert((int)OUTLET_CODE == (int)OUTLET_ROUTINES, "code_size.h names the first bit");

/* For each operation of a function; for a field of a source's or a state's values; and for an operator's machine. */
enum {
    TERM_BYTES = 24,
    FIELD_BYTES = 24,
    PLAIN_BYTES = 90,
    STATEFUL_BYTES = 300,
    WINDOW_BYTES = 1300,
    OVERLAP_BYTES = 1400,
    MERGE_BYTES = 2500
};

double routines_flash(unsigned routines, Arithmetic arithmetic)
{
    static const double sizes[][3] = {
#define ROUTINE(name, ...) {__VA_ARGS__},
        ROUTINES(ROUTINE)
#undef ROUTINE
    };
    double bytes = 0;
    for (size_t bit = 0; bit < COUNT_OF(sizes); bit++)
        bytes += routines >> bit & 1 ? sizes[bit][arithmetic - ARITHMETIC_M0] : 0;
    return bytes;
}

static unsigned routines_of_primitive(Primitive primitive)
{
    static const unsigned routines[PRIMITIVE_COUNT] = {
        [PRIMITIVE_DIV] = DIVISION_CODE,
        [PRIMITIVE_MOD] = DIVISION_CODE,
        [PRIMITIVE_DIVIDE] = FLOAT_DIVISION_CODE,
        [PRIMITIVE_TIME_DIFF] = FLOAT_DIVISION_CODE | DIVISION_CODE,
        [PRIMITIVE_SQRT] = ROOT_CODE | FLOAT_DIVISION_CODE,
        [PRIMITIVE_POW] = LOGARITHM_CODE | FLOAT_DIVISION_CODE,
        [PRIMITIVE_EXP] = LOGARITHM_CODE | FLOAT_DIVISION_CODE,
        [PRIMITIVE_LOG] = LOGARITHM_CODE | FLOAT_DIVISION_CODE,
        [PRIMITIVE_LOG10] = LOGARITHM_CODE | FLOAT_DIVISION_CODE,
        [PRIMITIVE_TEXT_TO_FLOAT] = NUMBER_TEXT_CODE,
        [PRIMITIVE_TEXT_FIXED] = NUMBER_TEXT_CODE,
        [PRIMITIVE_REGEX] = REGEX_CODE,
        [PRIMITIVE_ZONE] = CALENDAR_CODE,
        [PRIMITIVE_TIME_PARSE] = CALENDAR_CODE,
        [PRIMITIVE_TIME_FORMAT] = CALENDAR_CODE,
    };
    return primitive >= PRIMITIVE_SIN && primitive <= PRIMITIVE_ATAN2 ? TRIGONOMETRY_CODE | FLOAT_DIVISION_CODE
                                                                      : routines[primitive];
}

static unsigned routines_to_show(const Type *type)
{
    return type->kind == TYPE_INT || type->kind == TYPE_STRING ? DIVISION_CODE
           : type->kind == TYPE_TIME                           ? CALENDAR_CODE
                                                               : NUMBER_TEXT_CODE | FLOAT_CODE;
}

static void add_term(void *data, const Expr *term)
{
    CodeSize *size = data;
    const Type *type = term->type;
    size->bytes +=
        term->kind == EXPR_PRIMITIVE || term->kind == EXPR_CASE || term->kind == EXPR_CONSTRUCT ? TERM_BYTES : 0;
    if (type_has_role(type, DATA_MAP))
        size->routines |= MAP_CODE | LIST_CODE;
    if (term->kind != EXPR_PRIMITIVE)
        return;
    size->routines |= term->primitive.operation == PRIMITIVE_SHOW
                          ? routines_to_show(term->primitive.operands.items[0]->type)
                          : routines_of_primitive(term->primitive.operation);
    size->routines |= type->kind == TYPE_FLOAT                               ? FLOAT_CODE
                      : type->kind == TYPE_LIST || type->kind == TYPE_STRING ? LIST_CODE
                                                                             : 0;
}

static void add_machine(CodeSize *size, const Operator *op)
{
    bool is_window = operator_is_window(op), merges = op->inputs.count > 1;
    size->bytes += (float)(merges                                          ? MERGE_BYTES
                           : is_window || operator_has(op, TRAIT_IS_TIMER) ? WINDOW_BYTES
                           : operator_has_state(op)                        ? STATEFUL_BYTES
                                                                           : PLAIN_BYTES);
    size->bytes += operator_is_endpoint(op) || operator_has_state(op) ? FIELD_BYTES * (float)op->type->size : 0;
    size->bytes += operator_maker_has(op, IS_OVERLAPPING) ? OVERLAP_BYTES : 0;
    size->routines |= (is_window ? DIVISION_CODE : 0) | (op->inner ? KEYS_CODE : 0) |
                      (merges || operator_maker_has(op, IS_OVERLAPPING) ? LIST_CODE : 0);
    for (size_t i = 0; op->inner && i < op->inner->vertices.count; i++)
        add_machine(size, op->inner->vertices.items[i].op);
}

CodeSize code_size_of(Model *model, const Operator *op)
{
    CodeSize *size = table_get_pointer(&model->code_sizes, op);
    if (size)
        return *size;
    size = arena_new(model->pool->arena, CodeSize);
    operator_each_term(model->estimator.program, op, true, add_term, size);
    add_machine(size, op);
    table_put_pointer(model->pool->arena, &model->code_sizes, op, size);
    return *size;
}
