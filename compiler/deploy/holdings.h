/* What one node needs of the place where it runs, as its URIs tell. A relative path that it reads is shipped with it,
 * one that it writes is in its own folder, and an absolute path is the machine's. The context's arena owns it. */
#pragma once

#include "compiler/graph/deployment.h"

typedef struct {
    const char *from; /* On this machine. */
    const char *to;   /* Under the data folder. */
} Shipment;

typedef enum { MOUNT_READ, MOUNT_WRITE, MOUNT_DEVICE } MountKind;

/* Of the machine: a device, or a file's folder, since the file may be replaced or not yet be there. */
typedef struct {
    const char *path;
    MountKind kind;
} Mount;

typedef struct {
    Context *context;
    const DeployedNode *node;
    const char *data_folder; /* Where shipments are when it runs. */
    const char *usb_folder;  /* Where it finds the machine's /dev, for USB serial adapters; NULL if at /dev itself. */
    bool has_devices;        /* Even if only a variable names them. */
    bool uses_usb_folder;
    VECTOR(Shipment) shipments;
    VECTOR(Mount) mounts;
    StringList outputs;     /* The names of the files that it writes in its own folder. */
    Table output_paths;     /* From the path of each, as it was given, to where it is. */
    StringList variables;   /* That it expands. */
    StringList zones;       /* Of the time zone database. */
    VECTOR(unsigned) ports; /* On which its sources and sinks listen. */
} Holdings;

Holdings holdings_start(Context *context, const char *program, const DeployedNode *node);

/* Notes what a source, table or sink needs, and gives the URI to build it with. It may report errors. */
const char *holdings_add(Holdings *holdings, const Operator *endpoint, const char *uri);

/* For the URI of a link's broker, which is built in as it is. */
void holdings_add_broker(Holdings *holdings, const char *uri);

/* Notes each ${NAME} in a text. */
void holdings_add_variables(Holdings *holdings, const char *text);

/* Whether a source with this URI is sure to come to an end. */
bool uri_is_finite(Arena *arena, const char *uri);
