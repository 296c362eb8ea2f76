/* The parsed URI of a source or sink: a path and options. An error here is wrong usage, and stops the node. The caller
 * owns the endpoint, and releases it. */
#pragma once

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/core/writer.h"
#include "runtime/io/extensions.h"
#include "runtime/node/component.h"
#include "runtime/node/node.h"

typedef struct SioConnector SioConnector;

/* It owns its strings. */
typedef struct {
    SioNode *node;
    SioWriter shown;   /* The path before ${VAR} is expanded, so that messages give away no secret. */
    SioWriter strings; /* The path, then each option's name and value; each ends with a NUL. */
    const char *path, *label;
    SioUse use;
    SioConnectorId scheme;         /* The path is what follows that. */
    const SioConnector *connector; /* NULL for a plain file, and until sio_connector_resolve (connector.h). */
    SioFormat format;
    bool is_secure;   /* Its scheme is the connector's second, such as mqtts. */
    bool is_standard; /* `-` */
} SioEndpoint;

/* NULL in a node that can have no connector, not even that of follow=. */
#define SIO_IF_CONNECTS(pointer) (SIO_HOLDS(connector_registry) || SIO_HAS(DEVICES) ? (pointer) : NULL)

/* Reads a component's binding. A user and password before the host become options. */
SIO_API void sio_endpoint_parse(SioEndpoint *endpoint, const SioComponent *component, SioUse use);
SIO_API void sio_endpoint_release(SioEndpoint *endpoint);

/* Adds those of these options that it lacks. They are laid out as in its `strings`. */
SIO_API void sio_endpoint_add_defaults(SioEndpoint *endpoint, const SioWriter *options);

/* Adds its address and format to the traits of its component (identity.h). */
SIO_API void sio_endpoint_describe(const SioEndpoint *endpoint, SioComponent *component);

SIO_INLINE const SioFormatTraits *sio_endpoint_format(const SioEndpoint *endpoint)
{
    return sio_format_traits(endpoint->format);
}

/* Whether it carries messages that are no more than rows, with no title or header. */
SIO_INLINE bool sio_endpoint_has_messages(const SioEndpoint *endpoint)
{
    const SioConnectorTraits *traits = sio_connector_traits(endpoint->scheme);
    return traits->has_messages && !traits->has_documents;
}

SIO_INLINE bool sio_endpoint_is_file_set(const SioEndpoint *endpoint)
{
    return endpoint->scheme == SIO_CONNECTOR_file && endpoint->use == SIO_USE_SINK &&
           sio_path_is_file_set(sio_text_of(endpoint->path));
}

/* NULL if it is not given. */
SIO_API const char *sio_option(const SioEndpoint *endpoint, const char *name);

/* The name of the option after that one, or of the first; NULL after the last. */
SIO_API const char *sio_option_after(const SioEndpoint *endpoint, const char *name);

/* The place of its value among `choices`, each followed by a space; -1 if it is not given. */
SIO_API int sio_option_among(const SioEndpoint *endpoint, const char *name, const char *choices);

/* The same, among the choices that the option is declared with. */
SIO_API int sio_option_choice(const SioEndpoint *endpoint, const char *name);

/* 0 or 1; -1 if it is not given. */
SIO_API int sio_option_switch(const SioEndpoint *endpoint, const char *name);

/* Nanoseconds; -1 if it is not given. */
SIO_API int64_t sio_option_duration(const SioEndpoint *endpoint, const char *name);

/* -1 if it is not given. */
SIO_API int64_t sio_option_integer(const SioEndpoint *endpoint, const char *name, int64_t least, int64_t most);

/* Takes an item from the value of a list, which may be NULL. False if there are no more. */
SIO_API bool sio_list_next(const char **list, SioSlice *item);

/* For credentials: the option, or else a variable such as SIO_MQTT_PASSWORD. NULL if it is empty. */
SIO_API const char *sio_option_or_variable(const SioEndpoint *endpoint, const char *name);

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
