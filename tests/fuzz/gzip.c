/* Fuzzes reading a .gz file, and appending to it. One that was set aside must be followed by one that reads. */
#include "runtime/connectors/file_set.h"
#include "runtime/connectors/gzip/gzip_client.h"
#include "runtime/endpoint/sink.h"
#include "runtime/format/lines.h"
#include "tests/fuzz/reader.h"

#include <sys/stat.h>

static bool has_own_line;

static void on_line(void *context, SioSlice text)
{
    (void)context;
    has_own_line = text.length >= 3 && memcmp(text.start + text.length - 3, "own", 3) == 0;
    check_text(text);
}

static void write_line(void *sink)
{
    sio_sink_verbatim(sink, sio_text_of("own"));
}

static void run(const char *uri, bool reads)
{
    SioNode *node = sio_node_create(sio_process_instance(), "main");
    sio_add_gzip(node);
    sio_add_file_set(node);
    if (reads)
        sio_source_on_line(sio_source_create(node, "fuzz", uri, NULL), on_line);
    else
        sio_node_around(node, write_line, NULL, sio_sink_create(node, "fuzz", uri));
    run_quietly(node);
}

static void put(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char folder[] = "/dev/shm/sio-fuzz-XXXXXX", path[64], aside[64], uri[96];
    if (!*path && mkdtemp(folder)) {
        snprintf(path, sizeof path, "%s/x.lines.gz", folder);
        snprintf(aside, sizeof aside, "%s/x.1.lines.gz", folder);
        snprintf(uri, sizeof uri, "%s?append=true", path);
    }
    mkdir(folder, S_IRWXU);
    put(path, data, size);
    run(path, true);
    run(uri, false);
    has_own_line = false;
    run(path, true);
    if (!has_own_line && unlink(aside) == 0)
        abort();
    unlink(aside);
    unlink(path);
    rmdir(folder);
    return 0;
}
