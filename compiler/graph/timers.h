/* The operators that are timers, as stdlib/machines/Timer.sio defines those. The program's arena owns the terms. */
#pragma once

#include "compiler/graph/graph.h"

/* The operator's Timer, given terms for its arguments in which durations are nanoseconds. */
const Expr *timer_term(Program *program, const Operator *op, ExprList arguments);
