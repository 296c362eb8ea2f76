#include "runtime/replay/recording.h"

#include "runtime/core/json_text.h"
#include "runtime/format/json/json.h"
#include "runtime/node/log.h"
#include "runtime/upgrade/identity.h"

#include <stdio.h>
#include <strings.h>

#define SIO_RECORDED_KEYS                                                                                              \
    "recording connector live options at event to partitions topic partition retained problem value text base64 "

typedef enum {
    SIO_RECORDED_VERSION,
    SIO_RECORDED_CONNECTOR,
    SIO_RECORDED_LIVE,
    SIO_RECORDED_OPTIONS,
    SIO_RECORDED_AT,
    SIO_RECORDED_EVENT,
    SIO_RECORDED_TO,
    SIO_RECORDED_PARTITIONS,
    SIO_RECORDED_TOPIC,
    SIO_RECORDED_PARTITION,
    SIO_RECORDED_RETAINED,
    SIO_RECORDED_PROBLEM,
    SIO_RECORDED_VALUE,
    SIO_RECORDED_TEXT,
    SIO_RECORDED_BASE64,
} SioRecordedKey;

/* Writing */

static SioWriter *sio_recorded_key(SioWriter *line, const char *key)
{
    sio_write_format(line, ",\"%s\":", key);
    return line;
}

static void sio_recorded_write_header(SioWriter *line, const SioRecorded *header)
{
    sio_write_int(sio_recorded_key(line, "recording"), header->version);
    sio_write_string(sio_recorded_key(line, "connector"), sio_text_of(sio_connector_traits(header->connector)->name));
    sio_write_bool(sio_recorded_key(line, "live"), header->is_live);
    sio_write_byte(sio_recorded_key(line, "options"), '[');
    for (size_t start = 0; start < header->options.size; start += strlen(header->options.start + start) + 1) {
        sio_write_literal(line, ",", start > 0);
        sio_write_string(line, sio_text_of(header->options.start + start));
    }
    sio_write_byte(line, ']');
}

static void sio_recorded_write_event(SioWriter *line, const SioRecorded *entry)
{
    const char *names = SIO_EVENT_NAMES;
    for (SioRecordedEvent event = SIO_EVENT_UP; event < entry->event; event++)
        sio_set_take(&names);
    sio_write_string(sio_recorded_key(line, "event"), sio_set_take(&names));
    if (entry->event == SIO_EVENT_STEP)
        sio_write_time(sio_recorded_key(line, "to"), entry->to);
    if (entry->event != SIO_EVENT_BACKLOG)
        return;
    sio_write_byte(sio_recorded_key(line, "partitions"), '[');
    for (SioReader awaited = sio_reader_of(&entry->awaited, 0); awaited.next < awaited.end;) {
        sio_write_literal(line, ",", awaited.next > entry->awaited.start);
        sio_write_int(line, (int64_t)sio_get_fixed(&awaited, sizeof(uint32_t)));
    }
    sio_write_byte(line, ']');
}

static void sio_recorded_write_message(SioWriter *line, const SioRecorded *entry)
{
    const SioMessage *message = &entry->message;
    if (message->partition)
        sio_write_int(sio_recorded_key(line, "partition"), message->partition);
    if (message->receipt & SIO_WAS_RETAINED)
        sio_write_bool(sio_recorded_key(line, "retained"), true);
    if (message->problem)
        sio_write_string(sio_recorded_key(line, "problem"), sio_text_of(message->problem));
    if (entry->is_value)
        sio_write_text(sio_recorded_key(line, "value"), message->payload);
    else if (sio_utf8_is_valid(message->payload))
        sio_write_string(sio_recorded_key(line, "text"), message->payload);
    else
        sio_write_bytes(sio_recorded_key(line, "base64"), message->payload);
}

SIO_API void sio_recorded_write(SioWriter *line, const SioRecorded *entry)
{
    sio_write_text(line, sio_text_of("{\"at\":"));
    sio_write_time(line, entry->at);
    if (entry->message.topic.start && sio_utf8_is_valid(entry->message.topic))
        sio_write_string(sio_recorded_key(line, "topic"), entry->message.topic);
    if (entry->version)
        sio_recorded_write_header(line, entry);
    else if (entry->event != SIO_EVENT_MESSAGE)
        sio_recorded_write_event(line, entry);
    else
        sio_recorded_write_message(line, entry);
    sio_write_text(line, sio_text_of("}\n"));
}

static void sio_recorded_add_word(SioWriter *options, SioSlice word)
{
    sio_write_text(options, word);
    sio_write_byte(options, '\0');
}

SIO_API void sio_recorded_describe(SioRecorded *header, const SioEndpoint *endpoint)
{
    header->version = SIO_RECORDING_VERSION;
    header->connector = endpoint->scheme;
    header->message.topic =
        sio_text_of(sio_connector_traits(endpoint->scheme)->is_url ? endpoint->label : endpoint->path);
    sio_recorded_add_word(&header->options, sio_text_of("format"));
    sio_recorded_add_word(&header->options, sio_text_of(sio_endpoint_format(endpoint)->name));
    for (const char *name = NULL; (name = sio_option_after(endpoint, name));)
        if (sio_find_option(SIO_CONNECTOR_recording, SIO_USE_SOURCE, sio_text_of(name)) &&
            sio_text_among(sio_text_of(name), "format rejects ") < 0) {
            sio_recorded_add_word(&header->options, sio_text_of(name));
            sio_recorded_add_word(&header->options, sio_text_of(name + strlen(name) + 1));
        }
}

/* Reading. Each function that gives text gives what is wrong, or NULL. */

static const char *sio_recorded_read_options(SioInstance *instance, SioJson *json, SioRecorded *header)
{
    size_t count = 0;
    bool has_nul = false;
    for (sio_json_begin_array(json); sio_json_next_item(json); count++) {
        SioSlice word = sio_json_string(instance, json);
        has_nul |= word.length > 0 && memchr(word.start, '\0', (size_t)word.length);
        sio_recorded_add_word(&header->options, word);
        sio_slice_release(instance, word);
    }
    return count % 2 || has_nul ? "`options` takes a name and then its value, for each option" : NULL;
}

static const char *sio_recorded_read_name(SioInstance *instance, SioJson *json, SioRecordedKey key, SioRecorded *entry)
{
    SioSlice name = sio_json_string(instance, json);
    if (key == SIO_RECORDED_EVENT)
        entry->event = (SioRecordedEvent)(1 + sio_text_among(name, SIO_EVENT_NAMES));
    else
        for (entry->connector = 0; entry->connector < SIO_CONNECTOR_COUNT; entry->connector++)
            if (sio_text_equal(name, sio_text_of(sio_connector_traits(entry->connector)->name)))
                break;
    sio_slice_release(instance, name);
    bool is_known = key == SIO_RECORDED_EVENT ? entry->event : entry->connector < SIO_CONNECTOR_COUNT;
    return is_known ? NULL : "this sio knows no such event or connector";
}

static SioSlice sio_recorded_keep(SioInstance *instance, SioSlice *place, SioSlice text)
{
    sio_slice_release(instance, *place);
    *place = text;
    return text.start ? text : sio_text_of("");
}

static void sio_recorded_read_message(SioInstance *instance, SioJson *json, SioRecordedKey key, SioRecorded *entry)
{
    SioMessage *message = &entry->message;
    const char *start = json->next;
    if (key == SIO_RECORDED_TOPIC) {
        message->topic = sio_recorded_keep(instance, &entry->owned[0], sio_json_string(instance, json));
    } else if (key == SIO_RECORDED_PARTITION) {
        message->partition = (uint32_t)sio_json_int(json);
    } else if (key == SIO_RECORDED_RETAINED) {
        message->receipt = sio_json_bool(json) ? SIO_WAS_RETAINED : 0;
    } else if (key == SIO_RECORDED_PROBLEM) {
        SioSlice problem = sio_json_string(instance, json);
        char text[SIO_QUOTE_SIZE];
        sio_quote(text, problem);
        sio_slice_release(instance, problem);
        message->problem =
            sio_recorded_keep(instance, &entry->owned[1], sio_slice_from_bytes(instance, text, strlen(text) + 1)).start;
    } else if ((entry->is_value = key == SIO_RECORDED_VALUE)) {
        sio_json_skip(json);
        message->payload = sio_text_trim(sio_text_between(start, sio_json_failed(json) ? start : json->next));
    } else {
        SioSlice payload = (key == SIO_RECORDED_TEXT ? sio_json_string : sio_json_bytes)(instance, json);
        message->payload = sio_recorded_keep(instance, &entry->owned[2], payload);
    }
}

static const char *sio_recorded_read_field(SioInstance *instance, SioJson *json, SioRecorded *entry)
{
    int key = sio_text_among(json->key, SIO_RECORDED_KEYS);
    if (key < 0)
        return "it has an unknown key; a message has `at`, perhaps `topic`, and `value`, `text` or `base64`";
    if (key == SIO_RECORDED_CONNECTOR || key == SIO_RECORDED_EVENT)
        return sio_recorded_read_name(instance, json, (SioRecordedKey)key, entry);
    if (key == SIO_RECORDED_OPTIONS)
        return sio_recorded_read_options(instance, json, entry);
    if (key == SIO_RECORDED_VERSION)
        entry->version = sio_json_int(json);
    else if (key == SIO_RECORDED_LIVE)
        entry->is_live = sio_json_bool(json);
    else if (key == SIO_RECORDED_AT || key == SIO_RECORDED_TO)
        *(key == SIO_RECORDED_AT ? &entry->at : &entry->to) = sio_json_time(json);
    else if (key == SIO_RECORDED_PARTITIONS)
        for (sio_json_begin_array(json); sio_json_next_item(json);)
            sio_put_fixed(&entry->awaited, (uint32_t)sio_json_int(json), sizeof(uint32_t));
    else
        sio_recorded_read_message(instance, json, (SioRecordedKey)key, entry);
    return entry->version > SIO_RECORDING_VERSION ? "it was written by a later release of sio" : NULL;
}

/* So that sums and differences of times cannot overflow. It is in the year 2116. */
static bool sio_recorded_is_time(int64_t time)
{
    return time >= 0 && time < INT64_MAX / 2;
}

static const char *sio_recorded_check(const SioRecorded *entry)
{
    if (!sio_recorded_is_time(entry->at) || !sio_recorded_is_time(entry->to))
        return "it needs an `at`, which is a time from 1970 to 2115";
    bool is_message = !entry->version && entry->event == SIO_EVENT_MESSAGE;
    return is_message && !entry->message.payload.start ? "it needs a `value`, a `text`, a `base64` or an `event`"
                                                       : NULL;
}

SIO_API bool sio_recorded_read(SioInstance *instance, SioRecorded *entry, SioSlice line, char *problem)
{
    sio_recorded_release(instance, entry);
    entry->at = -1;
    SioJson *json = sio_json_open(instance, line);
    const char *fault = NULL;
    for (sio_json_begin_object(json); !fault && sio_json_next_key(json);)
        fault = sio_recorded_read_field(instance, json, entry);
    bool is_json = fault ? !sio_json_failed(json) : sio_json_finish(json);
    if (!is_json)
        sio_json_explain(json, "", problem, SIO_RECORDED_PROBLEM_SIZE);
    else if (fault || (fault = sio_recorded_check(entry)))
        snprintf(problem, SIO_RECORDED_PROBLEM_SIZE, "%s", fault);
    sio_json_close(instance, json);
    return is_json && !fault;
}

SIO_API void sio_recorded_release(SioInstance *instance, SioRecorded *entry)
{
    for (size_t index = 0; index < SIO_COUNT(entry->owned); index++)
        sio_slice_release(instance, entry->owned[index]);
    sio_writer_release(&entry->awaited);
    sio_writer_release(&entry->options);
    *entry = (SioRecorded){0};
}
