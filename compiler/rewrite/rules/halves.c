#include "compiler/rewrite/rules/halves.h"

#include <string.h>

#include "compiler/rewrite/projections.h"

typedef struct {
    const char *module, *name;
    const char *part, *finish;             /* In Partials.sio. Without a part, it is its own. */
    const char *timed_part, *timed_finish; /* For those that pick one of their values. */
    bool adds;
    bool has_key; /* Its first argument, which its helpers take too. Values that tie are then told apart. */
} Aggregate;

static const Aggregate aggregates[] = {
    {"Lists", "length", .finish = "addParts"},
    {"Lists", "sum", .finish = "addParts", .adds = true},
    {"Statistics", "mean", "sumAndCount", "pooledMean", .adds = true},
    {"Lists", "minimum", NULL, "leastPart", "timedLeast", "leastTimedPart", .adds = false},
    {"Lists", "maximum", NULL, "greatestPart", "timedGreatest", "greatestTimedPart", .adds = false},
    {"Lists", "minimumOn", NULL, "leastPartOn", "timedLeastOn", "leastTimedPartOn", .has_key = true},
    {"Lists", "maximumOn", NULL, "greatestPartOn", "timedGreatestOn", "greatestTimedPartOn", .has_key = true},
    {"Lists", "any", .finish = "anyPart"},
    {"Lists", "all", .finish = "allParts"},
    /* These are parts themselves, which a middle tier of the network combines. */
    {"Partials", "sumAndCount", .finish = "addSumsAndCounts", .adds = true},
    {"Partials", "timedLeast", .finish = "leastOfTimedParts"},
    {"Partials", "timedGreatest", .finish = "greatestOfTimedParts"},
};

typedef struct {
    const Expr *part, *finish; /* Both NULL if it cannot be halved. */
} Halves;

typedef struct {
    Rewriter *rewriter;
    Program *program;
    bool with_times; /* Parts take lists of (Time, value). */
    bool adds_floats, may_tie;
    size_t opened;
} Halver;

static Opened open_function(Halver *halver, const Expr *function, const Expr *tag)
{
    return halver->opened++ < MOST_OPENED ? term_open(halver->program, function, tag) : (Opened){0};
}

static bool is_itemwise_of(Halver *halver, const Expr *list, const Local *xs);

/* Whether what it gives for a list is what it gives for each item, end to end. */
static bool is_itemwise(Halver *halver, const Expr *function)
{
    if (function->kind == EXPR_LAMBDA)
        return is_itemwise_of(halver, function->lambda.body, function->lambda.parameters.items[0]);
    if (term_is_library(function, "Lists", "concat") || term_is_library(function, "Maybes", "catMaybes") ||
        term_is_library(function, "Partials", "withoutTimes"))
        return true;
    const Expr *head = function->kind == EXPR_APPLY ? function->apply.function : function;
    if (term_is_library(head, "Lists", "map") || term_is_library(head, "Lists", "filter") ||
        term_is_library(head, "Lists", "concatMap") || term_is_library(head, "Maybes", "mapMaybe") ||
        term_is_library(head, "Partials", "keepingTimes"))
        return true;
    const Expr *inside = open_function(halver, function, NULL).inside;
    return inside && is_itemwise(halver, inside);
}

static bool is_itemwise_of(Halver *halver, const Expr *list, const Local *xs)
{
    if (list->kind != EXPR_APPLY || list->type->kind != TYPE_LIST)
        return list->kind == EXPR_LOCAL && list->local == xs;
    const Expr *function = term_callee(halver->program, list);
    return is_itemwise_of(halver, vector_last(list->apply.arguments), xs) &&
           term_is_closed(halver->program, function) && is_itemwise(halver, function);
}

static const Expr *call_helper(Program *program, const char *name, const Expr *key, const Expr *list)
{
    return term_call_library(program, "Partials", name, key ? EXPRS(program, key, list) : EXPRS(program, list));
}

/* What a part takes, in place of a list of this type. */
static const Local *part_parameter(const Halver *halver, const Type *list)
{
    Program *program = halver->program;
    const Type *timed = type_tuple(program, TYPES(program, type_simple(program, TYPE_TIME), list->parts.items[0]));
    return term_local(program, "xs", halver->with_times ? type_wrap(program, TYPE_LIST, timed) : list);
}

static Halves halve_aggregate(Halver *halver, const Aggregate *aggregate, const Expr *function)
{
    Program *program = halver->program;
    const Type *list = function->type->parts.items[0];
    const Expr *key = aggregate->has_key ? function->apply.arguments.items[0] : NULL;
    bool may_tie = aggregate->timed_part && (key || may_hold_float(list)), is_timed = may_tie && halver->with_times;
    halver->may_tie |= may_tie;
    halver->adds_floats |= aggregate->adds && may_hold_float(list);

    const Local *xs = part_parameter(halver, list);
    const Expr *values = term_variable(program, xs);
    if (halver->with_times && !is_timed)
        values = call_helper(program, "withoutTimes", NULL, values);
    const char *name = is_timed ? aggregate->timed_part : aggregate->part;
    const Expr *part = name ? call_helper(program, name, key, values) : term_call(program, function, values);

    const Local *parts = term_local(program, "parts", type_wrap(program, TYPE_LIST, part->type));
    name = is_timed ? aggregate->timed_finish : aggregate->finish;
    return (Halves){term_function(program, xs, part),
                    term_function(program, parts, call_helper(program, name, key, term_variable(program, parts)))};
}

static Halves halve(Halver *halver, const Expr *function, const Expr *tag);

/* The body of a lambda, as its aggregates are taken out of it. */
typedef struct {
    Halver *halver;
    const Expr *tag;
    const Local *xs, *parameter; /* The lambda's, and the part's. */
    bool is_guarded;             /* What is being looked at is not always evaluated. */
    ExprList parts, finishes;    /* For each aggregate: a term of `parameter`, and a function. */
    LocalList results;           /* What stands for each in the body. */
} Body;

/* A local that stands for this call, if it is an aggregate of the window; or NULL. */
static const Expr *take_aggregate(Body *body, const Expr *call)
{
    Halver *halver = body->halver;
    Program *program = halver->program;
    const Expr *list = vector_last(call->apply.arguments), *function = term_callee(program, call);
    if (!is_itemwise_of(halver, list, body->xs) || !term_is_closed(program, function) ||
        (body->is_guarded &&
         (body->xs->type->has_function || !term_must_end(program, &halver->rewriter->ending, call))))
        return NULL;
    Halves halves = halve(halver, function, body->tag);
    if (!halves.part)
        return NULL;
    const Expr *stage = term_function(program, body->xs, list), *values = term_variable(program, body->parameter);
    if (list->kind != EXPR_LOCAL)
        values = halver->with_times
                     ? term_call_library(program, "Partials", "keepingTimes", EXPRS(program, stage, values))
                     : term_call(program, stage, values);
    vector_push(program->context->arena, &body->parts, term_call(program, halves.part, values));
    vector_push(program->context->arena, &body->finishes, halves.finish);
    vector_push(program->context->arena, &body->results, term_local(program, "result", call->type));
    return term_variable(program, vector_last(body->results));
}

/* The body of the user's function, if this calls it with the window among its arguments; or NULL. */
static const Expr *open_call(const Body *body, const Expr *call)
{
    bool passes_window = false;
    vector_each (argument, call->apply.arguments)
        passes_window |= is_itemwise_of(body->halver, *argument, body->xs) ||
                         ((*argument)->kind == EXPR_CONSTRUCT && term_mentions(*argument, body->xs));
    const Expr *inside = passes_window ? open_function(body->halver, call, NULL).inside : NULL;
    return inside ? term_project(body->halver->program, inside) : NULL;
}

static const Expr *take_aggregates(void *data, const Expr *term)
{
    Body *body = data;
    Program *program = body->halver->program;
    if (!term_mentions(term, body->xs))
        return term;
    if (term->kind == EXPR_LET && is_itemwise_of(body->halver, term->let.value, body->xs))
        return take_aggregates(
            body, expr_substitute(program, term->let.body, expr_binders(term, 1), EXPRS(program, term->let.value)));
    const Expr *result = term->kind == EXPR_APPLY ? take_aggregate(body, term) : NULL;
    if (result)
        return result;
    const Expr *inside = term->kind == EXPR_APPLY ? open_call(body, term) : NULL;
    if (inside)
        return take_aggregates(body, inside);
    bool was_guarded = body->is_guarded;
    body->is_guarded |= term->kind == EXPR_CASE || term->kind == EXPR_LAMBDA;
    result = expr_map(program, term, take_aggregates, body);
    body->is_guarded = was_guarded;
    return result;
}

/* The fields are numbered to one width, so that they sort in the order given. */
static const Expr *record_of(Program *program, ExprList fields)
{
    Context *context = program->context;
    int width = (int)strlen(arena_format(context->arena, "%zu", fields.count));
    TypeList types = {0};
    SymbolList names = {0};
    vector_each (field, fields) {
        vector_push(context->arena, &types, (*field)->type);
        vector_push(context->arena, &names,
                    symbol(context, arena_format(context->arena, "part%0*zu", width, types.count)));
    }
    return expr_construct(program, (Span){0}, type_record(program, names.items, types), 0, fields);
}

/* `map (\part -> its field at that index) parts` */
static const Expr *column(Program *program, const Local *parts, size_t index)
{
    const Local *part = term_local(program, "part", parts->type->parts.items[0]);
    const Expr *pick =
        term_function(program, part, expr_field(program, (Span){0}, term_variable(program, part), index));
    return term_call_library(program, "Lists", "map", EXPRS(program, pick, term_variable(program, parts)));
}

static Halves halve_lambda(Halver *halver, const Expr *lambda, const Expr *tag)
{
    Program *program = halver->program;
    const Local *xs = lambda->lambda.parameters.items[0];
    Body body = {.halver = halver, .tag = tag, .xs = xs, .parameter = part_parameter(halver, xs->type)};
    const Expr *rest = take_aggregates(&body, lambda->lambda.body);
    if (!body.parts.count || term_mentions(rest, xs))
        return (Halves){0};

    bool is_single = body.parts.count == 1;
    const Expr *part = is_single ? body.parts.items[0] : record_of(program, body.parts);
    const Local *parts = term_local(program, "parts", type_wrap(program, TYPE_LIST, part->type));
    for (size_t i = body.parts.count; i-- > 0;) {
        const Expr *its_parts = is_single ? term_variable(program, parts) : column(program, parts, i);
        rest = expr_let(program, body.results.items[i], term_call(program, body.finishes.items[i], its_parts), rest);
    }
    return (Halves){term_function(program, body.parameter, part), term_function(program, parts, rest)};
}

/* The list is in a span's `values`, or in the second part of a key's result. The other fields get locals of their own,
 * which only the finish may use. */
static Halves halve_lambda_of_fields(Halver *halver, const Expr *lambda, const Expr *tag)
{
    Program *program = halver->program;
    const Type *type = lambda->type->parts.items[0];
    size_t place = type->kind == TYPE_TUPLE ? 1 : type_field_index(type, "values");
    const Local **fields = arena_array(program->context->arena, const Local *, type->parts.count);
    ExprList parts = {0};
    for (size_t i = 0; i < type->parts.count; i++) {
        fields[i] = term_local(program, type->field_names ? type->field_names[i] : "key", type->parts.items[i]);
        vector_push(program->context->arena, &parts, term_variable(program, fields[i]));
    }
    const Expr *whole = expr_construct(program, (Span){0}, type, 0, parts);
    const Expr *body = term_project(program, term_call(program, lambda, whole));
    Halves halves = halve(halver, term_function(program, fields[place], body), tag);
    if (!halves.part)
        return halves;
    fields[place] = term_local(program, "parts", halves.finish->type->parts.items[0]);
    TypeList types = type_list(program, type->parts.items, type->parts.count);
    types.items[place] = fields[place]->type;
    body = term_call(program, halves.finish, term_variable(program, fields[place]));
    return (Halves){halves.part, term_function_of_fields(program, type_with_parts(program, type, types), fields, body)};
}

static Halves halve(Halver *halver, const Expr *function, const Expr *tag)
{
    Program *program = halver->program;
    bool has_argument =
        function->kind == EXPR_APPLY && function->apply.arguments.count == 1 && term_is_closed(program, function);
    for (size_t i = 0; i < COUNT_OF(aggregates); i++)
        if (term_is_library(has_argument ? function->apply.function : function, aggregates[i].module,
                            aggregates[i].name))
            return halve_aggregate(halver, &aggregates[i], function);
    if (function->kind == EXPR_LAMBDA && function->lambda.parameters.count == 1)
        return (function->type->parts.items[0]->kind == TYPE_LIST ? halve_lambda
                                                                  : halve_lambda_of_fields)(halver, function, tag);
    Opened opened = open_function(halver, function, tag);
    Halves halves = opened.inside ? halve(halver, term_simplify(program, opened.inside), opened.tag) : (Halves){0};
    if (!halves.part)
        return halves;
    return (Halves){term_piece(program, opened, term_simplify(program, halves.part), 0, 2),
                    term_piece(program, opened, term_simplify(program, halves.finish), 1, 2)};
}

Halving function_halve(Rewriter *rewriter, const Expr *function, bool with_times)
{
    Halver halver = {.rewriter = rewriter, .program = rewriter->program, .with_times = with_times};
    Halves halves = halve(&halver, function, NULL);
    return (Halving){halves.part, halves.finish, with_times, halver.adds_floats, halver.may_tie};
}
