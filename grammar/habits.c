#include "grammar/habits.h"

#include "compiler/base/text.h"
#include "grammar/parser.tab.h"

/* No more parameters than this are looked through, to keep the search linear. */
enum { PARAMETER_LIMIT = 16 };

typedef struct {
    const Layout *layout;
    const char *const *expected;
    const Token *first, *found;
    const Token *end;     /* Just after the declaration. */
    const Token *open_if; /* The innermost that has no `then` yet, or NULL. */
    bool has_then;
} Scene;

/* Keywords */

typedef struct {
    const char *words; /* Each between spaces. */
    const char *hint;
} Keywords;

static const Keywords keywords[] = {
    {" and AND ", "write `a && b`; on a list, `all id`"},
    {" or OR ", "write `a || b`; on a list, `any id`"},
    {" NOT ", "write `not (a > b)`"},
    {" is IS ", "`==` and `/=` compare; `isNothing m` and `isJust m` test for a missing value"},
    {" IN ", "`elem x xs` tests whether a list has an item"},
    {" BETWEEN ", "write `low <= x && x <= high`"},
    {" LIKE ", "use `String.contains`, `String.startsWith` or `String.endsWith`"},
    {" lambda ", "a lambda is written `\\x y -> ...`"},
    {" def function ", "a function is defined as `name x y = ...`, and a lambda is written `\\x y -> ...`"},
    {" return ", "a function's body is its result, so leave this out; `Just` wraps a value in a `Maybe`"},
    {" elif elsif elseif ", "write `else if`"},
    {" CASE WHEN IF ", "choose with `if c then a else b`"},
    {" switch ", "choose with `case x of`, and a line `pattern -> result` for each alternative"},
    {" for while ", "there are no loops or comprehensions: use `map`, `filter` and `foldl`; on a stream, `streamMap`"},
    {" select SELECT FROM ", "a query is a pipeline: `rows |> streamFilter (\\r -> r.v > 0) |> streamMap .v`"},
    {" WHERE HAVING ", "keep some values with `streamFilter`; of a list, with `filter`"},
    {" GROUP ", "`streamByKey` treats each key of a stream apart, and `groupOn` groups a list"},
    {" ORDER ", "`sortOn` sorts a list, such as a window, by a key"},
    {" JOIN ", "`streamJoinWithin` joins two streams by a key, and `streamLookup` looks up the latest value"},
};

/* These are likely names anywhere but at the start of a declaration. */
static const Keywords opening_keywords[] = {
    {" from ", "`import Name` brings in the file Name.sio, whole; the library (`sqrt`, `Map.insert`) needs no import"},
    {" export async ", "leave it out: a definition is just `name x y = ...`"},
    {" try ", "a program cannot fail while it runs: what may go wrong gives a `Maybe`"},
};

static const char *find_keyword(const Keywords *table, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (text_has_word(table[i].words, word))
            return table[i].hint;
    return NULL;
}

static void report_keyword(Context *context, AstName name, const char *hint)
{
    report_error(context, name.span, "there is no keyword `%s`", name.name)->hint = hint;
}

bool habit_is_keyword(const char *word)
{
    return find_keyword(keywords, COUNT_OF(keywords), word) != NULL;
}

bool habit_report_keyword(Context *context, AstName name)
{
    const char *hint = find_keyword(keywords, COUNT_OF(keywords), name.name);
    if (hint)
        report_keyword(context, name, hint);
    return hint != NULL;
}

static const char *keyword_hint(const Scene *scene, const Token *token)
{
    if (token->kind != TOKEN_NAME && token->kind != TOKEN_CAPITAL)
        return NULL;
    const char *hint = find_keyword(keywords, COUNT_OF(keywords), token->name.name);
    if (hint || token != scene->first)
        return hint;
    return find_keyword(opening_keywords, COUNT_OF(opening_keywords), token->name.name);
}

static bool is_parameter(const Token *token)
{
    return token->kind == TOKEN_NAME || token->kind == TOKEN_WILDCARD;
}

/* Whether the name is in the head of a definition, a signature or a lambda. */
static bool is_being_bound(const Layout *layout, const Token *name)
{
    const Token *first = name, *after = name + 1;
    while (name - first < PARAMETER_LIMIT && !layout_starts_line(layout, first) && is_parameter(first - 1))
        first--;
    while (after - name < PARAMETER_LIMIT && after->line == name->line && is_parameter(after))
        after++;
    int before = layout_starts_line(layout, first) ? TOKEN_SEPARATOR : first[-1].kind;
    if (before != TOKEN_SEPARATOR && before != TOKEN_LET && before != TOKEN_WHERE)
        return before == TOKEN_BACKSLASH;
    return after->kind == TOKEN_EQUALS || after->kind == TOKEN_HAS_TYPE || after->kind == TOKEN_BAR;
}

/* Whether the file seems to give the word a meaning of its own. */
static bool is_defined(const Layout *layout, const Token *word)
{
    bool is_in_data = false;
    vector_each (token, layout->tokens) {
        if (token->column == 0)
            is_in_data = token->kind == TOKEN_DATA || token_is_word(token, "data");
        if (token->kind == word->kind && token->name.name == word->name.name &&
            (word->kind == TOKEN_CAPITAL ? is_in_data : is_being_bound(layout, token)))
            return true;
    }
    return false;
}

/* Forms */

static bool touches_previous(const Token *token)
{
    return token[-1].span.end == token->span.start;
}

/* The first token of that kind in the rest of the declaration, or else its end. */
static const Token *find_next(const Scene *scene, const Token *token, int kind)
{
    while (token < scene->end && token->kind != kind)
        token++;
    return token;
}

static bool has_anywhere(const Scene *scene, int kind)
{
    return find_next(scene, scene->first, kind) < scene->end;
}

/* Whether the parser failed at this token, where an operator could have come. */
static bool fails_after_operand(const Scene *scene, const Token *token, int kind)
{
    return token == scene->found && token->kind == kind && scene->expected[TOKEN_AND];
}

static bool is_block_after_condition(const Scene *scene, const Token *token)
{
    if (!scene->open_if || token <= scene->open_if)
        return false;
    if (token->kind == TOKEN_COLON)
        return touches_previous(token) && !touches_previous(token + 1);
    return token->kind == TOKEN_OPEN_CURLY && token[-1].kind == TOKEN_CLOSE_ROUND &&
           scene->open_if[1].kind == TOKEN_OPEN_ROUND && !scene->has_then;
}

static bool is_postfix_if(const Scene *scene, const Token *token)
{
    return fails_after_operand(scene, token, TOKEN_IF) &&
           find_next(scene, token, TOKEN_ELSE) < find_next(scene, token, TOKEN_THEN);
}

static bool is_membership(const Scene *scene, const Token *token)
{
    return fails_after_operand(scene, token, TOKEN_IN) && !has_anywhere(scene, TOKEN_LET);
}

static bool is_named_argument(const Scene *scene, const Token *token)
{
    const Token *around = scene->layout->around;
    return fails_after_operand(scene, token, TOKEN_EQUALS) && around && around->kind == TOKEN_OPEN_ROUND &&
           token[-1].kind == TOKEN_NAME && touches_previous(token) &&
           (token - 2 == around || token[-2].kind == TOKEN_COMMA);
}

static bool is_equality(const Scene *scene, const Token *token)
{
    const Token *around = scene->layout->around;
    return fails_after_operand(scene, token, TOKEN_EQUALS) && around && around->line == token->line &&
           (around->kind == TOKEN_IF || around->kind == TOKEN_OPEN_ROUND);
}

static bool is_let_without_in(const Scene *scene, const Token *token)
{
    return token == scene->layout->around && token->kind == TOKEN_LET && scene->expected[TOKEN_EQUALS] &&
           !has_anywhere(scene, TOKEN_IN);
}

static bool is_template(const Scene *scene, const Token *token)
{
    return token == scene->found && token->kind == TOKEN_INVALID && scene->expected[TOKEN_IF] &&
           token->span.source->text[token->span.start] == '`';
}

static bool is_statement(const Scene *scene, const Token *token)
{
    if (token != scene->first || token->kind != TOKEN_NAME || has_anywhere(scene, TOKEN_EQUALS))
        return false;
    return token[1].kind == TOKEN_ACCESS || (token[1].kind == TOKEN_OPEN_ROUND && touches_previous(token + 1));
}

static const struct {
    bool (*is_at)(const Scene *scene, const Token *token);
    const char *message, *hint;
} forms[] = {
    {is_block_after_condition, "expected `then` after the condition",
     "write `if c then a else b`, with no colons or braces"},
    {is_postfix_if, "an `if` comes before both of its results", "write `if c then a else b`"},
    {is_membership, "`in` is not an operator", "`elem x xs` tests whether a list has an item"},
    {is_named_argument, "arguments have no names", "give them in order, as in `f a b`; to compare, write `==`"},
    {is_equality, "`=` does not compare", "write `==`; `=` only gives a value a name"},
    {is_let_without_in, "this `let` has no `in`",
     "there are no statements: the result follows `in`, as in `let y = x + 1 in y * 2`"},
    {is_template, "there are no template strings", "join strings with `++`, as in `\"n is \" ++ show n`"},
    {is_statement, "a file holds definitions, not statements",
     "give the value a name, as in `name = ...`; output is a stream: `main = streamSink values`"},
};

/* Reports */

static bool report_form(const Scene *scene, const Token *token)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i].is_at(scene, token)) {
            report_error(scene->layout->context, token->span, "%s", forms[i].message)->hint = forms[i].hint;
            return true;
        }
    return false;
}

static Scene set_scene(const Layout *layout, const Token *found, const char *const *expected)
{
    Scene scene = {layout, expected, .first = &layout->tokens.items[layout->first], .found = found, .end = found};
    while (scene.end->kind != TOKEN_END && !layout_resumes_at(layout, scene.end))
        scene.end++;
    vector_each (frame, layout->frames)
        if (frame->opener->kind == TOKEN_IF)
            scene.open_if = frame->opener;
    scene.has_then = has_anywhere(&scene, TOKEN_THEN);
    return scene;
}

bool habit_report(const Layout *layout, const Token *found, const char *const *expected)
{
    Scene scene = set_scene(layout, found, expected);
    bool defines_keywords = false;
    for (const Token *token = scene.first; token <= found && token < scene.end; token++) {
        const char *hint = defines_keywords ? NULL : keyword_hint(&scene, token);
        if (hint && !is_defined(layout, token)) {
            report_keyword(layout->context, token->name, hint);
            return true;
        }
        defines_keywords |= hint != NULL;
        if (report_form(&scene, token))
            return true;
    }
    return false;
}
