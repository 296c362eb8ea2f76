#include "compiler/adapt/figures.h"

#include <string.h>

#include "compiler/catalog/quantity.h"
#include "compiler/plan/explain.h"
#include "compiler/report/measure.h"
#include "compiler/report/report.h"

/* A share is measured only from so many events. */
enum { ENOUGH_IN = 200, ENOUGH_WINDOWS = 20 };

static const double WELL_OUT = 1.25; /* A ratio between a figure and its estimate. */

/* Shares of a processor. Below the first, a node spends most of its time waking up. Above the second, it is applying
 * backpressure, so its load is higher than it shows. */
static const double BUSY = 0.25, SATURATED = 0.95;

/* What the catalog is to say of a source, sink, operator or kind of node. */
typedef struct {
    const char *section, *name;
    const char *key; /* NULL if there is no figure. */
    double value;
    const char *node; /* Where a source or sink is. */
} Figure;

typedef struct {
    const RunningPlan *running_plan;
    const Sample *change;
    Arena *arena;
    Figures *figures;
    VECTOR(Figure) found; /* Those of a section are together. */
} Surveyor;

Planner *planner_amend(const Planner *planner, const Source *catalog)
{
    PlanOptions options = planner->options;
    options.choice = 0;
    options.catalog = catalog_amend(planner->program->context, planner->catalog, catalog);
    Planner *amended;
    if (!options.catalog ||
        planner_create(planner->program, planner->written, options.catalog, options, &amended) != PLAN_OK)
        return NULL;
    return amended;
}

static void compare(Surveyor *surveyor, const char *what, const char *name, Quantity quantity, double measured,
                    double estimate)
{
    Arena *arena = surveyor->arena;
    if (measured > estimate * WELL_OUT || estimate > measured * WELL_OUT)
        vector_push(arena, &surveyor->figures->differences,
                    arena_format(arena, "the %s of %s is %s, not %s", what, printable(arena, name),
                                 quantity_show(arena, quantity, measured), quantity_show(arena, quantity, estimate)));
}

static void add_endpoints(Surveyor *surveyor, OperatorKind kind)
{
    const RunningPlan *running_plan = surveyor->running_plan;
    for (size_t vertex = 0; vertex < running_plan_size(running_plan); vertex++) {
        const Operator *op = running_plan_operator(running_plan, vertex);
        if (op->kind != kind)
            continue;
        double rate = sample_rate(running_plan, surveyor->change, vertex);
        bool is_source = kind == OPERATOR_SOURCE;
        vector_push(surveyor->arena, &surveyor->found,
                    {is_source ? "sources" : "sinks", op->endpoint, is_source ? "rate" : NULL, rate,
                     running_plan_node_of(running_plan, vertex)});
        if (is_source)
            compare(surveyor, "rate", op->endpoint, QUANTITY_RATE, rate,
                    model_load(running_plan->planner->model, op)->out.rate);
    }
}

/* Whether it is the written operator, perhaps moved or copied, and not one that a rule has made of it. */
static bool is_copy_of(const Operator *op, const Operator *written)
{
    return op->origin == written->origin && op->kind == written->kind &&
           op->arguments.count == written->arguments.count &&
           (op->arguments.count == 0 || memcmp(op->arguments.items, written->arguments.items,
                                               op->arguments.count * sizeof *op->arguments.items) == 0);
}

static void add_selectivity(Surveyor *surveyor, const Operator *written)
{
    const RunningPlan *running_plan = surveyor->running_plan;
    double in = 0, out = 0, estimate = 0;
    for (size_t vertex = 0; vertex < running_plan_size(running_plan); vertex++) {
        const Vertex *own = &running_plan->deployment->graph->vertices.items[vertex];
        if (!is_copy_of(own->op, written))
            continue;
        const Load *load = model_load(running_plan->planner->model, own->op);
        in += surveyor->change->events[own->inputs.items[0]];
        out += surveyor->change->events[vertex];
        estimate = load->out.rate / load->rate_in;
    }
    if (in < ENOUGH_IN || out > in || (out < ENOUGH_WINDOWS && !operator_has(written, TRAIT_COST_IN_TAGS)))
        return;
    vector_push(surveyor->arena, &surveyor->found,
                {"operators", written->origin->name, "selectivity", .value = fmax(out, 1) / in});
    compare(surveyor, "selectivity", written->origin->name, QUANTITY_SHARE, fmax(out, 1) / in, estimate);
}

/* Metrics do not say which operator took the time, so a node that is busier than predicted is taken to be slower. One
 * that is idler keeps its speed, which may be all that it is meant to give. */
static void add_speeds(Surveyor *surveyor, const ResolvedPlan *in_use)
{
    const Catalog *catalog = surveyor->running_plan->planner->catalog;
    vector_each (kind, catalog->nodes) {
        double slowdown = 0;
        vector_each (node, in_use->nodes) {
            ptrdiff_t index = node - in_use->nodes.items;
            double share = surveyor->change->cpu[index] / surveyor->change->seconds[index];
            if (node->spec->name != kind->name || share < BUSY || share < node->utilisation * WELL_OUT)
                continue;
            slowdown = fmax(slowdown, (share > SATURATED ? WELL_OUT : share) / node->utilisation);
            compare(surveyor, "utilisation", node->name, QUANTITY_SHARE, share, node->utilisation);
        }
        if (slowdown > 0)
            vector_push(surveyor->arena, &surveyor->found,
                        {"nodes", kind->name, "speed", .value = fmax(kind->speed / slowdown, 1e-9)});
    }
}

/* With `pins`, sources and sinks are held to the very machines that have their files and connections. */
static const char *write_catalog(const Surveyor *surveyor, double headroom, bool pins)
{
    Text text = {.arena = surveyor->arena};
    const char *section = "";
    vector_each (figure, surveyor->found) {
        if (strcmp(figure->section, section) != 0)
            text_format(&text, "%s:\n", section = figure->section);
        StringList keys = {0};
        if (figure->key)
            vector_push(text.arena, &keys,
                        figure->node ? arena_format(text.arena, "%s: %.6g/s", figure->key, figure->value * headroom)
                                     : arena_format(text.arena, "%s: %.6g", figure->key, figure->value));
        if (figure->node && pins)
            vector_push(text.arena, &keys, arena_format(text.arena, "node: \"%s\"", figure->node));
        text_append(&text, "  ");
        measure_write_name(&text, figure->name);
        text_format(&text, ": { %s }\n", strings_join(text.arena, keys, ", "));
    }
    return text_string(&text);
}

/* It is free of any earlier choice of plan. */
static Planner *planner_with(const Surveyor *surveyor, const char *catalog)
{
    const char *text = arena_format(surveyor->arena, "%splan: ~\n", catalog);
    return planner_amend(surveyor->running_plan->planner,
                         source_from_text(surveyor->arena, "measurements", text, strlen(text)));
}

/* NULL if there was an error. */
static const ResolvedPlan *cost_running_plan(const Surveyor *surveyor, double headroom)
{
    Planner *planner = planner_with(surveyor, write_catalog(surveyor, headroom, false));
    return planner ? planner_recost(planner, surveyor->running_plan->plan) : NULL;
}

bool figures_take(const RunningPlan *running_plan, const Sample *change, double headroom, Figures *figures)
{
    Surveyor surveyor = {running_plan, change, running_plan->planner->arena, .figures = figures};
    *figures = (Figures){0};
    add_endpoints(&surveyor, OPERATOR_SOURCE);
    add_endpoints(&surveyor, OPERATOR_SINK);
    vector_each (vertex, running_plan->planner->written->vertices)
        if (operator_may_drop(vertex->op) && vertex->op->kind != OPERATOR_TIMED)
            add_selectivity(&surveyor, vertex->op);
    const ResolvedPlan *predicted = cost_running_plan(&surveyor, 1);
    if (!predicted)
        return false;
    add_speeds(&surveyor, predicted);
    figures->in_use = cost_running_plan(&surveyor, headroom);
    figures->catalog = write_catalog(&surveyor, headroom, true);
    figures->planner = planner_with(&surveyor, figures->catalog);
    return figures->in_use && figures->planner;
}
