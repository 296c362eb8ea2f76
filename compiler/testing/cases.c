#include "compiler/testing/cases.h"

#include <string.h>

#include "compiler/base/text.h"
#include "compiler/catalog/field.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/format/time_syntax.h"

/* The year 2100. A row that is dated in the node's future would be held back as a suspect, and this is after any. */
#define DEFAULT_START (INT64_C(4102444800) * SIO_SECOND)
#define LATEST_TIME (INT64_MAX / 2)

static const char *const booleans[] = {"false", "true", NULL};

static void read_any(Context *context, const Field *field, const Entry *entry, void *into)
{
    (void)context;
    (void)field;
    *(const Item **)into = entry->value;
}

static void read_mapping(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (field_expect(context, entry->value, ITEM_MAPPING, arena_format(context->arena, "`%s`", field->key)))
        *(const Item **)into = entry->value;
}

static void read_tolerance(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (field_expect(context, entry->value, ITEM_SCALAR, field->key) &&
        (!sio_text_to_float(sio_text_of(entry->value->text), into) || !(*(double *)into >= 0)))
        report_error(context, entry->value->span, "`tolerance` takes a number such as 0.01");
}

static TestStep read_step(Context *context, const Item *item)
{
    static const Field fields[] = {
        {"value", read_any, .offset = offsetof(TestStep, value)},
        {"text", field_read_text, .offset = offsetof(TestStep, text)},
        {"source", field_read_text, .offset = offsetof(TestStep, source)},
        {"topic", field_read_text, .offset = offsetof(TestStep, topic)},
        {"retained", field_read_flag, .offset = offsetof(TestStep, is_retained), .choices = booleans},
        {"at", field_read_text, .offset = offsetof(TestStep, at)},
        {"wait", field_read_quantity, .offset = offsetof(TestStep, wait), QUANTITY_TIME},
        {0}};
    TestStep step = {.item = item};
    size_t errors = context->error_count;
    fields_read(context, item, "an event", fields, &step);
    if (context->error_count > errors) {
        report_hint(context, context->diagnostics.items[context->diagnostics.count - 1],
                    "an event is `- value: { ... }`, `- text: ...` or `- wait: 2min`");
        return step;
    }
    const Entry *value = document_find(item, "value"); /* A null is a value too. */
    step.value = value ? value->value : NULL;
    bool waits = document_find(item, "wait");
    if (!!step.value + !!step.text + waits != 1 && !(step.at && item->entries.count == 1))
        report_error(context, item->span, "an event has one of `value`, `text` and `wait`");
    return step;
}

static void read_steps(Context *context, const Field *field, const Entry *entry, void *into)
{
    (void)field;
    TestCase *test = into;
    if (field_expect(context, entry->value, ITEM_SEQUENCE, "`events`"))
        vector_each (step, entry->value->entries)
            vector_push(context->arena, &test->steps, read_step(context, step->value));
}

static int64_t read_time(Context *context, const Item *item)
{
    int64_t time = 0;
    if (!strchr(item->text, '-') || sio_read_time(&(SioSpelling){0}, sio_text_of(item->text), &time) || time < 0)
        report_error(context, item->span, "`at` takes a time such as 2024-03-01T09:00:00Z; for a duration, use `wait`");
    return time;
}

static void date_steps(Context *context, TestCase *test)
{
    bool has_start = test->steps.count > 0 && test->steps.items[0].at;
    int64_t now = test->start = has_start ? read_time(context, test->steps.items[0].at) : DEFAULT_START;
    for (TestStep *step = test->steps.items; step < test->steps.items + test->steps.count; step++) {
        int64_t at = step->at && step > test->steps.items ? read_time(context, step->at) : now;
        if (at < now && !context->error_count)
            report_error(context, step->at->span, "%s",
                         has_start ? "this is earlier than the event before it"
                                   : "the first event needs an `at` too, which starts the clock");
        now = step->time = sio_saturating_add(at, sio_nanoseconds(step->wait * 1000));
        if (now >= LATEST_TIME && !context->error_count)
            report_error(context, step->item->span, "a test's clock goes no further than the year 2115");
        test->has_clock |= step->at || step->wait > 0;
    }
}

TestCaseList cases_read(Context *context, const Source *source)
{
    static const Field fields[] = {
        {"name", field_read_text, .offset = offsetof(TestCase, name), .is_required = true},
        {"set", read_mapping, .offset = offsetof(TestCase, settings)},
        {"files", read_mapping, .offset = offsetof(TestCase, files)},
        {"events", read_steps, .offset = 0},
        {"expect", read_mapping, .offset = offsetof(TestCase, expected)},
        {"tolerance", read_tolerance, .offset = offsetof(TestCase, tolerance)},
        {"may_reject", field_read_flag, .offset = offsetof(TestCase, may_reject), .choices = booleans},
        {0}};
    TestCaseList cases = {0};
    const Item *root = document_parse(context, source);
    if (root && root->kind != ITEM_SEQUENCE)
        report_error(context, root->span.source ? root->span : (Span){source, 0, 0},
                     "a file of tests is a list, each of whose items starts with `- name: ...`");
    if (!root || root->kind != ITEM_SEQUENCE)
        return cases;
    vector_each (entry, root->entries) {
        TestCase test = {.item = entry->value};
        fields_read(context, entry->value, "a test", fields, &test);
        date_steps(context, &test);
        vector_push(context->arena, &cases, test);
    }
    return cases;
}

/* Updating */

static size_t column_of(const char *text, size_t offset)
{
    const char *newline = memrchr(text, '\n', offset);
    return newline ? offset - (size_t)(newline + 1 - text) : offset;
}

/* The end of the last line, of that at `offset` and those that follow it with at least that indent. Comments and blank
 * lines after it belong to what comes next. */
static size_t end_of_block(const char *text, size_t offset, size_t indent)
{
    size_t end = offset + strcspn(text + offset, "\r\n");
    for (const char *line = text + end; *(line += strspn(line, "\r\n")); line += strcspn(line, "\r\n")) {
        size_t own = strspn(line, " ");
        if (strchr("#\r\n", line[own]))
            continue;
        if (own < indent)
            break;
        end = (size_t)(line - text) + strcspn(line, "\r\n");
    }
    return end;
}

static bool is_yaml(const char *text)
{
    Context *trial = context_create();
    bool is_read = document_parse(trial, source_from_text(trial->arena, "", text, strlen(text)));
    context_destroy(trial);
    return is_read;
}

const char *cases_with_expectations(Context *context, const Source *source, TestCaseList cases,
                                    const char *const *expectations)
{
    Text text = {.arena = context->arena};
    const char *newline = strstr(source->text, "\r\n") ? "\r\n" : "\n";
    size_t done = 0;
    vector_each (test, cases) {
        const char *lines = expectations[test - cases.items];
        if (!lines)
            continue;
        const Entry *old = document_find(test->item, "expect");
        size_t first = test->item->entries.items[0].key->span.start, indent = column_of(source->text, first);
        size_t start = old ? old->key->span.start : end_of_block(source->text, first, indent);
        if (source->text[test->item->span.start] == '{' || start < first || first < done) {
            report_error(context, test->item->span,
                         "to be updated, a test needs each of its keys on a line of its own");
            return NULL;
        }
        text_append_bytes(&text, source->text + done, start - done);
        text_format(&text, "%s%*sexpect:", old ? "" : newline, old ? 0 : (int)indent, "");
        for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
            text_format(&text, "%s%*s%.*s", newline, (int)indent + 2, "", (int)(end - lines), lines);
        done = old ? end_of_block(source->text, start, indent + 1) : start;
    }
    text_append(&text, source->text + done);
    if (is_yaml(text_string(&text)))
        return text_string(&text);
    report_hint(context, report_error(context, (Span){source, 0, 0}, "an update would remove an anchor that is in use"),
                "edit the `expect` that has the anchor by hand");
    return NULL;
}
