/* The framing of CBOR (RFC 8949): the head of an item, and where a whole item ends. All bytes are borrowed. */
#pragma once

#include "runtime/core/api.h"

typedef enum {
    SIO_CBOR_UNSIGNED,
    SIO_CBOR_NEGATIVE,
    SIO_CBOR_BYTES,
    SIO_CBOR_TEXT,
    SIO_CBOR_ARRAY,
    SIO_CBOR_MAP,
    SIO_CBOR_TAG,
    SIO_CBOR_SIMPLE,
} SioCborMajor;

/* The low five bits of a head. */
enum {
    SIO_CBOR_FALSE = 20,
    SIO_CBOR_TRUE,
    SIO_CBOR_NULL,
    SIO_CBOR_UNDEFINED,
    SIO_CBOR_ONE_BYTE,
    SIO_CBOR_HALF,
    SIO_CBOR_SINGLE,
    SIO_CBOR_DOUBLE,
    SIO_CBOR_INDEFINITE = 31,
};

enum { SIO_CBOR_DATE_TAG = 0, SIO_CBOR_EPOCH_TAG = 1, SIO_CBOR_BREAK = 0xFF, SIO_CBOR_DEPTH = 1000 };

typedef struct {
    SioCborMajor major;
    int minor;
    uint64_t argument;
} SioCborHead;

/* Returns the end of the head, or NULL if that is not all there. */
SIO_API const char *sio_cbor_head(const char *next, const char *end, SioCborHead *head);

/* A search for the end of an item, which can go on when more has come. Begin one with sio_cbor_scan_begin. */
typedef struct {
    uint64_t size; /* So far. While a string is not all there, it is past the end. */
    int depth;
    uint64_t left[SIO_CBOR_DEPTH + 1]; /* Items at each depth. */
    const char *problem;               /* If it is malformed. */
} SioCborScan;

SIO_API void sio_cbor_scan_begin(SioCborScan *scan);

/* Whether the item at `start` is whole and well-formed, and so has that `size`. */
SIO_API bool sio_cbor_scan(SioCborScan *scan, const char *start, const char *end);
