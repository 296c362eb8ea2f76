#include "runtime/durable/takeover.h"

#include "runtime/core/text.h"
#include "runtime/node/log.h"
#include "runtime/upgrade/match.h"
#include "runtime/upgrade/migration.h"
#include "runtime/upgrade/upgrade.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

SIO_API void sio_takeover_refuse(SioNode *node, const SioEndpoint *options, SioFileStatus status)
{
    if (status == SIO_FILE_UNREADABLE)
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot keep state in %s: %m", options->label);
    else
        sio_node_fail(node, SIO_STATUS_ERROR,
                      "the checkpoint in %s %s, and was left as it is; %s, or move the folder away to start afresh",
                      options->label, sio_checkpoint_problem(status),
                      status == SIO_FILE_NEWER ? "build this node with that" : "restore a copy");
}

/* Descriptions */

static const char *sio_own_file_name(const SioIdentity *identity)
{
    const char *const *traits = identity->traits;
    return *traits[SIO_TRAIT_KEPT_AS]  ? traits[SIO_TRAIT_KEPT_AS]
           : *traits[SIO_TRAIT_STREAM] ? traits[SIO_TRAIT_STREAM]
                                       : traits[SIO_TRAIT_NAME];
}

static bool sio_is_file_name_taken(const SioIdentities *old, const SioIdentity *new, const char *name)
{
    for (const SioIdentity *other = old->first; other; other = other->next)
        if (other->partner && sio_same_trait(other, new, SIO_TRAIT_ROLE) && strcmp(sio_own_file_name(other), name) == 0)
            return true;
    return false;
}

/* A write-ahead log, a spool or a session at a broker stays with its component, even if that is renamed. */
static void sio_name_files(const SioIdentities *old, const SioIdentity *new, SioComponent *component)
{
    SioWriter *name = &component->kept_as;
    sio_write_format(name, "%s", sio_own_file_name(component->resumes ? new->partner : new));
    while (!component->resumes && sio_is_file_name_taken(old, new, name->start))
        sio_write_format(name, "'");
    if (strcmp(name->start, sio_own_file_name(new)) != 0 && sio_identity_has_role(new, "source spool "))
        sio_put_trait(&component->traits, SIO_TRAIT_KEPT_AS, sio_writer_text(name));
}

static void sio_list_components(SioNode *node, SioIdentities *components)
{
    SioWriter description = {0};
    for (SioComponent *component = node->components; component; component = component->next) {
        description.size = 0;
        if (component->kind->keep) {
            sio_component_put_description(component, &description);
            sio_identities_add(components, sio_writer_text(&description), component, 0);
        }
    }
    sio_writer_release(&description);
}

/* Whether each component has the section in its own place, just as it would write it. */
static bool sio_has_same_sections(const SioCheckpoint *checkpoint, const SioNode *node)
{
    SioWriter description = {0};
    size_t index = 0;
    bool is_same = true;
    for (const SioComponent *component = node->components; component && is_same; component = component->next) {
        if (!component->kind->keep)
            continue;
        description.size = 0;
        sio_component_put_description(component, &description);
        is_same =
            index < checkpoint->count &&
            sio_text_equal(sio_writer_text(&description), sio_writer_text(&checkpoint->sections[index++].description));
    }
    sio_writer_release(&description);
    return is_same && index == checkpoint->count;
}

/* Deciding */

static void sio_print_table(const SioTakeover *takeover)
{
    SioWriter table = {0};
    sio_upgrade_table(&takeover->checkpoint.identities, &takeover->components, &table);
    fwrite(table.start, 1, table.size, stderr);
    sio_writer_release(&table);
}

static void sio_ask_consent(SioTakeover *takeover, SioNode *node, const SioEndpoint *options, SioUpgrade upgrade)
{
    if (upgrade.is_blocked && !node->drops_undelivered)
        sio_node_fail(node, SIO_STATUS_ERROR,
                      "this program would lose events that the checkpoint in %s has yet to deliver, so that was left "
                      "as it is; run the old program until they have gone, or add ?adopt=true&undelivered=drop to "
                      "--state",
                      options->label);
    else if (sio_option_switch(options, "adopt") != 1)
        sio_node_fail(node, SIO_STATUS_ERROR,
                      "the checkpoint in %s is of another program, plan or node, and was left as it is; add "
                      "?adopt=true to --state to do as this table says",
                      options->label);
    else
        sio_node_warn(node, "the checkpoint in %s is of another program, and is adopted as this table says",
                      options->label);
    sio_print_table(takeover);
}

static void sio_tell_component(const SioTakeover *takeover, const SioIdentity *new)
{
    SioComponent *component = new->subject;
    const SioIdentity *old = new->partner;
    bool is_link = sio_identity_has_role(new, "sender receiver ");
    component->resumes = old && (new->fate == SIO_FATE_KEPT || is_link);
    component->is_reshaped = component->resumes && sio_identity_has_role(new, "sink ") && sio_upgrade_reshapes(new);
    if (old && strcmp(new->traits[SIO_TRAIT_KIND], "split") == 0 && !sio_same_trait(old, new, SIO_TRAIT_REPLICAS))
        component->node->is_rescaled = true;
    sio_name_files(&takeover->checkpoint.identities, new, component);
}

SIO_API void sio_takeover_begin(SioTakeover *takeover, SioNode *node, const SioEndpoint *options)
{
    SioCheckpoint *checkpoint = &takeover->checkpoint;
    SioFileStatus status = sio_checkpoint_read(checkpoint, node->folder, SIO_CHECKPOINT);
    if (status != SIO_FILE_SOUND && status != SIO_FILE_MISSING) {
        sio_takeover_refuse(node, options, status);
        return;
    }
    sio_list_components(node, &takeover->components);
    SioUpgrade upgrade = sio_upgrade_judge(&checkpoint->identities, &takeover->components);
    if (sio_option_switch(options, "adopt") == 1 && (!upgrade.is_blocked || node->drops_undelivered))
        sio_rescale(node, options, &takeover->components, &takeover->shares);
    if (status == SIO_FILE_SOUND && upgrade.needs_consent && !node->failure)
        sio_ask_consent(takeover, node, options, upgrade);
    for (const SioIdentity *new = takeover->components.first; new; new = new->next)
        if (!new->owner)
            sio_tell_component(takeover, new);
    uint64_t flags = status == SIO_FILE_SOUND ? sio_checkpoint_node(checkpoint)->flags : 0;
    takeover->is_upgrade = status == SIO_FILE_SOUND && !(flags & SIO_SECTION_IS_ROLLED_BACK) &&
                           (upgrade.needs_consent || checkpoint->file.version < SIO_STATE_VERSION ||
                            !sio_is_same_plan(&checkpoint->identities, &takeover->components));
    takeover->needs_rewrite =
        takeover->is_upgrade || flags & SIO_SECTION_IS_EDITED || !sio_has_same_sections(checkpoint, node);
    node->is_rolled_back = flags & SIO_SECTION_IS_ROLLED_BACK;
    node->has_past = status == SIO_FILE_SOUND;
}

/* Restoring */

static bool sio_restore_from(SioComponent *component, SioSnapshot *snapshot, SioReader state)
{
    snapshot->reader = state;
    if (state.next == state.end) /* `sio move` leaves some components as they start. */
        return true;
    component->kind->keep(component, snapshot);
    return !sio_get_failed(&snapshot->reader) && snapshot->reader.next == snapshot->reader.end;
}

static bool sio_restore_operator(const SioIdentity *new, SioSnapshot *snapshot, SioReader state)
{
    SioWriter migrated = {0};
    bool *absent = sio_absent_members(new), is_sound = true;
    if (state.next < state.end && sio_needs_migration(new)) {
        is_sound = sio_migrate(new, state, &migrated);
        state = sio_reader_of(&migrated, 0);
    }
    state.absent = absent;
    is_sound = is_sound && sio_restore_from(new->subject, snapshot, state);
    free(absent);
    sio_writer_release(&migrated);
    return is_sound;
}

static bool sio_restore_component(const SioTakeover *takeover, const SioIdentity *new, SioSnapshot *snapshot)
{
    SioComponent *component = new->subject;
    if (!component->resumes || sio_partitions_include(takeover->shares, component))
        return true;
    SioReader state = sio_section_reader(new->partner->subject);
    return sio_identity_has_role(new, "operator ") ? sio_restore_operator(new, snapshot, state)
                                                   : sio_restore_from(component, snapshot, state);
}

SIO_API bool sio_takeover_restore(SioTakeover *takeover, SioNode *node, SioSnapshot *snapshot)
{
    bool is_sound = true;
    snapshot->is_restoring = true;
    for (const SioIdentity *new = takeover->components.first; new &&is_sound && !node->failure; new = new->next)
        is_sound = new->owner || sio_restore_component(takeover, new, snapshot);
    for (const SioKeyPartition *share = takeover->shares; SIO_HOLDS(keyed_state) && share && is_sound && !node->failure;
         share = share->next) {
        SioReader keys = sio_reader_of(&share->keys, 0);
        keys.version = share->version;
        keys.absent = share->absent;
        is_sound = sio_restore_from(share->component, snapshot, keys);
        takeover->needs_rewrite = node->has_taken_keys = true;
    }
    sio_partitions_release(&takeover->shares);
    snapshot->is_restoring = false;
    sio_identities_release(&takeover->components);
    sio_checkpoint_release_sections(&takeover->checkpoint);
    return is_sound;
}

SIO_API void sio_takeover_release(SioTakeover *takeover)
{
    sio_partitions_release(&takeover->shares);
    sio_identities_release(&takeover->components);
    sio_checkpoint_release(&takeover->checkpoint);
}
