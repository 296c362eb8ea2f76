#include <string.h>

#include "compiler/catalog/uri_check.h"
#include "compiler/deploy/output.h"
#include "compiler/deploy/rollout.h"
#include "compiler/driver/pipeline.h"

static const struct {
    const char *name;
    const char *(*write)(const Rollout *rollout);
} systems[] = {
    [SYSTEM_SYSTEMD] = {"systemd", systemd_write},
    [SYSTEM_COMPOSE] = {"compose", compose_write},
    [SYSTEM_KUBERNETES] = {"kubernetes", kubernetes_write},
};

static bool is_made_of(const char *text, const char *characters)
{
    return !text || (strchr(LETTERS_AND_DIGITS, *text) && !text[strspn(text, characters)]);
}

/* What is wrong with the command line, or NULL. */
static const char *usage_problem(const Options *options)
{
    if (!options->system)
        return "`sio deploy` needs a system: `--to systemd`, `--to compose` or `--to kubernetes`";
    if (!is_made_of(options->state, LETTERS_AND_DIGITS "_-.?&="))
        return "here `--state` names a folder within each node's own, as in `--state 'checkpoints?every=10s'`";
    if (options->registry && strcmp(options->system, "systemd") == 0)
        return "`--registry` is for images, and systemd needs none";
    if (!is_made_of(options->registry, "abcdefghijklmnopqrstuvwxyz0123456789_-.:/") ||
        (options->registry && options->registry[strlen(options->registry) - 1] == '/'))
        return "`--registry` takes HOST[:PORT][/PATH] in lower case, such as registry.example/team";
    return NULL;
}

Status command_deploy(Context *context, const Options *options)
{
    if (usage_problem(options))
        report_error(context, (Span){0}, "%s", usage_problem(options));
    else if (options->state)
        uri_check(context, options->state, (UriPlace){SIO_USE_STATE, .owner = "`--state`"});
    if (context->error_count)
        return STATUS_USAGE;
    Compilation compilation = {0};
    Status status = driver_plan_to_build(context, options, &compilation);
    if (status != STATUS_DONE)
        return status;
    RolloutOptions own = {0, options->output, options->state, options->registry, options->build.target, options->nodes};
    while (strcmp(systems[own.system].name, options->system) != 0)
        own.system++;
    const Rollout *rollout = rollout_create(compilation.program, compilation.deployment, own);
    if (!rollout)
        return STATUS_ERROR;
    Options building = *options;
    building.build.bundles_all = own.system != SYSTEM_SYSTEMD;
    const char *command =
        driver_build(context, &building, &compilation) == STATUS_DONE ? systems[own.system].write(rollout) : NULL;
    if (context->error_count)
        return STATUS_ERROR;
    driver_flush(context);
    fprintf(stderr, "to start it all, in %s: %s\n", options->output, command);
    return STATUS_DONE;
}
