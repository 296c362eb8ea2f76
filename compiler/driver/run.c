#include "compiler/driver/cluster.h"
#include "compiler/interp/interpret.h"

Status command_run(Context *context, const Options *options)
{
    if (driver_state(options) && driver_interprets(options)) {
        report_error(context, (Span){0}, "the interpreter keeps no state; use `--backend cc` or `--backend jit`");
        return STATUS_USAGE;
    }
    Job job = {0};
    Status status = driver_deploy(context, options, &job);
    if (status != STATUS_DONE)
        return status;
    Deployment local = *job.deployment;
    local.is_local = true;
    job.deployment = &local;
    if (!driver_interprets(options))
        return cluster_run(context, options, &job);
    void *library = NULL;
    if (!toolchain_load_foreign(job.program, job.deployment, &library))
        return STATUS_ERROR;
    return (Status)interpret_node(job.program, job.deployment->graph, job.deployment->uri_of, library);
}
