/* Reads a source as JSON Lines, or as one JSON array. For each row the callback does
 *
 *     Value value = read it from the cursor;
 *     if (sio_json_finish(json)) emit(value); else release(value);
 *
 * and a row that failed is reported when it returns. The source owns the reader. */
#pragma once

#include "runtime/format/csv/csv.h"

typedef void SioOnJson(void *context, SioJson *json);

/* `is_array`: the source's type is itself written as an array (a list, tuple, Set, or Map without String keys).
 * Unless `batches` is NULL, runs of flat rows that are written alike go to its columns and its callback instead. */
SIO_API void sio_jsonl_create(SioSource *source, SioOnJson *on_row, bool is_array, SioCsv *batches);
