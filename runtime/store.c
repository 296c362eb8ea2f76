#include "runtime/store.h"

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

SIO_API void sio_hurry(SioNode *node)
{
    node->is_hurried = true;
    if (sio_node_state(node))
        node->state->deadline = 0;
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
