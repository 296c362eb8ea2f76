/* The replicas start in any order. One that has started has put its old checkpoint aside, so both files are tried. */
#include "runtime/durable/rescale.h"

#include "runtime/core/text.h"
#include "runtime/durable/checkpoint.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"
#include "runtime/upgrade/migration.h"
#include "runtime/upgrade/upgrade.h"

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

static void sio_old_replica_release(SioOldReplica *replica)
{
    sio_writer_release(&replica->path);
    sio_checkpoint_release(&replica->checkpoint);
    sio_identities_release(&replica->own);
    *replica = (SioOldReplica){0};
}

static void sio_put_replica_path(SioWriter *path, const SioEndpoint *options, SioSlice replica)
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
static bool sio_old_replica_read(SioOldReplica *replica, const SioComponent *component, const char *file)
{
    int folder = open(replica->path.start, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_sound = folder >= 0 && sio_checkpoint_read(&replica->checkpoint, folder, file) == SIO_FILE_SOUND;
    if (folder >= 0)
        close(folder);
    SioWriter description = {0};
    sio_component_put_description(component, &description);
    replica->keyed = sio_identities_add(&replica->own, sio_writer_text(&description), NULL, 0);
    sio_writer_release(&description);
    sio_upgrade_judge(&replica->checkpoint.identities, &replica->own);
    return is_sound && replica->keyed->fate == SIO_FATE_KEPT && sio_upgrade_rescales(replica->keyed);
}

static bool sio_old_replica_find(SioOldReplica *replica, const SioEndpoint *options, const SioComponent *component,
                                 SioSlice name)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        sio_old_replica_release(replica);
        sio_put_replica_path(&replica->path, options, name);
        if (sio_old_replica_read(replica, component, attempt ? SIO_EARLIER_CHECKPOINT : SIO_CHECKPOINT))
            return true;
    }
    return false;
}

/* Why its keys cannot be taken; or NULL. */
static const char *sio_old_replica_problem(const SioOldReplica *replica, const char *owners)
{
    if (strcmp(replica->keyed->partner->traits[SIO_TRAIT_OWNERS], owners) != 0)
        return "it is from another count of replicas";
    if (!(sio_checkpoint_node(&replica->checkpoint)->flags & SIO_SECTION_IS_LAST))
        return "that node is running, or was killed; stop all the old nodes with SIGTERM";
    for (const SioIdentity *component = replica->checkpoint.identities.first; component; component = component->next)
        if (component->flags & SIO_SECTION_IS_PENDING && sio_identity_has_role(component, "sender "))
            return "it has results that are not yet delivered; run the old nodes until they are";
    return NULL;
}

static const char *sio_take_partition(const SioOldReplica *replica, SioComponent *component, SioKeyPartition **shares)
{
    SioKeyPartition *share = sio_allocate_zeroed(sizeof *share);
    SioReader keys = sio_section_reader(replica->keyed->partner->subject);
    *share = (SioKeyPartition){component, {0}, sio_absent_members(replica->keyed), keys.version, *shares};
    *shares = share;
    return sio_migrate(replica->keyed, keys, &share->keys) ? NULL : "it is damaged";
}

static void sio_take_partitions(const SioEndpoint *options, SioComponent *component, const char *owners,
                                SioKeyPartition **shares)
{
    SioOldReplica replica = {0};
    for (const char *left = owners; *left && !component->node->failure;) {
        SioSlice name = sio_set_take(&left);
        const char *problem = sio_old_replica_find(&replica, options, component, name)
                                  ? sio_old_replica_problem(&replica, owners)
                                  : "they are not there; copy that node's folder of --state to it";
        problem = problem ? problem : sio_take_partition(&replica, component, shares);
        if (problem)
            sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot take the keys that `%.*s` had of `%s` from %s: %s",
                          (int)name.length, name.start, component->name, replica.path.start, problem);
    }
    sio_old_replica_release(&replica);
}

/* A new replica has no checkpoint, so it learns of the earlier replicas from the checkpoint of one that remains. */
static void sio_join_replicas(const SioEndpoint *options, SioIdentity *keyed, SioKeyPartition **shares)
{
    SioOldReplica replica = {0};
    bool is_found = false;
    for (const char *owners = keyed->traits[SIO_TRAIT_OWNERS]; *owners && !is_found;) {
        SioSlice name = sio_set_take(&owners);
        is_found = !sio_text_equal(name, sio_text_of(options->node->name)) &&
                   sio_old_replica_find(&replica, options, keyed->subject, name);
    }
    if (is_found) {
        sio_take_partitions(options, keyed->subject, replica.keyed->partner->traits[SIO_TRAIT_OWNERS], shares);
        SioIdentity *identity = keyed;
        for (const SioIdentity *judged = replica.keyed; judged; judged = judged->next, identity = identity->next) {
            identity->fate = judged->fate;
            identity->reason = judged->reason;
        }
    }
    sio_old_replica_release(&replica);
}

SIO_API void sio_rescale(SioNode *node, const SioEndpoint *options, SioIdentities *components, SioKeyPartition **shares)
{
    for (SioIdentity *component = components->first; component && SIO_HOLDS(keyed_state) && !node->failure;
         component = component->next) {
        if (!sio_identity_has_role(component, "operator ") || !*component->traits[SIO_TRAIT_OWNERS])
            continue;
        if (!component->partner && *component->traits[SIO_TRAIT_REPLICAS])
            sio_join_replicas(options, component, shares);
        else if (component->partner && component->fate == SIO_FATE_KEPT && sio_upgrade_rescales(component))
            sio_take_partitions(options, component->subject, component->partner->traits[SIO_TRAIT_OWNERS], shares);
    }
}

SIO_API bool sio_partitions_include(const SioKeyPartition *shares, const SioComponent *component)
{
    while (shares && shares->component != component)
        shares = shares->next;
    return shares;
}

SIO_API void sio_partitions_release(SioKeyPartition **shares)
{
    for (SioKeyPartition *share; (share = *shares); free(share)) {
        *shares = share->next;
        sio_writer_release(&share->keys);
        free(share->absent);
    }
}
