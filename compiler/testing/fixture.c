/* A source gets its events as it would in use. If the catalog gives it a file and the test has no clock, they become a
 * file; otherwise a recording, which is replayed in virtual time. */
#include "compiler/testing/fixture.h"

#include <errno.h>
#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/catalog/binding.h"
#include "compiler/catalog/field.h"
#include "compiler/graph/outside.h"
#include "compiler/graph/uri.h"
#include "runtime/replay/recording.h"

typedef struct {
    const Operator *op;
    const char *uri; /* The catalog's. */
    bool is_table;
    const Item *file;
    VECTOR(const TestStep *) events;
} TestInput;

typedef VECTOR(TestInput) TestInputList;

static TestInputList inputs_of(Program *program, const Deployment *deployment)
{
    TestInputList inputs = {0};
    vector_each (vertex, deployment->graph->vertices)
        if (vertex->op->kind == OPERATOR_SOURCE)
            vector_push(program->context->arena, &inputs,
                        {vertex->op, deployment->uri_of[vertex - deployment->graph->vertices.items], .file = NULL});
    vector_each (outside, program->outsides)
        if ((*outside)->source)
            vector_push(program->context->arena, &inputs, {(*outside)->source, (*outside)->text, .is_table = true});
    return inputs;
}

/* Without a name, it is the only source. NULL after an error. */
static TestInput *find_input(Context *context, TestInputList inputs, const Item *name, Span span)
{
    SymbolList names = {0};
    size_t sources = 0;
    vector_each (input, inputs) {
        if (name && input->op->endpoint == name->text)
            return input;
        vector_push(context->arena, &names, input->op->endpoint);
        sources += !input->is_table;
    }
    if (!name && sources == 1)
        return inputs.items;
    if (name)
        suggest_among(context, report_error(context, name->span, "there is no source `%s`", name->text), name->text,
                      names);
    else
        report_error(context, span, "this event needs a `source`, since the program has %zu of them", sources);
    return NULL;
}

static void share_out(Context *context, const TestCase *test, TestInputList inputs)
{
    for (size_t index = 0; test->files && index < test->files->entries.count; index++) {
        const Entry *entry = &test->files->entries.items[index];
        TestInput *input = find_input(context, inputs, entry->key, entry->key->span);
        if (!input || !field_expect(context, entry->value, ITEM_SCALAR, "a file"))
            continue;
        input->file = entry->value;
        if (!uri_is_path(entry->value->text) || uri_is_live(entry->value->text))
            report_error(context, entry->value->span, "a test reads only plain files and recordings");
    }
    vector_each (step, test->steps) {
        TestInput *input =
            step->value || step->text ? find_input(context, inputs, step->source, step->item->span) : NULL;
        if (input && input->file)
            report_error(context, step->item->span, "`%s` has a file already", input->op->endpoint);
        else if (input)
            vector_push(context->arena, &input->events, step);
    }
}

/* A `value` is JSON, and a `text` is in the source's own format. */
static SioFormat format_of(Context *context, const TestInput *input)
{
    SioFormat own = uri_format(input->uri);
    bool has_text = false, has_value = false;
    vector_each (step, input->events) {
        has_text |= (*step)->text != NULL;
        has_value |= (*step)->value != NULL;
    }
    if (has_text && has_value && own != SIO_FORMAT_JSONL)
        report_error(context, input->events.items[0]->item->span,
                     "`%s` is read as %s, so give it either values or texts", input->op->endpoint,
                     sio_format_traits(own)->name);
    return has_text ? own : SIO_FORMAT_JSONL;
}

static const char *payload_of(Arena *arena, const TestInput *input, const TestStep *step, bool is_line)
{
    const char *payload =
        step->text ? step->text->text : document_json(arena, step->value, operator_row_type(input->op));
    return is_line && !text_ends_with(payload, "\n") ? arena_format(arena, "%s\n", payload) : payload;
}

static bool takes_messages(const TestInput *input)
{
    bool has_topic = false;
    vector_each (step, input->events)
        has_topic |= (*step)->topic || (*step)->is_retained;
    SioConnectorId connector = uri_connector(input->uri);
    return has_topic || (connector < SIO_CONNECTOR_COUNT && sio_connector_traits(connector)->has_messages);
}

static void write_recording(Arena *arena, SioWriter *out, const TestCase *test, const TestInput *input)
{
    bool has_messages = takes_messages(input);
    sio_recorded_write(out, &(SioRecorded){test->start, .message.topic = sio_text_of(input->op->endpoint),
                                           .version = SIO_RECORDING_VERSION,
                                           .connector = has_messages ? SIO_CONNECTOR_mqtt : SIO_CONNECTOR_file,
                                           .is_live = test->has_clock || uri_is_live(input->uri)});
    vector_each (step, input->events) {
        SioMessage message = {.topic = (*step)->topic ? sio_text_of((*step)->topic->text) : (SioSlice){0},
                              .payload = sio_text_of(payload_of(arena, input, *step, !has_messages)),
                              .receipt = (*step)->is_retained ? SIO_WAS_RETAINED : 0};
        sio_recorded_write(out, &(SioRecorded){(*step)->time, .message = message});
    }
    int64_t end = test->steps.count > 0 ? test->steps.items[test->steps.count - 1].time : test->start;
    sio_recorded_write(out, &(SioRecorded){end, .event = SIO_EVENT_STOP});
}

static const char *write_events(Context *context, const TestCase *test, const TestInput *input, const char *stem)
{
    Arena *arena = context->arena;
    bool is_file = input->is_table || (uri_is_path(input->uri) && !uri_is_live(input->uri) &&
                                       !uri_is_recording(input->uri) && !test->has_clock && !takes_messages(input));
    SioWriter out = {0};
    if (!is_file)
        write_recording(arena, &out, test, input);
    for (size_t index = 0; is_file && index < input->events.count; index++)
        sio_write_text(&out, sio_text_of(payload_of(arena, input, input->events.items[index], true)));
    const char *path = arena_format(arena, "%s%s", stem, is_file ? "" : ".recording");
    if (!file_write_bytes(path, out.size ? out.start : "", out.size))
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
    sio_writer_release(&out);
    const char *format = sio_format_traits(format_of(context, input))->name;
    return uri_with_reading_options(arena, arena_format(arena, "%s?format=%s", path, format), input->uri);
}

static const char *bind_input(Context *context, const TestCase *test, const TestInput *input, const char *stem)
{
    if (input->file)
        return path_beside_catalog(context->arena, input->file, input->file->text);
    if (!input->is_table || input->events.count > 0)
        return write_events(context, test, input, stem);
    if (!uri_is_path(input->uri))
        report_error(context, test->name->span, "this test needs `files` or `events` for the table `%s`",
                     input->op->endpoint);
    return input->uri;
}

/* The catalog's file of rejects is a real one. */
static const char *without_rejects(Arena *arena, const char *uri)
{
    return uri_with_option(arena, uri_dropping(arena, uri, "rejects "), "rejects=/dev/null");
}

TestOutputList fixture_make(Program *program, const Deployment *deployment, const TestCase *test, const char *folder,
                            PlanOptions *options)
{
    Context *context = program->context;
    Arena *arena = context->arena;
    TestInputList inputs = inputs_of(program, deployment);
    share_out(context, test, inputs);
    vector_each (input, inputs) {
        const char *name = input->op->endpoint;
        const char *stem = name[strcspn(name, "/?.$")] ? arena_format(arena, "%s/%td", folder, input - inputs.items)
                                                       : arena_format(arena, "%s/in-%s", folder, name);
        vector_push(arena, &options->inputs,
                    arena_format(arena, "%s=%s", name, without_rejects(arena, bind_input(context, test, input, stem))));
    }
    TestOutputList outputs = {0};
    vector_each (vertex, deployment->graph->vertices) {
        if (vertex->op->kind != OPERATOR_SINK)
            continue;
        TestOutput output = {vertex->op, arena_format(arena, "%s/out-%zu", folder, outputs.count)};
        vector_push(arena, &outputs, output);
        vector_push(arena, &options->outputs,
                    arena_format(arena, "%s=%s?format=jsonl", vertex->op->endpoint, output.path));
    }
    return outputs;
}
