#include "codegen/toolchain/target.h"

#include <elf.h>
#include <string.h>

#include "compiler/base/arena.h"

enum { TAG_CPU_NAME = 5, TAG_CPU_ARCH = 6, ARCH_V6K = 9 };

/* A Raspberry Pi 5 runs 32-bit programs too on a kernel with 16 kB pages. */
enum { PI_5_PAGE = 16 << 10, LARGEST_PAGE = 64 << 10 };

/* Debian's armhf libraries are ARMv7 code, so ARMv6 takes those of armel, and passes Floats in integer registers. */
#define ARMEL(flags)                                                                                                   \
    {                                                                                                                  \
        "arm-linux-gnueabi", flags, "gcc-arm-linux-gnueabi libc6-dev-armel-cross", "armel"                             \
    }

static const Target targets[] = {
    {"x86_64", "x86_64", EM_X86_64,
     .tools = {"x86_64-linux-gnu", "", "gcc-x86-64-linux-gnu libc6-dev-amd64-cross", "amd64"},
     .emulator = "qemu-x86_64", .platform = "linux/amd64"},
    {"aarch64", "aarch64", EM_AARCH64,
     .tools = {"aarch64-linux-gnu", "", "gcc-aarch64-linux-gnu libc6-dev-arm64-cross", "arm64"},
     .emulator = "qemu-aarch64", .emulated_cpu = "cortex-a53", .platform = "linux/arm64", .largest_page = LARGEST_PAGE},
    {"armv7", "arm", EM_ARM,
     .tools = {"arm-linux-gnueabihf", "", "gcc-arm-linux-gnueabihf libc6-dev-armhf-cross", "armhf"},
     .soft_float = ARMEL("-march=armv7-a -mfloat-abi=soft"), .emulator = "qemu-arm", .emulated_cpu = "cortex-a7",
     .platform = "linux/arm/v7", .largest_page = PI_5_PAGE},
    {"armv6", "arm", EM_ARM, ARCH_V6K, .tools = ARMEL("-march=armv6+fp -marm -mfloat-abi=softfp"),
     .soft_float = ARMEL("-march=armv6 -marm -mfloat-abi=soft"), .emulator = "qemu-arm", .emulated_cpu = "arm1176",
     .platform = "linux/arm/v6", .largest_page = PI_5_PAGE},
};

const Target *target_at(size_t index)
{
    return index < COUNT_OF(targets) ? &targets[index] : NULL;
}

const Target *target_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

const Target *target_of_host(void)
{
#if defined(__x86_64__)
    return target_find("x86_64");
#elif defined(__aarch64__)
    return target_find("aarch64");
#elif defined(__arm__)
    return target_find(__ARM_ARCH >= 7 ? "armv7" : "armv6");
#else
    return NULL;
#endif
}

/* The newest architecture that any of its code is for, which the linker writes in .ARM.attributes; or 0. */
static unsigned arm_architecture(const char *bytes, size_t size)
{
    static const char vendor[] = "aeabi\0\1";
    const char *end = bytes + size, *next = memmem(bytes, size, vendor, sizeof vendor - 1);
    size_t header = sizeof vendor - 1 + sizeof(uint32_t);
    if (!next || (size_t)(end - next) <= header)
        return 0;
    next += header;
    if (*next == TAG_CPU_NAME)
        next += strnlen(next, (size_t)(end - next) - 1) + 1;
    return end - next >= 2 && *next == TAG_CPU_ARCH ? (unsigned char)next[1] : 0;
}

bool target_can_run(const Target *target, const char *bytes, size_t size)
{
    if (size < sizeof(Elf32_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return false;
    const unsigned char *machine = (const unsigned char *)bytes + offsetof(Elf32_Ehdr, e_machine);
    return machine[0] + 256U * machine[1] == target->elf_machine &&
           (!target->newest_arm || arm_architecture(bytes, size) <= target->newest_arm);
}
