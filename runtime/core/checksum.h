/* A fast 64-bit hash. Stored formats hold it, so it never changes. */
#pragma once

#include "runtime/core/api.h"

/* Detects accidental damage, and is not cryptographic. Any change within one aligned word changes the result. */
SIO_API uint64_t sio_checksum(uint64_t seed, const char *bytes, size_t size);
