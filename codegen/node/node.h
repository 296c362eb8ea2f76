/* Lowers one node of a deployment to the IR. The program's arena owns the result.
 *
 * Each operator becomes a state and up to four functions, for a value, a tick, a mark and the end. They call those of
 * the next operators directly, so the C compiler fuses them into the loop of the source or link that feeds them. */
#pragma once

#include "codegen/ir/ir.h"
#include "compiler/plan/deployment.h"

/* Look at the context's error count afterwards: specialising the program may pass a limit. */
const Ir *node_lower(Program *program, const Deployment *deployment, size_t index);
