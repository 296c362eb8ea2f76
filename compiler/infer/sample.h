/* Takes a sample of a source through the runtime's own connectors, without disturbing a node that reads it too. The
 * arena owns the sample. */
#pragma once

#include "compiler/base/text.h"
#include "compiler/base/vector.h"
#include "compiler/graph/uri.h"
#include "runtime/endpoint/source.h"

typedef struct {
    size_t count;     /* Of messages or lines; 0 for the default. */
    int64_t duration; /* In nanoseconds; 0 for the default, which waits for a first message. */
} SampleLimits;

typedef struct {
    SioSlice topic, payload;
} SampledMessage;

typedef struct {
    Arena *arena;
    const char *uri;                 /* As it was read: with a client id or a group of its own. */
    VECTOR(SampledMessage) messages; /* Empty unless the source has messages. */
    Text text;                       /* All of it, decoded, with a line end after each message. */
    SioOrigin origin;
    bool is_file;      /* A regular one. */
    bool is_cut;       /* The source had more. */
    bool ends_mid_row; /* Or it may. */
} Sample;

/* Fills in a sample that has only its arena. It says what it is doing on standard error, and ends early on SIGINT.
 * Returns 0, or the exit status of an error that it has printed. */
int sample_take(Sample *sample, const char *uri, SampleLimits limits);
