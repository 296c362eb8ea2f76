/* kubernetes.yaml: a workload and a volume for each process, and a Service for each node that listens. The keys go in
 * kubernetes.secrets.yaml, so that the rest can be shown and kept anywhere. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "compiler/deploy/image.h"
#include "compiler/deploy/keys.h"
#include "compiler/deploy/output.h"
#include "runtime/core/json_text.h"
#include "runtime/core/writer.h"

enum { LEAST_MILLICORES = 10, CHECKPOINT_ROOM = 4 /* Times its memory. */, OUTPUT_ROOM = 1 << 29 };

/* One process of a service. */
typedef struct {
    const Rollout *rollout;
    Arena *arena;
    const Service *service;
    Image image;
    const char *name, *instance;
} Workload;

static void append_indented(Text *text, const char *lines, size_t depth)
{
    for (size_t size; *lines; lines += size) {
        size = strcspn(lines, "\n") + 1;
        text_repeat(text, ' ', depth);
        text_append_bytes(text, lines, size);
    }
}

static double mebibytes(double bytes)
{
    return ceil(bytes / (1 << 20));
}

/* Quoted, since a name such as `no` would be taken for a Bool. */
static const char *labels(const Workload *workload)
{
    return arena_format(workload->arena,
                        "app.kubernetes.io/name: \"%s\"\napp.kubernetes.io/component: \"%s\"\n"
                        "app.kubernetes.io/instance: \"%s\"\napp.kubernetes.io/managed-by: sio\n",
                        workload->rollout->name, host_name(workload->arena, workload->service->node->name),
                        workload->name);
}

static void start_object(Text *text, const Workload *workload, const char *version, const char *kind)
{
    text_format(text, "---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  labels:\n", version, kind,
                workload->name);
    append_indented(text, labels(workload), 4);
}

/* The pod */

/* A pod that uses its machine's own files must be on that machine. Any other only prefers to be, so that it can start
 * before machines have been labelled. */
static void write_placement(Text *text, const Workload *workload)
{
    Arena *arena = workload->arena;
    const Service *service = workload->service;
    const char *key = arena_format(arena, "node.sio/%s", host_name(arena, service->node->name));
    const char *value = workload->instance ? host_name(arena, workload->instance) : "true";
    text_append(text, "nodeSelector:\n  kubernetes.io/os: linux\n");
    if (workload->image.architecture)
        text_format(text, "  kubernetes.io/arch: %s\n", workload->image.architecture);
    vector_each (tag, service->node->needs.tags)
        text_format(text, "  has.sio/%s: \"true\"\n", host_name(arena, *tag));
    if (service->holdings.mounts.count > 0)
        text_format(text, "  %s: \"%s\"\n", key, value);
    else
        text_format(text,
                    "affinity:\n  nodeAffinity:\n    preferredDuringSchedulingIgnoredDuringExecution:\n"
                    "      - weight: 100\n        preference:\n          matchExpressions:\n"
                    "            - { key: %s, operator: In, values: [\"%s\"] }\n",
                    key, value);
}

static void write_volumes(Text *volumes, Text *mounts, const Workload *workload)
{
    const Service *service = workload->service;
    text_format(volumes, "volumes:\n  - { name: state, persistentVolumeClaim: { claimName: %s } }\n", workload->name);
    text_append(mounts, "volumeMounts:\n  - { name: state, mountPath: " IMAGE_HOME " }\n");
    if (service->has_keys) { /* Podman 4.3 crashes unless `optional` is spelt out. */
        text_format(volumes, "  - { name: keys, secret: { secretName: %s, optional: false } }\n", workload->name);
        text_append(mounts, "  - { name: keys, mountPath: /etc/sio, readOnly: true }\n");
    }
    vector_each (mount, service->holdings.mounts) {
        const char *path = quoted(workload->arena, mount->path, "");
        ptrdiff_t number = mount - service->holdings.mounts.items + 1;
        text_format(volumes, "  - { name: machine%td, hostPath: { path: %s, type: %s } }\n", number, path,
                    mount->kind == MOUNT_DEVICE ? "CharDevice" : "Directory");
        text_format(mounts, "  - { name: machine%td, mountPath: %s, readOnly: %s }\n", number, path,
                    mount->kind == MOUNT_READ ? "true" : "false");
    }
}

static void write_command(Text *text, const Workload *workload)
{
    const Service *service = workload->service;
    StringList flags = service_flags(workload->rollout, service, workload->instance, "/etc/sio/keys");
    text_append(text, "args:\n");
    vector_each (flag, flags)
        text_format(text, "  - %s\n", quoted(workload->arena, *flag, "$"));
    text_append(text, service->holdings.variables.count > 0 ? "env:\n" : "");
    vector_each (variable, service->holdings.variables)
        text_format(text, "  - name: \"%s\"\n    valueFrom: { secretKeyRef: { name: %s.variables, key: \"%s\" } }\n",
                    *variable, workload->rollout->name, *variable);
}

/* The model's utilisation is a share of one core, since a node's work is done by one thread. */
static void write_resources(Text *text, const Service *service)
{
    text_format(text, "resources:\n  requests: { cpu: %.0fm, memory: %.0fMi }\n",
                fmax(ceil(1000 * fmin(service->node->needs.utilisation, 1)), LEAST_MILLICORES),
                mebibytes(service_memory(service)));
    if (service_memory_limit(service) > 0)
        text_format(text, "  limits: { memory: %.0fMi }\n", mebibytes(service_memory_limit(service)));
}

static void write_container(Text *text, const Workload *workload)
{
    const Service *service = workload->service;
    text_format(text, "image: %s\nimagePullPolicy: IfNotPresent\n", workload->image.name);
    write_command(text, workload);
    text_format(text, "ports:\n  - { name: metrics, containerPort: %u }\n", service->metrics_port);
    if (service->port)
        text_format(text, "  - { name: links, containerPort: %u }\n", service->port);
    write_resources(text, service);
    text_format(text,
                "livenessProbe: { httpGet: { path: /health, port: %u }, timeoutSeconds: 5, failureThreshold: 12 }\n"
                "readinessProbe: { httpGet: { path: /ready, port: %u }, timeoutSeconds: 5 }\n"
                "securityContext:\n  allowPrivilegeEscalation: false\n  readOnlyRootFilesystem: true\n"
                "  capabilities: { drop: [ALL] }\n",
                service->metrics_port, service->metrics_port);
}

static const char *pod_spec(const Workload *workload)
{
    Text text = {.arena = workload->arena}, container = {.arena = workload->arena};
    text_append(&text, "automountServiceAccountToken: false\nenableServiceLinks: false\n"
                       "securityContext:\n  runAsNonRoot: true\n  runAsUser: " IMAGE_USER "\n  runAsGroup: " IMAGE_USER
                       "\n  fsGroup: " IMAGE_USER "\n  seccompProfile: { type: RuntimeDefault }\n");
    write_placement(&text, workload);
    write_container(&container, workload);
    write_volumes(&text, &container, workload);
    text_append(&text, "containers:\n  - name: node\n");
    append_indented(&text, text_string(&container), 4);
    return text_string(&text);
}

/* The objects */

/* A Deployment would start a node that has finished again and again. It is replaced only once the old one has gone,
 * since the two would share a folder. */
static void write_workload(Text *text, const Workload *workload)
{
    if (workload->service->is_finite) {
        start_object(text, workload, "v1", "Pod");
        text_append(text, "spec:\n  restartPolicy: OnFailure\n");
        append_indented(text, pod_spec(workload), 2);
        return;
    }
    start_object(text, workload, "apps/v1", "Deployment");
    text_format(text,
                "spec:\n  replicas: 1\n  strategy: { type: Recreate }\n"
                "  selector:\n    matchLabels: { app.kubernetes.io/instance: \"%s\" }\n  template:\n    metadata:\n    "
                "  labels:\n",
                workload->name);
    append_indented(text, labels(workload), 8);
    text_append(text, "    spec:\n");
    append_indented(text, pod_spec(workload), 6);
}

static void write_claim(Text *text, const Workload *workload)
{
    double bytes = OUTPUT_ROOM + workload->service->spool + CHECKPOINT_ROOM * workload->service->node->needs.memory;
    start_object(text, workload, "v1", "PersistentVolumeClaim");
    text_format(text, "spec:\n  accessModes: [ReadWriteOnce]\n  resources:\n    requests: { storage: %.0fGi }\n",
                ceil(bytes / (1 << 30)));
}

/* A node is ready only once its links are up, so they must be able to reach it before. */
static void write_service(Text *text, const Workload *workload)
{
    const Service *service = workload->service;
    if (!service->port && service->holdings.ports.count == 0)
        return;
    start_object(text, workload, "v1", "Service");
    text_format(text,
                "spec:\n  type: %s\n  publishNotReadyAddresses: true\n  selector: { app.kubernetes.io/instance: \"%s\" "
                "}\n  ports:\n",
                service->public_port ? "LoadBalancer" : "ClusterIP", workload->name);
    if (service->port)
        text_format(text, "    - { name: links, port: %u }\n", service->port);
    if (service->public_port && service->public_port != service->port)
        text_format(text, "    - { name: devices, port: %u, targetPort: %u }\n", service->public_port, service->port);
    vector_each (port, service->holdings.ports)
        text_format(text, "    - { name: tcp%u, port: %u }\n", *port, *port);
}

static void write_secret(Text *text, const Workload *workload)
{
    const Rollout *rollout = workload->rollout;
    const char *path = keys_path(workload->arena, workload->service->node, workload->instance, rollout->options.folder);
    Blob keys = file_read(workload->arena, path);
    if (!keys.bytes)
        report_error(rollout->context, (Span){0}, "cannot read %s: %s", path, strerror(errno));
    start_object(text, workload, "v1", "Secret");
    SioWriter encoded = {0};
    sio_write_bytes(&encoded, sio_slice_literal(keys.bytes, (int64_t)keys.size));
    text_format(text, "data:\n  keys: %.*s\n", (int)encoded.size, encoded.start);
    sio_writer_release(&encoded);
}

static void warn_of_devices(const Rollout *rollout, const Service *service)
{
    vector_each (mount, service->holdings.mounts)
        if (mount->kind == MOUNT_DEVICE)
            report_warning(
                rollout->context, (Span){0},
                "Kubernetes will let `%s` open %s only if you add a device plugin's resource, or make it privileged",
                service->node->name, mount->path);
}

const char *kubernetes_write(const Rollout *rollout)
{
    Arena *arena = rollout->arena;
    Text objects = {.arena = arena}, secrets = {.arena = arena}, images = {.arena = arena},
         variables = {.arena = arena};
    text_append(&objects, "# Written by `sio deploy`.\n");
    vector_each (service, rollout->services) {
        Workload workload = {rollout, arena, service, .image = image_write(rollout, service)};
        text_format(&images, "    build %s %s %s\n", workload.image.folder, workload.image.platform,
                    workload.image.name);
        vector_each (variable, service->holdings.variables)
            text_format(&variables, " %s", *variable);
        warn_of_devices(rollout, service);
        for (size_t copy = 0; copy < deployed_copies(service->node); copy++) {
            workload.name = service_process_name(rollout, service, copy);
            workload.instance = deployed_instance(service->node, copy);
            write_claim(&objects, &workload);
            write_service(&objects, &workload);
            write_workload(&objects, &workload);
            if (service->has_keys)
                write_secret(&secrets, &workload);
        }
    }
    const char *folder = rollout->options.folder;
    output_write(rollout->context, arena_format(arena, "%s/kubernetes.yaml", folder), text_string(&objects),
                 MODE_PLAIN);
    output_write(rollout->context, arena_format(arena, "%s/kubernetes.secrets.yaml", folder), text_string(&secrets),
                 MODE_SECRET);
    output_script(rollout->context, folder, "start.sh",
                  arena_format(arena, "program=%s\npushes=%s\nvariables='%s'\nbuild_all() {\n%s}\n", rollout->name,
                               rollout->options.registry ? "yes" : "no", text_string(&variables),
                               text_string(&images)));
    return "./start.sh";
}
