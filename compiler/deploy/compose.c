/* compose.yaml: a service for each process, on the project's own network, where they find each other by name. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/deploy/image.h"
#include "compiler/deploy/keys.h"
#include "compiler/deploy/output.h"

#define SECRETS "compose.secrets"

typedef struct {
    const Rollout *rollout;
    Arena *arena;
    Text services, volumes, secrets;
} Project;

/* Compose would take a `$` for a variable. */
static const char *scalar(const Project *project, const char *text)
{
    return quoted(project->arena, text, "$");
}

/* Only the first device builds the image that all of them share. */
static void write_image(Text *text, Image image, bool builds)
{
    text_format(text, "    image: %s\n    platform: %s\n", image.name, image.platform);
    if (builds)
        text_format(text, "    build: ./%s\n", image.folder);
    text_format(text, "    pull_policy: %s\n", builds ? "build" : "never");
}

static void write_confinement(Text *text, const Service *service)
{
    /* Status 4 says that a run has ended with some input rejected, and it would do so at each start. */
    text_format(text, "    restart: %s\n", service->is_finite ? "on-failure:10" : "unless-stopped");
    text_append(text, "    read_only: true\n    cap_drop: [ALL]\n    security_opt: [no-new-privileges]\n");
    if (service_memory_limit(service) > 0)
        text_format(text, "    mem_limit: %.0fm\n", ceil(service_memory_limit(service) / (1 << 20)));
}

/* A device under `devices` must be there when the container starts, and is a copy that does not follow an adapter to
 * another number. So the container sees the machine's /dev, where it may open only the two classes of adapter. */
static void write_usb_folder(Text *text, const char *folder)
{
    text_format(text, "      - { type: bind, source: /dev, target: %s, read_only: true }\n", folder);
    text_append(text, "    device_cgroup_rules: [\"c 188:* rw\", \"c 166:* rw\"] # ttyUSB and ttyACM\n");
}

static void write_mounts(Project *project, const Service *service, const char *name)
{
    Text *text = &project->services, devices = {.arena = project->arena};
    text_format(&project->volumes, "  %s: {}\n", name);
    text_format(text, "    volumes:\n      - %s:" IMAGE_HOME "\n", name);
    vector_each (mount, service->holdings.mounts) {
        const char *path = scalar(project, mount->path);
        if (mount->kind == MOUNT_DEVICE)
            text_format(&devices, "      - %s\n", path);
        else
            text_format(text, "      - { type: bind, source: %s, target: %s, read_only: %s }\n", path, path,
                        mount->kind == MOUNT_READ ? "true" : "false");
    }
    if (service->holdings.uses_usb_folder)
        write_usb_folder(text, service->holdings.usb_folder);
    if (devices.size > 0)
        text_format(text, "    devices:\n%s", text_string(&devices));
    if (service->holdings.has_devices) /* That is `dialout`, which owns serial ports on Debian and its kin. */
        text_append(text, "    group_add: [\"20\"]\n");
}

static void write_ports(Project *project, const Service *service)
{
    Text ports = {.arena = project->arena};
    if (service->public_port)
        text_format(&ports, "      - \"%u:%u\"\n", service->public_port, service->port);
    vector_each (port, service->holdings.ports) /* Devices cannot all have the same one, so they take any. */
        text_format(&ports, "      - \"%s%u\"\n",
                    service->node->fleet ? "" : arena_format(project->arena, "%u:", *port), *port);
    if (ports.size > 0)
        text_format(&project->services, "    ports:\n%s", text_string(&ports));
}

/* Compose mounts a secret with its mode, and the container's user is not its owner. So the copy is for all to read,
 * in a folder that is closed to others. */
static void write_keys(Project *project, const Service *service, const char *instance, const char *name)
{
    const char *folder = project->rollout->options.folder;
    output_copy(project->rollout->context, arena_format(project->arena, "%s/" SECRETS "/%s", folder, name),
                keys_path(project->arena, service->node, instance, folder), MODE_PLAIN);
    text_format(&project->services, "    secrets:\n      - { source: %s, target: keys }\n", name);
    text_format(&project->secrets, "  %s: { file: ./" SECRETS "/%s }\n", name, name);
}

static void write_process(Project *project, const Service *service, Image image, size_t copy)
{
    Text *text = &project->services;
    const char *name = service_process_name(project->rollout, service, copy);
    const char *instance = deployed_instance(service->node, copy);
    text_format(text, "  %s:\n", name);
    write_image(text, image, copy == 0);
    text_append(text, "    command:\n");
    StringList flags = service_flags(project->rollout, service, instance, "/run/secrets/keys");
    vector_each (flag, flags)
        text_format(text, "      - %s\n", scalar(project, *flag));
    text_append(text, service->holdings.variables.count > 0 ? "    environment:\n" : "");
    vector_each (variable, service->holdings.variables)
        text_format(text, "      - %s=${%s:?set it, or put it in .env}\n", *variable, *variable);
    write_confinement(text, service);
    write_mounts(project, service, name);
    write_ports(project, service);
    if (service->has_keys)
        write_keys(project, service, instance, name);
}

const char *compose_write(const Rollout *rollout)
{
    Arena *arena = rollout->arena;
    Project project = {rollout, arena, {.arena = arena}, {.arena = arena}, {.arena = arena}};
    const char *secrets = arena_format(arena, "%s/" SECRETS, rollout->options.folder);
    scratch_remove(secrets);
    if (mkdir(secrets, S_IRWXU) != 0)
        report_error(rollout->context, (Span){0}, "cannot make %s: %s", secrets, strerror(errno));
    vector_each (service, rollout->services) {
        Image image = image_write(rollout, service);
        for (size_t copy = 0; copy < deployed_copies(service->node); copy++)
            write_process(&project, service, image, copy);
    }
    const char *path = arena_format(arena, "%s/compose.yaml", rollout->options.folder);
    output_write(rollout->context, path,
                 arena_format(arena,
                              "# Written by `sio deploy`. Put changes in compose.override.yaml.\n"
                              "name: %s\n\nservices:\n%s\nvolumes:\n%s%s%s",
                              rollout->name, text_string(&project.services), text_string(&project.volumes),
                              project.secrets.size > 0 ? "\nsecrets:\n" : "", text_string(&project.secrets)),
                 MODE_PLAIN);
    return "docker compose up --detach";
}
