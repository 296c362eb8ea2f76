#include "compiler/catalog/secrets.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/graph/uri.h"
#include "runtime/io/secret.h"

/* A run that changes plan reads its URIs again, and must come to the variables that it has set already. */
static const char *variable_for(Context *context, const char *value)
{
    vector_each (secret, context->secrets)
        if (strcmp(secret->value, value) == 0)
            return secret->variable;
    return arena_format(context->arena, "SIO_SECRET_%zu", context->secrets.count + 1);
}

const char *secrets_set_aside(Context *context, const char *uri, UriPlace place)
{
    Text text = {.arena = context->arena};
    const char *rest = uri;
    for (SioSlice found; (found = sio_next_secret(uri, rest)).length > 0; rest = found.start + found.length) {
        SioUri parts = sio_uri_split(uri); /* What is in a URL's own query goes to the server as it is. */
        bool is_in_path = found.start >= parts.path.start && found.start < parts.query && parts.mark == '#';
        const char *value = is_in_path ? arena_string(context->arena, found.start, (size_t)found.length)
                                       : uri_decoded(context->arena, found.start, (size_t)found.length);
        Secret secret = {variable_for(context, value), value, place.owner, place.span};
        vector_push(context->arena, &context->secrets, secret);
        text_format(&text, "%.*s${%s}", (int)(found.start - rest), rest, secret.variable);
    }
    text_append(&text, rest);
    return text_string(&text);
}

void secrets_export(const Context *context)
{
    vector_each (secret, context->secrets)
        setenv(secret->variable, secret->value, true);
}

void secrets_report(Context *context, Severity severity)
{
    vector_each (secret, context->secrets) {
        Diagnostic *diagnostic = (severity == SEVERITY_ERROR ? report_error : report_warning)(
            context, secret->span, "the password for %s is spelt out, and cannot be built into a node", secret->owner);
        report_hint(context, diagnostic,
                    "write a variable such as ${PASSWORD} in place of each password, token or API key, within quotes, "
                    "and set that where the node runs");
    }
}
