#include "runtime/connectors/blocking/poller.h"

#include "runtime/core/arithmetic.h"
#include "runtime/posix/system.h"

#include <poll.h>

enum { SIO_PIECE_OF_ANSWER = 128 * 1024 };

#define SIO_PAUSED_POLL_INTERVAL (10 * SIO_MILLISECOND)

/* One answer and the end after it come in the same turn of the loop, so a checkpoint has both or neither. */
SIO_API void sio_poller_open(SioPoller *poller)
{
    SioConnection *connection = &poller->worker.connection;
    SioOrigin *origin = &connection->component.input->origin;
    connection->can_seek = poller->interval < 0;
    origin->cannot_replay = origin->cannot_end = origin->cannot_wait = !connection->can_seek;
}

SIO_API void sio_poller_add(SioPoller *poller, SioSlice topic, SioSlice payload)
{
    sio_put_text(&poller->answers, topic);
    sio_put_text(&poller->answers, payload);
}

static void sio_poller_hand_on(SioPoller *poller, SioMessage message)
{
    SioConnection *connection = &poller->worker.connection;
    if (sio_connection_traits(connection)->has_messages || message.problem) {
        connection->handler->take(connection->client, &message);
        return;
    }
    for (int64_t done = 0; done < message.payload.length; done += SIO_PIECE_OF_ANSWER)
        sio_connection_take(connection, message.payload.start + done,
                            (size_t)sio_int_least(SIO_PIECE_OF_ANSWER, message.payload.length - done));
    connection->handler->restart(connection->client, true);
}

static void sio_poller_land(SioPoller *poller)
{
    SioWorker *worker = &poller->worker;
    SioConnection *connection = &worker->connection;
    bool is_live = poller->interval >= 0, has_answers = poller->answers.size > 0;
    if (worker->outcome == SIO_CALL_BAD_ROWS && !is_live)
        worker->outcome = SIO_CALL_REFUSED;
    sio_worker_judge(worker, is_live);
    if (connection->component.node->failure || !(has_answers || worker->outcome == SIO_CALL_DONE))
        return;
    if (worker->outcome > SIO_CALL_BAD_ROWS)
        sio_connection_complain(connection, worker->reason);
    worker->was_accepted = connection->is_up = true;
    connection->component.deadline = poller->due;
    for (SioReader answers = sio_reader_of(&poller->answers, 0); answers.next < answers.end;) {
        SioMessage message = {.topic = sio_get_view(&answers)};
        message.topic = message.topic.length > 0 ? message.topic : (SioSlice){0};
        message.payload = sio_get_view(&answers);
        message.problem = worker->outcome == SIO_CALL_BAD_ROWS ? worker->reason : NULL;
        sio_poller_hand_on(poller, message);
    }
    if (!is_live)
        connection->handler->end(connection->client);
}

/* Calls keep to a fixed schedule. Those that fall due during another, or under backpressure, are skipped. */
static void sio_poller_begin(SioPoller *poller)
{
    int64_t now = poller->worker.connection.component.node->now;
    if (now >= poller->due)
        poller->due = sio_saturating_add(now - poller->due < poller->interval ? poller->due : now, poller->interval);
    poller->answers.size = 0;
    sio_worker_begin(&poller->worker, poller->fetch);
}

SIO_API void sio_poller_act(SioPoller *poller)
{
    SioComponent *component = &poller->worker.connection.component;
    if (sio_input_is_paused(component->input))
        component->deadline = component->node->now + SIO_PAUSED_POLL_INTERVAL;
    else if (!poller->worker.task)
        sio_poller_begin(poller);
    else if (sio_worker_collect(&poller->worker, 0))
        sio_poller_land(poller);
}

SIO_API void sio_poller_load(SioConnection *connection)
{
    SioComponent *component = &connection->component;
    SioNode *node = component->node;
    if (!connection->can_seek)
        sio_option_refuse(&connection->endpoint, "every", "a table is read once, when the node starts");
    for (node->now = sio_steady_time(); !connection->has_stopped && !node->failure;) {
        int64_t wait = component->deadline > node->now ? component->deadline - node->now : 0;
        poll(&(struct pollfd){.fd = component->descriptor, .events = POLLIN}, 1, (int)(wait / SIO_MILLISECOND));
        node->now = sio_steady_time();
        sio_poller_act((SioPoller *)connection);
    }
}
