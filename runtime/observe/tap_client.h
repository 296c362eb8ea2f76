/* The calling end of the sockets that taps.h describes, for `sio tap`, `sio top` and a node's own --tap. The caller
 * owns each descriptor and list. */
#pragma once

#include "runtime/core/writer.h"

#include <sys/socket.h>
#include <sys/un.h>

#define SIO_TAP_EXTENSION ".tap"
#define SIO_TAP_FOLDERS "/run/sio" /* Under which `sio deploy` gives each unit one. */

/* False or -1, with errno set, if they fail. */
SIO_API bool sio_tap_address(struct sockaddr_un *address, const char *path);
SIO_API int sio_tap_connect(const char *path);

/* Lists the sockets in a folder and in its folders, or with NULL those of all deployed nodes; and of any node if that
 * is NULL. Each path ends with a NUL. Gives their number; and if that is 0, says so on standard error. */
SIO_API size_t sio_tap_find(const char *folder, const char *node, SioWriter *paths);

/* Prints an operator's values to standard output until its nodes stop, or lists the operators if it is NULL. Gives an
 * exit status. */
SIO_API int sio_tap_follow(const char *folder, const char *node, const char *name);
