/* Fuzzes the reader of the line protocol. */
#include "runtime/format/influx/influx.h"
#include "tests/fuzz/reader.h"

static const struct {
    const char *name;
    int64_t kind;
} fields[] = {{"measurement", SIO_COLUMN_STRING},
              {"n", SIO_COLUMN_INT},
              {"x", SIO_COLUMN_FLOAT},
              {"b", SIO_COLUMN_BOOL},
              {"at", SIO_COLUMN_TIME},
              {"t", SIO_COLUMN_TIME},
              {"s", SIO_COLUMN_STRING},
              {"y", SIO_COLUMN_BYTES},
              {"Y", SIO_COLUMN_BYTES},
              {"v", SIO_COLUMN_JSON}};

static void on_batch(void *context, SioCsv *csv, size_t rows)
{
    (void)context;
    const SioColumn *column;
    for (size_t index = 0; rows == 1 && (column = sio_csv_column(csv, index)); index++) {
        if (!sio_column_is_present(column, 0))
            continue;
        if (column->kind == SIO_COLUMN_STRING)
            check_text(sio_column_text(sio_process_instance(), column, 0));
        if (column->kind == SIO_COLUMN_BYTES)
            sio_slice_release(sio_process_instance(), sio_column_text(sio_process_instance(), column, 0));
        if (column->kind == SIO_COLUMN_JSON) {
            read_value(sio_csv_open_cell(csv, column, 0));
            sio_csv_close_cell(csv);
        }
    }
}

static void add_readers(SioSource *source)
{
    SioCsv *csv = sio_csv_create(source, on_batch);
    for (size_t index = 0; index < SIO_COUNT(fields); index++)
        sio_csv_add_column(csv, fields[index].name, fields[index].kind, index > 0, true);
    sio_influx_create(source, csv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const uris[] = {"-?format=influx", "-?format=influx&time_unit=s&null=-1",
                                       "-?format=influx&measurement=m&time=t&tags=s",
                                       "-?format=influx&encoding=latin-1"};
    run_reader(data, size, uris, add_readers);
    return 0;
}
