/* Runs the nodes of a deployment on this machine, linked over loopback. The program's arena owns a cluster. */
#pragma once

#include "codegen/toolchain/toolchain.h"
#include "compiler/supervisor/status.h"

typedef struct {
    BuildOptions build;
    const char *state; /* What --state gives: DIR, perhaps with a query; or NULL. */
    int messages;      /* If not 0, a descriptor for all that the nodes print. They then have no standard input. */
    void (*flush)(Context *context); /* Prints and forgets the diagnostics so far, since nodes may run for long. */
} ClusterOptions;

/* Compiles them, starts them and waits for them all. If one fails, the others are stopped. Meanwhile SIGINT and
 * SIGTERM are passed on, rather than fatal. */
Status cluster_run(Program *program, const Deployment *deployment, const ClusterOptions *options);

/* Whether one of those signals has come. */
bool cluster_was_stopped(void);

/* The rest are the steps of cluster_run(), for a run that changes plan. */
typedef struct Cluster Cluster;

/* Compiles the nodes into a scratch folder, which lasts until the cluster is discarded. NULL after an error. */
Cluster *cluster_prepare(Program *program, const Deployment *deployment, const ClusterOptions *options);
void cluster_discard(const Cluster *cluster);

/* If SIGINT or SIGTERM has come, it reports that as an error, and discards the cluster. */
bool cluster_may_start(const Cluster *cluster);

/* `state` is DIR, perhaps with a query, and `metrics` has an address for each node. Either may be NULL. Only one
 * cluster runs at a time, but it may be started again once it has been waited for. */
void cluster_start(Cluster *cluster, const char *state, const char *const *metrics);
void cluster_signal(const Cluster *cluster, int signal);

/* Whether all of its nodes are still running. */
bool cluster_is_whole(Cluster *cluster);
Status cluster_wait(Cluster *cluster);
