/* The decoder of CBOR: a cursor that reads one item by the steps that codec.h describes. Slices returned are owned. */
#pragma once

#include "runtime/core/number.h"
#include "runtime/format/cbor/cbor_item.h"
#include "runtime/format/codec.h"
#include "runtime/format/time_syntax.h"

typedef struct SioCborOrder SioCborOrder; /* It keeps no hints. */

/* An array or a map that the cursor is in. */
typedef struct {
    const char *start; /* Of its first member. */
    uint64_t count, taken;
    bool is_indefinite;
    SioSlice key; /* For messages; without a start in an array. */
} SioCborLevel;

/* Its reader owns it. */
typedef struct SioCbor {
    const char *next, *end;
    SioSpelling *spelling;
    SioSlice key;
    char digits[SIO_NUMBER_SIZE]; /* Of a key that is a number. */
    SioWriter scratch;            /* The last string that came in pieces. */
    bool is_bare;                 /* The constructor in hand was only a name. */
    bool wants_base64;            /* The String that is next is a string of bytes in a Json. */
    const char *problem, *detail;
    int depth;
    SioCborLevel levels[SIO_CBOR_DEPTH + 1];
    SioCborScan scan;
} SioCbor;

#define SIO_DECLARE_CBOR_DECODER(codec, Cursor, shape, result, operation)                                              \
    SIO_API result codec##_##operation(SIO_PARAMETERS_##shape(Cursor));
SIO_DECODER(SIO_DECLARE_CBOR_DECODER, sio_cbor, SioCbor)

/* Points it at a borrowed item. */
SIO_API void sio_cbor_reset(SioCbor *cbor, SioSlice item);

/* Why it failed, and where. */
SIO_API void sio_cbor_explain(const SioCbor *cbor, char *message, size_t size);
