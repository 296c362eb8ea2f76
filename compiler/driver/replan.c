/* `sio replan` and `sio move`: the two halves of changing the plan of nodes that run elsewhere. */
#include "compiler/driver/replan.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "compiler/adapt/advice.h"
#include "compiler/adapt/move.h"
#include "compiler/base/suggest.h"
#include "compiler/catalog/quantity.h"
#include "compiler/driver/pipeline.h"
#include "compiler/report/report.h"
#include "runtime/link/link.h"

enum { REPLAN_SECONDS = 5, LONGEST_SECONDS = 86400 };

Status replan_start(Context *context, const Options *options, const RunningPlan **running_plan)
{
    Compilation compilation = {.running_in = options->adapt ? driver_state_to_keep(context, options) : NULL};
    Status status = pipeline_run(context, options, &compilation, PASS_PLAN);
    if (status != STATUS_DONE)
        return status;
    vector_each (node, compilation.deployment->nodes)
        if (node->fleet) {
            report_error(context, (Span){0}, "`%s` is a fleet, whose devices cannot all be stopped to change plans",
                         node->name);
            return STATUS_USAGE;
        }
    if (!compilation.planner->options.catalogs.count) {
        report_error(context, (Span){0}, "with no catalog there is only one plan; give `--catalog FILE`");
        return STATUS_USAGE;
    }
    *running_plan = running_plan_make(compilation.planner, planner_choice(compilation.planner));
    return STATUS_DONE;
}

bool replan_interval(Context *context, const Options *options, double *seconds)
{
    if (!options->interval ||
        (quantity_parse(QUANTITY_TIME, options->interval, seconds) && *seconds >= 0.01 && *seconds <= LONGEST_SECONDS))
        return true;
    report_error(context, (Span){0}, "`--interval` takes a time from 10ms to 1d, such as 5s, not `%s`",
                 options->interval);
    return false;
}

/* For each node; NULL after an error. */
static const char **find_addresses(Context *context, const Deployment *deployment, StringList arguments)
{
    const char **addresses = arena_array(context->arena, const char *, deployment->nodes.count);
    SymbolList names = {0};
    vector_each (node, deployment->nodes)
        vector_push(context->arena, &names, node->name);
    vector_each (argument, arguments) {
        const char *equals = strchr(*argument, '='), *address = equals ? equals + 1 : *argument;
        Symbol name = equals ? symbol_from_bytes(context, *argument, (size_t)(equals - *argument)) : NULL;
        size_t node = 0;
        while (name && node < names.count && names.items[node] != name)
            node++;
        if ((!name && names.count > 1) || !sio_has_port(address))
            report_error(context, (Span){0}, "`--metrics` takes NODE=HOST:PORT, not `%s`", *argument);
        else if (node == names.count)
            suggest_among(context, report_error(context, (Span){0}, "the plan has no node `%s`", name), name, names);
        else
            addresses[node] = address;
    }
    for (size_t node = 0; node < names.count && !context->error_count; node++)
        if (!addresses[node])
            report_error(context, (Span){0}, "where does `%s` serve its metrics? Give `--metrics %s=HOST:PORT`",
                         names.items[node], names.items[node]);
    return context->error_count ? NULL : addresses;
}

static bool measure(Context *context, const RunningPlan *running_plan, const char *const *addresses, double seconds,
                    Sample *change)
{
    Sample earlier, later;
    const char *problem = sample_fetch(context->arena, running_plan, addresses, &earlier);
    if (!problem) {
        nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
        problem = sample_fetch(context->arena, running_plan, addresses, &later);
    }
    if (!problem && !sample_between(context->arena, running_plan, &earlier, &later, change))
        problem = "a node was restarted while it was being measured; try again";
    if (problem)
        report_error(context, (Span){0}, "%s", problem);
    return !problem;
}

static void print_bullets(const char *heading, StringList lines)
{
    if (lines.count == 0)
        return;
    printf("%s\n", heading);
    vector_each (line, lines)
        printf("  - %s\n", *line);
    printf("\n");
}

static void print_advice(const Figures *figures, const Advice *advice)
{
    Planner *planner = figures->planner;
    print_bullets("Measured, against the estimates:", figures->differences);
    if (figures->differences.count == 0)
        printf("What was measured is near the estimates.\n\n");
    printf("The running plan has %s.\n", plan_summary(planner, figures->in_use->plan));
    if (advice->better)
        printf("A better one has %s.\n", plan_summary(planner, advice->better->plan));
    printf("%s: %s.\n\n",
           advice->better                        ? "Why change"
           : figures->in_use->breaches.count > 0 ? "No viable plan can take its state, though"
                                                 : "Keep it",
           advice->reason);
    print_bullets("What changes:", advice->moves);
    if (advice->forgone)
        printf("Note: %s.\n\n", advice->forgone);
    if (!outcome_is_viable(&planner->outcome) && planner->outcome.plans.count > 0)
        print_bullets("Any one of these changes would do:", planner_explain(planner)->remedies);
    fflush(stdout);
}

static const char *catalog_path(Arena *arena, const char *folder)
{
    return arena_format(arena, "%s/" REPLAN_CATALOG, folder);
}

static const RunningPlan *follow(Context *context, const RunningPlan *running, const char *folder)
{
    const char *path = catalog_path(context->arena, folder);
    const Source *catalog = source_read(context->arena, path);
    if (!catalog)
        report_error(context, (Span){0}, "cannot read %s, which `sio replan` writes: %s", path, strerror(errno));
    return catalog ? advice_follow(running, catalog) : NULL;
}

/* It is built from the file, as any later command would build it. */
static Status write_plan(Context *context, const Options *options, const RunningPlan *running, const char *catalog)
{
    const char *path = catalog_path(context->arena, options->output);
    if (!folder_create(context->arena, options->output) || !file_write(path, catalog)) {
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
        return STATUS_ERROR;
    }
    const RunningPlan *better = follow(context, running, options->output);
    if (!better)
        return STATUS_ERROR;
    fprintf(stderr, "wrote %s\n", path);
    return driver_build(context, options,
                        &(Compilation){.program = better->planner->program,
                                       .planner = better->planner,
                                       .deployment = better->deployment});
}

/* The running plan could no longer be worked out, for `sio move`. */
static bool overwrites_catalog(Context *context, const Options *options)
{
    char output[PATH_MAX], given[PATH_MAX];
    if (!options->output || !realpath(catalog_path(context->arena, options->output), output))
        return false;
    vector_each (path, options->plan.catalogs)
        if (realpath(*path, given) && strcmp(given, output) == 0)
            report_error(context, (Span){0}, "%s describes the running plan; give `-o` another folder", *path);
    return context->error_count > 0;
}

Status command_replan(Context *context, const Options *options)
{
    double seconds = REPLAN_SECONDS;
    if (!replan_interval(context, options, &seconds) || overwrites_catalog(context, options))
        return STATUS_USAGE;
    const RunningPlan *running;
    Status status = replan_start(context, options, &running);
    if (status != STATUS_DONE)
        return status;
    const char **addresses = find_addresses(context, running->deployment, options->metrics);
    if (!addresses)
        return STATUS_USAGE;
    Sample change;
    Figures figures;
    if (!measure(context, running, addresses, seconds, &change) || !figures_take(running, &change, 1, &figures))
        return STATUS_ERROR;
    Advice advice = advice_give(running, &figures);
    if (context->error_count)
        return STATUS_ERROR;
    print_advice(&figures, &advice);
    if (!advice.better)
        return figures.in_use->breaches.count > 0 ? STATUS_NO_PLAN : STATUS_DONE;
    return options->output ? write_plan(context, options, running, advice.catalog) : STATUS_DONE;
}

Status command_move(Context *context, const Options *options)
{
    if (!options->output || !options->state) {
        report_error(context, (Span){0},
                     "`sio move` needs the old nodes' folders, `--state DIR`, and what `sio replan` wrote, `-o DIR`");
        return STATUS_USAGE;
    }
    const RunningPlan *old, *new;
    Status status = replan_start(context, options, &old);
    if (status != STATUS_DONE || !(new = follow(context, old, options->output)))
        return status == STATUS_DONE ? STATUS_ERROR : status;
    const char *folder = arena_format(context->arena, "%s/state.d", options->output);
    MoveFailure failure = {.is_lasting = true};
    if (access(folder, F_OK) == 0)
        failure.problem = arena_format(context->arena, "%s exists, and nodes may have used it; move it away", folder);
    else
        failure = move_state(old, options->state, new, folder);
    if (failure.problem) {
        Diagnostic *error = report_error(context, (Span){0}, "cannot move the state: %s", failure.problem);
        if (!failure.is_lasting)
            report_hint(context, error,
                        "start the old nodes again, send each SIGUSR1, and stop them once no sender's "
                        "sio_queue_events is above 0");
        return STATUS_ERROR;
    }
    vector_each (node, new->deployment->nodes)
        fprintf(stderr, "wrote %s/%s\n", folder, node->name);
    return STATUS_DONE;
}
