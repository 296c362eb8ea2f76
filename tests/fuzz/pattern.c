/* Holds the stencil to the JSON cursor: a flat type must get the same rows with batches as without. */
#include "runtime/format/jsonl/jsonl.h"
#include "tests/fuzz/reader.h"

enum { REPEATS = 5, FIELDS = 5 };

static const char *const names[FIELDS] = {"n", "x", "b", "t", "s"}; /* In the order of the kinds of column. */
static SioColumn *columns[FIELDS];
static bool has_batches;
static uint64_t digest;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15) + 1;
}

static uint64_t text_digest(SioSlice text)
{
    uint64_t hash = 0;
    for (int64_t i = 0; i < text.length; i++)
        hash = mix(hash, (uint64_t)text.start[i]);
    sio_slice_release(sio_process_instance(), text);
    return hash;
}

static uint64_t read_field(SioJson *json, int field)
{
    union {
        double real;
        uint64_t bits;
    } number = {field == SIO_COLUMN_FLOAT ? sio_json_float(json) : 0};
    return field == SIO_COLUMN_INT      ? (uint64_t)sio_json_int(json)
           : field == SIO_COLUMN_BOOL   ? sio_json_bool(json)
           : field == SIO_COLUMN_TIME   ? (uint64_t)sio_json_time(json)
           : field == SIO_COLUMN_STRING ? text_digest(sio_json_string(sio_process_instance(), json))
                                        : number.bits;
}

static void on_row(void *context, SioJson *json)
{
    (void)context;
    uint64_t values[FIELDS] = {0};
    for (sio_json_begin_object(json); sio_json_next_key(json);) {
        int field = 0;
        while (field < FIELDS && !sio_json_key_is(json, names[field], 1))
            field++;
        if (field == FIELDS)
            sio_json_skip(json);
        else
            values[field] = field > 0 && sio_json_null(json) ? 0 : mix(1, read_field(json, field));
    }
    if (!values[0])
        sio_json_missing(json, "n");
    for (int field = sio_json_finish(json) ? 0 : FIELDS; field < FIELDS; field++)
        digest = mix(digest, values[field]);
}

static void on_batch(void *context, SioCsv *csv, size_t rows)
{
    (void)context, (void)csv;
    for (size_t cell = 0; cell < rows * FIELDS; cell++) {
        const SioColumn *column = columns[cell % FIELDS];
        size_t row = cell / FIELDS;
        if (column->is_optional && !sio_column_is_present(column, row))
            digest = mix(digest, 0);
        else
            digest = mix(digest, mix(1, column->kind == SIO_COLUMN_STRING ? text_digest(sio_column_view(column, row))
                                                                          : (uint64_t)sio_column_int(column, row)));
    }
}

static void add_readers(SioSource *source)
{
    SioCsv *csv = sio_csv_create(source, on_batch);
    for (int field = 0; field < FIELDS; field++)
        columns[field] = sio_csv_add_column(csv, names[field], field, field > 0, true);
    sio_jsonl_create(source, on_row, false, has_batches ? csv : NULL);
}

static uint64_t digest_of(const uint8_t *text, size_t size, bool with_batches)
{
    static const char *const uris[] = {"-", "-?time_unit=ms", "-?time_unit=ns", "-?time_unit=s&zone=+01:00"};
    digest = 0;
    has_batches = with_batches;
    run_reader(text, size, uris, add_readers);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t text[FUZZ_LARGEST];
    if (size == 0 || size * REPEATS > sizeof text)
        return 0;
    for (size_t repeat = 0; repeat < REPEATS; repeat++)
        memcpy(text + repeat * size, data, size);
    if (digest_of(text, size * REPEATS, true) != digest_of(text, size * REPEATS, false))
        abort();
    return 0;
}
