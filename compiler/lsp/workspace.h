/* All that the server keeps between messages: the checked library, and the text of each open document.
 *
 * Nothing else is cached. Checking a program takes milliseconds, so each request does it afresh in a context of its
 * own, and memory stays flat. The workspace owns its documents. */
#pragma once

#include <jansson.h>

#include "compiler/types/checked.h"

typedef enum { PROGRESS_UNCHECKED, PROGRESS_UNPLANNED, PROGRESS_SETTLED } Progress;

typedef struct Document {
    struct Document *next; /* The one that was edited before it. */
    Arena *arena;          /* Of this version. */
    const char *uri;
    const Source *source;
    json_int_t version;
    Progress progress;
    bool has_imports;
    bool has_late_diagnostics; /* Some of those on show came from wiring or planning. */
    json_t *hints;             /* Once it has a plan: by uri_from_path(), the inlay hints in each of its files. */
} Document;

typedef struct {
    Context *context; /* The library's. */
    CheckedProgram *library;
    const char *cache_folder; /* Where to write the library's files for an editor to show; or NULL. */
    Document *documents;      /* The one edited last comes first. */
} Workspace;

Workspace workspace_create(const char *cache_folder);
void workspace_destroy(Workspace *workspace);

/* NULL unless it is open. */
Document *workspace_find(const Workspace *workspace, const char *uri);

/* These take the protocol's TextDocumentItem and TextDocumentContentChangeEvent. Each leaves the document, and those
 * that may import it, unchecked. */
void workspace_open(Workspace *workspace, const json_t *item);
void workspace_change(Workspace *workspace, Document *document, const json_t *change);
void workspace_close(Workspace *workspace, Document *document);

void document_unsettle(Document *document);

/* The one edited last of those that have got just so far; or NULL. */
Document *workspace_first(const Workspace *workspace, Progress progress);

/* A document's inlay hints are from its own plan, or else from that of an open program which imports it. The caller
 * owns the array. */
bool workspace_knows_hints(const Workspace *workspace, const Document *document);
json_t *workspace_hints(const Workspace *workspace, const Document *document, const json_t *range);

/* A file, checked as the main one of a program. The context owns it. */
typedef struct {
    Context *context;
    CheckedProgram *program;
    const Module *module; /* The program's main one; or the library's, if the file is a copy of one of those. */
    size_t error_count;
    const Diagnostic *last_error;
} Analysis;

/* What stands in for the files on disk: the open documents. The context must extend the workspace's. */
Draft workspace_draft(const Workspace *workspace, Context *context, const Source *main);
Analysis workspace_analyse(const Workspace *workspace, Context *context, Draft draft);

/* The programs in the folder of that file, open or on disk, beginning with itself. */
typedef VECTOR(const Source *) SourceList;
SourceList workspace_neighbours(const Workspace *workspace, Context *context, const Source *source);

/* NULL if there is no file to show: it is the library's, and there is nowhere to write it. */
const char *workspace_uri(const Workspace *workspace, Arena *arena, const Source *source);

/* The protocol's Location, which the caller owns; NULL as above, or if the span is no place. */
json_t *workspace_location(const Workspace *workspace, Arena *arena, Span span);
