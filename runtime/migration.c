/* A table of keys is their count, and for each: its bytes, three times, the states of the operators inside in order,
 * and perhaps a mark. */
#include "runtime/migration.h"

#include "runtime/feature.h"
#include "runtime/memory.h"
#include "runtime/schema.h"

#include <stdlib.h>

enum { SIO_TIMES_OF_KEY = 3 };

/* For an old operator. */
typedef struct SioMigration {
    const SioIdentity *old, *new; /* `new` is NULL if the state is only passed over. */
    SioSchema *from, *to;         /* NULL for a streamByKey. */
    struct SioMigration *members, *next;
    SioReader place; /* Of its state in the key in hand. */
} SioMigration;

static bool sio_keeps_state(const SioIdentity *new)
{
    return new &&new->fate == SIO_FATE_KEPT;
}

static SIO_COLD SioMigration *sio_migration_create(const SioIdentity *old, bool *is_sound)
{
    SioMigration *migration = sio_allocate_zeroed(sizeof *migration), **last = &migration->members;
    migration->old = old;
    migration->new = sio_keeps_state(old->partner) ? old->partner : NULL;
    if (strcmp(old->traits[SIO_TRAIT_KIND], "byKey") != 0) {
        *is_sound &= (migration->from = sio_schema_parse(old->traits[SIO_TRAIT_SCHEMA])) != NULL;
        if (migration->new)
            *is_sound &= (migration->to = sio_schema_parse(migration->new->traits[SIO_TRAIT_SCHEMA])) != NULL;
    }
    for (const SioIdentity *member = NULL; (member = sio_next_member(old, member)); last = &(*last)->next)
        *last = sio_migration_create(member, is_sound);
    return migration;
}

static SIO_COLD void sio_migration_destroy(SioMigration *migration)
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

static SIO_COLD void sio_migrate_key(SioMigration *keyed, SioReader *reader, SioWriter *writer)
{
    const char *start = reader->next;
    sio_get_view(reader);
    for (int index = 0; index < SIO_TIMES_OF_KEY; index++)
        sio_get_varint(reader);
    size_t size = (size_t)(reader->next - start);
    for (SioMigration *member = keyed->members; member; member = member->next) {
        member->place = *reader;
        sio_migration_run(member, reader, NULL);
    }
    int64_t promise = *keyed->old->traits[SIO_TRAIT_PROMISE] ? sio_get_int(reader) : INT64_MIN;
    if (!writer)
        return;
    sio_write_literal(writer, start, size);
    for (const SioIdentity *new = NULL; (new = sio_next_member(keyed->new, new));)
        for (SioMigration *member = keyed->members; member; member = member->next)
            if (member->new == new)
                sio_migration_run(member, &member->place, writer);
    if (*keyed->new->traits[SIO_TRAIT_PROMISE])
        sio_put_int(writer, promise);
}

/* With no writer, it only passes over the state. */
static SIO_COLD void sio_migration_run(SioMigration *migration, SioReader *reader, SioWriter *writer)
{
    if (!SIO_HOLDS(keys) || migration->from) {
        sio_schema_convert(migration->from, writer ? migration->to : NULL, reader, writer);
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

SIO_API SIO_COLD bool sio_needs_migration(const SioIdentity *operation)
{
    const SioIdentity *new = operation, *old = new->partner;
    if (*old->traits[SIO_TRAIT_EARLY])
        return false;
    do {
        if (!old || new->partner != old || !sio_keeps_state(new) || !sio_same_trait(old, new, SIO_TRAIT_SCHEMA) ||
            !sio_same_trait(old, new, SIO_TRAIT_PROMISE))
            return true;
        old = old->next;
        new = new->next;
    } while (sio_is_inside(new));
    return sio_is_inside(old);
}

SIO_API SIO_COLD bool sio_migrate(const SioIdentity *operation, SioReader from, SioWriter *to)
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

SIO_API SIO_COLD bool *sio_absent_members(const SioIdentity *operation)
{
    size_t count = 0;
    for (const SioIdentity *member = operation->next; sio_is_inside(member); member = member->next)
        count++;
    bool *absent = sio_allocate_zeroed(count + 1), *next = absent;
    for (const SioIdentity *member = operation->next; sio_is_inside(member); member = member->next)
        *next++ = !sio_keeps_state(member);
    return absent;
}
