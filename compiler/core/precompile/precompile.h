/* Time zones and regular expressions, which a program spells as Strings and a node holds as constant tables.
 *
 * A term keeps the spelling, as the operand of a primitive that IS_PRECOMPILED. So plans show what the user wrote, and
 * a state keeps its identity when a zone's rules are updated. Wiring makes that operand a literal, and the evaluator
 * and the lowering ask here for its table. The program's arena owns the tables. */
#pragma once

#include "compiler/core/program.h"
#include "runtime/core/slice.h"

/* The primitive through which a function of the library gets its first argument. False if it has none. */
bool precompile_is_wanted(const Global *function, Primitive *kind);

/* The table for a spelling. If there is none, it reports an error at the span and gives an empty slice. */
SioSlice precompile(Program *program, Primitive kind, SioSlice spelling, Span span);

/* Reports that the operand of such a primitive is not known while compiling. */
void precompile_report_unknown(Program *program, Primitive kind, Span span);
