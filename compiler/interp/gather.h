/* Fleets, as the interpreter runs them: in one process, with a copy of each device's operators for every device, all
 * feeding the same streamGather. The program's arena owns it. */
#pragma once

#include "compiler/graph/deployment.h"
#include "compiler/interp/endpoints.h"

typedef struct {
    const Graph *graph;
    const char **uri_of;      /* For each vertex, as in a deployment. */
    const char **instance_of; /* The device that it is a copy for, or NULL. */
    BoundList outsides;
} Unrolled;

Unrolled fleets_unroll(Program *program, const Deployment *deployment);

/* Gives a streamGather its clock, and the tag of each input. */
void interpreter_add_gather(Interpreter *interpreter, size_t vertex, const char *const *instance_of);
