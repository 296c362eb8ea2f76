/* The runtime is built two ways: as a library, and pasted into NODE.c, which defines SIO_STANDALONE so that the C
 * compiler can inline or drop each function. So names at file scope are unique across the whole runtime. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* On the declaration and the definition of each function that a header offers. */
#ifdef SIO_STANDALONE
#define SIO_API static __attribute__((unused))
#else
#define SIO_API
#endif

#define SIO_INLINE static inline __attribute__((unused))
#define SIO_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SIO_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SIO_NOINLINE __attribute__((noinline))
#define SIO_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define SIO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Compiled for size. On ARMv6 that is Thumb code, which cannot use the FPU, and so is not used throughout. */
#if __ARM_ARCH == 6 && !defined(__ARM_PCS_VFP) && !defined(__clang__)
#define SIO_COLD __attribute__((cold, noinline, target("thumb")))
#else
#define SIO_COLD __attribute__((cold, noinline))
#endif

/* Compiled into each caller, whatever its size, unless the time to compile or a library's size matters more. */
#if defined(__OPTIMIZE__) && !defined(SIO_COMPILES_QUICKLY) && !(defined(SIO_IS_LIBRARY) && defined(__OPTIMIZE_SIZE__))
#define SIO_FUSED static inline __attribute__((always_inline, unused))
#else
#define SIO_FUSED static __attribute__((unused))
#endif
