#include "compiler/laws/generate.h"

#include <math.h>

#include "compiler/core/compare.h"
#include "compiler/graph/elaborate.h"
#include "compiler/rewrite/pattern.h"
#include "compiler/rewrite/terms.h"

/* A term has DEPTH levels of operations. Data goes on below that, by its simplest constructors, down to FLOOR. */
enum { DEPTH = 2, FLOOR = -12, MILLISECOND = 1000000 };

static const int64_t integers[] = {0, 1, 2, 3, 4, -1, 5, -2, 7, 10, INT64_MAX};
static const double reals[] = {0, 1, 2, 3, 5, 0.1, 0.2, 0.7, -0.0, -1, 2.5, NAN};
static const char *const texts[] = {"", "a", "b", "ab", "B a", "1"};

void generator_learn(Generator *generator, const Expr *term)
{
    Arena *arena = generator->program->context->arena;
    if (table_get_pointer(&generator->visited, term))
        return;
    table_put_pointer(arena, &generator->visited, term, term);
    if (term->kind == EXPR_INT || term->kind == EXPR_FLOAT || term->kind == EXPR_TEXT)
        vector_push(arena, &generator->literals, term);
    if (term->kind == EXPR_GLOBAL && !term->global->is_library)
        generator_learn(generator, global_body(generator->program, term->global));
    for (size_t i = 0; i < expr_child_count(term); i++)
        generator_learn(generator, expr_child(term, i));
}

/* One of these terms that has the type; or NULL. */
static const Expr *pick(Generator *generator, ExprList terms, const Type *type)
{
    size_t count = 0;
    vector_each (term, terms)
        count += type_same((*term)->type, type);
    size_t wanted = count ? choose(generator->choices, count) : 0;
    vector_each (term, terms)
        if (type_same((*term)->type, type) && wanted-- == 0)
            return *term;
    return NULL;
}

/* One of the rule's literals, or a number just beside one; or NULL. */
static const Expr *learnt_literal(Generator *generator, const Type *type)
{
    const Expr *known = choose(generator->choices, 4) == 3 ? pick(generator, generator->literals, type) : NULL;
    if (!known || known->kind == EXPR_TEXT)
        return known;
    Expr near = *known;
    int step = (const int[]){0, 1, -1}[choose(generator->choices, 3)];
    if (near.kind == EXPR_INT)
        near.integer = (int64_t)((uint64_t)near.integer + (uint64_t)step);
    else
        near.real += step / 2.0;
    return expr_make(generator->program, near);
}

static const Expr *literal(Generator *generator, const Type *type)
{
    const Expr *learnt = learnt_literal(generator, type);
    if (learnt)
        return learnt;
    Expr term = {.kind = EXPR_INT, .type = type};
    if (type->kind == TYPE_INT) {
        term.integer = integers[choose(generator->choices, COUNT_OF(integers))];
    } else if (type->kind == TYPE_TIME) {
        term.integer = MILLISECOND * (int64_t)choose(generator->choices, 10);
    } else if (type->kind == TYPE_FLOAT) {
        term.kind = EXPR_FLOAT;
        term.real = reals[choose(generator->choices, COUNT_OF(reals))];
    } else {
        term.kind = EXPR_TEXT;
        term.text.bytes = texts[choose(generator->choices, COUNT_OF(texts))];
        while (term.text.bytes[term.text.size])
            term.text.size++;
    }
    return expr_make(generator->program, term);
}

/* `known` holds the terms that can be had of the parameters in scope. */
static const Expr *generate(Generator *generator, const Type *type, ExprList known, int depth);

static const Expr *operation(Generator *generator, const Type *type, Primitive primitive, ExprList operands)
{
    return expr_primitive(generator->program, (Span){0}, type, primitive, operands);
}

/* Adds a value, its parts, and Ints that depend on it. */
static void observe(Generator *generator, const Expr *value, ExprList *known)
{
    Program *program = generator->program;
    Arena *arena = program->context->arena;
    const Type *type = value->type;
    vector_push(arena, known, value);
    if (type->kind == TYPE_LIST)
        vector_push(arena, known, term_call_library(program, "Lists", "length", EXPRS(program, value)));
    if (type->kind == TYPE_TUPLE || type->kind == TYPE_RECORD)
        for (size_t i = 0; i < type->parts.count; i++)
            observe(generator, expr_field(program, (Span){0}, value, i), known);
    else if (type->kind == TYPE_FUNCTION)
        observe(generator, term_call(program, value, generate_term(generator, type->parts.items[0])), known);
    else if (type->kind != TYPE_INT && !type->has_function)
        vector_push(arena, known, term_call_library(program, "Samples", "fingerprint", EXPRS(program, value)));
}

static const Expr *generate_function(Generator *generator, const Type *type, ExprList known)
{
    Program *program = generator->program;
    LocalList parameters = {0};
    known = expr_list_of(program, known.items, known.count);
    for (; type->kind == TYPE_FUNCTION; type = type->parts.items[1]) {
        const char name[] = {"xyzuvw"[parameters.count % 6], '\0'};
        vector_push(program->context->arena, &parameters, term_local(program, name, type->parts.items[0]));
        observe(generator, term_variable(program, vector_last(parameters)), &known);
    }
    return expr_lambda(program, (Span){0}, parameters, generate(generator, type, known, DEPTH));
}

static const Expr *construct(Generator *generator, const Type *type, size_t tag, TypeList types, ExprList known,
                             int depth)
{
    ExprList fields = {0};
    vector_each (field, types)
        vector_push(generator->program->context->arena, &fields, generate(generator, *field, known, depth));
    return expr_construct(generator->program, (Span){0}, type, tag, fields);
}

static size_t least_recursive_constructor(const Type *type)
{
    size_t best = 0, fewest = SIZE_MAX;
    for (size_t tag = 0; tag < type->constructors.count; tag++) {
        size_t count = 0;
        vector_each (field, type->constructors.items[tag].fields)
            count += (*field)->is_recursive;
        if (count < fewest)
            best = tag, fewest = count;
    }
    return best;
}

static const Expr *generate_data(Generator *generator, const Type *type, ExprList known, int depth)
{
    Program *program = generator->program;
    if (type->role == DATA_MAP || type->role == DATA_SET) {
        const Expr *list = generate(generator, collection_list_type(program, type), known, depth);
        return term_call_library(program, type->role == DATA_MAP ? "Map" : "Set", "fromList", EXPRS(program, list));
    }
    size_t tag = type->is_recursive && depth <= 0 ? least_recursive_constructor(type)
                                                  : choose(generator->choices, type->constructors.count);
    return construct(generator, type, tag, type->constructors.items[tag].fields, known, depth - 1);
}

/* A value of the type, built from its parts. */
static const Expr *generate_plain(Generator *generator, const Type *type, ExprList known, int depth)
{
    Program *program = generator->program;
    ExprList items = {0};
    switch (depth < FLOOR || type->is_wiring ? TYPE_UNDECIDED : type->kind) {
    case TYPE_INT:
    case TYPE_FLOAT:
    case TYPE_STRING:
    case TYPE_BYTES:
    case TYPE_TIME:
        return literal(generator, type);
    case TYPE_LIST:
        while (depth >= 0 && items.count < 3 && choose_to_go_on(generator->choices, 3))
            vector_push(program->context->arena, &items, generate(generator, type->parts.items[0], known, depth - 1));
        return expr_make(program, (Expr){.kind = EXPR_LIST, .type = type, .items = items});
    case TYPE_TUPLE:
    case TYPE_RECORD:
        return construct(generator, type, 0, type->parts, known, depth);
    case TYPE_DATA:
        return generate_data(generator, type, known, depth);
    case TYPE_FUNCTION:
        return generate_function(generator, type, known);
    default:
        generator->beyond_reach = type;
        return term_variable(program, term_local(program, "nothing", type));
    }
}

static const Expr *generate_binary(Generator *generator, const Type *type, Primitive primitive, const Type *operand,
                                   ExprList known, int depth)
{
    const Expr *left = generate(generator, operand, known, depth - 1);
    const Expr *right = generate(generator, operand, known, depth - 1);
    return operation(generator, type, primitive, EXPRS(generator->program, left, right));
}

static const Expr *generate_test(Generator *generator, ExprList known, int depth)
{
    Program *program = generator->program;
    const Type *integer = type_simple(program, TYPE_INT);
    size_t form = choose(generator->choices, 3);
    if (form < 2)
        return generate_binary(generator, type_bool(program), form ? PRIMITIVE_LESS : PRIMITIVE_EQUAL, integer, known,
                               depth);
    const Expr *number = generate(generator, integer, known, depth - 1);
    return term_call_library(program, "Numbers", "even", EXPRS(program, number));
}

/* An Int below `bound` that depends on every Int that is known. A function made of few random parts often ignores one
 * of its arguments, or nearly always gives the same, and then hides what a rule does wrong. */
static const Expr *generate_mixture(Generator *generator, ExprList known, int64_t bound)
{
    Program *program = generator->program;
    const Expr *sum = expr_int(program, (Span){0}, (int64_t)choose(generator->choices, (size_t)bound));
    vector_each (term, known) {
        if ((*term)->type->kind != TYPE_INT)
            continue;
        const Expr *weight = expr_int(program, (Span){0}, 1 + (int64_t)choose(generator->choices, (size_t)bound - 1));
        const Expr *product = operation(generator, sum->type, PRIMITIVE_MULTIPLY, EXPRS(program, weight, *term));
        sum = operation(generator, sum->type, PRIMITIVE_ADD, EXPRS(program, sum, product));
    }
    return operation(generator, sum->type, PRIMITIVE_MOD, EXPRS(program, sum, expr_int(program, (Span){0}, bound)));
}

static const Expr *generate_lively(Generator *generator, const Type *type, ExprList known)
{
    Program *program = generator->program;
    if (type->kind == TYPE_INT)
        return generate_mixture(generator, known, 11);
    const Expr *mixture = generate_mixture(generator, known, 5);
    const Expr *test = operation(generator, type_bool(program), PRIMITIVE_LESS,
                                 EXPRS(program, mixture, expr_int(program, (Span){0}, 3)));
    if (type_has_role(type, DATA_BOOL))
        return test;
    const Expr *then = generate_plain(generator, type, known, DEPTH - 1);
    return expr_if(program, (Span){0}, test, then, generate_plain(generator, type, known, DEPTH - 1));
}

static const Expr *generate_compound(Generator *generator, const Type *type, ExprList known, int depth)
{
    static const Primitive arithmetic[] = {PRIMITIVE_ADD, PRIMITIVE_SUBTRACT, PRIMITIVE_MULTIPLY};
    if (type_has_role(type, DATA_BOOL))
        return generate_test(generator, known, depth);
    bool is_number = type->kind == TYPE_INT || type->kind == TYPE_FLOAT;
    size_t form = choose(generator->choices, COUNT_OF(arithmetic) + 1);
    if (is_number && form < COUNT_OF(arithmetic))
        return generate_binary(generator, type, arithmetic[form], type, known, depth);
    const Expr *test = generate_test(generator, known, 1);
    const Expr *then = generate(generator, type, known, depth - 1);
    return expr_if(generator->program, (Span){0}, test, then, generate(generator, type, known, depth - 1));
}

static const Expr *generate(Generator *generator, const Type *type, ExprList known, int depth)
{
    enum { PLAIN, KNOWN, KNOWN_AGAIN, COMPOUND, LIVELY = COMPOUND + 3, FORMS = 2 * LIVELY };
    size_t form = known.count ? choose(generator->choices, depth == DEPTH ? FORMS
                                                           : depth > 0    ? LIVELY
                                                                          : COMPOUND)
                              : PLAIN;
    if (form >= LIVELY)
        return generate_lively(generator, type, known);
    const Expr *term = form == KNOWN || form == KNOWN_AGAIN ? pick(generator, known, type) : NULL;
    if (!term && form != PLAIN && depth > 0)
        term = generate_compound(generator, type, known, depth);
    return term ? term : generate_plain(generator, type, known, depth);
}

/* A maker of the user's own kind, and one that looks at values. */
static const Expr *generate_own_maker(Generator *generator, const Type *value)
{
    Program *program = generator->program;
    const Expr *test = generate_term(generator, type_function(program, value, type_bool(program)));
    Global *windows = program_library(program, "Samples", "windowsEndingWith", TYPES(program, test->type));
    WiringArgument arguments[] = {{.term = test}, {.stream = hole_make(program, NULL, value, false)}};
    return elaborate_stream(program, global_body(program, windows), arguments, COUNT_OF(arguments))->arguments.items[0];
}

static const Expr *generate_maker(Generator *generator, const Type *type)
{
    static const Primitive makers[] = {
        PRIMITIVE_CHOP,     PRIMITIVE_SLIDING, PRIMITIVE_CHOP_TIME, PRIMITIVE_SLIDING_TIME, PRIMITIVE_TUMBLING,
        PRIMITIVE_COMPLETE, PRIMITIVE_HOPPING, PRIMITIVE_SESSION,   PRIMITIVE_TRAILING,     PRIMITIVE_TRAILING_COUNT};
    Program *program = generator->program;
    size_t form = choose(generator->choices, COUNT_OF(makers) + 1);
    if (form == COUNT_OF(makers))
        return generate_own_maker(generator, type->parts.items[0]);
    Primitive maker = makers[form];
    bool is_count = maker == PRIMITIVE_CHOP || maker == PRIMITIVE_SLIDING || maker == PRIMITIVE_TRAILING_COUNT;
    ExprList sizes = {0};
    while (sizes.count < primitive_info(maker)->arity) {
        int64_t size = 1 + (int64_t)choose(generator->choices, 4);
        vector_push(program->context->arena, &sizes,
                    is_count ? expr_int(program, (Span){0}, size) : expr_float(program, (Span){0}, (double)size));
    }
    return operation(generator, type, maker, sizes);
}

const Expr *generate_term(Generator *generator, const Type *type)
{
    if (type->kind == TYPE_WINDOW_MAKER)
        return generate_maker(generator, type);
    return generate(generator, type, (ExprList){0}, DEPTH);
}

/* A function that takes any type treats all alike, so Int will do for it. Constraints tell types apart. */
static const Type *generate_type(Generator *generator, Constraint constraint)
{
    Program *program = generator->program;
    bool is_other = constraint != CONSTRAINT_NONE && choose(generator->choices, 2);
    if (constraint == CONSTRAINT_APPEND)
        return is_other ? type_simple(program, TYPE_STRING)
                        : type_wrap(program, TYPE_LIST, type_simple(program, TYPE_INT));
    return type_simple(program, is_other ? TYPE_FLOAT : TYPE_INT);
}

static const Type *settle(Generator *generator, const Type *type, const Type **settled)
{
    Program *program = generator->program;
    if (type->kind == TYPE_VARIABLE && settled[type->index])
        return settled[type->index];
    TypeList parts = {0};
    bool is_changed = false;
    vector_each (part, type->parts) {
        vector_push(program->context->arena, &parts, settle(generator, *part, settled));
        is_changed |= vector_last(parts) != *part;
    }
    if (type->kind == TYPE_VARIABLE)
        return settled[type->index] = parts.count ? type_record(program, type->field_names, parts)
                                                  : generate_type(generator, type->constraint);
    return is_changed ? type_with_parts(program, type, parts) : type;
}

TypeList generate_types(Generator *generator, TypeList variables)
{
    const Type **settled = arena_array(generator->program->context->arena, const Type *, variables.count);
    vector_each (variable, variables)
        settle(generator, *variable, settled);
    return type_list(generator->program, settled, variables.count);
}
