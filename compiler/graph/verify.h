/* The verifiers of a graph and of its deployment. Each returns NULL, or the first fault in the program's arena. */
#pragma once

#include "compiler/graph/deployment.h"

/* Checks each operator against its row of operators.def, and the vertices against the operators. */
const char *verify_graph(Program *program, const Graph *graph);

/* The same for its graph; and checks that each operator has a node, and each stream between two nodes a link. */
const char *verify_deployment(Program *program, const Deployment *deployment);
