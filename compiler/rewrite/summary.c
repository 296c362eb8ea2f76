/* The function is inlined wherever the list is passed on, and each aggregate of the list becomes a local. If nothing
 * else then touches the list, an empty one can stand in for it. */
#include "compiler/rewrite/summary.h"

#include "compiler/rewrite/identity.h"
#include "compiler/rewrite/terms.h"

#include <assert.h>

enum { MOST_UNFOLDED = 200 };

/* A map, filter or mapMaybe between the window and a list. */
typedef struct ListStage {
    const char *name;
    const Expr *function;
    const struct ListStage *before;
} ListStage;

/* A term after the change. If it `holds` the list, that is at `path` in it, and made by `stages`. */
typedef struct {
    const Expr *term;
    bool holds;
    IndexList path;
    const ListStage *stages;
} Seen;

typedef struct Scope {
    const Local *local;
    Seen seen;
    const struct Scope *outer;
} Scope;

typedef struct {
    Program *program;
    Arena *arena;
    SummaryKind kind;
    bool has_failed;
    size_t unfolded;
    size_t conditions; /* How many cases and lambdas are around the current term. */
    Table must_end;
    ExprList summaries;
    LocalList results;
    Identities identities;
} Search;

static const Span nowhere;

static Seen see(Search *search, const Expr *term, const Scope *scope);

static const Scope *enter(Search *search, const Scope *outer, const Local *local, Seen seen)
{
    return arena_copy(search->arena, &(Scope){local, seen, outer}, sizeof(Scope));
}

static const Expr *see_plain(Search *search, const Expr *term, const Scope *scope)
{
    Seen seen = see(search, term, scope);
    search->has_failed |= seen.holds;
    return seen.term;
}

static const Expr *summaries(Search *search, const char *name, ExprList arguments)
{
    return term_call_library(search->program, "Summaries", name, arguments);
}

/* An incremental aggregate runs on every value, so it must not be one that the program computes only conditionally and
 * that may be costly. */
static bool can_run_early(Search *search, const Expr *term)
{
    return term_is_closed(search->program, term) &&
           (!search->conditions || term_must_end(search->program, &search->must_end, term));
}

static const Expr *rolling(Search *search, const char *name, ExprList arguments)
{
    return term_call_library(search->program, "Rolling", name, arguments);
}

static const Expr *after_stages(Search *search, const Expr *summary, const ListStage *stages)
{
    for (; stages; stages = stages->before)
        summary = summaries(search, stages->name, EXPRS(search->program, stages->function, summary));
    return summary;
}

/* Gives the local for its result. Rolling aggregates that are the same are kept once, so percentiles share one order.
 */
static Seen add_aggregate(Search *search, const Expr *summary, const Type *type)
{
    for (size_t i = 0; search->kind == SUMMARY_ROLLING && i < search->summaries.count; i++)
        if (identity_of_term(&search->identities, summary) ==
            identity_of_term(&search->identities, search->summaries.items[i]))
            return (Seen){.term = expr_local(search->program, nowhere, search->results.items[i])};
    vector_push(search->arena, &search->summaries, summary);
    vector_push(search->arena, &search->results, term_local(search->program, "total", type));
    return (Seen){.term = expr_local(search->program, nowhere, vector_last(search->results))};
}

static Seen aggregate(Search *search, const Expr *summary, const ListStage *stages, const Type *type)
{
    summary = after_stages(search, summary, stages);
    if (search->kind == SUMMARY_ROLLING)
        summary = rolling(search, "exact", EXPRS(search->program, summary));
    return add_aggregate(search, summary, type);
}

static const Expr *empty_list(Program *program, const Type *type)
{
    return expr_make(program, (Expr){.kind = EXPR_LIST, .type = type});
}

static Seen aggregate_named(Search *search, const char *name, Seen list, const Type *type)
{
    const Expr *witness = empty_list(search->program, list.term->type);
    return aggregate(search, summaries(search, name, EXPRS(search->program, witness)), list.stages, type);
}

static const char *name_among(const Expr *function, const char *module, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (term_is_library(function, module, names[i]))
            return names[i];
    return NULL;
}

/* The type of an aggregate's result, when there is one. */
static const Type *rolling_result(Program *program, const Expr *aggregate)
{
    const Type *result =
        aggregate->type->parts.items[type_field_index(aggregate->type, symbol(program->context, "result"))];
    return type_result(result, 1)->parts.items[0];
}

/* A call that Rolling.sio has its own aggregate for. Its term is NULL if it is any other. */
static Seen see_rolling(Search *search, const Expr *call, const Expr *function, ExprList arguments, Seen list)
{
    static const char *const ranks[] = {"median", "percentile"};
    Program *program = search->program;
    ExprList witness = EXPRS(program, empty_list(program, list.term->type));
    const char *rank = name_among(function, "Statistics", ranks, COUNT_OF(ranks));
    bool is_sum = term_is_library(function, "Lists", "sum") && call->type->kind == TYPE_FLOAT;
    if (!rank && !is_sum && !term_is_library(function, "Statistics", "stddev"))
        return (Seen){0};
    const Expr *each =
        rank ? summaries(search, "last", witness) : rolling(search, is_sum ? "wideSum" : "moments", witness);
    const Expr *whole = rolling(search,
                                rank     ? "sorted"
                                : is_sum ? "floatSum"
                                         : "stddev",
                                EXPRS(program, after_stages(search, each, list.stages)));
    Seen total = add_aggregate(search, whole, rolling_result(program, whole));
    vector_last(arguments) = total.term;
    return rank ? (Seen){.term = rolling(search, rank, arguments)} : total;
}

/* A call of a library function whose last argument is the list. Its term is NULL if it is none that is known here. */
static Seen see_library(Search *search, const Expr *call, const Expr *function, ExprList arguments, Seen list)
{
    static const char *const aggregates[] = {"sum", "minimum", "maximum", "head", "last"}, *const stages[] = {"map",
                                                                                                              "filter"};
    Seen rolled = search->kind == SUMMARY_ROLLING ? see_rolling(search, call, function, arguments, list) : (Seen){0};
    if (rolled.term)
        return rolled;
    for (size_t i = 0; i + 1 < arguments.count; i++)
        if (!can_run_early(search, arguments.items[i]))
            return (Seen){0};
    const char *name = name_among(function, "Lists", aggregates, COUNT_OF(aggregates));
    if (name && arguments.count == 1)
        return aggregate_named(search, name, list, call->type);
    if (term_is_library(function, "Lists", "foldl") && arguments.count == 3 && search->kind == SUMMARY_FOLDED) {
        const Expr *summary =
            summaries(search, "folding", EXPRS(search->program, arguments.items[0], arguments.items[1]));
        return aggregate(search, summary, list.stages, call->type);
    }
    if (term_is_library(function, "Lists", "foldMerging") && arguments.count == 4)
        return aggregate(search, summaries(search, "merging", (ExprList){arguments.items, 3, 0}), list.stages,
                         call->type);
    name = term_is_library(function, "Maybes", "mapMaybe") ? "mapMaybe"
                                                           : name_among(function, "Lists", stages, COUNT_OF(stages));
    if (!name || arguments.count != 2)
        return (Seen){0};
    ListStage stage = {name, arguments.items[0], list.stages};
    return (Seen){empty_list(search->program, call->type), true,
                  .stages = arena_copy(search->arena, &stage, sizeof stage)};
}

/* What costs nothing to copy, and may be needed as it is by a fold. */
static bool is_substituted(Search *search, const Expr *value)
{
    bool is_cheap = value->type->kind == TYPE_FUNCTION || value->kind == EXPR_GLOBAL || value->kind == EXPR_INT ||
                    value->kind == EXPR_FLOAT;
    return is_cheap && search->unfolded++ < MOST_UNFOLDED && term_is_closed(search->program, value);
}

static const Expr *substitute(Search *search, const Expr *body, const Local *local, const Expr *value)
{
    return expr_substitute(search->program, body, (LocalList){&local, 1, 1}, EXPRS(search->program, value));
}

/* Binds the locals to values that have been seen already, around a body that has not. */
static Seen see_within(Search *search, const Local *const *locals, const Seen *values, size_t count, const Expr *body,
                       const Scope *scope)
{
    if (!count)
        return see(search, body, scope);
    if (!values->holds && is_substituted(search, values->term))
        return see_within(search, locals + 1, values + 1, count - 1, substitute(search, body, *locals, values->term),
                          scope);
    Seen inside = see_within(search, locals + 1, values + 1, count - 1, body, enter(search, scope, *locals, *values));
    inside.term = expr_let(search->program, *locals, values->term, inside.term);
    return inside;
}

static const Expr *unfold(Search *search, const Expr *function)
{
    if (search->unfolded++ >= MOST_UNFOLDED)
        return NULL;
    if (function->kind == EXPR_TAG)
        return function->tag.term;
    bool is_open = function->kind == EXPR_GLOBAL && !function->global->is_recursive;
    return is_open ? global_body(search->program, function->global) : NULL;
}

typedef VECTOR(Seen) SeenList;

static ExprList terms_of(Search *search, SeenList list)
{
    ExprList terms = {0};
    vector_each (seen, list)
        vector_push(search->arena, &terms, seen->term);
    return terms;
}

/* The arguments past the lambda's own are named first, so that they are not seen a second time. */
static Seen see_lambda_call(Search *search, const Expr *lambda, SeenList arguments, const Scope *scope)
{
    LocalList locals = {0};
    ExprList extra = {0};
    for (size_t i = 0; i < arguments.count; i++) {
        bool is_own = i < lambda->lambda.parameters.count;
        vector_push(search->arena, &locals,
                    is_own ? lambda->lambda.parameters.items[i]
                           : term_local(search->program, "value", arguments.items[i].term->type));
        if (!is_own)
            vector_push(search->arena, &extra, expr_local(search->program, nowhere, vector_last(locals)));
    }
    const Expr *body =
        extra.count ? expr_call(search->program, nowhere, lambda->lambda.body, extra) : lambda->lambda.body;
    return see_within(search, locals.items, arguments.items, locals.count, body, scope);
}

/* A call with some argument that holds the list. */
static Seen see_call(Search *search, const Expr *call, const Expr *function, SeenList arguments, const Scope *scope)
{
    if (function->kind == EXPR_APPLY) {
        SeenList all = {0};
        vector_each (earlier, function->apply.arguments)
            vector_push(search->arena, &all, see(search, *earlier, scope));
        vector_each (later, arguments)
            vector_push(search->arena, &all, *later);
        return see_call(search, call, function->apply.function, all, scope);
    }
    if (function->kind == EXPR_LAMBDA && function->lambda.parameters.count <= arguments.count)
        return see_lambda_call(search, function, arguments, scope);
    assert(arguments.items);
    Seen last = vector_last(arguments);
    Seen known = last.holds && !last.path.count ? see_library(search, call, function, terms_of(search, arguments), last)
                                                : (Seen){0};
    const Expr *inside = known.term ? NULL : unfold(search, function);
    if (inside)
        return see_call(search, call, inside, arguments, scope);
    search->has_failed |= !known.term;
    return known.term ? known : (Seen){.term = call};
}

static Seen see_apply(Search *search, const Expr *call, const Scope *scope)
{
    SeenList arguments = {0};
    bool holds = false;
    vector_each (argument, call->apply.arguments) {
        vector_push(search->arena, &arguments, see(search, *argument, scope));
        holds |= vector_last(arguments).holds;
    }
    if (holds)
        return see_call(search, call, call->apply.function, arguments, scope);
    Expr changed = *call;
    changed.apply.function = see_plain(search, call->apply.function, scope);
    changed.apply.arguments = terms_of(search, arguments);
    return (Seen){.term = expr_make(search->program, changed)};
}

static Seen see_field(Search *search, const Expr *field, const Scope *scope)
{
    Seen whole = see(search, field->field.of, scope);
    Seen part = {.term = expr_retype(search->program,
                                     expr_field(search->program, field->span, whole.term, field->field.index),
                                     field->type)};
    if (whole.holds && whole.path.items[0] == field->field.index)
        part = (Seen){part.term, true, {whole.path.items + 1, whole.path.count - 1, 0}, NULL};
    return part;
}

typedef struct {
    Search *search;
    const Expr *parent;
    const Scope *scope;
    size_t next;
} Children;

static const Expr *see_child(void *data, const Expr *child)
{
    Children *children = data;
    Search *search = children->search;
    size_t index = children->next++;
    const Scope *scope = children->scope;
    LocalList binders = expr_binders(children->parent, index);
    vector_each (binder, binders)
        scope = enter(search, scope, *binder, (Seen){0});
    size_t is_conditional = !term_is_strict_in(children->parent, index);
    search->conditions += is_conditional;
    const Expr *seen = see_plain(search, child, scope);
    search->conditions -= is_conditional;
    return seen;
}

static Seen see_size(Search *search, const Expr *size, const Scope *scope)
{
    Seen list = see(search, size->primitive.operands.items[0], scope);
    if (list.holds)
        return aggregate_named(search, "length", list, size->type);
    return (Seen){.term = expr_primitive(search->program, size->span, size->type, PRIMITIVE_SIZE,
                                         EXPRS(search->program, list.term))};
}

static Seen see(Search *search, const Expr *term, const Scope *scope)
{
    if (search->has_failed)
        return (Seen){.term = term};
    if (term->kind == EXPR_LOCAL) {
        while (scope && scope->local != term->local)
            scope = scope->outer;
        return scope ? (Seen){term, scope->seen.holds, scope->seen.path, scope->seen.stages} : (Seen){.term = term};
    }
    if (term->kind == EXPR_LET) {
        Seen value = see(search, term->let.value, scope);
        return see_within(search, &term->let.local, &value, 1, term->let.body, scope);
    }
    if (term->kind == EXPR_FIELD || term->kind == EXPR_APPLY)
        return (term->kind == EXPR_FIELD ? see_field : see_apply)(search, term, scope);
    if (term->kind == EXPR_PRIMITIVE && term->primitive.operation == PRIMITIVE_SIZE)
        return see_size(search, term, scope);
    return (Seen){.term = expr_map(search->program, term, see_child, &(Children){search, term, scope, 0})};
}

static IndexList rest_of(IndexList path)
{
    return (IndexList){path.items + 1, path.count - 1, 0};
}

const Type *type_with_part(Program *program, const Type *type, IndexList path, const Type *part)
{
    if (!path.count)
        return part;
    TypeList parts = type_list(program, type->parts.items, type->parts.count);
    parts.items[path.items[0]] = type_with_part(program, parts.items[path.items[0]], rest_of(path), part);
    return type->kind == TYPE_TUPLE ? type_tuple(program, parts) : type_record(program, type->field_names, parts);
}

static const Expr *part_at(Program *program, const Expr *value, IndexList path)
{
    vector_each (index, path)
        value = expr_field(program, nowhere, value, *index);
    return value;
}

/* The value as one of the old type, with that list in the summary's place, or an empty one for NULL. */
static const Expr *with_list(Program *program, const Expr *value, const Type *old, IndexList path, const Expr *list)
{
    if (!path.count)
        return list ? list : empty_list(program, old);
    ExprList fields = {0};
    for (size_t i = 0; i < old->parts.count; i++) {
        const Expr *field = expr_field(program, nowhere, value, i);
        vector_push(program->context->arena, &fields,
                    i == path.items[0] ? with_list(program, field, old->parts.items[i], rest_of(path), list) : field);
    }
    return expr_construct(program, nowhere, old, 0, fields);
}

/* The summaries are paired up from the right: (a, (b, c)). */
static const Expr *bind_results(Search *search, size_t first, const Expr *totals, const Expr *body)
{
    Program *program = search->program;
    if (first + 1 == search->results.count)
        return expr_let(program, search->results.items[first], totals, body);
    return expr_let(program, search->results.items[first], expr_field(program, nowhere, totals, 0),
                    bind_results(search, first + 1, expr_field(program, nowhere, totals, 1), body));
}

/* A rolling window gives its list too, which the function is applied to as it was whenever there are no totals. */
static const Expr *rolling_body(Search *search, const Expr *function, const Expr *window, IndexList path,
                                const Expr *body)
{
    Program *program = search->program;
    const Expr *pair = part_at(program, window, path);
    const Local *list = term_local(program, "values", pair->type->parts.items[0]);
    const Local *totals = term_local(program, "totals", pair->type->parts.items[1]->parts.items[0]);
    const Expr *whole = with_list(program, window, function->type->parts.items[0], path, term_variable(program, list));
    const Expr *from_totals =
        term_function(program, totals, bind_results(search, 0, term_variable(program, totals), body));
    return rolling(
        search, "answer",
        EXPRS(program, from_totals, term_function(program, list, term_call(program, function, whole)), pair));
}

/* What the window gives in place of its list. */
static const Type *summary_type(Search *search, const Expr *summary, const Type *list)
{
    Program *program = search->program;
    if (search->kind == SUMMARY_ROLLING)
        return type_tuple(program, TYPES(program, list, type_maybe(program, rolling_result(program, summary))));
    return summary->type->parts.items[type_field_index(summary->type, symbol(program->context, "start"))];
}

bool summary_find(Program *program, const Expr *function, IndexList path, SummaryKind kind, Summarised *found)
{
    Search search = {program, program->context->arena, kind, .identities.program = program};
    const Local *old = term_local(program, "window", function->type->parts.items[0]);
    const Scope *scope = enter(&search, NULL, old, (Seen){.holds = true, .path = path});
    const Expr *body = see_plain(&search, term_call(program, function, term_variable(program, old)), scope);
    if (search.has_failed || !search.summaries.count)
        return false;
    found->count = search.summaries.count;
    found->summary = vector_last(search.summaries);
    for (size_t i = found->count - 1; i-- > 0;)
        found->summary = (kind == SUMMARY_ROLLING ? rolling : summaries)(
            &search, "both", EXPRS(program, search.summaries.items[i], found->summary));
    found->type = summary_type(&search, found->summary, part_at(program, term_variable(program, old), path)->type);

    const Local *parameter = term_local(program, "window", type_with_part(program, old->type, path, found->type));
    const Expr *window = term_variable(program, parameter);
    body = expr_let(program, old, with_list(program, window, old->type, path, NULL), body);
    found->function =
        term_function(program, parameter,
                      kind == SUMMARY_ROLLING ? rolling_body(&search, function, window, path, body)
                                              : bind_results(&search, 0, part_at(program, window, path), body));
    return true;
}
