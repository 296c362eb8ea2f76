/* Asks each of the language server's questions about any bytes, at a cursor that the bytes decide. None may crash or
 * leak. */
#include "compiler/lsp/request.h"

static json_t *(*const answers[])(Request *request) = {
    answer_hover,      answer_completion, answer_signature_help, answer_definition,
    answer_references, answer_symbols,    answer_rename,
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static Workspace workspace;
    static json_t *parameters;
    if (!parameters) {
        workspace = workspace_create(NULL);
        parameters = json_pack("{ss}", "newName", "x");
    }
    Context *context = context_extend(workspace.context);
    /* A folder that does not exist, so that it has no neighbours. */
    const Source *source = source_from_text(context->arena, "/nonexistent/program.sio", (const char *)bytes, size);
    uint64_t choice = hash_bytes(0, bytes, size);
    Request request = {&workspace, context, parameters, source, .offset = (uint32_t)(choice % (source->size + 1))};
    json_decref(answers[(choice >> 32) % COUNT_OF(answers)](&request));
    context_destroy(context);
    return 0;
}
