/* Preloaded into a node, this has a pseudo-terminal pass for a USB serial adapter. */
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier): as in a node. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { PSEUDO_TERMINALS = 136, USB_ADAPTERS = 188 };

int fstat(int descriptor, struct stat *status) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    int result = fstatat(descriptor, "", status, AT_EMPTY_PATH);
    if (result == 0 && major(status->st_rdev) == PSEUDO_TERMINALS)
        status->st_rdev = makedev(USB_ADAPTERS, 0);
    return result;
}
