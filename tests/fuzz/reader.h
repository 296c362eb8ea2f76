/* What the readers' fuzz targets share: a node whose standard input brings the fuzzer's bytes in several reads. */
#pragma once

#include "runtime/core/text.h"
#include "runtime/endpoint/source.h"
#include "runtime/format/json/json.h"
#include "runtime/main/run.h"
#include "runtime/posix/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FUZZ_READS = 8, FUZZ_LARGEST = 1 << 14 };

static inline void check_text(SioSlice text)
{
    if (!sio_utf8_is_valid(text))
        abort();
    sio_slice_release(sio_process_instance(), text);
}

/* data Value = Empty | Pair Value Value | Items [Value] | Fields { n :: Int, x :: Maybe Float, t :: Time, ... } */
static inline void read_value(SioJson *json);

static inline void read_fields(SioJson *json)
{
    bool has_n = false;
    for (sio_json_begin_object(json); sio_json_next_key(json);) {
        check_text(sio_json_key(sio_process_instance(), json));
        has_n |= sio_json_key_is(json, "n", 1);
        if (sio_json_key_is(json, "n", 1))
            sio_json_int(json);
        else if (sio_json_key_is(json, "x", 1))
            (void)(sio_json_null(json) || sio_json_float(json) > 0);
        else if (sio_json_key_is(json, "t", 1))
            sio_json_time(json);
        else if (sio_json_key_is(json, "b", 1))
            sio_json_bool(json);
        else if (sio_json_key_is(json, "s", 1))
            check_text(sio_json_string(sio_process_instance(), json));
        else if (sio_json_key_is(json, "y", 1))
            sio_slice_release(sio_process_instance(), sio_json_bytes(sio_process_instance(), json));
        else if (sio_json_key_is(json, "v", 1))
            read_value(json);
        else
            sio_json_skip(json);
    }
    if (!has_n)
        sio_json_missing(json, "n");
}

static inline void read_value(SioJson *json)
{
    sio_json_begin_constructor(json);
    if (sio_json_key_is(json, "Pair", 4)) {
        for (int part = 0; part < 2; part++) {
            sio_json_next_part(json);
            if (!sio_json_failed(json))
                read_value(json);
        }
    } else if (sio_json_key_is(json, "Items", 5)) {
        sio_json_next_part(json);
        for (sio_json_begin_array(json); sio_json_next_item(json);)
            read_value(json);
    } else if (sio_json_key_is(json, "Fields", 6)) {
        sio_json_next_part(json);
        read_fields(json);
    } else if (!sio_json_key_is(json, "Empty", 5)) {
        sio_json_unknown_constructor(json, "Empty, Pair, Items, Fields");
    }
    sio_json_end_constructor(json);
}

static inline void run_quietly(SioNode *node)
{
    static FILE *quiet;
    FILE *loud = stderr;
    stderr = quiet = quiet ? quiet : fopen("/dev/null", "w");
    sio_node_run(node, 0, NULL);
    stderr = loud;
}

/* The size decides how the bytes are cut, and which of the URIs reads them. */
static inline void run_reader(const uint8_t *data, size_t size, const char *const uris[4],
                              void (*add_readers)(SioSource *))
{
    int ends[2];
    if (size > FUZZ_LARGEST || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return;
    size_t piece = size / (1 + size / 4 % FUZZ_READS) + 1;
    for (size_t sent = 0; sent < size; sent += piece)
        send(ends[1], data + sent, size - sent < piece ? size - sent : piece, 0);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);

    SioNode *node = sio_node_create(sio_process_instance(), "main");
    add_readers(sio_source_create(node, "fuzz", uris[size % 4], NULL));
    run_quietly(node);
}
