/* What lies upstream and downstream of each stream, as far as the passing of time on live input goes. The back ends
 * pass this on to the runtime. The arena owns the results. */
#pragma once

#include "compiler/graph/graph.h"

typedef struct {
    bool feeds_timed; /* A streamTimed or a streamLate, anywhere downstream. */
    /* These four count only operators that use this stream's times, and not times assigned further on. */
    bool feeds_timeout, feeds_merge, feeds_window, feeds_join; /* The last is a join within a duration. */
    bool is_direct;    /* Each value is computed from the row that its one source is reading at that moment. */
    int64_t tolerance; /* The greatest tolerance among the streamTimed operators that its times come from. */
    int64_t merges;    /* The most that its times have come through, each of which may wait for a quiet input. */
    /* Its events all lie just before multiples of the first, as those of a tumbling window do. Its watermark can cause
     * anything downstream only when it reaches a multiple of the second. Either is 1 if no more is known. */
    int64_t period, grain;
} ClockFacts;

/* The grain of a stream whose watermarks nothing uses. Every number divides it. */
enum { NO_GRAIN = 0 };

/* How much longer than usual a merge waits for this stream when it is quiet. */
int64_t clock_patience(ClockFacts facts);

/* One entry for each vertex. `starts_direct` is for an inner graph's input. */
const ClockFacts *clock_facts(Arena *arena, const Graph *graph, bool starts_direct);

/* Whether it is a join of one key's values. */
bool operator_joins_sides(const Operator *op);

/* Whether it goes by the times in its values: a streamTimed or a streamLate. */
bool operator_reads_times(const Operator *op);

/* Whether it or its inner graph assigns new times, so that the input's clock events do not apply to its output. */
bool operator_replaces_times(const Operator *op);

/* Whether it takes several inputs in time order: a streamMerge or a streamLatest. */
bool operator_merges(const Operator *op);

/* Whether a clock jump, or else a silence, on that input also applies to the operator's output. */
bool operator_passes_clock_event(const Operator *op, size_t input, bool is_silence);

/* The traits that runtime/event_time/event_time.h wants of an operator that reads times. */
int64_t clock_traits(const Graph *graph, const ClockFacts *facts, size_t vertex);
