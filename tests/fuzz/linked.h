/* What the fuzz targets of links and checkpoints share: a node with both ends of a channel, which stops by itself. */
#pragma once

#include "runtime/link/receiver.h"
#include "runtime/link/sender.h"
#include "runtime/posix/stack.h"
#include "tests/fuzz/reader.h"

enum { FUZZ_TURNS = 8 };

typedef struct {
    SioListener *listener;
    SioSender *sender;
    int sender_end; /* For its first connection. */
} Linked;

/* In place of the runtime's, whose stack takes ASan far longer to set up than a run takes. */
void sio_call_on_large_stack(void (*function)(void *context), void *context)
{
    function(context);
}

static inline void pass_on(void *context, SioReader *reader, bool is_timed, int64_t time)
{
    int64_t number = sio_get_int(reader);
    SioSlice text = sio_get_text(sio_process_instance(), reader);
    if (!sio_get_unwanted(reader))
        sio_put_int(sio_send_value(((Linked *)context)->sender, is_timed, time), number);
    sio_slice_release(sio_process_instance(), text);
}

static inline int dial_once(void *context, const char **label)
{
    Linked *linked = context;
    int descriptor = linked->sender_end;
    linked->sender_end = -1;
    *label = "a socket";
    return descriptor;
}

static inline void count_turn(SioComponent *part, bool is_ready)
{
    (void)is_ready;
    if (++part->bytes == FUZZ_TURNS)
        sio_node_stop(part->node, "enough");
}

static inline void link_up(SioNode *node, Linked *linked)
{
    static const SioComponentKind timer = {.act = count_turn};
    ((SioComponent *)sio_node_add_component(node, sizeof(SioComponent), &timer, NULL, NULL))->deadline = 0;
    linked->listener = sio_listener_create(node, NULL);
    sio_listener_keep_closed(linked->listener);
    sio_describe(sio_receiver_create(linked->listener, "before", 0, pass_on, NULL, linked), "schema={\"a\"i\"b\"s)\t");
    linked->sender = sio_sender_create(node, "after", NULL, 0, 0);
    sio_sender_dial_by(linked->sender, dial_once, linked);
}

/* A socket from which those bytes can be read. The caller closes `*other`. */
static inline int socket_with(const void *bytes, size_t size, int *other)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || send(ends[1], bytes, size, 0) < 0)
        abort();
    *other = ends[1];
    return ends[0];
}
