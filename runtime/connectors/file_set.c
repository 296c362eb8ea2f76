/* Rows gather in memory for each file, and are appended to one file at a time.
 *
 * With --state they wait for a checkpoint, which holds them along with how their file ended, and are appended when that
 * is on disk. After a crash the file is taken back to that ending, and gets them again. The next checkpoint syncs the
 * file before it forgets them. So each row is written exactly once, and yet no checkpoint has to know beforehand which
 * files will be needed. */
#include "runtime/connectors/file_set.h"

#include "runtime/connectors/set_file.h"
#include "runtime/connectors/template.h"
#include "runtime/core/text.h"
#include "runtime/io/connector_registry.h"
#include "runtime/io/outbox.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIO_MANY_WAITING_BYTES = 1 << 20, SIO_MOST_WAITING_BYTES = 4 << 20 };

#define SIO_FORGETTING_INTERVAL (600 * SIO_SECOND)

typedef struct SioSetEntry SioSetEntry;

struct SioSetEntry {
    SioSetFile file;
    SioWriter rows;
    size_t saved_size; /* Of the rows that the last checkpoint holds. */
    bool is_begun;     /* In this run. */
    bool is_active;    /* It has rows, or has been changed since the last checkpoint. */
    bool is_recent;
    SioSetEntry *next, *next_active;
};

typedef struct {
    SioSetOutput output;
    void *by_path; /* A tree of the entries. */
    SioSetEntry *entries, *active;
    SioWriter path;
    size_t waiting;       /* Bytes. */
    uint64_t saved_count; /* The component's `written` at the last checkpoint. */
    int64_t forget_at;
    bool has_fields, has_begun, is_last_save;
} SioFileSet;

static SioNode *sio_files_node(const SioFileSet *set)
{
    return set->output.connection.component.node;
}

/* As for a plain file: only if the node's input can make the rows again, and never by an upgrade. */
static bool sio_files_replaces(const SioFileSet *set)
{
    const SioConnection *connection = &set->output.connection;
    SioOrigin origin = sio_feeders_origin(connection->feeders);
    int appends = sio_option_switch(&connection->endpoint, "append");
    if (sio_files_node(set)->has_past && !((const SioComponent *)connection->client)->resumes)
        return false;
    return appends < 0 ? !origin.is_unknown && !origin.cannot_replay && !origin.begun_at : !appends;
}

/* Entries */

static int sio_files_compare(const void *left, const void *right)
{
    return strcmp(((const SioSetFile *)left)->path, ((const SioSetFile *)right)->path);
}

static SioSetEntry *sio_files_find(const SioFileSet *set)
{
    SioSetEntry *const *found = tfind(&(SioSetFile){.path = set->path.start}, &set->by_path, sio_files_compare);
    return found ? *found : NULL;
}

static SioSetEntry *sio_files_add(SioFileSet *set)
{
    SioSetEntry *entry = sio_allocate_zeroed(sizeof *entry);
    *entry = (SioSetEntry){.file = {.path = strdup(set->path.start), .end = -1}, .next = set->entries};
    if (!entry->file.path || !tsearch(entry, &set->by_path, sio_files_compare))
        sio_out_of_memory();
    return set->entries = entry;
}

static void sio_files_remove(SioFileSet *set, SioSetEntry **place)
{
    SioSetEntry *entry = *place;
    *place = entry->next;
    tdelete(entry, &set->by_path, sio_files_compare);
    sio_writer_release(&entry->rows);
    sio_writer_release(&entry->file.member.history);
    free(entry->file.path);
    free(entry);
}

static void sio_files_activate(SioFileSet *set, SioSetEntry *entry)
{
    entry->is_recent = true;
    if (entry->is_active)
        return;
    entry->is_active = true;
    entry->next_active = set->active;
    set->active = entry;
}

/* The entry for `path`. NULL, with the `problem` set, if there can be no such file. */
static SioSetEntry *sio_files_begin_entry(SioFileSet *set, const char **problem)
{
    SioSetEntry *known = sio_files_find(set), *entry = known ? known : sio_files_add(set);
    if (!entry->is_begun &&
        (*problem = sio_set_file_begin(&set->output, &entry->file, !known && sio_files_replaces(set)))) {
        if (!known)
            sio_files_remove(set, &set->entries);
        return NULL;
    }
    entry->is_begun = true;
    sio_files_activate(set, entry);
    return entry;
}

/* A set that replaces files has to remember which it has emptied. */
static void sio_files_forget_idle(SioFileSet *set)
{
    set->forget_at = sio_files_node(set)->now + SIO_FORGETTING_INTERVAL;
    if (sio_files_replaces(set))
        return;
    for (SioSetEntry **place = &set->entries; *place;) {
        if (!(*place)->is_active && !(*place)->is_recent) {
            sio_files_remove(set, place);
            continue;
        }
        (*place)->is_recent = false;
        place = &(*place)->next;
    }
}

/* Writing */

static void sio_files_weigh(SioFileSet *set)
{
    sio_outbox_set_full(&set->output.connection, set->waiting > SIO_MOST_WAITING_BYTES);
}

static void sio_files_append(SioFileSet *set, SioSetEntry *entry, size_t size)
{
    sio_set_file_append(&set->output, &entry->file, sio_slice_literal(entry->rows.start, (int64_t)size));
    set->waiting -= size;
    if (size < entry->rows.size)
        sio_writer_drop_front(&entry->rows, size);
    else
        sio_writer_release(&entry->rows);
}

/* For a node without --state. */
static void sio_files_flush(SioFileSet *set)
{
    for (; set->active; set->active = set->active->next_active) {
        sio_files_append(set, set->active, set->active->rows.size);
        set->active->is_active = false;
    }
    set->output.connection.component.delivered = set->output.connection.component.written;
    sio_files_weigh(set);
}

/* No value can add a folder or leave one, or make a hidden file. */
static void sio_files_escape(SioWriter *path, SioSlice text)
{
    bool has_dot = text.length > 0 && *text.start == '.';
    sio_write_text(path, sio_text_of(text.length == 0 ? "_" : has_dot ? "%2E" : ""));
    if (text.length > 0)
        sio_write_percent_encoded(path, sio_slice_literal(text.start + has_dot, text.length - has_dot), "/\\%");
}

static void sio_files_write(SioConnection *connection, SioSlice row)
{
    SioFileSet *set = (SioFileSet *)connection;
    SioNode *node = connection->component.node;
    char reason[2 * SIO_QUOTE_SIZE];
    const char *problem = NULL;
    if (!sio_template_fill(node->instance, connection->endpoint.path, connection->fields, sio_files_escape,
                           &set->path)) {
        sio_outbox_reject(connection, &(SioMessage){.payload = sio_text_trim(connection->fields)}, set->path.start);
        return;
    }
    sio_write_byte(&set->path, '\0');
    SioSetEntry *entry = sio_files_begin_entry(set, &problem);
    if (!entry) {
        snprintf(reason, sizeof reason, "its file cannot be written (%s)", problem);
        sio_outbox_reject(connection, &(SioMessage){.payload = sio_text_trim(connection->fields)}, reason);
        return;
    }
    sio_write_text(&entry->rows, row);
    set->waiting += (size_t)row.length;
    connection->component.written++;
    if (set->waiting > SIO_MANY_WAITING_BYTES && !sio_node_state(node))
        sio_files_flush(set);
    sio_files_weigh(set);
}

/* A path without fields is there even if it gets no rows. */
static void sio_files_begin_only_file(SioFileSet *set)
{
    const SioConnection *connection = &set->output.connection;
    const char *problem = NULL;
    set->has_begun = true;
    set->path.size = 0;
    sio_write_format(&set->path, "%s", connection->endpoint.path);
    SioSetEntry *entry = sio_files_begin_entry(set, &problem);
    if (!entry)
        sio_node_fail(sio_files_node(set), SIO_STATUS_ERROR, "cannot write to %s: %s", connection->endpoint.label,
                      problem);
    else if (sio_node_state(sio_files_node(set)) && entry->rows.size == 0 && !sio_files_node(set)->failure)
        sio_files_append(set, entry, 0);
}

static void sio_files_prepare(SioComponent *component)
{
    SioFileSet *set = (SioFileSet *)component;
    SioNode *node = component->node;
    const SioFeeders *feeders = set->output.connection.feeders;
    if (!set->has_fields && !set->has_begun && !sio_feeders_origin(feeders).is_unknown &&
        !sio_feeders_have_ended(feeders))
        sio_files_begin_only_file(set);
    if (!sio_node_state(node) && node->is_dry)
        sio_files_flush(set);
    else if (sio_node_state(node) && component->written > set->saved_count && !node->is_hurried &&
             (set->waiting > SIO_MANY_WAITING_BYTES || sio_feeders_have_ended(feeders)))
        sio_hurry(node);
    if (node->now >= set->forget_at)
        sio_files_forget_idle(set);
}

/* Checkpoints */

static void sio_files_save_entry(SioFileSet *set, SioSetEntry *entry, SioSnapshot *snapshot)
{
    sio_put_count(&snapshot->writer, 1);
    sio_put_text(&snapshot->writer, sio_text_of(entry->file.path));
    sio_put_text(&snapshot->writer, sio_writer_text(&entry->rows));
    if ((entry->saved_size = entry->rows.size) > 0)
        sio_set_file_keep(&set->output, &entry->file, snapshot);
}

static void sio_files_save(SioFileSet *set, SioSnapshot *snapshot)
{
    bool lists_all = sio_files_replaces(set) || sio_feeders_origin(set->output.connection.feeders).is_unknown;
    for (SioSetEntry *entry = lists_all ? set->entries : set->active; entry;
         entry = lists_all ? entry->next : entry->next_active)
        sio_files_save_entry(set, entry, snapshot);
    sio_put_count(&snapshot->writer, 0);
    for (SioSetEntry **place = &set->active; *place;) {
        SioSetEntry *entry = *place;
        sio_keep_path(snapshot, entry->file.path);
        if ((entry->is_active = entry->rows.size > 0))
            place = &entry->next_active;
        else
            *place = entry->next_active;
    }
    sio_keep_pending(snapshot, set->waiting > 0);
    set->saved_count = set->output.connection.component.written;
    set->is_last_save = snapshot->is_last;
}

static void sio_files_restore(SioFileSet *set, SioSnapshot *snapshot)
{
    SioReader *reader = &snapshot->reader;
    while (sio_get_tag(reader, 2)) {
        SioSlice path = sio_get_view(reader), rows = sio_get_view(reader);
        set->path.size = 0;
        sio_write_format(&set->path, "%.*s", (int)path.length, path.start);
        if (path.length == 0 || sio_files_find(set)) {
            sio_get_fail(reader);
            return;
        }
        SioSetEntry *entry = sio_files_add(set);
        if (rows.length == 0 || !sio_set_file_keep(&set->output, &entry->file, snapshot))
            continue;
        sio_write_text(&entry->rows, rows);
        sio_files_activate(set, entry);
        set->waiting += (size_t)rows.length;
        set->output.connection.component.written++;
    }
    sio_files_weigh(set);
}

static void sio_files_keep(SioConnection *connection, SioSnapshot *snapshot)
{
    (snapshot->is_restoring ? sio_files_restore : sio_files_save)((SioFileSet *)connection, snapshot);
}

static void sio_files_confirm(SioComponent *component)
{
    SioFileSet *set = (SioFileSet *)component;
    if (component->delivered == set->saved_count)
        return;
    for (SioSetEntry *entry = set->active; entry && !component->node->failure; entry = entry->next_active)
        if (entry->saved_size > 0)
            sio_files_append(set, entry, entry->saved_size);
    component->delivered = set->saved_count;
    component->node->has_changed = true;
    if (set->is_last_save)
        sio_hurry(component->node);
    sio_files_weigh(set);
}

/* Starting and stopping */

/* A field may also lead into a column, such as a Map. */
static void sio_files_check_field(const SioConnection *connection, SioSlice field)
{
    const char *format = memmem(field.start, (size_t)field.length, ":%", 2);
    size_t size = (size_t)(format ? format - field.start : field.length);
    SioWriter names = {0};
    char quoted[SIO_QUOTE_SIZE], hint[SIO_QUOTE_SIZE];
    bool is_known = size == 0;
    for (const SioRowColumn *column = connection->columns.items;
         column < connection->columns.items + connection->columns.count; column++) {
        size_t length = strlen(column->name), common = length < size ? length : size;
        is_known |= strncmp(column->name, field.start, common) == 0 &&
                    (length == size || (length < size ? field.start[common] : column->name[common]) == '.');
        is_known |= connection->columns.count == 1 && column->kind == SIO_COLUMN_JSON;
        sio_write_format(&names, "%s ", column->name);
    }
    field.length = (int64_t)size;
    if (!is_known)
        sio_node_fail(connection->component.node, SIO_STATUS_USAGE, "%s: the rows have no field `%s`; %s",
                      connection->endpoint.label, sio_quote(quoted, field),
                      memchr(field.start, ':', size) ? "a Time takes a format such as {at:%Y-%m-%d}"
                                                     : sio_suggest(hint, field, names.start ? names.start : ""));
    sio_writer_release(&names);
}

static void sio_files_configure(SioComponent *component)
{
    SioFileSet *set = (SioFileSet *)component;
    SioConnection *connection = &set->output.connection;
    set->output.gzip = sio_gzip_for(&connection->endpoint);
    for (const char *open, *close = connection->endpoint.path;
         (open = strchr(close, '{')) && (close = strchr(open, '}'));) {
        sio_files_check_field(connection, sio_text_between(open + 1, close));
        set->has_fields = connection->wants_fields = true;
    }
    connection->is_up = true;
    component->deadline = SIO_NEVER;
}

static void sio_files_close(SioComponent *component)
{
    SioFileSet *set = (SioFileSet *)component;
    if (!sio_node_state(component->node))
        sio_files_flush(set);
    while (set->entries)
        sio_files_remove(set, &set->entries);
    sio_writer_release(&set->path);
    sio_writer_release(&set->output.scratch);
    sio_writer_release(&set->output.compressed);
    sio_connection_release(&set->output.connection);
}

SIO_API void sio_add_file_set(SioNode *node)
{
    static const SioConnector connector = {.id = SIO_CONNECTOR_file_set,
                                           .size = sizeof(SioFileSet),
                                           .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_files_configure,
                                                              [SIO_STEP_PREPARE] = sio_files_prepare,
                                                              [SIO_STEP_SAFE] = sio_files_confirm,
                                                              [SIO_STEP_CLOSE] = sio_files_close}},
                                           .write = sio_files_write,
                                           .keep = sio_files_keep};
    sio_connector_add(node, &connector, sizeof(SioRegistration), NULL);
}
