/* Every mention of one thing. A file imports only from its own folder, so that folder is all there is to search. */
#include <string.h>

#include "compiler/lsp/places.h"
#include "compiler/lsp/request.h"

MentionList references_within(const Index *index, const Mention *subject)
{
    MentionList found = {0};
    vector_each (mention, index->mentions)
        if (mentions_agree(mention, subject))
            vector_push(index->analysis.context->arena, &found, mention);
    return found;
}

static bool is_local(const Mention *mention)
{
    const Binding *binding = mention->kind == MENTION_VALUE ? mention->binding : NULL;
    return binding && (binding->kind == BINDING_LOCAL || (binding->definition && !binding->definition->is_top_level));
}

/* Whether the first is among the modules of the program whose main file is the second. */
static bool is_part_of(const Index *part, const Index *whole)
{
    vector_each (module, whole->analysis.program->modules)
        if (strcmp((*module)->ast->source->path, part->analysis.module->ast->source->path) == 0)
            return true;
    return false;
}

static bool are_in_one_program(const Referrer *a, const Referrer *b, ReferrerList files)
{
    vector_each (file, files)
        if (is_part_of(a->index, file->index) && is_part_of(b->index, file->index))
            return true;
    return false;
}

/* A field is known by its name alone, so it is the same field only in files that are in one program. */
static ReferrerList select_referrers(Arena *arena, ReferrerList files, bool is_field)
{
    ReferrerList chosen = {0};
    bool *is_chosen = arena_array(arena, bool, files.count);
    vector_push(arena, &chosen, files.items[0]);
    for (size_t next = 0; next < chosen.count; next++) {
        for (size_t i = 1; i < files.count; i++) {
            const Referrer *file = &files.items[i];
            if (is_chosen[i] || !file->mentions.count ||
                (is_field && !are_in_one_program(&chosen.items[next], file, files)))
                continue;
            is_chosen[i] = true;
            vector_push(arena, &chosen, *file);
        }
    }
    for (size_t i = 1, count = chosen.count; i < files.count; i++) {
        for (size_t j = 0; j < count && !is_chosen[i]; j++)
            if ((is_chosen[i] = is_part_of(chosen.items[j].index, files.items[i].index)))
                vector_push(arena, &chosen, files.items[i]);
    }
    return chosen;
}

ReferrerList references_find(const Request *request, const Index *index, const Mention *subject)
{
    Arena *arena = request->context->arena;
    ReferrerList files = {0};
    vector_push(arena, &files, {index, references_within(index, subject)});
    if (is_local(subject))
        return files;
    SourceList sources = workspace_neighbours(request->workspace, request->context, request->source);
    for (size_t i = 1; i < sources.count; i++) {
        const Index *other = request_index(request, sources.items[i]);
        vector_push(arena, &files, {other, references_within(other, subject)});
    }
    return select_referrers(arena, files, subject->kind == MENTION_FIELD);
}

json_t *answer_references(Request *request)
{
    const Index *index;
    const Mention *subject = request_mention(request, &index);
    if (!subject)
        return NULL;
    const json_t *options = json_object_get(request->parameters, "context");
    bool wants_declarations = json_is_true(json_object_get(options, "includeDeclaration"));
    json_t *locations = json_array();
    ReferrerList referrers = references_find(request, index, subject);
    vector_each (referrer, referrers)
        vector_each (mention, referrer->mentions)
            if (wants_declarations || !(*mention)->declares)
                json_array_append_new(
                    locations, workspace_location(request->workspace, request->context->arena, mention_span(*mention)));
    return locations;
}

json_t *answer_highlights(Request *request)
{
    const Index *index = request_index(request, request->source);
    const Mention *subject = index_find(index, request->offset);
    MentionList mentions = subject ? references_within(index, subject) : (MentionList){0};
    json_t *highlights = json_array();
    vector_each (mention, mentions)
        json_array_append_new(highlights, json_pack("{so}", "range", range_json(mention_span(*mention))));
    return highlights;
}
