#include "compiler/base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "compiler/base/text.h"

enum { LONGEST_NAME = 64, CHOICES_SHOWN = 24 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters added, removed, changed or swapped with their neighbour, whatever their case. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_size; i++)
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = least(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = least(best, edits[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    return edits[a_size][b_size];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate)
{
    size_t size = strlen(suggestion->wrong), candidate_size = strlen(candidate),
           allowed = least((size + 1) / 3, 2 + size / 12);
    if (size > LONGEST_NAME || candidate_size > LONGEST_NAME || size > candidate_size + allowed ||
        candidate_size > size + allowed)
        return;
    size_t distance = edit_distance(suggestion->wrong, size, candidate, candidate_size);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

/* Other systems' names for targets, which are no nearer in spelling to the right one than to a wrong one. */
static const char *usual_name(const char *name)
{
    static const char *const synonyms[][2] = {
        {"arm64", "aarch64"}, {"armv8", "aarch64"}, {"amd64", "x86_64"}, {"armhf", "armv7"}, {"armel", "armv6"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(synonyms[i][0], name) == 0)
            return synonyms[i][1];
    return name;
}

void suggest_among(Context *context, Diagnostic *error, const char *wrong, SymbolList choices)
{
    Suggestion suggestion = {.wrong = wrong};
    Text all = {.arena = context->arena};
    vector_each (choice, choices) {
        if (strcmp(*choice, usual_name(wrong)) == 0) {
            report_hint(context, error, "did you mean `%s`?", *choice);
            return;
        }
        suggestion_offer(&suggestion, *choice);
        text_format(&all, "%s`%s`", all.size ? ", " : "", *choice);
    }
    if (suggestion.best)
        report_hint(context, error, "did you mean `%s`?", suggestion.best);
    else if (choices.count > 0 && choices.count <= CHOICES_SHOWN)
        report_hint(context, error, "%s %s", choices.count > 1 ? "choose from" : "there is only", text_string(&all));
}
