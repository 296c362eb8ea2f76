/* The interpreter reaches the user's C through a shared object, which defines
 *
 *     void sio_call_N(Slot *slots);            for the program's N-th foreign function
 *     void (*const sio_driver_V[3])(void);     open, read or write, and close, for the driver of vertex V
 *
 * The arguments are in the slots from 1 on, a sequence taking two, and the result goes to slot 0. */
#pragma once

#include "compiler/interp/endpoints.h"

typedef union {
    int64_t integer;
    double real;
    bool truth;
    const void *start;
    size_t length;
} Slot;

/* Borrows the tuple of arguments. */
Value foreign_call(Interpreter *interpreter, const Expr *primitive, Value arguments);

/* If the vertex is bound to one. */
void foreign_add_driver(Interpreter *interpreter, size_t vertex, const char *uri);
