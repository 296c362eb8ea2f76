/* Reads what running nodes serve at --metrics. The given arena owns the results. */
#pragma once

#include "compiler/adapt/running_plan.h"

/* The page of a node at HOST:PORT. If there is none, NULL, and `*problem` says why. */
const char *metrics_fetch(Arena *arena, const char *address, const char **problem);
const char *metrics_fetch_by_socket(Arena *arena, const char *path, const char **problem);

/* Counts from all of a plan's nodes: since they started, or between two such samples. */
typedef struct {
    double *seconds;            /* For each node: when it answered, on a steady clock. NULL from sample_read(). */
    double *events;             /* For each vertex: the values that it has emitted. */
    double *cpu;                /* For each node, in seconds. */
    double sent, received;      /* Over all channels. */
    bool is_linked;             /* Every channel is connected, or has ended. */
    const Channel *undelivered; /* One whose receiver has not had all that was sent; or NULL. */
} Sample;

double steady_seconds(void);

/* From a page for each node. False if `*stranger` is a node whose page is not that of this plan's node. */
bool sample_read(Arena *arena, const RunningPlan *running_plan, const char *const *pages, Sample *sample,
                 size_t *stranger);

/* The same from the address of each node's metrics. Returns NULL, or what went wrong. */
const char *sample_fetch(Arena *arena, const RunningPlan *running_plan, const char *const *addresses, Sample *sample);

/* False if a count has fallen, as when a node has been restarted. */
bool sample_between(Arena *arena, const RunningPlan *running_plan, const Sample *earlier, const Sample *later,
                    Sample *change);

/* The rate of a vertex's values between two samples. If it emitted none it counts as one, so the rate is never 0. */
static inline double sample_rate(const RunningPlan *running_plan, const Sample *change, size_t vertex)
{
    return fmax(change->events[vertex], 1) / change->seconds[running_plan->deployment->node_of[vertex]];
}
