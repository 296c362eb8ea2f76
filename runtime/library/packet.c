#include "runtime/library/packet.h"

#include <string.h>

enum { SIO_PACKET_ESCAPE = 0x7D, SIO_ESCAPED_BIT = 0x20 };

SIO_API uint32_t sio_small_crc32c(uint32_t crc, const void *bytes, size_t size)
{
    crc = ~crc;
    for (const uint8_t *next = bytes; size > 0; size--) {
        crc ^= *next++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * UINT32_C(0x82F63B78);
    }
    return ~crc;
}

/* It works from the end, so that no byte is overwritten before it is read. */
SIO_API uint8_t *sio_packet_frame(uint8_t *buffer, size_t size)
{
    uint32_t crc = sio_small_crc32c(0, buffer, size);
    memcpy(buffer + size, &crc, sizeof crc); /* Every target is little-endian. */
    uint8_t *start = buffer + SIO_PACKET_ROOM;
    *--start = SIO_PACKET_FLAG;
    for (size += sizeof crc; size-- > 0;) {
        bool is_special = buffer[size] == SIO_PACKET_FLAG || buffer[size] == SIO_PACKET_ESCAPE;
        *--start = is_special ? buffer[size] ^ SIO_ESCAPED_BIT : buffer[size];
        if (is_special)
            *--start = SIO_PACKET_ESCAPE;
    }
    *--start = SIO_PACKET_FLAG;
    return start;
}

SIO_API size_t sio_packet_unframe(SioUnframer *unframer, uint8_t *packet, size_t capacity, uint8_t byte)
{
    size_t size = unframer->size;
    if (byte == SIO_PACKET_FLAG) {
        *unframer = (SioUnframer){0};
        if (size < SIO_CALL_SIZE + SIO_CHECKSUM_SIZE || size > capacity)
            return 0;
        uint32_t crc = sio_small_crc32c(0, packet, size -= sizeof crc);
        return memcmp(packet + size, &crc, sizeof crc) == 0 ? size : 0;
    }
    if (byte != SIO_PACKET_ESCAPE && size < capacity)
        packet[size] = unframer->is_escaped ? byte ^ SIO_ESCAPED_BIT : byte;
    unframer->size += byte != SIO_PACKET_ESCAPE && size <= capacity;
    unframer->is_escaped = byte == SIO_PACKET_ESCAPE;
    return 0;
}
