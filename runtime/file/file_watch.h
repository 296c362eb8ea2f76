/* Wakes a connection when a file changes, by inotify, so that it need not poll. The node owns it. */
#pragma once

#include "runtime/io/connector.h"

typedef struct SioFileWatch SioFileWatch;

/* Watches whatever file is under the connection's path, and the one that was there before it. */
SIO_API SioFileWatch *sio_file_watch_create(SioConnection *connection);

/* For a reader that has found nothing more at this offset. True if the connection will be woken by the next change.
 * Otherwise it must look again soon: the file has just changed, or its file system does not tell of changes. */
SIO_API bool sio_file_watch_await(SioFileWatch *watch, uint64_t offset);
