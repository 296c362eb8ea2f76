/* What the rules know of the network: the places at which streams could be merged. The caller owns `data`. */
#pragma once

#include "compiler/graph/graph.h"

typedef struct {
    size_t count;
    bool (*can_pass)(const void *data, const Operator *source, size_t junction);
    const void *data;
} Junctions;
