#include "runtime/node/checkpointing.h"

#include "runtime/core/checksum.h"
#include "runtime/core/text.h"
#include "runtime/upgrade/identity.h"

#include <unistd.h>

enum { SIO_FINGERPRINT_SIZE = 256 };

SIO_API void sio_keep_input(SioSnapshot *snapshot, SioInput *input)
{
    SIO_KEEP(snapshot, input->watermark);
    SIO_KEEP(snapshot, input->has_ended);
    if (snapshot->is_restoring && input->has_ended) {
        input->on_end = NULL;
        sio_input_end(input, false, 0);
    }
}

SIO_API void sio_component_put_description(const SioComponent *component, SioWriter *description)
{
    sio_put_trait(description, SIO_TRAIT_ROLE, sio_text_of(component->kind->role));
    sio_put_trait(description, SIO_TRAIT_NAME, sio_text_of(component->name ? component->name : component->node->name));
    if (component->stream)
        sio_put_trait(description, SIO_TRAIT_STREAM, sio_text_of(component->stream));
    sio_put_hash_trait(description, SIO_TRAIT_SHAPE, (uint64_t)component->shape);
    sio_write_text(description, sio_writer_text(&component->traits));
    sio_write_text(description, sio_text_of(component->description ? component->description : ""));
}

SIO_API void sio_hurry(SioNode *node)
{
    node->is_hurried = true;
    if (sio_node_state(node))
        node->state->deadline = 0;
}

SIO_API int64_t sio_fingerprint(int descriptor, int64_t offset)
{
    char bytes[SIO_FINGERPRINT_SIZE];
    size_t wanted = (uint64_t)offset < sizeof bytes ? (size_t)offset : sizeof bytes;
    ssize_t size = offset < 0 ? 0 : pread(descriptor, bytes, wanted, offset - (off_t)wanted);
    return (int64_t)sio_checksum(0, bytes, size < 0 ? 0 : (size_t)size);
}
