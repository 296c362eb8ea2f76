/* The file is a ring of pages. A page is written once, whole, and its slot is not reused while the checkpoint on disk
 * needs it. Each checksum covers the page's number too, so a stale page is detected.
 *
 * The last page ends at the send buffer's `base`, so the page for an offset is found by counting back from `next`. */
#include "runtime/link/spool.h"

#include "runtime/core/checksum.h"
#include "runtime/link/send_buffer.h"
#include "runtime/node/log.h"
#include "runtime/posix/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { SIO_PAGE_SIZE = 4096, SIO_PAGE_LOAD = SIO_PAGE_SIZE - sizeof(uint64_t), SIO_SPOOL_VERSION = 1 };

typedef struct {
    SioOverflow overflow;
    const SioSendBuffer *backlog;
    int file;
    uint64_t capacity, wanted_capacity; /* In pages. They differ until pages from before a change have gone. */
    uint64_t next;                      /* The number of the next page to write. */
    uint64_t saved_first, safe_first;   /* The first page needed by the latest checkpoint, and by the one on disk. */
    uint64_t cached;                    /* One more than the number of the page in `page`, or 0. */
    bool has_pages, is_dirty;
    char page[SIO_PAGE_SIZE];
} SioSpool;

static uint64_t sio_spool_pages_from(const SioSpool *spool, uint64_t offset)
{
    return offset < spool->backlog->base ? (spool->backlog->base - offset + SIO_PAGE_LOAD - 1) / SIO_PAGE_LOAD : 0;
}

static uint64_t sio_spool_first(const SioSpool *spool)
{
    return spool->next - sio_spool_pages_from(spool, spool->backlog->head);
}

static uint64_t sio_spool_first_kept(const SioSpool *spool)
{
    return spool->overflow.component.node->state ? spool->safe_first : sio_spool_first(spool);
}

static off_t sio_spool_place(const SioSpool *spool, uint64_t number)
{
    return (off_t)(number % spool->capacity * SIO_PAGE_SIZE);
}

static uint64_t sio_spool_checksum(const SioSpool *spool, uint64_t number)
{
    return sio_checksum(number << 8 | SIO_SPOOL_VERSION, spool->page, SIO_PAGE_LOAD);
}

static void sio_spool_fail(const SioSpool *spool, const char *verb, const char *problem)
{
    sio_node_fail(spool->overflow.component.node, SIO_STATUS_ERROR, "cannot %s the spool for `%s`: %s", verb,
                  spool->overflow.component.name, problem);
}

static bool sio_spool_write(SioSpool *spool, const char *bytes)
{
    memcpy(spool->page, bytes, SIO_PAGE_LOAD);
    uint64_t checksum = sio_spool_checksum(spool, spool->next);
    memcpy(spool->page + SIO_PAGE_LOAD, &checksum, sizeof checksum);
    spool->cached = 0;
    spool->has_pages = spool->is_dirty = true;
    errno = ENOSPC; /* A short write sets no errno. */
    if (pwrite(spool->file, spool->page, SIO_PAGE_SIZE, sio_spool_place(spool, spool->next)) != SIO_PAGE_SIZE) {
        sio_spool_fail(spool, "write to", strerror(errno));
        return false;
    }
    spool->next++;
    return true;
}

static size_t sio_spool_take(SioOverflow *overflow, const char *bytes, size_t size)
{
    SioSpool *spool = (SioSpool *)overflow;
    uint64_t first = sio_spool_first(spool), kept = sio_spool_first_kept(spool);
    size_t taken = 0;
    while (size - taken >= SIO_PAGE_LOAD && spool->next - kept < spool->capacity &&
           sio_spool_write(spool, bytes + taken))
        taken += SIO_PAGE_LOAD;
    if (size - taken >= SIO_PAGE_LOAD && first - spool->saved_first > spool->capacity / 16)
        sio_hurry(overflow->component.node); /* A checkpoint would make room. */
    return taken;
}

static SioSlice sio_spool_read(SioOverflow *overflow, uint64_t offset)
{
    SioSpool *spool = (SioSpool *)overflow;
    uint64_t back = sio_spool_pages_from(spool, offset), number = spool->next - back, checksum;
    if (spool->cached != number + 1) {
        ssize_t size = pread(spool->file, spool->page, SIO_PAGE_SIZE, sio_spool_place(spool, number));
        memcpy(&checksum, spool->page + SIO_PAGE_LOAD, sizeof checksum);
        spool->cached = size == SIO_PAGE_SIZE && checksum == sio_spool_checksum(spool, number) ? number + 1 : 0;
        if (!spool->cached) {
            sio_spool_fail(spool, "read", size < 0 ? strerror(errno) : "it is damaged, and was left as it is");
            return (SioSlice){0};
        }
    }
    uint64_t skipped = back * SIO_PAGE_LOAD - (spool->backlog->base - offset);
    return sio_slice_literal(spool->page + skipped, (int64_t)(SIO_PAGE_LOAD - skipped));
}

/* Truncates the file once the spool is empty. */
static void sio_spool_prepare(SioComponent *component)
{
    SioSpool *spool = (SioSpool *)component;
    if (!spool->has_pages || sio_spool_first_kept(spool) != spool->next)
        return;
    spool->has_pages = false;
    spool->capacity = spool->wanted_capacity;
    if (ftruncate(spool->file, 0) != 0)
        sio_spool_fail(spool, "empty", strerror(errno));
}

static void sio_spool_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioSpool *spool = (SioSpool *)component;
    SIO_KEEP(snapshot, spool->capacity);
    SIO_KEEP(snapshot, spool->next);
    spool->saved_first = sio_spool_first(spool);
    if (spool->is_dirty)
        sio_keep_file(snapshot, spool->file);
    spool->is_dirty = false;
    if (!snapshot->is_restoring)
        return;
    spool->safe_first = spool->saved_first;
    spool->has_pages = true;
    if (spool->capacity - 1 >= INT64_MAX / SIO_PAGE_SIZE)
        sio_get_fail(&snapshot->reader);
}

static void sio_spool_is_safe(SioComponent *component)
{
    ((SioSpool *)component)->safe_first = ((SioSpool *)component)->saved_first;
    sio_spool_prepare(component);
}

static void sio_spool_open(SioComponent *component)
{
    SioSpool *spool = (SioSpool *)component;
    char name[SIO_QUOTE_SIZE * 5];
    uint64_t hash = sio_checksum(0, component->kept_as.start, component->kept_as.size);
    snprintf(name, sizeof name, "spool-%s-%016llx", component->name, (unsigned long long)hash);
    spool->file = component->node->state ? openat(component->node->folder, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                                         : sio_open_temporary();
    if (spool->file < 0)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot make the spool for `%s` in %s: %m", component->name,
                      component->node->state ? "the folder of --state" : "$TMPDIR or /var/tmp");
}

static void sio_spool_close(SioComponent *component)
{
    if (((SioSpool *)component)->file >= 0)
        close(((SioSpool *)component)->file);
}

SIO_API void sio_spool_create(SioSender *sender, int64_t size, bool drops_oldest)
{
    static const SioComponentKind kind = {.role = "spool",
                                          .steps = {[SIO_STEP_OPEN_OUTPUT] = sio_spool_open,
                                                    [SIO_STEP_PREPARE] = sio_spool_prepare,
                                                    [SIO_STEP_SAFE] = SIO_IF(STATE, sio_spool_is_safe),
                                                    [SIO_STEP_CLOSE] = sio_spool_close},
                                          .keep = SIO_IF(STATE, sio_spool_keep)};
    const SioComponent *owner = (SioComponent *)sender;
    SioSpool *spool = sio_node_add_component(owner->node, sizeof *spool, &kind, owner->name, NULL);
    SioSendBuffer *backlog = sio_sender_backlog(sender);
    backlog->overflow = &spool->overflow;
    spool->backlog = backlog;
    spool->file = -1;
    spool->capacity = spool->wanted_capacity = size > SIO_PAGE_SIZE ? (uint64_t)size / SIO_PAGE_SIZE : 1;
    spool->overflow.component.stream = owner->stream;
    spool->overflow.take = sio_spool_take;
    spool->overflow.read = sio_spool_read;
    spool->overflow.drop_above = drops_oldest ? spool->capacity * SIO_PAGE_LOAD : 0;
}
