/* docs/guarantees.md describes the file, and runtime/state.c reads and writes it on a node. The new links get no
 * sections, and so start from nothing. */
#include "compiler/adapt/move.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/adapt/carry.h"
#include "compiler/adapt/metrics.h"
#include "runtime/state.h"
#include "runtime/store.h"
#include "runtime/text.h"

typedef struct {
    uint64_t shape;
    SioReader bytes;
} Section;

typedef struct {
    Arena *arena;
    const Edition *old, *new;
    Carry carry;
    uint64_t version; /* Of the old checkpoints. Their sections are copied as they are, so the new ones have it too. */
    Table *sections;  /* For each old node: from each name. */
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

static const Section *find_section(const Mover *mover, size_t node, const char *name)
{
    return table_get(&mover->sections[node], name, strlen(name));
}

static const char *node_section(const Mover *mover, const Edition *edition, size_t node)
{
    return arena_format(mover->arena, "node %s", edition->deployment->nodes.items[node].name);
}

static const char *vertex_section(const Mover *mover, const Edition *edition, size_t vertex)
{
    const Operator *op = edition_operator(edition, vertex);
    if (op->kind == OPERATOR_SOURCE || op->kind == OPERATOR_SINK)
        return arena_format(mover->arena, "%s %s", operator_kind_name(op->kind), op->endpoint);
    return arena_format(mover->arena, "operator %s", edition->outline.vertices[vertex].label);
}

static bool read_checkpoint(Mover *mover, size_t node, const char *folder)
{
    const char *path = arena_format(mover->arena, "%s/checkpoint", folder);
    Blob blob = file_read(mover->arena, path);
    if (!blob.bytes)
        return fail(mover, "cannot read %s: %s", path, strerror(errno));
    SioReader file = {.next = blob.bytes, .end = blob.bytes + blob.size};
    uint64_t magic = sio_get_fixed(&file, 4), version = sio_get_fixed(&file, 4), checksum = sio_get_fixed(&file, 8);
    if (magic != SIO_STATE_MAGIC || checksum != sio_checksum(version, file.next, (size_t)(file.end - file.next)))
        return fail(mover, "%s is damaged", path);
    if (version > SIO_STATE_VERSION || (mover->version && version != mover->version))
        return fail(mover, "%s was written by another version of sio", path);
    mover->version = version;
    while (file.next < file.end) {
        SioSlice name = sio_get_view(&file);
        uint64_t shape = sio_get_fixed(&file, 8), size = sio_get_fixed(&file, 8);
        if (sio_get_failed(&file) || size > (uint64_t)(file.end - file.next))
            return fail(mover, "%s is damaged", path);
        Section section = {shape, {.next = file.next, .end = file.next + size}};
        table_put(mover->arena, &mover->sections[node], name.start, (size_t)name.length,
                  arena_copy(mover->arena, &section, sizeof section));
        file.next += size;
    }
    const Section *own = find_section(mover, node, node_section(mover, mover->old, node));
    return (own && own->shape == mover->old->outline.plan_hash) ||
           fail(mover, "%s is of another program, plan or node; give the options that the old nodes were built with",
                path);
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
static const Section *old_state(Mover *mover, size_t vertex)
{
    const char *name = vertex_section(mover, mover->old, vertex);
    const Section *section = find_section(mover, mover->old->deployment->node_of[vertex], name);
    if (!section)
        fail(mover, "the checkpoint of `%s` has nothing for `%s`", edition_node_of(mover->old, vertex), name);
    return section;
}

/* A source that has ended, and by which this new stream may have ended too; or NULL. */
static const Operator *ended_by(Mover *mover, const Operator **known, size_t vertex)
{
    const Vertex *own = &mover->new->deployment->graph->vertices.items[vertex];
    if (own->op->kind == OPERATOR_SOURCE) {
        const Section *section = old_state(mover, mover->carry.origins[vertex].items[0]);
        SioStore store = {.is_restoring = true, .reader = section ? section->bytes : (SioReader){0}};
        sio_keep(&store, 0); /* As sio_keep_input() has it, the mark is first. */
        return sio_keep(&store, 0) ? own->op : NULL;
    }
    const Operator *any = own->inputs.count == 0 ? own->op : NULL;
    bool has_all = true;
    vector_each (input, own->inputs) {
        any = any ? any : known[*input];
        has_all &= known[*input] != NULL;
    }
    return has_all || own->op->kind == OPERATOR_JOIN ? any : NULL;
}

/* A new link would wait for ever for an end that has already passed. */
static bool check_unended(Mover *mover)
{
    const Operator **ends = arena_array(mover->arena, const Operator *, edition_size(mover->new));
    for (size_t vertex = 0; vertex < edition_size(mover->new); vertex++)
        ends[vertex] = ended_by(mover, ends, vertex);
    vector_each (channel, mover->new->channels)
        if (ends[channel->vertex]) {
            const Operator *op = ends[channel->vertex];
            return fail(mover, "`%s` has ended, and the new plan has a link for its stream",
                        op->endpoint ? op->endpoint : operator_name(mover->new->planner->program, op));
        }
    return true;
}

static void put_section(SioWriter *file, const char *name, uint64_t shape, SioWriter *contents)
{
    sio_put_text(file, sio_text_of(name));
    sio_put_fixed(file, shape, 8);
    sio_put_fixed(file, contents->size, 8);
    sio_write_literal(file, contents->start, contents->size);
    sio_writer_release(contents);
}

/* Keys are saved as their count and then one after another, so several replicas' can be put together. */
static void put_vertex(Mover *mover, SioWriter *file, size_t vertex)
{
    IndexList origins = mover->carry.origins[vertex];
    SioWriter contents = {0}, rest = {0};
    uint64_t shape = 0, keys = 0;
    vector_each (origin, origins) {
        const Section *section = old_state(mover, *origin);
        if (!section)
            break;
        SioReader bytes = section->bytes;
        shape = section->shape;
        keys += origins.count > 1 ? sio_get_varint(&bytes) : 0;
        sio_write_text(&rest, sio_text_between(bytes.next, bytes.end));
    }
    if (origins.count > 1)
        sio_put_count(&contents, (int64_t)keys);
    sio_write_literal(&contents, rest.start, rest.size);
    sio_writer_release(&rest);
    put_section(file, vertex_section(mover, mover->new, vertex), shape, &contents);
}

static bool write_safely(Arena *arena, const char *folder, const SioWriter *file)
{
    const char *path = arena_format(arena, "%s/checkpoint", folder);
    return folder_create(arena, folder) && chmod(folder, 0700) == 0 &&
           file_replace(arena, path, (Blob){file->start, file->size}, 0600) && file_sync(path) && file_sync(folder);
}

/* An empty section leaves its part as it starts. The old nodes have reported what they rejected. */
static bool write_checkpoint(Mover *mover, size_t node, const char *folder)
{
    const Edition *new = mover->new;
    SioWriter file = {0};
    sio_put_fixed(&file, mover->version << 32 | SIO_STATE_MAGIC, 8);
    sio_put_fixed(&file, 0, 8);
    put_section(&file, node_section(mover, new, node), new->outline.plan_hash, &(SioWriter){0});
    for (size_t vertex = 0; vertex < edition_size(new); vertex++) {
        if (new->deployment->node_of[vertex] != node)
            continue;
        if (mover->carry.origins[vertex].count > 0)
            put_vertex(mover, &file, vertex);
        else if (new->outline.vertices[vertex].is_kept)
            put_section(&file, vertex_section(mover, new, vertex), new->outline.vertices[vertex].shape,
                        &(SioWriter){0});
    }
    uint64_t checksum =
        sio_checksum(mover->version, file.start + SIO_STATE_HEADER_SIZE, file.size - SIO_STATE_HEADER_SIZE);
    memcpy(file.start + SIO_STATE_HEADER_SIZE - sizeof checksum, &checksum, sizeof checksum);
    if (!mover->failure.problem && !write_safely(mover->arena, folder, &file))
        fail(mover, "cannot write a checkpoint in %s: %s", folder, strerror(errno));
    sio_writer_release(&file);
    return !mover->failure.problem;
}

MoveFailure move_state(const Edition *old, const char *from, const Edition *new, const char *to)
{
    Arena *arena = old->planner->arena;
    Mover mover = {arena, old, new, carry_between(&(Fingerprints){.program = old->planner->program}, old, new),
                   .sections = arena_array(arena, Table, old->deployment->nodes.count)};
    mover.failure = (MoveFailure){mover.carry.obstacle, .is_lasting = true};
    for (size_t node = 0; node < old->deployment->nodes.count && !mover.failure.problem; node++)
        read_checkpoint(&mover, node, arena_format(arena, "%s/%s", from, old->deployment->nodes.items[node].name));
    if (mover.failure.problem || !check_unended(&mover))
        return mover.failure;
    mover.failure.is_lasting = false;
    if (old->channels.count > 0 && !check_drained(&mover, from))
        return mover.failure;
    for (size_t node = 0; node < new->deployment->nodes.count && !mover.failure.problem; node++)
        write_checkpoint(&mover, node, arena_format(arena, "%s/%s", to, new->deployment->nodes.items[node].name));
    return mover.failure;
}
