/* Fuzzes the CSV reader: its detection of the layout, and both of its parsers. */
#include "runtime/format/csv/csv.h"
#include "tests/fuzz/reader.h"

static const SioColumn *strings, *bytes, *values;

static void on_batch(void *context, SioCsv *csv, size_t rows)
{
    (void)context;
    for (size_t row = 0; row < rows; row++) {
        if (sio_column_is_present(strings, row))
            check_text(sio_column_text(sio_process_instance(), strings, row));
        if (sio_column_is_present(bytes, row))
            sio_slice_release(sio_process_instance(), sio_column_text(sio_process_instance(), bytes, row));
        if (sio_column_is_present(values, row)) {
            read_value(sio_csv_open_cell(csv, values, row));
            sio_csv_close_cell(csv);
        }
    }
}

static void add_readers(SioSource *source)
{
    SioCsv *csv = sio_csv_create(source, on_batch);
    sio_csv_add_column(csv, "n", SIO_COLUMN_INT, false, true);
    sio_csv_add_column(csv, "x", SIO_COLUMN_FLOAT, true, true);
    sio_csv_add_column(csv, "t", SIO_COLUMN_TIME, true, true);
    strings = sio_csv_add_column(csv, "s", SIO_COLUMN_STRING, true, true);
    values = sio_csv_add_column(csv, "v", SIO_COLUMN_JSON, true, true);
    bytes = sio_csv_add_column(csv, "y", SIO_COLUMN_BYTES, true, true);
    sio_csv_add_column(csv, "7", SIO_COLUMN_BOOL, true, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const uris[] = {"-?format=csv", "-?format=csv&header=false&time_unit=s",
                                       "-?format=csv&null=-1&decimal=,&comment=;&zone=Europe/Rome",
                                       "-?format=csv&columns=y,_,v,n,t&time_unit=ns"};
    run_reader(data, size, uris, add_readers);
    return 0;
}
