#include <string.h>

#include "compiler/catalog/quantity.h"
#include "compiler/plan/scaling.h"
#include "compiler/report/report.h"
#include "compiler/rewrite/show.h"

enum { PAGE_WIDTH = 100, RUNNERS_UP = 3, NODES_OUTLINED = 6 };

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* In code points. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}

/* A paragraph of items, broken between them. */
static void write_list(Text *text, const char *lead, StringList items)
{
    text_append(text, lead);
    size_t column = width_of(lead);
    vector_each (item, items) {
        const char *shown = printable(text->arena, *item);
        if (column + width_of(shown) + 2 > PAGE_WIDTH) {
            text_append(text, "\n ");
            column = 1;
        }
        text_format(text, " %s%s", shown, item == &vector_last(items) ? "" : ",");
        column += width_of(shown) + 2;
    }
    text_append(text, "\n");
}

static void write_bullets(Text *text, const char *heading, StringList lines)
{
    if (lines.count > 0)
        text_format(text, "%s\n", heading);
    vector_each (line, lines)
        text_format(text, "  - %s\n", printable(text->arena, *line));
    if (lines.count > 0)
        text_append(text, "\n");
}

static void write_stage(Text *text, const PlanStage *stage, size_t name_width)
{
    Arena *arena = text->arena;
    const char *name = printable(arena, stage->name);
    text_format(text, "    %s", name);
    text_repeat(text, ' ', name_width - width_of(name));
    text_format(text, "  %-10s %9s -> %-9s %8s %7s%s\n", operator_kind_name(stage->op->kind),
                quantity_show(arena, QUANTITY_RATE, stage->rate_in),
                quantity_show(arena, QUANTITY_RATE, stage->output->out.rate),
                quantity_show(arena, QUANTITY_SIZE, stage->output->event_bytes),
                report_share(arena, stage->utilisation), stage->guesses ? " ?" : "");
}

static void write_node(Text *text, const ResolvedPlan *resolved, size_t index, size_t name_width)
{
    Arena *arena = text->arena;
    const PlannedNode *node = &resolved->nodes.items[index];
    const char *each = node->spec->fleet > 0 ? arena_format(arena, ", each of %.0f devices", node->spec->fleet) : "";
    text_format(text, "  %s%s: utilisation %s", node->name, each, report_share(arena, node->utilisation));
    if (node->link_utilisation >= 0.0005)
        text_format(text, " (%s for its links)", report_share(arena, node->link_utilisation));
    if (node->waking >= 0.0005)
        text_format(text, " (%s to wake up)", report_share(arena, node->waking));
    text_format(text, ", memory %s", quantity_show(arena, QUANTITY_SIZE, node->memory));
    if (node->spec->core)
        text_format(text, ", flash %s", quantity_show(arena, QUANTITY_SIZE, node->flash));
    text_append(text, "\n");
    vector_each (stage, resolved->stages)
        if (stage->node == index)
            write_stage(text, stage, name_width);
    vector_each (link, resolved->links) {
        if (link->from != index)
            continue;
        text_format(text, "  link %s -> %s%s: %s events, %s", node->name, resolved->nodes.items[link->to].name, each,
                    quantity_show(arena, QUANTITY_RATE, link->rate),
                    quantity_show(arena, QUANTITY_BANDWIDTH, link->bytes));
        if (isfinite(link->limit))
            text_format(text, " of %s", quantity_show(arena, QUANTITY_BANDWIDTH, link->limit));
        text_append(text, "\n");
    }
    text_append(text, "\n");
}

static void write_rewriting(Planner *planner, Text *text, const Plan *plan)
{
    if (plan->problem->variant->rules.count == 0)
        return;
    write_list(text, "Rules used:", plan_rules(planner->arena, plan));
    text_append(text, "\n");
    for (const char *line = show_graph(planner->program, plan->problem->variant->graph); *line;) {
        size_t size = strcspn(line, "\n");
        text_format(text, "%s%.*s\n", size > 0 ? "    " : "", (int)size, line);
        line += size + (line[size] == '\n');
    }
    text_append(text, "\n");
}

static void write_replicas(Planner *planner, Text *text, const Plan *plan)
{
    ReplicationList stages = scaling_stages(planner->arena, plan->problem->graph);
    StringList lines = {0};
    vector_each (stage, stages)
        vector_push(planner->arena, &lines,
                    arena_format(planner->arena, "%s has %zu replicas on %s, %s",
                                 operator_name(planner->program, stage->first), stage->count, stage->pool,
                                 replication_is_keyed(stage) ? "split by key" : "which take turns"));
    write_bullets(text, "Scaled out:", lines);
}

static void write_plan(Planner *planner, Text *text, const char *title, const Plan *plan)
{
    const ResolvedPlan *resolved = resolved_plan_make(planner->program, planner->model, plan);
    text_format(text, "%s: %zu node%s, %s\n\n", title, resolved->nodes.count, plural(resolved->nodes.count),
                plan_summary(planner, plan));
    size_t name_width = 0;
    vector_each (stage, resolved->stages) {
        size_t width = width_of(printable(planner->arena, stage->name));
        name_width = width > name_width ? width : name_width;
    }
    for (size_t index = 0; index < resolved->nodes.count; index++)
        write_node(text, resolved, index, name_width);
    StringList breaches = {0};
    vector_each (breach, resolved->breaches)
        vector_push(planner->arena, &breaches, breach_describe(planner->arena, resolved, breach));
    write_bullets(text, "It breaks:", breaches);
    write_replicas(planner, text, plan);
    write_rewriting(planner, text, plan);
}

/* Each node, by the last operator on it. */
static const char *outline(Arena *arena, const ResolvedPlan *resolved)
{
    if (resolved->nodes.count > NODES_OUTLINED)
        return arena_format(arena, "%zu nodes", resolved->nodes.count);
    StringList nodes = {0};
    for (size_t index = 0; index < resolved->nodes.count; index++) {
        const char *last = "";
        vector_each (stage, resolved->stages)
            last = stage->node == index ? stage->name : last;
        vector_push(arena, &nodes, arena_format(arena, "%s up to %s", resolved->nodes.items[index].name, last));
    }
    return printable(arena, strings_join(arena, nodes, ", "));
}

static void write_others(Planner *planner, Text *text)
{
    Arena *arena = planner->arena;
    bool lists_all = planner->options.all;
    PlanList plans = lists_all ? planner->outcome.plans : planner_alternatives(planner, RUNNERS_UP);
    if (plans.count == 0)
        return;
    text_append(text, lists_all ? "Viable plans, best first:\n" : "Runners-up:\n");
    vector_each (plan, plans) {
        const char *bullet = lists_all ? arena_format(arena, "%4td.", plan - plans.items + 1) : "  -";
        const char *rules = strings_join(arena, plan_rules(arena, plan), ", ");
        text_format(text, "%s %s\n%*s %s; %s\n", bullet, plan_summary(planner, plan), (int)strlen(bullet), "",
                    outline(arena, resolved_plan_make(planner->program, planner->model, plan)),
                    *rules ? rules : "as written");
    }
    if (lists_all && (!planner->outcome.is_proven || plans.count == planner_keep(planner)))
        text_append(text, "There may be more.\n");
    text_append(text, "\n");
}

/* What kept the search from trying everything; or NULL. */
static const char *limit_reached(const Planner *planner)
{
    const Variants *variants = &planner->variants;
    if (variants->hit_budget)
        return "Rewriting stopped at its budget, so there are more variants.";
    if (variants->hit_depth && planner->options.depth == 0)
        return "The rules were not tried.";
    if (variants->hit_depth)
        return arena_format(planner->arena, "Rewriting stopped at --depth %zu, so there are more variants.",
                            planner->options.depth);
    if (variants->has_passed_over)
        return "Not every grouping of a merge was tried.";
    return planner->has_tried_replicas ? "Not every arrangement of replicas was tried." : NULL;
}

static void write_search(const Planner *planner, Text *text)
{
    const Outcome *outcome = &planner->outcome;
    size_t variants = planner->variants.variants.count;
    text_format(text, "Search: %zu variant%s, %zu plan%s costed, %zu viable. ", variants, plural(variants),
                outcome->costed, plural(outcome->costed), outcome->viable);
    if (!outcome_is_viable(outcome))
        text_append(text,
                    outcome->is_proven ? "No placement of these fits.\n" : "None was found, but not all were tried.\n");
    else if (outcome->is_proven)
        text_format(text, "Plan 1 is %s.\n", planner_is_proven(planner) ? "proven best" : "the best of these");
    else
        text_format(text, "Plan 1 is the best found; none of these can cost under %g.\n", outcome->least_cost);
    if (limit_reached(planner))
        text_format(text, "%s\n", limit_reached(planner));
}

void report_text(Planner *planner, Text *text)
{
    const Explanation *explanation = planner_explain(planner);
    const Plan *plan = planner_choice(planner);
    bool is_viable = planner->kept || outcome_is_viable(&planner->outcome);
    if (!is_viable)
        text_append(text, "No viable plan.\n\n");
    write_bullets(text, "As written, the program fits nowhere. At best:", explanation->obstacles);
    write_plan(planner, text,
               planner->kept ? "The running plan"
               : is_viable   ? arena_format(planner->arena, "Plan %td", plan - planner->outcome.plans.items + 1)
                             : "The nearest plan",
               plan);
    if (is_viable)
        write_others(planner, text);
    write_bullets(text, "Any one of these changes would do:", explanation->remedies);
    vector_each (warning, explanation->warnings)
        text_format(text, "warning: %s\n", printable(planner->arena, *warning));
    if (explanation->guesses.count > 0)
        write_list(text, "Guessed (?), until `sio profile` measures them:", explanation->guesses);
    write_search(planner, text);
}
