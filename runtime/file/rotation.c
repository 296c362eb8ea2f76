/* Rotated files are found by listing the log's folder, and the bookmark's file is recognised by its contents. A search
 * is repeated if the folder changed meanwhile, since a rotation may be under way.
 *
 * Names give the order where they can, since a board's clock may have been stepped between two rotations: a small
 * number counts back from the newest, and a date counts forwards. Modification times are the last resort. */
#include "runtime/file/rotation.h"

#include "runtime/core/text.h"
#include "runtime/core/wire.h"
#include "runtime/io/output_file.h"
#include "runtime/node/node.h"
#include "runtime/posix/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIO_BOOKMARK_HEAD = 1024, SIO_LONGEST_COUNT = 4, SIO_MOST_SEARCHES = 100 };

/* Bookmarks */

static int64_t sio_modified_at(const struct stat *status)
{
    return (int64_t)status->st_mtim.tv_sec * SIO_SECOND + status->st_mtim.tv_nsec;
}

/* FNV-1a, which does not depend on how the bytes were split into reads. */
#define SIO_EMPTY_HEAD UINT64_C(0xCBF29CE484222325)

static uint64_t sio_hash_head(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++)
        hash = (hash ^ (unsigned char)bytes[index]) * UINT64_C(0x100000001B3);
    return hash;
}

/* A file that holds unread rows counts as newer than its own bookmark. */
SIO_API SioBookmark sio_bookmark_start(int descriptor)
{
    struct stat status = {0};
    fstat(descriptor, &status);
    return (SioBookmark){status.st_ino, .head = SIO_EMPTY_HEAD,
                         .modified_at = sio_modified_at(&status) - (status.st_size > 0)};
}

SIO_API void sio_bookmark_advance(SioBookmark *bookmark, int descriptor, SioSlice bytes)
{
    size_t size = (size_t)bytes.length, fresh = size < SIO_BOOKMARK_TAIL ? size : SIO_BOOKMARK_TAIL;
    size_t held = bookmark->offset < SIO_BOOKMARK_TAIL ? (size_t)bookmark->offset : SIO_BOOKMARK_TAIL;
    size_t kept = held + fresh > SIO_BOOKMARK_TAIL ? SIO_BOOKMARK_TAIL - fresh : held;
    memmove(bookmark->tail, bookmark->tail + held - kept, kept);
    memcpy(bookmark->tail + kept, bytes.start + size - fresh, fresh);
    size_t room = bookmark->offset < SIO_BOOKMARK_HEAD ? SIO_BOOKMARK_HEAD - (size_t)bookmark->offset : 0;
    if (bookmark->head)
        bookmark->head = sio_hash_head(bookmark->head, bytes.start, size < room ? size : room);
    bookmark->offset += size;
    struct stat status = {0};
    fstat(descriptor, &status);
    bookmark->inode = status.st_ino;
    bookmark->modified_at = sio_modified_at(&status);
}

SIO_API bool sio_bookmark_fits(const SioBookmark *bookmark, int descriptor)
{
    char bytes[SIO_BOOKMARK_HEAD];
    size_t head = bookmark->offset < sizeof bytes ? (size_t)bookmark->offset : sizeof bytes;
    size_t tail = head < SIO_BOOKMARK_TAIL ? head : SIO_BOOKMARK_TAIL;
    if (pread(descriptor, bytes, tail, (off_t)(bookmark->offset - tail)) != (ssize_t)tail ||
        memcmp(bytes, bookmark->tail, tail) != 0)
        return false;
    return !bookmark->head || (pread(descriptor, bytes, head, 0) == (ssize_t)head &&
                               sio_hash_head(SIO_EMPTY_HEAD, bytes, head) == bookmark->head);
}

SIO_API bool sio_bookmark_is_after_line(const SioBookmark *bookmark)
{
    uint64_t held = bookmark->offset < SIO_BOOKMARK_TAIL ? bookmark->offset : SIO_BOOKMARK_TAIL;
    return held > 0 && bookmark->tail[held - 1] == '\n';
}

/* The files beside a log */

typedef struct {
    char name[NAME_MAX + 1];
    const char *unpacker; /* Or NULL. */
    /* Its name is the log's with a number or a date: after it; or before its extension, as other logs' may be too. */
    enum { SIO_UNNUMBERED, SIO_NUMBERED, SIO_NUMBERED_WITHIN } naming;
    int64_t count; /* Or -1 for a date. */
    uint64_t inode;
    int64_t modified_at, size;
} SioSibling;

typedef struct {
    DIR *folder;
    SioWriter list;
    SioSibling *items; /* Newest first. */
    size_t count;
} SioSiblings;

static void sio_sibling_read_name(SioSibling *sibling, const char *log)
{
    static const char *const packers[][2] = {{".gz", "gzip"}, {".xz", "xz"}, {".zst", "zstd"}, {".bz2", "bzip2"}};
    const char *name = sibling->name, *end = name + strlen(name), *dot = strrchr(name, '.');
    for (size_t index = 0; dot && index < SIO_COUNT(packers); index++)
        if (strcmp(dot, packers[index][0]) == 0) {
            sibling->unpacker = packers[index][1];
            end = dot;
        }
    bool is_after = strncmp(name, log, strlen(log)) == 0;
    const char *extension = is_after || !strrchr(log, '.') ? log + strlen(log) : strrchr(log, '.');
    size_t stem = (size_t)(extension - log), rest = strlen(extension);
    if ((size_t)(end - name) < stem + rest + 2 || strncmp(name, log, stem) != 0 || !strchr(".-_", name[stem]) ||
        !sio_is_digit(name[stem + 1]) || memcmp(end - rest, extension, rest) != 0)
        return;
    SioSlice number = sio_text_between(name + stem + 1, end - rest);
    if (strspn(number.start, "0123456789.-_:T") < (size_t)number.length)
        return;
    sibling->naming = is_after ? SIO_NUMBERED : SIO_NUMBERED_WITHIN;
    if (number.length > SIO_LONGEST_COUNT || !sio_text_to_int(number, &sibling->count))
        sibling->count = -1;
}

static int sio_sibling_compare(const void *left, const void *right)
{
    const SioSibling *first = left, *second = right;
    if (first->naming != second->naming)
        return (int)first->naming - (int)second->naming;
    if (first->count != second->count)
        return (int)(first->count - second->count);
    return strcmp(second->name, first->name);
}

/* While a file is being compressed, both it and the unfinished archive exist. */
static bool sio_is_being_packed(DIR *folder, SioSibling sibling)
{
    if (!sibling.unpacker)
        return false;
    *strrchr(sibling.name, '.') = '\0';
    return faccessat(dirfd(folder), sibling.name, F_OK, 0) == 0;
}

/* Lists those that are named after the log, and any other that has this inode. */
static SioSiblings sio_siblings_list(const char *path, uint64_t inode)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/'), *log = slash ? slash + 1 : path;
    snprintf(folder, sizeof folder, "%.*s.", (int)(log - path), path);
    SioSiblings siblings = {.folder = opendir(folder)};
    for (const struct dirent *entry; siblings.folder && (entry = readdir(siblings.folder));) {
        SioSibling sibling = {0};
        struct stat status;
        snprintf(sibling.name, sizeof sibling.name, "%s", entry->d_name);
        sio_sibling_read_name(&sibling, log);
        if (strcmp(sibling.name, log) == 0 || fstatat(dirfd(siblings.folder), sibling.name, &status, 0) != 0 ||
            !S_ISREG(status.st_mode) || (!sibling.naming && status.st_ino != inode) ||
            sio_is_being_packed(siblings.folder, sibling))
            continue;
        sibling.inode = status.st_ino;
        sibling.size = status.st_size;
        sibling.modified_at = sio_modified_at(&status);
        sio_write_literal(&siblings.list, (const char *)&sibling, sizeof sibling);
        siblings.count++;
    }
    siblings.items = (void *)siblings.list.start;
    if (siblings.count > 0)
        qsort(siblings.items, siblings.count, sizeof(SioSibling), sio_sibling_compare);
    return siblings;
}

static void sio_siblings_release(SioSiblings *siblings)
{
    if (siblings->folder)
        closedir(siblings->folder);
    sio_writer_release(&siblings->list);
}

/* The program that packed a log is on the machine, so the node needs no library for it. */
static int sio_unpack(const char *unpacker, int packed)
{
    int temporary = sio_open_temporary();
    if (temporary < 0)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, packed, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, temporary, STDOUT_FILENO);
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, unpacker, &actions, NULL, (char *[]){(char *)unpacker, "-dcq", NULL}, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0)
        close(temporary);
    return status == 0 ? temporary : -1;
}

static int sio_sibling_open(const SioSiblings *siblings, const SioSibling *sibling)
{
    int descriptor = openat(dirfd(siblings->folder), sibling->name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || !sibling->unpacker)
        return descriptor;
    int unpacked = sio_unpack(sibling->unpacker, descriptor);
    close(descriptor);
    if (unpacked >= 0) /* A bookmark in the copy must get the original's modification time. */
        futimens(unpacked, (struct timespec[]){{.tv_nsec = UTIME_OMIT},
                                               {(time_t)(sibling->modified_at / SIO_SECOND),
                                                (long)(sibling->modified_at % SIO_SECOND)}});
    return unpacked;
}

/* Several may start alike, so the one with the same inode is tried first. Gives its place, or the count. */
static size_t sio_siblings_search(const SioSiblings *siblings, const SioBookmark *bookmark, int *descriptor)
{
    for (int pass = 0; pass < 2 && bookmark->offset > 0; pass++)
        for (size_t index = 0; index < siblings->count; index++) {
            if ((siblings->items[index].inode == bookmark->inode) == pass ||
                (*descriptor = sio_sibling_open(siblings, &siblings->items[index])) < 0)
                continue;
            if (sio_bookmark_fits(bookmark, *descriptor))
                return index;
            close(*descriptor);
        }
    *descriptor = -1;
    return siblings->count;
}

SIO_API bool sio_has_been_rotated(const char *path)
{
    SioSiblings siblings = sio_siblings_list(path, 0);
    sio_siblings_release(&siblings);
    return siblings.count > 0;
}

/* Where the bookmark's own file is gone, or has no place in the series, only the times are left to go by. */
static bool sio_sibling_is_newer(const SioSibling *sibling, const SioSibling *own, const SioBookmark *bookmark)
{
    if (own && own->naming)
        return sibling < own && sibling->naming == own->naming && (sibling->count < 0) == (own->count < 0);
    return sibling->naming == SIO_NUMBERED && bookmark->modified_at && sibling->modified_at > bookmark->modified_at;
}

/* Until the log is truncated, its copy holds the same rows. A file that was renamed is older than the log. */
static bool sio_is_unfinished_copy(int descriptor, const char *path)
{
    char bytes[SIO_BOOKMARK_HEAD], originals[SIO_BOOKMARK_HEAD];
    int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (log < 0)
        return false;
    off_t size = lseek(descriptor, 0, SEEK_END), count = size < SIO_BOOKMARK_HEAD ? size : SIO_BOOKMARK_HEAD;
    bool is_copy = sio_file_birth(descriptor) > sio_file_birth(log);
    for (int end = 0; is_copy && end < 2; end++)
        is_copy = pread(descriptor, bytes, (size_t)count, end * (size - count)) == count &&
                  pread(log, originals, (size_t)count, end * (size - count)) == count &&
                  memcmp(bytes, originals, (size_t)count) == 0;
    close(log);
    return is_copy;
}

/* A log that is still the same file can only have been copied. One that is not has been renamed, and perhaps packed. */
static bool sio_may_be_original(const SioSibling *sibling, const SioBookmark *bookmark, bool is_same_log)
{
    if (!is_same_log && !sibling->unpacker && sibling->inode == bookmark->inode)
        return true;
    return sibling->naming && bookmark->modified_at && sibling->modified_at > bookmark->modified_at;
}

static int sio_open_if_original(const SioSiblings *siblings, const SioSibling *sibling, const SioBookmark *bookmark,
                                const char *path, bool is_same_log)
{
    int descriptor = sio_may_be_original(sibling, bookmark, is_same_log) ? sio_sibling_open(siblings, sibling) : -1;
    if (descriptor < 0 ||
        (sio_bookmark_fits(bookmark, descriptor) && (uint64_t)lseek(descriptor, 0, SEEK_END) > bookmark->offset &&
         (!is_same_log || sio_file_birth(descriptor) > bookmark->modified_at) &&
         !sio_is_unfinished_copy(descriptor, path)))
        return descriptor;
    close(descriptor);
    return -1;
}

SIO_API int sio_rotation_find_original(const char *path, const SioBookmark *bookmark, int descriptor)
{
    struct stat own, named;
    if (fstat(descriptor, &own) != 0 || stat(path, &named) != 0 || own.st_ino != named.st_ino)
        return -1;
    bool is_same_log = own.st_ino == bookmark->inode;
    if (is_same_log && (bookmark->offset > SIO_BOOKMARK_HEAD || sio_modified_at(&own) == bookmark->modified_at))
        return -1;
    SioSiblings siblings = sio_siblings_list(path, bookmark->inode);
    size_t oldest = siblings.count;
    for (size_t index = 0; index < siblings.count && !is_same_log; index++)
        oldest = siblings.items[index].inode == bookmark->inode && !siblings.items[index].unpacker ? index + 1 : oldest;
    int found = -1;
    while (found < 0 && oldest > 0)
        found = sio_open_if_original(&siblings, &siblings.items[--oldest], bookmark, path, is_same_log);
    sio_siblings_release(&siblings);
    return found;
}

typedef struct {
    int own;
    SioWriter newer;
    bool has_all;
} SioFindings;

static void sio_findings_open_newer(SioFindings *findings, const SioSiblings *siblings, const SioSibling *own,
                                    const SioBookmark *bookmark, const char *path)
{
    for (size_t index = siblings->count; index-- > 0;) {
        const SioSibling *sibling = &siblings->items[index];
        if (sibling->size == 0 || !sio_sibling_is_newer(sibling, own, bookmark))
            continue;
        int descriptor = sio_sibling_open(siblings, sibling);
        findings->has_all &= descriptor >= 0;
        if (descriptor >= 0 && !sibling->unpacker && sio_is_unfinished_copy(descriptor, path))
            close(descriptor);
        else if (descriptor >= 0)
            sio_put_fixed(&findings->newer, (uint64_t)descriptor, sizeof descriptor);
    }
}

static bool sio_siblings_are_unchanged(const SioSiblings *siblings, const char *path, uint64_t inode)
{
    SioSiblings now = sio_siblings_list(path, inode);
    bool is_same = now.count == siblings->count;
    for (size_t index = 0; is_same && index < now.count; index++)
        is_same = now.items[index].inode == siblings->items[index].inode &&
                  (now.items[index].size > 0) == (siblings->items[index].size > 0) &&
                  strcmp(now.items[index].name, siblings->items[index].name) == 0;
    sio_siblings_release(&now);
    return is_same;
}

SIO_API void sio_rotation_close_all(SioWriter *descriptors)
{
    for (SioReader reader = sio_reader_of(descriptors, 0); reader.next < reader.end;)
        close((int)sio_get_fixed(&reader, sizeof(int)));
    sio_writer_release(descriptors);
}

/* While a rotation is under way, a file may be missed, or opened by a name that has passed to another. So a search
 * counts only if the folder is the same after it. */
static SioFindings sio_search_folder(const char *path, const SioBookmark *bookmark, bool wants_newer)
{
    for (int attempts = 1;; attempts++) {
        SioFindings findings = {.has_all = true};
        SioSiblings siblings = sio_siblings_list(path, bookmark->inode);
        size_t place = sio_siblings_search(&siblings, bookmark, &findings.own);
        if (wants_newer)
            sio_findings_open_newer(&findings, &siblings, findings.own >= 0 ? &siblings.items[place] : NULL, bookmark,
                                    path);
        bool counts = attempts == SIO_MOST_SEARCHES || sio_siblings_are_unchanged(&siblings, path, bookmark->inode);
        sio_siblings_release(&siblings);
        if (findings.own >= 0 && (wants_newer || !counts))
            close(findings.own);
        if (counts)
            return findings;
        sio_rotation_close_all(&findings.newer);
    }
}

SIO_API int sio_rotation_find(const char *path, const SioBookmark *bookmark)
{
    return sio_search_folder(path, bookmark, false).own;
}

SIO_API bool sio_rotation_list_newer(const char *path, const SioBookmark *bookmark, SioWriter *descriptors)
{
    SioFindings findings = sio_search_folder(path, bookmark, true);
    sio_rotation_close_all(descriptors);
    *descriptors = findings.newer;
    return findings.has_all;
}
