/* CRC-32C, the Castagnoli checksum of RFC 3720. Any thread may call it. */
#pragma once

#include "runtime/core/api.h"

/* `crc` is that of the bytes before these, or 0. */
SIO_API uint32_t sio_crc32c(uint32_t crc, const char *bytes, size_t size);
