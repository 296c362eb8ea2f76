/* The sources and sinks of an interpreted node, which read and write values by their type. The arena owns them. */
#pragma once

#include "compiler/graph/clocks.h"
#include "compiler/graph/outside.h"
#include "compiler/interp/stage.h"

typedef struct {
    Program *program;
    const Graph *graph;
    Stage *stages;            /* Beside the vertices. */
    SioInput **inputs;        /* Likewise: that of each source, and otherwise NULL. */
    const ClockFacts *clocks; /* Likewise. */
    Runner runner;            /* It gets its evaluator when the node starts, on the thread that runs the node. */
    void *library;            /* See foreign.h. */
    Table outsides;           /* From each use of a C function to what stands for it. */
    Table parameters, tables; /* Likewise, by the name that terms have for each. */
    bool has_failed;
} Interpreter;

/* Gives it its stages, but no sources or sinks yet. It must not move afterwards. */
void interpreter_start(Interpreter *interpreter, Program *program, const Graph *graph, SioNode *node);

/* What each callback of the node does: a failure stops the node with a message. */
void interpreter_try(Interpreter *interpreter, void (*work)(void *data), void *data);

/* The inputs upstream of a vertex, or at it. */
typedef VECTOR(SioInput *) FeederList;
FeederList interpreter_feeders(const Interpreter *interpreter, size_t vertex);

void interpreter_add_source(Interpreter *interpreter, size_t vertex, const char *uri);
void interpreter_add_sink(Interpreter *interpreter, size_t vertex, const char *uri);

void interpreter_add_taps(Interpreter *interpreter, const struct Deployment *deployment);

/* Gives a node every connector that this sio has. */
void interpreter_add_connectors(SioNode *node);

/* For any vertex, once the sources upstream have been added. */
void interpreter_add_live(Interpreter *interpreter, size_t vertex);

/* A jump of the clock that stamps a source's or a streamGather's values. */
void interpreter_jump(Interpreter *interpreter, Stage *stage, int64_t from, int64_t to);

/* Its rows are added to `*rows` before the node starts. */
void interpreter_add_table(Interpreter *interpreter, const Operator *source, const char *uri, Value *rows);

/* A parameter or table with its setting or URI. A device may have one of its own, which its terms know by another
 * name. */
typedef struct {
    const Outside *outside;
    const char *name, *text;
} Bound;

typedef VECTOR(Bound) BoundList;

/* The connectors, parameters and tables; and the evaluator's way to reach them. */
void interpreter_add_outside(Interpreter *interpreter, BoundList outsides);
Value interpreter_reach(Evaluator *evaluator, const Expr *primitive, const Value *operands);
