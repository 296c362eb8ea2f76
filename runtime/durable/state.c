#include "runtime/durable/state.h"

#include "runtime/core/feature.h"
#include "runtime/durable/takeover.h"
#include "runtime/io/connector.h"
#include "runtime/io/endpoint.h"
#include "runtime/main/loop.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/fatal_rows.h"
#include "runtime/node/log.h"
#include "runtime/node/missing_feature.h"
#include "runtime/posix/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Unless every= is given, the interval is stretched so that saving takes at most 1/SIO_STATE_PACE of the node's time.
 * The other two are the same limit for a hurried checkpoint, and for any at all. */
enum { SIO_STATE_PACE = 30, SIO_HURRIED_PACE = 4, SIO_LEAST_PACE = 2 };

enum { SIO_FEW_PATHS = 16, SIO_SPARE_KEYS = 50000, SIO_SPARE_ROOM_IN_RECORD = 1 << 20 };

#define SIO_LEAST_IDLE_PAUSE (10 * SIO_MILLISECOND)

struct SioState {
    SioComponent component; /* Its descriptor becomes readable when the thread has finished. */
    SioEndpoint endpoint;
    SioSnapshot snapshot;
    int64_t taken_at, cost, count, size;
    bool has_interval;
    const char *forbidden_at;

    bool is_writing, has_thread, covers_fatal_rows;
    pthread_t thread;
    SioTakeover takeover; /* Its file, `snapshot` and the next two belong to the thread while it runs. */
    int error;
    int64_t writing_cost;
};

static void sio_state_open(SioComponent *component)
{
    SioState *state = (SioState *)component;
    SioNode *node = component->node;
    if (!node->state)
        return;
    mkdir(state->endpoint.path, 0700);
    if ((node->folder = open(state->endpoint.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        flock(node->folder, LOCK_EX | LOCK_NB) != 0 || (component->descriptor = eventfd(0, EFD_CLOEXEC)) < 0)
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot keep state in %s: %s", state->endpoint.label,
                      errno == EWOULDBLOCK ? "another node is using that folder" : strerror(errno));
    if (!node->failure)
        sio_takeover_begin(&state->takeover, node, &state->endpoint);
    if (!node->failure)
        sio_fatal_rows_load(node);
}

/* Writing */

/* Many files are synced at once, with their file system. One that has been taken away needs nothing. */
static bool sio_state_sync_paths(const SioSnapshot *snapshot)
{
    bool are_many = snapshot->path_count > SIO_FEW_PATHS;
    const char *path = snapshot->paths.start;
    for (size_t left = snapshot->path_count; left > 0; left--, path += strlen(path) + 1) {
        int descriptor = open(path, O_RDONLY | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        bool is_synced = (are_many ? syncfs : fdatasync)(descriptor) == 0;
        close(descriptor);
        if (are_many || !is_synced)
            return is_synced;
    }
    return true;
}

static bool sio_state_put(SioState *state)
{
    int folder = state->component.node->folder;
    SioRecordFile *file = &state->takeover.checkpoint.file;
    for (SioReader files = sio_reader_of(&state->snapshot.files, 0); files.next < files.end;)
        if (fdatasync((int)sio_get_fixed(&files, sizeof(int))) != 0)
            return false;
    if (!sio_state_sync_paths(&state->snapshot) ||
        (state->takeover.is_upgrade && !sio_record_file_keep_earlier(folder)))
        return false;
    return (state->snapshot.is_whole ? sio_record_file_replace : sio_record_file_append)(file, folder,
                                                                                         &state->snapshot.writer);
}

/* It allocates nothing. */
static void *sio_state_write(void *context)
{
    SioState *state = context;
    int64_t start = sio_read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (!sio_state_put(state))
        state->error = errno;
    state->writing_cost = sio_read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
    eventfd_write(state->component.descriptor, 1);
    return NULL;
}

static void sio_state_add_sections(SioState *state)
{
    SioSnapshot *snapshot = &state->snapshot;
    SioWriter description = {0};
    for (SioComponent *component = state->component.node->components; component; component = component->next) {
        if (!component->kind->keep)
            continue;
        description.size = snapshot->flags = 0;
        sio_component_put_description(component, &description);
        size_t start = sio_section_begin(&snapshot->writer, sio_writer_text(&description));
        component->kind->keep(component, snapshot);
        sio_section_end(&snapshot->writer, start, SIO_STATE_VERSION, snapshot->flags);
    }
    sio_writer_release(&description);
}

/* The keys of later records have to be put together at the next start, so they too make a file long. */
static void sio_state_make_record(SioState *state)
{
    SioSnapshot *snapshot = &state->snapshot;
    SioCheckpoint *checkpoint = &state->takeover.checkpoint;
    snapshot->is_whole = state->takeover.needs_rewrite || sio_record_file_is_long(&checkpoint->file) ||
                         checkpoint->later_keys > 2 * checkpoint->first_keys + SIO_SPARE_KEYS;
    if (snapshot->writer.capacity > 4 * checkpoint->file.last.size + SIO_SPARE_ROOM_IN_RECORD)
        sio_writer_release(&snapshot->writer);
    snapshot->writer.size = snapshot->files.size = snapshot->key_count = 0;
    snapshot->paths.size = snapshot->path_count = 0;
    sio_state_add_sections(state);
    checkpoint->first_keys = snapshot->is_whole ? snapshot->key_count : checkpoint->first_keys;
    checkpoint->later_keys = snapshot->is_whole ? 0 : checkpoint->later_keys + snapshot->key_count;
    if (!snapshot->is_whole)
        sio_record_file_reserve(&checkpoint->file, &snapshot->writer);
}

static void sio_state_take(SioState *state)
{
    SioNode *node = state->component.node;
    state->taken_at = sio_steady_time();
    node->is_hurried = false;
    sio_state_make_record(state);
    state->cost = sio_steady_time() - state->taken_at;
    node->has_changed = false;
    state->covers_fatal_rows = node->has_skipped_fatal_row;
    if (node->failure)
        return;
    state->is_writing = true;
    state->has_thread = sio_start_thread(&state->thread, sio_state_write, state);
    if (!state->has_thread)
        sio_state_write(state);
}

/* Waits for the checkpoint that is being written, if there is one, and tells the components. */
static void sio_state_land(SioState *state)
{
    if (!state->is_writing)
        return;
    if (state->has_thread)
        pthread_join(state->thread, NULL);
    eventfd_read(state->component.descriptor, &(eventfd_t){0});
    state->is_writing = state->takeover.needs_rewrite = state->takeover.is_upgrade = false;
    state->size = (int64_t)state->takeover.checkpoint.file.size;
    state->count++;
    if (state->error)
        sio_node_fail(state->component.node, SIO_STATUS_ERROR, "cannot write a checkpoint in %s: %s",
                      state->endpoint.label, strerror(state->error));
    else if (state->covers_fatal_rows)
        sio_fatal_rows_forget(state->component.node);
    sio_take_step(state->component.node, SIO_STEP_SAFE);
}

static void sio_state_act(SioComponent *component, bool is_ready)
{
    SioState *state = (SioState *)component;
    if (is_ready)
        sio_state_land(state);
    int64_t least = state->is_writing || state->has_interval || state->snapshot.is_whole
                        ? state->cost * SIO_LEAST_PACE
                        : (state->cost + state->writing_cost) * SIO_STATE_PACE;
    int64_t pause = least > component->node->checkpoint_interval ? least : component->node->checkpoint_interval;
    component->deadline = state->taken_at + (component->node->is_hurried ? state->cost * SIO_HURRIED_PACE : pause);
    /* An idle node takes no checkpoint, since whatever only the clock has caused is redone after a restart. */
    bool is_wanted = component->node->has_changed || component->node->is_hurried;
    if (is_wanted && !state->is_writing && component->deadline <= component->node->now)
        sio_state_take(state);
    if (state->is_writing)
        component->deadline = SIO_NEVER;
    else if (component->deadline <= component->node->now && pause >= SIO_SECOND)
        component->deadline = sio_next_second(component->node->now + pause - SIO_SECOND);
    else if (component->deadline <= component->node->now)
        component->deadline = component->node->now + (pause > SIO_LEAST_IDLE_PAUSE ? pause : SIO_LEAST_IDLE_PAUSE);
}

/* Starting and stopping */

static void sio_state_save_now(SioComponent *component)
{
    sio_state_land((SioState *)component);
    if (component->node->state && !component->node->failure)
        sio_state_take((SioState *)component);
    sio_state_land((SioState *)component);
}

/* Rows that waited for the last checkpoint may be delivered when it lands, and one more then records that. */
static void sio_state_finish(SioComponent *component)
{
    ((SioState *)component)->snapshot.is_last = true;
    sio_state_save_now(component);
    if (component->node->is_hurried)
        sio_state_save_now(component);
}

/* It saves at once, so that what the node starts from is on disk before anything is done with it. */
static void sio_state_resume(SioComponent *component)
{
    SioState *state = (SioState *)component;
    SioNode *node = component->node;
    if (!sio_takeover_restore(&state->takeover, node, &state->snapshot))
        sio_takeover_refuse(node, &state->endpoint, SIO_FILE_DAMAGED);
    bool has_work = !component->resumes;
    for (const SioComponent *other = node->components; other; other = other->next)
        has_work |= other->is_needed;
    sio_take_step(node, SIO_STEP_REPLAY);
    if (!has_work && !node->failure)
        sio_node_warn(node, "the run in %s has finished; move that folder away to run again", state->endpoint.label);
    sio_state_save_now(component);
    component->deadline = node->state ? 0 : SIO_NEVER;
}

static void sio_state_die(SioComponent *component)
{
    if (component->node->state)
        sio_fatal_rows_note(component->node);
}

static void sio_state_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioNode *node = component->node;
    snapshot->flags |=
        (snapshot->is_last ? SIO_SECTION_IS_LAST : 0) | (node->depends_on_timing ? SIO_SECTION_IS_LIVE : 0);
    SIO_KEEP(snapshot, node->rejected.count);
    SIO_KEEP(snapshot, node->late.count);
    SIO_KEEP(snapshot, node->dropped.count);
    if (!sio_keeps_version(snapshot, 2))
        return;
    SIO_KEEP(snapshot, node->losses);
    sio_arrival_keep(node, snapshot);
    if (sio_keeps_version(snapshot, 3))
        SIO_KEEP(snapshot, node->has_taken_keys);
}

static void sio_state_configure(SioComponent *component)
{
    SioState *state = (SioState *)component;
    if (!*component->binding)
        return;
    sio_connector_resolve(&state->endpoint, component, SIO_USE_STATE);
    int64_t every = sio_option_duration(&state->endpoint, "every");
    component->node->checkpoint_interval = every < 0 ? SIO_SECOND : every < SIO_NEVER / 2 ? every : SIO_NEVER / 2;
    state->has_interval = every >= 0;
    sio_option_switch(&state->endpoint, "adopt");
    component->node->drops_undelivered = sio_option_choice(&state->endpoint, "undelivered") == 1;
    int wal_mode = sio_option_choice(&state->endpoint, "journal");
    component->node->wal_mode = wal_mode < 0 ? SIO_WAL_ON : (SioWalMode)wal_mode;
    if (state->forbidden_at)
        sio_node_fail(
            component->node, SIO_STATUS_USAGE,
            "--state cannot save the operator at %s, whose state may hold a function; keep data there instead",
            state->forbidden_at);
    component->events = POLLIN;
    component->node->state = component;
}

static void sio_state_measure(const SioComponent *component, int64_t *values)
{
    const SioState *state = (const SioState *)component;
    values[SIO_METRIC_CPU] = sio_read_clock(CLOCK_PROCESS_CPUTIME_ID);
    values[SIO_METRIC_CHECKPOINTS] = state->count;
    values[SIO_METRIC_CHECKPOINT_BYTES] = state->size;
}

static void sio_state_close(SioComponent *component)
{
    SioState *state = (SioState *)component;
    if (state->is_writing && state->has_thread) /* After an error. */
        pthread_join(state->thread, NULL);
    if (component->node->folder >= 0)
        close(component->node->folder);
    sio_writer_release(&state->snapshot.writer);
    sio_writer_release(&state->snapshot.files);
    sio_writer_release(&state->snapshot.paths);
    sio_takeover_release(&state->takeover);
    sio_endpoint_release(&state->endpoint);
}

SIO_API SioState *sio_state_create(SioNode *node, int64_t program)
{
    static const SioComponentKind kind = {.flag = "state",
                                          .role = "node",
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_state_configure,
                                                    [SIO_STEP_OPEN_INPUT] = sio_state_open,
                                                    [SIO_STEP_RESUME] = sio_state_resume,
                                                    [SIO_STEP_DIE] = sio_state_die,
                                                    [SIO_STEP_FINISH] = sio_state_finish,
                                                    [SIO_STEP_CLOSE] = sio_state_close},
                                          .act = sio_state_act,
                                          .keep = sio_state_keep,
                                          .measure = sio_state_measure};
    if (!SIO_HAS(STATE)) {
        sio_refuse_flag(node, SIO_FEATURE_STATE);
        return NULL;
    }
    SioState *state = sio_node_add_component(node, sizeof *state, &kind, NULL, "");
    state->component.shape = program;
    return state;
}

SIO_API void sio_state_forbid(SioState *state, const char *place)
{
    if (SIO_HAS(STATE))
        state->forbidden_at = place;
}

/* Operators */

typedef struct {
    SioComponent component;
    int64_t *count;
    SioSave *save;
    SioLoad *load;
} SioOperator;

static void sio_operator_keep(SioComponent *component, SioSnapshot *snapshot)
{
    if (snapshot->is_restoring)
        ((SioOperator *)component)->load(component->node->instance->state, &snapshot->reader);
    else
        ((SioOperator *)component)->save(component->node->instance->state, snapshot);
}

static void sio_operator_measure(const SioComponent *component, int64_t *values)
{
    values[SIO_METRIC_EVENTS] = *((const SioOperator *)component)->count;
}

SIO_API void sio_operator_create(SioNode *node, const char *name, int64_t *count, int64_t shape,
                                 const char *description, SioSave *save, SioLoad *load)
{
    static const SioComponentKind stateless = {.role = "operator", .measure = sio_operator_measure};
    static const SioComponentKind kind = {
        .role = "operator", .keep = sio_operator_keep, .measure = sio_operator_measure};
    if (!SIO_HAS(STATE) && !SIO_HAS(METRICS))
        return;
    SioOperator *added = sio_node_add_component(node, sizeof *added, save ? &kind : &stateless, name, NULL);
    added->component.shape = shape;
    added->component.description = SIO_IF(STATE, description);
    added->count = count;
    added->save = SIO_IF(STATE, save);
    added->load = SIO_IF(STATE, load);
}
