#include "compiler/lsp/request.h"

#include <string.h>

#include "compiler/format/format.h"
#include "compiler/lsp/mend.h"
#include "compiler/lsp/places.h"

const Index *request_index(const Request *request, const Source *source)
{
    Draft draft = workspace_draft(request->workspace, request->context, source);
    draft.hole = source == request->source ? NULL : symbol(request->context, HOLE);
    return index_module(workspace_analyse(request->workspace, request->context, draft));
}

const Mention *request_mention(const Request *request, const Index **index)
{
    const Source *source = request->source;
    *index = request_index(request, source);
    const Mention *mention = index_find(*index, request->offset);
    Span word = word_around(source, request->offset);
    if (word.start == word.end || !(*index)->analysis.module->ast->has_errors)
        return mention;
    /* The more of the line is kept, the truer the types. */
    uint32_t cuts[] = {word.end + (uint32_t)strcspn(source->text + word.end, "\n"), word.end};
    for (size_t i = 0; i < COUNT_OF(cuts) && !mention; i++) {
        *index = request_index(request, mend(request->context, (Span){source, cuts[i], cuts[i]}, "", HOLE));
        mention = index_find(*index, request->offset);
    }
    return mention;
}

json_t *answer_formatting(Request *request)
{
    const Source *source = request->source;
    const char *text = format_source(request->context, source);
    if (!text)
        return NULL; /* Its syntax errors are on show already. */
    json_t *edits = json_array();
    if (strcmp(text, source->text) != 0)
        json_array_append_new(edits, edit_json((Span){source, 0, (uint32_t)source->size}, text));
    return edits;
}
