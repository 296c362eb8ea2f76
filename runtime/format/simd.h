/* The SIMD primitives that depend on the processor: AVX2, chosen at run time, or NEON on aarch64. All other SIMD code
 * is written in the C compiler's vector types. SIO_LANES is undefined where there is no SIMD code, or with
 * -DSIO_NO_SIMD. */
#pragma once

#include "runtime/core/api.h"

#include <string.h>

#if defined(SIO_NO_SIMD) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#elif defined(__x86_64__)
#include <cpuid.h>

typedef enum { SIO_X86_UNKNOWN, SIO_X86_PLAIN, SIO_X86_AVX2, SIO_X86_AVX512 } SioX86Level;

/* By hand: __builtin_cpu_supports would link 7 kB. The system must also save the wide registers. */
static SIO_COLD __attribute__((unused)) SioX86Level sio_ask_processor(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0, saved = 0, wanted = bit_AVX2 | bit_BMI | bit_BMI2;
    if (__get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if ((saved & 6) != 6 || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & wanted) != wanted)
        return SIO_X86_PLAIN;
    return (saved & 0xE0) == 0xE0 && b & bit_AVX512BW && b & bit_AVX512CD && c & bit_AVX512VBMI2 ? SIO_X86_AVX512
                                                                                                 : SIO_X86_AVX2;
}

SIO_INLINE SioX86Level sio_x86_level(void)
{
    static SioX86Level level;
    return level ? level : (level = sio_ask_processor());
}

#define SIO_LANES 4
#define SIO_SIMD_REGISTER "+x"
#define SIO_SIMD_CODE __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define SIO_HAS_SIMD() (sio_x86_level() >= SIO_X86_AVX2)
#define SIO_EACH_LANE(of)                                                                                              \
    {                                                                                                                  \
        of(0), of(1), of(2), of(3)                                                                                     \
    }
#elif defined(__aarch64__)
#include <arm_neon.h>
#define SIO_LANES 2
#define SIO_SIMD_REGISTER "+w"
#define SIO_SIMD_CODE
#define SIO_HAS_SIMD() true
#define SIO_EACH_LANE(of)                                                                                              \
    {                                                                                                                  \
        of(0), of(1)                                                                                                   \
    }
#endif

#ifdef SIO_LANES

#define SIO_SIMD_INLINE static inline __attribute__((always_inline, unused)) SIO_SIMD_CODE

typedef uint64_t SioWords __attribute__((vector_size(8 * SIO_LANES)));
typedef unsigned char SioBytes __attribute__((vector_size(8 * SIO_LANES)));

/* Every processor of these two families has registers of this size, so it needs no test at run time. */
typedef signed char SioSixteen __attribute__((vector_size(16)));

#ifdef __x86_64__

/* The builtins spare each node the seconds that <immintrin.h> takes to compile. */
typedef char SioX86Bytes __attribute__((vector_size(32)));
typedef short SioX86Shorts __attribute__((vector_size(32)));
typedef int SioX86Ints __attribute__((vector_size(32)));

/* The place of the first true byte in a comparison's result, or 16. */
SIO_FUSED unsigned sio_first_of_sixteen(SioSixteen flags)
{
    typedef char SioX86Sixteen __attribute__((vector_size(16)));
    return (unsigned)__builtin_ctz((unsigned)__builtin_ia32_pmovmskb128((SioX86Sixteen)flags) | 1U << 16);
}

/* The top bit of each byte. */
SIO_SIMD_INLINE uint32_t sio_simd_bits(SioBytes flags)
{
    return (uint32_t)__builtin_ia32_pmovmskb256((SioX86Bytes)flags);
}

/* The low half of each lane, times a factor below 2^32. */
SIO_SIMD_INLINE SioWords sio_simd_times(SioWords words, uint64_t factor)
{
    return (SioWords)__builtin_ia32_pmuludq256((SioX86Ints)words, (SioX86Ints)((SioWords){0} + factor));
}

/* Each run of four digits, as its value in 32 bits. */
SIO_SIMD_INLINE SioWords sio_simd_fours(SioWords digits)
{
    SioX86Shorts pairs = __builtin_ia32_pmaddubsw256((SioX86Bytes)digits, (SioX86Bytes)((SioX86Shorts){0} + 0x010A));
    return (SioWords)__builtin_ia32_pmaddwd256(pairs, (SioX86Shorts)((SioX86Ints){0} + 0x00010064));
}

#else

SIO_FUSED unsigned sio_first_of_sixteen(SioSixteen flags)
{
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16((uint16x8_t)flags, 4)), 0);
    return nibbles ? (unsigned)__builtin_ctzll(nibbles) / 4 : 16;
}

SIO_SIMD_INLINE uint32_t sio_simd_bits(SioBytes flags)
{
    uint8x16_t bits = (uint8x16_t)((SioWords)((SioSixteen)flags < 0) & UINT64_C(0x8040201008040201));
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

SIO_SIMD_INLINE SioWords sio_simd_times(SioWords words, uint64_t factor)
{
    return (SioWords)vmull_n_u32(vmovn_u64((uint64x2_t)words), (uint32_t)factor);
}

SIO_SIMD_INLINE SioWords sio_simd_fours(SioWords digits)
{
    uint16x8_t pairs = vshrq_n_u16(vmulq_n_u16((uint16x8_t)digits, 10 * 0x100 + 1), 8);
    return (SioWords)vshrq_n_u32(vmulq_n_u32((uint32x4_t)pairs, 100 * 0x10000 + 1), 16);
}

#endif

/* The value of the eight digits in each lane, the first of them lowest in memory. */
SIO_SIMD_INLINE SioWords sio_simd_value(SioWords digits)
{
    SioWords fours = sio_simd_fours(digits);
    return sio_simd_times(fours, 10000) + (fours >> 32);
}

/* Broadcasts a byte. The result is hidden from the compiler, which would otherwise rebuild it on each turn of a
 * loop. */
SIO_SIMD_INLINE SioBytes sio_simd_of(unsigned char byte)
{
    SioBytes vector = (SioBytes){0} + byte;
    __asm__("" : SIO_SIMD_REGISTER(vector));
    return vector;
}

SIO_SIMD_INLINE SioBytes sio_simd_load(const char *bytes)
{
    SioBytes vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

#endif
