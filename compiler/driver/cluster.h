/* Runs the nodes of a deployment on this machine, linked over loopback. */
#pragma once

#include "compiler/driver/driver.h"

/* Compiles them, starts them and waits for them all. If one fails, the others are stopped. Meanwhile SIGINT and
 * SIGTERM are passed on, rather than fatal. */
Status cluster_run(Context *context, const Options *options, const Job *job);

/* Whether one of those signals has come. */
bool cluster_was_stopped(void);

/* The rest are its steps, for a run that changes plan. The context's arena owns a cluster. */
typedef struct Cluster Cluster;

/* Compiles the nodes into a scratch folder, which lasts until the cluster is discarded. NULL after an error. */
Cluster *cluster_prepare(Context *context, const Options *options, const Job *job);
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
