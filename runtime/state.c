#include "runtime/state.h"

#include "runtime/arrival.h"
#include "runtime/endpoint.h"
#include "runtime/fatal.h"
#include "runtime/feature.h"
#include "runtime/loop.h"
#include "runtime/report.h"
#include "runtime/takeover.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Unless every= is given, much change is saved less often, so that saving takes at most one part in so many of the
 * node's time. */
enum { SIO_STATE_PACE = 30, SIO_HURRIED_PACE = 4, SIO_LEAST_PACE = 2 };

enum { SIO_SPARE_KEYS = 50000, SIO_SPARE_ROOM_IN_RECORD = 1 << 20 };

#define SIO_LEAST_IDLE_PAUSE (10 * SIO_MILLISECOND)

struct SioState {
    SioPart part; /* Its descriptor says that the thread has finished. */
    SioEndpoint endpoint;
    SioStore store;
    int64_t taken_at, cost, count, size;
    bool has_interval;
    const char *forbidden_at;

    bool is_writing, has_thread, covers_fatal_rows;
    pthread_t thread;
    SioTakeover takeover; /* Its file, the store and the next two are the thread's while it runs. */
    int error;
    int64_t writing_cost;
};

static SIO_COLD void sio_state_open(SioPart *part)
{
    SioState *state = (SioState *)part;
    SioNode *node = part->node;
    if (!node->state)
        return;
    mkdir(state->endpoint.path, 0700);
    if ((node->folder = open(state->endpoint.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        flock(node->folder, LOCK_EX | LOCK_NB) != 0 || (part->descriptor = eventfd(0, EFD_CLOEXEC)) < 0)
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot keep state in %s: %s", state->endpoint.label,
                      errno == EWOULDBLOCK ? "another node is using that folder" : strerror(errno));
    if (!node->failure)
        sio_takeover_begin(&state->takeover, node, &state->endpoint);
    if (!node->failure)
        sio_fatal_rows_load(node);
}

/* Writing */

static SIO_COLD bool sio_state_put(SioState *state)
{
    int folder = state->part.node->folder;
    SioRecordFile *file = &state->takeover.checkpoint.file;
    for (SioReader files = sio_reader_of(&state->store.files, 0); files.next < files.end;)
        if (fdatasync((int)sio_get_fixed(&files, sizeof(int))) != 0)
            return false;
    if (state->takeover.is_upgrade && !sio_record_file_keep_earlier(folder))
        return false;
    return (state->store.is_whole ? sio_record_file_replace : sio_record_file_append)(file, folder,
                                                                                      &state->store.writer);
}

/* It allocates nothing. */
static SIO_COLD void *sio_state_write(void *context)
{
    SioState *state = context;
    int64_t start = sio_read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (!sio_state_put(state))
        state->error = errno;
    state->writing_cost = sio_read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
    eventfd_write(state->part.descriptor, 1);
    return NULL;
}

static SIO_COLD void sio_state_add_sections(SioState *state)
{
    SioStore *store = &state->store;
    SioWriter description = {0};
    for (SioPart *part = state->part.node->parts; part; part = part->next) {
        if (!part->kind->keep)
            continue;
        description.size = store->flags = 0;
        sio_part_put_description(part, &description);
        size_t start = sio_section_begin(&store->writer, sio_writer_text(&description));
        part->kind->keep(part, store);
        sio_section_end(&store->writer, start, SIO_STATE_VERSION, store->flags);
    }
    sio_writer_release(&description);
}

/* The keys of later records have to be put together at the next start, so they too make a file long. */
static SIO_COLD void sio_state_make_record(SioState *state)
{
    SioStore *store = &state->store;
    SioCheckpoint *checkpoint = &state->takeover.checkpoint;
    store->is_whole = state->takeover.needs_rewrite || sio_record_file_is_long(&checkpoint->file) ||
                      checkpoint->later_keys > 2 * checkpoint->first_keys + SIO_SPARE_KEYS;
    if (store->writer.capacity > 4 * checkpoint->file.last.size + SIO_SPARE_ROOM_IN_RECORD)
        sio_writer_release(&store->writer);
    store->writer.size = store->files.size = store->key_count = 0;
    sio_state_add_sections(state);
    checkpoint->first_keys = store->is_whole ? store->key_count : checkpoint->first_keys;
    checkpoint->later_keys = store->is_whole ? 0 : checkpoint->later_keys + store->key_count;
    if (!store->is_whole)
        sio_record_file_reserve(&checkpoint->file, &store->writer);
}

static SIO_COLD void sio_state_take(SioState *state)
{
    SioNode *node = state->part.node;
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

/* Waits for the checkpoint that is being written, if there is one, and tells the parts. */
static SIO_COLD void sio_state_land(SioState *state)
{
    if (!state->is_writing)
        return;
    if (state->has_thread)
        pthread_join(state->thread, NULL);
    eventfd_read(state->part.descriptor, &(eventfd_t){0});
    state->is_writing = state->takeover.needs_rewrite = state->takeover.is_upgrade = false;
    state->size = (int64_t)state->takeover.checkpoint.file.size;
    state->count++;
    if (state->error)
        sio_node_fail(state->part.node, SIO_STATUS_ERROR, "cannot write a checkpoint in %s: %s", state->endpoint.label,
                      strerror(state->error));
    else if (state->covers_fatal_rows)
        sio_fatal_rows_forget(state->part.node);
    sio_take_step(state->part.node, SIO_STEP_SAFE);
}

static SIO_COLD void sio_state_act(SioPart *part, bool is_ready)
{
    SioState *state = (SioState *)part;
    if (is_ready)
        sio_state_land(state);
    int64_t least = state->is_writing || state->has_interval || state->store.is_whole
                        ? state->cost * SIO_LEAST_PACE
                        : (state->cost + state->writing_cost) * SIO_STATE_PACE;
    int64_t pause = least > part->node->checkpoint_interval ? least : part->node->checkpoint_interval;
    part->deadline = state->taken_at + (part->node->is_hurried ? state->cost * SIO_HURRIED_PACE : pause);
    /* An idle node takes none, since after a restart time passes just as well again. */
    bool is_wanted = part->node->has_changed || part->node->is_hurried;
    if (is_wanted && !state->is_writing && part->deadline <= part->node->now)
        sio_state_take(state);
    if (state->is_writing)
        part->deadline = SIO_NEVER;
    else if (part->deadline <= part->node->now)
        part->deadline = part->node->now + (pause > SIO_LEAST_IDLE_PAUSE ? pause : SIO_LEAST_IDLE_PAUSE);
}

/* Starting and stopping */

static SIO_COLD void sio_state_save_now(SioPart *part)
{
    sio_state_land((SioState *)part);
    if (part->node->state && !part->node->failure)
        sio_state_take((SioState *)part);
    sio_state_land((SioState *)part);
}

static SIO_COLD void sio_state_finish(SioPart *part)
{
    ((SioState *)part)->store.is_last = true;
    sio_state_save_now(part);
}

/* It saves at once, so that what the node starts from is on disk before anything is done with it. */
static SIO_COLD void sio_state_resume(SioPart *part)
{
    SioState *state = (SioState *)part;
    SioNode *node = part->node;
    if (!sio_takeover_restore(&state->takeover, node, &state->store))
        sio_takeover_refuse(node, &state->endpoint, SIO_FILE_DAMAGED);
    bool has_work = !part->resumes;
    for (const SioPart *other = node->parts; other; other = other->next)
        has_work |= other->is_needed;
    sio_take_step(node, SIO_STEP_REPLAY);
    if (!has_work && !node->failure)
        sio_node_warn(node, "the run in %s has finished; move that folder away to run again", state->endpoint.label);
    sio_state_save_now(part);
    part->deadline = node->state ? 0 : SIO_NEVER;
}

static SIO_COLD void sio_state_die(SioPart *part)
{
    if (part->node->state)
        sio_fatal_rows_note(part->node);
}

static SIO_COLD void sio_state_keep(SioPart *part, SioStore *store)
{
    SioNode *node = part->node;
    store->flags |= (store->is_last ? SIO_SECTION_IS_LAST : 0) | (node->depends_on_timing ? SIO_SECTION_IS_LIVE : 0);
    SIO_KEEP(store, node->rejected.count);
    SIO_KEEP(store, node->late.count);
    SIO_KEEP(store, node->dropped.count);
    if (!sio_keeps_version(store, 2))
        return;
    SIO_KEEP(store, node->losses);
    sio_arrival_keep(node, store);
    if (sio_keeps_version(store, 3))
        SIO_KEEP(store, node->has_taken_keys);
}

static SIO_COLD void sio_state_configure(SioPart *part)
{
    SioState *state = (SioState *)part;
    if (!*part->binding)
        return;
    sio_endpoint_parse(&state->endpoint, part, SIO_STATE_OPTIONS, "-");
    int64_t every = sio_option_duration(&state->endpoint, "every");
    part->node->checkpoint_interval = every < 0 ? SIO_SECOND : every < SIO_NEVER / 2 ? every : SIO_NEVER / 2;
    state->has_interval = every >= 0;
    sio_option_switch(&state->endpoint, "adopt");
    part->node->drops_undelivered = sio_option_choice(&state->endpoint, "undelivered", "keep drop ") == 1;
    int journaling = sio_option_choice(&state->endpoint, "journal", "on sync off ");
    part->node->journaling = journaling < 0 ? SIO_JOURNAL_ON : (SioJournaling)journaling;
    if (state->forbidden_at)
        sio_node_fail(
            part->node, SIO_STATUS_USAGE,
            "--state cannot save the operator at %s, whose state may hold a function; keep data there instead",
            state->forbidden_at);
    part->events = POLLIN;
    part->node->state = part;
}

static SIO_COLD void sio_state_measure(const SioPart *part, int64_t *values)
{
    const SioState *state = (const SioState *)part;
    values[SIO_METRIC_CPU] = sio_read_clock(CLOCK_PROCESS_CPUTIME_ID);
    values[SIO_METRIC_CHECKPOINTS] = state->count;
    values[SIO_METRIC_CHECKPOINT_BYTES] = state->size;
}

static SIO_COLD void sio_state_close(SioPart *part)
{
    SioState *state = (SioState *)part;
    if (state->is_writing && state->has_thread) /* After an error. */
        pthread_join(state->thread, NULL);
    if (part->node->folder >= 0)
        close(part->node->folder);
    sio_writer_release(&state->store.writer);
    sio_writer_release(&state->store.files);
    sio_takeover_release(&state->takeover);
    sio_endpoint_release(&state->endpoint);
}

SIO_API SIO_COLD SioState *sio_state_create(SioNode *node, int64_t program)
{
    static const SioPartKind kind = {.flag = "state",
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
    SioState *state = sio_node_add_part(node, sizeof *state, &kind, NULL, "");
    state->part.shape = program;
    return state;
}

SIO_API void sio_state_forbid(SioState *state, const char *place)
{
    if (SIO_HAS(STATE))
        state->forbidden_at = place;
}

/* Operators */

typedef struct {
    SioPart part;
    int64_t *count;
    SioSave *save;
    SioLoad *load;
} SioOperator;

static SIO_COLD void sio_operator_keep(SioPart *part, SioStore *store)
{
    if (store->is_restoring)
        ((SioOperator *)part)->load(&store->reader);
    else
        ((SioOperator *)part)->save(store);
}

static SIO_COLD void sio_operator_measure(const SioPart *part, int64_t *values)
{
    values[SIO_METRIC_EVENTS] = *((const SioOperator *)part)->count;
}

SIO_API SIO_COLD void sio_operator_create(SioNode *node, const char *name, int64_t *count, int64_t shape,
                                          const char *description, SioSave *save, SioLoad *load)
{
    static const SioPartKind stateless = {.role = "operator", .measure = sio_operator_measure};
    static const SioPartKind kind = {.role = "operator", .keep = sio_operator_keep, .measure = sio_operator_measure};
    if (!SIO_HAS(STATE) && !SIO_HAS(METRICS))
        return;
    SioOperator *added = sio_node_add_part(node, sizeof *added, save ? &kind : &stateless, name, NULL);
    added->part.shape = shape;
    added->part.description = SIO_IF(STATE, description);
    added->count = count;
    added->save = SIO_IF(STATE, save);
    added->load = SIO_IF(STATE, load);
}
