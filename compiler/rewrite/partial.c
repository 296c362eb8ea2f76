/* Partial aggregation: each input of a merge aggregates its own share of a window, and only those parts are merged.
 *
 * The window's function is split in two, so that `finish [part xs, part ys]` equals its result for xs and ys together.
 * A part is timed at its window's last nanosecond, so a tumbling window collects exactly the parts of one window. An
 * input emits a part exactly if it had a value in that window. */
#include <string.h>

#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/terms.h"
#include "runtime/core/arithmetic.h"

typedef struct {
    const char *module, *name;
    const char *part, *finish;             /* In Partials.sio. Without a part, it is its own. */
    const char *timed_part, *timed_finish; /* For those that pick one of their values. */
    bool adds;
} Aggregate;

static const Aggregate aggregates[] = {
    {"Lists", "length", .finish = "addParts"},
    {"Lists", "sum", .finish = "addParts", .adds = true},
    {"Statistics", "mean", "sumAndCount", "pooledMean", .adds = true},
    {"Lists", "minimum", NULL, "leastPart", "timedLeast", "leastTimedPart", false},
    {"Lists", "maximum", NULL, "greatestPart", "timedGreatest", "greatestTimedPart", false},
};

typedef struct {
    const Expr *part, *finish; /* Both NULL if it cannot be halved. */
} Halves;

typedef struct {
    Rewriter *rewriter;
    Program *program;
    bool with_times; /* Parts take lists of (Time, value). */
    bool adds_floats, picks_floats;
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
    if (term_is_library(function, "Lists", "concat") || term_is_library(function, "Maybes", "catMaybes"))
        return true;
    const Expr *head = function->kind == EXPR_APPLY ? function->apply.function : function;
    if (term_is_library(head, "Lists", "map") || term_is_library(head, "Lists", "filter") ||
        term_is_library(head, "Lists", "concatMap") || term_is_library(head, "Maybes", "mapMaybe"))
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

static const Expr *call_helper(Program *program, const char *name, const Expr *argument)
{
    return term_call_library(program, "Partials", name, EXPRS(program, argument));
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
    bool picks_floats = aggregate->timed_part && may_hold_float(list), is_timed = picks_floats && halver->with_times;
    halver->picks_floats |= picks_floats;
    halver->adds_floats |= aggregate->adds && may_hold_float(list);

    const Local *xs = part_parameter(halver, list);
    const Expr *values = term_variable(program, xs);
    if (halver->with_times && !is_timed)
        values = call_helper(program, "withoutTimes", values);
    const char *name = is_timed ? aggregate->timed_part : aggregate->part;
    const Expr *part = name ? call_helper(program, name, values) : term_call(program, function, values);

    const Local *parts = term_local(program, "parts", type_wrap(program, TYPE_LIST, part->type));
    name = is_timed ? aggregate->timed_finish : aggregate->finish;
    return (Halves){term_function(program, xs, part),
                    term_function(program, parts, call_helper(program, name, term_variable(program, parts)))};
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

/* The function of a streamWindowSpan takes { end, start, values }, which are put in locals of their own. */
enum { SPAN_END, SPAN_START, SPAN_VALUES, SPAN_FIELDS };

typedef struct {
    Program *program;
    const Local *span, *fields[SPAN_FIELDS];
} SpanFields;

static const Expr *name_fields(void *data, const Expr *term)
{
    const SpanFields *named = data;
    if (term->kind == EXPR_FIELD && term->field.of->kind == EXPR_LOCAL && term->field.of->local == named->span)
        return term_variable(named->program, named->fields[term->field.index]);
    return expr_map(named->program, term, name_fields, data);
}

static const Type *span_of(Program *program, const Type *span, const Type *values)
{
    return type_with_parts(program, span,
                           TYPES(program, span->parts.items[SPAN_END], span->parts.items[SPAN_START], values));
}

static Halves halve_span_lambda(Halver *halver, const Expr *lambda, const Expr *tag)
{
    Program *program = halver->program;
    SpanFields named = {program, lambda->lambda.parameters.items[0], {NULL}};
    const Type *type = named.span->type;
    for (size_t i = 0; i < SPAN_FIELDS; i++)
        named.fields[i] = local_new(program, type->field_names[i], type->parts.items[i]);
    const Expr *body = name_fields(&named, lambda->lambda.body);
    if (term_mentions(body, named.span))
        return (Halves){0};
    Halves halves = halve_lambda(halver, term_function(program, named.fields[SPAN_VALUES], body), tag);
    if (!halves.part)
        return halves;
    const Local *span = term_local(program, "span", span_of(program, type, halves.finish->type->parts.items[0]));
    const Expr *whole = term_variable(program, span);
    body = term_call(program, halves.finish, expr_field(program, (Span){0}, whole, SPAN_VALUES));
    for (size_t i = 0; i < SPAN_VALUES; i++)
        body = expr_let(program, named.fields[i], expr_field(program, (Span){0}, whole, i), body);
    return (Halves){halves.part, term_function(program, span, body)};
}

static Halves halve(Halver *halver, const Expr *function, const Expr *tag)
{
    Program *program = halver->program;
    for (size_t i = 0; i < COUNT_OF(aggregates); i++)
        if (term_is_library(function, aggregates[i].module, aggregates[i].name))
            return halve_aggregate(halver, &aggregates[i], function);
    if (function->kind == EXPR_LAMBDA && function->lambda.parameters.count == 1)
        return (function->type->parts.items[0]->kind == TYPE_LIST ? halve_lambda : halve_span_lambda)(halver, function,
                                                                                                      tag);
    Opened opened = open_function(halver, function, tag);
    Halves halves = opened.inside ? halve(halver, term_simplify(program, opened.inside), opened.tag) : (Halves){0};
    if (!halves.part)
        return halves;
    return (Halves){term_piece(program, opened, term_simplify(program, halves.part), 0, 2),
                    term_piece(program, opened, term_simplify(program, halves.finish), 1, 2)};
}

static const Operator *window_of(Rewriter *rewriter, Operator window, Primitive maker, ExprList sizes,
                                 const Operator *input)
{
    Program *program = rewriter->program;
    const Type *type = type_wrap(program, TYPE_WINDOW_MAKER, input->type),
               *list = type_wrap(program, TYPE_LIST, input->type);
    window.arguments = EXPRS(program, expr_primitive(program, window.arguments.items[0]->span, type, maker, sizes));
    window.type = window.kind == OPERATOR_WINDOW ? list : span_of(program, window.type, list);
    return rewriter_make(rewriter, operator_moved(program, &window, input));
}

static const Operator *with_times(Rewriter *rewriter, const Operator *input)
{
    Program *program = rewriter->program;
    const Type *type = type_tuple(program, TYPES(program, type_simple(program, TYPE_TIME), input->type));
    return rewriter_make(rewriter,
                         operator_moved(program, &(Operator){.kind = OPERATOR_WITH_TIME, .type = type}, input));
}

static const Operator *wire_halves(const Halver *halver, const Operator *map, Halves halves)
{
    Rewriter *rewriter = halver->rewriter;
    Program *program = halver->program;
    Operator window = *map->inputs.items[0], early = window, merge = *window.inputs.items[0];
    ExprList sizes = window.arguments.items[0]->primitive.operands;
    early.kind = OPERATOR_WINDOW;
    OperatorList parts = {0};
    vector_each (input, merge.inputs) {
        const Operator *values = halver->with_times ? with_times(rewriter, *input) : *input;
        const Operator *windows = window_of(rewriter, early, operator_maker(&window), sizes, values);
        vector_push(program->context->arena, &parts, rewriter_map(rewriter, halves.part, windows));
    }
    merge.inputs = parts;
    merge.type = type_result(halves.part->type, 1);
    window.origin = NULL;
    bool hops = operator_maker(&window) == PRIMITIVE_HOPPING;
    const Operator *gathered =
        window_of(rewriter, window, hops ? PRIMITIVE_TUMBLING : operator_maker(&window),
                  hops ? EXPRS(program, vector_last(sizes)) : sizes, rewriter_make(rewriter, merge));
    Operator finish = operator_moved(program, map, gathered);
    finish.arguments = EXPRS(program, halves.finish);
    return rewriter_make(rewriter, finish);
}

/* Whether its windows are a calendar's, or each ends where a tumbling one of its step does, with the same bounds if
 * those are given. */
static bool ends_on_grid(const Operator *window)
{
    Primitive maker = operator_maker(window);
    if (maker != PRIMITIVE_HOPPING || window->kind != OPERATOR_WINDOW)
        return maker == PRIMITIVE_TUMBLING || maker == PRIMITIVE_CALENDAR;
    const Expr *const *sizes = window->arguments.items[0]->primitive.operands.items;
    return sio_nanoseconds(sizes[0]->real) % sio_nanoseconds(sizes[1]->real) == 0;
}

/* The merge under a map of such windows; or NULL. */
static const Operator *find_merge(Site site)
{
    if (site_operator(site)->kind != OPERATOR_MAP || !site_is_free(site))
        return NULL;
    Site window = site_input(site, 0);
    if (!ends_on_grid(site_operator(window)) || !site_is_private(window))
        return NULL;
    const Operator *merge = site_operator(site_input(window, 0));
    return merge->kind == OPERATOR_MERGE && merge->inputs.count && site_is_private(site_input(window, 0)) ? merge
                                                                                                          : NULL;
}

static RuleClass class_needed(const Halver *halver, const Operator *merge)
{
    if (halver->adds_floats)
        return RULE_REGROUP;
    return halver->picks_floats && !merge->facts.is_ordered ? RULE_REORDER : RULE_EXACT;
}

static void aggregate_upstream(Site site, OperatorList *replacements, RuleClass rule_class)
{
    const Operator *merge = find_merge(site), *map = site_operator(site);
    if (!merge)
        return;
    Halver halver = {.rewriter = site.rewriter, .program = site.rewriter->program};
    Halves halves = halve(&halver, map->arguments.items[0], NULL);
    if (!halves.part || class_needed(&halver, merge) != rule_class)
        return;
    if (rule_class == RULE_EXACT && halver.picks_floats) {
        halver = (Halver){.rewriter = halver.rewriter, .program = halver.program, .with_times = true};
        halves = halve(&halver, map->arguments.items[0], NULL);
    }
    vector_push(halver.program->context->arena, replacements, wire_halves(&halver, map, halves));
}

static void aggregate_exactly(Site site, OperatorList *replacements)
{
    aggregate_upstream(site, replacements, RULE_EXACT);
}

static void aggregate_reordered(Site site, OperatorList *replacements)
{
    aggregate_upstream(site, replacements, RULE_REORDER);
}

static void aggregate_regrouped(Site site, OperatorList *replacements)
{
    aggregate_upstream(site, replacements, RULE_REGROUP);
}

#define PARTIAL_SKETCH                                                                                                 \
    "streamMap f (streamWindow (tumbling d) (streamMerge ss))\n"                                                       \
    "    ==> streamMap finish (streamWindow (tumbling d) (streamMerge (map (streamMap part . streamWindow (tumbling "  \
    "d)) ss)))"

const BuiltinRule partial_aggregates_rule = {
    .name = "partialAggregates",
    .doc = "`f` knows its window only by `length`, `sum` of Ints, `minimum` and `maximum`, each perhaps after `map`\n"
           "and `filter`, and those can be taken in parts. The least or greatest Float needs ordered inputs.",
    .sketch = PARTIAL_SKETCH,
    .samples = "aggregates",
    .apply = aggregate_exactly,
};

const BuiltinRule partial_extremes_rule = {
    .name = "partialFloatExtremes",
    .rule_class = RULE_REORDER,
    .doc = "The same for the least or greatest Float of any inputs. A tie of 0.0 and -0.0 may go the other way.",
    .sketch = PARTIAL_SKETCH,
    .samples = "floatAggregates",
    .is_checked_roughly = true,
    .apply = aggregate_reordered,
};

const BuiltinRule partial_aggregates_regrouped_rule = {
    .name = "partialFloatAggregates",
    .rule_class = RULE_REGROUP,
    .doc = "The same for `sum` and `mean` of Floats too. They are added in another order, and so rounded differently.\n"
           "Where large values cancel or overflow, that can change the whole result.",
    .sketch = PARTIAL_SKETCH,
    .samples = "floatAggregates",
    .is_checked_roughly = true,
    .apply = aggregate_regrouped,
};
