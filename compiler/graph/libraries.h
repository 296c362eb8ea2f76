/* Which nodes are libraries, and what a library cannot do for want of an operating system. The program's arena owns the
 * texts. */
#pragma once

#include "compiler/graph/deployment.h"

typedef struct {
    const char *problem; /* It ends "`name` ..."; NULL if there is none. */
    const char *remedy;
} Lack;

/* Why a library cannot run this operator. `uri` is that of a source or sink, and may be NULL. */
Lack library_lacks(Program *program, const Operator *op, const char *uri);

/* For `--library` and `--target`: makes a library of each node that takes no link, and gives it the core unless that is
 * NULL. */
void libraries_choose(const Deployment *deployment, const Microcontroller *core);

/* Reports all that the deployment's libraries lack. False if there was anything. */
bool libraries_check(Program *program, const Deployment *deployment);
