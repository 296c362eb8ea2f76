/* The log alternates between two files, and each is emptied once a checkpoint covers it. So unless they are synced,
 * entries seldom live long enough to reach the flash.
 *
 * Serial numbers only grow, so they tell which entries a checkpoint covers. Each entry names the one before it, which
 * reveals any gap between the files. While any entry is queued, new input queues behind it, so the source always gets
 * its input in order. */
#include "runtime/durable/wal.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/checksum.h"
#include "runtime/core/feature.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/posix/background_task.h"
#include "runtime/posix/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { SIO_WAL_HELPING = 64 * 1024, SIO_LONG_WAL = 64 << 20, SIO_MOST_WAITING = 1 << 30, SIO_SPARE_ROOM = 4 << 20 };

#define SIO_BRIEF_BACKPRESSURE (100 * SIO_MILLISECOND) /* The kernel's buffers absorb backpressure for this long. */
#define SIO_SYNC_GRACE (500 * SIO_MILLISECOND)

struct SioWal {
    SioComponent component; /* Its descriptor becomes readable when a sync is over. */
    SioInput *source;
    SioConnection *connection; /* Or NULL. */
    const SioMessageHandler *handler;
    SioSerials *serials;
    int64_t previous;   /* The number of the last entry that is in the files, or has been given. */
    int64_t saved;      /* What had been given at the latest checkpoint. */
    int64_t sync_at;    /* Unless a checkpoint comes first. */
    int64_t flowing_at; /* When the source was last seen without backpressure. */
    SioWalFile files[2];
    int current;  /* The other is the older. */
    bool is_kept; /* In the folder of --state. Otherwise the files are temporary, and made when they are needed. */
    bool had_backpressure, has_overflowed;
    unsigned char last_byte;
    SioWriter scratch;
    SioTask *sync; /* Or NULL. */
    int sync_error;
};

static void sio_wal_check(const SioWal *wal, bool has_succeeded)
{
    if (!has_succeeded)
        sio_node_fail(wal->component.node, SIO_STATUS_ERROR, "cannot keep the journal of `%s`: %m",
                      wal->source->component.name);
}

static void sio_wal_count_waiting(SioWal *wal)
{
    const SioWalFile *files = wal->files;
    wal->source->spooled = files[0].size - files[0].next + files[1].size - files[1].next;
}

/* Writing */

SIO_API bool sio_wal_note(SioWal *wal, SioEntryKind kind, int64_t arrival, const SioMessage *message)
{
    SioNode *node = SIO_HAS(STATE) && wal ? wal->component.node : NULL;
    if (!node || node->arrival.replayed)
        return false;
    bool waits = wal->source->is_spooling || wal->source->spooled > 0;
    if (!waits && !(wal->is_kept && node->wal_mode != SIO_WAL_OFF))
        return false;
    SioWalFile *file = &wal->files[wal->current];
    SioSerials *serials = wal->serials;
    serials->written = arrival > serials->written ? arrival : sio_saturating_add(serials->written, 1);
    SioEntry entry = {kind, serials->written, wal->previous, arrival, *message};
    sio_wal_check(wal, sio_wal_file_append(file, &entry, &wal->scratch));
    wal->previous = entry.serial;
    if (node->wal_mode == SIO_WAL_SYNC) {
        sio_wal_check(wal, fdatasync(file->descriptor) == 0);
        file->is_dirty = false;
    } else if (wal->is_kept && wal->sync_at == SIO_NEVER) {
        wal->sync_at = node->now + node->checkpoint_interval + SIO_SYNC_GRACE;
    }
    if (!waits) {
        file->next = file->size;
        serials->given = entry.serial;
        if (file->size > SIO_LONG_WAL)
            sio_hurry(node);
    }
    sio_wal_count_waiting(wal);
    return waits;
}

static void sio_wal_sync_files(void *context)
{
    SioWal *wal = context;
    for (int index = 0; index < 2; index++)
        if (wal->files[index].is_syncing && fdatasync(wal->files[index].descriptor) != 0)
            wal->sync_error = errno;
}

SIO_API bool sio_wal_sync(SioWal *wal)
{
    SioComponent *component = &wal->component;
    if (wal->sync)
        return false;
    wal->sync_at = SIO_NEVER;
    if (!wal->files[0].is_dirty && !wal->files[1].is_dirty)
        return !component->node->failure;
    if (component->descriptor < 0)
        sio_wal_check(wal, (component->descriptor = eventfd(0, EFD_CLOEXEC)) >= 0);
    if (component->node->failure)
        return false;
    for (int index = 0; index < 2; index++) {
        wal->files[index].is_syncing = wal->files[index].is_dirty;
        wal->files[index].is_dirty = false;
    }
    component->events = POLLIN;
    wal->sync = sio_task_begin(sio_wal_sync_files, wal, component->descriptor);
    return false;
}

static void sio_wal_end_sync(SioWal *wal)
{
    sio_task_end(&wal->sync, SIO_NEVER);
    eventfd_read(wal->component.descriptor, &(eventfd_t){0});
    errno = wal->sync_error;
    sio_wal_check(wal, errno == 0);
}

SIO_API void sio_wal_save(SioWal *wal, SioSnapshot *snapshot)
{
    wal->saved = wal->serials->given;
    wal->sync_at = SIO_NEVER;
    for (int index = 0; index < 2; index++)
        if (wal->files[index].next < wal->files[index].size)
            sio_keep_file(snapshot, wal->files[index].descriptor);
}

/* Empties the older file if it is no longer needed, which makes it the newer; and then the other. */
static void sio_wal_turn(SioComponent *component)
{
    SioWal *wal = (SioWal *)component;
    for (int turns = 0; turns < 2; turns++) {
        SioWalFile *older = &wal->files[!wal->current];
        if (older->next < older->size || (wal->is_kept && older->size > 0 && older->last_serial > wal->saved))
            return;
        sio_wal_check(wal, sio_wal_file_cut(older, 0));
        wal->current = !wal->current;
    }
}

/* Replaying queued entries */

static void sio_wal_give(SioWal *wal, const SioEntry *entry)
{
    SioNode *node = wal->component.node;
    wal->serials->given = entry->serial;
    node->reading = wal->source;
    node->has_changed = true;
    node->arrival.replayed = entry->arrival;
    if (entry->kind == SIO_ENTRY_MESSAGE)
        wal->handler->take(wal->source, &entry->message);
    else if (entry->kind == SIO_ENTRY_JUMP)
        sio_input_jump(wal->source, entry->arrival, entry->message.receipt);
    else if (entry->kind == SIO_ENTRY_JOINED)
        wal->handler->join(wal->source);
    else if (entry->kind != SIO_ENTRY_NOTE)
        wal->handler->restart(wal->source, entry->kind == SIO_ENTRY_ENDED);
    node->arrival.replayed = 0;
    if (node->failure && wal->is_kept)
        sio_node_warn(node, "that input was from the journal; to give it up, delete the files journal-* of --state");
}

/* Replays only about one read's worth, so that backpressure can take effect in time. */
static void sio_wal_give_some(SioWal *wal)
{
    SioWalFile *file = &wal->files[!wal->current];
    file = file->next < file->size ? file : &wal->files[wal->current];
    SioEntry entry;
    for (int64_t end = sio_int_least(file->next + SIO_WAL_HELPING, file->size);
         file->next < end && !wal->component.node->failure;) {
        errno = EIO;
        sio_wal_check(wal, sio_wal_file_read(file, &file->next, &entry));
        if (!wal->component.node->failure)
            sio_wal_give(wal, &entry);
    }
    sio_wal_count_waiting(wal);
    wal->source->has_more = wal->source->spooled > 0;
    if (wal->source->spooled == 0) {
        wal->has_overflowed = false;
        wal->source->component.deadline = 0;
    }
    if (!wal->is_kept)
        sio_wal_turn(&wal->component);
}

/* It leaves half of the free space to others. */
static bool sio_wal_has_room(SioWal *wal)
{
    SioWalFile *files = wal->files;
    struct statvfs disk;
    for (int index = 0; index < 2; index++)
        if (files[index].descriptor < 0 && (files[index].descriptor = sio_open_temporary()) < 0)
            return false;
    return wal->source->spooled < SIO_MOST_WAITING && fstatvfs(files[0].descriptor, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize > (uint64_t)(files[0].size + files[1].size + SIO_SPARE_ROOM);
}

static bool sio_wal_may_spool(const SioWal *wal)
{
    return wal->connection && sio_connection_traits(wal->connection)->loses_unread_input &&
           !wal->connection->has_stopped && wal->component.node->wal_mode != SIO_WAL_OFF;
}

static void sio_wal_choose_spooling(SioWal *wal)
{
    SioInput *source = wal->source;
    SioNode *node = wal->component.node;
    if (!wal->had_backpressure)
        wal->flowing_at = node->now;
    wal->had_backpressure = sio_input_has_backpressure(source);
    bool is_needed =
        source->spooled > 0 || (wal->had_backpressure && node->now - wal->flowing_at >= SIO_BRIEF_BACKPRESSURE);
    is_needed &= sio_wal_may_spool(wal);
    source->is_spooling = is_needed && sio_wal_has_room(wal);
    if (source->is_spooling || !is_needed || wal->has_overflowed)
        return;
    wal->has_overflowed = true;
    sio_node_warn(node, "`%s` is held up, and there is no room on disk for more of its input, so rows may be lost",
                  source->component.name);
    sio_count_loss(source, 1);
}

static void sio_wal_prepare(SioComponent *component)
{
    SioWal *wal = (SioWal *)component;
    SioInput *source = wal->source;
    sio_wal_choose_spooling(wal);
    component->deadline = wal->sync ? SIO_NEVER : wal->sync_at;
    if (!wal->had_backpressure && source->spooled > 0)
        component->deadline = 0;
    else if (wal->had_backpressure && wal->flowing_at + SIO_BRIEF_BACKPRESSURE > component->node->now)
        component->deadline = sio_int_least(component->deadline, wal->flowing_at + SIO_BRIEF_BACKPRESSURE);
}

static void sio_wal_act(SioComponent *component, bool is_ready)
{
    SioWal *wal = (SioWal *)component;
    if (is_ready)
        sio_wal_end_sync(wal);
    if (component->node->now >= wal->sync_at)
        sio_wal_sync(wal);
    if (wal->source->spooled > 0 && !sio_input_has_backpressure(wal->source))
        sio_wal_give_some(wal);
    sio_wal_choose_spooling(wal);
}

/* Starting and stopping */

/* Brings the connection and the node's clock up to date with an entry that came after the checkpoint. */
static void sio_wal_recall(SioWal *wal, const SioEntry *entry)
{
    SioNode *node = wal->component.node;
    wal->serials->written = entry->serial;
    if (entry->kind == SIO_ENTRY_JUMP) {
        node->arrival.last = 0;
        node->arrival.has_offset = false;
        sio_arrival_recall(node, entry->message.receipt);
        return;
    }
    sio_arrival_recall(node, entry->arrival);
    if (wal->connection && wal->connection->connector->recall)
        wal->connection->connector->recall(wal->connection, &entry->message);
}

static void sio_wal_pass(SioWal *wal, const SioEntry *entry)
{
    SioSlice payload = entry->message.payload;
    wal->previous = entry->serial;
    if (payload.length > 0)
        wal->last_byte = (unsigned char)payload.start[payload.length - 1];
    else if (entry->kind == SIO_ENTRY_BROKE_OFF)
        wal->last_byte = '\n';
}

SIO_API unsigned char sio_wal_last_byte(const SioWal *wal)
{
    return wal->last_byte;
}

/* Returns whether the whole file is valid, and follows on from what came before. Anything else is truncated. */
static bool sio_wal_load_file(SioWal *wal, SioWalFile *file)
{
    int64_t sound = 0, size = file->size;
    file->next = 0;
    SioEntry entry;
    for (int64_t offset = 0; sio_wal_file_read(file, &offset, &entry); sound = offset) {
        if (entry.serial <= file->last_serial ||
            (entry.serial > wal->previous && entry.previous > wal->previous && !wal->component.node->is_rolled_back))
            break;
        file->last_serial = entry.serial;
        if (entry.serial <= wal->previous)
            file->next = offset;
        else
            sio_wal_pass(wal, &entry);
        if (entry.serial > wal->serials->written)
            sio_wal_recall(wal, &entry);
    }
    sio_wal_check(wal, sio_wal_file_cut(file, sound));
    return sound == size;
}

static int64_t sio_wal_first_serial(SioWalFile *file)
{
    SioEntry entry;
    return sio_wal_file_read(file, &(int64_t){0}, &entry) ? entry.serial : 0;
}

SIO_API void sio_wal_load(SioWal *wal)
{
    SioWalFile *files = wal->files;
    int64_t written = wal->serials->written;
    wal->previous = wal->serials->given;
    wal->current = sio_wal_first_serial(&files[1]) > sio_wal_first_serial(&files[0]);
    bool is_whole = sio_wal_load_file(wal, &files[!wal->current]);
    is_whole &= sio_wal_load_file(wal, &files[wal->current]);
    if (!is_whole || wal->previous < written)
        sio_node_warn(wal->component.node, "the journal of `%s` is cut short or damaged, so its last input may be lost",
                      wal->source->component.name);
    if (wal->previous == wal->serials->given)
        wal->previous = wal->serials->given = wal->serials->written;
    sio_wal_count_waiting(wal);
}

/* Until a file is loaded, its entries count as given, so the first checkpoint empties it. */
static void sio_wal_open(SioComponent *component)
{
    SioWal *wal = (SioWal *)component;
    const SioWriter *source = &wal->source->component.kept_as;
    unsigned long long hash = sio_checksum(0, source->start, source->size);
    for (int index = 0; index < 2 && wal->is_kept; index++) {
        char name[SIO_QUOTE_SIZE];
        snprintf(name, sizeof name, "journal-%016llx-%d", hash, index);
        int descriptor = openat(component->node->folder, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        off_t size = descriptor < 0 ? -1 : lseek(descriptor, 0, SEEK_END);
        sio_wal_check(wal, size >= 0);
        wal->files[index] = (SioWalFile){.descriptor = descriptor, .size = size, .next = size};
    }
}

static void sio_wal_close(SioComponent *component)
{
    SioWal *wal = (SioWal *)component;
    sio_task_end(&wal->sync, SIO_NEVER);
    sio_wal_file_close(&wal->files[0]);
    sio_wal_file_close(&wal->files[1]);
    sio_writer_release(&wal->scratch);
}

SIO_API SioWal *sio_wal_create(SioInput *source, const SioMessageHandler *handler, SioConnection *connection,
                               SioSerials *serials)
{
    static const SioComponentKind kind = {.steps = {[SIO_STEP_OPEN_OUTPUT] = sio_wal_open,
                                                    [SIO_STEP_PREPARE] = sio_wal_prepare,
                                                    [SIO_STEP_SAFE] = sio_wal_turn,
                                                    [SIO_STEP_CLOSE] = sio_wal_close},
                                          .act = sio_wal_act,
                                          .calls_program = true};
    SioWal *wal = sio_node_add_component(source->component.node, sizeof *wal, &kind, NULL, NULL);
    wal->source = source;
    wal->handler = handler;
    wal->connection = connection;
    wal->serials = serials;
    wal->is_kept = source->component.node->state != NULL;
    wal->sync_at = SIO_NEVER;
    wal->files[0].descriptor = wal->files[1].descriptor = -1;
    return wal;
}
