#include "compiler/adapt/keep.h"

#include <string.h>

#include "compiler/adapt/stored.h"
#include "compiler/graph/lineage.h"
#include "compiler/plan/explain.h"
#include "compiler/plan/recorded.h"
#include "compiler/report/report.h"

enum { PLANS_TRIED = 20 }; /* Of each variant that has the states of a checkpoint. */

static bool same_listing(const ResolvedPlan *first, const ResolvedPlan *second)
{
    if (first->plan->problem->variant->graph != second->plan->problem->variant->graph ||
        first->stages.count != second->stages.count)
        return false;
    for (size_t i = 0; i < first->stages.count; i++)
        if (first->nodes.items[first->stages.items[i].node].name !=
            second->nodes.items[second->stages.items[i].node].name)
            return false;
    return true;
}

static PlanStatus take(Planner *planner, PlanStatus status, const Plan *plan, const char *folder)
{
    Context *context = planner->program->context;
    const ResolvedPlan *kept = resolved_plan_make(planner->program, planner->model, plan);
    const Plan *best = status == PLAN_OK ? planner_choice(planner) : NULL;
    if (best && same_listing(kept, resolved_plan_make(planner->program, planner->model, best)))
        return status;
    Diagnostic *warning =
        report_warning(context, (Span){0}, "kept the plan that %s has, so that its nodes can carry on: %s", folder,
                       plan_summary(planner, plan));
    if (kept->breaches.count > 0)
        report_note(context, warning, (Span){0}, "by the estimates, %s", breaches_describe(planner->arena, kept));
    if (best)
        report_hint(context, warning,
                    "`--fresh-plan` takes the planner's choice instead (%s); `sio state check` shows what that loses",
                    plan_summary(planner, best));
    planner->kept = plan;
    return PLAN_OK;
}

/* If the recorded plan was not found, as after an operator is added, there are only the rules to go by. */
static bool differs(Planner *planner, RecordedPlan recorded)
{
    const Plan *best = planner_choice(planner);
    if (recorded.plan)
        return !same_listing(resolved_plan_make(planner->program, planner->model, recorded.plan),
                             resolved_plan_make(planner->program, planner->model, best));
    return strcmp(strings_join(planner->arena, recorded.rules, " "),
                  strings_join(planner->arena, plan_rules(planner->arena, best), " ")) != 0;
}

/* A plan that now breaks a limit is kept if nothing but sio has changed, since it is running as it always has. */
static PlanStatus keep_recorded(Planner *planner, PlanStatus status, const char *folder, RecordedPlan recorded,
                                bool is_required)
{
    Context *context = planner->program->context;
    bool is_unchanged = recorded.is_of_catalog && recorded.is_of_program;
    bool is_replanned = !is_required && recorded.has_inputs && !recorded.is_of_catalog;
    if (recorded.plan && !is_replanned &&
        (recorded.plan->score.excess == 0 || is_required || is_unchanged || !recorded.has_inputs))
        return take(planner, status, recorded.plan, folder);
    if (is_required || is_unchanged) {
        report_hint(context, report_error(context, (Span){0}, "the plan in %s/plan.json cannot be made again", folder),
                    "`--fresh-plan` takes the planner's choice; `sio state check` shows what that loses");
        return PLAN_ERROR;
    }
    if (status == PLAN_OK && differs(planner, recorded))
        report_hint(context, report_warning(context, (Span){0}, "this is not the plan that %s had", folder),
                    "if its nodes are running, `sio state check` shows what the new ones would keep, and `--keep` with "
                    "their state folder looks for a plan that keeps it all");
    return status;
}

/* Checkpoints */

typedef struct {
    Planner *planner;
    VECTOR(SioCheckpoint *) checkpoints; /* One for each node. The devices of a fleet are alike. */
} Stores;

static bool has_node(const Stores *stores, const char *name)
{
    vector_each (checkpoint, stores->checkpoints)
        if (strcmp(stored_node_name(*checkpoint), name) == 0)
            return true;
    return false;
}

static void read_stores(Stores *stores, const char *folder)
{
    Arena *arena = stores->planner->arena;
    StringList folders = stored_folders(arena, folder);
    vector_each (each, folders) {
        SioCheckpoint *checkpoint = arena_new(arena, SioCheckpoint);
        if (stored_read(arena, *each, SIO_CHECKPOINT, checkpoint) || has_node(stores, stored_node_name(checkpoint)))
            sio_checkpoint_release(checkpoint);
        else
            vector_push(arena, &stores->checkpoints, checkpoint);
    }
}

/* How many nodes would not start on their checkpoints without a flag. */
static size_t count_refusals(const Stores *stores, const Plan *plan)
{
    const RunningPlan *running_plan = running_plan_make(stores->planner, plan);
    size_t count = 0;
    vector_each (checkpoint, stores->checkpoints) {
        size_t node = stored_node(running_plan, *checkpoint);
        count += node == SIZE_MAX || stored_judge(running_plan, node, *checkpoint, NULL).needs_consent;
    }
    return count;
}

static size_t count_states(const Graph *graph)
{
    size_t count = 0;
    vector_each (vertex, graph->vertices)
        count += operator_has_state(vertex->op);
    return count;
}

/* A checkpoint does not say where the operators without state were. But the plan that wrote it was once the best, so
 * it is likely to be among the best of those with as many states. */
static const Plan *best_with_states(const Stores *stores, size_t count)
{
    Planner planner = *stores->planner;
    ProblemList problems = {0};
    vector_each (problem, planner.problems)
        if (count_states((*problem)->graph) == count)
            vector_push(planner.arena, &problems, *problem);
    planner.options.choice = PLANS_TRIED;
    planner_search_among(&planner, problems);
    for (size_t index = 0; index < planner.outcome.plans.count && index < PLANS_TRIED; index++)
        if (count_refusals(stores, &planner.outcome.plans.items[index]) == 0)
            return &planner.outcome.plans.items[index];
    return NULL;
}

static const Plan *find_stored(const Stores *stores)
{
    Table tried = {0};
    vector_each (problem, stores->planner->problems) {
        size_t count = count_states((*problem)->graph);
        const Plan *plan = table_get(&tried, &count, sizeof count) ? NULL : best_with_states(stores, count);
        if (plan)
            return plan;
        table_put(stores->planner->arena, &tried, &count, sizeof count, *problem);
    }
    return NULL;
}

static PlanStatus keep_stored(const Stores *stores, PlanStatus status, const char *folder, bool is_required)
{
    Planner *planner = stores->planner;
    if (stores->checkpoints.count > 0 && status == PLAN_OK && count_refusals(stores, planner_choice(planner)) == 0)
        return status;
    const Plan *plan = stores->checkpoints.count > 0 ? find_stored(stores) : NULL;
    if (plan)
        return take(planner, status, plan, folder);
    if (is_required)
        report_error(planner->program->context, (Span){0},
                     stores->checkpoints.count > 0 ? "no plan was found that can carry on from the state in %s"
                                                   : "%s has neither a plan.json nor a checkpoint",
                     folder);
    return is_required ? PLAN_ERROR : status;
}

PlanStatus keep_running_plan(Planner *planner, PlanStatus status, const char *folder, bool is_required)
{
    RecordedPlan recorded;
    if ((status != PLAN_OK && status != PLAN_NOT_VIABLE) || planner->network->is_lone)
        return status;
    if (recorded_plan_read(planner, arena_format(planner->arena, "%s/plan.json", folder), &recorded))
        return keep_recorded(planner, status, folder, recorded, is_required);
    Stores stores = {planner, {0}};
    read_stores(&stores, folder);
    status = keep_stored(&stores, status, folder, is_required);
    vector_each (checkpoint, stores.checkpoints)
        sio_checkpoint_release(*checkpoint);
    return status;
}
