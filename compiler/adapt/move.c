/* The new links get no sections, and so start from nothing. */
#include "compiler/adapt/move.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/adapt/carry.h"
#include "compiler/adapt/metrics.h"
#include "compiler/adapt/stored.h"
#include "runtime/core/text.h"
#include "runtime/node/checkpointing.h"
#include "runtime/upgrade/match.h"

typedef struct {
    Arena *arena;
    const RunningPlan *old, *new;
    Carry carry;
    SioCheckpoint *checkpoints; /* Of each old node. */
    MoveFailure failure;
} Mover;

/* Keeps the first, and gives false. */
static PRINTF_LIKE(2) bool fail(Mover *mover, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!mover->failure.problem)
        mover->failure.problem = arena_vformat(mover->arena, format, arguments);
    va_end(arguments);
    return false;
}

static bool read_checkpoint(Mover *mover, size_t node, const char *folder)
{
    const char *problem = stored_read(mover->arena, folder, SIO_CHECKPOINT, &mover->checkpoints[node]);
    if (problem)
        return fail(mover, "%s", problem);
    SioIdentities own = {0};
    sio_identities_add(&own, sio_text_of(running_plan_describe_node(mover->old, node)), NULL, 0);
    bool is_same = sio_is_same_plan(&mover->checkpoints[node].identities, &own);
    sio_identities_release(&own);
    return is_same || fail(mover,
                           "%s/" SIO_CHECKPOINT
                           " is of another program, plan or node; give the options that the old nodes were built with",
                           folder);
}

static bool check_drained(Mover *mover, const char *from)
{
    const Deployment *deployment = mover->old->deployment;
    const char **pages = arena_array(mover->arena, const char *, deployment->nodes.count);
    for (size_t node = 0; node < deployment->nodes.count; node++) {
        const char *name = deployment->nodes.items[node].name;
        if (!(pages[node] = file_read(mover->arena, arena_format(mover->arena, "%s/%s/drained", from, name)).bytes))
            return fail(mover, "`%s` was not held with SIGUSR1 when it stopped, so its links may not be empty", name);
    }
    Sample sample;
    size_t stranger;
    if (!sample_read(mover->arena, mover->old, pages, &sample, &stranger))
        return fail(mover, "%s/%s/drained is damaged", from, deployment->nodes.items[stranger].name);
    const Channel *channel = sample.undelivered;
    return !channel || fail(mover, "events were still on their way from `%s` to `%s`",
                            deployment->nodes.items[channel->from].name, deployment->nodes.items[channel->to].name);
}

/* NULL after a failure. */
static const SioSection *old_state(Mover *mover, size_t vertex)
{
    const Operator *op = running_plan_operator(mover->old, vertex);
    const char *role = op->endpoint ? operator_kind_name(op->kind) : "operator",
               *name = op->endpoint ? op->endpoint : mover->old->outline.vertices[vertex].label;
    const SioCheckpoint *checkpoint = &mover->checkpoints[mover->old->deployment->node_of[vertex]];
    for (const SioIdentity *part = checkpoint->identities.first; part; part = part->next)
        if (!part->owner && strcmp(part->traits[SIO_TRAIT_ROLE], role) == 0 &&
            strcmp(part->traits[SIO_TRAIT_NAME], name) == 0)
            return part->subject;
    fail(mover, "the checkpoint of `%s` has nothing for `%s %s`", running_plan_node_of(mover->old, vertex), role, name);
    return NULL;
}

/* A source that has ended, and by which this new stream may have ended too; or NULL. */
static const Operator *ended_by(Mover *mover, const Operator **known, size_t vertex)
{
    const Vertex *own = &mover->new->deployment->graph->vertices.items[vertex];
    if (own->op->kind == OPERATOR_SOURCE) {
        const SioSection *section = old_state(mover, mover->carry.origins[vertex].items[0]);
        SioSnapshot store = {.is_restoring = true, .reader = section ? sio_section_reader(section) : (SioReader){0}};
        sio_keep(&store, 0); /* As sio_keep_input() has it, the watermark is first. */
        return sio_keep(&store, 0) ? own->op : NULL;
    }
    const Operator *any = own->inputs.count == 0 ? own->op : NULL;
    bool has_all = true;
    vector_each (input, own->inputs) {
        any = any ? any : known[*input];
        has_all &= known[*input] != NULL;
    }
    return has_all || operator_info(own->op)->times == TIMES_ZIPPED ? any : NULL;
}

/* A new link would wait for ever for an end that has already passed. */
static bool check_unended(Mover *mover)
{
    const Operator **ends = arena_array(mover->arena, const Operator *, running_plan_size(mover->new));
    for (size_t vertex = 0; vertex < running_plan_size(mover->new); vertex++)
        ends[vertex] = ended_by(mover, ends, vertex);
    vector_each (channel, mover->new->outline.channels)
        if (ends[channel->vertex]) {
            const Operator *op = ends[channel->vertex];
            return fail(mover, "`%s` has ended, and the new plan has a link for its stream",
                        op->endpoint ? op->endpoint : operator_name(mover->new->planner->program, op));
        }
    return true;
}

/* Keys are saved as their count and then one after another, so several replicas' can be put together. An empty section
 * leaves its part as it starts. */
static void put_vertex(Mover *mover, SioWriter *record, size_t vertex)
{
    IndexList origins = mover->carry.origins[vertex];
    SioSection moved = {.version = SIO_STATE_VERSION};
    SioSlice description = sio_text_of(running_plan_describe(mover->new, vertex));
    SioWriter rest = {0};
    uint64_t keys = 0;
    vector_each (origin, origins) {
        const SioSection *section = old_state(mover, *origin);
        if (!section)
            break;
        SioReader bytes = sio_section_reader(section);
        moved.version = section->version;
        description =
            running_plan_operator(mover->new, vertex)->endpoint ? sio_writer_text(&section->description) : description;
        keys += origins.count > 1 ? sio_get_varint(&bytes) : 0;
        sio_write_text(&rest, sio_text_between(bytes.next, bytes.end));
    }
    if (origins.count > 1)
        sio_put_count(&moved.state, (int64_t)keys);
    sio_write_text(&moved.state, sio_writer_text(&rest));
    stored_put(record, description, &moved, 0);
    sio_writer_release(&rest);
    sio_writer_release(&moved.state);
}

/* The old nodes have reported what they rejected. */
static void write_checkpoint(Mover *mover, size_t node, const char *folder)
{
    const RunningPlan *new = mover->new;
    SioWriter record = {0};
    stored_put(&record, sio_text_of(running_plan_describe_node(new, node)), &(SioSection){.version = SIO_STATE_VERSION},
               SIO_SECTION_IS_EDITED);
    for (size_t vertex = 0; vertex < running_plan_size(new); vertex++)
        if (new->deployment->node_of[vertex] == node &&
            (mover->carry.origins[vertex].count > 0 || new->outline.vertices[vertex].is_kept))
            put_vertex(mover, &record, vertex);
    if (!mover->failure.problem &&
        !(folder_create(mover->arena, folder) && chmod(folder, 0700) == 0 && stored_write(folder, &record)))
        fail(mover, "cannot write a checkpoint in %s: %s", folder, strerror(errno));
    sio_writer_release(&record);
}

static void move_all(Mover *mover, const char *from, const char *to)
{
    const Deployment *old = mover->old->deployment, *new = mover->new->deployment;
    for (size_t node = 0; node < old->nodes.count && !mover->failure.problem; node++)
        read_checkpoint(mover, node, arena_format(mover->arena, "%s/%s", from, old->nodes.items[node].name));
    if (mover->failure.problem || !check_unended(mover))
        return;
    mover->failure.is_lasting = false;
    if (mover->old->outline.channels.count > 0 && !check_drained(mover, from))
        return;
    for (size_t node = 0; node < new->nodes.count && !mover->failure.problem; node++)
        write_checkpoint(mover, node, arena_format(mover->arena, "%s/%s", to, new->nodes.items[node].name));
}

MoveFailure move_state(const RunningPlan *old, const char *from, const RunningPlan *new, const char *to)
{
    Arena *arena = old->planner->arena;
    Mover mover = {arena, old, new, carry_between(&(Fingerprints){.program = old->planner->program}, old, new),
                   .checkpoints = arena_array(arena, SioCheckpoint, old->deployment->nodes.count)};
    mover.failure = (MoveFailure){mover.carry.obstacle, .is_lasting = true};
    move_all(&mover, from, to);
    for (size_t node = 0; node < old->deployment->nodes.count; node++)
        sio_checkpoint_release(&mover.checkpoints[node]);
    return mover.failure;
}
