#include "grammar/comments.h"

#include <string.h>

#include "compiler/base/text.h"

static size_t count_comments_before(const AstModule *module, uint32_t offset)
{
    size_t low = 0, high = module->comments.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (module->comments.items[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether it is a line comment that has to itself the line above the one that `offset` begins. */
static bool stands_above(Span comment, uint32_t offset)
{
    const char *text = comment.source->text, *after = text + comment.end;
    after += *after == '\r';
    if (text[comment.start] != '-' || *after != '\n' || after + 1 + strspn(after + 1, " \t") != text + offset)
        return false;
    size_t before = comment.start;
    while (before > 0 && (text[before - 1] == ' ' || text[before - 1] == '\t'))
        before--;
    return before == 0 || text[before - 1] == '\n';
}

static bool is_doc(Span comment)
{
    return strncmp(comment.source->text + comment.start, "-- |", 4) == 0;
}

const char *comment_above(Context *context, const AstModule *module, uint32_t offset, bool must_be_doc)
{
    const Span *comments = module->comments.items;
    size_t end = count_comments_before(module, offset), first = end;
    while (first > 0 && stands_above(comments[first - 1], offset))
        offset = comments[--first].start;
    while (must_be_doc && first < end && !is_doc(comments[first]))
        first++;
    if (first == end)
        return NULL;
    Text text = {.arena = context->arena};
    for (size_t i = first; i < end; i++) {
        const char *start = module->source->text + comments[i].start + (i == first && is_doc(comments[i]) ? 4 : 2);
        start += *start == ' ';
        text_append(&text, i > first ? "\n" : "");
        text_append_bytes(&text, start, (size_t)(module->source->text + comments[i].end - start));
    }
    return text_string(&text);
}
