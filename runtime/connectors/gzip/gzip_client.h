/* Reads and writes .gz files through zlib, as runtime/io/compression.h describes. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_gzip(SioNode *node);
