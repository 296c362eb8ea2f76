/* AVX-512, chosen at run time, for the two loops that gain most by it. SIO_WIDE_CODE is undefined on other processors,
 * and with -DSIO_NO_AVX512. The instructions are in assembly, since their builtins differ between compilers. */
#pragma once

#include "runtime/format/simd.h"

#if defined(SIO_LANES) && defined(__x86_64__) && !defined(SIO_NO_AVX512)

#define SIO_WIDE_CODE __attribute__((target("avx512bw,avx512cd,avx512vbmi2,bmi,bmi2,popcnt")))
#define SIO_WIDE_INLINE static inline __attribute__((always_inline, unused)) SIO_WIDE_CODE
#define SIO_HAS_WIDE_SIMD() (sio_x86_level() == SIO_X86_AVX512)

typedef uint64_t SioWideWords __attribute__((vector_size(64)));
typedef unsigned char SioWideBytes __attribute__((vector_size(64)));
typedef uint16_t SioHalfWords __attribute__((vector_size(32)));

/* A bit for each byte that is this one. */
SIO_WIDE_INLINE uint64_t sio_wide_bits(SioWideWords words, char byte)
{
    uint64_t bits;
    __asm__("vpcmpeqb %2, %1, %0" : "=k"(bits) : "v"(words), "v"((SioWideBytes){0} + (unsigned char)byte));
    return bits;
}

/* The bytes that have their bits set, moved to the front. */
SIO_WIDE_INLINE SioWideWords sio_wide_compress(SioWideWords words, uint64_t bits)
{
    __asm__("vpcompressb %0, %0%{%1%}" : "+v"(words) : "Yk"(bits));
    return words;
}

/* Takes sixteen bytes off the front, and widens them. */
SIO_WIDE_INLINE SioHalfWords sio_wide_take_sixteen(SioWideWords *words)
{
    SioHalfWords front;
    __asm__("vpmovzxbw %x1, %0" : "=x"(front) : "x"(*words));
    __asm__("valignq $2, %0, %0, %0" : "+v"(*words));
    return front;
}

SIO_WIDE_INLINE SioWideWords sio_wide_leading_zeros(SioWideWords words)
{
    __asm__("vplzcntq %0, %0" : "+v"(words));
    return words;
}

/* As sio_simd_value. */
SIO_WIDE_INLINE SioWideWords sio_wide_value(SioWideWords digits)
{
    SioWideWords zero = {0}, high;
    __asm__("vpmaddubsw %1, %0, %0" : "+v"(digits) : "v"(zero + UINT64_C(0x010A010A010A010A)));
    __asm__("vpmaddwd %1, %0, %0" : "+v"(digits) : "v"(zero + UINT64_C(0x0001006400010064)));
    __asm__("vpmuludq %2, %1, %0" : "=v"(high) : "v"(digits), "v"(zero + 10000));
    return high + (digits >> 32);
}

#endif
