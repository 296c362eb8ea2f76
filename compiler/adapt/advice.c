#include "compiler/adapt/advice.h"

#include "compiler/adapt/carry.h"
#include "compiler/report/report.h"

enum { PLANS_TRIED = 100 }; /* Of one variant, for one that can take the state. */

static const double WORTH_MOVING = 0.9;

typedef struct {
    const RunningPlan *running;
    const Figures *figures;
    Fingerprints prints;
} Adviser;

/* The objective by which it is worth moving to, or OBJECTIVE_COUNT. They break ties in the planner's order, but a
 * latency that nobody asked for is not worth a pause. */
static Objective gain_over(const Score *score, const Score *running, Objective first)
{
    const Objective order[] = {first, OBJECTIVE_COST, OBJECTIVE_BANDWIDTH, OBJECTIVE_ENERGY};
    for (size_t index = 0; index < COUNT_OF(order); index++) {
        double new = score->objectives[order[index]], old = running->objectives[order[index]];
        if (new < old * WORTH_MOVING)
            return order[index];
        if ((float)new > (float)old)
            break;
    }
    return OBJECTIVE_COUNT;
}

static bool improves_on(const Adviser *adviser, const Plan *plan, const Plan *other)
{
    Objective first = adviser->figures->planner->catalog->require.objective;
    return plan->score.excess == 0 &&
           (other->score.excess > 0 || gain_over(&plan->score, &other->score, first) != OBJECTIVE_COUNT);
}

/* The best of a variant's plans that can take the state, as the catalog's `plan` would list them; or NULL. */
static const RunningPlan *best_of_form(Adviser *adviser, const Graph *variant)
{
    Planner *planner = arena_copy(adviser->figures->planner->arena, adviser->figures->planner, sizeof *planner);
    planner_search_form(planner, fingerprint_form(&adviser->prints, variant));
    const PlanList *plans = &planner->outcome.plans;
    for (size_t index = 0; index < plans->count && index < PLANS_TRIED; index++) {
        if (!improves_on(adviser, &plans->items[index], adviser->figures->in_use->plan))
            continue;
        const RunningPlan *running_plan = running_plan_make(planner, &plans->items[index]);
        if (!carry_between(&adviser->prints, adviser->running, running_plan).obstacle)
            return running_plan;
    }
    return NULL;
}

/* Among those whose states are the running variant's. */
static const Graph *best_variant(Adviser *adviser)
{
    Planner planner = *adviser->figures->planner;
    const Graph *running = adviser->running->plan->problem->variant->graph;
    ProblemList problems = {0};
    vector_each (problem, planner.problems)
        if (!carry_obstacle(&adviser->prints, running, (*problem)->graph))
            vector_push(planner.arena, &problems, *problem);
    planner_search_among(&planner, problems);
    return planner.outcome.plans.count > 0 ? planner.outcome.plans.items[0].problem->variant->graph : running;
}

static const char *forgone(Adviser *adviser, const Plan *taken)
{
    Planner *planner = adviser->figures->planner;
    const Plan *best = planner->outcome.plans.items;
    if (!improves_on(adviser, best, taken))
        return NULL;
    const char *obstacle = carry_between(&adviser->prints, adviser->running, running_plan_make(planner, best)).obstacle;
    const char *rules = strings_join(planner->arena, plan_rules(planner->arena, best), ", ");
    return obstacle ? arena_format(planner->arena, "a fresh start could have %s (%s), but %s",
                                   plan_summary(planner, best), *rules ? rules : "as written", obstacle)
                    : NULL;
}

static const char *reason_for(const Adviser *adviser, const RunningPlan *better)
{
    Planner *planner = adviser->figures->planner;
    const ResolvedPlan *in_use = adviser->figures->in_use;
    if (in_use->breaches.count > 0)
        return breaches_describe(planner->arena, in_use);
    if (!better)
        return "the running plan is within its limits, and none that can take its state gains a tenth";
    Objective gain = gain_over(&better->plan->score, &in_use->plan->score, planner->catalog->require.objective);
    return arena_format(planner->arena, "another plan saves %.0f%% of the %s",
                        100 - 100 * better->plan->score.objectives[gain] / in_use->plan->score.objectives[gain],
                        objective_names[gain]);
}

Advice advice_give(const RunningPlan *running, const Figures *figures)
{
    Planner *planner = figures->planner;
    Adviser adviser = {running, figures, {.program = planner->program}};
    if (plan_search(planner) != PLAN_OK)
        return (Advice){.reason = reason_for(&adviser, NULL)};
    const RunningPlan *better = best_of_form(&adviser, best_variant(&adviser));
    better = better ? better : best_of_form(&adviser, running->plan->problem->variant->graph);
    Advice advice = {better, .reason = reason_for(&adviser, better),
                     .forgone = forgone(&adviser, better ? better->plan : figures->in_use->plan)};
    if (!better)
        return advice;
    advice.moves = carry_describe(&adviser.prints, running, better);
    advice.catalog =
        arena_format(planner->arena,
                     "# Measured on running nodes; and the plan that can take over their state.\n"
                     "%splan: { form: \"%s\", rank: %td }\n",
                     figures->catalog, fingerprint_form(&adviser.prints, better->plan->problem->variant->graph),
                     better->plan - better->planner->outcome.plans.items + 1);
    return advice;
}

const RunningPlan *advice_follow(const RunningPlan *running, const Source *catalog)
{
    Planner *planner = planner_amend(running->planner, catalog);
    PlanStatus status = planner ? plan_search(planner) : PLAN_ERROR;
    if (status == PLAN_NOT_VIABLE)
        report_error(running->planner->program->context, (Span){0}, "%s gives no viable plan with these catalogs",
                     catalog->path);
    return status == PLAN_OK ? running_plan_make(planner, planner_choice(planner)) : NULL;
}
