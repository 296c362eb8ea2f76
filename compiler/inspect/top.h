/* A table of what running nodes are doing, from their metrics. The caller owns the options. */
#pragma once

#include "compiler/base/components.h"

typedef struct {
    StringList sockets;   /* Paths. */
    StringList addresses; /* Each as NODE=HOST:PORT. */
    double seconds;       /* Between two readings. */
} TopOptions;

/* On a terminal it goes on until it is interrupted, and elsewhere it prints one table. False if no node answered. */
bool top_show(TopOptions options);
