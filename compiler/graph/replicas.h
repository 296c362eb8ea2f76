/* Replicates stages of a graph, without changing any event that they emit, or the order. A stage is a streamByKey or a
 * stateless operator, and the stateless ones that follow it. It becomes
 *
 *                  ┌ share ┄ enter ─ stage ─ leave ┐
 *     input ┄ split┤       └─────────────────┘     ┊ collect ┄ output
 *                  └ share ┄ …                     ┘
 *
 * where only the dotted edges may be links. stdlib/machines/ReplicaMachines.sio says what each operator does. The
 * program's arena owns the results. */
#pragma once

#include "compiler/graph/graph.h"

enum { MOST_REPLICAS = 256 };

struct Replication {
    const Operator *first, *last; /* Of the stage, in the graph without replicas. */
    size_t count;
    Symbol pool; /* Whose members run the replicas. */

    /* graph_replicate() works these out. */
    bool has_deadlines;    /* The passing of time may give results, so each replica's clock matters to the order. */
    bool holds_watermarks; /* Its results may lag its input's watermarks, and a later operator uses watermarks. */
};

typedef VECTOR(Replication) ReplicationList;

/* Whether it is part of a replica, from its `enter` to its `leave`. */
bool operator_is_in_replica(const Operator *op);

/* Whether it is one of those that go around a stage. */
static inline bool operator_serves_replicas(const Operator *op)
{
    return operator_has(op, TRAIT_SERVES_REPLICAS);
}

static inline bool replication_is_keyed(const Replication *replication)
{
    return replication->first->kind == OPERATOR_BY_KEY;
}

/* Whether a stage could start there. */
bool graph_can_replicate(const Graph *graph, size_t vertex);

/* The last vertex of the longest stage from there whose vertices `may_join`; with NULL, any may. */
size_t graph_stage_end(const Graph *graph, size_t first, const bool *may_join);

/* The stages must not overlap, and only the last operator of each may have several consumers. */
const Graph *graph_replicate(Program *program, const Graph *graph, ReplicationList stages);

/* With that many replicas of every stage that can have them, for testing. */
const Graph *graph_replicate_all(Program *program, const Graph *graph, size_t count);
