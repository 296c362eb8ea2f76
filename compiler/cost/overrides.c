/* Applies the catalog to calls. A subject is what estimates are about: an argument of a written operator, or a named
 * function. The graph as written is costed first, and what each subject's code does there is kept, so that no rule
 * changes a guess by moving the code or cutting it into pieces. */
#include "compiler/cost/abstract_eval.h"

typedef struct {
    const Estimate *estimate; /* Never NULL. */
    double selectivity;       /* Given, or guessed once and for all; unset if the result is no verdict. */
    double code_selectivity, code_seconds;
    double envelope;
} Subject;

/* How things stand after the first steps of a subject that was split. */
typedef struct {
    double code_reach, reach; /* The share of events that get this far, by the code and by the estimates. */
    double spent;             /* The share of the whole's time. */
} Milestone;

static ArgumentRole role_of(const Expr *tag)
{
    return operator_kind_info(tag->tag.origin->kind)->roles[tag->tag.argument];
}

/* Whether the result of this function decides which values its operator keeps. */
static bool is_test(const Expr *tag)
{
    return role_of(tag) == ROLE_TEST || role_of(tag) == ROLE_STATE_TEST ||
           operator_kind_info(tag->tag.origin->kind)->values == VALUES_MAPPED_MAYBE;
}

/* An operator's service time and selectivity belong to its last function. Its other functions then cost nothing. */
static bool is_main_argument(const Expr *tag)
{
    const ArgumentRole *roles = operator_kind_info(tag->tag.origin->kind)->roles;
    for (size_t later = tag->tag.argument + 1; later < MOST_ARGUMENTS; later++)
        if (role_is_function(roles[later]))
            return false;
    return true;
}

static const Estimate *estimate_of(const Estimator *estimator, const Expr *whole)
{
    if (whole->kind == EXPR_GLOBAL)
        return table_get_pointer(&estimator->bindings->functions, whole->global);
    return binding_estimate(estimator->bindings, whole->tag.origin);
}

/* NULL if there is nothing to say but what the code does. */
static const Subject *find_subject(Estimator *estimator, const Expr *whole, const Shape *inside)
{
    const Estimate *estimate = estimate_of(estimator, whole);
    bool is_tag = whole->kind == EXPR_TAG;
    bool is_anchored = is_tag && is_test(whole);
    if ((!estimate && !is_anchored) || (is_tag && !operator_kind_has(whole->tag.origin->kind, TRAIT_COST_IN_TAGS)))
        return NULL;
    Arena *arena = estimator->pool.arena;
    uintptr_t key[] = {is_tag ? (uintptr_t)whole->tag.origin : (uintptr_t)whole->global,
                       is_tag ? whole->tag.argument : 0};
    Subject *subject = table_get(&estimator->subjects, key, sizeof key);
    if (subject)
        return subject;
    Estimate own = estimate ? *estimate : estimate_empty();
    if (is_tag && !is_main_argument(whole))
        own.service = is_set(own.service) ? 0 : NAN;
    if (is_tag && (!is_main_argument(whole) || role_of(whole) == ROLE_EVENT_TIME)) {
        own.selectivity = own.size = NAN;
        own.fields.count = 0;
    }
    subject = arena_new(arena, Subject);
    *subject = (Subject){.estimate = arena_copy(arena, &own, sizeof own),
                         .selectivity = set_or(own.selectivity, is_anchored ? shape_odds(inside) : NAN),
                         .code_selectivity = shape_odds(inside),
                         .code_seconds = estimator->tally.work.mean,
                         .envelope = estimator->envelope};
    table_put(arena, &estimator->subjects, key, sizeof key, subject);
    return subject;
}

static Milestone *milestone_at(Estimator *estimator, const Subject *subject, size_t step, size_t count)
{
    uintptr_t key[] = {(uintptr_t)subject, step, count};
    Milestone *milestone = table_get(&estimator->milestones, key, sizeof key);
    if (!milestone) {
        milestone = arena_new(estimator->pool.arena, Milestone);
        *milestone = step == 0       ? (Milestone){1, 1, 0}
                     : step == count ? (Milestone){subject->code_selectivity, set_or(subject->selectivity, 1), 1}
                                     : (Milestone){NAN, NAN, NAN};
        table_put(estimator->pool.arena, &estimator->milestones, key, sizeof key, milestone);
    }
    return milestone;
}

/* Without estimates, each step is taken to cost the same. */
static Milestone even_milestone(const Subject *subject, size_t step, size_t count)
{
    double share = (double)step / (double)count;
    bool drops = is_set(subject->selectivity);
    return (Milestone){drops ? pow(subject->code_selectivity, share) : 1, drops ? pow(subject->selectivity, share) : 1,
                       share};
}

/* A piece keeps what the catalog says of the functions in it. What is only guessed is scaled to fit the whole. */
static Milestone next_milestone(const Subject *subject, const Piece *piece, Milestone from, const Tally *tally,
                                double odds)
{
    Milestone to = even_milestone(subject, piece->to, piece->count);
    double code = subject->code_selectivity, whole = subject->selectivity, service = subject->estimate->service;
    if (is_set(whole)) {
        to.code_reach = from.code_reach * odds;
        if (code == whole || !tally->has_guessed_odds)
            to.reach = from.reach * odds;
        else if (code > 0 && code < 1 && whole > 0)
            to.reach = from.reach * pow(odds, log(whole) / log(code));
        to.reach = fmax(fmin(to.reach, from.reach), whole);
    }
    if (tally->work.guessed == 0 && service > 0)
        to.spent = from.spent + from.reach * tally->work.mean / service;
    else if (subject->code_seconds > 0)
        to.spent = from.spent + from.code_reach * tally->work.mean / subject->code_seconds;
    to.spent = fmin(to.spent, 1);
    return to;
}

/* Each piece is charged the difference between two milestones, so the pieces add up to exactly the whole. */
static void share_out(Estimator *estimator, const Subject *subject, const Piece *piece, const Shape *inside,
                      double *selectivity, double *service)
{
    Milestone *from = milestone_at(estimator, subject, piece->from, piece->count);
    Milestone *to = milestone_at(estimator, subject, piece->to, piece->count);
    if (!is_set(from->reach))
        *from = even_milestone(subject, piece->from, piece->count);
    if (!is_set(to->reach))
        *to = next_milestone(subject, piece, *from, &estimator->tally, shape_odds(inside));
    if (is_set(*selectivity))
        *selectivity = from->reach > 0 ? to->reach / from->reach : 1;
    *service *= fmax(to->spent - from->spent, 0) / (from->reach > 0 ? from->reach : 1);
}

const Shape *shape_as_estimated(ShapePool *pool, const Shape *shape, const Estimate *estimate, double envelope)
{
    if (is_set(estimate->items))
        shape = shape_with_length(pool, shape, SHAPE_LIST, estimate->items);
    if (is_set(estimate->keys))
        shape = shape_with_length(pool, shape, SHAPE_TABLE, estimate->keys);
    vector_each (field, estimate->fields)
        if (shape->kind == SHAPE_PRODUCT && field->index < shape->count)
            shape = shape_with_part(pool, shape, field->index,
                                    shape_with_bytes(pool, shape->parts[field->index], field->bytes));
    return is_set(estimate->size) ? shape_with_bytes(pool, shape, estimate->size - envelope) : shape;
}

/* Sizes speak of the event that an operator emits, which may be only part of what its function gives. */
static const Shape *with_sizes(ShapePool *pool, const Subject *subject, const Expr *whole, const Shape *result)
{
    ValueFlow values = whole->kind == EXPR_TAG ? operator_kind_info(whole->tag.origin->kind)->values : VALUES_MAPPED;
    if (values == VALUES_MAPPED_WITH_STATE && result->kind == SHAPE_PRODUCT) {
        const Estimate state = {.items = NAN, .keys = subject->estimate->keys, .size = NAN};
        result = shape_with_part(pool, result, 0, shape_as_estimated(pool, result->parts[0], &state, 0));
        return shape_with_part(pool, result, 1,
                               shape_as_estimated(pool, result->parts[1], subject->estimate, subject->envelope));
    }
    if (values == VALUES_MAPPED_MAYBE && result->kind == SHAPE_CHOICE) {
        const Shape *just = result->parts[TAG_JUST];
        const Shape *value = shape_as_estimated(pool, just->parts[0], subject->estimate, subject->envelope);
        return shape_with_part(pool, result, TAG_JUST, shape_with_part(pool, just, 0, value));
    }
    return shape_as_estimated(pool, result, subject->estimate, subject->envelope);
}

/* The arithmetic keeps its share of the work. */
static Work measured(Work guessed, double service)
{
    Work work = {.mean = service, .longest = service};
    for (Arithmetic kind = 0; kind < ARITHMETIC_COUNT && guessed.mean > 0; kind++)
        work.surcharges[kind] = service * guessed.surcharges[kind] / guessed.mean;
    return work;
}

const Shape *subject_answer(Estimator *estimator, const Expr *callee, const Shape *inside)
{
    const Piece *piece = callee->kind == EXPR_TAG ? callee->tag.piece : NULL;
    const Expr *whole = piece ? piece->whole : callee;
    const Subject *subject = find_subject(estimator, whole, inside);
    if (!subject)
        return inside;
    estimator_demand(estimator, estimate_of(estimator, whole));
    double selectivity = subject->selectivity, service = subject->estimate->service;
    if (piece)
        share_out(estimator, subject, piece, inside, &selectivity, &service);
    Work *work = &estimator->tally.work;
    if (is_set(service))
        *work = measured(*work, service);
    if (is_set(subject->estimate->selectivity))
        estimator->tally.has_guessed_odds = false;
    const Shape *result = is_set(selectivity) ? shape_with_odds(&estimator->pool, inside, selectivity) : inside;
    return !piece || piece->to == piece->count ? with_sizes(&estimator->pool, subject, whole, result) : result;
}
