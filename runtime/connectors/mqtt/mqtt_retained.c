#include "runtime/connectors/mqtt/mqtt_retained.h"

#include "runtime/core/checksum.h"
#include "runtime/node/checkpointing.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

/* A message that comes live does not say whether it is being retained, and there may be no end to the topics of such
 * messages. So beyond this many, only topics that are known to have a retained message are added. */
enum { SIO_MOST_LIVE_TOPICS = 2048, SIO_FIRST_TOPIC_SLOTS = 16, SIO_IS_IN_SESSION = 1 };

/* The topic's slot, or the empty one where it belongs. */
static SioTopicMemory *sio_retained_find(const SioRetained *retained, uint64_t topic)
{
    size_t index = (size_t)(topic >> 1) & (retained->capacity - 1);
    while (retained->slots[index].topic && retained->slots[index].topic != topic)
        index = (index + 1) & (retained->capacity - 1);
    return &retained->slots[index];
}

static void sio_retained_make_room(SioRetained *retained)
{
    SioRetained old = *retained;
    if (2 * old.count < old.capacity)
        return;
    retained->capacity = old.capacity ? 2 * old.capacity : SIO_FIRST_TOPIC_SLOTS;
    retained->slots = sio_allocate_zeroed(retained->capacity * sizeof *retained->slots);
    for (size_t index = 0; index < old.capacity; index++)
        if (old.slots[index].topic)
            *sio_retained_find(retained, old.slots[index].topic) = old.slots[index];
    free(old.slots);
}

static void sio_retained_put(SioRetained *retained, SioTopicMemory *slot, SioTopicMemory memory)
{
    retained->count += !slot->topic;
    *slot = memory;
}

SIO_API bool sio_retained_is_full(const SioRetained *retained)
{
    return retained->count >= SIO_MOST_LIVE_TOPICS;
}

SIO_API bool sio_retained_add(SioRetained *retained, const SioDelivery *delivery, bool is_unbroken)
{
    uint64_t topic = sio_checksum(0, delivery->topic.start, (size_t)delivery->topic.length) | 1;
    uint32_t payload = (uint32_t)sio_checksum(topic, delivery->payload.start, (size_t)delivery->payload.length) << 1;
    sio_retained_make_room(retained);
    SioTopicMemory *slot = sio_retained_find(retained, topic), old = *slot;
    bool is_full = sio_retained_is_full(retained);
    if (!delivery->is_retained && !old.topic && is_full)
        return true;
    uint32_t latest = payload | (delivery->id ? SIO_IS_IN_SESSION : old.latest & SIO_IS_IN_SESSION);
    sio_retained_put(retained, slot, (SioTopicMemory){topic, latest, delivery->is_retained ? payload : old.retained});
    if (!delivery->is_retained)
        return true;
    if (!old.topic)
        return !(is_unbroken && (is_full || retained->is_late));
    return !(delivery->id && old.latest & SIO_IS_IN_SESSION) && payload >> 1 != old.latest >> 1 &&
           payload != old.retained;
}

SIO_API void sio_retained_end_session(SioRetained *retained)
{
    for (size_t index = 0; index < retained->capacity; index++)
        retained->slots[index].latest &= ~(uint32_t)SIO_IS_IN_SESSION;
}

SIO_API void sio_retained_save(const SioRetained *retained, SioWriter *writer)
{
    sio_put_count(writer, (int64_t)retained->count);
    for (size_t index = 0; index < retained->capacity; index++) {
        const SioTopicMemory *memory = &retained->slots[index];
        if (!memory->topic)
            continue;
        sio_put_fixed(writer, memory->topic, sizeof memory->topic);
        sio_put_fixed(writer, memory->latest, sizeof memory->latest);
        sio_put_fixed(writer, memory->retained, sizeof memory->retained);
    }
}

SIO_API void sio_retained_restore(SioRetained *retained, SioReader *reader)
{
    for (int64_t count = sio_get_count(reader, sizeof(SioTopicMemory)); count > 0; count--) {
        SioTopicMemory memory = {.topic = sio_get_fixed(reader, sizeof memory.topic) | 1};
        memory.latest = (uint32_t)sio_get_fixed(reader, sizeof memory.latest);
        memory.retained = (uint32_t)sio_get_fixed(reader, sizeof memory.retained);
        sio_retained_make_room(retained);
        sio_retained_put(retained, sio_retained_find(retained, memory.topic), memory);
    }
}
