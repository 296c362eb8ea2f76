/* Slicing by eight: table k gives the remainder of a byte that is followed by k zeros. */
#include "runtime/durable/crc32c.h"

#include "runtime/core/text.h"

#include <pthread.h>

#define SIO_CASTAGNOLI UINT32_C(0x82F63B78)

static uint32_t sio_crc_tables[8][256];

static void sio_make_crc_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 64; bit++) {
            remainder = remainder >> 1 ^ (remainder & 1) * SIO_CASTAGNOLI;
            sio_crc_tables[bit / 8][byte] = remainder;
        }
    }
}

SIO_API uint32_t sio_crc32c(uint32_t crc, const char *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sio_make_crc_tables);
    crc = ~crc;
    for (; size >= 8; bytes += 8, size -= 8) {
        uint64_t word = sio_load_word(bytes) ^ crc;
        crc = 0;
#pragma GCC unroll 8
        for (int index = 0; index < 8; index++)
            crc ^= sio_crc_tables[7 - index][word >> 8 * index & 0xFF];
    }
    for (; size > 0; bytes++, size--)
        crc = crc >> 8 ^ sio_crc_tables[0][(crc ^ (unsigned char)*bytes) & 0xFF];
    return ~crc;
}
