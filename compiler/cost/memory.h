/* Upper bounds on what a node holds in memory, beside the states that each operator's cost gives.
 * tests/property/plans.py holds them against the peaks of real nodes. */
#pragma once

#include "compiler/cost/model.h"

/* The process: its code, the C library, its stack and the first blocks of its heap. */
enum { PROCESS_MEMORY = 2600 * 1000 };

/* The buffers at each end of a channel, and those for each device of a fleet. */
enum { SENDER_MEMORY = 800 * 1000, RECEIVER_MEMORY = 200 * 1000, DEVICE_MEMORY = 64 * 1000 };

/* A window that only the next operator aggregates keeps totals and no values, unless a link comes between the two. */
typedef struct {
    double placed;   /* On the operator's own node. */
    double unfolded; /* More on that node, if its stream is sent to another; */
    double received; /* and more on that other. */
    double buffers;  /* As in a Load. */
} Footprint;

/* A library's stack and its instance; and what a channel takes there beside its buffer. */
enum { LIBRARY_MEMORY = 1600, OUTLET_MEMORY = 600 };

static inline double base_memory(const NodeSpec *node)
{
    return node->is_library ? LIBRARY_MEMORY : PROCESS_MEMORY;
}

static inline double sender_memory(const LinkSpec *link)
{
    return link->is_pipe ? OUTLET_MEMORY + delivery_buffer(link->delivery) : SENDER_MEMORY;
}

static inline double footprint_on(Footprint footprint, const NodeSpec *node)
{
    return footprint.placed - (node->is_library ? footprint.buffers : 0);
}

/* Of a set of connectors, with a bit for each. A node loads each library once. */
double library_memory(unsigned connectors);

Footprint footprint_of(Model *model, const Graph *graph, size_t vertex);
