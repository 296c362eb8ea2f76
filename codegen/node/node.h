/* Lowers one node of a deployment to the IR. The program's arena owns the result.
 *
 * Each operator becomes a state and up to four functions, for a value, a tick, a watermark and the end. They call those
 * of the next operators directly, so the C compiler fuses them into the loop of the source or link that feeds them. */
#pragma once

#include "codegen/ir/ir.h"
#include "compiler/graph/deployment.h"

/* Look at the context's error count afterwards: specialising the program may pass a limit. Splitting structs
 * (codegen/ir/structs.h) pays only if a C compiler is to optimise the result fully. */
const Ir *node_lower(Program *program, const Deployment *deployment, size_t index, bool splits_structs);

/* The facts about a node that only lowering it reveals. */
typedef struct {
    VECTOR(struct Outside *) tables; /* That it reads. */
    const char *unsaved;             /* The place of an operator whose state cannot be saved, or NULL. */
} NodeSurvey;

NodeSurvey node_survey(Program *program, const Deployment *deployment, size_t index);

/* A vertex, as its node's metrics and checkpoints have it. */
typedef struct {
    const char *label;
    bool is_kept;   /* It has a state that checkpoints hold, */
    uint64_t shape; /* and this is the hash of its type. */
    bool holds_functions;
    const char *description; /* Its other traits, if it is kept or is a sink or a streamGather; see
                                runtime/upgrade/identity.h. */
} VertexOutline;

/* A stream from one node to another. */
typedef struct {
    size_t vertex, from, to;
    uint64_t shape;
    const char *description;
} Channel;

typedef struct {
    uint64_t plan_hash;
    VertexOutline *vertices;
    VECTOR(Channel) channels;
} Outline;

/* Outlines all the nodes, much faster than lowering them. */
Outline node_outline(Program *program, const Deployment *deployment);
