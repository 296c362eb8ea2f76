#include "compiler/adapt/stored.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/text.h"
#include "runtime/node/checkpointing.h"

const char *stored_read(Arena *arena, const char *folder, const char *name, SioCheckpoint *checkpoint)
{
    const char *path = arena_format(arena, "%s/%s", folder, name);
    SioFileStatus status = sio_checkpoint_read(checkpoint, AT_FDCWD, path);
    if (status == SIO_FILE_MISSING || status == SIO_FILE_UNREADABLE)
        return arena_format(arena, "cannot read %s: %s", path, strerror(errno));
    return status == SIO_FILE_SOUND ? NULL : arena_format(arena, "%s %s", path, sio_checkpoint_problem(status));
}

/* Its keys have been put together, so they are no longer a list of changes. */
void stored_put(SioWriter *record, SioSlice description, const SioSection *section, uint64_t flags)
{
    size_t start = sio_section_begin(record, description);
    sio_write_text(record, sio_writer_text(&section->state));
    sio_section_end(record, start, section->version, (section->flags & ~(uint64_t)SIO_SECTION_HAS_KEYS) | flags);
}

bool stored_write(const char *folder, SioWriter *record)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    SioRecordFile file = {0};
    bool is_written = sio_record_file_replace(&file, descriptor, record);
    sio_record_file_release(&file);
    close(descriptor);
    return is_written;
}

bool stored_has_file(Arena *arena, const char *folder, const char *name)
{
    return access(arena_format(arena, "%s/%s", folder, name), F_OK) == 0;
}

StringList stored_folders(Arena *arena, const char *folder)
{
    StringList folders = {0};
    struct dirent **entries = NULL;
    int count = stored_has_file(arena, folder, SIO_CHECKPOINT) ? 0 : scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *path = arena_format(arena, "%s/%s", folder, entries[i]->d_name);
        if (entries[i]->d_name[0] != '.' && stored_has_file(arena, path, SIO_CHECKPOINT))
            vector_push(arena, &folders, path);
        free(entries[i]);
    }
    free(entries);
    if (folders.count == 0)
        vector_push(arena, &folders, folder);
    return folders;
}

const char *stored_node_name(const SioCheckpoint *checkpoint)
{
    return sio_checkpoint_node(checkpoint)->traits[SIO_TRAIT_NAME];
}

size_t stored_node(const RunningPlan *running_plan, const SioCheckpoint *checkpoint)
{
    const Deployment *deployment = running_plan->deployment;
    for (size_t node = 0; node < deployment->nodes.count; node++)
        if (deployment->nodes.count == 1 ||
            strcmp(deployment->nodes.items[node].name, stored_node_name(checkpoint)) == 0)
            return node;
    return SIZE_MAX;
}

static void add(SioIdentities *parts, const char *description)
{
    if (description)
        sio_identities_add(parts, sio_text_of(description), NULL, 0);
}

/* A device's name comes from its flags, so it is taken to stay. */
static void list_parts(const RunningPlan *running_plan, size_t node, const SioCheckpoint *checkpoint,
                       SioIdentities *parts)
{
    const SioIdentity *instance = sio_identities_find(&checkpoint->identities, "instance");
    add(parts, running_plan_describe_node(running_plan, node));
    if (instance && running_plan->deployment->nodes.items[node].fleet)
        sio_identities_add(parts, sio_writer_text(&((const SioSection *)instance->subject)->description), NULL, 0);
    for (size_t vertex = 0; vertex < running_plan_size(running_plan); vertex++)
        if (running_plan->deployment->node_of[vertex] == node)
            add(parts, running_plan_describe(running_plan, vertex));
    vector_each (channel, running_plan->outline.channels)
        if (channel->from == node || channel->to == node)
            add(parts, running_plan_describe_channel(running_plan, channel, node));
}

SioUpgrade stored_judge(const RunningPlan *running_plan, size_t node, SioCheckpoint *checkpoint, SioWriter *table)
{
    SioIdentities parts = {0};
    list_parts(running_plan, node, checkpoint, &parts);
    SioUpgrade upgrade = sio_upgrade_judge(&checkpoint->identities, &parts);
    if (table)
        sio_upgrade_table(&checkpoint->identities, &parts, table);
    for (SioIdentity *old = checkpoint->identities.first; old; old = old->next) {
        old->partner = NULL; /* So that it can be judged again. */
        old->fate = SIO_FATE_KEPT;
        old->needs_consent = false;
    }
    sio_identities_release(&parts);
    return upgrade;
}
