/* What lies upstream and downstream of each stream, as far as the passing of time on live input goes. The back ends
 * pass this on to the runtime. The arena owns the results. */
#pragma once

#include "compiler/graph/graph.h"

typedef struct {
    bool feeds_timed; /* A streamTimed or a streamLate, anywhere downstream. */
    /* These three are of the operators that go by this stream's own times. */
    bool feeds_timeout, feeds_merge, feeds_window;
    bool is_direct;    /* Each value comes of the row that its one source has in hand. */
    int64_t tolerance; /* That of the streamTimed that its times come from; of several, the greatest. */
} ClockFacts;

/* Beside the graph's vertices. `starts_direct` is for an inner graph's input. */
const ClockFacts *clock_facts(Arena *arena, const Graph *graph, bool starts_direct);

/* Whether it goes by the times in its values: a streamTimed or a streamLate. */
bool operator_reads_times(const Operator *op);

/* Whether its events' times are not those of its input, so that news of the input's clock stops there. */
bool operator_replaces_times(const Operator *op);

/* Whether it takes several inputs in time order: a streamMerge or a streamLatest. */
bool operator_merges(const Operator *op);

/* Whether a clock jump, or else a silence, on that input also applies to the operator's output. */
bool operator_passes_clock_event(const Operator *op, size_t input, bool is_silence);

/* The traits that runtime/event_time/event_time.h wants of an operator that reads times. */
int64_t clock_traits(const Graph *graph, const ClockFacts *facts, size_t vertex);
