/* A table of keys is their count, and for each: its bytes, three times, the states of the operators inside in order,
 * and perhaps a watermark. */
#include "runtime/upgrade/migration.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/posix/host.h"
#include "runtime/upgrade/schema.h"

#include <stdlib.h>

/* For an old operator. */
typedef struct SioMigration {
    const SioIdentity *old, *new; /* `new` is NULL if the state is only passed over. */
    SioSchema *from, *to;         /* NULL for a streamByKey. */
    struct SioMigration *members, *next;
    int64_t shift;    /* Of the end of its wait for a value. */
    int64_t earliest; /* The least of 0, that and those of its members. */
    SioReader place;  /* Of its state in the current key. */
} SioMigration;

static bool sio_keeps_state(const SioIdentity *new)
{
    return new &&new->fate == SIO_FATE_KEPT;
}

static int64_t sio_span_change(const SioIdentity *old, const SioIdentity *new)
{
    int64_t before, after;
    bool have_spans = new &&sio_text_to_int(sio_text_of(old->traits[SIO_TRAIT_SPAN]), &before) &&
                      sio_text_to_int(sio_text_of(new->traits[SIO_TRAIT_SPAN]), &after) && (before | after) >= 0;
    return have_spans ? after - before : 0;
}

/* The end of time stays where it is. */
static int64_t sio_shift_time(int64_t time, int64_t shift)
{
    return time == INT64_MAX ? time : sio_saturating_add(time, shift);
}

static SioMigration *sio_migration_create(const SioIdentity *old, bool *is_sound)
{
    SioMigration *migration = sio_allocate_zeroed(sizeof *migration), **last = &migration->members;
    migration->old = old;
    migration->new = sio_keeps_state(old->partner) ? old->partner : NULL;
    migration->shift = sio_span_change(old, migration->new);
    migration->earliest = sio_int_least(migration->shift, 0);
    if (strcmp(old->traits[SIO_TRAIT_KIND], "byKey") != 0) {
        *is_sound &= (migration->from = sio_schema_parse(old->traits[SIO_TRAIT_SCHEMA])) != NULL;
        if (migration->new)
            *is_sound &= (migration->to = sio_schema_parse(migration->new->traits[SIO_TRAIT_SCHEMA])) != NULL;
    }
    for (const SioIdentity *member = NULL; (member = sio_next_member(old, member)); last = &(*last)->next) {
        *last = sio_migration_create(member, is_sound);
        migration->earliest = sio_int_least(migration->earliest, (*last)->earliest);
    }
    return migration;
}

static void sio_migration_destroy(SioMigration *migration)
{
    for (SioMigration *next; migration; migration = next) {
        next = migration->next;
        sio_migration_destroy(migration->members);
        free(migration->from);
        free(migration->to);
        free(migration);
    }
}

static void sio_migration_run(SioMigration *migration, SioReader *reader, SioWriter *writer);

static void sio_migrate_key(SioMigration *keyed, SioReader *reader, SioWriter *writer)
{
    SioSlice key = sio_get_view(reader);
    int64_t deadline = (int64_t)sio_get_varint(reader) ^ INT64_MAX, hold = (int64_t)sio_get_varint(reader) ^ INT64_MAX,
            expiry = (int64_t)sio_get_varint(reader) ^ INT64_MAX;
    for (SioMigration *member = keyed->members; member; member = member->next) {
        member->place = *reader;
        sio_migration_run(member, reader, NULL);
    }
    int64_t promise = *keyed->old->traits[SIO_TRAIT_PROMISE] ? sio_get_int(reader) : INT64_MIN;
    if (!writer)
        return;
    sio_put_text(writer, key);
    sio_put_count(writer, sio_shift_time(deadline, keyed->earliest) ^ INT64_MAX); /* One that is early does no harm. */
    sio_put_count(writer, hold ^ INT64_MAX);
    sio_put_count(writer, sio_shift_time(expiry, keyed->shift) ^ INT64_MAX);
    for (const SioIdentity *new = NULL; (new = sio_next_member(keyed->new, new));)
        for (SioMigration *member = keyed->members; member; member = member->next)
            if (member->new == new)
                sio_migration_run(member, &member->place, writer);
    if (*keyed->new->traits[SIO_TRAIT_PROMISE])
        sio_put_int(writer, promise);
}

/* The state of a timeout is a Maybe of its deadline and a value, perhaps after the values that wait their turn. */
static void sio_shift_timeout(const SioMigration *timeout, SioWriter *writer, size_t start)
{
    SioWriter state = {0};
    sio_write_literal(&state, writer->start + start, writer->size - start);
    SioReader reader = sio_reader_of(&state, 0);
    const SioSchema *type = timeout->to->type;
    if (type->kind == SIO_SCHEMA_TUPLE && type->first)
        sio_schema_convert(type->first, NULL, &reader, NULL);
    if (sio_get_tag(&reader, 2) == 1) {
        writer->size = start + (size_t)(reader.next - state.start);
        sio_put_int(writer, sio_shift_time(sio_get_int(&reader), timeout->shift));
        sio_write_text(writer, sio_text_between(reader.next, reader.end));
    }
    sio_writer_release(&state);
}

/* With no writer, it only passes over the state. */
static void sio_migration_run(SioMigration *migration, SioReader *reader, SioWriter *writer)
{
    if (!SIO_HOLDS(keyed_state) || migration->from) {
        size_t start = writer ? writer->size : 0;
        sio_schema_convert(migration->from, writer ? migration->to : NULL, reader, writer);
        if (writer && migration->shift && !sio_get_failed(reader))
            sio_shift_timeout(migration, writer, start);
        return;
    }
    int64_t count = sio_get_count(reader, 1);
    if (writer)
        sio_put_count(writer, count);
    for (; count > 0 && !sio_get_failed(reader); count--)
        sio_migrate_key(migration, reader, writer);
}

static bool sio_is_inside(const SioIdentity *identity)
{
    return identity && identity->owner;
}

SIO_API bool sio_needs_migration(const SioIdentity *operation)
{
    const SioIdentity *new = operation, *old = new->partner;
    if (*old->traits[SIO_TRAIT_EARLY])
        return false;
    do {
        if (!old || new->partner != old || !sio_keeps_state(new) || !sio_same_trait(old, new, SIO_TRAIT_SCHEMA) ||
            !sio_same_trait(old, new, SIO_TRAIT_PROMISE) || sio_span_change(old, new))
            return true;
        old = old->next;
        new = new->next;
    } while (sio_is_inside(new));
    return sio_is_inside(old);
}

SIO_API bool sio_migrate(const SioIdentity *operation, SioReader from, SioWriter *to)
{
    if (!sio_needs_migration(operation)) {
        sio_write_literal(to, from.next, (size_t)(from.end - from.next));
        return true;
    }
    bool is_sound = true;
    SioMigration *migration = sio_migration_create(operation->partner, &is_sound);
    if (is_sound)
        sio_migration_run(migration, &from, to);
    sio_migration_destroy(migration);
    return is_sound && !sio_get_failed(&from) && from.next == from.end;
}

SIO_API bool *sio_absent_members(const SioIdentity *operation)
{
    size_t count = 0;
    for (const SioIdentity *member = operation->next; sio_is_inside(member); member = member->next)
        count++;
    bool *absent = sio_allocate_zeroed(count + 1), *next = absent;
    for (const SioIdentity *member = operation->next; sio_is_inside(member); member = member->next)
        *next++ = !sio_keeps_state(member);
    return absent;
}
