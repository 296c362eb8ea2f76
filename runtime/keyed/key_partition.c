#include "runtime/keyed/key_partition.h"

#include "runtime/core/checksum.h"

/* A key's last byte varies most, and is the top of a word. So the sum is mixed again, and its top half is taken. */
static int64_t sio_key_partition_hash_of(const char *bytes, size_t size)
{
    return (int64_t)(sio_checksum(0, bytes, size) * UINT64_C(0xD6E8FEB86659FD93) >> 32);
}

SIO_API int64_t sio_key_partition_hash(SioWriter *key)
{
    int64_t hash = sio_key_partition_hash_of(key->start, key->size);
    sio_writer_release(key);
    sio_free(key->instance, key, sizeof *key);
    return hash;
}

SIO_API SioSlice sio_key_partition_key(SioKeys *keys, const void *state)
{
    const SioReader *key = sio_keys_reader(keys, state);
    return sio_slice_from_bytes(keys->table.instance, key->next, (size_t)(key->end - key->next));
}

SIO_API SIO_COLD void sio_key_partition_keep(SioKeys *keys, int64_t replica, int64_t count)
{
    size_t place = 0;
    for (SioKey *key; (key = sio_key_table_next(&keys->table, &place));)
        if (sio_key_partition_hash_of(sio_key_bytes(&keys->table, key), key->size) % count != replica)
            sio_keys_review(keys, key + 1, INT64_MAX, INT64_MAX, true);
}
