/* A stream that is a fleet's values as they were gathered, apart from projections. Work on it can move to the devices.
 * The program's arena owns everything. */
#pragma once

#include "compiler/rewrite/rewriter.h"

typedef struct {
    Rewriter *rewriter;
    const Operator *gather; /* NULL if the stream is not of this kind. */
    const Operator *stream; /* On each device. */
    bool keeps_times;       /* Each value gets back the time that it had on its device. */
    const Local *device, *value;
    const Expr *view; /* The stream's value, as a projection of those two. */
} Gathered;

Gathered gathered_at(Site site);

/* Whether something that reads this much of the stream's values can tell which device they came from. */
bool gathered_reveals_device(const Gathered *gathered, const Use *use);

/* The stream as one device can make it, with a blank for its own name. */
const Operator *gathered_on_device(const Gathered *gathered);

/* A function of the stream's values, as one of a device's. It must not read the device's name. */
const Expr *gathered_function_on_device(const Gathered *gathered, const Expr *function);

/* Gathers another stream in the same way, and gives `result` for each value. That is a term of `gathered->device` and
 * of `value`; or NULL for the value alone. */
const Operator *gathered_remake(const Gathered *gathered, const Operator *stream, const Local *value,
                                const Expr *result);

/* Whether its values would be the same whatever times its input had. */
bool operator_ignores_times(const Operator *op);

/* Whether all that the program writes would be the same whatever times this stream had. */
bool site_times_are_unread(Site site);
