/* A plan spelt out for people and back ends: its relays are operators, and its nodes have names. The program's arena
 * owns it. */
#pragma once

#include "compiler/place/search.h"

typedef struct {
    Symbol name;
    const NodeSpec *spec;
    size_t member; /* Its number in its pool, or 0. */
    double utilisation, memory, flash;
    double waking;           /* The part of the utilisation that goes to waking up. */
    double link_utilisation; /* The part that goes to encoding, sending, receiving and decoding. */
} PlannedNode;

typedef struct {
    size_t from, to; /* Nodes. */
    const LinkSpec *spec;
    double rate, frames, bytes; /* A second. */
    double limit;
} PlannedLink;

/* An operator, or a source together with its streamTimed. */
typedef struct {
    const char *name;
    const Operator *op;
    size_t node;
    const Load *output;
    const ClockFacts *clock;
    double rate_in, utilisation, memory;
    double queue;     /* The mean number of events waiting for it or in service. */
    unsigned guesses; /* Of Guess. */
    IndexList inputs; /* Stages. */
} PlanStage;

typedef struct {
    Limit limit;
    size_t index; /* Of the node or link. */
    double value, most;
} Breach;

typedef struct {
    const Plan *plan;
    const Graph *graph;
    size_t *node_of;           /* For each vertex. */
    VECTOR(PlannedNode) nodes; /* In order of flow, as are the links and stages. */
    VECTOR(PlannedLink) links;
    VECTOR(PlanStage) stages;
    VECTOR(Breach) breaches;
} ResolvedPlan;

const ResolvedPlan *resolved_plan_make(Program *program, Model *model, const Plan *plan);

/* The stages of a graph that is not placed, as on one node of speed 1. */
const ResolvedPlan *resolved_plan_unplaced(Program *program, Model *model, const Graph *graph);

extern const char *const limit_names[LIMIT_COUNT];
