#include "compiler/graph/microcontrollers.h"

#include <string.h>

#include "compiler/base/arena.h"

static const Microcontroller cores[] = {
    {"cortex-m0", ARITHMETIC_M0, 16e6, "-mcpu=cortex-m0", "microbit", 256 << 10},
    {"cortex-m3", ARITHMETIC_M3, 72e6, "-mcpu=cortex-m3", "mps2-an385", 4 << 20},
    {"cortex-m4", ARITHMETIC_M3, 64e6, "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard", "mps2-an386", 4 << 20},
    {"cortex-m7", ARITHMETIC_M7, 216e6, "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard", "mps2-an500", 4 << 20},
};

const Microcontroller *microcontroller_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(cores); i++)
        if (strcmp(cores[i].name, name) == 0)
            return &cores[i];
    return NULL;
}
