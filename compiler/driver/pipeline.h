/* The passes of the compiler, in order. pipeline.c has the table that runs, verifies and prints them. The context's
 * arena owns all that they make. */
#pragma once

#include "codegen/flat/flat.h"
#include "codegen/ir/ir.h"
#include "compiler/driver/driver.h"

typedef enum { PASS_AST, PASS_CORE, PASS_GRAPH, PASS_BIND, PASS_PLAN, PASS_FLAT, PASS_IR, PASS_COUNT } Pass;

typedef struct {
    FunctionList flat;
    const Ir *ir;
} LoweredNode;

/* A program on its way through the passes. It starts zeroed, or with the results of earlier passes filled in. */
struct Compilation {
    Context *context; /* pipeline_run() sets this. */
    const struct CheckedProgram *checked;
    Program *program;
    const Graph *graph; /* As written. */
    PlanOptions plan;   /* With the catalog read. */
    Planner *planner;
    const Deployment *deployment;
    const LoweredNode *nodes; /* Beside the deployment's. */
    const char *running_in;   /* Where the command itself finds a plan that may be running; or NULL. */
    int messages;             /* As in ClusterOptions. */
};

/* Runs the passes that have not run yet, up to and including `last`. It stops at the first that fails, and gives its
 * status. */
Status pipeline_run(Context *context, const Options *options, Compilation *compilation, Pass last);

/* Searches, and keeps to the running plan if there is one. After PASS_BIND. */
Status pipeline_search(const Options *options, const Compilation *compilation);

/* The toolchain lowers nodes for itself, so this lowers them beforehand if the verifiers are on. */
Status pipeline_verify_nodes(Context *context, const Options *options, const Compilation *compilation);

/* Runs the passes up to the one that `--dump` names, and prints its result to standard output. */
Status pipeline_dump(Context *context, const Options *options);
