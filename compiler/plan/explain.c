#include "compiler/plan/explain.h"

#include <string.h>

#include "compiler/base/text.h"
#include "compiler/catalog/quantity.h"
#include "compiler/plan/scaling.h"

typedef struct {
    const char *text;
    double size; /* The factor by which it changes a number. */
} Remedy;

typedef VECTOR(Remedy) RemedyList;

const char *strings_join(Arena *arena, StringList strings, const char *separator)
{
    Text text = {.arena = arena};
    vector_each (string, strings)
        text_format(&text, "%s%s", string == strings.items ? "" : separator, *string);
    return text_string(&text);
}

void strings_add_once(Arena *arena, StringList *strings, const char *string)
{
    vector_each (known, *strings)
        if (strcmp(*known, string) == 0)
            return;
    vector_push(arena, strings, string);
}

static const char *show_limit(Arena *arena, Limit limit, double value)
{
    static const Quantity quantities[LIMIT_COUNT] = {QUANTITY_SHARE, QUANTITY_BANDWIDTH, QUANTITY_SIZE, QUANTITY_TIME,
                                                     QUANTITY_SIZE};
    return quantity_show(arena, quantities[limit], value);
}

static const char *link_name(Arena *arena, const ResolvedPlan *resolved, size_t index)
{
    const PlannedLink *link = &resolved->links.items[index];
    return arena_format(arena, "the link %s -> %s", resolved->nodes.items[link->from].name,
                        resolved->nodes.items[link->to].name);
}

const char *breach_describe(Arena *arena, const ResolvedPlan *resolved, const Breach *breach)
{
    const char *value = show_limit(arena, breach->limit, quantity_round_up(breach->value));
    const char *most = show_limit(arena, breach->limit, breach->most);
    if (breach->limit == LIMIT_LATENCY)
        return arena_format(arena, "the latency is %s, over the limit of %s", value, most);
    const char *subject = breach->limit == LIMIT_BANDWIDTH ? link_name(arena, resolved, breach->index)
                                                           : resolved->nodes.items[breach->index].name;
    return arena_format(arena, "the %s of %s is %s, over the limit of %s", limit_names[breach->limit], subject, value,
                        most);
}

const char *breaches_describe(Arena *arena, const ResolvedPlan *resolved)
{
    StringList parts = {0};
    vector_each (breach, resolved->breaches)
        vector_push(arena, &parts, breach_describe(arena, resolved, breach));
    return strings_join(arena, parts, "; ");
}

/* One number may be the limit of several nodes or links, and must then be raised for the worst of them. */
static const void *setting_of(const ResolvedPlan *resolved, const Breach *breach)
{
    if (breach->limit == LIMIT_BANDWIDTH) {
        const LinkSpec *link = resolved->links.items[breach->index].spec;
        return is_set(link->bandwidth) ? link : NULL;
    }
    bool is_own = breach->limit == LIMIT_MEMORY || breach->limit == LIMIT_FLASH ||
                  (breach->limit == LIMIT_UTILISATION && breach->value > 1);
    return is_own ? resolved->nodes.items[breach->index].spec : NULL;
}

static bool is_worst(const ResolvedPlan *resolved, const Breach *breach)
{
    vector_each (other, resolved->breaches)
        if (other->limit == breach->limit && setting_of(resolved, other) == setting_of(resolved, breach) &&
            other->value > breach->value)
            return false;
    return true;
}

static const char *mend(const Planner *planner, const ResolvedPlan *resolved, const Breach *breach)
{
    Arena *arena = planner->arena;
    const char *value = show_limit(arena, breach->limit, quantity_round_up(breach->value));
    if (!setting_of(resolved, breach))
        return arena_format(arena, "raise max_%s to %s", limit_names[breach->limit], value);
    if (breach->limit == LIMIT_BANDWIDTH)
        return arena_format(arena, "raise the bandwidth of %s to %s", link_name(arena, resolved, breach->index), value);
    const NodeSpec *node = resolved->nodes.items[breach->index].spec;
    if (breach->limit != LIMIT_UTILISATION)
        return arena_format(arena, "raise the %s of %s to %s", limit_names[breach->limit], node->name, value);
    if (node->clock > 0)
        return arena_format(arena, "raise the clock of %s to %g MHz", node->name,
                            quantity_round_up(node->clock * breach->value / breach->most) / 1e6);
    const char *speed =
        quantity_show(arena, QUANTITY_NUMBER, quantity_round_up(node->speed * breach->value / breach->most));
    return planner->catalog->nodes.count > 0 ? arena_format(arena, "raise the speed of %s to %s", node->name, speed)
                                             : arena_format(arena, "use nodes of speed %s", speed);
}

static Remedy remedy_for(const Planner *planner, const ResolvedPlan *resolved)
{
    StringList parts = {0};
    double size = 1;
    vector_each (breach, resolved->breaches) {
        if (is_worst(resolved, breach))
            strings_add_once(planner->arena, &parts, mend(planner, resolved, breach));
        size *= breach->value / breach->most;
    }
    return (Remedy){strings_join(planner->arena, parts, " and "), size};
}

static bool has_limit(const Planner *planner, Limit limit)
{
    const Catalog *catalog = planner->catalog;
    bool is_limited[LIMIT_COUNT] = {true,
                                    isfinite(set_or(catalog->link_defaults.bandwidth, catalog->require.bandwidth)),
                                    false, isfinite(catalog->require.latency), false};
    vector_each (link, catalog->links)
        is_limited[LIMIT_BANDWIDTH] |= is_set(link->bandwidth);
    vector_each (node, catalog->nodes) {
        is_limited[LIMIT_MEMORY] |= isfinite(node->memory);
        is_limited[LIMIT_FLASH] |= isfinite(node->flash);
    }
    return is_limited[limit];
}

typedef VECTOR(const ResolvedPlan *) ResolvedPlanList;

/* For each kind of limit, the nearest plan that breaks no other kind; if there is none, the nearest of all. */
static ResolvedPlanList near_misses(Planner *planner, ProblemList problems, const Plan *nearest)
{
    ResolvedPlanList misses = {0};
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (!has_limit(planner, limit))
            continue;
        Outcome outcome =
            search_plans(planner->arena, problems, (SearchOptions){1, false, EXPLAINING_EFFORT, limit, false});
        if (outcome.plans.count == 0)
            continue;
        const ResolvedPlan *resolved = resolved_plan_make(planner->program, planner->model, outcome.plans.items);
        bool is_alone = resolved->breaches.count > 0;
        vector_each (breach, resolved->breaches)
            is_alone &= breach->limit == limit;
        if (is_alone)
            vector_push(planner->arena, &misses, resolved);
    }
    if (misses.count == 0)
        vector_push(planner->arena, &misses, resolved_plan_make(planner->program, planner->model, nearest));
    return misses;
}

static bool is_viable_with(Planner *planner, RewriteOptions rules)
{
    Variants variants;
    ProblemList problems = planner_problems(planner, rules, &variants);
    Outcome outcome =
        search_plans(planner->arena, problems, (SearchOptions){1, false, EXPLAINING_EFFORT, LIMIT_COUNT, false});
    return outcome_is_viable(&outcome);
}

static bool is_viable_allowing(Planner *planner, RuleClasses more)
{
    return is_viable_with(
        planner, (RewriteOptions){planner->options.depth, .allowed = planner->catalog->require.allowed | more});
}

static const char *advice_to_allow(Arena *arena, RuleClasses classes)
{
    static const char *const names[] = {NULL, RULE_CLASS_NAMES};
    const char *advice = NULL;
    for (RuleClass each = RULE_REORDER; each < RULE_CLASS_COUNT; each++)
        if (classes & 1U << each)
            advice = arena_format(arena, advice ? "%s and %s" : "%s %s", advice ? advice : "allow", names[each]);
    return advice;
}

/* Each class that is enough alone; or else some that are enough together, none of them spare. */
static void suggest_classes(Planner *planner, StringList *remedies)
{
    RuleClasses missing = ((1U << RULE_CLASS_COUNT) - (1U << RULE_REORDER)) & ~planner->catalog->require.allowed;
    if (!missing || !is_viable_allowing(planner, missing))
        return;
    size_t before = remedies->count;
    for (RuleClasses one = 1; one <= missing; one <<= 1)
        if ((missing & one) && is_viable_allowing(planner, one))
            vector_push(planner->arena, remedies, advice_to_allow(planner->arena, one));
    if (remedies->count > before)
        return;
    for (RuleClasses one = 1; one <= missing; one <<= 1)
        if ((missing & one) && missing != one && is_viable_allowing(planner, missing & ~one))
            missing &= ~one;
    vector_push(planner->arena, remedies, advice_to_allow(planner->arena, missing));
}

static void suggest_rules(Planner *planner, StringList *remedies)
{
    size_t depth = planner->options.depth;
    if (depth < PLAN_DEFAULT_DEPTH &&
        is_viable_with(planner, (RewriteOptions){PLAN_DEFAULT_DEPTH, .allowed = planner->catalog->require.allowed}))
        vector_push(planner->arena, remedies, depth == 0 ? "let the program be rewritten" : "leave out --depth");
    if (depth > 0)
        suggest_classes(planner, remedies);
}

static StringList find_remedies(Planner *planner)
{
    ResolvedPlanList misses = near_misses(planner, planner->problems, planner->outcome.plans.items);
    RemedyList sorted = {0};
    vector_each (resolved, misses) {
        Remedy remedy = remedy_for(planner, *resolved);
        vector_push(planner->arena, &sorted, remedy);
        size_t index = sorted.count - 1;
        for (; index > 0 && sorted.items[index - 1].size > remedy.size; index--)
            sorted.items[index] = sorted.items[index - 1];
        sorted.items[index] = remedy;
    }
    StringList remedies = {0};
    vector_each (remedy, sorted)
        vector_push(planner->arena, &remedies, remedy->text);
    const char *more_members = scaling_remedy(planner);
    if (more_members)
        vector_push(planner->arena, &remedies, more_members);
    suggest_rules(planner, &remedies);
    return remedies;
}

static StringList find_obstacles(Planner *planner)
{
    StringList obstacles = {0};
    ProblemList written = {planner->problems.items, 1, 1};
    vector_each (plan, planner->outcome.plans)
        if (plan->score.excess == 0 && plan->problem->graph == planner->written)
            return obstacles;
    if (written.items[0]->variant->rules.count > 0) {
        vector_push(planner->arena, &obstacles, "its pins and needs cannot all be met");
        return obstacles;
    }
    Outcome outcome =
        search_plans(planner->arena, written, (SearchOptions){1, false, EXPLAINING_EFFORT, LIMIT_COUNT, false});
    if (outcome_is_viable(&outcome) || outcome.plans.count == 0)
        return obstacles;
    ResolvedPlanList misses = near_misses(planner, written, outcome.plans.items);
    vector_each (resolved, misses)
        strings_add_once(planner->arena, &obstacles, breaches_describe(planner->arena, *resolved));
    return obstacles;
}

PlanList planner_alternatives(Planner *planner, size_t count)
{
    SearchOptions options = {count + 1, false, EXPLAINING_EFFORT, LIMIT_COUNT, true};
    PlanList found = search_plans(planner->arena, planner->searched, options).plans, others = {0};
    const Plan *chosen = planner_choice(planner);
    vector_each (plan, found) {
        bool is_alike = (plan->score.excess == 0) == (chosen->score.excess == 0);
        if (is_alike && others.count < count && score_compare(&plan->score, &chosen->score, OBJECTIVE_COST) != 0)
            vector_push(planner->arena, &others, *plan);
    }
    return others;
}

static const char *warning_for(Arena *arena, const PlanStage *stage)
{
    switch (stage->output->growth) {
    case GROWTH_STATE:
        return arena_format(arena, "the state of `%s` grows without bound; if it has one, give `items`", stage->name);
    case GROWTH_KEYS:
        return arena_format(arena, "the state of `%s` grows without bound if new keys keep coming; if not, give `keys`",
                            stage->name);
    case GROWTH_WINDOW:
        return arena_format(arena, "the window `%s` stays open to the end of the input, so it grows without bound",
                            stage->name);
    case GROWTH_JOIN:
        return arena_format(arena,
                            "the inputs of the join `%s` have unequal rates, so its queue grows without bound, by %s",
                            stage->name, quantity_show(arena, QUANTITY_RATE, stage->output->backlog));
    case GROWTH_WAITING:
        return arena_format(arena, "`%s` has no watermark to go by, so it holds its input until that ends",
                            stage->name);
    default:
        return NULL;
    }
}

StringList guess_names(Arena *arena, unsigned guesses)
{
    static const char *const names[] = {"rate", "selectivity", "service", "keys"};
    StringList list = {0};
    for (size_t bit = 0; bit < COUNT_OF(names); bit++)
        if (guesses >> bit & 1)
            vector_push(arena, &list, names[bit]);
    return list;
}

/* Keys fall on replicas at random, so a few of them fall unevenly. */
static void warn_of_few_keys(Planner *planner, StringList *warnings)
{
    enum { KEYS_FOR_A_REPLICA = 30 };
    ReplicationList stages = scaling_stages(planner->arena, planner_choice(planner)->problem->graph);
    vector_each (stage, stages) {
        double keys = model_load(planner->model, stage->first)->keys;
        if (replication_is_keyed(stage) && keys < (double)(KEYS_FOR_A_REPLICA * stage->count))
            vector_push(planner->arena, warnings,
                        arena_format(planner->arena,
                                     "`%s` has %.0f keys for %zu replicas, so their loads will be uneven",
                                     operator_name(planner->program, stage->first), keys, stage->count));
    }
}

const Explanation *planner_explain(Planner *planner)
{
    if (planner->explanation)
        return planner->explanation;
    Arena *arena = planner->arena;
    Explanation *explanation = arena_new(arena, Explanation);
    const ResolvedPlan *written = resolved_plan_unplaced(planner->program, planner->model, planner->written);
    vector_each (stage, written->stages) {
        if (stage->output->growth != GROWTH_NONE)
            vector_push(arena, &explanation->warnings, warning_for(arena, stage));
        if (stage->guesses)
            vector_push(arena, &explanation->guesses,
                        arena_format(arena, "%s (%s)", stage->name,
                                     strings_join(arena, guess_names(arena, stage->guesses), ", ")));
    }
    warn_of_few_keys(planner, &explanation->warnings);
    explanation->obstacles = find_obstacles(planner);
    if (!outcome_is_viable(&planner->outcome))
        explanation->remedies = find_remedies(planner);
    planner->explanation = explanation;
    return explanation;
}
