#include "runtime/io/extensions.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"

#include <strings.h>

static const SioFormatTraits sio_formats[] = {
#define COLUMN_FORMAT(id, own_name, own_extensions, traits) {own_name, own_extensions, SIO_ROWS_ANY, SIO_UNWRAP traits},
#define ROW_FORMAT(id, name, extensions, traits, ...) COLUMN_FORMAT(id, name, extensions, traits)
#define CODEC_FORMAT(id, name, extensions, traits, ...) COLUMN_FORMAT(id, name, extensions, traits)
#define TEXT_FORMAT(id, own_name, own_extensions, header, function, type, traits)                                      \
    {own_name, own_extensions, SIO_ROWS_##type, SIO_UNWRAP traits},
#include "runtime/io/formats.def"
};

static const char sio_format_names[] =
#define COLUMN_FORMAT(id, name, ...) name " "
#define ROW_FORMAT(id, name, ...) name " "
#define CODEC_FORMAT(id, name, ...) name " "
#define TEXT_FORMAT(id, name, ...) name " "
#include "runtime/io/formats.def"
    ;

#ifdef SIO_STANDALONE
#define SIO_DESCRIBED(text) NULL
#else
#define SIO_DESCRIBED(text) text
#endif

/* The short names that the tables use. */
#define SOURCE SIO_USE_SOURCE
#define SINK SIO_USE_SINK
#define LINK SIO_USE_LINK
#define STATE SIO_USE_STATE
#define SERIAL SIO_USE_SERIAL
#define SIO_FORMAT_NAMES sio_format_names
#define OPTION(name, type, uses, choices, text) {name, SIO_OPTION_##type, uses, choices, SIO_DESCRIBED(text)},

static const SioConnectorTraits sio_connectors[] = {
#define CONNECTOR(own_name, own_schemes, header, library, traits, ...)                                                 \
    {#own_name, own_schemes, (const SioOption[]){__VA_ARGS__{0}}, SIO_UNWRAP traits},
#include "runtime/io/connectors.def"
};

static const SioOption sio_common_options[] = {
#include "runtime/io/options.def"
};

/* Those of them that mean something without a format. */
static const char sio_database_options[] = "null time_unit time_format zone rejects on_error max_row idle max_ahead ";

#undef SOURCE
#undef SINK
#undef LINK
#undef STATE
#undef SERIAL

SIO_API const SioFormatTraits *sio_format_traits(SioFormat format)
{
    return &sio_formats[format];
}

SIO_API bool sio_path_is_compressed(SioSlice path)
{
    return path.length > 3 && strncasecmp(path.start + path.length - 3, ".gz", 3) == 0;
}

SIO_API SioSlice sio_path_extension(SioSlice path)
{
    path.length -= sio_path_is_compressed(path) ? 3 : 0;
    const char *dot = memrchr(path.start, '.', (size_t)path.length), *end = path.start + path.length;
    return sio_text_between(dot ? dot + 1 : end, end);
}

SIO_API bool sio_path_is_file_set(SioSlice path)
{
    for (int64_t index = 0; index < path.length; index++)
        if (path.start[index] == '{' && (index == 0 || path.start[index - 1] != '$') &&
            memchr(path.start + index, '}', (size_t)(path.length - index)))
            return true;
    return sio_path_is_compressed(path);
}

/* The format is never guessed from a topic's name. */
SIO_API SioFormat sio_default_format(SioConnectorId connector, SioSlice path)
{
    const SioConnectorTraits *traits = &sio_connectors[connector];
    const char *query = traits->is_url ? memchr(path.start, '?', (size_t)path.length) : NULL;
    SioSlice extension = sio_path_extension(query ? sio_text_between(path.start, query) : path);
    for (SioFormat format = 0; (connector == SIO_CONNECTOR_file || traits->is_url) && format < SIO_FORMAT_COUNT;
         format++)
        if (sio_text_among(extension, sio_formats[format].extensions) >= 0)
            return format;
    return traits->is_database ? SIO_FORMAT_CSV : SIO_FORMAT_JSONL;
}

SIO_API SioConnectorId sio_connector_of_path(SioConnectorId scheme, SioUse use, SioSlice path)
{
    if (scheme != SIO_CONNECTOR_file)
        return scheme;
    if (use == SIO_USE_SINK)
        return sio_path_is_file_set(path) ? SIO_CONNECTOR_file_set : scheme;
    bool is_recording = use == SIO_USE_SOURCE && sio_text_among(sio_path_extension(path), "recording ") == 0;
    return is_recording ? SIO_CONNECTOR_recording : scheme;
}

SIO_API const SioConnectorTraits *sio_connector_traits(SioConnectorId connector)
{
    return &sio_connectors[connector];
}

SIO_API SioConnectorId sio_connector_of_scheme(SioSlice scheme)
{
    SioConnectorId connector = SIO_CONNECTOR_file;
    while (scheme.length > 0 && connector < SIO_CONNECTOR_COUNT &&
           sio_text_among(scheme, sio_connectors[connector].schemes) < 0)
        connector++;
    return connector;
}

SIO_API const SioOption *sio_next_option(SioConnectorId connector, SioUse use, size_t *index)
{
    size_t common = SIO_COUNT(sio_common_options);
    for (;; ++*index) {
        const SioOption *option =
            *index < common ? &sio_common_options[*index] : &sio_connectors[connector].options[*index - common];
        if (!option->name)
            return NULL;
        bool is_for_database = *index >= common || sio_text_among(sio_text_of(option->name), sio_database_options) >= 0;
        if (option->uses & use && (is_for_database || !sio_connectors[connector].is_database)) {
            ++*index;
            return option;
        }
    }
}

static bool sio_name_fits(const char *pattern, SioSlice name)
{
    const char *next = name.start, *end = next + name.length;
    for (; *pattern && next < end; pattern++) {
        if (*pattern == '*' ? *next == '.' : sio_to_lower(*next) != *pattern)
            return false;
        next++;
        while (*pattern == '*' && next < end && *next != '.')
            next++;
    }
    return !*pattern && next == end;
}

SIO_API const SioOption *sio_find_option(SioConnectorId connector, SioUse use, SioSlice name)
{
    const SioOption *option;
    for (size_t index = 0; (option = sio_next_option(connector, use, &index));)
        if (sio_name_fits(option->name, name))
            break;
    return option;
}
