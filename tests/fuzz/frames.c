/* Hellos and frames for a receiver, and then replies and acknowledgements for a sender. The first byte says how many of
 * the bytes are the latter. */
#include "runtime/posix/system.h"
#include "tests/fuzz/linked.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || data[0] >= size || size > FUZZ_LARGEST)
        return 0;
    int others[2];
    SioNode *node = sio_node_create(sio_process_instance(), "fuzzed");
    Linked linked = {.sender_end = socket_with(data + size - data[0], data[0], &others[0])};
    link_up(node, &linked);
    node->now = sio_steady_time();
    sio_listener_adopt(linked.listener, socket_with(data + 1, size - 1 - data[0], &others[1]));
    run_quietly(node);
    close(others[0]);
    close(others[1]);
    close(linked.sender_end);
    return 0;
}
