/* One run of a program on this machine, through any number of plans. The context's arena owns it.
 *
 * The first plan's nodes keep their state in DIR/NODE, and those after the N-th change in DIR/change.N/NODE. A change
 * counts once DIR/change.N/plan.yaml is there, so a crash leaves the one plan or the other. Without --state, DIR is
 * temporary, and nodes save only when they are stopped for a change. */
#pragma once

#include "compiler/adapt/metrics.h"
#include "compiler/supervisor/cluster.h"

typedef struct {
    Context *context;
    const ClusterOptions *options;
    const RunningPlan *running_plan; /* The one that runs. */
    Cluster *cluster;
    const char *scratch, *folder;
    const char *query; /* Of --state; NULL if that was not given. */
    size_t changes;
    StringList addresses; /* Of the metrics of as many nodes as any plan has had. */
    VECTOR(struct Fifo) fifos;
    Status status; /* Of the nodes that have ended. */
} Session;

/* Whether the folder of that --state holds a change. */
bool session_has_changed(Arena *arena, const char *state);

/* Starts the first plan; or the last that --state holds. NULL after an error. */
Session *session_start(const ClusterOptions *options, const RunningPlan *first);

/* Waits that long. False, and sooner, if a node has ended or the user has asked them to stop. */
bool session_pass_time(Session *session, double seconds);

/* False if a node does not answer. */
bool session_sample(const Session *session, Arena *arena, Sample *sample);

/* Changes to the plan that the catalog at that path gives. If that fails, it says why, and the old plan goes on.
 * False if it is no use trying again. */
bool session_change(Session *session, const char *catalog);

/* Waits for the nodes to end. */
Status session_finish(Session *session);
