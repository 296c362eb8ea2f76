#include "compiler/deploy/image.h"

#include <string.h>
#include <unistd.h>

#include "codegen/toolchain/bundle.h"
#include "compiler/deploy/output.h"

#define AUTHORITIES "/etc/ssl/certs/ca-certificates.crt"

typedef struct {
    const Rollout *rollout;
    Arena *arena;
    const char *root;
    uint64_t hash;
} Contents;

static void add_file(Contents *contents, const char *path, const char *from, mode_t mode)
{
    uint64_t hash = output_copy(contents->rollout->context, arena_format(contents->arena, "%s%s", contents->root, path),
                                from, mode);
    contents->hash = hash_bytes(hash_number(contents->hash, hash), path, strlen(path));
}

/* What this machine has at that path, if anything. */
static void add_own_file(Contents *contents, const char *path)
{
    if (access(path, R_OK) == 0)
        add_file(contents, path, path, MODE_PLAIN);
}

/* Gives the words of its entry point. An image has no shell for a bundle's script, so it calls the loader itself. */
static const char *add_program(Contents *contents, Symbol name)
{
    Arena *arena = contents->arena;
    const char *folder = contents->rollout->options.folder,
               *bin = arena_format(arena, PROGRAM_FOLDER "/%s/bin", contents->rollout->name);
    SymbolList bundled = bundle_files(arena, folder, name);
    if (bundled.count == 0) {
        add_file(contents, arena_format(arena, "%s/%s", bin, name), arena_format(arena, "%s/%s", folder, name),
                 MODE_PROGRAM);
        return arena_format(arena, "\"%s/%s\"", bin, name);
    }
    for (size_t index = 1; index < bundled.count; index++)
        add_file(contents, arena_format(arena, "%s/%s", bin, bundled.items[index]),
                 arena_format(arena, "%s/%s.bundle/%s", folder, name, bundled.items[index]), MODE_PROGRAM);
    add_own_file(contents, AUTHORITIES);
    const char *libraries = arena_format(arena, "%s/%s.lib", bin, name);
    return arena_format(arena, "\"%s/%s\", \"--library-path\", \"%s\", \"%s/%s.program\"", libraries, name, libraries,
                        libraries, name);
}

static void add_node(Contents *contents, const Service *service, Text *text)
{
    Arena *arena = contents->arena;
    const char *entry_point = add_program(contents, service->node->name);
    vector_each (shipment, service->holdings.shipments)
        add_file(contents, arena_format(arena, "%s/%s", service->holdings.data_folder, shipment->to), shipment->from,
                 MODE_PLAIN);
    vector_each (zone, service->holdings.zones)
        add_own_file(contents, arena_format(arena, "/usr/share/zoneinfo/%s", *zone));
    text_format(text,
                "FROM scratch\n"
                "COPY root/ /\n"
                "COPY --chown=" IMAGE_USER ":" IMAGE_USER " home/ /var/lib/\n"
                "USER " IMAGE_USER ":" IMAGE_USER "\n"
                "WORKDIR " IMAGE_HOME "\n"
                "ENV TMPDIR=" IMAGE_HOME " SSL_CERT_FILE=" AUTHORITIES "\n"
                "ENTRYPOINT [%s]\n",
                entry_point);
}

Image image_write(const Rollout *rollout, const Service *service)
{
    Arena *arena = rollout->arena;
    const char *wanted = rollout->options.target ? rollout->options.target : service->node->target;
    const Target *target = wanted ? target_find(wanted) : target_of_host();
    Image image = {.folder = arena_format(arena, "%s.image", service->node->name),
                   .platform = target ? target->platform : "linux"};
    const char *slash = strchr(image.platform, '/');
    image.architecture = slash ? arena_string(arena, slash + 1, strcspn(slash + 1, "/")) : NULL;

    const char *folder = arena_format(arena, "%s/%s", rollout->options.folder, image.folder);
    scratch_remove(folder);
    Contents contents = {rollout, arena, .root = arena_format(arena, "%s/root", folder)};
    Text text = {.arena = arena};
    add_node(&contents, service, &text);
    /* A new volume takes its owner from this folder, which some builders would leave out if it were empty. */
    output_write(rollout->context, arena_format(arena, "%s/home/sio/.keep", folder), "", MODE_PLAIN);
    output_write(rollout->context, arena_format(arena, "%s/Dockerfile", folder), text_string(&text), MODE_PLAIN);
    image.name =
        arena_format(arena, "%s/%s:%016llx", rollout->options.registry ? rollout->options.registry : "localhost",
                     service->name, (unsigned long long)hash_bytes(contents.hash, text.bytes, text.size));
    return image;
}
