/* Two files take turns, and each is emptied when a checkpoint covers it. So unless they are synced, entries seldom live
 * long enough to reach the flash. Serial numbers only grow, so they tell which entries a checkpoint covers; and each
 * entry names the one before it, which shows both the order of the files and any gap between them.
 *
 * A serial number is the arrival time, unless the clock has been put back. In version 1 it always was, and an entry
 * ended with its payload. */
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
#include <unistd.h>

enum { SIO_JOURNAL_VERSION = 2, SIO_ENTRY_HEADER_SIZE = 16, SIO_LONG_ENTRY = 1 << 20, SIO_LONG_JOURNAL = 64 << 20 };

typedef struct {
    int descriptor;
    size_t size;
    bool is_dirty, is_syncing;
} SioJournalFile;

struct SioJournal {
    SioPart part; /* Its descriptor says that a sync is over. */
    SioPart *source;
    SioConnection *connection; /* While it replays; or NULL. */
    const SioTaker *taker;
    int64_t *serial;
    int64_t previous; /* The number of the last entry that was written, or 0. */
    SioJournalFile files[2];
    int current;
    SioWriter bytes;
    SioErrand *sync; /* Or NULL. */
    int sync_error;
};

static SIO_COLD void sio_journal_fail(const SioJournal *journal)
{
    sio_node_fail(journal->part.node, SIO_STATUS_ERROR, "cannot keep the journal of `%s`: %m", journal->source->name);
}

SIO_API SIO_COLD void sio_journal_note(SioJournal *journal, SioEntryKind kind, int64_t arrival,
                                       const SioMessage *message)
{
    SioNode *node = SIO_HAS(STATE) && journal ? journal->part.node : NULL;
    if (!node || node->arrival.replayed || node->journaling == SIO_JOURNAL_OFF)
        return;
    SioWriter *entry = &journal->bytes;
    SioJournalFile *file = &journal->files[journal->current];
    entry->size = 0;
    sio_writer_commit(entry, sio_writer_reserve(entry, SIO_ENTRY_HEADER_SIZE) + SIO_ENTRY_HEADER_SIZE);
    *journal->serial = arrival > *journal->serial ? arrival : *journal->serial + 1;
    sio_put_int(entry, *journal->serial);
    sio_put_int(entry, journal->previous);
    sio_put_count(entry, kind);
    sio_put_text(entry,
                 sio_slice_literal(message->problem, message->problem ? (int64_t)strlen(message->problem) + 1 : 0));
    sio_put_text(entry, message->payload);
    sio_put_int(entry, arrival - *journal->serial);
    sio_put_text(entry, message->topic);
    sio_put_int(entry, message->receipt);
    size_t size = entry->size - SIO_ENTRY_HEADER_SIZE;
    uint64_t header[] = {size, sio_checksum(SIO_JOURNAL_VERSION, entry->start + SIO_ENTRY_HEADER_SIZE, size)};
    memcpy(entry->start, header, sizeof header);
    errno = ENOSPC; /* What a short write means. */
    if (pwrite(file->descriptor, entry->start, entry->size, (off_t)file->size) != (ssize_t)entry->size ||
        (node->journaling == SIO_JOURNAL_SYNC && fdatasync(file->descriptor) != 0))
        sio_journal_fail(journal);
    journal->previous = *journal->serial;
    file->is_dirty = node->journaling != SIO_JOURNAL_SYNC;
    if ((file->size += entry->size) > SIO_LONG_JOURNAL)
        sio_hurry(node);
    if (entry->size > SIO_LONG_ENTRY)
        sio_writer_release(entry);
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
    if (journal->sync || !(journal->files[0].is_dirty || journal->files[1].is_dirty))
        return !journal->sync && !part->node->failure;
    if (part->descriptor < 0 && (part->descriptor = eventfd(0, EFD_CLOEXEC)) < 0) {
        sio_journal_fail(journal);
        return false;
    }
    for (int index = 0; index < 2; index++) {
        journal->files[index].is_syncing = journal->files[index].is_dirty;
        journal->files[index].is_dirty = false;
    }
    part->events = POLLIN;
    journal->sync = sio_errand_begin(sio_journal_sync_files, journal, part->descriptor);
    return false;
}

static SIO_COLD void sio_journal_end_sync(SioPart *part, bool is_ready)
{
    SioJournal *journal = (SioJournal *)part;
    (void)is_ready;
    sio_errand_end(&journal->sync, SIO_NEVER);
    eventfd_read(part->descriptor, &(eventfd_t){0});
    errno = journal->sync_error;
    if (errno)
        sio_journal_fail(journal);
}

/* The checkpoint was taken after the last turn, so it covers all but what has been written since that. */
static SIO_COLD void sio_journal_turn(SioPart *part)
{
    SioJournal *journal = (SioJournal *)part;
    SioJournalFile *file = &journal->files[journal->current = !journal->current];
    if (file->size > 0 && ftruncate(file->descriptor, 0) != 0)
        sio_journal_fail(journal);
    file->size = 0;
    file->is_dirty = false;
}

static SIO_COLD void sio_journal_give(SioJournal *journal, SioEntryKind kind, int64_t arrival,
                                      const SioMessage *message)
{
    SioNode *node = journal->part.node;
    if (journal->connection && journal->connection->connector->recall)
        journal->connection->connector->recall(journal->connection, message);
    if (kind == SIO_ENTRY_NOTE)
        return;
    sio_arrival_recall(node, node->arrival.replayed = arrival);
    if (kind == SIO_ENTRY_MESSAGE)
        journal->taker->take(journal->source, message);
    else
        journal->taker->restart(journal->source, kind == SIO_ENTRY_ENDED);
}

/* False if it is damaged, or does not follow on from what the source has had. */
static SIO_COLD bool sio_journal_replay_entry(SioJournal *journal, SioReader *file)
{
    uint64_t size = sio_get_fixed(file, 8), checksum = sio_get_fixed(file, 8);
    if (sio_get_failed(file) || size > (uint64_t)(file->end - file->next))
        return false;
    bool is_version_1 = checksum != sio_checksum(SIO_JOURNAL_VERSION, file->next, (size_t)size);
    if (is_version_1 && checksum != sio_checksum(1, file->next, (size_t)size))
        return false;
    SioReader entry = {.next = file->next, .end = file->next + size};
    file->next = entry.end;
    int64_t serial = sio_get_int(&entry), previous = sio_get_int(&entry);
    int64_t kind = sio_get_tag(&entry, SIO_ENTRY_NOTE + 1);
    SioSlice problem = sio_get_view(&entry);
    SioMessage message = {.payload = sio_get_view(&entry), .problem = problem.length ? problem.start : NULL};
    int64_t arrival = is_version_1 ? serial : sio_saturating_add(serial, sio_get_int(&entry));
    SioSlice topic = is_version_1 ? (SioSlice){0} : sio_get_view(&entry);
    message.topic = topic.length > 0 ? topic : (SioSlice){0};
    message.receipt = is_version_1 ? 0 : sio_get_int(&entry);
    if (sio_get_failed(&entry) || (message.problem && problem.start[problem.length - 1]))
        return false;
    if (serial <= *journal->serial || previous > *journal->serial)
        return serial <= *journal->serial;
    *journal->serial = serial;
    sio_journal_give(journal, (SioEntryKind)kind, arrival, &message);
    return true;
}

/* Returns whether the source has now had all of it. */
static SIO_COLD bool sio_journal_replay_file(SioJournal *journal, const SioJournalFile *file)
{
    journal->bytes.size = 0;
    if (pread(file->descriptor, sio_writer_reserve(&journal->bytes, file->size), file->size, 0) != (ssize_t)file->size)
        sio_journal_fail(journal);
    journal->bytes.size = file->size;
    for (SioReader reader = sio_reader_of(&journal->bytes, 0); reader.next < reader.end;)
        if (journal->part.node->failure || !sio_journal_replay_entry(journal, &reader))
            return false;
    return true;
}

/* Either file may be the older, so the first gets a second chance. */
SIO_API SIO_COLD void sio_journal_replay(SioJournal *journal, SioConnection *connection)
{
    SioNode *node = journal->part.node;
    journal->connection = connection;
    bool has_first = sio_journal_replay_file(journal, &journal->files[0]);
    bool has_second = sio_journal_replay_file(journal, &journal->files[1]);
    has_first = has_first || sio_journal_replay_file(journal, &journal->files[0]);
    if (node->failure)
        sio_node_warn(node, "that input was from the journal; to give it up, delete the files journal-* of --state");
    else if (!has_first || !has_second)
        sio_node_warn(node, "the journal of `%s` is cut short or damaged, so its last input may be lost",
                      journal->source->name);
    node->arrival.replayed = 0;
    sio_writer_release(&journal->bytes);
}

static SIO_COLD void sio_journal_open(SioPart *part)
{
    SioJournal *journal = (SioJournal *)part;
    unsigned long long hash = sio_checksum(0, journal->source->name, strlen(journal->source->name));
    for (int index = 0; index < 2; index++) {
        char name[SIO_QUOTE_SIZE];
        snprintf(name, sizeof name, "journal-%016llx-%d", hash, index);
        int descriptor = openat(part->node->folder, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        off_t size = descriptor < 0 ? -1 : lseek(descriptor, 0, SEEK_END);
        if (size < 0)
            sio_journal_fail(journal);
        journal->files[index] = (SioJournalFile){.descriptor = descriptor, .size = (size_t)size};
    }
}

static SIO_COLD void sio_journal_close(SioPart *part)
{
    SioJournal *journal = (SioJournal *)part;
    sio_errand_end(&journal->sync, SIO_NEVER);
    for (int index = 0; index < 2; index++)
        if (journal->files[index].descriptor >= 0)
            close(journal->files[index].descriptor);
    sio_writer_release(&journal->bytes);
}

SIO_API SIO_COLD SioJournal *sio_journal_create(SioPart *source, const SioTaker *taker, int64_t *serial)
{
    static const SioPartKind kind = {.steps = {[SIO_STEP_OPEN_OUTPUT] = sio_journal_open,
                                               [SIO_STEP_RESUME] = sio_journal_turn, /* After the first checkpoint. */
                                               [SIO_STEP_SAFE] = sio_journal_turn,
                                               [SIO_STEP_CLOSE] = sio_journal_close},
                                     .act = sio_journal_end_sync};
    SioJournal *journal = sio_node_add_part(source->node, sizeof *journal, &kind, NULL, NULL);
    journal->source = source;
    journal->taker = taker;
    journal->serial = serial;
    journal->files[0].descriptor = journal->files[1].descriptor = -1;
    return journal;
}
