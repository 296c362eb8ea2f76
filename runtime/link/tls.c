/* The library writes to a buffer, never to the socket, so no call of it has to be repeated. Every link speaks TLS 1.2,
 * the one version that Mbed TLS 2.28, 3 and 4 all have, so nodes that were built with different ones understand each
 * other. sio itself runs no link, so only nodes are linked with the library. */
#include "runtime/link/tls.h"

#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

#ifndef SIO_LACKS_LIBRARY
#include <errno.h>
#include <limits.h>
#include <mbedtls/error.h>
#include <mbedtls/ssl.h>
#include <mbedtls/version.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    SIO_SHARED_KEY_SIZE = 32,
    SIO_TLS_RECORD = 16 * 1024,
    SIO_TLS_BURST = 64 * 1024,
    SIO_LARGEST_KEY_FILE = 1 << 27
};

typedef struct {
    SioSecurity security;
    char path[PATH_MAX + SIO_DEVICE_SIZE];
    SioWriter file;
    struct stat status; /* Of the file, when it was read. */
    bool has_certificates;
    mbedtls_x509_crt certificates; /* Its own, and then those that it trusts. */
    mbedtls_pk_context private_key;
} SioTls;

typedef struct {
    SioSession session;
    SioTls *tls;
    int descriptor;
    mbedtls_ssl_config settings;
    mbedtls_ssl_context ssl;
    SioWriter early, sealed; /* What waits for the handshake, and what waits for the socket. */
    SioWriter identity;      /* The name under which a caller's key was found. */
    bool is_open;
    char problem[SIO_QUOTE_SIZE];
} SioTlsSession;

/* Podman 4.3 mounts a Kubernetes secret without decoding it. A file of keys has spaces, so it cannot be mistaken. */
static void sio_tls_unwrap(SioWriter *file)
{
    SioSlice text = sio_slice_literal(file->start, (int64_t)file->size);
    int64_t size;
    if (sio_base64_decode(text, NULL, &size) && sio_base64_decode(text, file->start, &size))
        file->size = (size_t)size;
}

/* Returns NULL, or what is wrong. */
static const char *sio_tls_read_file(SioTls *tls)
{
    FILE *file = fopen(tls->path, "re");
    if (!file)
        return strerror(errno);
    fstat(fileno(file), &tls->status);
    tls->file.size = 0;
    for (size_t size = 1; size > 0 && tls->file.size < SIO_LARGEST_KEY_FILE; tls->file.size += size)
        size = fread(sio_writer_reserve(&tls->file, BUFSIZ), 1, BUFSIZ, file);
    fclose(file);
    sio_tls_unwrap(&tls->file);
    sio_write_byte(&tls->file, '\0');
    static const char mark[] = "#sio-keys "; /* A file without this line is of version 1. */
    bool is_marked = strncmp(tls->file.start, mark, strlen(mark)) == 0;
    return is_marked && strtol(tls->file.start + strlen(mark), NULL, 10) != 1 ? "a newer sio wrote it" : NULL;
}

/* So that a fleet can gain and lose devices while this node runs. If the file has gone, its keys stay. */
static void sio_tls_follow_file(SioTls *tls)
{
    struct stat status;
    if (stat(tls->path, &status) == 0 &&
        (status.st_ino != tls->status.st_ino || status.st_size != tls->status.st_size ||
         status.st_mtime != tls->status.st_mtime))
        sio_tls_read_file(tls);
}

static bool sio_tls_find_key(const SioTls *tls, SioSlice peer, unsigned char key[SIO_SHARED_KEY_SIZE])
{
    for (const char *line = tls->file.start; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *digits = line + strcspn(line, " \n");
        if (!sio_text_equal(sio_text_between(line, digits), peer) || *digits++ != ' ' ||
            strspn(digits, "0123456789abcdefABCDEF") != (size_t)2 * SIO_SHARED_KEY_SIZE)
            continue;
        for (size_t index = 0; index < SIO_SHARED_KEY_SIZE; index++)
            key[index] = (unsigned char)(sio_hex_digit(digits[2 * index]) * 16 + sio_hex_digit(digits[2 * index + 1]));
        return true;
    }
    return false;
}

/* What differs between versions of the library. Version 4 has a source of randomness of its own. */

#if MBEDTLS_VERSION_MAJOR < 4
static int sio_tls_random(void *context, unsigned char *bytes, size_t size)
{
    (void)context;
    return getrandom(bytes, size, 0) == (ssize_t)size ? 0 : MBEDTLS_ERR_SSL_NO_RNG;
}
#endif

static void sio_tls_set_protocol(mbedtls_ssl_config *settings)
{
#if MBEDTLS_VERSION_MAJOR < 4
    mbedtls_ssl_conf_rng(settings, sio_tls_random, NULL);
#endif
#if MBEDTLS_VERSION_MAJOR >= 3
    mbedtls_ssl_conf_max_tls_version(settings, MBEDTLS_SSL_VERSION_TLS1_2);
#endif
}

/* The library would choose its largest, which takes several times as long when a whole fleet dials at once. */
static void sio_tls_use_small_curve(mbedtls_ssl_config *settings)
{
#if MBEDTLS_VERSION_MAJOR >= 3
    static const uint16_t groups[] = {MBEDTLS_SSL_IANA_TLS_GROUP_SECP256R1, MBEDTLS_SSL_IANA_TLS_GROUP_NONE};
    mbedtls_ssl_conf_groups(settings, groups);
#else
    static const mbedtls_ecp_group_id curves[] = {MBEDTLS_ECP_DP_SECP256R1, MBEDTLS_ECP_DP_NONE};
    mbedtls_ssl_conf_curves(settings, curves);
#endif
}

static int sio_tls_parse_key(mbedtls_pk_context *key, const unsigned char *text, size_t size)
{
#if MBEDTLS_VERSION_MAJOR == 3
    return mbedtls_pk_parse_key(key, text, size, NULL, 0, sio_tls_random, NULL);
#else
    return mbedtls_pk_parse_key(key, text, size, NULL, 0);
#endif
}

/* False after stopping the node. The jit's runtime was compiled with sio, so the library may since have changed, and
 * with it the sizes of its structs. */
static bool sio_tls_start_library(SioNode *node)
{
#ifndef SIO_STANDALONE
    if (mbedtls_version_get_number() >> 16 != MBEDTLS_VERSION_NUMBER >> 16)
        sio_node_fail(node, SIO_STATUS_ERROR,
                      "this sio was built for Mbed TLS " MBEDTLS_VERSION_STRING
                      ", but found another version; build sio again, or use `--backend cc`");
#endif
#if MBEDTLS_VERSION_MAJOR >= 3 || defined(MBEDTLS_USE_PSA_CRYPTO)
    if (!node->failure && psa_crypto_init() != PSA_SUCCESS)
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot start Mbed TLS");
#endif
    return !node->failure;
}

/* What the library calls */

static int sio_tls_choose_key(void *context, mbedtls_ssl_context *ssl, const unsigned char *name, size_t size)
{
    SioTlsSession *session = context;
    unsigned char key[SIO_SHARED_KEY_SIZE];
    sio_tls_follow_file(session->tls);
    if (!sio_tls_find_key(session->tls, sio_slice_literal((const char *)name, (int64_t)size), key))
        return MBEDTLS_ERR_SSL_UNKNOWN_IDENTITY;
    session->identity.size = 0;
    sio_write_literal(&session->identity, (const char *)name, size);
    return mbedtls_ssl_set_hs_psk(ssl, key, sizeof key);
}

static int sio_tls_push(void *context, const unsigned char *bytes, size_t size)
{
    sio_write_literal(&((SioTlsSession *)context)->sealed, (const char *)bytes, size);
    return (int)size;
}

static int sio_tls_pull(void *context, unsigned char *bytes, size_t size)
{
    ssize_t received = recv(((SioTlsSession *)context)->descriptor, bytes, size, MSG_DONTWAIT);
    return received > 0                                          ? (int)received
           : received < 0 && (errno == EAGAIN || errno == EINTR) ? MBEDTLS_ERR_SSL_WANT_READ
                                                                 : MBEDTLS_ERR_SSL_CONN_EOF;
}

/* A session */

static bool sio_tls_flush(SioTlsSession *session)
{
    SioWriter *sealed = &session->sealed;
    int64_t size = sio_socket_send(session->descriptor, sealed->start, sealed->size);
    if (size > 0)
        sio_writer_drop_front(sealed, (size_t)size);
    session->session.is_behind = sealed->size > 0;
    return size >= 0;
}

/* A board with no battery starts in 1970, so the clock is as likely to be wrong as the certificate. */
static bool sio_tls_explain_dates(SioTlsSession *session)
{
    uint32_t faults = mbedtls_ssl_get_verify_result(&session->ssl);
    faults = faults == UINT32_MAX ? 0 : faults & (MBEDTLS_X509_BADCERT_FUTURE | MBEDTLS_X509_BADCERT_EXPIRED);
    const mbedtls_x509_crt *own = &session->tls->certificates;
    bool is_early =
        faults ? (faults & MBEDTLS_X509_BADCERT_FUTURE) != 0 : mbedtls_x509_time_is_future(&own->valid_from);
    if (!faults && !is_early && !mbedtls_x509_time_is_past(&own->valid_to))
        return false;
    char now[SIO_TIME_SIZE];
    *sio_print_time(now, sio_read_clock(CLOCK_REALTIME)) = '\0';
    snprintf(session->problem, sizeof session->problem, "%s %s by this machine's clock, which says %s",
             faults ? "the other node's certificate, or its authority's," : "this node's certificate",
             is_early ? "is not yet valid" : "has expired", now);
    return true;
}

/* NULL if the other end has only hung up. */
static const char *sio_tls_explain(SioTlsSession *session, int result)
{
    bool is_certifying = !session->is_open && session->tls->has_certificates;
    if (is_certifying && sio_tls_explain_dates(session))
        return session->problem;
    if (is_certifying && result == MBEDTLS_ERR_SSL_FATAL_ALERT_MESSAGE)
        return "the other node refused this node's certificate; check the keys and the clock there";
    if (result == MBEDTLS_ERR_SSL_CONN_EOF)
        return NULL;
    char *rest = stpcpy(session->problem, session->is_open ? "" : "the keys do not match: ");
    mbedtls_strerror(result, rest, sizeof session->problem - (size_t)(rest - session->problem));
    return session->problem;
}

/* Whether the library's result means that the session goes on. */
static bool sio_tls_goes_on(SioTlsSession *session, int result)
{
    if (result >= 0 || result == MBEDTLS_ERR_SSL_WANT_READ)
        return true;
    if (!session->session.problem)
        session->session.problem = sio_tls_explain(session, result);
    sio_tls_flush(session); /* Its alert. */
    errno = ECONNRESET;
    return false;
}

static bool sio_tls_seal(SioTlsSession *session, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        int result = mbedtls_ssl_write(&session->ssl, (const unsigned char *)bytes + done, size - done);
        if (result < 0) {
            sio_tls_goes_on(session, result);
            return false;
        }
        done += (size_t)result;
    }
    return sio_tls_flush(session);
}

static bool sio_tls_shake_hands(SioTlsSession *session)
{
    if (session->session.problem)
        return false;
    int result = session->is_open ? 0 : mbedtls_ssl_handshake(&session->ssl);
    if (result != 0 || session->is_open)
        return sio_tls_goes_on(session, result) && sio_tls_flush(session);
    session->is_open = true;
    return sio_tls_seal(session, session->early.start, session->early.size);
}

static int64_t sio_tls_send(SioSession *base, const char *bytes, size_t size)
{
    SioTlsSession *session = (SioTlsSession *)base;
    if (!sio_tls_shake_hands(session))
        return -1;
    if (!session->is_open) {
        sio_write_literal(&session->early, bytes, size);
        return (int64_t)size;
    }
    size = base->is_behind ? 0 : size < SIO_TLS_BURST ? size : SIO_TLS_BURST;
    return sio_tls_seal(session, bytes, size) ? (int64_t)size : -1;
}

/* It takes whole records, since poll would not know of a rest that was left in the library. */
static int64_t sio_tls_receive(SioSession *base, SioWriter *received, size_t most)
{
    SioTlsSession *session = (SioTlsSession *)base;
    size_t before = received->size;
    if (!sio_tls_shake_hands(session))
        return -1;
    while (session->is_open && received->size - before < most) {
        unsigned char *room = (unsigned char *)sio_writer_reserve(received, SIO_TLS_RECORD);
        int result = mbedtls_ssl_read(&session->ssl, room, SIO_TLS_RECORD);
        if (!sio_tls_goes_on(session, result ? result : MBEDTLS_ERR_SSL_CONN_EOF) && received->size == before)
            return -1;
        if (result <= 0)
            break;
        received->size += (size_t)result;
    }
    return (int64_t)(received->size - before);
}

static bool sio_tls_is_with(SioSession *base, const char *peer)
{
    SioTlsSession *session = (SioTlsSession *)base;
    if (!session->tls->has_certificates)
        return sio_text_equal(sio_slice_literal(session->identity.start, (int64_t)session->identity.size),
                              sio_text_of(peer));
    mbedtls_x509_crt *certificate = (mbedtls_x509_crt *)mbedtls_ssl_get_peer_cert(&session->ssl);
    uint32_t faults;
    return certificate &&
           mbedtls_x509_crt_verify(certificate, session->tls->certificates.next, NULL, peer, &faults, NULL, NULL) == 0;
}

static void sio_tls_end(SioSession *base)
{
    SioTlsSession *session = (SioTlsSession *)base;
    mbedtls_ssl_free(&session->ssl);
    mbedtls_ssl_config_free(&session->settings);
    sio_writer_release(&session->early);
    sio_writer_release(&session->sealed);
    sio_writer_release(&session->identity);
    free(session);
}

/* Every suite has forward secrecy. These two return 0, or the library's error. */
static int sio_tls_use_shared_keys(SioTlsSession *session, const char *peer)
{
    static const int suites[] = {MBEDTLS_TLS_ECDHE_PSK_WITH_CHACHA20_POLY1305_SHA256, 0};
    const SioNode *node = session->tls->security.component.node;
    const char *name = node->device ? node->device : node->name;
    unsigned char key[SIO_SHARED_KEY_SIZE];
    mbedtls_ssl_conf_ciphersuites(&session->settings, suites);
    sio_tls_use_small_curve(&session->settings);
    if (!peer) {
        mbedtls_ssl_conf_psk_cb(&session->settings, sio_tls_choose_key, session);
        return 0;
    }
    if (!sio_tls_find_key(session->tls, sio_text_of(peer), key))
        return MBEDTLS_ERR_SSL_UNKNOWN_IDENTITY;
    return mbedtls_ssl_conf_psk(&session->settings, key, sizeof key, (const unsigned char *)name, strlen(name));
}

static int sio_tls_use_certificates(SioTlsSession *session)
{
    static const int suites[] = {MBEDTLS_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
                                 MBEDTLS_TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, 0};
    SioTls *tls = session->tls;
    mbedtls_ssl_conf_ciphersuites(&session->settings, suites);
    mbedtls_ssl_conf_ca_chain(&session->settings, tls->certificates.next, NULL);
    return mbedtls_ssl_conf_own_cert(&session->settings, &tls->certificates, &tls->private_key);
}

static int sio_tls_set_up(SioTlsSession *session, const char *peer)
{
    mbedtls_ssl_config *settings = &session->settings;
    int result = mbedtls_ssl_config_defaults(settings, peer ? MBEDTLS_SSL_IS_CLIENT : MBEDTLS_SSL_IS_SERVER,
                                             MBEDTLS_SSL_TRANSPORT_STREAM, MBEDTLS_SSL_PRESET_DEFAULT);
    sio_tls_set_protocol(settings);
    mbedtls_ssl_conf_authmode(settings, MBEDTLS_SSL_VERIFY_REQUIRED);
    if (!result)
        result =
            session->tls->has_certificates ? sio_tls_use_certificates(session) : sio_tls_use_shared_keys(session, peer);
    if (!result)
        result = mbedtls_ssl_setup(&session->ssl, settings);
    mbedtls_ssl_set_bio(&session->ssl, session, sio_tls_push, sio_tls_pull, NULL);
    return result || !peer ? result : mbedtls_ssl_set_hostname(&session->ssl, peer);
}

static SioSession *sio_tls_begin(SioSecurity *security, int descriptor, const char *peer)
{
    SioTlsSession *session = sio_allocate_zeroed(sizeof *session);
    session->session =
        (SioSession){.send = sio_tls_send, .receive = sio_tls_receive, .is_with = sio_tls_is_with, .end = sio_tls_end};
    session->tls = (SioTls *)security;
    session->descriptor = descriptor;
    mbedtls_ssl_config_init(&session->settings);
    mbedtls_ssl_init(&session->ssl);
    sio_tls_goes_on(session, sio_tls_set_up(session, peer));
    return &session->session;
}

/* The file of keys */

/* Returns NULL, or what is wrong. */
static const char *sio_tls_read_certificates(SioTls *tls)
{
    const unsigned char *text = (const unsigned char *)tls->file.start;
    if (sio_tls_parse_key(&tls->private_key, text, tls->file.size) != 0)
        return "it holds no private key without a passphrase";
    if (mbedtls_x509_crt_parse(&tls->certificates, text, tls->file.size) != 0 || !tls->certificates.next)
        return "it must hold the node's certificate, and then that of an authority";
    return NULL;
}

static void sio_tls_open(SioComponent *component)
{
    SioTls *tls = (SioTls *)component;
    const SioNode *node = component->node;
    ssize_t size = *component->binding ? 0 : readlink("/proc/self/exe", tls->path, PATH_MAX);
    if (size <= 0)
        snprintf(tls->path, sizeof tls->path, "%s", component->binding);
    else if (node->device)
        snprintf(tls->path + size, SIO_DEVICE_SIZE, ".devices/%s.keys", node->device_id);
    else
        snprintf(tls->path + size, SIO_DEVICE_SIZE, ".keys");
    if (!sio_tls_start_library(component->node))
        return;
    const char *problem = sio_tls_read_file(tls);
    tls->has_certificates = !problem && strstr(tls->file.start, "-----BEGIN ");
    if (tls->has_certificates)
        problem = sio_tls_read_certificates(tls);
    if (problem)
        sio_node_fail(
            component->node, SIO_STATUS_ERROR,
            "cannot use the keys in %s: %s; give --keys the NODE.keys that `sio build` wrote, or certificates",
            tls->path, problem);
}

static void sio_tls_require(SioSecurity *security, const char *peer)
{
    unsigned char key[SIO_SHARED_KEY_SIZE];
    SioTls *tls = (SioTls *)security;
    if (!tls->has_certificates && !sio_tls_find_key(tls, sio_text_of(peer), key))
        sio_node_fail(security->component.node, SIO_STATUS_ERROR, "the file of keys has no key for `%s`", peer);
}

static void sio_tls_close(SioComponent *component)
{
    SioTls *tls = (SioTls *)component;
    if (tls->has_certificates) {
        mbedtls_x509_crt_free(&tls->certificates);
        mbedtls_pk_free(&tls->private_key);
    }
    sio_writer_release(&tls->file);
}

SIO_API SioSecurity *sio_tls_create(SioNode *node)
{
    static const SioComponentKind kind = {
        .flag = "keys", .steps = {[SIO_STEP_OPEN_INPUT] = sio_tls_open, [SIO_STEP_CLOSE] = sio_tls_close}};
    SioSecurity *security = sio_node_add_component(node, sizeof(SioTls), &kind, NULL, "");
    security->begin = sio_tls_begin;
    security->require = sio_tls_require;
    return security;
}
#else
SIO_API SioSecurity *sio_tls_create(SioNode *node)
{
    static const SioComponentKind kind = {.flag = "keys"};
    sio_node_fail(node, SIO_STATUS_ERROR, "this sio was built without Mbed TLS, so a TLS link needs `--backend cc`");
    return sio_node_add_component(node, sizeof(SioSecurity), &kind, NULL, "");
}
#endif
