#include "runtime/posix/address.h"

#include "runtime/core/text.h"
#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <fcntl.h>
#include <nss.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#endif

SIO_API bool sio_has_port(const char *address)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    return colon && sio_text_to_int(sio_text_of(colon + 1), &port) && port > 0 && port <= UINT16_MAX;
}

SIO_API bool sio_is_loopback(const SioAddress *address)
{
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    memcpy(&four, &address->address, sizeof four);
    memcpy(&six, &address->address, sizeof six);
    if (address->address.ss_family == AF_INET)
        return ntohl(four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return address->address.ss_family == AF_UNIX || IN6_IS_ADDR_LOOPBACK(&six.sin6_addr) ||
           (IN6_IS_ADDR_V4MAPPED(&six.sin6_addr) && six.sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
}

#ifdef __GLIBC__
/* glibc looks names up through the modules that nsswitch.conf lists. They belong to the machine's own glibc, and crash
 * a static program that has another. So a static node asks `getent`, which loads them in a process of its own. Where
 * that gives nothing, the node keeps to the hosts file and DNS, which need no module. */

enum { SIO_MOST_ADDRESSES = 16, SIO_ADDRESS_SIZE = 64 };

static void sio_forgo_modules(void)
{
    __nss_configure_lookup("hosts", "files dns");
}

/* Gives the descriptor of what it prints. `child` stays 0 if it does not start. */
static int sio_start_getent(char *host, pid_t *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawnp(child, "getent", &actions, NULL, (char *[]){"getent", "ahosts", "--", host, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return ends[0];
}

/* Replaces a name by one of its addresses, if it has any. Each is on a line `ADDRESS STREAM`. */
static void sio_ask_getent(char host[NI_MAXHOST], size_t turn)
{
    char addresses[SIO_MOST_ADDRESSES][SIO_ADDRESS_SIZE];
    size_t count = 0;
    pid_t child = 0;
    FILE *answer = fdopen(sio_start_getent(host, &child), "r");
    if (!answer)
        return;
    for (char *line; count < SIO_MOST_ADDRESSES && (line = fgets(addresses[count], SIO_ADDRESS_SIZE, answer));) {
        count += strstr(line, " STREAM") != NULL;
        line[strcspn(line, " ")] = '\0';
    }
    fclose(answer);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (count > 0)
        memcpy(host, addresses[turn % count], SIO_ADDRESS_SIZE);
}

static void sio_avoid_modules(char host[NI_MAXHOST], size_t turn)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (getauxval(AT_BASE) != 0) /* Where the loader is, in a dynamic program. */
        return;
    pthread_once(&once, sio_forgo_modules);
    if (!strchr(host, ':') && host[strspn(host, "0123456789.")])
        sio_ask_getent(host, turn);
}
#endif

SIO_API const char *sio_resolve(const char *host_and_port, size_t turn, SioAddress *address)
{
    const char *colon = strrchr(host_and_port, ':');
    int brackets = *host_and_port == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - host_and_port) - 2 * brackets, host_and_port + brackets);
#ifdef __GLIBC__
    sio_avoid_modules(host, turn);
#endif
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(*host ? host : "127.0.0.1", colon + 1, &wanted, &found);
    if (error)
        return gai_strerror(error);
    size_t count = 1;
    for (const struct addrinfo *next = found->ai_next; next; next = next->ai_next)
        count++;
    const struct addrinfo *chosen = found;
    for (turn %= count; turn > 0 && chosen->ai_next; turn--)
        chosen = chosen->ai_next;
    memcpy(&address->address, chosen->ai_addr, address->size = chosen->ai_addrlen);
    freeaddrinfo(found);
    return NULL;
}

/* getaddrinfo cannot be cancelled, so the caller and the thread share a lookup, and the last to let go frees it. */
struct SioLookup {
    atomic_int holders;
    atomic_bool is_answered;
    int descriptor;
    size_t turn;
    SioAddress address;
    const char *problem;
    char host_and_port[];
};

static void sio_lookup_release(SioLookup *lookup)
{
    if (atomic_fetch_sub(&lookup->holders, 1) > 1)
        return;
    if (lookup->descriptor >= 0)
        close(lookup->descriptor);
    free(lookup);
}

static void sio_lookup_answer(SioLookup *lookup)
{
    lookup->problem = sio_resolve(lookup->host_and_port, lookup->turn, &lookup->address);
    lookup->is_answered = true;
    if (lookup->descriptor >= 0)
        eventfd_write(lookup->descriptor, 1);
}

static void *sio_lookup_run(void *lookup)
{
    sio_lookup_answer(lookup);
    sio_lookup_release(lookup);
    return NULL;
}

SIO_API SioLookup *sio_lookup_begin(const char *host_and_port, size_t turn)
{
    size_t size = strlen(host_and_port) + 1;
    SioLookup *lookup = sio_allocate_zeroed(sizeof *lookup + size);
    memcpy(lookup->host_and_port, host_and_port, size);
    lookup->turn = turn;
    lookup->holders = 2;
    bool is_name = *host_and_port != '[' && host_and_port[strspn(host_and_port, "0123456789.:")];
    lookup->descriptor = is_name ? eventfd(0, EFD_CLOEXEC) : -1;
    pthread_t thread;
    if (lookup->descriptor >= 0 && sio_start_thread(&thread, sio_lookup_run, lookup)) {
        pthread_detach(thread);
        return lookup;
    }
    lookup->holders = 1;
    sio_lookup_answer(lookup);
    return lookup;
}

SIO_API int sio_lookup_descriptor(const SioLookup *lookup)
{
    return lookup->descriptor;
}

SIO_API const char *sio_lookup_end(SioLookup *lookup, SioAddress *address)
{
    const char *problem = lookup->is_answered ? lookup->problem : "the name server does not answer";
    if (!problem)
        *address = lookup->address;
    sio_lookup_release(lookup);
    return problem;
}
