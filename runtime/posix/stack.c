#include "runtime/posix/stack.h"

#include "runtime/posix/host.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* The mapping holds, from its lowest address: a stack for the signal handler, which delivers what output it can,
 * a guard, and the stack proper. */
enum { SIO_SIGNAL_STACK = 1 << 19, SIO_GUARD_END = 3 << 19, SIO_SMALLEST_STACK = 1 << 22 };

static struct {
    char *memory;
    void (*function)(void *context);
    void *context;
    struct sigaction previous;
} sio_stack;

static void sio_on_fault(int signal_number, siginfo_t *fault, void *machine)
{
    (void)machine;
    if ((uintptr_t)fault->si_addr - (uintptr_t)sio_stack.memory < SIO_GUARD_END)
        sio_die("out of stack: the program recurses too deeply, or for ever");
    sigaction(signal_number, &sio_stack.previous, NULL); /* Any other fault happens again, and is handled as before. */
}

static void *sio_run_guarded(void *unused)
{
    stack_t own = {.ss_sp = sio_stack.memory, .ss_size = SIO_SIGNAL_STACK}, previous;
    struct sigaction action = {.sa_sigaction = sio_on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaltstack(&own, &previous);
    sigaction(SIGSEGV, &action, &sio_stack.previous);
    sio_stack.function(sio_stack.context);
    sigaction(SIGSEGV, &sio_stack.previous, NULL);
    sigaltstack(&previous, NULL);
    return unused;
}

/* A quarter of the machine's memory at most, so that endless recursion meets the guard before the kernel's killer. */
static size_t sio_stack_size(void)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    size_t size = sizeof size > 4 ? 1 << 30 : 1 << 28;
    while (size > SIO_SMALLEST_STACK && size > memory / 4)
        size /= 2;
    return size;
}

SIO_API void sio_call_on_large_stack(void (*function)(void *context), void *context)
{
    if (sio_stack.memory) {
        function(context);
        return;
    }
    size_t size = sio_stack_size();
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    while ((sio_stack.memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0)) == MAP_FAILED)
        if ((size /= 2) < SIO_SMALLEST_STACK)
            sio_out_of_memory();
    madvise(sio_stack.memory, size, MADV_NOHUGEPAGE); /* One huge page would double a small node's memory. */
    mprotect(sio_stack.memory + SIO_SIGNAL_STACK, SIO_GUARD_END - SIO_SIGNAL_STACK, PROT_NONE);
    sio_stack.function = function;
    sio_stack.context = context;

    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, sio_stack.memory + SIO_GUARD_END, size - SIO_GUARD_END);
    if (pthread_create(&thread, &attributes, sio_run_guarded, NULL) == 0)
        pthread_join(thread, NULL);
    else
        function(context); /* Where threads are forbidden, the ordinary stack has to do. */
    pthread_attr_destroy(&attributes);
    munmap(sio_stack.memory, size);
    sio_stack.memory = NULL;
}
