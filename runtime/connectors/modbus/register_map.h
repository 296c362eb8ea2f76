/* A Modbus source's map from fields to registers, as its options give it. The source's connection owns the map, whose
 * names are borrowed from the endpoint. */
#pragma once

#include "runtime/core/number.h"
#include "runtime/io/endpoint.h"

/* These two are in the order of their choices in connectors.def. */
typedef enum { SIO_HOLDING_REGISTERS, SIO_INPUT_REGISTERS, SIO_COILS, SIO_DISCRETE_INPUTS } SioModbusTable;
typedef enum {
    SIO_UINT16,
    SIO_INT16,
    SIO_UINT32,
    SIO_INT32,
    SIO_UINT64,
    SIO_INT64,
    SIO_FLOAT32,
    SIO_FLOAT64
} SioModbusType;

enum { SIO_MOST_REGISTERS_READ = 125 }; /* In one request, by the protocol. Bits are kept to the same. */

typedef struct {
    SioSlice name;
    SioModbusTable table;
    SioModbusType type;
    int address, width; /* In registers or bits. */
    int bit;            /* Or -1. */
    bool has_low_word_first, has_low_byte_first, is_scaled;
    double multiplier, offset, divisor; /* Whole numbers where they can be, so that 3 times 0.1 is 0.3. */
} SioRegister;

/* In the order of their tables and addresses. */
typedef struct {
    SioRegister *items;
    size_t count;
} SioRegisterMap;

/* A bad option stops the node. */
SIO_API SioRegisterMap sio_register_map_read(const SioEndpoint *endpoint);

/* How many of the map's registers from `first` on one request can read. Sets the `width` of that request. It never
 * spans a gap, since devices refuse addresses that they lack. */
SIO_API size_t sio_register_map_span(const SioRegisterMap *map, size_t first, int *width);

/* Appends `,"NAME":VALUE`, given the register's words. A bit is a word of 0 or 1. */
SIO_API void sio_register_write(SioWriter *json, const SioRegister *entry, const uint16_t *words);
