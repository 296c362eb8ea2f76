/* The program as written beside the plan, with nodes as boxes and each edge labelled with what it carries. */
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/catalog/quantity.h"
#include "compiler/report/report.h"

#define BROKEN "\"#c0392b\""

/* For the inside of a quoted label. Graphviz reads entities there too. */
static const char *escaped(Arena *arena, const char *name)
{
    Text text = {.arena = arena};
    for (const char *byte = printable(arena, name); *byte; byte++) {
        if (*byte == '&')
            text_append(&text, "&amp;");
        else
            text_format(&text, "%s%c", *byte == '"' || *byte == '\\' ? "\\" : "", *byte);
    }
    return text_string(&text);
}

static bool breaks(const ResolvedPlan *resolved, bool is_link, size_t index)
{
    vector_each (breach, resolved->breaches)
        if (breach->limit != LIMIT_LATENCY && (breach->limit == LIMIT_BANDWIDTH) == is_link && breach->index == index)
            return true;
    return false;
}

/* An operator that goes by its kind does not say so twice. */
static const char *stage_label(Arena *arena, const PlanStage *stage)
{
    const char *kind = operator_kind_name(stage->op->kind), *load = report_share(arena, stage->utilisation);
    size_t size = strcspn(stage->name, "#");
    bool is_kind = size == strlen(kind) && strncmp(kind, stage->name, size) == 0;
    return arena_format(arena, "%s\\n%s%s%s", escaped(arena, stage->name), is_kind ? "" : kind, is_kind ? "" : ", ",
                        load);
}

static void draw_stages(Text *text, const ResolvedPlan *resolved, char prefix, size_t node)
{
    for (size_t index = 0; index < resolved->stages.count; index++) {
        const PlanStage *stage = &resolved->stages.items[index];
        bool is_endpoint = operator_is_endpoint(stage->op);
        if (stage->node == node)
            text_format(text, "      %c%zu [label=\"%s\"%s];\n", prefix, index, stage_label(text->arena, stage),
                        is_endpoint ? ", fillcolor=\"#fdf2d0\"" : "");
    }
}

/* An edge inside a node is labelled with what it would take if it were cut. */
static void draw_edge(const Planner *planner, Text *text, const ResolvedPlan *resolved, const PlanStage *from,
                      const PlanStage *to)
{
    const LinkSpec *spec = &planner->catalog->link_defaults;
    const char *style = "";
    vector_each (link, resolved->links)
        if (link->from == from->node && link->to == to->node) {
            spec = link->spec;
            style = breaks(resolved, true, (size_t)(link - resolved->links.items))
                        ? ", penwidth=2.5, color=" BROKEN ", fontcolor=" BROKEN
                        : ", penwidth=2.5, color=\"#1f5fa8\", fontcolor=\"#1f5fa8\"";
        }
    text_format(text, " [label=\"&nbsp;&nbsp;&nbsp;%s\\l&nbsp;&nbsp;&nbsp;%s\\l\"%s];\n",
                quantity_show(text->arena, QUANTITY_RATE, from->output->out.rate),
                quantity_show(text->arena, QUANTITY_BANDWIDTH, model_carriage(from->output, from->clock, spec).bytes),
                style);
}

static void draw_blueprint(const Planner *planner, Text *text, const ResolvedPlan *resolved, char prefix,
                           const char *title)
{
    text_format(text, "  subgraph cluster_%c {\n    label=\"%s\"; color=transparent; fontsize=14;\n", prefix, title);
    for (size_t index = 0; index < resolved->nodes.count; index++) {
        const PlannedNode *node = &resolved->nodes.items[index];
        if (resolved->plan)
            text_format(
                text,
                "    subgraph cluster_%c%zu {\n      label=\"%s\\l%s\\l\"; labeljust=l; margin=14; fontsize=12; "
                "style=\"rounded,filled\"; fillcolor=\"#eaf1fa\"; color=%s;\n",
                prefix, index, node->name, report_share(text->arena, node->utilisation),
                breaks(resolved, false, index) ? BROKEN "; fontcolor=" BROKEN : "\"#1f5fa8\"");
        draw_stages(text, resolved, prefix, index);
        if (resolved->plan)
            text_append(text, "    }\n");
    }
    vector_each (stage, resolved->stages)
        vector_each (input, stage->inputs) {
            text_format(text, "    %c%zu -> %c%td", prefix, *input, prefix, stage - resolved->stages.items);
            draw_edge(planner, text, resolved, &resolved->stages.items[*input], stage);
        }
    text_append(text, "  }\n");
}

void report_dot(Planner *planner, Text *text)
{
    const Plan *plan = planner_choice(planner);
    text_append(
        text,
        "digraph plan {\n  graph [fontname=Helvetica, ranksep=0.2];\n"
        "  label=\"Boxes: CPU load. Arrows: events, and the bandwidth that they take on a link.\"; fontsize=10;\n"
        "  node [fontname=Helvetica, fontsize=11, shape=box, width=1.7, style=\"rounded,filled\", fillcolor=white];\n"
        "  edge [fontname=Helvetica, fontsize=10, color=\"#555555\", arrowsize=0.7];\n");
    draw_blueprint(planner, text, resolved_plan_unplaced(planner->program, planner->model, planner->written), 'w',
                   "As written");
    draw_blueprint(planner, text, resolved_plan_make(planner->program, planner->model, plan), 'p',
                   plan->score.excess > 0 ? "The nearest plan, which is not viable" : "As planned");
    text_append(text, "}\n");
}

/* 0, or why it could not be started. */
static int run_dot(FILE *input, FILE *output, int *status)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    pid_t child = 0;
    int error = posix_spawnp(&child, "dot", &actions, NULL, (char *[]){"dot", "-Tsvg", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (error == 0 && waitpid(child, status, 0) < 0)
        error = errno == EINTR ? 0 : errno;
    return error;
}

static bool render(Context *context, const char *dot, FILE *input, FILE *output, Text *text)
{
    if (!input || !output || fputs(dot, input) == EOF || fseek(input, 0, SEEK_SET) != 0) {
        report_error(context, (Span){0}, "cannot write a temporary file for Graphviz: %s", strerror(errno));
        return false;
    }
    int status = 0, error = run_dot(input, output, &status);
    if (error || status != 0) {
        Diagnostic *failure = error
                                  ? report_error(context, (Span){0}, "cannot run Graphviz's `dot`: %s", strerror(error))
                                  : report_error(context, (Span){0}, "Graphviz's `dot` failed to draw the plan");
        report_hint(context, failure, "install the package graphviz, or use --format dot");
        return false;
    }
    rewind(output);
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, output)) > 0;)
        text_append_bytes(text, block, size);
    return true;
}

bool report_svg(Planner *planner, Text *text)
{
    Text dot = {.arena = planner->arena};
    report_dot(planner, &dot);
    FILE *input = tmpfile(), *output = tmpfile();
    bool is_drawn = render(planner->program->context, text_string(&dot), input, output, text);
    if (input)
        fclose(input);
    if (output)
        fclose(output);
    return is_drawn;
}
