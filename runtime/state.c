/* A checkpoint is a header, and a section for each part: its name, its shape and what it keeps. */
#include "runtime/state.h"

#include "runtime/arrival.h"
#include "runtime/endpoint.h"
#include "runtime/fatal.h"
#include "runtime/feature.h"
#include "runtime/loop.h"
#include "runtime/report.h"
#include "runtime/store.h"
#include "runtime/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A large state is saved less often, so that saving takes at most one part in so many of the node's time. */
enum { SIO_STATE_PACE = 30, SIO_HURRIED_PACE = 4 };

#define SIO_LEAST_IDLE_PAUSE (10 * SIO_MILLISECOND)

struct SioState {
    SioPart part; /* Its descriptor says that the thread has finished. */
    SioEndpoint endpoint;
    SioStore store;
    int64_t taken_at, cost, count;
    bool adopts, is_version_1;
    bool is_moved; /* The node's own section is empty: `sio move` made the checkpoint, and the links are new. */
    const char *forbidden_at;

    bool is_writing, has_thread, covers_fatal_rows;
    pthread_t thread;
    uint64_t checksum; /* Of the checkpoint on disk. This and the next two are the thread's while it runs. */
    int error;
    int64_t writing_cost;
};

/* Reading */

static SIO_COLD void sio_state_refuse(const SioState *state, const char *problem, const char *advice)
{
    sio_node_fail(state->part.node, SIO_STATUS_ERROR,
                  "the checkpoint in %s %s, and was left as it is; %s, or move the folder away to start afresh",
                  state->endpoint.label, problem, advice);
}

static SIO_COLD void sio_state_is_damaged(const SioState *state)
{
    sio_state_refuse(state, "is damaged", "restore a copy");
}

static SIO_COLD SioSlice sio_section_name(const SioPart *part, char name[SIO_QUOTE_SIZE * 2])
{
    snprintf(name, (size_t)SIO_QUOTE_SIZE * 2, "%s %s%s%s", part->kind->role,
             part->name ? part->name : part->node->name, part->stream ? " " : "", part->stream ? part->stream : "");
    return sio_text_of(name);
}

/* Points the store's reader at the part's section, if there is one of the right shape. */
static SIO_COLD bool sio_state_find(SioState *state, const SioPart *part)
{
    char buffer[SIO_QUOTE_SIZE * 2];
    SioSlice wanted = sio_section_name(part, buffer);
    SioReader file = sio_reader_of(&state->store.writer, SIO_STATE_HEADER_SIZE);
    while (file.next < file.end) {
        SioSlice name = sio_get_view(&file);
        uint64_t shape = sio_get_fixed(&file, 8), size = sio_get_fixed(&file, 8);
        if (size > (uint64_t)(file.end - file.next))
            break;
        state->store.reader =
            (SioReader){.next = file.next, .end = file.next + size, .is_version_1 = state->is_version_1};
        file.next += size;
        if (shape == (uint64_t)part->shape && sio_text_equal(name, wanted))
            return true;
    }
    return false;
}

static SIO_COLD void sio_state_match(SioState *state, SioPart *part)
{
    char name[SIO_QUOTE_SIZE * 2], problem[SIO_QUOTE_SIZE * 3];
    part->resumes = sio_state_find(state, part);
    if (part == &state->part)
        state->is_moved = part->resumes && state->store.reader.next == state->store.reader.end;
    if (part->resumes || (state->is_moved && part->stream))
        return;
    sio_section_name(part, name);
    snprintf(problem, sizeof problem, "does not fit `%s`: it is of another program, plan, node or output", name);
    if (!state->adopts)
        sio_state_refuse(state, problem, "add ?adopt=true to --state to keep the parts that still fit");
    else if (part != &state->part)
        sio_node_warn(part->node, "the checkpoint has nothing that fits `%s`, which starts afresh", name);
}

static SIO_COLD void sio_state_check(SioState *state)
{
    SioReader file = sio_reader_of(&state->store.writer, 0);
    uint64_t magic = sio_get_fixed(&file, 4), version = sio_get_fixed(&file, 4), checksum = sio_get_fixed(&file, 8);
    if (magic != SIO_STATE_MAGIC || checksum != sio_checksum(version, file.next, (size_t)(file.end - file.next)))
        sio_state_is_damaged(state);
    else if (version > SIO_STATE_VERSION)
        sio_state_refuse(state, "was written by a newer sio", "build this node with that");
    state->is_version_1 = version == 1;
    for (SioPart *part = state->part.node->parts; part && !part->node->failure; part = part->next)
        if (part->kind->keep)
            sio_state_match(state, part);
}

static SIO_COLD bool sio_state_read(SioState *state)
{
    SioWriter *file = &state->store.writer;
    int descriptor = openat(state->part.node->folder, "checkpoint", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT;
    ssize_t size;
    while ((size = read(descriptor, sio_writer_reserve(file, BUFSIZ), BUFSIZ)) > 0)
        file->size += (size_t)size;
    close(descriptor);
    if (size == 0)
        sio_state_check(state);
    return size == 0;
}

static SIO_COLD void sio_state_open(SioPart *part)
{
    SioState *state = (SioState *)part;
    SioNode *node = part->node;
    if (!node->state)
        return;
    mkdir(state->endpoint.path, 0700);
    if ((node->folder = open(state->endpoint.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        flock(node->folder, LOCK_EX | LOCK_NB) != 0 || (part->descriptor = eventfd(0, EFD_CLOEXEC)) < 0 ||
        !sio_state_read(state))
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot keep state in %s: %s", state->endpoint.label,
                      errno == EWOULDBLOCK ? "another node is using that folder" : strerror(errno));
    else
        sio_fatal_rows_load(node);
}

/* Writing */

static SIO_COLD bool sio_state_replace(const SioState *state)
{
    int folder = state->part.node->folder;
    for (SioReader files = sio_reader_of(&state->store.files, 0); files.next < files.end;)
        if (fdatasync((int)sio_get_fixed(&files, sizeof(int))) != 0)
            return false;
    int descriptor = openat(folder, "checkpoint.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    const char *next = state->store.writer.start, *end = next + state->store.writer.size;
    for (ssize_t size; next < end && (size = write(descriptor, next, (size_t)(end - next))) >= 0;)
        next += size;
    bool is_written = next == end && fdatasync(descriptor) == 0;
    close(descriptor);
    return is_written && renameat(folder, "checkpoint.new", folder, "checkpoint") == 0 && fsync(folder) == 0;
}

/* It allocates nothing. A checkpoint that is the same as the last is not written again. */
static SIO_COLD void *sio_state_write(void *context)
{
    SioState *state = context;
    SioWriter *file = &state->store.writer;
    int64_t start = sio_read_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t checksum =
        sio_checksum(SIO_STATE_VERSION, file->start + SIO_STATE_HEADER_SIZE, file->size - SIO_STATE_HEADER_SIZE);
    memcpy(file->start + 8, &checksum, sizeof checksum);
    if (checksum != state->checksum && !sio_state_replace(state))
        state->error = errno;
    state->checksum = checksum;
    state->writing_cost = sio_read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
    eventfd_write(state->part.descriptor, 1);
    return NULL;
}

static SIO_COLD void sio_state_add_section(SioStore *store, SioPart *part)
{
    char name[SIO_QUOTE_SIZE * 2];
    sio_put_text(&store->writer, sio_section_name(part, name));
    sio_put_fixed(&store->writer, (uint64_t)part->shape, 8);
    sio_put_fixed(&store->writer, 0, 8);
    size_t start = store->writer.size;
    part->kind->keep(part, store);
    uint64_t size = store->writer.size - start;
    memcpy(store->writer.start + start - sizeof size, &size, sizeof size);
}

static SIO_COLD void sio_state_take(SioState *state)
{
    SioNode *node = state->part.node;
    SioStore *store = &state->store;
    state->taken_at = sio_steady_time();
    node->is_hurried = store->is_restoring = false;
    store->writer.size = store->files.size = 0;
    sio_put_fixed(&store->writer, (uint64_t)SIO_STATE_VERSION << 32 | SIO_STATE_MAGIC, 8);
    sio_put_fixed(&store->writer, 0, 8);
    for (SioPart *part = node->parts; part; part = part->next)
        if (part->kind->keep)
            sio_state_add_section(store, part);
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
    state->is_writing = false;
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
    int64_t least = state->is_writing ? 0 : (state->cost + state->writing_cost) * SIO_STATE_PACE;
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
    SioStore *store = &state->store;
    bool has_work = !part->resumes;
    store->is_restoring = true;
    for (SioPart *other = node->parts; other && !node->failure; other = other->next) {
        if (other->resumes && sio_state_find(state, other) && store->reader.next < store->reader.end) {
            other->kind->keep(other, store);
            if (sio_get_failed(&store->reader) || store->reader.next != store->reader.end)
                sio_state_is_damaged(state);
        }
        has_work |= other->is_needed;
    }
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
    SIO_KEEP(store, node->rejected.count);
    SIO_KEEP(store, node->late.count);
    SIO_KEEP(store, node->dropped.count);
    if (!sio_keeps_version_2(store))
        return;
    SIO_KEEP(store, node->losses);
    sio_arrival_keep(node, store);
}

static SIO_COLD void sio_state_configure(SioPart *part)
{
    SioState *state = (SioState *)part;
    if (!*part->binding)
        return;
    sio_endpoint_parse(&state->endpoint, part, SIO_STATE_OPTIONS, "-");
    int64_t every = sio_option_duration(&state->endpoint, "every");
    part->node->checkpoint_interval = every < 0 ? SIO_SECOND : every < SIO_NEVER / 2 ? every : SIO_NEVER / 2;
    state->adopts = sio_option_switch(&state->endpoint, "adopt") == 1;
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
    values[SIO_METRIC_CHECKPOINT_BYTES] = (int64_t)state->store.writer.size;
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
        ((SioOperator *)part)->save(&store->writer);
}

static SIO_COLD void sio_operator_measure(const SioPart *part, int64_t *values)
{
    values[SIO_METRIC_EVENTS] = *((const SioOperator *)part)->count;
}

SIO_API SIO_COLD void sio_operator_create(SioNode *node, const char *name, int64_t *count, int64_t shape, SioSave *save,
                                          SioLoad *load)
{
    static const SioPartKind stateless = {.role = "operator", .measure = sio_operator_measure};
    static const SioPartKind kind = {.role = "operator", .keep = sio_operator_keep, .measure = sio_operator_measure};
    if (!SIO_HAS(STATE) && !SIO_HAS(METRICS))
        return;
    SioOperator *added = sio_node_add_part(node, sizeof *added, save ? &kind : &stateless, name, NULL);
    added->part.shape = shape;
    added->count = count;
    added->save = SIO_IF(STATE, save);
    added->load = SIO_IF(STATE, load);
}
