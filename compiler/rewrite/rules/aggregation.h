/* A window whose function can be worked out in parts, and the operators that would do so. A part is timed at its
 * window's last nanosecond, so a tumbling window collects exactly the parts of one window. A stream gives a part
 * exactly if it had a value in that window. The program's arena owns everything. */
#pragma once

#include "compiler/rewrite/rules/halves.h"

typedef struct {
    Rewriter *rewriter;
    const Operator *window; /* NULL if there is no such window. */
    const Operator *map;    /* That has the function. It is inside the streamByKey, or else it is the last operator. */
    const Operator *keyed;  /* The streamByKey around the window, or NULL; */
    size_t place;           /* and the window's vertex in that. */
    Site input;             /* What the window or its streamByKey reads. */
    Halving halving;
} Aggregation;

/* The one whose results come out at this site. */
Aggregation aggregation_at(Site site);

/* The class of rule that takes its parts from several streams, which are in time order or not. If that is exact only
 * with times to settle ties, it is changed to use them. */
RuleClass aggregation_settle(Aggregation *aggregation, bool is_ordered);

/* The parts for one share of its input; and its results, from all the parts together. */
const Operator *aggregation_parts(const Aggregation *aggregation, const Operator *share);
const Operator *aggregation_finish(const Aggregation *aggregation, const Operator *parts);

/* The same operators as it has, on another input. */
const Operator *aggregation_moved(const Aggregation *aggregation, const Operator *input);
