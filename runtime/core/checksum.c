#include "runtime/core/checksum.h"

#include <string.h>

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
