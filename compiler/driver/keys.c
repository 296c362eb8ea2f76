#include "compiler/driver/keys.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/text.h"

enum { KEY_SIZE = 32, KEY_DIGITS = 2 * KEY_SIZE };

bool keys_are_needed(const Deployment *deployment, size_t node)
{
    vector_each (link, deployment->links)
        if ((link->from == node || link->to == node) && link_is_secure(deployment, link))
            return true;
    return false;
}

const char *keys_path(Arena *arena, const Deployment *deployment, size_t node, const char *folder)
{
    return arena_format(arena, "%s/%s.keys", folder, deployment->nodes.items[node].name);
}

/* The key on the line for that peer, or NULL. */
static const char *find_key(Arena *arena, const char *file, const char *peer)
{
    const char *start = arena_format(arena, "\n%s ", peer), *line = strstr(arena_format(arena, "\n%s", file), start);
    const char *key = line ? line + strlen(start) : "";
    return strspn(key, "0123456789abcdefABCDEF") == KEY_DIGITS ? arena_string(arena, key, KEY_DIGITS) : NULL;
}

static const char *make_key(Arena *arena)
{
    unsigned char bytes[KEY_SIZE];
    Text key = {.arena = arena};
    if (getentropy(bytes, sizeof bytes) != 0)
        return NULL;
    for (size_t i = 0; i < sizeof bytes; i++)
        text_format(&key, "%02x", bytes[i]);
    return text_string(&key);
}

/* A file of certificates is left alone. */
static bool add_key(Arena *arena, const char *path, const char *file, const char *peer, const char *key)
{
    if (strstr(file, "-----BEGIN ") || find_key(arena, file, peer))
        return true;
    const char *text = arena_format(arena, "%s %s\n%s", peer, key, file);
    return file_replace(arena, path, (Blob){text, strlen(text)}, 0600);
}

static bool write_pair(Arena *arena, const Deployment *deployment, const DeployedLink *link, const char *folder)
{
    const size_t ends[] = {link->from, link->to};
    const char *files[2], *key = NULL;
    for (size_t i = 0; i < 2; i++) {
        files[i] = file_read(arena, keys_path(arena, deployment, ends[i], folder)).bytes;
        if (!files[i] && errno != ENOENT)
            return false;
        files[i] = files[i] ? files[i] : "";
        key = key ? key : find_key(arena, files[i], deployment->nodes.items[ends[!i]].name);
    }
    key = key ? key : make_key(arena);
    for (size_t i = 0; key && i < 2; i++)
        if (!add_key(arena, keys_path(arena, deployment, ends[i], folder), files[i],
                     deployment->nodes.items[ends[!i]].name, key))
            return false;
    return key != NULL;
}

bool keys_write(Context *context, const Deployment *deployment, const char *folder)
{
    vector_each (link, deployment->links)
        if (link_is_secure(deployment, link) && !write_pair(context->arena, deployment, link, folder)) {
            report_error(context, (Span){0}, "cannot write the nodes' keys in %s: %s", folder, strerror(errno));
            return false;
        }
    return true;
}
