#include "compiler/deploy/holdings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "compiler/base/text.h"
#include "compiler/catalog/binding.h"
#include "compiler/deploy/output.h"
#include "compiler/graph/uri.h"
#include "runtime/core/text.h"
#include "runtime/file/serial.h"

/* What a URI has a path for. */
typedef enum { PATH_READ, PATH_FOLLOWED, PATH_SECRET, PATH_WRITTEN } PathUse;

typedef struct {
    Holdings *holdings;
    Arena *arena;
    const char *name;  /* For messages. */
    const char *shelf; /* The folder of its shipments; NULL if it can have none. */
} Endpoint;

Holdings holdings_start(Context *context, const char *program, const DeployedNode *node)
{
    return (Holdings){context, node, .data_folder = arena_format(context->arena, PROGRAM_FOLDER "/%s/data", program)};
}

/* Returns whether it is new. */
static bool add_once(Arena *arena, StringList *list, const char *text)
{
    vector_each (item, *list)
        if (strcmp(*item, text) == 0)
            return false;
    vector_push(arena, list, text);
    return true;
}

void holdings_add_variables(Holdings *holdings, const char *text)
{
    Arena *arena = holdings->context->arena;
    for (const char *end; (text = strstr(text, "${")) && (end = strchr(text, '}')); text = end) {
        const char *name = arena_string(arena, text + 2, (size_t)(end - text - 2));
        if (!*name || isdigit((unsigned char)*name) || name[strspn(name, LETTERS_AND_DIGITS "_")])
            report_error(holdings->context, (Span){0},
                         "`%s` uses `${%s}`, but a variable's name is made of letters, digits and `_`",
                         holdings->node->name, name);
        else if (!holdings->node->fleet || !text_starts_with(text, INSTANCE_VARIABLE))
            add_once(arena, &holdings->variables, name);
    }
}

/* Paths */

static void refuse(const Endpoint *endpoint, const char *path, const char *problem, const char *hint)
{
    Context *context = endpoint->holdings->context;
    report_error(context, (Span){0}, "cannot deploy `%s` with %s: %s", endpoint->name, path, problem)->hint = hint;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_usb_serial(const char *path)
{
    return text_starts_with(path, "/dev/ttyUSB") || text_starts_with(path, "/dev/ttyACM") ||
           text_starts_with(path, "/dev/serial/");
}

/* A service manager cannot be given a path that has a control character or is not UTF-8, and a colon would end it.
 * Paths in /dev/serial/by-path have colons, but are never mounted by a syntax in which that matters. */
static bool can_be_mounted(const char *path)
{
    for (const char *next = path; *next; next++)
        if (iscntrl((unsigned char)*next) || (*next == ':' && !is_usb_serial(path)))
            return false;
    return sio_utf8_is_valid(sio_text_of(path));
}

static void add_mount(const Endpoint *endpoint, const char *path, PathUse use)
{
    const char *variable = use == PATH_WRITTEN ? strchr(path, '{') : strstr(path, "${");
    const char *fixed = variable ? arena_string(endpoint->arena, path, (size_t)(variable - path)) : path;
    bool is_device = text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/shm/");
    if (is_device && sio_text_among(sio_text_of(base_name(path)), "null stdout stderr zero random urandom ") >= 0)
        return;
    Mount mount = {is_device ? path : arena_string(endpoint->arena, fixed, (size_t)(base_name(fixed) - fixed) - 1),
                   is_device             ? MOUNT_DEVICE
                   : use == PATH_WRITTEN ? MOUNT_WRITE
                                         : MOUNT_READ};
    if (!*mount.path || strstr(mount.path, "${") || !can_be_mounted(mount.path)) {
        refuse(endpoint, path,
               is_device ? "that device cannot be given to a service" : "its folder cannot be given to a service",
               "name a folder below /, or a device, with no variable, colon or control character in it");
        return;
    }
    endpoint->holdings->has_devices |= is_device;
    vector_each (other, endpoint->holdings->mounts)
        if (strcmp(other->path, mount.path) == 0) {
            other->kind = other->kind > mount.kind ? other->kind : mount.kind;
            return;
        }
    vector_push(endpoint->arena, &endpoint->holdings->mounts, mount);
}

static const char machine_hint[] =
    "a relative path is copied now; for a file on the node's machine, give an absolute one";

/* Gives where it will be under the data folder. Each device's own copy goes in a folder of its own. */
static const char *add_shipments(const Endpoint *endpoint, const char *path)
{
    Arena *arena = endpoint->arena;
    const DeployedNode *node = endpoint->holdings->node;
    bool is_for_each = node->fleet > 0 && strstr(path, INSTANCE_VARIABLE);
    const char *place =
        arena_format(arena, "%s/%s%s", endpoint->shelf, is_for_each ? INSTANCE_VARIABLE "/" : "", base_name(path));
    for (size_t copy = 0; copy < (is_for_each ? deployed_copies(node) : 1); copy++) {
        Shipment shipment = {path, place};
        if (is_for_each)
            shipment = (Shipment){uri_for_instance(arena, path, deployed_instance(node, copy)),
                                  uri_for_instance(arena, place, deployed_instance(node, copy))};
        struct stat status;
        bool exists = stat(shipment.from, &status) == 0;
        if (!exists || !S_ISREG(status.st_mode)) {
            refuse(endpoint, shipment.from, exists ? "it is not a regular file" : strerror(errno), machine_hint);
            break;
        }
        vector_push(arena, &endpoint->holdings->shipments, shipment);
    }
    return place;
}

static const char *add_output(const Endpoint *endpoint, const char *path)
{
    const char *field = strchr(path, '{');
    while (field && field > path && field[-1] == '$')
        field = strchr(field + 1, '{');
    if (field) /* A set of files keeps its folders from the first {field} on. */
        return arena_format(endpoint->arena, "./%s/%s", host_name(endpoint->arena, endpoint->name),
                            field - strlen(base_name(arena_string(endpoint->arena, path, (size_t)(field - path)))));
    while (text_starts_with(path, "./"))
        path += strlen("./");
    Holdings *holdings = endpoint->holdings;
    const char *known = table_get(&holdings->output_paths, path, strlen(path)), *name = base_name(path);
    if (known) /* As for two tables of one database. */
        return known;
    for (int number = 2; !add_once(endpoint->arena, &holdings->outputs, name); number++)
        name = arena_format(endpoint->arena, "%d.%s", number, base_name(path));
    char *placed = arena_format(endpoint->arena, "./%s", name);
    table_put(endpoint->arena, &holdings->output_paths, path, strlen(path), placed);
    return placed;
}

/* Gives the path as the node is to have it. One that starts with a variable is left to whoever sets that. */
static const char *place_path(const Endpoint *endpoint, const char *path, PathUse use)
{
    if (text_starts_with(path, "${") && !text_starts_with(path, INSTANCE_VARIABLE))
        return path;
    if (endpoint->holdings->usb_folder && is_usb_serial(path)) {
        endpoint->holdings->has_devices = endpoint->holdings->uses_usb_folder = true;
        return arena_format(endpoint->arena, "%s%s", endpoint->holdings->usb_folder, path + strlen("/dev"));
    }
    if (*path == '/')
        add_mount(endpoint, path, use);
    else if (use == PATH_WRITTEN)
        return add_output(endpoint, path);
    else if (use == PATH_READ && endpoint->shelf)
        return arena_format(endpoint->arena, "%s/%s", endpoint->holdings->data_folder, add_shipments(endpoint, path));
    else
        refuse(endpoint, path,
               use == PATH_FOLLOWED ? "a copy of it would never grow"
               : use == PATH_SECRET ? "a copy of a private key would be there for anyone to read"
                                    : "the files of a link are not copied",
               machine_hint);
    return path;
}

/* Options */

/* Decoded; NULL if it is not given. One with no value is "true". */
static const char *option_of(Arena *arena, const char *uri, const char *name)
{
    SioUriOption option = sio_uri_option(uri, name);
    if (!option.name.start)
        return NULL;
    return option.value.start ? uri_decoded(arena, option.value.start, (size_t)option.value.length) : "true";
}

static bool has_option(Arena *arena, const char *uri, const char *name, const char *wanted)
{
    const char *value = option_of(arena, uri, name);
    return value && strcasecmp(value, wanted) == 0;
}

/* NULL if no such endpoint has it. */
static const SioOption *declared_option(const char *uri, SioSlice name)
{
    SioConnectorId connector = uri_connector(uri);
    return connector == SIO_CONNECTOR_COUNT
               ? NULL
               : sio_find_option(connector, SIO_USE_SOURCE | SIO_USE_SINK | SIO_USE_LINK, name);
}

static void place_value(const Endpoint *endpoint, Text *placed, const SioOption *option, SioSlice value)
{
    SioOptionType type = option && value.length > 0 ? option->type : SIO_OPTION_TEXT;
    if (type != SIO_OPTION_READ_FILE && type != SIO_OPTION_WRITTEN_FILE && type != SIO_OPTION_SECRET_FILE) {
        text_append_bytes(placed, value.start, (size_t)value.length);
        return;
    }
    PathUse use = type == SIO_OPTION_READ_FILE      ? PATH_READ
                  : type == SIO_OPTION_WRITTEN_FILE ? PATH_WRITTEN
                                                    : PATH_SECRET;
    Endpoint own = *endpoint;
    own.shelf = own.shelf ? arena_format(own.arena, "%s.%s", own.shelf, option->name) : NULL;
    uri_append_encoded(placed, place_path(&own, uri_decoded(own.arena, value.start, (size_t)value.length), use));
}

static void place_options(const Endpoint *endpoint, Text *placed, const char *uri)
{
    SioUriOption option;
    char separator = sio_uri_split(uri).mark;
    for (const char *query = sio_uri_split(uri).query; sio_uri_next_option(&query, &option); separator = '&') {
        text_format(placed, "%c%.*s%s", separator, (int)option.name.length, option.name.start,
                    option.value.start ? "=" : "");
        if (option.value.start)
            place_value(endpoint, placed, declared_option(uri, option.name), option.value);
    }
}

/* URIs */

/* NULL if it is no file's. */
static const char *path_of(Arena *arena, const char *uri)
{
    SioSlice path = uri_local_path(uri);
    return path.length > 0 ? arena_string(arena, path.start, (size_t)path.length) : NULL;
}

static bool has_serial_option(const char *uri)
{
    SioUriOption option;
    for (const char *query = sio_uri_split(uri).query; sio_uri_next_option(&query, &option);)
        if (sio_find_option(SIO_CONNECTOR_file, SIO_USE_SERIAL, option.name))
            return true;
    return false;
}

static void note_needs(Holdings *holdings, const char *uri)
{
    Arena *arena = holdings->context->arena;
    const char *zone = option_of(arena, uri, "zone"), *colon = strrchr(uri_without_options(arena, uri), ':');
    unsigned port = colon && has_option(arena, uri, "listen", "true") ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
    holdings_add_variables(holdings, uri);
    holdings->has_devices |= has_serial_option(uri);
    if (zone && isalpha((unsigned char)*zone) && !zone[strspn(zone, LETTERS_AND_DIGITS "/_+-")])
        add_once(arena, &holdings->zones, zone);
    if (port > 0)
        vector_push(arena, &holdings->ports, port);
}

const char *holdings_add(Holdings *holdings, const Operator *endpoint, const char *uri)
{
    Arena *arena = holdings->context->arena;
    Endpoint own = {holdings, arena, endpoint->endpoint, host_name(arena, endpoint->endpoint)};
    bool reads = endpoint->kind == OPERATOR_SOURCE;
    if (reads && sio_uri_is_standard(sio_uri_split(uri)))
        refuse(&own, "standard input", "a service has none", "bind it in the catalog, or with `--in`");
    note_needs(holdings, uri);
    const char *path = path_of(arena, uri);
    PathUse use = !reads ? PATH_WRITTEN : has_option(arena, uri, "follow", "true") ? PATH_FOLLOWED : PATH_READ;
    Text placed = {.arena = arena};
    const char *address = path ? place_path(&own, path, use) : uri_without_options(arena, uri);
    if (path && uri_connector(uri) != SIO_CONNECTOR_file) {
        text_append_bytes(&placed, uri, (size_t)(uri_local_path(uri).start - uri));
        address += text_starts_with(address, "./") ? strlen("./") : 0; /* Its state knows it by its address. */
    }
    text_append(&placed, address);
    place_options(&own, &placed, uri);
    return text_string(&placed);
}

void holdings_add_broker(Holdings *holdings, const char *uri)
{
    Arena *arena = holdings->context->arena;
    holdings_add_variables(holdings, uri);
    place_options(&(Endpoint){holdings, arena, holdings->node->name, NULL}, &(Text){.arena = arena}, uri);
}

bool uri_is_finite(Arena *arena, const char *uri)
{
    const char *path = path_of(arena, uri);
    SioConnectorId connector = uri_connector(uri);
    if (connector < SIO_CONNECTOR_COUNT && sio_connector_traits(connector)->has_documents)
        return !option_of(arena, uri, "every");
    if (!path || text_starts_with(path, "/dev/"))
        return has_option(arena, uri, "follow", "false");
    bool is_unknown = text_starts_with(path, "${") && !text_starts_with(path, INSTANCE_VARIABLE);
    return !is_unknown && !has_option(arena, uri, "follow", "true");
}
