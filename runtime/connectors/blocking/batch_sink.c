#include "runtime/connectors/blocking/batch_sink.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/io/outbox.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/posix/system.h"

#include <stdio.h>
#include <sys/random.h>

enum { SIO_LARGEST_BATCH = 1 << 20 };

#define SIO_PARTING_TIME (2 * SIO_SECOND)

static bool sio_batch_sink_is_database(const SioBatchSink *sink)
{
    return sio_connection_traits(&sink->worker.connection)->is_database;
}

SIO_API void sio_batch_sink_open(SioBatchSink *sink)
{
    SioComponent *component = &sink->worker.connection.component;
    uint64_t random[2] = {0};
    sink->is_checked = !sio_batch_sink_is_database(sink);
    sink->worker.connection.is_up = sink->is_checked;
    if (sink->is_checked || !sio_node_state(component->node))
        return;
    if (getrandom(random, sizeof random, 0) != sizeof random)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot get random bytes: %m");
    sink->own_id = (int64_t)(random[0] >> 1 | 1);
    sink->next_id = sink->saved_id = sink->safe_id = random[1] >> 2 | 1;
}

SIO_API void sio_batch_sink_write(SioConnection *connection, SioSlice row)
{
    SioBatchSink *sink = (SioBatchSink *)connection;
    char id[sizeof sink->next_id];
    sio_store_word(id, sink->next_id);
    sink->next_id += sink->own_id != 0;
    sio_outbox_add(connection,
                   &(SioMessage){.key = sio_slice_literal(id, sink->own_id ? sizeof id : 0), .payload = row});
}

SIO_API void sio_batch_sink_keep(SioConnection *connection, SioSnapshot *snapshot)
{
    SioBatchSink *sink = (SioBatchSink *)connection;
    if (sio_batch_sink_is_database(sink))
        SIO_KEEP(snapshot, sink->own_id);
    sink->saved_id = sink->next_id;
    sink->is_last_save = snapshot->is_last;
}

/* On the worker's thread */

SIO_API SioOutcome sio_batch_send(SioBatchSink *sink, size_t count, SioSend *send)
{
    SioOutcome outcome = count > 0 ? send(sink, sink->rows + sink->done, count) : SIO_CALL_DONE;
    if (outcome == SIO_CALL_BAD_ROWS && count > 1) {
        outcome = sio_batch_send(sink, count / 2, send);
        return outcome ? outcome : sio_batch_send(sink, count - count / 2, send);
    }
    if (outcome > SIO_CALL_BAD_ROWS)
        return outcome;
    if (outcome == SIO_CALL_BAD_ROWS) {
        sio_put_count(&sink->refusals, (int64_t)sink->done);
        sio_put_text(&sink->refusals, sio_text_of(sink->worker.reason));
    }
    sink->done += count;
    return SIO_CALL_DONE;
}

SIO_API void sio_batch_pass_stored(SioBatchSink *sink, int64_t id)
{
    for (size_t index = 0; index < sink->count; index++)
        if (sink->rows[index].id == id)
            sink->done = index + 1;
}

/* In the loop */

/* A database's batch has no limit of its own, since it must hold every row that may have been stored. */
static void sio_batch_sink_fill(SioBatchSink *sink)
{
    SioConnection *connection = &sink->worker.connection;
    int64_t room = sio_batch_sink_is_database(sink) ? INT64_MAX : SIO_LARGEST_BATCH;
    sink->list.size = sink->refusals.size = sink->count = sink->done = 0;
    for (SioMessage message; sink->count < sink->most_rows && sio_outbox_next(connection, &message); sink->count++) {
        uint64_t id = sink->own_id && message.key.length == sizeof id ? sio_load_word(message.key.start) : 0;
        room -= message.payload.length;
        if (id - sink->safe_id < sink->next_id - sink->safe_id || (room < 0 && sink->count > 0))
            break;
        sio_outbox_sent(connection, &message);
        sio_write_literal(&sink->list, (const char *)&(SioBatchRow){message.payload, (int64_t)id}, sizeof(SioBatchRow));
    }
    sink->rows = (const SioBatchRow *)sink->list.start;
}

/* False if there is nothing to deliver. */
static bool sio_batch_sink_begin(SioBatchSink *sink)
{
    sio_batch_sink_fill(sink);
    if (sink->count > 0 || !sink->is_checked)
        sio_worker_begin(&sink->worker, sink->deliver);
    return sink->worker.task;
}

static void sio_batch_sink_reject(SioBatchSink *sink, SioSlice row, SioSlice reason)
{
    SioConnection *connection = &sink->worker.connection;
    SioWriter shown = {0};
    char problem[SIO_REASON_SIZE];
    snprintf(problem, sizeof problem, "%.*s", (int)reason.length, reason.start);
    sio_worker_censor(&sink->worker, problem);
    if (sio_batch_sink_is_database(sink))
        sio_row_show(&shown, &connection->columns, row);
    sio_outbox_reject(connection, &(SioMessage){.payload = shown.start ? sio_writer_text(&shown) : sio_text_trim(row)},
                      problem);
    sio_writer_release(&shown);
}

static void sio_batch_sink_land(SioBatchSink *sink)
{
    SioConnection *connection = &sink->worker.connection;
    for (SioReader refusals = sio_reader_of(&sink->refusals, 0); refusals.next < refusals.end;) {
        size_t place = (size_t)sio_get_varint(&refusals);
        SioSlice reason = sio_get_view(&refusals);
        if (place < sink->done)
            sio_batch_sink_reject(sink, sink->rows[place].payload, reason);
    }
    for (size_t place = 0; place < sink->done; place++)
        sio_outbox_settle(connection, sink->rows[place].payload);
    if (sink->done < sink->count)
        sio_outbox_rewind(connection);
    connection->component.node->has_changed |= sink->done > 0;
    sink->is_checked |= sink->worker.outcome == SIO_CALL_DONE;
    SioOrigin origin = sio_feeders_origin(connection->feeders);
    sio_worker_judge(&sink->worker, origin.is_unknown || sio_origin_is_live(origin));
    sink->retry_at = sink->worker.outcome ? connection->component.deadline : 0;
}

SIO_API void sio_batch_sink_act(SioBatchSink *sink)
{
    if (sio_worker_collect(&sink->worker, 0))
        sio_batch_sink_land(sink);
}

SIO_API void sio_batch_sink_prepare(SioBatchSink *sink)
{
    SioConnection *connection = &sink->worker.connection;
    SioComponent *component = &connection->component;
    SioNode *node = component->node;
    if (sink->next_id != sink->saved_id && !node->is_hurried &&
        (connection->outbox.is_full || sio_feeders_have_ended(connection->feeders)))
        sio_hurry(node);
    if (!sink->worker.task && (node->now < sink->retry_at || !sio_batch_sink_begin(sink)))
        component->deadline = node->now < sink->retry_at ? sink->retry_at : SIO_NEVER;
    component->is_needed = component->delivered < component->written || (sink->worker.task && !node->is_stopping);
}

/* A node that is stopping takes a moment to deliver the rest, so that the next one may be an edited program. */
static void sio_batch_sink_part(SioBatchSink *sink)
{
    SioComponent *component = &sink->worker.connection.component;
    int64_t until = sio_steady_time() + SIO_PARTING_TIME, left;
    sink->has_parted = true;
    while (component->delivered < component->written && (left = until - sio_steady_time()) > 0 &&
           (sink->worker.task || sio_batch_sink_begin(sink)) && sio_worker_collect(&sink->worker, left)) {
        sio_batch_sink_land(sink);
        sio_hurry(component->node);
        if (sink->worker.outcome)
            return;
    }
}

SIO_API void sio_batch_sink_confirm(SioBatchSink *sink)
{
    sink->safe_id = sink->saved_id;
    if (sink->is_last_save && !sink->has_parted)
        sio_batch_sink_part(sink);
}

SIO_API void sio_batch_sink_release(SioBatchSink *sink)
{
    sio_writer_release(&sink->list);
    sio_writer_release(&sink->refusals);
}
