#include "compiler/report/report.h"

#include <errno.h>
#include <string.h>

#include "compiler/catalog/quantity.h"

bool plan_format_find(const char *name, PlanFormat *format)
{
    static const char *const names[] = {"text", "json", "dot", "svg", "html"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (strcmp(names[index], name) == 0) {
            *format = (PlanFormat)index;
            return true;
        }
    return false;
}

const char *plan_summary(const Planner *planner, const Plan *plan)
{
    Arena *arena = planner->arena;
    const double *objectives = plan->score.objectives;
    Text text = {.arena = arena};
    text_format(&text, "cost %g, bandwidth %s, latency %s", objectives[OBJECTIVE_COST],
                quantity_show(arena, QUANTITY_BANDWIDTH, objectives[OBJECTIVE_BANDWIDTH]),
                quantity_show(arena, QUANTITY_TIME, objectives[OBJECTIVE_LATENCY]));
    if (objectives[OBJECTIVE_ENERGY] > 0)
        text_format(&text, ", power %s", quantity_show(arena, QUANTITY_POWER, objectives[OBJECTIVE_ENERGY]));
    return text_string(&text);
}

StringList plan_rules(Arena *arena, const Plan *plan)
{
    StringList names = {0};
    vector_each (rule, plan->problem->variant->rules)
        vector_push(arena, &names, (*rule)->name);
    return names;
}

const char *printable(Arena *arena, const char *text)
{
    Text shown = {.arena = arena};
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || *byte == 0x7F)
            text_format(&shown, "\\u{%x}", *byte);
        else
            text_append_bytes(&shown, (const char *)byte, 1);
    }
    return text_string(&shown);
}

bool plan_report(Planner *planner, PlanFormat format, FILE *file)
{
    Text text = {.arena = planner->arena};
    if (format == PLAN_TEXT)
        report_text(planner, &text);
    if (format == PLAN_DOT)
        report_dot(planner, &text);
    if ((format == PLAN_SVG && !report_svg(planner, &text)) || (format == PLAN_HTML && !report_html(planner, &text)))
        return false;
    bool is_written = format == PLAN_JSON ? report_json(planner, file) : fputs(text_string(&text), file) != EOF;
    if (is_written && fflush(file) == 0)
        return true;
    report_error(planner->program->context, (Span){0}, "cannot write the plan: %s", strerror(errno));
    return false;
}

const char *report_share(Arena *arena, double utilisation)
{
    return utilisation > 0 && utilisation < 0.0005 ? "<0.1%" : arena_format(arena, "%.1f%%", 100 * utilisation);
}
