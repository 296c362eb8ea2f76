/* A type as runtime/upgrade/schema.h writes it, which says how wire.c codes its values. The program's arena owns the
 * text. */
#pragma once

#include "compiler/core/program.h"

/* The type must hold no function. */
const char *schema_of(Program *program, const Type *type);

/* Of a machine's state, and then a SioEventClock (runtime/event_time/event_time.h) that holds such values. */
const char *schema_with_clock(Program *program, const Type *state, const Type *value);
