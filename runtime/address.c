#include "runtime/address.h"

#include "runtime/memory.h"
#include "runtime/part.h"
#include "runtime/text.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

SIO_API bool sio_has_port(const char *address)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    return colon && sio_text_to_int(sio_text_of(colon + 1), &port) && port > 0 && port <= UINT16_MAX;
}

SIO_API SIO_COLD bool sio_is_loopback(const SioAddress *address)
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

SIO_API SIO_COLD const char *sio_resolve(const char *host_and_port, size_t turn, SioAddress *address)
{
    const char *colon = strrchr(host_and_port, ':');
    int brackets = *host_and_port == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - host_and_port) - 2 * brackets, host_and_port + brackets);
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
