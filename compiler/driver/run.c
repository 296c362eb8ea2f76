#include "compiler/driver/cluster.h"
#include "compiler/interp/interpret.h"

Status command_run(Context *context, const Options *options)
{
    Job job = {0};
    Status status = driver_deploy(context, options, &job);
    if (status != STATUS_DONE)
        return status;
    if (!driver_interprets(options))
        return cluster_run(context, options, &job);
    void *library = NULL;
    if (!toolchain_load_foreign(job.program, job.deployment, &library))
        return STATUS_ERROR;
    return (Status)interpret_node(job.program, job.deployment->graph, job.deployment->uri_of, library);
}
