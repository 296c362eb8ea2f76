/* A message is an old one if the broker says that it has sent it before, if its id, topic and payload are those of a
 * receipt, and if that id cannot have passed to another message. That is sure if its acknowledgement never left, or if
 * the broker does not use an id again until it has been through all of them.
 *
 * Mosquitto gives a message its id before it finds that the client's queue is full, so a jump in ids that were in
 * sequence is the number that it dropped. */
#include "runtime/connectors/mqtt/mqtt_receipts.h"

#include "runtime/core/checksum.h"
#include "runtime/node/checkpointing.h"

/* A receipt is a hash, with one of these in its low bits. */
enum { SIO_RECEIPT_HELD, SIO_RECEIPT_OWED, SIO_RECEIPT_RELEASED, SIO_RECEIPT_STATES = 3 };

enum { SIO_CONVINCING_RUN = 10 };

static uint64_t *sio_receipts_list(const SioReceipts *receipts)
{
    return (uint64_t *)receipts->list.start;
}

SIO_API size_t sio_receipts_count(const SioReceipts *receipts)
{
    return receipts->list.size / sizeof(uint64_t);
}

static uint64_t sio_receipt_hash(const SioDelivery *delivery)
{
    uint64_t hash = sio_checksum((uint64_t)delivery->id << 32, delivery->topic.start, (size_t)delivery->topic.length);
    return sio_checksum(hash, delivery->payload.start, (size_t)delivery->payload.length) &
           ~(uint64_t)SIO_RECEIPT_STATES;
}

/* Messages come again in their order, so the search starts after the last that was found. */
static bool sio_receipts_recognise(SioReceipts *receipts, uint64_t hash)
{
    size_t count = sio_receipts_count(receipts);
    for (size_t step = 0; step < count; step++) {
        size_t index = (receipts->cursor + step) % count;
        uint64_t *receipt = &sio_receipts_list(receipts)[index];
        bool is_owed = *receipt == (hash | SIO_RECEIPT_OWED);
        if (!is_owed && !(*receipt == (hash | SIO_RECEIPT_RELEASED) && receipts->numbering == SIO_IDS_ADVANCE))
            continue;
        *receipt = is_owed ? hash | SIO_RECEIPT_HELD : *receipt;
        receipts->first_held = index < receipts->first_held ? index : receipts->first_held;
        receipts->cursor = index + 1;
        return true;
    }
    return false;
}

/* A broker that takes the lowest free id, or counts to less than the most, comes back to 1. */
static void sio_receipts_follow_ids(SioReceipts *receipts, const SioDelivery *delivery)
{
    int step = receipts->newest_id ? (delivery->id - receipts->newest_id + SIO_MQTT_IDS) % SIO_MQTT_IDS : 1;
    bool is_behind = step == 0 || step > SIO_MQTT_IDS / 2;
    if (is_behind && delivery->is_resent) {
        receipts->skipped -= receipts->skipped > 0;
        return;
    }
    receipts->newest_id = delivery->id;
    if (step == 0 || (step != 1 && delivery->id == 1))
        receipts->numbering = SIO_IDS_ARE_REUSED;
    if (receipts->numbering == SIO_IDS_ARE_REUSED)
        return;
    if (step == 1) {
        receipts->run += receipts->run < SIO_CONVINCING_RUN;
        receipts->numbering = receipts->has_freed_id ? SIO_IDS_ADVANCE : receipts->numbering;
    } else if (receipts->run == SIO_CONVINCING_RUN) {
        receipts->skipped += step - 1;
    } else {
        receipts->run = 1;
        receipts->has_freed_id = false;
        receipts->numbering = SIO_IDS_UNKNOWN;
    }
}

SIO_API bool sio_receipts_add(SioReceipts *receipts, const SioDelivery *delivery)
{
    uint64_t hash = sio_receipt_hash(delivery);
    if (delivery->is_resent && sio_receipts_recognise(receipts, hash)) {
        receipts->run += receipts->run < SIO_CONVINCING_RUN;
        return false;
    }
    sio_receipts_follow_ids(receipts, delivery);
    if (sio_receipts_count(receipts) >= SIO_MQTT_IDS) /* Only if the broker answers no ping. */
        sio_receipts_confirm(receipts, SIO_MQTT_IDS / 2);
    sio_write_literal(&receipts->list, (const char *)&hash, sizeof hash);
    return true;
}

static void sio_receipts_end_holding(SioReceipts *receipts, uint64_t state)
{
    for (; receipts->first_held < sio_receipts_count(receipts); receipts->first_held++)
        if ((sio_receipts_list(receipts)[receipts->first_held] & SIO_RECEIPT_STATES) == SIO_RECEIPT_HELD)
            sio_receipts_list(receipts)[receipts->first_held] |= state;
}

SIO_API void sio_receipts_release(SioReceipts *receipts)
{
    sio_receipts_end_holding(receipts, SIO_RECEIPT_RELEASED);
}

SIO_API void sio_receipts_disconnect(SioReceipts *receipts)
{
    sio_receipts_end_holding(receipts, SIO_RECEIPT_OWED);
    receipts->cursor = 0;
    receipts->run = 0;
}

SIO_API void sio_receipts_confirm(SioReceipts *receipts, size_t count)
{
    count = count < sio_receipts_count(receipts) ? count : sio_receipts_count(receipts);
    sio_writer_drop_front(&receipts->list, count * sizeof(uint64_t));
    receipts->first_held -= count < receipts->first_held ? count : receipts->first_held;
    receipts->has_freed_id |= count > 0;
}

SIO_API void sio_receipts_clear(SioReceipts *receipts)
{
    sio_writer_release(&receipts->list);
    *receipts = (SioReceipts){.skipped = receipts->skipped};
}

/* One that is owed is saved as held, since it may come again and be released before the next checkpoint. */
SIO_API void sio_receipts_save(const SioReceipts *receipts, SioWriter *writer, bool may_release)
{
    const uint64_t *list = sio_receipts_list(receipts);
    sio_put_count(writer, receipts->numbering);
    sio_put_count(writer, receipts->newest_id);
    sio_put_count(writer, (int64_t)sio_receipts_count(receipts));
    for (size_t index = 0; index < sio_receipts_count(receipts); index++)
        sio_put_fixed(writer, (list[index] & ~(uint64_t)SIO_RECEIPT_OWED) | (may_release ? SIO_RECEIPT_RELEASED : 0),
                      sizeof *list);
}

SIO_API void sio_receipts_restore(SioReceipts *receipts, SioReader *reader)
{
    receipts->numbering = (SioNumbering)sio_get_tag(reader, SIO_IDS_ARE_REUSED + 1);
    receipts->newest_id = (int)sio_get_tag(reader, SIO_MQTT_IDS + 1);
    for (int64_t count = sio_get_count(reader, sizeof(uint64_t)); count > 0; count--) {
        uint64_t receipt = sio_get_fixed(reader, sizeof receipt);
        sio_write_literal(&receipts->list, (const char *)&receipt, sizeof receipt);
    }
}
