#include "runtime/connectors/http/http_client.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/node/dynamic_library.h"
#include "runtime/posix/host.h"

#ifndef SIO_LACKS_LIBRARY
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* clang-format off */
#define SIO_CURL(X) \
    X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_setopt) X(curl_easy_perform) X(curl_easy_getinfo) \
    X(curl_easy_strerror) X(curl_slist_append) X(curl_slist_free_all) X(curl_url) X(curl_url_set) X(curl_url_cleanup)
/* clang-format on */

static struct {
    SIO_CURL(SIO_LIBRARY_MEMBER)
} sio_curl = {SIO_CURL(SIO_LIBRARY_ADDRESS)};

#define SIO_CURL_SET(http, option, value) sio_curl.curl_easy_setopt((http)->handle, CURLOPT_##option, value)
#define SIO_HTTP_TIMEOUT (60 * SIO_SECOND)
#define SIO_HTTP_HEADERS "headers."

enum { SIO_HTTP_CONNECT_SECONDS = 20, SIO_HTTP_REDIRECTS = 5, SIO_HTTP_EXCERPT = 300 };

_Static_assert(SIO_REASON_SIZE >= CURL_ERROR_SIZE, "libcurl needs more room for its errors");

static size_t sio_http_on_body(const char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    SioHttp *http = context;
    const SioConnection *connection = &http->client.connection;
    size_t room = (connection->handler ? connection->longest_row : SIO_HTTP_EXCERPT) - http->response.size;
    sio_write_literal(&http->response, bytes, size < room ? size : room);
    http->is_too_long = connection->handler && size > room;
    return http->is_too_long ? 0 : size;
}

static void sio_http_set_url(SioHttp *http)
{
    const SioEndpoint *endpoint = &http->client.connection.endpoint;
    SioWriter url = {0};
    CURLU *parsed = sio_curl.curl_url();
    sio_write_format(&url, "http%s://%s", endpoint->is_secure ? "s" : "", endpoint->path);
    if (strchr("/?", *endpoint->path) || strchr(url.start, ' ') ||
        sio_curl.curl_url_set(parsed, CURLUPART_URL, url.start, 0))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: that is not a URL; it needs a host, and %%20 for a space",
                      endpoint->label);
    SIO_CURL_SET(http, URL, url.start);
    sio_curl.curl_url_cleanup(parsed);
    sio_writer_release(&url);
}

/* libcurl writes `NAME;` as an empty header, and takes `NAME:` as a wish for none. */
static void sio_http_add_header(SioHttp *http, const char *name, const char *mark, const char *value)
{
    SioWriter line = {0};
    sio_write_format(&line, "%s%s%s", name, mark, value);
    if (!(http->headers = sio_curl.curl_slist_append(http->headers, line.start)))
        sio_out_of_memory();
    sio_writer_release(&line);
}

static bool sio_http_is_header(const char *name, const char *value)
{
    for (; *name; name++)
        if (!sio_is_letter(*name) && !sio_is_digit(*name) && !strchr("!#$%&'*+-^_`|~", *name))
            return false;
    return !strpbrk(value, "\r\n");
}

/* Returns whether the user has given any. */
static bool sio_http_add_given_headers(SioHttp *http)
{
    const SioEndpoint *endpoint = &http->client.connection.endpoint;
    for (const char *option = NULL; (option = sio_option_after(endpoint, option));) {
        if (strncasecmp(option, SIO_HTTP_HEADERS, strlen(SIO_HTTP_HEADERS)) != 0)
            continue;
        const char *name = option + strlen(SIO_HTTP_HEADERS), *value = sio_option(endpoint, option);
        if (sio_http_is_header(name, value))
            sio_http_add_header(http, name, *value ? ": " : ";", value);
        else
            sio_option_refuse(endpoint, option, "a header's name is one word, and its value has no line end");
    }
    return http->headers;
}

/* A redirect is followed only if that can neither take a header to another host, nor leave TLS. */
static void sio_http_allow_redirects(SioHttp *http)
{
    bool is_secure = http->client.connection.endpoint.is_secure;
    SIO_CURL_SET(http, FOLLOWLOCATION, 1L);
    SIO_CURL_SET(http, MAXREDIRS, (long)SIO_HTTP_REDIRECTS);
#if LIBCURL_VERSION_NUM >= 0x075500
    SIO_CURL_SET(http, REDIR_PROTOCOLS_STR, is_secure ? "https" : "http,https");
#else
    SIO_CURL_SET(http, REDIR_PROTOCOLS, (long)(CURLPROTO_HTTPS | (is_secure ? 0 : CURLPROTO_HTTP)));
#endif
}

/* libcurl checks the certificate and the host's name unless it is told not to, which it never is. */
static void sio_http_set_credentials(SioHttp *http)
{
    const SioEndpoint *endpoint = &http->client.connection.endpoint;
    const char *authorities = sio_option(endpoint, "ca_file"), *certificate = sio_option(endpoint, "cert_file");
    if (!endpoint->is_secure && (authorities || certificate))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: for TLS, write https://", endpoint->label);
    if (authorities) {
        SIO_CURL_SET(http, CAINFO, authorities);
        SIO_CURL_SET(http, CAPATH, NULL);
    }
    SIO_CURL_SET(http, SSLCERT, certificate);
    SIO_CURL_SET(http, SSLKEY, sio_option(endpoint, "key_file"));
    SIO_CURL_SET(http, USERNAME, sio_option(endpoint, "username"));
    SIO_CURL_SET(http, PASSWORD, sio_option(endpoint, "password"));
}

SIO_API void sio_http_client_configure(SioHttp *http, const char *media_type)
{
    const SioEndpoint *endpoint = &http->client.connection.endpoint;
    int64_t timeout = sio_option_duration(endpoint, "timeout");
    if (!sio_library_load(endpoint->node, "libcurl.so.4", "libcurl4", SIO_CURL(SIO_LIBRARY_NAME), &sio_curl))
        return;
    if (!(http->handle = sio_curl.curl_easy_init()))
        sio_out_of_memory();
    sio_http_set_url(http);
    sio_http_set_credentials(http);
    if (!sio_http_add_given_headers(http) && !media_type)
        sio_http_allow_redirects(http);
    if (media_type && !sio_option(endpoint, SIO_HTTP_HEADERS "Content-Type"))
        sio_http_add_header(http, "Content-Type", ": ", media_type);
    sio_http_add_header(http, "Expect", ":", "");
    int method = sio_option_choice(endpoint, "method");
    SIO_CURL_SET(http, CUSTOMREQUEST, method == 1 ? "PUT" : method == 2 ? "PATCH" : NULL);
    SIO_CURL_SET(http, HTTPHEADER, http->headers);
    SIO_CURL_SET(http, USERAGENT, "sio");
    SIO_CURL_SET(http, ACCEPT_ENCODING, media_type ? NULL : "");
    SIO_CURL_SET(http, NOSIGNAL, 1L);
    SIO_CURL_SET(http, TCP_KEEPALIVE, 1L);
    SIO_CURL_SET(http, CONNECTTIMEOUT, (long)SIO_HTTP_CONNECT_SECONDS);
    SIO_CURL_SET(http, TIMEOUT_MS,
                 (long)sio_int_least((timeout < 0 ? SIO_HTTP_TIMEOUT : timeout) / SIO_MILLISECOND + 1, INT32_MAX));
    SIO_CURL_SET(http, ERRORBUFFER, http->error);
    SIO_CURL_SET(http, WRITEFUNCTION, sio_http_on_body);
    SIO_CURL_SET(http, WRITEDATA, http);
}

static SioOutcome sio_http_fail(SioHttp *http, CURLcode code)
{
    bool is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION;
    bool needs_mending = is_untrusted || code == CURLE_SSL_CACERT_BADFILE || code == CURLE_SSL_CERTPROBLEM ||
                         code == CURLE_TOO_MANY_REDIRECTS || code == CURLE_UNSUPPORTED_PROTOCOL ||
                         code == CURLE_BAD_CONTENT_ENCODING || code == CURLE_URL_MALFORMAT;
    return sio_call_fail(&http->client.worker, needs_mending ? SIO_CALL_REFUSED : SIO_CALL_DOWN, "%s%s",
                         *http->error ? http->error : sio_curl.curl_easy_strerror(code),
                         is_untrusted ? "; ca_file= names the authority to trust" : "");
}

SIO_API SioOutcome sio_http_client_perform(SioHttp *http, long *status)
{
    curl_off_t seconds = 0;
    http->response.size = 0;
    http->is_too_long = false;
    if (!http->client.connection.handler) {
        SIO_CURL_SET(http, POSTFIELDSIZE_LARGE, (curl_off_t)http->request.size);
        SIO_CURL_SET(http, POSTFIELDS, http->request.size > 0 ? http->request.start : "");
    }
    CURLcode code = sio_curl.curl_easy_perform(http->handle);
    if (code != CURLE_OK && !http->is_too_long)
        return sio_http_fail(http, code);
    sio_curl.curl_easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, status);
    sio_curl.curl_easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &seconds);
    http->client.worker.retry_after = sio_saturating_multiply(seconds, SIO_SECOND);
    return SIO_CALL_DONE;
}

SIO_API void sio_http_client_release(SioBlocking *client)
{
    SioHttp *http = (SioHttp *)client;
    if (http->handle) {
        sio_curl.curl_easy_cleanup(http->handle);
        sio_curl.curl_slist_free_all(http->headers);
    }
    sio_writer_release(&http->request);
    sio_writer_release(&http->response);
}

#endif
