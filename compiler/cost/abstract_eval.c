/* An abstract interpreter. It evaluates a term once on the shapes of its inputs, and adds up the work as it goes. The
 * branches of a case are weighted by how likely each constructor is.
 *
 * Recursion is not unfolded, but guessed from the lengths of its arguments. Fuel bounds all else, so it always ends. */
#include "compiler/cost/abstract_eval.h"

#include <string.h>

enum { FUEL = 20000, CALL_DEPTH_LIMIT = 64, GUESSED_ITERATIONS = 10 };

static const double RECURSIVE_CALL_SECONDS = 1e-9;

typedef struct Scope {
    const Local *local;
    const Shape *shape;
    const struct Scope *outer;
} Scope;

static const Shape *run(Estimator *estimator, const Expr *expr, const Scope *scope);

void estimator_reset(Estimator *estimator)
{
    estimator->tally = (Tally){0};
    estimator->fuel = FUEL;
}

void work_add(Work *work, Work more, double times)
{
    work->mean += times * more.mean;
    for (Arithmetic kind = 0; kind < ARITHMETIC_COUNT; kind++)
        work->surcharges[kind] += times * more.surcharges[kind];
    work->guessed += times * more.guessed;
    work->longest += fmax(times, 1) * more.longest;
}

Work work_take(Estimator *estimator, Work before)
{
    Work taken = estimator->tally.work;
    estimator->tally.work = before;
    return taken;
}

void estimator_demand(Estimator *estimator, const Estimate *estimate)
{
    if (!estimate || (!estimate->node && estimate->needs.count == 0))
        return;
    vector_each (known, estimator->tally.demands)
        if (*known == estimate)
            return;
    vector_push(estimator->pool.arena, &estimator->tally.demands, estimate);
}

static const Shape *look_up(Estimator *estimator, const Local *local, const Scope *scope)
{
    while (scope && scope->local != local)
        scope = scope->outer;
    return scope ? scope->shape : shape_of_type(&estimator->pool, local->type);
}

/* Fills in `room`, which has an entry for each local, and returns the innermost scope. */
static const Scope *bind(LocalList locals, const Shape *const *shapes, Scope *room, const Scope *outer)
{
    for (size_t index = 0; index < locals.count; index++) {
        room[index] = (Scope){locals.items[index], shapes[index], outer};
        outer = &room[index];
    }
    return outer;
}

static void run_all(Estimator *estimator, ExprList terms, const Scope *scope, const Shape **shapes)
{
    for (size_t index = 0; index < terms.count; index++)
        shapes[index] = run(estimator, terms.items[index], scope);
}

static size_t arrow_count(const Type *type)
{
    return type->kind == TYPE_FUNCTION ? 1 + arrow_count(type->parts.items[1]) : 0;
}

/* A function's shape holds this many parts before its arguments. */
static size_t held_count(const Expr *code)
{
    return code->kind == EXPR_LAMBDA ? code->lambda.captures.count : code->kind == EXPR_TAG;
}

static size_t arity(const Expr *code)
{
    if (code->kind == EXPR_LAMBDA)
        return code->lambda.parameters.count;
    const OperatorInfo *owner = operator_kind_info(code->kind == EXPR_TAG ? code->tag.origin->kind : OPERATOR_HOLE);
    /* The result of these is the event, even if it is a function. */
    size_t most = owner->values == VALUES_MAPPED && !code->tag.piece                         ? 1
                  : owner->values == VALUES_ACCUMULATED && owner->state == STATE_ACCUMULATOR ? 2
                                                                                             : SIZE_MAX;
    return arrow_count(code->type) < most ? arrow_count(code->type) : most;
}

static bool is_active(const Estimator *estimator, const Global *global)
{
    vector_each (active, estimator->active)
        if (*active == global && global->is_recursive)
            return true;
    return estimator->active.count >= CALL_DEPTH_LIMIT;
}

static const Shape *run_global(Estimator *estimator, Global *global, const Shape *const *arguments, size_t count)
{
    vector_push(estimator->pool.arena, &estimator->active, global);
    const Shape *function = run(estimator, global_body(estimator->program, global), NULL);
    const Shape *result = estimate_call(estimator, function, arguments, count, type_result(global->type, count));
    estimator->active.count--;
    return result;
}

/* A guess: the body runs once for each item of the longest list that it is given, and any list or text that it
 * makes is as long as those. An empty one is just where a result will build up. */
static const Shape *run_recursive(Estimator *estimator, Global *global, const Shape *const *arguments, size_t count)
{
    const Shape *general[count + 1];
    for (size_t index = 0; index < count; index++)
        general[index] = shape_forget(&estimator->pool, arguments[index]);
    double longest = longest_collection(arguments, count), times = longest > 0 ? longest : GUESSED_ITERATIONS;
    Work before = work_take(estimator, work_guess(RECURSIVE_CALL_SECONDS));
    const Shape *result = shape_forget(&estimator->pool, run_global(estimator, global, general, count));
    Work once = work_take(estimator, before);
    work_add(&estimator->tally.work, once, fmax(times, 1));
    estimator->tally.has_guessed_odds = true;
    double text = 0;
    for (size_t index = 0; index < count; index++)
        text = arguments[index]->kind == SHAPE_TEXT ? fmax(text, arguments[index]->number) : text;
    result = shape_with_length(&estimator->pool, result, SHAPE_TEXT, text > 0 ? text : GUESSED_TEXT_BYTES);
    return shape_with_length(&estimator->pool, result, SHAPE_LIST, times);
}

static const Shape *call_global(Estimator *estimator, Global *global, const Shape *const *arguments, size_t count)
{
    if (is_active(estimator, global))
        return shape_of_type(&estimator->pool, type_result(global->type, count));
    const Shape *result = global->is_library ? estimate_library(estimator, global, arguments, count) : NULL;
    if (result)
        return result;
    return (global->is_recursive ? run_recursive : run_global)(estimator, global, arguments, count);
}

/* `parts` are what the function holds, and then all of its arguments. */
static const Shape *enter(Estimator *estimator, const Expr *code, const Shape *const *parts)
{
    const Shape *const *arguments = parts + held_count(code);
    size_t count = arity(code);
    if (code->kind == EXPR_LAMBDA) {
        Scope captures[held_count(code) + 1], parameters[count + 1];
        const Scope *scope = bind(code->lambda.captures, parts, captures, NULL);
        return run(estimator, code->lambda.body, bind(code->lambda.parameters, arguments, parameters, scope));
    }
    Tally before = estimator->tally;
    estimator->tally = (Tally){.demands = before.demands};
    const Shape *inside = code->kind == EXPR_GLOBAL
                              ? call_global(estimator, code->global, arguments, count)
                              : estimate_call(estimator, parts[0], arguments, count, type_result(code->type, count));
    const Shape *result = subject_answer(estimator, code, inside);
    work_add(&estimator->tally.work, before.work, 1);
    estimator->tally.has_guessed_odds |= before.has_guessed_odds;
    return result;
}

const Shape *estimate_call(Estimator *estimator, const Shape *function, const Shape *const *arguments, size_t count,
                           const Type *result)
{
    if (count == 0)
        return function;
    if (function->kind != SHAPE_FUNCTION)
        return shape_of_type(&estimator->pool, result);
    size_t wanted = held_count(function->code) + arity(function->code) - function->count;
    size_t taken = count < wanted ? count : wanted;
    const Shape *parts[function->count + taken + 1];
    memcpy(parts, function->parts, function->count * sizeof *parts);
    memcpy(parts + function->count, arguments, taken * sizeof *parts);
    if (taken < wanted)
        return shape_function(&estimator->pool, function->code, parts, function->count + taken);
    return estimate_call(estimator, enter(estimator, function->code, parts), arguments + taken, count - taken, result);
}

/* A constant is worked out once, so it costs nothing for each event. */
static const Shape *run_constant(Estimator *estimator, Global *global)
{
    const Shape *shape = table_get_pointer(&estimator->constants, global);
    if (!shape) {
        Tally before = estimator->tally;
        shape = call_global(estimator, global, NULL, 0);
        estimator->tally = before;
        table_put_pointer(estimator->pool.arena, &estimator->constants, global, shape);
    }
    return shape;
}

static const Shape *run_lambda(Estimator *estimator, const Expr *expr, const Scope *scope)
{
    LocalList captures = expr->lambda.captures;
    const Shape *parts[captures.count + 1];
    for (size_t index = 0; index < captures.count; index++)
        parts[index] = look_up(estimator, captures.items[index], scope);
    return shape_function(&estimator->pool, expr, parts, captures.count);
}

static const Shape *run_arm(Estimator *estimator, const Expr *match, const Shape *subject, size_t tag,
                            const Scope *scope)
{
    vector_each (arm, match->match.arms) {
        if (arm->tag != tag)
            continue;
        Scope fields[arm->fields.count + 1];
        bool is_known = subject->kind == SHAPE_CHOICE; /* Otherwise the fields are what their types suggest. */
        return run(estimator, arm->body,
                   is_known ? bind(arm->fields, subject->parts[tag]->parts, fields, scope) : scope);
    }
    return run(estimator, match->match.otherwise, scope);
}

/* `if test then xs else []`, which drops no items for testing that there are some. */
static bool keeps_or_empties(const Expr *match)
{
    ArmList arms = match->match.arms;
    return type_has_role(match->match.subject->type, DATA_BOOL) && arms.count == 2 &&
           arms.items[TAG_TRUE].body->kind == EXPR_LOCAL && arms.items[TAG_FALSE].body->kind == EXPR_LIST &&
           arms.items[TAG_FALSE].body->items.count == 0;
}

static const Shape *run_subject(Estimator *estimator, const Expr *match, const Scope *scope)
{
    bool assumed = estimator->assumes_items;
    estimator->assumes_items |= keeps_or_empties(match);
    const Shape *subject = run(estimator, match->match.subject, scope);
    estimator->assumes_items = assumed;
    return subject;
}

static const Shape *run_case(Estimator *estimator, const Expr *expr, const Scope *scope)
{
    const Shape *subject = run_subject(estimator, expr, scope), *result = NULL;
    size_t count = expr->match.subject->type->constructors.count;
    Work before = work_take(estimator, (Work){0}), arms = {0};
    double covered = 0, longest = 0;
    for (size_t tag = 0; tag < count; tag++) {
        double odds = subject->kind == SHAPE_CHOICE ? subject->parts[tag]->number : 1.0 / (double)count;
        if (odds <= 0)
            continue;
        const Shape *shape = run_arm(estimator, expr, subject, tag, scope);
        Work work = work_take(estimator, (Work){0});
        work_add(&arms, work, odds);
        longest = fmax(longest, work.longest);
        covered += odds;
        result = result ? shape_mix(&estimator->pool, shape, result, odds / covered) : shape;
    }
    arms.longest = longest;
    estimator->tally.work = before;
    work_add(&estimator->tally.work, arms, 1);
    return result ? result : shape_of_type(&estimator->pool, expr->type);
}

static const Shape *run_list(Estimator *estimator, const Expr *expr, const Scope *scope)
{
    const Shape *item = shape_of_type(&estimator->pool, expr->type->parts.items[0]);
    for (size_t index = 0; index < expr->items.count; index++) {
        const Shape *next = run(estimator, expr->items.items[index], scope);
        next = next->kind == SHAPE_COUNT ? shape_atom(&estimator->pool, next->bytes) : next;
        item = shape_mix(&estimator->pool, next, item, 1.0 / (double)(index + 1));
    }
    return shape_sequence(&estimator->pool, SHAPE_LIST, (double)expr->items.count, item);
}

/* A call, a primitive or a constructor. */
static const Shape *run_combination(Estimator *estimator, const Expr *expr, ExprList terms, const Scope *scope)
{
    const Shape *shapes[terms.count + 1];
    run_all(estimator, terms, scope, shapes);
    if (expr->kind == EXPR_APPLY)
        return estimate_call(estimator, run(estimator, expr->apply.function, scope), shapes, terms.count, expr->type);
    if (expr->kind == EXPR_PRIMITIVE)
        return estimate_primitive(estimator, expr, shapes);
    return shape_construct(&estimator->pool, expr->type, expr->construct.tag, shapes, terms.count);
}

static const Shape *run(Estimator *estimator, const Expr *expr, const Scope *scope)
{
    ShapePool *pool = &estimator->pool;
    if (estimator->fuel == 0)
        return shape_of_type(pool, expr->type);
    estimator->fuel--;
    switch (expr->kind) {
    case EXPR_INT:
        return shape_count(pool, (double)expr->integer);
    case EXPR_FLOAT:
        break;
    case EXPR_TEXT:
        return shape_with_length(pool, shape_of_type(pool, expr->type), SHAPE_TEXT, (double)expr->text.size);
    case EXPR_LOCAL:
        return look_up(estimator, expr->local, scope);
    case EXPR_GLOBAL:
        return arity(expr) > 0 ? shape_function(pool, expr, NULL, 0) : run_constant(estimator, expr->global);
    case EXPR_LAMBDA:
        return run_lambda(estimator, expr, scope);
    case EXPR_APPLY:
        return run_combination(estimator, expr, expr->apply.arguments, scope);
    case EXPR_PRIMITIVE:
        return run_combination(estimator, expr, expr->primitive.operands, scope);
    case EXPR_CONSTRUCT:
        return run_combination(estimator, expr, expr->construct.fields, scope);
    case EXPR_LET:
        return run(estimator, expr->let.body, &(Scope){expr->let.local, run(estimator, expr->let.value, scope), scope});
    case EXPR_FIELD: {
        const Shape *of = run(estimator, expr->field.of, scope);
        return of->kind == SHAPE_PRODUCT && expr->field.index < of->count ? of->parts[expr->field.index]
                                                                          : shape_of_type(pool, expr->type);
    }
    case EXPR_CASE:
        return run_case(estimator, expr, scope);
    case EXPR_LIST:
        return run_list(estimator, expr, scope);
    case EXPR_TAG: {
        const Shape *inside = run(estimator, expr->tag.term, scope);
        return arity(expr) > 0 ? shape_function(pool, expr, &inside, 1) : inside;
    }
    }
    return shape_of_type(pool, expr->type);
}

const Shape *estimate_term(Estimator *estimator, const Expr *closed)
{
    return run(estimator, closed, NULL);
}
