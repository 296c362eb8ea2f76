/* Other nodes still expect the events that have not been delivered, so those are not rolled back. Nor is a sender that
 * would not produce its events again, or whose spool has moved on. */
#include "compiler/adapt/rollback.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "compiler/adapt/stored.h"
#include "runtime/core/text.h"
#include "runtime/node/checkpointing.h"
#include "runtime/upgrade/match.h"

typedef struct {
    Arena *arena;
    SioCheckpoint earlier, present;
    bool keeps_senders;
    Rollback result;
} Roller;

static void put_part(SioWriter *record, const SioIdentity *part, uint64_t flags)
{
    const SioSection *section = part->subject;
    stored_put(record, sio_writer_text(&section->description), section, flags);
}

static bool stays(const Roller *roller, const SioIdentity *present)
{
    return sio_identity_has_role(present, "sender spool ")
               ? roller->keeps_senders
               : sio_identity_has_role(present, "sink ") && present->flags & SIO_SECTION_IS_PENDING;
}

static void make_record(const Roller *roller, SioWriter *record)
{
    for (const SioIdentity *part = roller->earlier.identities.first; part; part = part->next) {
        bool is_replaced = sio_identity_has_role(part, "sender spool ") ? roller->keeps_senders
                                                                        : part->partner && stays(roller, part->partner);
        if (!part->owner && !is_replaced)
            put_part(record, part,
                     sio_identity_has_role(part, "node ") ? SIO_SECTION_IS_EDITED | SIO_SECTION_IS_ROLLED_BACK : 0);
    }
    for (const SioIdentity *part = roller->present.identities.first; part; part = part->next)
        if (stays(roller, part))
            put_part(record, part, 0);
}

static bool is_unchanged(const SioIdentity *part)
{
    const SioSection *own = part->subject, *other = part->partner ? part->partner->subject : NULL;
    return other && sio_text_equal(sio_writer_text(&own->state), sio_writer_text(&other->state));
}

static const char *loss_of(const Roller *roller, const SioIdentity *part)
{
    const char *name = part->traits[SIO_TRAIT_NAME];
    if (part->owner || is_unchanged(part))
        return NULL;
    if (sio_identity_has_role(part, "operator "))
        return arena_format(roller->arena, part->partner ? "what `%s` has taken in since" : "all the state of `%s`",
                            name);
    if (sio_identity_has_role(part, "source "))
        return arena_format(roller->arena,
                            "how far `%s` has been read since: a file or Kafka gives those rows again, and any other "
                            "source cannot",
                            name);
    if (sio_identity_has_role(part, "receiver fleet "))
        return arena_format(roller->arena, "what `%s` has sent since, which a live sender does not send again", name);
    if (sio_identity_has_role(part, "sink "))
        return arena_format(roller->arena,
                            "what `%s` has written since: those rows stay, so any that are made again may be repeated",
                            name);
    return NULL;
}

static const char *time_of(Arena *arena, const char *path)
{
    struct stat status = {0};
    struct tm parts;
    char text[32];
    stat(path, &status);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&status.st_mtime, &parts));
    return arena_string(arena, text, strlen(text));
}

static void list_losses(Roller *roller, const char *folder)
{
    Arena *arena = roller->arena;
    vector_push(arena, &roller->result.losses,
                arena_format(arena, "the upgrade of %s",
                             time_of(arena, arena_format(arena, "%s/" SIO_EARLIER_CHECKPOINT, folder))));
    for (const SioIdentity *part = roller->present.identities.first; part; part = part->next)
        if (loss_of(roller, part))
            vector_push(arena, &roller->result.losses, loss_of(roller, part));
}

/* It is a last resort, so it goes on without a present checkpoint that is damaged. */
static const char *roll_back(Roller *roller, const char *folder)
{
    Arena *arena = roller->arena;
    if (access(arena_format(arena, "%s/" SIO_EARLIER_CHECKPOINT, folder), F_OK) != 0 && errno == ENOENT)
        return arena_format(arena, "%s has had no upgrade, so there is nothing to go back to", folder);
    const char *problem = stored_read(arena, folder, SIO_EARLIER_CHECKPOINT, &roller->earlier);
    if (problem)
        return problem;
    if ((problem = stored_read(arena, folder, SIO_CHECKPOINT, &roller->present))) {
        sio_checkpoint_release_sections(&roller->present);
        vector_push(arena, &roller->result.losses, arena_format(arena, "all that came after it, since %s", problem));
    } else {
        roller->keeps_senders = sio_checkpoint_node(&roller->present)->flags & SIO_SECTION_IS_LIVE ||
                                sio_identities_find(&roller->present.identities, "spool");
    }
    sio_match(&roller->earlier.identities, &roller->present.identities);
    list_losses(roller, folder);
    SioWriter record = {0};
    make_record(roller, &record);
    problem =
        stored_write(folder, &record) ? NULL : arena_format(arena, "cannot write in %s: %s", folder, strerror(errno));
    sio_writer_release(&record);
    return problem;
}

Rollback rollback_folder(Arena *arena, const char *folder)
{
    Roller roller = {.arena = arena};
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) != 0)
        roller.result.problem =
            arena_format(arena, "cannot roll %s back: %s", folder,
                         errno == EWOULDBLOCK ? "a node is using it; stop that first" : strerror(errno));
    else
        roller.result.problem = roll_back(&roller, folder);
    if (lock >= 0)
        close(lock);
    sio_checkpoint_release(&roller.earlier);
    sio_checkpoint_release(&roller.present);
    return roller.result;
}
