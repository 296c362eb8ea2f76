#include <jansson.h>

#include "compiler/plan/recorded.h"
#include "compiler/plan/scaling.h"
#include "compiler/report/report.h"

enum { PLAN_VERSION = 1, NEAREST_SHOWN = 3, DIGITS = 12 };

/* JSON has no infinity. */
static json_t *number(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && value < 0x1p53 ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *strings(StringList list)
{
    json_t *array = json_array();
    vector_each (string, list)
        json_array_append_new(array, json_string(*string));
    return array;
}

static json_t *stage_json(Arena *arena, const PlanStage *stage)
{
    return json_pack("{ss ss so so so so so so so}", "name", stage->name, "kind", operator_kind_name(stage->op->kind),
                     "rate_in", number(stage->rate_in), "rate_out", number(stage->output->out.rate), "utilisation",
                     number(stage->utilisation), "size", number(stage->output->event_bytes), "queue",
                     number(stage->queue), "memory", number(ceil(stage->memory)), "guessed",
                     strings(guess_names(arena, stage->guesses)));
}

static json_t *nodes_json(Arena *arena, const ResolvedPlan *resolved)
{
    json_t *nodes = json_array();
    for (size_t index = 0; index < resolved->nodes.count; index++) {
        const PlannedNode *node = &resolved->nodes.items[index];
        json_t *operators = json_array();
        vector_each (stage, resolved->stages)
            if (stage->node == index)
                json_array_append_new(operators, stage_json(arena, stage));
        json_array_append_new(nodes,
                              json_pack("{ss so so so so so}", "name", node->name, "speed", number(node->spec->speed),
                                        "utilisation", number(node->utilisation), "waking", number(node->waking),
                                        "memory", number(ceil(node->memory)), "operators", operators));
        if (node->spec->core)
            json_object_set_new(json_array_get(nodes, index), "flash", number(ceil(node->flash)));
        if (node->spec->fleet > 0)
            json_object_set_new(json_array_get(nodes, index), "fleet", number(node->spec->fleet));
    }
    return nodes;
}

static json_t *links_json(const ResolvedPlan *resolved)
{
    json_t *links = json_array();
    vector_each (link, resolved->links)
        json_array_append_new(links, json_pack("{ss ss so so so}", "from", resolved->nodes.items[link->from].name, "to",
                                               resolved->nodes.items[link->to].name, "rate", number(link->rate),
                                               "bandwidth", number(link->bytes), "frames", number(link->frames)));
    return links;
}

static json_t *breach_json(Arena *arena, const ResolvedPlan *resolved, const Breach *breach)
{
    json_t *object = json_pack("{ss so so ss}", "limit", limit_names[breach->limit], "value", number(breach->value),
                               "max", number(breach->most), "message", breach_describe(arena, resolved, breach));
    if (breach->limit == LIMIT_BANDWIDTH) {
        const PlannedLink *link = &resolved->links.items[breach->index];
        json_object_set_new(object, "from", json_string(resolved->nodes.items[link->from].name));
        json_object_set_new(object, "to", json_string(resolved->nodes.items[link->to].name));
    } else if (breach->limit != LIMIT_LATENCY) {
        json_object_set_new(object, "node", json_string(resolved->nodes.items[breach->index].name));
    }
    return object;
}

static json_t *replicas_json(Program *program, ReplicationList stages)
{
    json_t *array = json_array();
    vector_each (stage, stages)
        json_array_append_new(array, json_pack("{ss sI ss ss}", "name", operator_name(program, stage->first), "count",
                                               (json_int_t)stage->count, "pool", stage->pool, "split",
                                               replication_is_keyed(stage) ? "key" : "turn"));
    return array;
}

static json_t *plan_json(Planner *planner, const Plan *plan)
{
    Arena *arena = planner->arena;
    const ResolvedPlan *resolved = resolved_plan_make(planner->program, planner->model, plan);
    const double *objectives = plan->score.objectives;
    json_t *object =
        json_pack("{so so so so so so so}", "cost", number(objectives[OBJECTIVE_COST]), "rules",
                  strings(plan_rules(arena, plan)), "latency", number(objectives[OBJECTIVE_LATENCY]), "bandwidth",
                  number(objectives[OBJECTIVE_BANDWIDTH]), "energy", number(objectives[OBJECTIVE_ENERGY]), "nodes",
                  nodes_json(arena, resolved), "links", links_json(resolved));
    ReplicationList stages = scaling_stages(arena, resolved->graph);
    if (stages.count > 0)
        json_object_set_new(object, "replicas", replicas_json(planner->program, stages));
    if (resolved->breaches.count > 0) {
        json_t *breaks = json_array();
        vector_each (breach, resolved->breaches)
            json_array_append_new(breaks, breach_json(arena, resolved, breach));
        json_object_set_new(object, "breaks", breaks);
    }
    return object;
}

static json_t *plans_json(Planner *planner, const Plan *first, size_t count)
{
    json_t *plans = json_array();
    for (size_t index = 0; index < count; index++)
        json_array_append_new(plans, plan_json(planner, &first[index]));
    return plans;
}

bool report_json(Planner *planner, FILE *file)
{
    const Outcome *outcome = &planner->outcome;
    const Explanation *explanation = planner_explain(planner);
    bool is_viable = planner->kept || outcome_is_viable(outcome), lists_all = planner->options.all && !planner->kept;
    json_t *search = json_pack("{sI sI sI sb sb sb}", "variants", (json_int_t)planner->variants.variants.count, "plans",
                               (json_int_t)outcome->costed, "viable", (json_int_t)outcome->viable, "proven",
                               planner_is_proven(planner), "all_placements", outcome->is_proven, "all_variants",
                               variants_are_all(&planner->variants));
    json_t *plans = plans_json(planner, lists_all ? outcome->plans.items : planner_choice(planner),
                               !is_viable  ? 0
                               : lists_all ? outcome->plans.count
                                           : 1);
    json_t *root = json_pack("{si s{ss ss} so so so}", "version", PLAN_VERSION, "inputs", "program",
                             planner_program_hash(planner), "catalog", planner_catalog_hash(planner), "search", search,
                             "plans", plans, "warnings", strings(explanation->warnings));
    if (!is_viable) {
        PlanList others = planner_alternatives(planner, NEAREST_SHOWN - 1);
        json_t *nearest = plans_json(planner, others.items, others.count);
        json_array_insert_new(nearest, 0, plan_json(planner, planner_choice(planner)));
        json_object_set_new(root, "nearest", nearest);
        json_object_set_new(root, "remedies", strings(explanation->remedies));
    }
    bool is_written =
        json_dumpf(root, file, JSON_INDENT(2) | JSON_REAL_PRECISION(DIGITS)) == 0 && fputc('\n', file) != EOF;
    json_decref(root);
    return is_written;
}
