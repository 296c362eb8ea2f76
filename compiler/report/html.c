/* One page that needs nothing else: the picture, a plot of the viable plans, and the text report. */
#include <string.h>

#include "compiler/catalog/quantity.h"
#include "compiler/report/report.h"

enum { PLOTTED = 400, PLOT_WIDTH = 560, PLOT_HEIGHT = 300, LEFT = 84, RIGHT = 40, TOP = 16, BOTTOM = 48, TICKS = 4 };

static const char *const colours[] = {"#1f5fa8", "#e08a1e", "#2e9b5f", "#8e5bb5", "#8a8a8a"};

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>sio plan</title>\n<style>\n"
    "body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; max-width: 78em; margin: 2em auto; padding: 0 "
    "1em }\n"
    "main { display: flex; flex-wrap: wrap; gap: 0 3em }\n"
    "section { max-width: 100%; overflow-x: auto }\n"
    "h1 { font-size: 1.5em } h2 { font-size: 1.1em }\n"
    "pre { background: #f5f6f8; padding: 1em; white-space: pre-wrap; font-size: 13px }\n"
    ".plot text { font-size: 12px; fill: #444 } .plot line { stroke: #e2e2e2 }\n"
    "</style>\n</head>\n<body>\n";

static void append_escaped(Text *text, const char *plain)
{
    for (; *plain; plain++) {
        const char *entity = *plain == '&' ? "&amp;" : *plain == '<' ? "&lt;" : *plain == '>' ? "&gt;" : NULL;
        text_append_bytes(text, entity ? entity : plain, entity ? strlen(entity) : 1);
    }
}

/* From 0 to a round number past the largest value. */
typedef struct {
    Objective objective;
    Quantity quantity;
    double end;
} Axis;

static Axis axis_for(PlanList plans, Objective objective, Quantity quantity)
{
    double largest = 0;
    vector_each (plan, plans)
        largest = fmax(largest, plan->score.objectives[objective]);
    double step = (largest > 0 ? largest : 1) / TICKS, power = pow(10, floor(log10(step)));
    return (Axis){objective, quantity, TICKS * ceil(2 * step / power) * power / 2};
}

static double x_of(double share)
{
    return LEFT + share * (PLOT_WIDTH - LEFT - RIGHT);
}

static double y_of(double share)
{
    return PLOT_HEIGHT - BOTTOM - share * (PLOT_HEIGHT - TOP - BOTTOM);
}

static void draw_axes(Text *text, Axis across, Axis up)
{
    for (int tick = 0; tick <= TICKS; tick++) {
        double share = (double)tick / TICKS, x = x_of(share), y = y_of(share);
        text_format(text, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>", x, y_of(0), x, y_of(1));
        text_format(text, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n", x_of(0), y, x_of(1), y);
        text_format(text, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%s</text>", x, y_of(0) + 20,
                    tick ? quantity_show(text->arena, across.quantity, share * across.end) : "0");
        text_format(text, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n", x_of(0) - 10, y + 4,
                    tick ? quantity_show(text->arena, up.quantity, share * up.end) : "0");
    }
    text_format(text, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", x_of(0.5), PLOT_HEIGHT - 6,
                objective_names[across.objective]);
    text_format(text, "<text transform=\"translate(14 %.1f) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
                y_of(0.5), objective_names[up.objective]);
}

/* The lowest few costs have a colour each, and the rest share the last. */
typedef struct {
    double costs[COUNT_OF(colours)];
    size_t count;
} Legend;

static Legend legend_for(PlanList plans)
{
    Legend legend = {0};
    for (double last = -1; legend.count < COUNT_OF(colours);) {
        double next = INFINITY;
        vector_each (plan, plans)
            if ((float)plan->score.objectives[OBJECTIVE_COST] > last)
                next = fmin(next, (float)plan->score.objectives[OBJECTIVE_COST]);
        if (isinf(next))
            break;
        last = legend.costs[legend.count++] = next;
    }
    return legend;
}

static void draw_plan(const Planner *planner, Text *text, const Plan *plan, const Axis *axes, const Legend *legend,
                      bool is_chosen)
{
    size_t colour = 0;
    while (colour + 1 < legend->count && (float)plan->score.objectives[OBJECTIVE_COST] > legend->costs[colour])
        colour++;
    text_format(text, "<circle cx=\"%.1f\" cy=\"%.1f\" fill=\"%s\" %s><title>",
                x_of(plan->score.objectives[axes[0].objective] / axes[0].end),
                y_of(plan->score.objectives[axes[1].objective] / axes[1].end), colours[colour],
                is_chosen ? "r=\"7\" stroke=\"#111\" stroke-width=\"2\"" : "r=\"4\" fill-opacity=\"0.6\"");
    const char *rules = strings_join(text->arena, plan_rules(text->arena, plan), ", ");
    append_escaped(text,
                   arena_format(text->arena, "%s; %s", plan_summary(planner, plan), *rules ? rules : "as written"));
    text_append(text, "</title></circle>\n");
}

static void draw_plot(Planner *planner, Text *text, PlanList plans, const Legend *legend, Axis across, Axis up)
{
    const Axis axes[] = {across, up};
    text_format(text,
                "<div><svg class=\"plot\" width=\"%d\" height=\"%d\" role=\"img\" aria-label=\"%s against %s\">\n",
                PLOT_WIDTH, PLOT_HEIGHT, objective_names[up.objective], objective_names[across.objective]);
    draw_axes(text, across, up);
    for (size_t index = plans.count; index-- > 0;)
        draw_plan(planner, text, &plans.items[index], axes, legend, false);
    draw_plan(planner, text, planner_choice(planner), axes, legend, true);
    text_append(text, "</svg></div>\n");
}

static void draw_trade_offs(Planner *planner, Text *text)
{
    PlanList plans = planner_alternatives(planner, PLOTTED - 1);
    vector_push(planner->arena, &plans, *planner_choice(planner));
    Legend legend = legend_for(plans);
    text_format(text,
                "<section>\n<h2>Trade-offs</h2>\n<p>The %s %zu plans that differ in these figures; the one shown is "
                "ringed.<br>\n",
                outcome_is_viable(&planner->outcome) ? "best" : "nearest", plans.count);
    for (size_t index = 0; index < legend.count; index++)
        text_format(text, "<span style=\"color: %s\">&#9679;</span> cost %g%s &nbsp;\n", colours[index],
                    legend.costs[index], index + 1 == COUNT_OF(colours) ? " or more" : "");
    text_append(text, "</p>\n");
    Axis bandwidth = axis_for(plans, OBJECTIVE_BANDWIDTH, QUANTITY_BANDWIDTH);
    draw_plot(planner, text, plans, &legend, bandwidth, axis_for(plans, OBJECTIVE_LATENCY, QUANTITY_TIME));
    if (planner_choice(planner)->score.objectives[OBJECTIVE_ENERGY] > 0)
        draw_plot(planner, text, plans, &legend, bandwidth, axis_for(plans, OBJECTIVE_ENERGY, QUANTITY_POWER));
    text_append(text, "</section>\n");
}

bool report_html(Planner *planner, Text *text)
{
    Text picture = {.arena = planner->arena}, words = {.arena = planner->arena};
    if (!report_svg(planner, &picture))
        return false;
    report_text(planner, &words);
    const char *svg = strstr(text_string(&picture), "<svg");
    text_append(text, head);
    text_format(text, "<h1>%s</h1>\n",
                outcome_is_viable(&planner->outcome)
                    ? arena_format(planner->arena, "Plan: %s", plan_summary(planner, planner_choice(planner)))
                    : "No viable plan");
    text_format(text, "<main>\n<section>\n<h2>Before and after</h2>\n%s</section>\n", svg ? svg : "");
    draw_trade_offs(planner, text);
    text_append(text, "</main>\n<h2>Report</h2>\n<pre>");
    append_escaped(text, text_string(&words));
    text_append(text, "</pre>\n</body>\n</html>\n");
    return true;
}
