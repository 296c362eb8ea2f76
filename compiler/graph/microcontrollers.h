/* The Cortex-M cores that a node may be built for, as the catalog, the planner and the toolchain know them. All of it
 * is static. */
#pragma once

#include <stddef.h>

#define MICROCONTROLLER_NAMES "cortex-m0", "cortex-m3", "cortex-m4", "cortex-m7"

/* How a processor without the usual hardware does Ints and Floats. An M4's FPU has no doubles, so it is as an M3. */
typedef enum { ARITHMETIC_SOFT_FLOAT, ARITHMETIC_M0, ARITHMETIC_M3, ARITHMETIC_M7, ARITHMETIC_COUNT } Arithmetic;

typedef struct {
    const char *name;
    Arithmetic arithmetic;
    double clock;        /* Of a typical part, in hertz. */
    const char *flags;   /* For arm-none-eabi-gcc. */
    const char *machine; /* As qemu-system-arm names a board that has it, */
    double memory;       /* and the most RAM that this is given. */
} Microcontroller;

/* NULL if there is none of that name, which may be NULL. */
const Microcontroller *microcontroller_find(const char *name);

/* For the work that takes a nanosecond on a node of speed 1, unless it is arithmetic that the core lacks. */
enum { INSTRUCTIONS_IN_NANOSECOND = 12 };

static inline double microcontroller_speed(double clock)
{
    const double cycles_for_instruction = 1.5;
    return clock / cycles_for_instruction / (INSTRUCTIONS_IN_NANOSECOND * 1e9);
}
