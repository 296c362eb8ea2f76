#include "compiler/adapt/figures.h"

#include <string.h>

#include "compiler/plan/measure.h"
#include "compiler/plan/quantity.h"
#include "compiler/plan/report.h"

/* A share is measured only from so many events. */
enum { ENOUGH_IN = 200, ENOUGH_WINDOWS = 20 };

static const double WELL_OUT = 1.25; /* A ratio between a figure and its estimate. */

/* Of a processor. Below the first, a node's time is mostly that of waking up. Above the second, it is holding its
 * input back, so it has more to do than it shows. */
static const double BUSY = 0.25, SATURATED = 0.95;

typedef struct {
    const Edition *edition;
    const Sample *change;
    Arena *arena;
    Figures *figures;
    Text text;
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

static void add_entry(Surveyor *surveyor, const char *name, const char *key, double value, const char *unit)
{
    text_append(&surveyor->text, "  ");
    measure_write_name(&surveyor->text, name);
    text_format(&surveyor->text, ": { %s: %.6g%s }\n", key, value, unit);
}

/* An empty section would put all of the earlier catalogs' entries back to their defaults. */
static void add_section(Surveyor *surveyor, const char *heading, void (*add_entries)(Surveyor *surveyor))
{
    Text before = surveyor->text;
    surveyor->text = (Text){.arena = surveyor->arena};
    add_entries(surveyor);
    if (surveyor->text.size > 0)
        text_format(&before, "%s:\n%s", heading, text_string(&surveyor->text));
    surveyor->text = before;
}

/* A silent source is taken to be on the point of speaking. */
static double rate_of(const Surveyor *surveyor, size_t vertex)
{
    return fmax(surveyor->change->events[vertex], 1) / surveyor->change->seconds;
}

static void add_rates(Surveyor *surveyor)
{
    for (size_t vertex = 0; vertex < edition_size(surveyor->edition); vertex++) {
        const Operator *op = edition_operator(surveyor->edition, vertex);
        if (op->kind != OPERATOR_SOURCE)
            continue;
        add_entry(surveyor, op->endpoint, "rate", rate_of(surveyor, vertex), "/s");
        compare(surveyor, "rate", op->endpoint, QUANTITY_RATE, rate_of(surveyor, vertex),
                model_load(surveyor->edition->planner->model, op)->out.rate);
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
    const Edition *edition = surveyor->edition;
    double in = 0, out = 0, estimate = 0;
    for (size_t vertex = 0; vertex < edition_size(edition); vertex++) {
        const Vertex *own = &edition->deployment->graph->vertices.items[vertex];
        if (!is_copy_of(own->op, written))
            continue;
        const Load *load = model_load(edition->planner->model, own->op);
        in += surveyor->change->events[own->inputs.items[0]];
        out += surveyor->change->events[vertex];
        estimate = load->out.rate / load->rate_in;
    }
    if (in < ENOUGH_IN || out > in || (out < ENOUGH_WINDOWS && !travels_by_tag(written->kind)))
        return;
    add_entry(surveyor, written->origin->name, "selectivity", fmax(out, 1) / in, "");
    compare(surveyor, "selectivity", written->origin->name, QUANTITY_SHARE, fmax(out, 1) / in, estimate);
}

static void add_selectivities(Surveyor *surveyor)
{
    vector_each (vertex, surveyor->edition->planner->written->vertices)
        if (operator_may_drop(vertex->op) && vertex->op->kind != OPERATOR_TIMED)
            add_selectivity(surveyor, vertex->op);
}

/* Metrics do not say which operator took the time, so a node that is busier than predicted is taken to be slower. One
 * that is idler keeps its speed, which may be all that it is meant to give. */
static void add_speeds(Surveyor *surveyor)
{
    const Blueprint *in_use = surveyor->figures->in_use;
    const Catalog *catalog = surveyor->edition->planner->catalog;
    vector_each (kind, catalog->nodes) {
        double slowdown = 0;
        vector_each (node, in_use->nodes) {
            double share = surveyor->change->cpu[node - in_use->nodes.items] / surveyor->change->seconds;
            if (node->spec->name != kind->name || share < BUSY || share < node->utilisation * WELL_OUT)
                continue;
            slowdown = fmax(slowdown, (share > SATURATED ? WELL_OUT : share) / node->utilisation);
            compare(surveyor, "utilisation", node->name, QUANTITY_SHARE, share, node->utilisation);
        }
        if (slowdown > 0)
            add_entry(surveyor, kind->name, "speed", fmax(kind->speed / slowdown, 1e-9), "");
    }
}

static bool cost_plan(Surveyor *surveyor, const char *catalog)
{
    Figures *figures = surveyor->figures;
    const Planner *old = surveyor->edition->planner;
    figures->catalog = arena_format(surveyor->arena, "%s", catalog);
    const char *text = arena_format(surveyor->arena, "%splan: ~\n", catalog);
    figures->planner = planner_amend(old, source_from_text(surveyor->arena, "measurements", text, strlen(text)));
    if (figures->planner)
        figures->in_use = planner_recost(figures->planner, surveyor->edition->plan);
    return figures->planner;
}

bool figures_take(const Edition *edition, const Sample *change, double headroom, Figures *figures)
{
    Arena *arena = edition->planner->arena;
    Surveyor surveyor = {edition, change, arena, figures, {.arena = arena}};
    *figures = (Figures){0};
    add_section(&surveyor, "operators", add_selectivities);
    Text shares = {.arena = arena};
    text_append(&shares, text_string(&surveyor.text));
    add_section(&surveyor, "sources", add_rates);
    if (!cost_plan(&surveyor, text_string(&surveyor.text)))
        return false;
    surveyor.text = shares;
    add_section(&surveyor, "nodes", add_speeds);
    Sample hurried = *change;
    hurried.seconds /= headroom;
    surveyor.change = &hurried;
    size_t compared = figures->differences.count;
    add_section(&surveyor, "sources", add_rates);
    figures->differences.count = compared;
    return cost_plan(&surveyor, text_string(&surveyor.text));
}
