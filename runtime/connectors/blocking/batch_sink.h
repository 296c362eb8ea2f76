/* A sink that delivers the rows of its outbox in batches, through a worker. It owns the list of the current batch.
 *
 * A database stores each row exactly once, if the node has --state. Every row gets an id, and is held until a
 * checkpoint has it, so it is never made a second time by a replay. The transaction that stores some rows also stores
 * the last one's id, under the sink's own. If a batch holds the id that the database has, the rows up to that one are
 * there already. Ids count up from a random number at each start, so going back to an older checkpoint may repeat
 * rows, but never passes over new ones. */
#pragma once

#include "runtime/connectors/blocking/worker.h"

typedef struct {
    SioSlice payload;
    int64_t id;
} SioBatchRow;

typedef struct {
    SioWorker worker;
    SioPeerCall *deliver;
    size_t most_rows; /* Of a batch. */
    bool is_checked;  /* Until it is, a database gets a batch even if that is empty. */

    const SioBatchRow *rows; /* The batch. */
    size_t count;
    size_t done;        /* How many of its first rows a call has dealt with. */
    SioWriter list;     /* That holds `rows`. */
    SioWriter refusals; /* For each bad row, its place and the reason. */

    int64_t own_id;                      /* 0 unless rows have ids. */
    uint64_t next_id, saved_id, safe_id; /* The first that is not yet given, in a checkpoint, and on disk. */
    int64_t retry_at;
    bool is_last_save, has_parted;
} SioBatchSink;

/* The hooks of its connector. */
SIO_API void sio_batch_sink_open(SioBatchSink *sink);
SIO_API void sio_batch_sink_write(SioConnection *connection, SioSlice row);
SIO_API void sio_batch_sink_keep(SioConnection *connection, SioSnapshot *snapshot);
SIO_API void sio_batch_sink_prepare(SioBatchSink *sink);
SIO_API void sio_batch_sink_act(SioBatchSink *sink);
SIO_API void sio_batch_sink_confirm(SioBatchSink *sink);
SIO_API void sio_batch_sink_release(SioBatchSink *sink);

/* The rest is for `deliver`. */

/* Sends some of the batch, all or none. */
typedef SioOutcome SioSend(SioBatchSink *sink, const SioBatchRow *rows, size_t count);

/* Sends the next `count` rows after `done`. Rows that are refused go again in halves, until each bad one is alone, and
 * that is rejected. */
SIO_API SioOutcome sio_batch_send(SioBatchSink *sink, size_t count, SioSend *send);

/* Counts as done the rows up to the one with this id, if the batch has that. */
SIO_API void sio_batch_pass_stored(SioBatchSink *sink, int64_t id);
