/* Firmware that pushes samples into a step counter, and prints the ticks of SysTick that this took and a digest of the
 * results. With IDLE it only makes the samples, so that their cost can be taken off. */
#include <semihost.h>

#include "main.h"

#define SYSTICK(index) (((volatile uint32_t *)0xE000E010)[index])

enum { CONTROL, RELOAD, COUNT, LONGEST = 0xFFFFFF, COUNTS_THE_PROCESSOR = 5 };

static uint32_t digest;

static void take_result(void *context, int64_t steps)
{
    (void)context;
    digest = digest * 31 + (uint32_t)steps;
}

static int next_axis(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return (int)(*state >> 21) - 1024;
}

int main(void)
{
    static char memory[STEPS_MEMORY];
    StepsNode *node;
    StepsSample sample = {0};
    uint32_t state = 1;
    int status = (int)steps_create(&node, memory, sizeof memory, &(StepsOptions){.on_main = take_result});
    SYSTICK(RELOAD) = LONGEST;
    SYSTICK(CONTROL) = COUNTS_THE_PROCESSOR;
    uint32_t start = SYSTICK(COUNT);
    for (int index = 0; index < SAMPLES; index++) {
        sample.ts += 20000000;
        sample.x = next_axis(&state);
        sample.y = next_axis(&state);
        sample.z = next_axis(&state);
        sample.vibe = index % 16 == 0;
#ifdef IDLE
        __asm__ volatile("" : : "r"(&sample) : "memory");
#else
        status |= (int)steps_push_wrist(node, &sample);
#endif
    }
    printf("%lu %lu\n", (unsigned long)((start - SYSTICK(COUNT)) & LONGEST), (unsigned long)digest);
    sys_semihost_exit_extended(status);
}
