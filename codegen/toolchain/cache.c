/* An entry is a file named by its key, which holds the contents and then their checksum. */
#include "codegen/toolchain/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/base/table.h"

enum { KEY_DIGITS = 32 };

Cache cache_open(Arena *arena)
{
    const char *own = getenv("SIO_CACHE"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    Cache cache = {arena, .size_limit = CACHE_SIZE_LIMIT};
    if (own && *own)
        cache.folder = strcmp(own, "off") == 0 ? NULL : own;
    else if (caches && *caches == '/')
        cache.folder = arena_format(arena, "%s/sio", caches);
    else if (home && *home == '/')
        cache.folder = arena_format(arena, "%s/.cache/sio", home);
    /* What comes out of it gets run, so it must be ours. */
    struct stat status;
    if (cache.folder && stat(cache.folder, &status) != 0 && folder_create(arena, cache.folder))
        chmod(cache.folder, S_IRWXU);
    if (cache.folder && (stat(cache.folder, &status) != 0 || status.st_uid != geteuid() || status.st_mode & S_IWOTH))
        cache.folder = NULL;
    return cache;
}

void cache_key_add(CacheKey *key, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        key->halves[0] = hash_number(key->halves[0], word);
        key->halves[1] = hash_number(key->halves[1], key->halves[0]);
    }
    key->halves[0] = hash_number(key->halves[0], size);
}

void cache_key_add_text(CacheKey *key, const char *text)
{
    cache_key_add(key, text, text ? strlen(text) + 1 : 0);
}

void cache_key_add_file(CacheKey *key, const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    uint64_t stamp[] = {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    cache_key_add(key, stamp, sizeof stamp);
}

static const char *path_of(const Cache *cache, CacheKey key)
{
    return arena_format(cache->arena, "%s/%016" PRIx64 "%016" PRIx64, cache->folder, key.halves[0], key.halves[1]);
}

Blob cache_get(const Cache *cache, CacheKey key)
{
    if (!cache->folder)
        return (Blob){0};
    const char *path = path_of(cache, key);
    Blob entry = file_read(cache->arena, path);
    if (entry.size < sizeof key)
        return (Blob){0};
    entry.size -= sizeof key;
    cache_key_add(&key, entry.bytes, entry.size);
    if (memcmp(&key, entry.bytes + entry.size, sizeof key) != 0)
        return (Blob){0};
    utimensat(AT_FDCWD, path, NULL, 0);
    return entry;
}

void cache_put(const Cache *cache, CacheKey key, Blob contents)
{
    if (!cache->folder)
        return;
    const char *path = path_of(cache, key);
    char *entry = arena_allocate(cache->arena, contents.size + sizeof key);
    cache_key_add(&key, contents.bytes, contents.size);
    memcpy(entry, contents.bytes, contents.size);
    memcpy(entry + contents.size, &key, sizeof key);
    file_replace(cache->arena, path, (Blob){entry, contents.size + sizeof key}, S_IRUSR | S_IWUSR);
}

typedef struct {
    const char *name;
    size_t size;
    double used;
} CacheEntry;

static int latest_first(const void *left, const void *right)
{
    const CacheEntry *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

/* Or the temporary file of one. Nothing else in the folder is touched. */
static bool is_entry(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           (!name[KEY_DIGITS] || strstr(name, PARTIAL_FILE) == name + KEY_DIGITS);
}

void cache_trim(const Cache *cache)
{
    DIR *listing = cache->folder ? opendir(cache->folder) : NULL;
    if (!listing)
        return;
    VECTOR(CacheEntry) entries = {0};
    struct stat status;
    for (const struct dirent *file; (file = readdir(listing));)
        if (is_entry(file->d_name) && fstatat(dirfd(listing), file->d_name, &status, 0) == 0)
            vector_push(cache->arena, &entries,
                        {arena_format(cache->arena, "%s", file->d_name), (size_t)status.st_size,
                         (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9});
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, latest_first);
    size_t total = 0;
    vector_each (entry, entries)
        if ((total += entry->size) > cache->size_limit)
            unlinkat(dirfd(listing), entry->name, 0);
    closedir(listing);
}
