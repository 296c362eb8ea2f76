/* The inside of a source, for the readers of its formats. The source owns its readers. */
#pragma once

#include "runtime/durable/wal.h"
#include "runtime/format/encoding.h"
#include "runtime/format/time_syntax.h"
#include "runtime/io/compression.h"
#include "runtime/io/connector.h"
#include "runtime/io/output_file.h"
#include "runtime/node/checkpointing.h"

typedef struct SioSource SioSource;

/* The callback owns the slice. */
typedef void SioOnText(void *context, SioSlice text);

/* A reader may load whole words from the text: this many zero bytes follow it. */
enum { SIO_TEXT_PADDING = 64, SIO_PROBLEM_SIZE = 640 };

/* A read is not a whole number of pages. AMD processors copy four times slower to a place just past the source's in
 * its page, and whole pages would keep every read there if the first fell there. */
enum { SIO_READ_SIZE = 128 * 1024 - 192, SIO_FULL_PIPE = 64 * 1024 };

#define SIO_ABSENT SIZE_MAX

typedef struct {
    /* Reads whole rows, advancing the source's `line`, and returns where it stopped. After the last text, which
     * may be empty, nothing is left. */
    const char *(*read)(SioSource *source, void *reader, const char *next, const char *end, bool is_last);
    void (*configure)(SioSource *source, void *reader);
    void (*destroy)(void *reader);
    /* For a reader that hands over rows in batches: the line and the text of one of them. */
    SioInputRow (*row)(const void *reader, size_t row);
    /* The next text starts a new file or message. */
    void (*restart)(void *reader);
    /* Saves or restores what it has learnt. */
    void (*keep)(void *reader, SioSnapshot *snapshot);
} SioFormatKind;

struct SioSource {
    SioInput input;
    SioEndpoint endpoint;
    SioConnection *connection; /* NULL if it reads its own descriptor. */
    SioWal *wal;               /* Or NULL. */
    const SioGzip *gzip;       /* For a .gz file, whose `offset` is in its text. */
    void *compressed;
    SioComponentKind table_kind;
    SioSlice topic, payload; /* Of the current message. */
    SioWriter position;      /* Its connection's, at the last checkpoint. */
    int64_t offset, file_size, show_progress_at;
    struct {
        const SioFormatKind *kind;
        void *reader;
    } formats[SIO_FORMAT_COUNT];
    SioOnText *on_text; /* For every format whose rows are Strings or Bytes. */
    /* For `sio record`, which takes the input in place of the readers; or NULL. */
    void (*divert)(void *context, SioEntryKind kind, int64_t arrival, const SioMessage *message);
    const char *needs_times;
    SioDecoder decoder, first_decoder;
    SioSpelling spelling;
    char delimiter;        /* Of CSV, once it is known. */
    const char *comment;   /* What starts a line that is to be passed over; or NULL. */
    int64_t skipped_lines; /* At the start of each file. */
    SioWriter text;        /* What has been read, from the start of the first row that is not yet whole. */
    SioOutput rejects;
    size_t longest_row;
    int64_t line, arrival;
    int64_t open_since; /* The arrival of the first line of a row that is not yet whole; or 0. */
    SioSerials serials;
    int64_t final_sample; /* Of a file that was read to its end; see source_position.c. */
    SioSlice row;         /* The current one, if rows come singly. */
    size_t row_in_hand;   /* Its place in its batch, or SIO_ABSENT. */
    size_t clock_row;     /* The place of the one that moved the clock, while its batch lasts. */
    int64_t clock_line;
    bool is_retained; /* The current message. */
    bool is_timed, stops_on_error;
    bool is_ending, ends_whole; /* Once its write-ahead log has been replayed. */
    bool is_discarding;         /* The rest of a row that is too long. */
    bool rows_span_lines;       /* So the end of a line is no place to take up reading again. */
};

SIO_API void sio_source_add_reader(SioSource *source, SioFormat format, const SioFormatKind *kind, void *reader);

SIO_INLINE SioConnection *sio_source_connection(const SioSource *source)
{
    return SIO_IF_CONNECTS(source->connection);
}

SIO_INLINE bool sio_source_is_live(const SioSource *source)
{
    return sio_origin_is_live(source->input.origin);
}

SIO_INLINE bool sio_source_has_messages(const SioSource *source)
{
    return sio_source_connection(source) && sio_connection_traits(source->connection)->has_messages;
}

SIO_INLINE bool sio_source_is_comment(const SioSource *source, const char *line)
{
    return source->comment && *source->comment && strncmp(line, source->comment, strlen(source->comment)) == 0;
}

SIO_INLINE bool sio_source_has_failed(const SioSource *source)
{
    return source->input.component.node->failure != 0;
}

/* The line at `next`, without its end. Returns the start of the next line, or NULL if this one is not yet whole. */
SIO_API const char *sio_next_line(const char *next, const char *end, bool is_last, SioSlice *line);

SIO_API int64_t sio_count_lines(const char *next, const char *end);

/* Whether to fill in even the fields that the program never reads. A row may go into a checkpoint, from which an edited
 * program could read them, or be shown by a tap. */
SIO_API bool sio_source_keeps_all_fields(const SioSource *source);

/* Says which row of a batch is about to be emitted, so that a report about it can give its line. */
SIO_API void sio_source_at_row(SioSource *source, size_t row);
