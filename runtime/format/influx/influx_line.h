/* Splits one line of the line protocol. The caller owns the result, whose slices last until the next line. */
#pragma once

#include "runtime/core/writer.h"

typedef struct {
    SioSlice key, value; /* Without escapes, quotes, or the letter after a whole number. */
} SioInfluxPair;

typedef struct {
    SioSlice measurement;
    const SioInfluxPair *pairs; /* Its tags, and then its fields. */
    size_t count;
    SioSlice timestamp; /* It may be empty. */
    SioWriter list, text;
} SioInfluxLine;

/* Returns NULL, or what is wrong. */
SIO_API const char *sio_influx_split(SioInfluxLine *line, SioSlice text);

SIO_API void sio_influx_line_release(SioInfluxLine *line);
