/* Messages come first. Only when none is waiting does the server check a document that has changed, and only when all
 * are checked does it plan one; so a burst of edits costs one check. */
#include "compiler/lsp/server.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "compiler/lsp/diagnostics.h"
#include "compiler/lsp/places.h"
#include "compiler/lsp/planning.h"
#include "compiler/lsp/request.h"

typedef enum {
    FAULT_NOT_JSON = -32700,
    FAULT_INVALID_REQUEST = -32600,
    FAULT_NO_METHOD = -32601,
    FAULT_INVALID_PARAMETERS = -32602,
    FAULT_NOT_INITIALISED = -32002,
    FAULT_CANCELLED = -32800,
    FAULT_CONTENT_MODIFIED = -32801,
    FAULT_REFUSED = -32803,
} Fault;

typedef enum { PHASE_NEW, PHASE_SERVING, PHASE_SHUT_DOWN } Phase;

typedef struct {
    const ServerOptions *options;
    Workspace workspace;
    Planning planning;
    Phase phase;
    bool has_exited;
    json_t *client;  /* Its capabilities. */
    json_t *waiting; /* Requests for inlay hints, until there is a plan. */
    json_int_t asked_count;
} Server;

static const char capabilities[] = "{"
                                   "\"positionEncoding\": \"utf-16\","
                                   "\"textDocumentSync\": {\"openClose\": true, \"change\": 2, \"save\": true},"
                                   "\"hoverProvider\": true,"
                                   "\"completionProvider\": {\"triggerCharacters\": [\".\"]},"
                                   "\"signatureHelpProvider\": {\"triggerCharacters\": [\" \"]},"
                                   "\"definitionProvider\": true,"
                                   "\"referencesProvider\": true,"
                                   "\"documentHighlightProvider\": true,"
                                   "\"documentSymbolProvider\": true,"
                                   "\"renameProvider\": {\"prepareProvider\": true},"
                                   "\"documentFormattingProvider\": true,"
                                   "\"inlayHintProvider\": true"
                                   "}";

static const struct {
    const char *method;
    json_t *(*answer)(Request *request);
} questions[] = {
    {"textDocument/hover", answer_hover},
    {"textDocument/completion", answer_completion},
    {"textDocument/signatureHelp", answer_signature_help},
    {"textDocument/definition", answer_definition},
    {"textDocument/references", answer_references},
    {"textDocument/documentHighlight", answer_highlights},
    {"textDocument/documentSymbol", answer_symbols},
    {"textDocument/prepareRename", answer_prepare_rename},
    {"textDocument/rename", answer_rename},
    {"textDocument/formatting", answer_formatting},
};

/* Sending. Each consumes the JSON that it sends. */

static void reply(const json_t *request, json_t *result)
{
    message_send(STDOUT_FILENO,
                 json_pack("{ss sO so?}", "jsonrpc", "2.0", "id", json_object_get(request, "id"), "result", result));
}

static void refuse(const json_t *request, Fault fault, const char *reason)
{
    message_send(STDOUT_FILENO, json_pack("{ss sO? s{si so}}", "jsonrpc", "2.0", "id", json_object_get(request, "id"),
                                          "error", "code", fault, "message", json_text(reason)));
}

/* The client's answer is of no interest. */
static void ask(Server *server, const char *method, json_t *parameters)
{
    message_send(STDOUT_FILENO, json_pack("{ss sI ss so*}", "jsonrpc", "2.0", "id", ++server->asked_count, "method",
                                          method, "params", parameters));
}

static void publish(const Document *document, json_t *diagnostics)
{
    message_send(STDOUT_FILENO,
                 json_pack("{ss ss s{ss sI so}}", "jsonrpc", "2.0", "method", "textDocument/publishDiagnostics",
                           "params", "uri", document->uri, "version", document->version, "diagnostics", diagnostics));
}

static bool client_can(const Server *server, const char *feature, const char *ability)
{
    return json_is_true(
        json_object_get(json_object_get(json_object_get(server->client, "workspace"), feature), ability));
}

static const json_t *parameter(const json_t *message, const char *name)
{
    return json_object_get(json_object_get(message, "params"), name);
}

static Document *document_of(const Server *server, const json_t *message)
{
    return workspace_find(&server->workspace, json_text_at(parameter(message, "textDocument"), "uri"));
}

/* Inlay hints */

/* False if it must wait. */
static bool answer_hints(const Server *server, const json_t *request)
{
    const Document *document = document_of(server, request);
    if (document && !workspace_knows_hints(&server->workspace, document))
        return false;
    reply(request, document ? workspace_hints(&server->workspace, document, parameter(request, "range")) : NULL);
    return true;
}

static void answer_waiting(Server *server)
{
    for (size_t i = json_array_size(server->waiting); i-- > 0;)
        if (answer_hints(server, json_array_get(server->waiting, i)))
            json_array_remove(server->waiting, i);
}

/* Those about a document, or the one with an id. */
static void drop_waiting(Server *server, const Document *document, const json_t *id)
{
    for (size_t i = json_array_size(server->waiting); i-- > 0;) {
        const json_t *request = json_array_get(server->waiting, i);
        if (document ? document_of(server, request) != document : !json_equal(json_object_get(request, "id"), id))
            continue;
        refuse(request, document ? FAULT_CONTENT_MODIFIED : FAULT_CANCELLED, "the plan was not ready in time");
        json_array_remove(server->waiting, i);
    }
}

/* Requests */

static void initialise(Server *server, const json_t *request)
{
    server->phase = PHASE_SERVING;
    server->client = json_deep_copy(parameter(request, "capabilities"));
    reply(request, json_pack("{so s{ss ss}}", "capabilities", json_loads(capabilities, 0, NULL), "serverInfo", "name",
                             "sio", "version", SIO_VERSION));
}

static void answer(Server *server, const json_t *message, json_t *(*find_answer)(Request *request))
{
    const Document *document = document_of(server, message);
    if (!document) {
        refuse(message, FAULT_INVALID_PARAMETERS, "that document is not open");
        return;
    }
    Request request = {&server->workspace, context_extend(server->workspace.context),
                       json_object_get(message, "params"), document->source,
                       .offset = position_offset(document->source, parameter(message, "position"))};
    json_t *result = find_answer(&request);
    if (request.refusal)
        refuse(message, FAULT_REFUSED, request.refusal);
    else
        reply(message, json_incref(result));
    json_decref(result);
    context_destroy(request.context);
}

static void serve_request(Server *server, json_t *message, const char *method)
{
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        if (strcmp(method, questions[i].method) == 0) {
            answer(server, message, questions[i].answer);
            return;
        }
    }
    if (strcmp(method, "textDocument/inlayHint") == 0) {
        json_array_append(server->waiting, message);
    } else if (strcmp(method, "shutdown") == 0) {
        server->phase = PHASE_SHUT_DOWN;
        reply(message, NULL);
    } else {
        refuse(message, FAULT_NO_METHOD, "sio does not answer that");
    }
}

static void handle_request(Server *server, json_t *message, const char *method)
{
    bool is_first = strcmp(method, "initialize") == 0;
    if (server->phase == PHASE_NEW && is_first)
        initialise(server, message);
    else if (server->phase == PHASE_NEW)
        refuse(message, FAULT_NOT_INITIALISED, "`initialize` must come first");
    else if (server->phase == PHASE_SHUT_DOWN || is_first)
        refuse(message, FAULT_INVALID_REQUEST, is_first ? "`initialize` comes only once" : "the server has shut down");
    else
        serve_request(server, message, method);
}

/* Notifications */

static void watch_files(Server *server)
{
    if (client_can(server, "didChangeWatchedFiles", "dynamicRegistration"))
        ask(server, "client/registerCapability",
            json_pack("{s[{ss ss s{s[{ss}]}}]}", "registrations", "id", "files", "method",
                      "workspace/didChangeWatchedFiles", "registerOptions", "watchers", "globPattern",
                      "**/*.{sio,yaml}"));
}

static void change_document(Server *server, Document *document, const json_t *message)
{
    const json_t *changes = parameter(message, "contentChanges");
    drop_waiting(server, document, NULL);
    document->version = json_integer_value(json_object_get(parameter(message, "textDocument"), "version"));
    for (size_t i = 0; i < json_array_size(changes); i++)
        workspace_change(&server->workspace, document, json_array_get(changes, i));
}

static void close_document(Server *server, Document *document)
{
    if (server->planning.document == document)
        planning_stop(&server->planning);
    publish(document, json_array());
    workspace_close(&server->workspace, document);
}

static void handle_notification(Server *server, const json_t *message, const char *method)
{
    Document *document = document_of(server, message);
    if (strcmp(method, "initialized") == 0)
        watch_files(server);
    else if (strcmp(method, "$/cancelRequest") == 0)
        drop_waiting(server, NULL, parameter(message, "id"));
    else if (strcmp(method, "textDocument/didOpen") == 0)
        workspace_open(&server->workspace, parameter(message, "textDocument"));
    else if (document && strcmp(method, "textDocument/didChange") == 0)
        change_document(server, document, message);
    else if (document && strcmp(method, "textDocument/didSave") == 0)
        document_unsettle(document); /* For editors that do not say when a catalog changes. */
    else if (document && strcmp(method, "textDocument/didClose") == 0)
        close_document(server, document);
    else if (strcmp(method, "workspace/didChangeWatchedFiles") == 0)
        for (document = server->workspace.documents; document; document = document->next)
            document_unsettle(document);
}

static void handle(Server *server, json_t *message)
{
    const char *method = json_text_at(message, "method");
    bool has_id = json_object_get(message, "id");
    if (!*method && !json_object_get(message, "result") && !json_object_get(message, "error"))
        refuse(message, FAULT_INVALID_REQUEST, "a request is an object with a `method`");
    else if (*method && has_id)
        handle_request(server, message, method);
    else if (strcmp(method, "exit") == 0)
        server->has_exited = true;
    else if (server->phase == PHASE_SERVING)
        handle_notification(server, message, method);
    if (server->planning.document && server->planning.document->progress != PROGRESS_UNPLANNED)
        planning_stop(&server->planning);
}

/* Work between messages */

static void check(Server *server, Document *document)
{
    const Workspace *workspace = &server->workspace;
    Context *context = context_extend(workspace->context);
    Analysis analysis = workspace_analyse(workspace, context, workspace_draft(workspace, context, document->source));
    bool can_be_planned = !context->error_count && analysis.program->sinks.count;
    document->has_imports = analysis.module->imports.count || analysis.module->is_incomplete;
    document->progress = can_be_planned ? PROGRESS_UNPLANNED : PROGRESS_SETTLED;
    /* What planning found last time stays on show until it has looked again, or it would flicker at every key. */
    document->has_late_diagnostics &= can_be_planned;
    if (!document->has_late_diagnostics)
        publish(document, diagnostics_json(workspace, &analysis));
    context_destroy(context);
}

static void continue_planning(Server *server)
{
    Document *document = server->planning.document;
    json_t *result = planning_continue(&server->planning, &server->workspace);
    if (!result)
        return;
    bool is_late = json_is_true(json_object_get(result, "is_late"));
    if (is_late || document->has_late_diagnostics)
        publish(document, json_incref(json_object_get(result, "diagnostics")));
    document->has_late_diagnostics = is_late;
    document->hints = json_incref(json_object_get(result, "hints"));
    document->progress = PROGRESS_SETTLED;
    json_decref(result);
    if (client_can(server, "inlayHint", "refreshSupport"))
        ask(server, "workspace/inlayHint/refresh", NULL);
}

/* Does one piece of work, or waits. False at the end of the input. */
static bool take_turn(Server *server, Inbox *inbox)
{
    bool is_serving = server->phase == PHASE_SERVING, is_planning = server->planning.document;
    Document *unchecked = is_serving ? workspace_first(&server->workspace, PROGRESS_UNCHECKED) : NULL;
    Document *unplanned = is_serving && !is_planning ? workspace_first(&server->workspace, PROGRESS_UNPLANNED) : NULL;
    struct pollfd inputs[] = {{inbox->descriptor, .events = POLLIN},
                              {is_planning ? server->planning.inbox.descriptor : -1, .events = POLLIN}};
    poll(inputs, COUNT_OF(inputs), unchecked || unplanned ? 0 : -1);
    if (inputs[0].revents)
        return inbox_fill(inbox);
    if (unchecked)
        check(server, unchecked);
    else if (inputs[1].revents)
        continue_planning(server);
    else if (unplanned && !planning_start(&server->planning, &server->workspace, unplanned, server->options))
        unplanned->progress = PROGRESS_SETTLED;
    return true;
}

/* Gives the last thing that the inbox said. */
static Receipt serve(Server *server, Inbox *inbox)
{
    for (;;) {
        json_t *message = NULL;
        Receipt receipt = inbox_take(inbox, &message);
        if (receipt == RECEIPT_MESSAGE)
            handle(server, message);
        else if (receipt == RECEIPT_NOT_JSON)
            refuse(NULL, FAULT_NOT_JSON, "that is not JSON");
        json_decref(message);
        if (server->has_exited || receipt == RECEIPT_NO_LENGTH ||
            (receipt == RECEIPT_NONE && !take_turn(server, inbox)))
            return receipt;
        answer_waiting(server);
    }
}

bool server_run(Context *context, const ServerOptions *options)
{
    signal(SIGPIPE, SIG_IGN);
    Server server = {options, workspace_create(options->cache_folder), .waiting = json_array()};
    Inbox inbox = inbox_open(STDIN_FILENO);
    if (serve(&server, &inbox) == RECEIPT_NO_LENGTH)
        report_error(context, (Span){0}, "a message on standard input has no valid `Content-Length` header");
    else if (server.phase != PHASE_SHUT_DOWN)
        report_error(context, (Span){0}, "the editor left without a `shutdown` request");
    planning_stop(&server.planning);
    inbox_close(&inbox);
    json_decref(server.waiting);
    json_decref(server.client);
    workspace_destroy(&server.workspace);
    return !context->error_count;
}
