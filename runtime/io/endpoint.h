/* The URI of a source or sink: a path and options. An error here is wrong usage, and stops the node. */
#pragma once

#include "runtime/core/feature.h"
#include "runtime/core/writer.h"
#include "runtime/node/component.h"

typedef enum { SIO_FORMAT_CSV, SIO_FORMAT_JSONL, SIO_FORMAT_LINES, SIO_FORMAT_RAW, SIO_FORMAT_COUNT } SioFormat;

#define SIO_FORMAT_NAMES "csv jsonl lines raw "

/* The options of every source, of every sink, and of --state. */
#define SIO_SOURCE_OPTIONS                                                                                             \
    "format header delimiter decimal thousands encoding columns null time_unit time_format zone rejects on_error "     \
    "max_row idle max_ahead skip comment "
#define SIO_SINK_OPTIONS "format header delimiter decimal guard_formulas "
#define SIO_STATE_OPTIONS "every adopt journal undelivered replicas "

typedef struct SioConnector SioConnector;

/* It owns its strings. */
typedef struct {
    SioNode *node;
    SioWriter shown;   /* The path before ${VAR} is expanded, so that messages give away no secret. */
    SioWriter strings; /* The path, then each option's name and value; each ends with a NUL. */
    const char *path, *label;
    const SioConnector *connector; /* NULL for a plain file. With one, the path is what follows the scheme. */
    SioFormat format;
    bool is_secure;   /* Its scheme is the connector's second, such as mqtts. */
    bool is_standard; /* `-` */
} SioEndpoint;

/* NULL in a node that can have no connector, not even that of follow=. */
#define SIO_IF_CONNECTS(pointer) (SIO_HOLDS(connector_registry) || SIO_HAS(DEVICES) ? (pointer) : NULL)

/* Reads a part's binding. `known` names the options, each followed by a space; its connector's, or those of a file,
 * are added. A user and password before the host become options. `standard` is the label for `-`. */
SIO_API void sio_endpoint_parse(SioEndpoint *endpoint, const SioComponent *component, const char *known,
                                const char *standard);
SIO_API void sio_endpoint_release(SioEndpoint *endpoint);

/* Adds its address and format to the traits of its part (identity.h). */
SIO_API void sio_endpoint_describe(const SioEndpoint *endpoint, SioComponent *component);

/* The options of a connector; or of a file, if that is NULL. */
SIO_API const char *sio_own_options(const SioConnector *connector, bool reads);

/* The `?` before a URI's options, or else its end. */
SIO_API const char *sio_find_query(const char *uri);

/* NULL if it is not given. */
SIO_API const char *sio_option(const SioEndpoint *endpoint, const char *name);

/* The name of the option after that one, or of the first; NULL after the last. */
SIO_API const char *sio_option_after(const SioEndpoint *endpoint, const char *name);

/* The place of its value among `choices`, each followed by a space; -1 if it is not given. */
SIO_API int sio_option_choice(const SioEndpoint *endpoint, const char *name, const char *choices);

/* 0 or 1; -1 if it is not given. */
SIO_API int sio_option_switch(const SioEndpoint *endpoint, const char *name);

/* Nanoseconds; -1 if it is not given. */
SIO_API int64_t sio_option_duration(const SioEndpoint *endpoint, const char *name);

/* These two give 0 if the option is not given. */
SIO_API char sio_option_delimiter(const SioEndpoint *endpoint);
SIO_API char sio_option_decimal(const SioEndpoint *endpoint);

/* That of a CSV sink, with the option or without. */
SIO_API char sio_written_delimiter(const SioEndpoint *endpoint);

SIO_API void sio_option_refuse(const SioEndpoint *endpoint, const char *name, const char *reason);

/* Whether a path ends so, in any letter case. */
SIO_API bool sio_endpoint_has_extension(const SioEndpoint *endpoint, const char *extensions);

/* Appends text with each ${VAR} replaced. A variable that is not set is an error. */
SIO_API void sio_expand(SioNode *node, SioWriter *writer, SioSlice text);
