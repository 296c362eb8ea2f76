/* Preloaded into a node. Each fdatasync adds a line to the file `syncs`, and then waits while there is a file `stall`.
 * Both are in the node's working folder. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int descriptor) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    int syncs = open("syncs", O_WRONLY | O_APPEND | O_CREAT, 0600);
    syscall(SYS_write, syncs, "\n", 1);
    close(syncs);
    while (access("stall", F_OK) == 0)
        usleep(10000);
    return (int)syscall(SYS_fdatasync, descriptor);
}
