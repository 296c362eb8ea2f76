/* Packets on a byte pipe, which may drop or damage any byte. docs/libraries.md gives their layout. A packet lies
 * between two flag bytes, with the byte stuffing of RFC 1662, and ends with a CRC-32C. The caller owns all buffers. */
#pragma once

#include "runtime/core/api.h"

/* The low bits of a packet's first byte. Its high four bits number a DATA packet, and its STATUS repeats them. */
enum {
    SIO_PACKET_OFFER,
    SIO_PACKET_CALL,
    SIO_PACKET_DATA,
    SIO_PACKET_STATUS,
    SIO_PACKET_KINDS = 3,
    SIO_PACKET_IS_FIRST = 4,   /* Its data start the connection. */
    SIO_PACKET_IS_PRESSED = 8, /* The sender's buffer is half full. */
    SIO_PACKET_SERIAL = 16,
};

/* Beside a SioVerdict, in a STATUS. */
enum { SIO_VERDICT_PENDING = 254, SIO_VERDICT_CLOSED = 255 };

/* Where the parts lie, and the sizes of the packets without their checksum. */
enum {
    SIO_PACKET_ID = 1,
    SIO_CALL_SIZE = 5,
    SIO_OFFER_NONCE = 5,
    SIO_OFFER_SIZE = 13,
    SIO_PACKET_OFFSET = 5,
    SIO_DATA_START = 7,
    SIO_STATUS_VERDICT = 7,
    SIO_STATUS_COUNT = 8,
    SIO_STATUS_SIZE = 12,
    SIO_MOST_DATA = 112,
    SIO_CHECKSUM_SIZE = 4,
    SIO_LARGEST_PACKET = SIO_DATA_START + SIO_MOST_DATA + SIO_CHECKSUM_SIZE,
    SIO_PACKET_ROOM = 2 * SIO_LARGEST_PACKET + 2,
    SIO_PACKET_FLAG = 0x7E,
};

/* The same value as sio_crc32c(), slowly but with no table. */
SIO_API uint32_t sio_small_crc32c(uint32_t crc, const void *bytes, size_t size);

/* Frames the packet that is at the start of a buffer of SIO_PACKET_ROOM bytes, and gives where it now starts. It ends
 * with the buffer. */
SIO_API uint8_t *sio_packet_frame(uint8_t *buffer, size_t size);

/* Zeroed, it is ready. */
typedef struct {
    uint8_t size;
    bool is_escaped;
} SioUnframer;

/* Takes one byte from the pipe. If that ends a sound packet, it gives the size of it, which is then in `packet`; and
 * otherwise 0. A packet that does not fit there with its checksum is passed over. */
SIO_API size_t sio_packet_unframe(SioUnframer *unframer, uint8_t *packet, size_t capacity, uint8_t byte);
