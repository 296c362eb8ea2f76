/* Which operators `sio run --tap` prints. The program's arena owns what is made. */
#pragma once

#include "compiler/graph/deployment.h"

bool taps_print(Program *program, const Deployment *deployment, const Operator *op);

/* Reports each of the deployment's taps that names no operator, or one whose values cannot be shown. */
bool taps_check(Program *program, const Deployment *deployment);
