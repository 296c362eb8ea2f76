/* Each sync wears the flash, so acknowledgements wait for the next checkpoint, or for a little over a second. But a
 * broker does not say how many messages it will send ahead, and one that is waiting soon drops others. So beyond the
 * most that it has been seen to send, the node lingers only while more keep coming. */
#include "runtime/connectors/mqtt/mqtt_hold.h"

#include "runtime/durable/wal.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/node/pending_output.h"

enum { SIO_LINGERING_PACE = 16, SIO_LEAST_USUAL_WINDOW = 10 };

#define SIO_LONGEST_HOLD (1250 * SIO_MILLISECOND)
#define SIO_LEAST_LINGERING (25 * SIO_MILLISECOND)
#define SIO_SINK_PATIENCE (10 * SIO_SECOND)
#define SIO_SINK_INTERVAL (100 * SIO_MILLISECOND)

static int64_t sio_hold_least(int64_t first, int64_t second)
{
    return first < second ? first : second;
}

/* A broker that was long quiet, and answers the acknowledgements at once, was waiting for them. */
SIO_API void sio_hold_add(SioHold *hold, int64_t now)
{
    hold->gap = now - (hold->count > 0 ? hold->last_at : hold->released_at);
    if (hold->count == 0 && hold->gap < hold->released_after / 4)
        hold->window = hold->released_count;
    hold->first_at = hold->count > 0 ? hold->first_at : now;
    hold->last_at = now;
    if (++hold->count > hold->window)
        hold->window = hold->count;
}

/* With --state */

static int64_t sio_hold_sync_at(const SioHold *hold)
{
    int64_t latest = hold->first_at + SIO_LONGEST_HOLD;
    if (hold->count >= SIO_MQTT_WINDOW / 2 || (hold->count == hold->window && hold->last_at < hold->may_linger_at))
        return 0;
    if (hold->count < hold->window)
        return latest;
    return sio_hold_least(latest, hold->last_at + 2 * hold->gap + SIO_LEAST_LINGERING);
}

static bool sio_hold_is_on_disk(SioHold *hold, SioConnection *connection, const SioMessage *note, int64_t *wake_at)
{
    SioNode *node = connection->component.node;
    bool has_wal = node->wal_mode != SIO_WAL_OFF;
    if (hold->safe == hold->count)
        return true;
    if (hold->stands_still)
        return has_wal && sio_wal_sync(connection->wal);
    if (node->now < sio_hold_sync_at(hold)) {
        *wake_at = sio_hold_sync_at(hold);
        return false;
    }
    if (hold->last_at >= hold->may_linger_at)
        hold->may_linger_at = node->now + sio_hold_least(SIO_LINGERING_PACE * (node->now - hold->last_at), SIO_SECOND);
    hold->stands_still = true;
    if (!has_wal) {
        sio_hurry(node);
        return false;
    }
    sio_wal_note(connection->wal, SIO_ENTRY_NOTE, 0, note);
    return sio_wal_sync(connection->wal);
}

/* Without --state */

static bool sio_hold_note_debts(SioHold *hold, const SioNode *node)
{
    hold->indebted_count = hold->count;
    sio_debts_note(&hold->debts, node, false);
    return sio_debts_collect(&hold->debts, node);
}

/* To wait out a sink's outage would make a broker that is waiting drop messages, and starve the other sinks. */
static bool sio_hold_gives_up(SioHold *hold, const SioConnection *connection)
{
    const SioNode *node = connection->component.node;
    if (hold->has_given_up || hold->count < SIO_LEAST_USUAL_WINDOW || hold->count < hold->window ||
        node->now - hold->last_at < SIO_SINK_PATIENCE || sio_input_is_paused(connection->component.input))
        return hold->has_given_up;
    sio_node_warn(node,
                  "%s: a sink is not delivering, so its rows now wait in memory and not at the broker; "
                  "--state would keep them on disk",
                  connection->endpoint.label);
    return hold->has_given_up = true;
}

/* Reading goes on through a sink's outage. It pauses only once the sinks are seen to be delivering. */
static bool sio_hold_is_delivered(SioHold *hold, const SioConnection *connection, int64_t *wake_at)
{
    const SioNode *node = connection->component.node;
    *wake_at = node->now + SIO_SINK_INTERVAL;
    if (!node->is_dry)
        return false;
    bool is_paid = hold->indebted_count > 0 ? sio_debts_collect(&hold->debts, node) : sio_hold_note_debts(hold, node);
    hold->has_given_up &= !is_paid;
    if (is_paid && hold->indebted_count < hold->count) {
        is_paid = sio_hold_note_debts(hold, node);
        hold->stand_until = node->now + SIO_LONGEST_HOLD;
    }
    hold->stands_still = node->now < hold->stand_until;
    return is_paid || sio_hold_gives_up(hold, connection);
}

SIO_API bool sio_hold_is_over(SioHold *hold, SioConnection *connection, const SioMessage *note, int64_t *wake_at)
{
    *wake_at = SIO_NEVER;
    return SIO_HAS(STATE) && connection->is_held ? sio_hold_is_on_disk(hold, connection, note, wake_at)
                                                 : sio_hold_is_delivered(hold, connection, wake_at);
}

SIO_API void sio_hold_release(SioHold *hold, int64_t now)
{
    hold->released_at = now;
    hold->released_count = hold->count;
    hold->released_after = now - hold->last_at;
    hold->count = hold->saved = hold->safe = hold->indebted_count = hold->stand_until = 0;
    hold->stands_still = false;
}

SIO_API void sio_hold_clear(SioHold *hold)
{
    sio_writer_release(&hold->debts);
    *hold = (SioHold){0};
}
