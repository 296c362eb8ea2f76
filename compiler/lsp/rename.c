/* A renaming is tried before it is offered: the files are edited in memory and checked again, and the mentions of the
 * new name must be just those of the old one. That catches every clash and capture, with no rule for each. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/lsp/mend.h"
#include "compiler/lsp/places.h"
#include "compiler/lsp/request.h"
#include "compiler/lsp/transport.h"

typedef struct {
    Span span;
    const char *text;
} Edit;

typedef VECTOR(Edit) EditList;

static PRINTF_LIKE(2) void *refuse(Request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    request->refusal = arena_vformat(request->context->arena, format, arguments);
    va_end(arguments);
    return NULL;
}

static bool is_of_library(const Index *index, const Mention *mention)
{
    const Source *home = index_target(index, mention).source;
    vector_each (module, index->analysis.program->modules)
        if ((*module)->ast->source == home)
            return (*module)->is_library;
    return false;
}

/* What the cursor is on, if that can be renamed. */
static const Mention *find_subject(Request *request, const Index *index)
{
    if (index->analysis.module->ast->has_errors)
        return refuse(request, "correct the syntax errors first, or some uses would be missed");
    const Mention *subject = index_find(index, request->offset);
    if (subject && subject->kind == MENTION_MODULE)
        return refuse(request, "a module has the name of its file");
    if (!subject || (subject->kind != MENTION_FIELD && !subject->target.source))
        return refuse(request, "there is no value, type, field or rule of the program's here");
    if (is_of_library(index, subject))
        return refuse(request, "`%s` belongs to the library", subject->name.name);
    return subject;
}

json_t *answer_prepare_rename(Request *request)
{
    const Mention *subject = find_subject(request, request_index(request, request->source));
    return subject ? range_json(mention_span(subject)) : NULL;
}

/* As the text must have it, or NULL. A field may be given with its quotes or without. */
static const char *spell(Request *request, const Mention *subject, const char *name)
{
    Arena *arena = request->context->arena;
    size_t size = strlen(name);
    Span word = word_around(source_from_text(arena, "", name, size), 0);
    bool is_word = size && word.end == size && (isalpha((unsigned char)*name) || *name == '_');
    if (subject->kind == MENTION_FIELD && size)
        return is_word || (size > 1 && *name == '"' && name[size - 1] == '"') ? name : ast_quote(arena, name, size);
    bool is_capital = isupper((unsigned char)*subject->name.name);
    if (!is_word || is_capital != (isupper((unsigned char)*name) != 0))
        return refuse(request, "the name must be letters, digits, `_` and `'`, and begin with %s",
                      is_capital ? "a capital" : "a small letter");
    return name;
}

static int compare_edits(const void *left, const void *right)
{
    uint32_t a = ((const Edit *)left)->span.start, b = ((const Edit *)right)->span.start;
    return (a > b) - (a < b);
}

/* In the order of the text. A pun is written out, since only one of its two names changes. */
static EditList plan_edits(Arena *arena, MentionList mentions, const char *name)
{
    EditList edits = {0};
    vector_each (each, mentions) {
        const Mention *mention = *each;
        const char *old = mention->name.name;
        bool is_field = mention->kind == MENTION_FIELD;
        const char *text =
            mention->is_punned ? arena_format(arena, "%s = %s", is_field ? name : old, is_field ? old : name) : name;
        vector_push(arena, &edits, {mention_span(mention), text});
    }
    if (edits.count)
        qsort(edits.items, edits.count, sizeof *edits.items, compare_edits);
    return edits;
}

static const Source *apply_edits(Arena *arena, const Source *source, EditList edits)
{
    Text text = {.arena = arena};
    uint32_t done = 0;
    vector_each (edit, edits) {
        text_append_bytes(&text, source->text + done, edit->span.start - done);
        text_append(&text, edit->text);
        done = edit->span.end;
    }
    text_append_bytes(&text, source->text + done, source->size - done);
    return source_from_text(arena, source->path, text_string(&text), text.size);
}

static const Source *source_of(const Index *index)
{
    return index->analysis.module->ast->source;
}

static bool have_same_referents(const Referrer *before, const Index *after, const Mention *renamed)
{
    MentionList found = references_within(after, renamed);
    if (found.count != before->mentions.count)
        return false;
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i] - after->mentions.items != before->mentions.items[i] - before->index->mentions.items)
            return false;
    return true;
}

/* Checks each file as the edits leave it, and refuses if they have done harm. */
static void try_out(Request *request, ReferrerList referrers, Draft edited, const Mention *subject, const char *name)
{
    const Mention *renamed = NULL;
    for (size_t i = 0; i < referrers.count && !request->refusal; i++) {
        const Index *before = referrers.items[i].index;
        const Source *source = source_of(before);
        const char *file = path_name(source->path);
        edited.main = table_get(&edited.unsaved, source->path, strlen(source->path));
        const Index *after = index_module(workspace_analyse(request->workspace, request->context, edited));
        bool is_alike = after->mentions.count == before->mentions.count;
        if (i == 0 && is_alike)
            renamed = &after->mentions.items[subject - before->mentions.items];
        if (before->analysis.module->ast->has_errors && strstr(source->text, subject->name.name))
            refuse(request, "correct the syntax errors in %s first, or some uses would be missed", file);
        else if (after->analysis.error_count > before->analysis.error_count)
            refuse(request, "`%s` would cause an error in %s: %s", name, file, after->analysis.last_error->message);
        else if (!is_alike || !have_same_referents(&referrers.items[i], after, renamed))
            refuse(request, "`%s` would be confused with another `%s` in %s", name, name, file);
    }
}

json_t *answer_rename(Request *request)
{
    Arena *arena = request->context->arena;
    const Index *index = request_index(request, request->source);
    const Mention *subject = find_subject(request, index);
    const char *name = subject ? spell(request, subject, json_text_at(request->parameters, "newName")) : NULL;
    if (!name)
        return NULL;
    ReferrerList referrers = references_find(request, index, subject);
    Draft edited = workspace_draft(request->workspace, request->context, NULL);
    json_t *changes = json_object();
    vector_each (referrer, referrers) {
        const Source *source = source_of(referrer->index);
        EditList edits = plan_edits(arena, referrer->mentions, name);
        table_put(arena, &edited.unsaved, source->path, strlen(source->path), apply_edits(arena, source, edits));
        if (!edits.count)
            continue;
        json_t *list = json_array();
        vector_each (edit, edits)
            json_array_append_new(list, edit_json(edit->span, edit->text));
        json_object_set_new(changes, workspace_uri(request->workspace, arena, source), list);
    }
    try_out(request, referrers, edited, subject, name);
    return json_pack("{so}", "changes", changes);
}
