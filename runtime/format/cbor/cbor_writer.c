#include "runtime/format/cbor/cbor_writer.h"

#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/format/cbor/cbor_item.h"

#include <float.h>
#include <math.h>

static void sio_put_cbor_sized(SioWriter *writer, SioCborMajor major, int minor, uint64_t argument)
{
    sio_write_byte(writer, (char)(major << 5 | (unsigned)minor));
    for (int size = minor < SIO_CBOR_ONE_BYTE ? 0 : 1 << (minor - SIO_CBOR_ONE_BYTE); size-- > 0;)
        sio_write_byte(writer, (char)(argument >> 8 * size));
}

static void sio_put_cbor_head(SioWriter *writer, SioCborMajor major, uint64_t argument)
{
    int wider = (argument > UINT8_MAX) + (argument > UINT16_MAX) + (argument > UINT32_MAX);
    sio_put_cbor_sized(writer, major, argument < SIO_CBOR_ONE_BYTE ? (int)argument : SIO_CBOR_ONE_BYTE + wider,
                       argument);
}

SIO_API void sio_put_cbor_int(SioWriter *writer, int64_t value)
{
    sio_put_cbor_head(writer, value < 0 ? SIO_CBOR_NEGATIVE : SIO_CBOR_UNSIGNED,
                      (uint64_t)(value < 0 ? ~value : value));
}

/* In 32 bits if that loses nothing. Processors differ in the bits of a NaN, so there is one for all. */
SIO_API void sio_put_cbor_float(SioWriter *writer, double value)
{
    float single = isnan(value) ? NAN : fabs(value) <= FLT_MAX || isinf(value) ? (float)value : 0;
    uint32_t narrow;
    uint64_t wide;
    memcpy(&narrow, &single, sizeof narrow);
    memcpy(&wide, &value, sizeof wide);
    bool fits = isnan(value) || single == value;
    sio_put_cbor_sized(writer, SIO_CBOR_SIMPLE, fits ? SIO_CBOR_SINGLE : SIO_CBOR_DOUBLE, fits ? narrow : wide);
}

SIO_API void sio_put_cbor_bool(SioWriter *writer, bool value)
{
    sio_put_cbor_head(writer, SIO_CBOR_SIMPLE, value ? SIO_CBOR_TRUE : SIO_CBOR_FALSE);
}

/* A Float of seconds would lose nanoseconds, so any but a whole second is written as a date. */
SIO_API void sio_put_cbor_time(SioWriter *writer, int64_t time)
{
    const int64_t second = 1000000000;
    char date[SIO_TIME_SIZE];
    sio_put_cbor_head(writer, SIO_CBOR_TAG, time % second ? SIO_CBOR_DATE_TAG : SIO_CBOR_EPOCH_TAG);
    if (time % second)
        sio_put_cbor_string(writer, sio_text_between(date, sio_print_time(date, time)));
    else
        sio_put_cbor_int(writer, time / second);
}

SIO_API void sio_put_cbor_string(SioWriter *writer, SioSlice text)
{
    sio_put_cbor_head(writer, SIO_CBOR_TEXT, (uint64_t)text.length);
    sio_write_text(writer, text);
}

SIO_API void sio_put_cbor_bytes(SioWriter *writer, SioSlice bytes)
{
    sio_put_cbor_head(writer, SIO_CBOR_BYTES, (uint64_t)bytes.length);
    sio_write_text(writer, bytes);
}

SIO_API void sio_put_cbor_null(SioWriter *writer)
{
    sio_put_cbor_head(writer, SIO_CBOR_SIMPLE, SIO_CBOR_NULL);
}

SIO_API void sio_put_cbor_open(SioWriter *writer, bool is_object, int64_t count)
{
    sio_put_cbor_head(writer, is_object ? SIO_CBOR_MAP : SIO_CBOR_ARRAY, (uint64_t)count);
}

/* The count is in the head, so there is no punctuation. */

SIO_API void sio_put_cbor_separator(SioWriter *writer, int64_t index)
{
    (void)writer, (void)index;
}

SIO_API void sio_put_cbor_colon(SioWriter *writer)
{
    (void)writer;
}

SIO_API void sio_put_cbor_close(SioWriter *writer, bool is_object)
{
    (void)writer, (void)is_object;
}
