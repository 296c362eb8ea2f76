/* Fuzzes the JSON cursor, alone and under the reader of JSON Lines. */
#include "runtime/format/jsonl/jsonl.h"
#include "tests/fuzz/reader.h"

static void on_row(void *context, SioJson *json)
{
    (void)context;
    read_fields(json);
    sio_json_finish(json);
}

static void add_readers(SioSource *source)
{
    sio_jsonl_create(source, on_row, false, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const uris[] = {"-", "-?null=-1&time_unit=ms", "-?encoding=latin-1&zone=+01:00",
                                       "-?time_format=%d %b %y %I%p %s"};
    SioJson *json = sio_json_open(sio_process_instance(), sio_slice_literal((const char *)data, (int64_t)size));
    read_fields(json);
    sio_json_close(sio_process_instance(), json);
    run_reader(data, size, uris, add_readers);
    return 0;
}
