/* The inside of a source, for the readers of its formats. The source owns its readers. */
#pragma once

#include "runtime/decoder.h"
#include "runtime/endpoint.h"
#include "runtime/output.h"
#include "runtime/source.h"
#include "runtime/spelling.h"

/* A reader may load whole words from the text: this many zero bytes follow it. */
enum { SIO_TEXT_PADDING = 32, SIO_PROBLEM_SIZE = 640 };

typedef struct {
    /* Reads whole rows, advancing the source's `line`, and returns where it stopped. After the last text, which
     * may be empty, nothing is left. */
    const char *(*read)(SioSource *source, void *reader, const char *next, const char *end, bool is_last);
    void (*configure)(SioSource *source, void *reader);
    int64_t (*line)(const void *reader); /* Of the row in hand, if that is not the source's `line`. */
    void (*destroy)(void *reader);
} SioFormatKind;

struct SioSource {
    SioInput input;
    SioEndpoint endpoint;
    struct {
        const SioFormatKind *kind;
        void *reader;
    } formats[SIO_FORMAT_COUNT];
    SioOnText *on_line, *on_raw;
    const char *needs_times;
    SioDecoder decoder;
    SioSpelling spelling;
    SioWriter text; /* What has been read, from the start of the first row that is not yet whole. */
    SioOutput rejects;
    size_t longest_row;
    int64_t line, arrival;
    bool is_timed, stops_on_error;
    bool is_discarding;   /* The rest of a row that is too long. */
    bool rows_span_lines; /* So the end of a line is no place to take up reading again. */
};

SIO_API void sio_source_offer(SioSource *source, SioFormat format, const SioFormatKind *kind, void *reader);

/* Reports a row, and counts it or stops the node. `row` is without its line end. */
SIO_API void sio_source_reject(SioSource *source, int64_t line, SioSlice row, const char *problem);

/* Stops the node, for a fault that is not in one row. */
SIO_API void sio_source_fail(SioSource *source, int64_t line, const char *problem);

SIO_INLINE bool sio_source_has_failed(const SioSource *source)
{
    return source->input.part.node->failure != 0;
}

/* The line at `next`, without its end. Returns the start of the next line, or NULL if this one is not yet whole. */
SIO_API const char *sio_next_line(const char *next, const char *end, bool is_last, SioSlice *line);

SIO_API int64_t sio_count_lines(const char *next, const char *end);
