/* Runs the nodes of a deployment on this machine, linked over loopback. The context's arena owns the cluster. */
#pragma once

#include "compiler/driver/driver.h"

typedef struct Cluster Cluster;

/* From now until cluster_wait() returns, SIGINT and SIGTERM are noted and passed on, rather than fatal. */
Cluster *cluster_create(Context *context, const Deployment *deployment);

/* Starts FOLDER/NODE for each node. The files may be removed once this returns. */
void cluster_start(Cluster *cluster, const char *folder);

/* Waits for them all. If one fails, or the context has errors, the others are stopped. */
Status cluster_wait(Cluster *cluster);
