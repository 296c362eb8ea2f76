#include "runtime/store.h"

#include "runtime/identity.h"
#include "runtime/text.h"

#include <unistd.h>

enum { SIO_FINGERPRINT_SIZE = 256 };

SIO_API SIO_COLD int64_t sio_keep(SioStore *store, int64_t value)
{
    if (store->is_restoring)
        return sio_get_int(&store->reader);
    sio_put_int(&store->writer, value);
    return value;
}

SIO_API SIO_COLD void sio_keep_bytes(SioStore *store, SioWriter *bytes)
{
    if (!store->is_restoring) {
        sio_put_text(&store->writer, sio_slice_literal(bytes->start, (int64_t)bytes->size));
        return;
    }
    bytes->size = 0;
    sio_write_text(bytes, sio_get_view(&store->reader));
}

SIO_API SIO_COLD void sio_keep_input(SioStore *store, SioInput *input)
{
    SIO_KEEP(store, input->mark);
    SIO_KEEP(store, input->has_ended);
    if (store->is_restoring && input->has_ended) {
        input->on_end = NULL;
        sio_input_end(input, false, 0);
    }
}

SIO_API SIO_COLD void sio_keep_file(SioStore *store, int descriptor)
{
    sio_put_fixed(&store->files, (uint64_t)descriptor, sizeof descriptor);
}

SIO_API SIO_COLD void sio_part_put_description(const SioPart *part, SioWriter *description)
{
    sio_put_trait(description, SIO_TRAIT_ROLE, sio_text_of(part->kind->role));
    sio_put_trait(description, SIO_TRAIT_NAME, sio_text_of(part->name ? part->name : part->node->name));
    if (part->stream)
        sio_put_trait(description, SIO_TRAIT_STREAM, sio_text_of(part->stream));
    sio_put_hash_trait(description, SIO_TRAIT_SHAPE, (uint64_t)part->shape);
    sio_write_text(description, sio_writer_text(&part->traits));
    sio_write_text(description, sio_text_of(part->description ? part->description : ""));
}

SIO_API void sio_hurry(SioNode *node)
{
    node->is_hurried = true;
    if (sio_node_state(node))
        node->state->deadline = 0;
}

SIO_API SIO_COLD int64_t sio_fingerprint(int descriptor, int64_t offset)
{
    char bytes[SIO_FINGERPRINT_SIZE];
    size_t wanted = (uint64_t)offset < sizeof bytes ? (size_t)offset : sizeof bytes;
    ssize_t size = offset < 0 ? 0 : pread(descriptor, bytes, wanted, offset - (off_t)wanted);
    return (int64_t)sio_checksum(0, bytes, size < 0 ? 0 : (size_t)size);
}

SIO_API SIO_NOINLINE uint64_t sio_checksum(uint64_t seed, const char *bytes, size_t size)
{
    uint64_t sum = seed + size + 1;
    for (size_t offset = 0; offset < size; offset += sizeof sum) {
        uint64_t word = 0;
        if (SIO_LIKELY(size - offset >= sizeof word))
            memcpy(&word, bytes + offset, sizeof word);
        else
            memcpy(&word, bytes + offset, size - offset);
        sum = (sum ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        sum ^= sum >> 32;
    }
    return sum;
}
