/* Tests of ASCII characters, whatever the locale: singly, or eight at a time within a 64-bit word (SWAR). */
#pragma once

#include "runtime/core/api.h"

#include <string.h>

SIO_INLINE bool sio_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

SIO_INLINE bool sio_is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

SIO_INLINE char sio_to_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

SIO_INLINE bool sio_is_letter(char byte)
{
    return sio_to_lower(byte) >= 'a' && sio_to_lower(byte) <= 'z';
}

/* The value of a hexadecimal digit, or -1. */
SIO_INLINE int sio_hex_digit(char byte)
{
    char lower = sio_to_lower(byte);
    return sio_is_digit(byte) ? byte - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

#define SIO_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Eight bytes, the first of them lowest. */
SIO_INLINE uint64_t sio_load_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

SIO_INLINE void sio_store_word(char *bytes, uint64_t word)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    memcpy(bytes, &word, sizeof word);
}

/* These flag the matching bytes of a word by their top bits. Only the first flag is exact; later ones may be false. */
SIO_INLINE uint64_t sio_flag_below(uint64_t word, unsigned char limit)
{
    return (word - SIO_EACH_BYTE(limit)) & ~word & SIO_EACH_BYTE(0x80);
}

SIO_INLINE uint64_t sio_flag_equal(uint64_t word, char byte)
{
    return sio_flag_below(word ^ SIO_EACH_BYTE((unsigned char)byte), 1);
}

SIO_INLINE unsigned sio_first_flag(uint64_t flags)
{
    return (unsigned)__builtin_ctzll(flags) / 8;
}

/* The value of eight digits: pairs are combined, then fours, then the two halves. */
SIO_INLINE uint64_t sio_combine_digits(uint64_t digits)
{
    digits = (digits * (10 * 0x100 + 1) >> 8) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * (100 * 0x10000 + 1) >> 16) & UINT64_C(0x0000FFFF0000FFFF);
    return digits * (10000 * UINT64_C(0x100000000) + 1) >> 32;
}

/* The eight digits of a value, as numbers, the first of them lowest. Each step halves every group at once. */
SIO_INLINE uint64_t sio_split_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t high = (fours * 10486 >> 20) & UINT64_C(0x7F0000007F);
    uint64_t twos = high | (fours - 100 * high) << 16;
    high = (twos * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return high | (twos - 10 * high) << 8;
}
