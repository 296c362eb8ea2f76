/* The interface between the event loop and a node's components: sources, sinks, links and so on. The loop knows them
 * only through SioComponentKind, so a node is built with only the kinds that it uses. Each component's struct starts
 * with a SioComponent. The node owns its components. */
#pragma once

#include "runtime/core/arithmetic.h"
#include "runtime/core/feature.h"
#include "runtime/core/link_protocol.h"
#include "runtime/core/snapshot.h"

typedef struct SioNode SioNode;

/* A source, or the receiving end of a channel. */
typedef struct SioInput SioInput;

typedef void SioCallback(void *context);
typedef void SioOnValue(void *context, SioReader *reader, bool is_timed, int64_t time);
typedef void SioOnWatermark(void *context, int64_t time);
typedef void SioOnJump(void *context, int64_t from, int64_t to);
typedef void SioOnEnd(void *context, bool has_clock, int64_t clock);
typedef int64_t SioCountWaiting(void *context);
typedef int64_t SioNextDeadline(void *context, int64_t watermark);

enum { SIO_STATUS_ERROR = 1, SIO_STATUS_USAGE = 2, SIO_STATUS_REJECTED = 4 };
enum { SIO_MANY_WAITING = 4096 };

/* The life cycle. Every component takes a step before any takes the next. After an error, only SIO_STEP_CLOSE runs. */
typedef enum {
    SIO_STEP_CONFIGURE,   /* Checks its binding. */
    SIO_STEP_OPEN_INPUT,  /* Opens what it reads. */
    SIO_STEP_OPEN_OUTPUT, /* Opens what it writes, and changes nothing there yet. */
    SIO_STEP_START,
    SIO_STEP_RESUME,    /* The operators have their first states, which a checkpoint may now replace. */
    SIO_STEP_REPLAY,    /* During RESUME, after the restore: replays input from after the checkpoint. */
    SIO_STEP_PREPARE,   /* Before each wait: passes on what is due, and says what to wait for. */
    SIO_STEP_SAFE,      /* The checkpoint that it last saved to is now on disk. */
    SIO_STEP_REOPEN,    /* On SIGHUP. */
    SIO_STEP_DIE,       /* The program has run out of stack or memory, and must not be called again. */
    SIO_STEP_INTERRUPT, /* On SIGINT or SIGTERM, unless the node keeps state. */
    SIO_STEP_FINISH,    /* The loop is over, and the operators still have their states. */
    SIO_STEP_CLOSE,     /* Frees what it holds. The node closes `descriptor`, and frees the component. */
    SIO_STEP_COUNT
} SioStep;

/* metrics.c names and describes them. */
typedef enum {
    SIO_METRIC_EVENTS,
    SIO_METRIC_BYTES,
    SIO_METRIC_REJECTED,
    SIO_METRIC_LATE,
    SIO_METRIC_DROPPED,
    SIO_METRIC_QUEUE,
    SIO_METRIC_SPOOL,
    SIO_METRIC_LAG,
    SIO_METRIC_UP,
    SIO_METRIC_CONNECTED,
    SIO_METRIC_CHECKPOINTS,
    SIO_METRIC_CHECKPOINT_BYTES,
    SIO_METRIC_CPU,
    SIO_METRIC_COUNT
} SioMetric;

typedef struct SioComponent SioComponent;
typedef struct SioRegistration SioRegistration;

typedef struct {
    const char *flag;                                       /* What binds it, such as "in"; or NULL. */
    void (*steps[SIO_STEP_COUNT])(SioComponent *component); /* Any may be NULL. */
    void (*act)(SioComponent *component, bool is_ready);    /* Called when it is ready, or at its deadline. */
    const char *role; /* What checkpoints and metrics call it; NULL if it is in neither. */
    void (*keep)(SioComponent *component, SioSnapshot *snapshot);    /* Saves or restores it. May be NULL. */
    void (*measure)(const SioComponent *component, int64_t *values); /* Sets the SioMetrics that it has. May be NULL. */
    bool calls_program;                                              /* It calls the program, though it is no input. */
} SioComponentKind;

struct SioComponent {
    const SioComponentKind *kind;
    SioNode *node;
    SioComponent *next;
    SioInput *input;     /* Itself, if it is one; for a connection, the source that it reads for. */
    const char *name;    /* As flags name it; or NULL. */
    const char *binding; /* The default, and then what a flag or variable says. */
    int descriptor;      /* Or -1. */
    short events;        /* For poll. */
    int64_t deadline;    /* On the clock of the node's `now`. */
    bool is_needed;      /* The node runs while any component is needed. */
    bool is_abandoned;   /* After SIO_STEP_CLOSE: a thread that is stuck still uses it, so it is never freed. */
    bool resumes;        /* From a checkpoint. Known after SIO_STEP_OPEN_INPUT. */
    const char *stream;  /* Tells apart the channels of one link; or NULL. */
    /* Its identity (identity.h): a hash of its type, the traits from the compiler, and the traits added at run time. */
    int64_t shape;
    const char *description;
    SioWriter traits;
    SioWriter kept_as; /* With --state, the name behind its file names. Set along with `resumes`. */
    bool is_reshaped;  /* For a sink: its columns or format differ from the checkpoint's. */
    int64_t bytes;     /* Read or written. */
    /* For a component that keeps output until it is acknowledged: how much it was given, and how much is
     * acknowledged. */
    uint64_t written, delivered;
};

/* Where a stream comes from; see origin.h. Zeroed, it is a plain file. */
typedef struct {
    bool is_unknown;         /* It comes by a link whose sender has not yet connected. */
    bool cannot_replay;      /* A new start would not give the same rows again. */
    bool cannot_end;         /* So if it stops, that is an outage. */
    bool cannot_wait;        /* Rows may be lost while it is not read. */
    bool has_partitions;     /* Its rows are in order only within each. */
    bool is_cut_off;         /* A source or a link upstream is down for now, so rows may be waiting there. */
    int64_t idle, max_ahead; /* The source's options; 0 if they are not set. */
    int64_t begun_at;        /* A new start gives no row from before this time of day. */
} SioOrigin;

/* A row of input, for reports. Its slices are borrowed. */
typedef struct {
    int64_t line; /* 0 if it is not known. */
    SioSlice topic, text;
    SioSlice whole; /* What must be skipped to be rid of the row: its line, or else its message. */
} SioInputRow;

struct SioInput {
    SioComponent component;
    void *context;
    SioOnWatermark *on_watermark, *on_silence;
    SioOnJump *on_jump;
    SioOnEnd *on_end;
    SioCountWaiting *count_waiting;
    SioNextDeadline *next_deadline;
    /* Optional hooks: get the current row; get the line of the row that last moved the clock, or 0; count and report a
     * bad row, which may be an earlier one. */
    SioInputRow (*row_in_hand)(const SioInput *input);
    int64_t (*clock_line)(const SioInput *input);
    void (*reject)(SioInput *input, SioInputRow row, const char *problem);
    bool (*defers_jump)(SioInput *input, int64_t from, int64_t to); /* Until what is `spooled` has gone. May be NULL. */
    const char *path;
    SioOrigin origin;
    int64_t watermark, waiting, rejected, late, lost;
    int64_t caught_up_from, caught_up_until, contact_noted_at; /* See origin.h. */
    /* For input that is ordered only within each partition: the current row's partition, and the partitions (as
     * uint32_t) that may still give earlier rows than the others have. */
    uint32_t partition;
    SioWriter awaited;
    int full_channels;   /* How many of the channels that it feeds are full. */
    int64_t spooled;     /* The bytes that wait in its write-ahead log. */
    bool is_spooling;    /* It is read into its write-ahead log, even under backpressure. */
    bool is_handed_over; /* See drain.h. */
    bool may_pause, feeds_merge, has_ended;
    bool has_arrival_times, has_event_times;
    bool has_more;    /* Its last read left more to be read. */
    bool has_backlog; /* Its connection is up, and there is more at the other end. */
    bool is_behind;   /* For SIO_STEP_PREPARE: it has more, has a backlog, or is paused. */
};

/* Counts one kind of message, for rate limiting. */
typedef struct {
    int64_t count, next_due;
} SioTally;

/* Statistics of the late values so far, for the advice in warnings. */
typedef struct {
    int64_t greatest;     /* The greatest delay. */
    int64_t time, latest; /* The last late value's time, and the stream's clock then. */
    int64_t falls;        /* How many in a row have each been earlier than the one before. */
} SioLateness;

typedef struct SioOpenFile {
    uint64_t device, inode;
    const SioComponent *user;
    struct SioOpenFile *next;
} SioOpenFile;

typedef enum { SIO_WAL_ON, SIO_WAL_SYNC, SIO_WAL_OFF } SioWalMode;

/* See arrival_clock.h. */
typedef struct {
    int64_t offset, last, compared_at, boot;
    int64_t replayed; /* The arrival time of the log entry being replayed, or 0. */
    bool has_offset;
} SioArrivalClock;

/* While recordings are replayed, this takes the place of the real clocks for the inputs and the operators. */
typedef struct {
    bool is_on;
    int64_t now, offset; /* Their sum is the time of day. */
} SioReplayClock;

struct SioNode {
    const char *name;
    SioInstance *instance;
    const char *program, *device_id; /* The names of the program and of this device; either may be NULL. */
    const char *device;              /* INSTANCE.NODE, padded to SIO_DEVICE_SIZE; NULL unless the node is a fleet. */
    SioComponent *components;
    SioRegistration *registrations; /* The components that register connectors. */
    SioOpenFile *files;
    SioCallback *start, *finish;
    void *context;
    SioInput *reading;
    int64_t now;      /* Nanoseconds on a clock that never steps. */
    bool is_dry;      /* For SIO_STEP_PREPARE: flush output, as no input is waiting or a flush is overdue. */
    bool is_stopping; /* On a signal, so its sources have been ended. */
    int failure;      /* The exit status of the first error, or 0. */
    SioArrivalClock arrival;
    SioReplayClock replay;
    bool may_be_tapped;
    SioWalMode wal_mode;
    int64_t checkpoint_interval;
    SioTally rejected, late, gaps, dropped, restarts;
    SioLateness lateness;
    int64_t losses;         /* How much input was lost before it could be read. */
    SioComponent *state;    /* The component that takes checkpoints, or NULL. */
    int folder;             /* The descriptor of the --state folder, or -1. */
    bool has_past;          /* It started from a checkpoint. */
    bool is_rolled_back;    /* That checkpoint was put there by `sio state rollback`. */
    bool drops_undelivered; /* By undelivered=drop. */
    bool is_rescaled;       /* It splits a stream among a different number of replicas than before. */
    bool has_taken_keys;    /* It has taken over keys from the replicas before a rescale. */
    bool is_hurried;        /* Something waits for the next checkpoint. */
    bool has_changed;       /* Since the last checkpoint, by more than the passing of time. */
    bool depends_on_timing; /* After a restart it would not produce the same events again. */
    SioWriter fatal_rows;   /* See fatal_rows.h. */
    bool has_skipped_fatal_row;
};

/* The steady clock of the inputs, and of whatever else calls the program. It is the node's `now`, except in a replay.
 */
SIO_INLINE int64_t sio_stream_now(const SioNode *node)
{
    return SIO_HOLDS(player) && node->replay.is_on ? node->replay.now : node->now;
}

/* Whether it is run by the player of recordings, and not by the loop. */
SIO_INLINE bool sio_is_replayed(const SioComponent *component)
{
    return SIO_HOLDS(player) && component->node->replay.is_on &&
           (component->input ? component->input->has_arrival_times : component->kind->calls_program);
}

SIO_INLINE bool sio_input_is_ahead(const SioInput *input)
{
    return input && input->waiting > SIO_MANY_WAITING;
}

/* Whatever an idle node does now and then, it does at whole seconds, so that one wake-up serves for all. */
SIO_INLINE int64_t sio_next_second(int64_t now)
{
    return now - now % SIO_SECOND + SIO_SECOND;
}

/* Whether something downstream can take no more for now. */
SIO_INLINE bool sio_input_has_backpressure(const SioInput *input)
{
    bool may_pause = input->may_pause && !(input->feeds_merge && input->origin.cannot_wait);
    return input->full_channels > 0 || (may_pause && sio_input_is_ahead(input));
}

/* Whether the loop must leave it unread. */
SIO_INLINE bool sio_input_is_paused(const SioInput *input)
{
    if (!input || input->has_ended)
        return false;
    return input->is_handed_over || (!input->is_spooling && (input->spooled > 0 || sio_input_has_backpressure(input)));
}
