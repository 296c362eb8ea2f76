/* The reference meaning of a stream graph. Every other back end must give the same answers.
 * The program's arena owns all that it makes. */
#pragma once

#include "compiler/core/evaluate.h"
#include "compiler/graph/graph.h"

struct Deployment;

/* Runs all of a deployment in this process, and returns the exit status. `library` is the user's C (foreign.h), or
 * NULL. */
int interpret_node(Program *program, const struct Deployment *deployment, void *library);

typedef struct {
    bool is_timed, has_value;
    int64_t time;
    Value value;       /* Zeroed in a tick. */
    bool is_watermark; /* Only in a feed: it is no event, but a watermark at `time`. */
} Event;

typedef VECTOR(Event) EventList;

/* All the events of a source or hole. Its last watermark is its final clock. */
typedef struct {
    const Operator *stream;
    EventList events;
} Feed;

/* Adds the events of `stream` to `result`. It borrows those of the feeds; a source or hole without one is empty.
 * The evaluator's fuel bounds the work, and each event made takes a step of it. Nothing is printed. */
Failure interpret_events(Evaluator *evaluator, const Operator *stream, const Feed *feeds, size_t feed_count,
                         EventList *result);
