/* Fuzzes the reader of CBOR, with a type that takes every step of its cursor. */
#include "runtime/format/cbor/cbor_reader.h"
#include "tests/fuzz/reader.h"

static void read_item(SioCbor *cbor);

static void read_record(SioCbor *cbor)
{
    enum { INT, FLOAT, TIME, BOOL, STRING, BYTES, VALUE, MAP, UNUSED };
    static const char names[] = ".n\0?x\0.t\0.b\0?s\0.y\0.v\0.m\0.unUsed\0";
    bool has_n = false;
    sio_cbor_begin_object(cbor);
    for (int64_t field; (field = sio_cbor_next_field_slowly(cbor, names)) != SIO_NO_MORE_FIELDS;
         has_n |= field == INT) {
        if (field == INT)
            sio_cbor_int(cbor);
        else if (field == FLOAT)
            (void)(sio_cbor_null_scalar(cbor) || sio_cbor_float(cbor) > 0);
        else if (field == TIME)
            sio_cbor_time(cbor);
        else if (field == BOOL)
            sio_cbor_bool(cbor);
        else if (field == STRING)
            check_text(sio_cbor_null(cbor) ? (SioSlice){0} : sio_cbor_string(sio_process_instance(), cbor));
        else if (field == BYTES)
            sio_slice_release(sio_process_instance(), sio_cbor_bytes(sio_process_instance(), cbor));
        else if (field == VALUE)
            read_item(cbor);
        else if (field == MAP)
            for (sio_cbor_begin_object(cbor); sio_cbor_next_key(cbor); sio_cbor_skip(cbor))
                check_text(sio_cbor_key(sio_process_instance(), cbor));
        else
            (field == UNUSED ? sio_cbor_skip_string : sio_cbor_skip)(cbor);
    }
    if (!has_n)
        sio_cbor_missing(cbor, "n");
}

static void read_item(SioCbor *cbor)
{
    sio_cbor_begin_constructor(cbor);
    if (sio_cbor_key_is(cbor, "Items", 5)) {
        sio_cbor_next_part(cbor);
        for (sio_cbor_begin_array(cbor); sio_cbor_next_item(cbor);)
            read_item(cbor);
    } else if (sio_cbor_key_is(cbor, "Fields", 6)) {
        sio_cbor_next_part(cbor);
        read_record(cbor);
    } else if (!sio_cbor_key_is(cbor, "Empty", 5)) {
        sio_cbor_unknown_constructor(cbor, "Empty, Items, Fields");
    }
    sio_cbor_end_constructor(cbor);
}

static void on_row(void *context, SioCbor *cbor)
{
    (void)context;
    read_record(cbor);
    sio_cbor_finish(cbor);
}

static void add_readers(SioSource *source)
{
    sio_cbor_create(source, on_row, false, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const uris[] = {"-?format=cbor", "-?format=cbor&null=-1&null=x&time_unit=ms",
                                       "-?format=cbor&zone=+01:00", "-?format=cbor&time_format=%Y%m%d"};
    run_reader(data, size, uris, add_readers);
    return 0;
}
