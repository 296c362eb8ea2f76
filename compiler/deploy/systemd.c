/* A unit for each node, which for a fleet is a template; and install.sh, which puts a node on its machine. */
#include <string.h>

#include "codegen/toolchain/bundle.h"
#include "compiler/deploy/output.h"
#include "compiler/deploy/rollout.h"

enum { FIRST_FREE_PORT = 1024 };

/* DynamicUser brings ProtectSystem=strict, PrivateTmp and NoNewPrivileges with it. Name lookups use AF_NETLINK. */
static const char confinement[] = "DynamicUser=yes\n"
                                  "UMask=0077\n"
                                  "ProtectHome=tmpfs\n"
                                  "ProtectProc=invisible\n"
                                  "ProtectControlGroups=yes\n"
                                  "ProtectHostname=yes\n"
                                  "ProtectKernelLogs=yes\n"
                                  "ProtectKernelModules=yes\n"
                                  "ProtectKernelTunables=yes\n"
                                  "LockPersonality=yes\n"
                                  "MemoryDenyWriteExecute=yes\n"
                                  "RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\n"
                                  "RestrictNamespaces=yes\n"
                                  "RestrictRealtime=yes\n"
                                  "SystemCallFilter=@system-service\n"
                                  "SystemCallFilter=~@privileged\n"
                                  "SystemCallErrorNumber=EPERM\n";

/* systemd looks a device up when the service starts, and a USB adapter may come later, or come back under another
 * number. So its whole class is allowed, which systemd knows only once the driver is loaded. */
#define USB_DRIVERS "modprobe@usbserial.service modprobe@cdc_acm.service"
static const char with_devices[] = "DeviceAllow=char-ttyUSB rw\n"
                                   "DeviceAllow=char-ttyACM rw\n"
                                   "DevicePolicy=closed\n"
                                   "SupplementaryGroups=dialout\n";

static const char *unit_name(const Rollout *rollout, const Service *service)
{
    return arena_format(rollout->arena, "%s%s.service", service->name, service->node->fleet ? "@" : "");
}

/* Only a `%` is special in a path, and DeviceAllow takes no quotes. */
static void write_mounts(Text *text, const Service *service)
{
    vector_each (mount, service->holdings.mounts) {
        const char *path = quoted(text->arena, mount->path, "%");
        if (mount->kind == MOUNT_DEVICE)
            text_format(text, "DeviceAllow=%.*s rw\n", (int)strlen(path) - 2, path + 1);
        else
            text_format(text, "Bind%sPaths=%s\n", mount->kind == MOUNT_READ ? "ReadOnly" : "", path);
    }
    text_append(text, service->holdings.has_devices ? with_devices : "PrivateDevices=yes\nProtectClock=yes\n");
}

static void write_capabilities(Text *text, const Service *service)
{
    bool needs_low_port = service->port > 0 && service->port < FIRST_FREE_PORT;
    vector_each (port, service->holdings.ports)
        needs_low_port |= *port < FIRST_FREE_PORT;
    text_append(text, needs_low_port
                          ? "CapabilityBoundingSet=CAP_NET_BIND_SERVICE\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n"
                          : "CapabilityBoundingSet=\n");
}

/* Status 4 is the end of a run in which some input was rejected, and 2 is wrong usage, which no restart would mend. */
static void write_unit(const Rollout *rollout, const Service *service)
{
    Arena *arena = rollout->arena;
    const DeployedNode *node = service->node;
    const char *own = arena_format(arena, "%s%s", service->name, node->fleet ? "@%i" : "");
    Text text = {.arena = arena};
    text_format(&text,
                "# Written by `sio deploy`. Put SIO_* variables in /etc/sio/%s.env.\n"
                "[Unit]\nDescription=The node %s%s of %s\nAfter=network.target\nStartLimitIntervalSec=0\n",
                service->name, node->name, node->fleet ? " (%i)" : "", rollout->name);
    text_append(&text, service->holdings.has_devices ? "Wants=" USB_DRIVERS "\nAfter=" USB_DRIVERS "\n" : "");
    text_format(&text, "\n[Service]\nType=exec\nExecStart=" PROGRAM_FOLDER "/%s/bin/%s", rollout->name, node->name);
    StringList flags = service_flags(rollout, service, node->fleet ? "%i" : NULL, "${CREDENTIALS_DIRECTORY}/keys");
    vector_each (flag, flags)
        text_format(&text, " %s", *flag);
    text_append(&text, "\nExecReload=/bin/kill -HUP $MAINPID\n");
    text_append(&text, "Restart=on-failure\nRestartSec=2\nSuccessExitStatus=4\nRestartPreventExitStatus=2\n");
    const char *home = arena_format(arena, "%s%s", service->name, node->fleet ? ".%i" : "");
    text_format(&text, "StateDirectory=sio/%s\nWorkingDirectory=%%S/sio/%s\n", home, home);
    text_format(&text, "RuntimeDirectory=sio/%s\nRuntimeDirectoryMode=0700\nEnvironment=SIO_SOCKET=%%t/sio/%s\n", home,
                home);
    if (service->holdings.variables.count > 0)
        text_format(&text, "EnvironmentFile=/etc/sio/%s.variables\n", own);
    text_format(&text, "EnvironmentFile=-/etc/sio/%s.env\n", service->name);
    if (service->has_keys)
        text_format(&text, "LoadCredential=keys:/etc/sio/%s.keys\n", own);
    text_format(&text, "\n%s", confinement);
    write_capabilities(&text, service);
    write_mounts(&text, service);
    text_append(&text, "\n[Install]\nWantedBy=multi-user.target\n");
    output_write(rollout->context, arena_format(arena, "%s/%s", rollout->options.folder, unit_name(rollout, service)),
                 text_string(&text), MODE_PLAIN);
}

static void write_files(const Rollout *rollout, const Service *service)
{
    Arena *arena = rollout->arena;
    Symbol name = service->node->name;
    const char *built = arena_format(arena, "%s/%s", rollout->options.folder, name);
    scratch_remove(arena_format(arena, "%s.files", built));
    SymbolList bundled = bundle_files(arena, rollout->options.folder, name);
    vector_each (file, bundled)
        output_copy(rollout->context, arena_format(arena, "%s.files/bin/%s", built, *file),
                    arena_format(arena, "%s.bundle/%s", built, *file), MODE_PROGRAM);
    if (bundled.count == 0)
        output_copy(rollout->context, arena_format(arena, "%s.files/bin/%s", built, name), built, MODE_PROGRAM);
    vector_each (shipment, service->holdings.shipments)
        output_copy(rollout->context, arena_format(arena, "%s.files/data/%s", built, shipment->to), shipment->from,
                    MODE_PLAIN);
}

const char *systemd_write(const Rollout *rollout)
{
    Arena *arena = rollout->arena;
    Text all = {.arena = arena}, cases = {.arena = arena};
    vector_each (service, rollout->services) {
        const DeployedNode *node = service->node;
        write_unit(rollout, service);
        write_files(rollout, service);
        for (size_t copy = 0; copy < deployed_copies(node); copy++)
            text_format(&all, " %s%s%s", node->fleet ? deployed_instance(node, copy) : "", node->fleet ? "." : "",
                        node->name);
        text_format(&cases, "    %s'%s') node=%s service=%s has_keys=%s variables='", node->fleet ? "?*." : "",
                    node->name, node->name, service->name, service->has_keys ? "yes" : "no");
        vector_each (variable, service->holdings.variables)
            text_format(&cases, " %s", *variable);
        text_append(&cases, "' ;;\n");
    }
    output_script(rollout->context, rollout->options.folder, "install.sh",
                  arena_format(arena,
                               "program=%s\nall='%s'\nlook_up() {\n    case $1 in\n%s    *) return 1 ;;\n    esac\n}\n",
                               rollout->name, text_string(&all) + 1, text_string(&cases)));
    return "./install.sh";
}
