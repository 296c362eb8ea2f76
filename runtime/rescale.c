/* The replicas start in any order. One that has started has put its old checkpoint aside, so both files are tried. */
#include "runtime/rescale.h"

#include "runtime/checkpoint.h"
#include "runtime/memory.h"
#include "runtime/migration.h"
#include "runtime/report.h"
#include "runtime/store.h"
#include "runtime/text.h"
#include "runtime/upgrade.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* An old replica's checkpoint, judged against this node's streamByKey. */
typedef struct {
    SioWriter path;
    SioCheckpoint checkpoint;
    SioIdentities own;
    const SioIdentity *keyed; /* Among `own`. */
} SioOldReplica;

static SIO_COLD void sio_old_replica_release(SioOldReplica *replica)
{
    sio_writer_release(&replica->path);
    sio_checkpoint_release(&replica->checkpoint);
    sio_identities_release(&replica->own);
    *replica = (SioOldReplica){0};
}

static SIO_COLD void sio_put_replica_path(SioWriter *path, const SioEndpoint *options, SioSlice replica)
{
    const char *name = options->node->name, *parent = sio_option(options, "replicas"), *place = NULL;
    for (const char *next = options->path; (next = strstr(next, name)); next++)
        place = next;
    if (sio_text_equal(replica, sio_text_of(name)))
        sio_write_format(path, "%s", options->path);
    else if (parent || !place)
        sio_write_format(path, "%s%s/%.*s", parent ? parent : options->path, parent ? "" : "/..", (int)replica.length,
                         replica.start);
    else
        sio_write_format(path, "%.*s%.*s%s", (int)(place - options->path), options->path, (int)replica.length,
                         replica.start, place + strlen(name));
}

/* Whether that file has this operator's keys, shared out in another way. */
static SIO_COLD bool sio_old_replica_read(SioOldReplica *replica, const SioPart *part, const char *file)
{
    int folder = open(replica->path.start, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_sound = folder >= 0 && sio_checkpoint_read(&replica->checkpoint, folder, file) == SIO_FILE_SOUND;
    if (folder >= 0)
        close(folder);
    SioWriter description = {0};
    sio_part_put_description(part, &description);
    replica->keyed = sio_identities_add(&replica->own, sio_writer_text(&description), NULL, 0);
    sio_writer_release(&description);
    sio_upgrade_judge(&replica->checkpoint.identities, &replica->own);
    return is_sound && replica->keyed->fate == SIO_FATE_KEPT && sio_upgrade_rescales(replica->keyed);
}

static SIO_COLD bool sio_old_replica_find(SioOldReplica *replica, const SioEndpoint *options, const SioPart *part,
                                          SioSlice name)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        sio_old_replica_release(replica);
        sio_put_replica_path(&replica->path, options, name);
        if (sio_old_replica_read(replica, part, attempt ? SIO_EARLIER_CHECKPOINT : SIO_CHECKPOINT))
            return true;
    }
    return false;
}

/* Why its keys cannot be taken; or NULL. */
static SIO_COLD const char *sio_old_replica_problem(const SioOldReplica *replica, const char *owners)
{
    if (strcmp(replica->keyed->partner->traits[SIO_TRAIT_OWNERS], owners) != 0)
        return "it is from another count of replicas";
    if (!(sio_checkpoint_node(&replica->checkpoint)->flags & SIO_SECTION_IS_LAST))
        return "that node is running, or was killed; stop all the old nodes with SIGTERM";
    for (const SioIdentity *part = replica->checkpoint.identities.first; part; part = part->next)
        if (part->flags & SIO_SECTION_IS_PENDING && sio_identity_has_role(part, "sender "))
            return "it has results that are not yet delivered; run the old nodes until they are";
    return NULL;
}

static SIO_COLD const char *sio_take_share(const SioOldReplica *replica, SioPart *part, SioShare **shares)
{
    SioShare *share = sio_allocate_zeroed(sizeof *share);
    SioReader keys = sio_section_reader(replica->keyed->partner->subject);
    *share = (SioShare){part, {0}, sio_absent_members(replica->keyed), keys.version, *shares};
    *shares = share;
    return sio_migrate(replica->keyed, keys, &share->keys) ? NULL : "it is damaged";
}

static SIO_COLD void sio_take_shares(const SioEndpoint *options, SioPart *part, const char *owners, SioShare **shares)
{
    SioOldReplica replica = {0};
    for (const char *left = owners; *left && !part->node->failure;) {
        SioSlice name = sio_set_take(&left);
        const char *problem = sio_old_replica_find(&replica, options, part, name)
                                  ? sio_old_replica_problem(&replica, owners)
                                  : "they are not there; copy that node's folder of --state to it";
        problem = problem ? problem : sio_take_share(&replica, part, shares);
        if (problem)
            sio_node_fail(part->node, SIO_STATUS_ERROR, "cannot take the keys that `%.*s` had of `%s` from %s: %s",
                          (int)name.length, name.start, part->name, replica.path.start, problem);
    }
    sio_old_replica_release(&replica);
}

/* A replica that is new learns from one that is not that there were others before. */
static SIO_COLD void sio_join_replicas(const SioEndpoint *options, SioIdentity *keyed, SioShare **shares)
{
    SioOldReplica replica = {0};
    bool is_found = false;
    for (const char *owners = keyed->traits[SIO_TRAIT_OWNERS]; *owners && !is_found;) {
        SioSlice name = sio_set_take(&owners);
        is_found = !sio_text_equal(name, sio_text_of(options->node->name)) &&
                   sio_old_replica_find(&replica, options, keyed->subject, name);
    }
    if (is_found) {
        sio_take_shares(options, keyed->subject, replica.keyed->partner->traits[SIO_TRAIT_OWNERS], shares);
        SioIdentity *identity = keyed;
        for (const SioIdentity *judged = replica.keyed; judged; judged = judged->next, identity = identity->next) {
            identity->fate = judged->fate;
            identity->reason = judged->reason;
        }
    }
    sio_old_replica_release(&replica);
}

SIO_API SIO_COLD void sio_rescale(SioNode *node, const SioEndpoint *options, SioIdentities *parts, SioShare **shares)
{
    for (SioIdentity *part = parts->first; part && SIO_HOLDS(keys) && !node->failure; part = part->next) {
        if (!sio_identity_has_role(part, "operator ") || !*part->traits[SIO_TRAIT_OWNERS])
            continue;
        if (!part->partner && *part->traits[SIO_TRAIT_REPLICAS])
            sio_join_replicas(options, part, shares);
        else if (part->partner && part->fate == SIO_FATE_KEPT && sio_upgrade_rescales(part))
            sio_take_shares(options, part->subject, part->partner->traits[SIO_TRAIT_OWNERS], shares);
    }
}

SIO_API bool sio_shares_include(const SioShare *shares, const SioPart *part)
{
    while (shares && shares->part != part)
        shares = shares->next;
    return shares;
}

SIO_API SIO_COLD void sio_shares_release(SioShare **shares)
{
    for (SioShare *share; (share = *shares); free(share)) {
        *shares = share->next;
        sio_writer_release(&share->keys);
        free(share->absent);
    }
}
