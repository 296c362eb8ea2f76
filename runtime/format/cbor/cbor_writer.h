/* The encoder of CBOR, as runtime/format/codec.h describes one. Slices are borrowed. */
#pragma once

#include "runtime/format/codec.h"

#define SIO_DECLARE_CBOR_ENCODER(codec, operation, ...) SIO_API void codec##_##operation(__VA_ARGS__);
SIO_ENCODER(SIO_DECLARE_CBOR_ENCODER, sio_put_cbor)
