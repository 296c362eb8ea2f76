#include "compiler/deploy/image.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "codegen/c/runtime.h"
#include "compiler/deploy/output.h"

#define LIBRARY_FOLDER "/usr/lib/sio"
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

/* Every target is little-endian, and both sizes of program header start with their type. */
static bool is_dynamic(Blob executable)
{
    Elf64_Ehdr wide;
    Elf32_Ehdr narrow;
    if (executable.size < sizeof wide)
        return false;
    memcpy(&wide, executable.bytes, sizeof wide);
    memcpy(&narrow, executable.bytes, sizeof narrow);
    bool is_wide = wide.e_ident[EI_CLASS] == ELFCLASS64;
    size_t offset = is_wide ? wide.e_phoff : narrow.e_phoff;
    Elf32_Word type = PT_NULL;
    for (size_t left = is_wide ? wide.e_phnum : narrow.e_phnum;
         left > 0 && type != PT_INTERP && offset < executable.size - sizeof type; left--) {
        memcpy(&type, executable.bytes + offset, sizeof type);
        offset += is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    }
    return type == PT_INTERP;
}

/* ldd prints `NAME => PATH (ADDRESS)` for a library, and `PATH (ADDRESS)` for the loader. */
static void add_libraries(Contents *contents, const char *executable)
{
    Arena *arena = contents->arena;
    const char *words[] = {"ldd", "--", executable};
    const char *listing = process_output(arena, (Command){words, COUNT_OF(words), 0});
    if (!strstr(listing, " => /") || strstr(listing, "not found"))
        report_error(contents->rollout->context, (Span){0}, "`ldd` cannot find the libraries of %s for its image\n%s",
                     executable, listing);
    for (const char *next = listing; *next; next += strcspn(next, "\n"), next += *next == '\n') {
        next += strspn(next, "\t ");
        const char *line = arena_string(arena, next, strcspn(next, "\n"));
        const char *path = strchr(line, '/'), *end = strstr(line, " (0x");
        if (!path || end < path)
            continue;
        const char *arrow = strstr(line, " => "), *name = arena_string(arena, line, strcspn(line, " "));
        path = arrow ? arrow + strlen(" => ") : path;
        add_file(contents, *name == '/' ? name : arena_format(arena, LIBRARY_FOLDER "/%s", name),
                 arena_string(arena, path, (size_t)(end - path)), MODE_PROGRAM);
    }
    add_own_file(contents, AUTHORITIES);
}

/* The value of a line of os-release; empty if there is none. */
static const char *release_value(Arena *arena, const char *name)
{
    const char *release = file_read(arena, "/etc/os-release").bytes, *key = arena_format(arena, "\n%s=", name);
    const char *value = strstr(arena_format(arena, "\n%s", release ? release : ""), key);
    value = value ? value + strlen(key) + (value[strlen(key)] == '"') : "";
    return arena_string(arena, value, strspn(value, LETTERS_AND_DIGITS));
}

/* The node was linked against the libraries of this machine's release, and may not start with those of another. */
static const char *base_image(Arena *arena)
{
    const char *system = release_value(arena, "ID"), *release = release_value(arena, "VERSION_CODENAME");
    if (*release && strcmp(system, "ubuntu") == 0)
        return arena_format(arena, "ubuntu:%s", release);
    return arena_format(arena, "debian:%s-slim", *release && strcmp(system, "debian") == 0 ? release : "stable");
}

/* Another processor's libraries are not at hand, so they are installed when the image is built. */
static void write_debian_base(Text *text, Blob executable)
{
    text_format(text, "FROM %s\nRUN apt-get update && apt-get install -y --no-install-recommends ca-certificates",
                base_image(text->arena));
    const RuntimeLibrary *library;
    for (size_t i = 0; (library = runtime_library_at(i)); i++)
        if (memmem(executable.bytes, executable.size, library->file, strlen(library->file)))
            text_format(text, " %s", library->package_to_run);
    text_append(text, " && rm -rf /var/lib/apt/lists\n");
}

static void write_base(Contents *contents, Text *text, const char *path, bool is_native)
{
    Blob executable = file_read(contents->arena, path);
    if (!is_dynamic(executable)) {
        text_append(text, "FROM scratch\n");
    } else if (is_native) {
        add_libraries(contents, path);
        text_append(text, "FROM scratch\nENV LD_LIBRARY_PATH=" LIBRARY_FOLDER " SSL_CERT_FILE=" AUTHORITIES "\n");
    } else {
        write_debian_base(text, executable);
    }
}

static void add_node(Contents *contents, const Service *service, Text *text, bool is_native)
{
    Arena *arena = contents->arena;
    const char *built = arena_format(arena, "%s/%s", contents->rollout->options.folder, service->node->name);
    const char *installed =
        arena_format(arena, PROGRAM_FOLDER "/%s/bin/%s", contents->rollout->name, service->node->name);
    add_file(contents, installed, built, MODE_PROGRAM);
    vector_each (shipment, service->holdings.shipments)
        add_file(contents, arena_format(arena, "%s/%s", service->holdings.data_folder, shipment->to), shipment->from,
                 MODE_PLAIN);
    vector_each (zone, service->holdings.zones)
        add_own_file(contents, arena_format(arena, "/usr/share/zoneinfo/%s", *zone));
    write_base(contents, text, built, is_native);
    text_format(text,
                "COPY root/ /\n"
                "COPY --chown=" IMAGE_USER ":" IMAGE_USER " home/ /var/lib/\n"
                "USER " IMAGE_USER ":" IMAGE_USER "\n"
                "WORKDIR " IMAGE_HOME "\n"
                "ENV TMPDIR=" IMAGE_HOME "\n"
                "ENTRYPOINT [\"%s\"]\n",
                installed);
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
    add_node(&contents, service, &text, !wanted || target == target_of_host());
    /* A new volume takes its owner from this folder, which some builders would leave out if it were empty. */
    output_write(rollout->context, arena_format(arena, "%s/home/sio/.keep", folder), "", MODE_PLAIN);
    output_write(rollout->context, arena_format(arena, "%s/Dockerfile", folder), text_string(&text), MODE_PLAIN);
    image.name =
        arena_format(arena, "%s/%s:%016llx", rollout->options.registry ? rollout->options.registry : "localhost",
                     service->name, (unsigned long long)hash_bytes(contents.hash, text.bytes, text.size));
    return image;
}
