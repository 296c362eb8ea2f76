#include "compiler/deploy/keys.h"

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

const char *keys_path(Arena *arena, const DeployedNode *node, const char *instance, const char *folder)
{
    return instance ? arena_format(arena, "%s/%s.devices/%s.keys", folder, node->name, instance)
                    : arena_format(arena, "%s/%s.keys", folder, node->name);
}

typedef struct {
    const char *path;
    const char *owner; /* As its peers' files name it. */
    Text text;
    Table keys; /* By peer. */
    bool has_certificates, has_changed;
} KeyFile;

typedef struct {
    Arena *arena;
    const char *folder;
    Table by_path;
    VECTOR(KeyFile *) files;
} Keyring;

static void read_keys(Arena *arena, KeyFile *file, const char *text)
{
    text_append(&file->text, text);
    text_append(&file->text, *text && text[strlen(text) - 1] != '\n' ? "\n" : "");
    file->has_certificates = strstr(text, "-----BEGIN ");
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        size_t size = strcspn(line, " \n");
        if (line[size] == ' ' && strspn(line + size + 1, "0123456789abcdefABCDEF") == KEY_DIGITS &&
            !table_get(&file->keys, line, size))
            table_put(arena, &file->keys, line, size, arena_string(arena, line + size + 1, KEY_DIGITS));
    }
}

/* NULL if it is there, but cannot be read. */
static KeyFile *open_file(Keyring *ring, const DeployedNode *node, const char *instance)
{
    Arena *arena = ring->arena;
    const char *path = keys_path(arena, node, instance, ring->folder);
    KeyFile *file = table_get(&ring->by_path, path, strlen(path));
    if (file)
        return file;
    const char *text = file_read(arena, path).bytes;
    if (!text && errno != ENOENT)
        return NULL;
    file = arena_new(arena, KeyFile);
    *file = (KeyFile){path, instance ? arena_format(arena, "%s.%s", instance, node->name) : node->name,
                      .text = {.arena = arena}};
    read_keys(arena, file, text ? text : "#sio-keys 1\n");
    table_put(arena, &ring->by_path, path, strlen(path), file);
    vector_push(arena, &ring->files, file);
    return file;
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

static const char *key_for(const KeyFile *file, const KeyFile *peer)
{
    return table_get(&file->keys, peer->owner, strlen(peer->owner));
}

/* A file of certificates is left alone. */
static void add_key(KeyFile *file, const KeyFile *peer, const char *key)
{
    if (file->has_certificates || key_for(file, peer))
        return;
    text_format(&file->text, "%s %s\n", peer->owner, key);
    table_put(file->text.arena, &file->keys, peer->owner, strlen(peer->owner), key);
    file->has_changed = true;
}

static bool pair_up(Arena *arena, KeyFile *first, KeyFile *second)
{
    if (!first || !second)
        return false;
    const char *key = key_for(first, second) ? key_for(first, second) : key_for(second, first);
    if (!key && !(key = make_key(arena)))
        return false;
    add_key(first, second, key);
    add_key(second, first, key);
    return true;
}

static bool add_link(Keyring *ring, const DeployedNode *from, const DeployedNode *to)
{
    bool is_done = !from->fleet ||
                   folder_create(ring->arena, arena_format(ring->arena, "%s/%s.devices", ring->folder, from->name));
    for (size_t copy = 0; is_done && copy < deployed_copies(from); copy++)
        is_done = pair_up(ring->arena, open_file(ring, from, deployed_instance(from, copy)), open_file(ring, to, NULL));
    return is_done;
}

bool keys_write(Context *context, const Deployment *deployment, const char *folder)
{
    Keyring ring = {context->arena, .folder = folder};
    const DeployedNode *nodes = deployment->nodes.items;
    bool is_done = true;
    vector_each (link, deployment->links)
        is_done =
            is_done && (!link_is_secure(deployment, link) || add_link(&ring, &nodes[link->from], &nodes[link->to]));
    vector_each (file, ring.files)
        if (is_done && (*file)->has_changed)
            is_done = file_replace(ring.arena, (*file)->path, (Blob){(*file)->text.bytes, (*file)->text.size}, 0600);
    if (!is_done)
        report_error(context, (Span){0}, "cannot write the nodes' keys in %s: %s", folder, strerror(errno));
    return is_done;
}
