/* `sio state`: looks into the folder of --state, tries a program against it, or takes it back. */
#include <string.h>

#include "compiler/adapt/inspect.h"
#include "compiler/adapt/rollback.h"
#include "compiler/adapt/running_plan.h"
#include "compiler/adapt/stored.h"
#include "compiler/driver/pipeline.h"
#include "runtime/core/text.h"
#include "runtime/upgrade/upgrade.h"

static bool read_checkpoint(Context *context, const char *folder, SioCheckpoint *checkpoint)
{
    const char *problem = stored_read(context->arena, folder, SIO_CHECKPOINT, checkpoint);
    if (problem)
        report_error(context, (Span){0}, "%s", problem);
    return !problem;
}

static bool show(Context *context, const char *folder)
{
    SioCheckpoint checkpoint = {0};
    SioWriter json = {0};
    if (read_checkpoint(context, folder, &checkpoint) &&
        !inspect_checkpoint(&checkpoint, stored_has_file(context->arena, folder, SIO_EARLIER_CHECKPOINT), &json))
        report_error(context, (Span){0}, "%s/" SIO_CHECKPOINT " is damaged", folder);
    if (!context->error_count) {
        fwrite(json.start, 1, json.size, stdout);
        putchar('\n');
    }
    sio_writer_release(&json);
    sio_checkpoint_release(&checkpoint);
    return !context->error_count;
}

static bool roll_back(Context *context, const char *folder)
{
    Rollback rollback = rollback_folder(context->arena, folder);
    if (rollback.problem) {
        report_error(context, (Span){0}, "%s", rollback.problem);
        return false;
    }
    printf("%s is back at its last checkpoint before an upgrade. Start the program that it had then. It forgets:\n",
           folder);
    vector_each (loss, rollback.losses)
        printf("  %s\n", *loss);
    return true;
}

/* Checking */

static bool judge(const RunningPlan *running_plan, size_t node, const char *folder, SioCheckpoint *checkpoint)
{
    SioWriter table = {0};
    SioUpgrade upgrade = stored_judge(running_plan, node, checkpoint, &table);
    printf("%s: `%s` %s\n%.*s", folder, running_plan->deployment->nodes.items[node].name,
           upgrade.is_blocked      ? "would refuse this state, since it would lose events that are not yet delivered; "
                                     "if its node is running, stop that and check again"
           : upgrade.needs_consent ? "would refuse this state; with adopt=true it would do as this table says"
                                   : "carries on from this state, with no flag",
           (int)table.size, table.start ? table.start : "");
    sio_writer_release(&table);

    return !upgrade.needs_consent;
}

static bool check(Context *context, const RunningPlan *running_plan, const char *folder)
{
    SioCheckpoint checkpoint = {0};
    bool carries_on = false;
    if (read_checkpoint(context, folder, &checkpoint)) {
        size_t node = stored_node(running_plan, &checkpoint);
        if (node != SIZE_MAX)
            carries_on = judge(running_plan, node, folder, &checkpoint);
        else
            printf("%s: the plan has no node `%s`, so nothing would use this state\n", folder,
                   stored_node_name(&checkpoint));
    }
    sio_checkpoint_release(&checkpoint);
    return carries_on;
}

static Status plan_program(Context *context, const Options *options, const RunningPlan **running_plan)
{
    Options own = *options;
    Compilation compilation = {0};
    own.program = options->paths.items[2];
    Status status = pipeline_run(context, &own, &compilation, PASS_PLAN);
    if (status == STATUS_DONE)
        *running_plan = running_plan_make(compilation.planner, planner_choice(compilation.planner));
    return context->error_count && status == STATUS_DONE ? STATUS_ERROR : status;
}

Status command_state(Context *context, const Options *options)
{
    StringList words = options->paths;
    enum { SHOW, CHECK, ROLL_BACK };
    int action = words.count ? sio_text_among(sio_text_of(words.items[0]), "show check rollback ") : -1;
    if (action < 0 || words.count != (action == CHECK ? 3 : 2)) {
        report_error(context, (Span){0},
                     "use `sio state show DIR`, `sio state check DIR P.sio` or `sio state rollback DIR`");
        return STATUS_USAGE;
    }
    const RunningPlan *running_plan = NULL;
    Status status = action == CHECK ? plan_program(context, options, &running_plan) : STATUS_DONE;
    if (status != STATUS_DONE)
        return status;
    StringList folders = stored_folders(context->arena, words.items[1]);
    vector_each (folder, folders)
        if (!(running_plan ? check(context, running_plan, *folder)
                           : (action == SHOW ? show : roll_back)(context, *folder)))
            status = STATUS_ERROR;
    if (running_plan && status == STATUS_ERROR && running_plan->deployment->nodes.count > 1 && !options->keep)
        printf("This is for the best plan. If the nodes were built with another, name their build with --keep.\n");
    return status;
}
