/* A cursor cannot go back, and half of a bad row must leave no trace. So one pass finds the bad rows, and a second
 * looks at the others. */
#include "compiler/infer/documents.h"

#include "compiler/core/codec.h"
#include "compiler/infer/replay.h"
#include "compiler/infer/typing.h"
#include "runtime/format/cbor/cbor_reader.h"
#include "runtime/format/jsonl/jsonl.h"
#include "runtime/posix/host.h"

enum { DEEPEST_TYPE = 16 };

typedef struct {
    Inference *inference;
    SioFormat format;
    bool is_array; /* An array is one row, and not several. */
    const Codec *codec;
    SioSource *source;
    AnyCursor *cursor;
    VECTOR(bool) is_good; /* For each row. */
    size_t next_row;
    bool observes;
    const char *object_topic;
} Pass;

static void observe(Pass *pass, Shape *shape, int depth);

static void observe_string(Pass *pass, Shape *shape)
{
    SioSlice text = pass->codec->read_string(sio_process_instance(), pass->cursor);
    shape_add_text(pass->inference->arena, shape, text);
    sio_slice_release(sio_process_instance(), text);
}

/* JSON gives a number as it is written, so `20.0` can be told from `20`. */
static void observe_number(Pass *pass, Shape *shape, bool is_whole)
{
    char digits[SIO_NUMBER_SIZE];
    if (pass->format == SIO_FORMAT_JSONL) {
        observe_string(pass, shape);
        return;
    }
    const char *end = is_whole ? sio_print_int(digits, pass->codec->read_int(pass->cursor))
                               : sio_print_float(digits, pass->codec->read_float(pass->cursor));
    shape_add_text(pass->inference->arena, shape, sio_text_between(digits, end));
}

static void observe_list(Pass *pass, Shape *shape, int depth)
{
    if (shape->lists++ == 0)
        shape->item = shape_create(pass->inference->arena, shape->name);
    for (pass->codec->read_begin_array(pass->cursor); pass->codec->read_next_item(pass->cursor);)
        observe(pass, shape->item, depth + 1);
}

static void observe_object(Pass *pass, Shape *shape, int depth)
{
    shape->objects++;
    for (pass->codec->read_begin_object(pass->cursor); pass->codec->read_next_key(pass->cursor);) {
        SioSlice key = pass->codec->read_key(sio_process_instance(), pass->cursor);
        bool can_be_field = key.length > 0 && !memchr(key.start, '\0', (size_t)key.length);
        Shape *field = shape_field(pass->inference->arena, shape, can_be_field ? key : sio_text_of(""));
        sio_slice_release(sio_process_instance(), key);
        observe(pass, field, depth + 1);
    }
}

static void observe(Pass *pass, Shape *shape, int depth)
{
    int64_t kind = pass->codec->read_kind(pass->cursor);
    if (kind == SIO_NEXT_NULL) {
        shape->nulls++;
    } else if (kind == SIO_NEXT_BOOL) {
        pass->codec->read_bool(pass->cursor);
        shape->truths++;
    } else if (kind == SIO_NEXT_INT || kind == SIO_NEXT_FLOAT) {
        observe_number(pass, shape, kind == SIO_NEXT_INT);
    } else if (kind == SIO_NEXT_STRING) {
        observe_string(pass, shape);
        shape->quoted++;
    } else if (depth == DEEPEST_TYPE) {
        pass->codec->read_skip(pass->cursor);
        shape->objects++; /* One without fields becomes Json. */
    } else {
        (kind == SIO_NEXT_ARRAY ? observe_list : observe_object)(pass, shape, depth);
    }
}

static void check_row(Pass *pass)
{
    SioSlice row = pass->source->row, topic = pass->source->topic;
    pass->codec->read_skip(pass->cursor);
    bool is_good = pass->codec->read_finish(pass->cursor);
    vector_push(pass->inference->arena, &pass->is_good, is_good);
    pass->inference->rows += is_good;
    if (is_good && topic.length > 0 && *row.start == '{')
        pass->object_topic = topic.start;
}

static void on_row(Pass *pass, AnyCursor *cursor)
{
    pass->cursor = cursor;
    if (!pass->observes) {
        check_row(pass);
        return;
    }
    if (pass->is_good.items[pass->next_row++])
        observe(pass, pass->inference->row, 0);
    else
        pass->codec->read_skip(cursor);
    pass->codec->read_finish(cursor);
}

static void on_json(void *pass, SioJson *cursor)
{
    on_row(pass, cursor);
}

static void on_cbor(void *pass, SioCbor *cursor)
{
    on_row(pass, cursor);
}

static void run_pass(Pass *pass, bool reports_rows)
{
    Inference *inference = pass->inference;
    const char *options = text_string(&inference->options);
    if (pass->format != inference->endpoint->format) /* Then it is a guess, and no option has been found but that. */
        options = arena_format(inference->arena, "format=%s", sio_format_traits(pass->format)->name);
    pass->codec = codec_of_format(pass->format);
    pass->source = replay_open(inference->sample, options, pass, reports_rows);
    sio_jsonl_create(pass->source, on_json, pass->is_array, NULL);
    sio_cbor_create(pass->source, on_cbor, pass->is_array, NULL);
    inference->rows = pass->observes ? inference->rows : 0;
    inference->rejected = replay_run(pass->source, inference->sample);
    replay_close(pass->source);
}

const char *documents_count(Inference *inference, SioFormat format)
{
    Pass pass = {inference, format, .is_array = false};
    run_pass(&pass, false);
    return pass.object_topic;
}

static void observe_rows(Inference *inference, bool is_array)
{
    Pass pass = {inference, inference->format, .is_array = is_array};
    inference->row = shape_create(inference->arena, inference->row->name);
    run_pass(&pass, false);
    pass.observes = true;
    run_pass(&pass, false);
}

/* The readers take an array for one row if the type is a list or Json. A message such as [1, 2, 3] is one value too. */
static bool takes_whole_arrays(const Inference *inference)
{
    const Shape *row = inference->row;
    bool has_scalars = row->texts.count + row->truths > 0;
    return row->lists > 0 || (row->objects > 0 ? has_scalars || row->fields.count == 0
                                               : inference->sample->messages.count > 0 || row->truths || !has_scalars);
}

void documents_infer(Inference *inference)
{
    const char *text = text_string(&inference->sample->text);
    if (inference->format == SIO_FORMAT_JSONL && (*text == '#' || text_starts_with(text, "//")))
        inference_add_option(inference, "comment", *text == '#' ? "#" : "//");
    observe_rows(inference, false);
    bool is_array = takes_whole_arrays(inference);
    if (is_array)
        observe_rows(inference, true);
    if (inference->rejected > 0)
        run_pass(&(Pass){inference, inference->format, .is_array = is_array}, true);
    typing_choose(inference);
}
