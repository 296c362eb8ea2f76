/* Both readers of a byte pipe: a Linux node's gateway, and a library's outlet. The input is a series of pieces, each
 * after a byte with its size. Unless that byte has its top bit set, the piece is framed as a sound packet, since a
 * fuzzer would never get past the checksum. */
#include "runtime/library/outlet_pipe.h"
#include "runtime/link/gateway.h"
#include "runtime/posix/system.h"
#include "tests/fuzz/linked.h"

enum { IS_RAW = 0x80, BUFFER_LIMIT = 128, LIBRARY_MEMORY = 16384 };

typedef struct {
    const uint8_t *next, *end;
} Pieces;

/* Gives the next piece as it would be on the pipe, in a buffer of SIO_PACKET_ROOM bytes. */
static SioSlice next_piece(Pieces *pieces, uint8_t *buffer, const uint32_t *id)
{
    uint8_t head = *pieces->next++;
    size_t size = head % (SIO_DATA_START + SIO_MOST_DATA + 1), left = (size_t)(pieces->end - pieces->next);
    size = head & IS_RAW ? head % 16 : size;
    size = size < left ? size : left;
    memcpy(buffer, pieces->next, size);
    pieces->next += size;
    if (head & IS_RAW)
        return sio_slice_literal((char *)buffer, (int64_t)size);
    if (id)
        memcpy(buffer + SIO_PACKET_ID, id, sizeof *id);
    return sio_text_between((char *)sio_packet_frame(buffer, size), (char *)buffer + SIO_PACKET_ROOM);
}

static void fuzz_gateway(Pieces pieces)
{
    SioWriter line = {0};
    uint8_t buffer[SIO_PACKET_ROOM];
    sio_write_literal(&line, (char[]){SIO_PACKET_FLAG}, 1);
    while (pieces.next < pieces.end)
        sio_write_text(&line, next_piece(&pieces, buffer, NULL));
    int other;
    SioNode *node = sio_node_create(sio_process_instance(), "fuzzed");
    Linked linked = {.sender_end = -1};
    link_up(node, &linked);
    sio_gateway_admit(sio_gateway_create(linked.listener), "before", NULL, true);
    node->now = sio_steady_time();
    sio_listener_adopt(linked.listener, socket_with(line.start, line.size, &other));
    run_quietly(node);
    close(other);
    sio_writer_release(&line);
}

static void check_sent(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    if (size > SIO_PACKET_ROOM || bytes[0] != SIO_PACKET_FLAG || bytes[size - 1] != SIO_PACKET_FLAG)
        abort();
}

static void start_library(void *program, void *instance)
{
    (void)program;
    int64_t traits = *(int64_t *)sio_library_options(instance);
    SioOutlet *outlet = sio_outlet_create(instance, 0, traits, BUFFER_LIMIT, 2 * (size_t)BUFFER_LIMIT, 0, 1);
    sio_outlet_connect(outlet, "board", NULL, "schema=i\t", false, check_sent, NULL);
}

static void send_event(void *program, void *argument)
{
    (void)program;
    SioLibrary *library = argument;
    if (library->outlets->has_ended || !sio_outlets_have_room(library->instance))
        return;
    if (library->outlets->written == 100)
        sio_outlet_end(library->outlets, false, 0);
    else
        sio_put_int(sio_outlet_value(library->outlets, true, (int64_t)library->outlets->written), INT32_MAX);
}

/* Whatever it is told, its buffer must keep to the size that it started with. */
static void fuzz_outlet(Pieces pieces, int64_t traits)
{
    static char memory[LIBRARY_MEMORY];
    uint8_t buffer[SIO_PACKET_ROOM];
    SioLibrary *library = sio_library_place(memory, sizeof memory, sizeof *library);
    library->options = &traits;
    if (sio_library_start(library, start_library) != SIO_LIBRARY_OK)
        abort();
    for (uint32_t now = 0; pieces.next < pieces.end; now += 7 * (uint32_t)pieces.next[-1]) {
        sio_library_call(library, send_event, library);
        sio_outlets_poll(library, now);
        SioSlice piece = next_piece(&pieces, buffer, &library->outlets->connection.id);
        sio_outlets_receive(library, 0, (const uint8_t *)piece.start, (size_t)piece.length);
    }
    if (library->region.allocations != library->first_allocations)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || size > FUZZ_LARGEST)
        return 0;
    Pieces pieces = {data + 1, data + size};
    if (data[0] & IS_RAW)
        fuzz_outlet(pieces, data[0] & (SIO_OUTLET_DROPS_OLDEST | SIO_OUTLET_TELLS_OF_CONTACT));
    else
        fuzz_gateway(pieces);
    return 0;
}
