#include "compiler/inspect/top.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "compiler/adapt/metrics.h"
#include "compiler/base/text.h"
#include "runtime/observe/tap_client.h"

static const struct {
    const char *metric, *heading;
    bool is_rate;
} columns[] = {{"events_total", "EVENTS/s", true}, {"bytes_total", "BYTES/s", true},
               {"lag_seconds", "LAG s", false},    {"queue_events", "QUEUE", false},
               {"spool_bytes", "ON DISK", false},  {"rejected_total", "REJECTED", false},
               {"late_total", "LATE", false},      {"dropped_total", "DROPPED", false}};

typedef struct {
    const char *name, *page, *problem; /* It has one of the last two. */
    double seconds;
} Reading;

static Reading read_node(Arena *arena, TopOptions options, size_t index)
{
    Reading reading = {0};
    if (index < options.sockets.count) {
        const char *path = options.sockets.items[index], *file = strrchr(path, '/') + 1;
        reading.name = text_starts_with(path, SIO_TAP_FOLDERS "/") ? path + strlen(SIO_TAP_FOLDERS "/") : file;
        reading.name =
            arena_string(arena, reading.name,
                         reading.name == file ? strlen(file) - strlen(SIO_TAP_EXTENSION) : strcspn(reading.name, "/"));
        reading.page = metrics_fetch_by_socket(arena, path, &reading.problem);
    } else {
        const char *given = options.addresses.items[index - options.sockets.count], *equals = strchr(given, '=');
        reading.name = equals ? arena_string(arena, given, (size_t)(equals - given)) : given;
        reading.page = metrics_fetch(arena, equals ? equals + 1 : given, &reading.problem);
    }
    reading.seconds = steady_seconds();
    return reading;
}

/* NaN if the page has no such line. */
static double value_of(Arena *arena, const Reading *reading, const char *metric, const char *labels)
{
    const char *start = arena_format(arena, "\nsio_%s%s ", metric, labels);
    const char *line = reading->page ? strstr(reading->page, start) : NULL;
    return line ? strtod(line + strlen(start), NULL) : NAN;
}

/* A count that has fallen is of a node that has restarted. */
static double rate_of(Arena *arena, const Reading pair[2], const char *metric, const char *labels)
{
    double change = value_of(arena, &pair[1], metric, labels) - value_of(arena, &pair[0], metric, labels);
    return change >= 0 ? change / (pair[1].seconds - pair[0].seconds) : NAN;
}

static const char *label_of(Arena *arena, const char *labels, const char *key)
{
    const char *found = strstr(labels, arena_format(arena, "%s=\"", key));
    json_t *value = found ? json_loads(found + strlen(key) + 1, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    char *text = json_is_string(value) ? arena_format(arena, "%s", json_string_value(value)) : NULL;
    for (char *next = text; next && *next; next++)
        *next = (char)((unsigned char)*next < ' ' ? '?' : *next);
    json_decref(value);
    return text;
}

static void print_number(double number)
{
    const char *prefix = " kMGT";
    for (; fabs(number) >= 1e4 && prefix[1]; prefix++)
        number /= 1e3;
    if (isnan(number))
        printf("%9s", "-");
    else if (*prefix == ' ')
        printf("%9.*f", number != floor(number) && fabs(number) < 100, number);
    else
        printf("%8.0f%c", number, *prefix);
}

static void print_row(Arena *arena, const Reading pair[2], const char *labels)
{
    const char *name = label_of(arena, labels, "name"), *stream = label_of(arena, labels, ",stream");
    printf("  %-9s%-24s", label_of(arena, labels, "kind"), stream ? arena_format(arena, "%s: %s", name, stream) : name);
    for (size_t column = 0; column < COUNT_OF(columns); column++)
        print_number(columns[column].is_rate ? rate_of(arena, pair, columns[column].metric, labels)
                                             : value_of(arena, &pair[1], columns[column].metric, labels));
    bool is_down =
        value_of(arena, &pair[1], "link_up", labels) == 0 || value_of(arena, &pair[1], "connection_up", labels) == 0;
    puts(is_down ? "  DOWN" : "");
}

/* Each component's labels, with those of inputs first and those of outputs last. */
static StringList components_of(Arena *arena, const char *page)
{
    static const char *const kinds[] = {"source", "receiver", "gather", "fleet", "operator", "sender", "spool", "sink"};
    StringList all = {0};
    Table seen = {0};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const char *start = arena_format(arena, "{kind=\"%s\",name=\"", kinds[kind]);
        for (const char *next = page, *end; (next = strstr(next, start)) && (end = strstr(next, "\"} ")); next = end) {
            char *labels = arena_string(arena, next, (size_t)(end - next) + strlen("\"}"));
            if (!table_get(&seen, labels, strlen(labels)) && label_of(arena, labels, "name"))
                vector_push(arena, &all, labels);
            table_put(arena, &seen, labels, strlen(labels), labels);
        }
    }
    return all;
}

static void print_node(Arena *arena, const Reading pair[2])
{
    if (!pair[1].page) {
        printf("%s: %s\n", pair[1].name, pair[1].problem);
        return;
    }
    const char *own = strstr(pair[1].page, "\nsio_cpu_seconds_total{"), *labels = own ? strchr(own, '{') : "";
    double busy = rate_of(arena, pair, "cpu_seconds_total", arena_string(arena, labels, strcspn(labels, " ")));
    printf("%s%s\n", pair[1].name, isnan(busy) ? "" : arena_format(arena, ", %.1f%% of a core", 100 * busy));
    StringList components = components_of(arena, pair[1].page);
    vector_each (component, components)
        print_row(arena, pair, *component);
}

static bool show_once(Arena *arena, TopOptions options, bool is_on_terminal)
{
    size_t count = options.sockets.count + options.addresses.count;
    Reading *pairs = arena_array(arena, Reading, 2 * count);
    bool has_answer = false;
    for (size_t node = 0; node < count; node++)
        pairs[2 * node] = read_node(arena, options, node);
    nanosleep(&(struct timespec){(time_t)options.seconds, (long)(fmod(options.seconds, 1) * 1e9)}, NULL);
    for (size_t node = 0; node < count; node++)
        has_answer |= (pairs[2 * node + 1] = read_node(arena, options, node)).page != NULL;
    printf("%s%35s", is_on_terminal ? "\033[H\033[2J" : "", "");
    for (size_t column = 0; column < COUNT_OF(columns); column++)
        printf("%9s", columns[column].heading);
    putchar('\n');
    for (size_t node = 0; node < count; node++)
        print_node(arena, &pairs[2 * node]);
    return fflush(stdout) == 0 && has_answer;
}

bool top_show(TopOptions options)
{
    bool is_on_terminal = isatty(STDOUT_FILENO), has_answer;
    do {
        Arena *arena = arena_create();
        has_answer = show_once(arena, options, is_on_terminal);
        arena_destroy(arena);
    } while (is_on_terminal && !ferror(stdout));
    return has_answer;
}
