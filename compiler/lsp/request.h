/* The questions that an editor asks about a document. Each answer is the caller's, and NULL stands for JSON's null. */
#pragma once

#include "compiler/lsp/index.h"

typedef struct {
    const Workspace *workspace;
    Context *context; /* It extends the workspace's, and ends with the request. */
    const json_t *parameters;
    const Source *source;
    uint32_t offset;     /* Of the cursor, if the request has one. */
    const char *refusal; /* Set instead of giving an answer. */
} Request;

/* Stands for what has not been typed yet. */
#define HOLE "hole''"

/* request.c */

/* Of the document, or of a mended form of it. */
const Index *request_index(const Request *request, const Source *source);

/* What the cursor is on, or NULL. Its declaration is mended if need be. */
const Mention *request_mention(const Request *request, const Index **index);

json_t *answer_formatting(Request *request);

/* describe.c */

json_t *answer_hover(Request *request);
json_t *answer_signature_help(Request *request);

/* The comment above its declaration, as the protocol's MarkupContent; or NULL. */
json_t *describe_value(Context *context, const Binding *binding);
json_t *describe_type(Context *context, const TypeDefinition *definition);

/* complete.c */

json_t *answer_completion(Request *request);

/* navigate.c */

json_t *answer_definition(Request *request);
json_t *answer_symbols(Request *request);

/* references.c */

json_t *answer_references(Request *request);
json_t *answer_highlights(Request *request);

/* A file, and its mentions of one thing. */
typedef struct {
    const Index *index;
    MentionList mentions;
} Referrer;

typedef VECTOR(Referrer) ReferrerList;

MentionList references_within(const Index *index, const Mention *subject);

/* The document, whose index this is; the files beside it that mention the subject; and those that import any of them.
 */
ReferrerList references_find(const Request *request, const Index *index, const Mention *subject);

/* rename.c */

json_t *answer_prepare_rename(Request *request);
json_t *answer_rename(Request *request);
