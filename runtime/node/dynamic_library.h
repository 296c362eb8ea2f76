/* A node is linked with the client libraries that it uses. sio itself, whose build defines SIO_LOADS_LIBRARIES, must
 * start without them, and loads one when it is first needed. Either way a connector calls through a table:
 *
 *     #define SIO_THINGS(X) X(thing_open) X(thing_close)
 *     static struct { SIO_THINGS(SIO_LIBRARY_MEMBER) } sio_thing = {SIO_THINGS(SIO_LIBRARY_ADDRESS)};
 *     sio_library_load(node, "libthing.so.1", "libthing1", SIO_THINGS(SIO_LIBRARY_NAME), &sio_thing);
 *
 * Where a module does not compile against this machine's headers, sio's build defines SIO_LACKS_LIBRARY for it.
 */
#pragma once

#include "runtime/node/log.h"

#define SIO_LIBRARY_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declaration. */
#define SIO_LIBRARY_NAME(name) #name "\0"

#ifdef SIO_LOADS_LIBRARIES
#include <dlfcn.h>
#define SIO_LIBRARY_ADDRESS(name) NULL,
#else
#define SIO_LIBRARY_ADDRESS(name) name,
#endif

/* False after stopping the node. */
SIO_INLINE bool sio_library_load(SioNode *node, const char *file, const char *package, const char *names, void *table)
{
#ifdef SIO_LOADS_LIBRARIES
    void *library = dlopen(file, RTLD_NOW), *function = library;
    for (char *next = table; function && *names; names += strlen(names) + 1, next += sizeof function) {
        function = dlsym(library, names);
        memcpy(next, &function, sizeof function);
    }
    if (!function)
        sio_node_fail(node, SIO_STATUS_ERROR, "%s; install it with `apt install %s`", dlerror(), package);
#else
    (void)file, (void)package, (void)names, (void)table;
#endif
    return !node->failure;
}
