/* Two files take turns, and each is emptied when a checkpoint covers it. So unless they are synced, entries seldom live
 * long enough to reach the flash. Serial numbers only grow, so they tell which entries a checkpoint covers; and each
 * entry names the one before it, which shows any gap between the files. */
#include "runtime/journal.h"

#include "runtime/arithmetic.h"
#include "runtime/arrival.h"
#include "runtime/errand.h"
#include "runtime/feature.h"
#include "runtime/report.h"
#include "runtime/store.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    SIO_JOURNAL_HELPING = 64 * 1024,
    SIO_LONG_JOURNAL = 64 << 20,
    SIO_MOST_WAITING = 1 << 30,
    SIO_SPARE_ROOM = 4 << 20
};

#define SIO_BRIEF_HOLD_UP (100 * SIO_MILLISECOND) /* The kernel's buffers last for that long. */
#define SIO_SYNC_GRACE (500 * SIO_MILLISECOND)

struct SioJournal {
    SioPart part; /* Its descriptor says that a sync is over. */
    SioInput *source;
    SioConnection *connection; /* Or NULL. */
    const SioTaker *taker;
    SioSerials *serials;
    int64_t previous;   /* The number of the last entry that is in the files, or has been given. */
    int64_t saved;      /* What had been given at the latest checkpoint. */
    int64_t sync_at;    /* Unless a checkpoint comes first. */
    int64_t flowing_at; /* When the source was last seen not to be held up. */
    SioJournalFile files[2];
    int current;  /* The other is the older. */
    bool is_kept; /* In the folder of --state. Otherwise the files are temporary, and made when they are needed. */
    bool was_held_up, has_overflowed;
    unsigned char last_byte;
    SioWriter scratch;
    SioErrand *sync; /* Or NULL. */
    int sync_error;
};

static SIO_COLD void sio_journal_check(const SioJournal *journal, bool has_succeeded)
{
    if (!has_succeeded)
        sio_node_fail(journal->part.node, SIO_STATUS_ERROR, "cannot keep the journal of `%s`: %m",
                      journal->source->part.name);
}

static void sio_journal_count_waiting(SioJournal *journal)
{
    const SioJournalFile *files = journal->files;
    journal->source->spooled = files[0].size - files[0].next + files[1].size - files[1].next;
}

/* Writing */

SIO_API SIO_COLD bool sio_journal_note(SioJournal *journal, SioEntryKind kind, int64_t arrival,
                                       const SioMessage *message)
{
    SioNode *node = SIO_HAS(STATE) && journal ? journal->part.node : NULL;
    if (!node || node->arrival.replayed)
        return false;
    bool waits = journal->source->is_spooling || journal->source->spooled > 0;
    if (!waits && !(journal->is_kept && node->journaling != SIO_JOURNAL_OFF))
        return false;
    SioJournalFile *file = &journal->files[journal->current];
    SioSerials *serials = journal->serials;
    serials->written = arrival > serials->written ? arrival : sio_saturating_add(serials->written, 1);
    SioEntry entry = {kind, serials->written, journal->previous, arrival, *message};
    sio_journal_check(journal, sio_journal_file_append(file, &entry, &journal->scratch));
    journal->previous = entry.serial;
    if (node->journaling == SIO_JOURNAL_SYNC) {
        sio_journal_check(journal, fdatasync(file->descriptor) == 0);
        file->is_dirty = false;
    } else if (journal->is_kept && journal->sync_at == SIO_NEVER) {
        journal->sync_at = node->now + node->checkpoint_interval + SIO_SYNC_GRACE;
    }
    if (!waits) {
        file->next = file->size;
        serials->given = entry.serial;
        if (file->size > SIO_LONG_JOURNAL)
            sio_hurry(node);
    }
    sio_journal_count_waiting(journal);
    return waits;
}

static SIO_COLD void sio_journal_sync_files(void *context)
{
    SioJournal *journal = context;
    for (int index = 0; index < 2; index++)
        if (journal->files[index].is_syncing && fdatasync(journal->files[index].descriptor) != 0)
            journal->sync_error = errno;
}

SIO_API bool sio_journal_sync(SioJournal *journal)
{
    SioPart *part = &journal->part;
    if (journal->sync)
        return false;
    journal->sync_at = SIO_NEVER;
    if (!journal->files[0].is_dirty && !journal->files[1].is_dirty)
        return !part->node->failure;
    if (part->descriptor < 0)
        sio_journal_check(journal, (part->descriptor = eventfd(0, EFD_CLOEXEC)) >= 0);
    if (part->node->failure)
        return false;
    for (int index = 0; index < 2; index++) {
        journal->files[index].is_syncing = journal->files[index].is_dirty;
        journal->files[index].is_dirty = false;
    }
    part->events = POLLIN;
    journal->sync = sio_errand_begin(sio_journal_sync_files, journal, part->descriptor);
    return false;
}

static SIO_COLD void sio_journal_end_sync(SioJournal *journal)
{
    sio_errand_end(&journal->sync, SIO_NEVER);
    eventfd_read(journal->part.descriptor, &(eventfd_t){0});
    errno = journal->sync_error;
    sio_journal_check(journal, errno == 0);
}

SIO_API SIO_COLD void sio_journal_save(SioJournal *journal, SioStore *store)
{
    journal->saved = journal->serials->given;
    journal->sync_at = SIO_NEVER;
    for (int index = 0; index < 2; index++)
        if (journal->files[index].next < journal->files[index].size)
            sio_keep_file(store, journal->files[index].descriptor);
}

/* Empties the older file if it is no longer needed, which makes it the newer; and then the other. */
static SIO_COLD void sio_journal_turn(SioPart *part)
{
    SioJournal *journal = (SioJournal *)part;
    for (int turns = 0; turns < 2; turns++) {
        SioJournalFile *older = &journal->files[!journal->current];
        if (older->next < older->size || (journal->is_kept && older->size > 0 && older->last_serial > journal->saved))
            return;
        sio_journal_check(journal, sio_journal_file_cut(older, 0));
        journal->current = !journal->current;
    }
}

/* Waiting */

static SIO_COLD void sio_journal_give(SioJournal *journal, const SioEntry *entry)
{
    SioNode *node = journal->part.node;
    journal->serials->given = entry->serial;
    node->reading = journal->source;
    node->has_changed = true;
    node->arrival.replayed = entry->arrival;
    if (entry->kind == SIO_ENTRY_MESSAGE)
        journal->taker->take(journal->source, &entry->message);
    else if (entry->kind == SIO_ENTRY_JUMP)
        sio_input_jump(journal->source, entry->arrival, entry->message.receipt);
    else if (entry->kind == SIO_ENTRY_JOINED)
        journal->taker->join(journal->source);
    else if (entry->kind != SIO_ENTRY_NOTE)
        journal->taker->restart(journal->source, entry->kind == SIO_ENTRY_ENDED);
    node->arrival.replayed = 0;
    if (node->failure && journal->is_kept)
        sio_node_warn(node, "that input was from the journal; to give it up, delete the files journal-* of --state");
}

/* As much as one read would give, so that whatever is full can say so in time. */
static SIO_COLD void sio_journal_give_some(SioJournal *journal)
{
    SioJournalFile *file = &journal->files[!journal->current];
    file = file->next < file->size ? file : &journal->files[journal->current];
    SioEntry entry;
    for (int64_t end = sio_int_least(file->next + SIO_JOURNAL_HELPING, file->size);
         file->next < end && !journal->part.node->failure;) {
        errno = EIO;
        sio_journal_check(journal, sio_journal_file_read(file, &file->next, &entry));
        if (!journal->part.node->failure)
            sio_journal_give(journal, &entry);
    }
    sio_journal_count_waiting(journal);
    journal->source->has_more = journal->source->spooled > 0;
    if (journal->source->spooled == 0) {
        journal->has_overflowed = false;
        journal->source->part.deadline = 0;
    }
    if (!journal->is_kept)
        sio_journal_turn(&journal->part);
}

/* It leaves half of the free space to others. */
static SIO_COLD bool sio_journal_has_room(SioJournal *journal)
{
    SioJournalFile *files = journal->files;
    struct statvfs disk;
    for (int index = 0; index < 2; index++)
        if (files[index].descriptor < 0 && (files[index].descriptor = sio_open_temporary()) < 0)
            return false;
    return journal->source->spooled < SIO_MOST_WAITING && fstatvfs(files[0].descriptor, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize > (uint64_t)(files[0].size + files[1].size + SIO_SPARE_ROOM);
}

static bool sio_journal_may_spool(const SioJournal *journal)
{
    return journal->connection && journal->connection->connector->loses_unread_input &&
           !journal->connection->has_stopped && journal->part.node->journaling != SIO_JOURNAL_OFF;
}

static void sio_journal_choose_spooling(SioJournal *journal)
{
    SioInput *source = journal->source;
    SioNode *node = journal->part.node;
    if (!journal->was_held_up)
        journal->flowing_at = node->now;
    journal->was_held_up = sio_input_is_held_up(source);
    bool is_needed =
        source->spooled > 0 || (journal->was_held_up && node->now - journal->flowing_at >= SIO_BRIEF_HOLD_UP);
    is_needed &= sio_journal_may_spool(journal);
    source->is_spooling = is_needed && sio_journal_has_room(journal);
    if (source->is_spooling || !is_needed || journal->has_overflowed)
        return;
    journal->has_overflowed = true;
    sio_node_warn(node, "`%s` is held up, and there is no room on disk for more of its input, so rows may be lost",
                  source->part.name);
    sio_count_loss(source, 1);
}

static void sio_journal_prepare(SioPart *part)
{
    SioJournal *journal = (SioJournal *)part;
    SioInput *source = journal->source;
    sio_journal_choose_spooling(journal);
    part->deadline = journal->sync ? SIO_NEVER : journal->sync_at;
    if (!journal->was_held_up && source->spooled > 0)
        part->deadline = 0;
    else if (journal->was_held_up && journal->flowing_at + SIO_BRIEF_HOLD_UP > part->node->now)
        part->deadline = sio_int_least(part->deadline, journal->flowing_at + SIO_BRIEF_HOLD_UP);
}

static void sio_journal_act(SioPart *part, bool is_ready)
{
    SioJournal *journal = (SioJournal *)part;
    if (is_ready)
        sio_journal_end_sync(journal);
    if (part->node->now >= journal->sync_at)
        sio_journal_sync(journal);
    if (journal->source->spooled > 0 && !sio_input_is_held_up(journal->source))
        sio_journal_give_some(journal);
    sio_journal_choose_spooling(journal);
}

/* Starting and stopping */

/* What the connection and the node's clock would know of an entry, if the checkpoint had come after it. */
static SIO_COLD void sio_journal_recall(SioJournal *journal, const SioEntry *entry)
{
    SioNode *node = journal->part.node;
    journal->serials->written = entry->serial;
    if (entry->kind == SIO_ENTRY_JUMP) {
        node->arrival.last = 0;
        node->arrival.has_offset = false;
        sio_arrival_recall(node, entry->message.receipt);
        return;
    }
    sio_arrival_recall(node, entry->arrival);
    if (journal->connection && journal->connection->connector->recall)
        journal->connection->connector->recall(journal->connection, &entry->message);
}

static SIO_COLD void sio_journal_pass(SioJournal *journal, const SioEntry *entry)
{
    SioSlice payload = entry->message.payload;
    journal->previous = entry->serial;
    if (payload.length > 0)
        journal->last_byte = (unsigned char)payload.start[payload.length - 1];
    else if (entry->kind == SIO_ENTRY_BROKE_OFF)
        journal->last_byte = '\n';
}

SIO_API unsigned char sio_journal_last_byte(const SioJournal *journal)
{
    return journal->last_byte;
}

/* Returns whether all of it is sound, and follows on from what came before. The rest is cut off. */
static SIO_COLD bool sio_journal_load_file(SioJournal *journal, SioJournalFile *file)
{
    int64_t sound = 0, size = file->size;
    file->next = 0;
    SioEntry entry;
    for (int64_t offset = 0; sio_journal_file_read(file, &offset, &entry); sound = offset) {
        if (entry.serial <= file->last_serial ||
            (entry.serial > journal->previous && entry.previous > journal->previous &&
             !journal->part.node->is_rolled_back))
            break;
        file->last_serial = entry.serial;
        if (entry.serial <= journal->previous)
            file->next = offset;
        else
            sio_journal_pass(journal, &entry);
        if (entry.serial > journal->serials->written)
            sio_journal_recall(journal, &entry);
    }
    sio_journal_check(journal, sio_journal_file_cut(file, sound));
    return sound == size;
}

static SIO_COLD int64_t sio_journal_first_serial(SioJournalFile *file)
{
    SioEntry entry;
    return sio_journal_file_read(file, &(int64_t){0}, &entry) ? entry.serial : 0;
}

SIO_API SIO_COLD void sio_journal_load(SioJournal *journal)
{
    SioJournalFile *files = journal->files;
    int64_t written = journal->serials->written;
    journal->previous = journal->serials->given;
    journal->current = sio_journal_first_serial(&files[1]) > sio_journal_first_serial(&files[0]);
    bool is_whole = sio_journal_load_file(journal, &files[!journal->current]);
    is_whole &= sio_journal_load_file(journal, &files[journal->current]);
    if (!is_whole || journal->previous < written)
        sio_node_warn(journal->part.node, "the journal of `%s` is cut short or damaged, so its last input may be lost",
                      journal->source->part.name);
    if (journal->previous == journal->serials->given)
        journal->previous = journal->serials->given = journal->serials->written;
    sio_journal_count_waiting(journal);
}

/* Until it is loaded, what a file holds counts as given, and so goes at the first checkpoint. */
static SIO_COLD void sio_journal_open(SioPart *part)
{
    SioJournal *journal = (SioJournal *)part;
    const SioWriter *source = &journal->source->part.kept_as;
    unsigned long long hash = sio_checksum(0, source->start, source->size);
    for (int index = 0; index < 2 && journal->is_kept; index++) {
        char name[SIO_QUOTE_SIZE];
        snprintf(name, sizeof name, "journal-%016llx-%d", hash, index);
        int descriptor = openat(part->node->folder, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        off_t size = descriptor < 0 ? -1 : lseek(descriptor, 0, SEEK_END);
        sio_journal_check(journal, size >= 0);
        journal->files[index] = (SioJournalFile){.descriptor = descriptor, .size = size, .next = size};
    }
}

static SIO_COLD void sio_journal_close(SioPart *part)
{
    SioJournal *journal = (SioJournal *)part;
    sio_errand_end(&journal->sync, SIO_NEVER);
    sio_journal_file_close(&journal->files[0]);
    sio_journal_file_close(&journal->files[1]);
    sio_writer_release(&journal->scratch);
}

SIO_API SIO_COLD SioJournal *sio_journal_create(SioInput *source, const SioTaker *taker, SioConnection *connection,
                                                SioSerials *serials)
{
    static const SioPartKind kind = {.steps = {[SIO_STEP_OPEN_OUTPUT] = sio_journal_open,
                                               [SIO_STEP_PREPARE] = sio_journal_prepare,
                                               [SIO_STEP_SAFE] = sio_journal_turn,
                                               [SIO_STEP_CLOSE] = sio_journal_close},
                                     .act = sio_journal_act,
                                     .calls_program = true};
    SioJournal *journal = sio_node_add_part(source->part.node, sizeof *journal, &kind, NULL, NULL);
    journal->source = source;
    journal->taker = taker;
    journal->connection = connection;
    journal->serials = serials;
    journal->is_kept = source->part.node->state != NULL;
    journal->sync_at = SIO_NEVER;
    journal->files[0].descriptor = journal->files[1].descriptor = -1;
    return journal;
}
