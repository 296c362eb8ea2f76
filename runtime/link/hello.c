#include "runtime/link/hello.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/upgrade/schema.h"

SIO_API void sio_put_hello(SioWriter *bytes, const SioHello *hello, const SioNode *node)
{
    const char *name = node->name, *device = SIO_IF_HELD(device_id, node->device);
    const uint64_t numbers[] = {(uint64_t)hello->description.length, hello->first, hello->end, (uint64_t)hello->run};
    sio_put_fixed(bytes, SIO_HELLO_MAGIC, 4);
    sio_put_fixed(bytes, SIO_LINK_VERSION, 2);
    sio_put_fixed(bytes, hello->flags | (device ? SIO_NAMES_DEVICE : 0), 2);
    for (size_t index = 0; index < SIO_COUNT(numbers); index++)
        sio_put_fixed(bytes, numbers[index], 8);
    for (; bytes->size < SIO_SHORT_HELLO_SIZE; name += *name != '\0')
        sio_write_byte(bytes, *name);
    sio_put_fixed(bytes, hello->delivered, 8);
    sio_put_origin(bytes, hello->origin);
    if (device)
        sio_write_literal(bytes, device, SIO_DEVICE_SIZE);
    sio_write_text(bytes, hello->description);
}

/* One whose description is too long is taken to have none. */
SIO_API size_t sio_hello_size(const SioWriter *bytes)
{
    SioReader reader = sio_reader_of(bytes, 0);
    uint64_t version = sio_get_fixed(&reader, 6) >> 32, flags = sio_get_fixed(&reader, 2),
             size = sio_get_fixed(&reader, 8);
    if (version != SIO_LINK_VERSION)
        return SIO_SHORT_HELLO_SIZE;
    return SIO_HELLO_SIZE + (flags & SIO_NAMES_DEVICE ? SIO_DEVICE_SIZE : 0) +
           (size <= SIO_LONGEST_DESCRIPTION ? (size_t)size : 0);
}

SIO_API void sio_get_hello(const SioWriter *bytes, SioHello *hello)
{
    SioReader reader = sio_reader_of(bytes, 4);
    reader.end = bytes->start + sio_hello_size(bytes);
    *hello = (SioHello){.version = sio_get_fixed(&reader, 2)};
    hello->flags = sio_get_fixed(&reader, 2);
    sio_get_fixed(&reader, 8);
    hello->first = sio_get_fixed(&reader, 8) & INT64_MAX / 2;
    hello->end = sio_get_fixed(&reader, 8);
    hello->run = (int64_t)sio_get_fixed(&reader, 8);
    hello->sender = sio_slice_literal(reader.next, (int64_t)strnlen(reader.next, SIO_NAME_SIZE));
    reader.next += SIO_NAME_SIZE;
    if (hello->version != SIO_LINK_VERSION)
        return;
    hello->delivered = sio_get_fixed(&reader, 8) & INT64_MAX / 2;
    hello->origin = sio_get_origin(&reader);
    size_t device_size = hello->flags & SIO_NAMES_DEVICE ? SIO_DEVICE_SIZE : 0;
    memcpy(hello->device, reader.next, device_size);
    hello->description = sio_text_between(reader.next + device_size, reader.end);
}

SIO_API SioVerdict sio_judge_stream(const SioIdentity *sent, const SioIdentity *wanted)
{
    if (sio_step_has_moved(sent, wanted))
        return SIO_OTHER_CUT;
    if (!sio_schema_fits(sent->traits[SIO_TRAIT_SCHEMA], wanted->traits[SIO_TRAIT_SCHEMA]))
        return SIO_OTHER_TYPE;
    bool means_same = sio_same_trait(sent, wanted, SIO_TRAIT_MEANING) && !sio_reads_differ(sent, wanted) &&
                      !sio_reads_blank(sent, wanted);
    return means_same ? SIO_WELCOME : SIO_OTHER_MEANING;
}

SIO_API const char *sio_verdict_text(uint64_t verdict)
{
    switch (verdict) {
    case SIO_OTHER_VERSION:
        return "they were built by different versions of sio";
    case SIO_OTHER_STREAM:
        return "the receiver's program has no such stream";
    case SIO_OTHER_MEANING:
        return "the stream means something else in the receiver's program, by its sources, fields, windows, keys or "
               "replicas";
    case SIO_OTHER_CUT:
        return "their plans put a step on different sides of the link";
    case SIO_OTHER_SPLIT:
        return "one of their programs feeds several sinks from a stream that the other has split";
    case SIO_LACKS_KEYS:
        return "the receiver is a new replica, and has not taken its keys from the old ones; move its --state away, "
               "and start it with adopt=true";
    case SIO_OTHER_NODE:
        return "the node at that address takes nothing from this one";
    case SIO_OTHER_RUN:
        return "the sender has been restarted without its state, part way through; restart both";
    case SIO_NOT_TRUSTED:
        return "the link needs TLS with the sender's own key, or `transport: tcp`";
    case SIO_OTHER_DEVICE:
        return "another device has taken its --instance";
    case SIO_FLEET_HAS_ENDED:
        return "the fleet's stream has ended";
    case SIO_STOPPING:
        return "it is stopping";
    default:
        return "the type of the stream is not one that the receiver can read";
    }
}
