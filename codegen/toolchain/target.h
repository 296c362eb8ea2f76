/* The processors that nodes are built for, and Debian's tools for each. All of it is static. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *triple; /* Its compiler is TRIPLE-gcc, and its libraries are under /usr/TRIPLE. */
    const char *flags;
    const char *packages;
    const char *architecture; /* Debian's name for it. */
} CrossTools;

typedef struct {
    const char *name;
    const char *family; /* What the triple of any compiler for it starts with. */
    unsigned elf_machine;
    unsigned newest_arm; /* The highest Tag_CPU_arch that it can run, or 0 for any. */
    CrossTools tools;
    CrossTools soft_float; /* Zeroed if it always has an FPU. */
    const char *emulator, *emulated_cpu;
    const char *platform;  /* As container images name it. */
    unsigned largest_page; /* Of any kernel that may run it; 0 if linkers know that by themselves. */
} Target;

/* Each in turn, and then NULL. */
const Target *target_at(size_t index);

/* NULL if there is none of that name. */
const Target *target_find(const char *name);

/* What sio itself runs on; NULL if that is none of them. */
const Target *target_of_host(void);

/* Whether it could run the executable that these bytes are. */
bool target_can_run(const Target *target, const char *bytes, size_t size);
