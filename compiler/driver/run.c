#include <errno.h>
#include <string.h>

#include "codegen/toolchain.h"
#include "compiler/base/process.h"
#include "compiler/driver/cluster.h"
#include "compiler/interp/interpret.h"

Status command_run(Context *context, const Options *options)
{
    Job job = {0};
    Status status = driver_deploy(context, options, &job);
    if (status != STATUS_DONE)
        return status;
    if (driver_interprets(options))
        return (Status)interpret_node(job.program, job.deployment->graph, job.deployment->uri_of);
    const char *folder = scratch_create(context->arena);
    if (!folder) {
        report_error(context, (Span){0}, "cannot make a temporary folder: %s", strerror(errno));
        return STATUS_ERROR;
    }
    Cluster *cluster = cluster_create(context, job.deployment);
    if (toolchain_build(job.program, job.deployment, folder))
        cluster_start(cluster, folder);
    scratch_remove(folder);
    return cluster_wait(cluster);
}
