/* The offside rule needs no care of its own here: the items of a block each begin a line at the current indentation,
 * and every other new line inside an item is nested deeper, or is within brackets. */
#include "compiler/format/style.h"

#include "compiler/format/phrase.h"

static Box *take_expr(Cursor *cursor, const AstExpr *expr);
static Box *take_clause(Cursor *cursor, const AstClause *clause);
static Box *take_block(Cursor *cursor, const AstDeclarationList *block);

static void add_expr(Cursor *cursor, Box *join, const AstExpr *expr)
{
    box_add(cursor->arena, join, take_space(cursor));
    box_add(cursor->arena, join, take_expr(cursor, expr));
}

/* The body that follows a head such as `f x =` or `else`. */
static Box *hang_body(Cursor *cursor, Box *head, const AstExpr *body)
{
    Box *gap = take_kept_break(cursor, BREAK_SPACED);
    return box_hang(cursor->arena, head, gap, take_expr(cursor, body));
}

/* Then what follows must begin a line, further left than the alternatives, or it would be part of the last. */
static bool ends_in_case(const AstExpr *expr)
{
    switch (expr->kind) {
    case AST_BINARY:
        return ends_in_case(expr->binary.right);
    case AST_NEGATE:
        return ends_in_case(expr->inner);
    case AST_LAMBDA:
        return ends_in_case(expr->lambda->bodies.items[0].result);
    case AST_IF:
        return ends_in_case(expr->branch.otherwise);
    case AST_LET:
        return ends_in_case(expr->let.body);
    default:
        return expr->kind == AST_CASE;
    }
}

/* Adds the `::`, `=` or operator after an expression. */
static void add_follower(Cursor *cursor, Box *join, const AstExpr *before)
{
    if (ends_in_case(before))
        box_add(cursor->arena, join, box_nest(cursor->arena, 1, take_break(cursor, BREAK_FORCED)));
    add_word(cursor, join);
}

/* Operators */

static int precedence(const AstExpr *binary)
{
    static const int levels[AST_OPERATOR_COUNT] = {
        [AST_OPERATOR_APPLY] = 1,       [AST_OPERATOR_PIPE] = 2,    [AST_OPERATOR_OR] = 3,
        [AST_OPERATOR_AND] = 4,         [AST_OPERATOR_CONS] = 5,    [AST_OPERATOR_APPEND] = 5,
        [AST_OPERATOR_DEFAULT] = 5,     [AST_OPERATOR_ADD] = 6,     [AST_OPERATOR_SUBTRACT] = 6,
        [AST_OPERATOR_MULTIPLY] = 7,    [AST_OPERATOR_DIVIDE] = 7,  [AST_OPERATOR_POWER] = 8,
        [AST_OPERATOR_FLOAT_POWER] = 8, [AST_OPERATOR_COMPOSE] = 9, [AST_OPERATOR_THEN] = 9};
    const AstExpr *function = binary->binary.function;
    return levels[function->kind == AST_OPERATOR ? function->builtin : AST_OPERATOR_MULTIPLY];
}

/* Operators that bind equally make one chain, however they group. */
static void gather_operands(Arena *arena, AstExpr *expr, int level, AstExprList *operands)
{
    if (expr->kind != AST_BINARY || precedence(expr) != level) {
        vector_push(arena, operands, expr);
        return;
    }
    gather_operands(arena, expr->binary.left, level, operands);
    gather_operands(arena, expr->binary.right, level, operands);
}

static bool is_operator(const AstExpr *binary, AstOperator builtin)
{
    return binary->binary.function->kind == AST_OPERATOR && binary->binary.function->builtin == builtin;
}

static Box *take_chain(Cursor *cursor, const AstExpr *expr)
{
    Arena *arena = cursor->arena;
    AstExprList operands = {0};
    gather_operands(arena, expr->binary.left, precedence(expr), &operands);
    gather_operands(arena, expr->binary.right, precedence(expr), &operands);
    Box *first = take_expr(cursor, operands.items[0]), *rest = box_of(arena, NULL);
    for (size_t i = 1; i < operands.count; i++) {
        box_add(arena, rest, take_separator(cursor, ends_in_case(operands.items[i - 1]) ? BREAK_FORCED : BREAK_SPACED));
        box_add(arena, rest, box_align(arena, take_expr(cursor, operands.items[i])));
    }
    Box *chain = box_group(arena, box_nest(arena, INDENT, box_of(arena, first, rest)));
    if (is_operator(expr, AST_OPERATOR_PIPE) || is_operator(expr, AST_OPERATOR_APPLY))
        chain->lead = first->width;
    return chain;
}

/* `f x $ \y ->` is a head, like `f x (\y ->`. */
static Box *take_binary(Cursor *cursor, const AstExpr *expr)
{
    const AstExpr *left = expr->binary.left, *right = expr->binary.right;
    if (!is_operator(expr, AST_OPERATOR_APPLY) || right->kind != AST_LAMBDA || ends_in_case(left))
        return take_chain(cursor, expr);
    Box *head = box_of(cursor->arena, take_expr(cursor, left));
    add_word(cursor, head);
    Box *gap = take_break(cursor, BREAK_SPACED);
    return box_hang(cursor->arena, head, gap, take_expr(cursor, right));
}

static Box *take_section(Cursor *cursor, const AstExpr *expr)
{
    Box *join = box_of(cursor->arena, take(cursor));
    if (expr->binary.left) {
        box_add(cursor->arena, join, take_expr(cursor, expr->binary.left));
        add_follower(cursor, join, expr->binary.left);
    } else {
        box_add(cursor->arena, join, take(cursor));
        add_expr(cursor, join, expr->binary.right);
    }
    box_add(cursor->arena, join, take(cursor));
    return join;
}

static Box *take_negation(Cursor *cursor, const AstExpr *expr)
{
    Box *join = box_of(cursor->arena, NULL);
    add_touching(cursor, join, cursor->token->span.end);
    box_add(cursor->arena, join, take_expr(cursor, expr->inner));
    return join;
}

/* Calls and brackets */

static bool is_word(const AstExpr *expr)
{
    return expr->kind == AST_LITERAL || expr->kind == AST_VARIABLE || expr->kind == AST_CONSTRUCTOR ||
           expr->kind == AST_ACCESSOR || (expr->kind == AST_ACCESS && is_word(expr->access.of));
}

/* An argument on each line, unless only a last one in brackets needs to move. */
static Box *take_call(Cursor *cursor, const AstExpr *expr)
{
    Arena *arena = cursor->arena;
    Box *function = take_expr(cursor, expr->apply.function), *earlier = box_of(arena, NULL);
    for (size_t i = 0; i + 1 < expr->apply.arguments.count; i++) {
        box_add(arena, earlier, take_break(cursor, BREAK_SPACED));
        box_add(arena, earlier, take_expr(cursor, expr->apply.arguments.items[i]));
    }
    Box *gap = take_break(cursor, BREAK_SPACED), *last = take_expr(cursor, vector_last(expr->apply.arguments));
    if (is_word(vector_last(expr->apply.arguments)))
        return box_group(arena, box_of(arena, function, box_nest(arena, INDENT, box_of(arena, earlier, gap, last))));
    Box *call = box_hang(arena, box_of(arena, function, box_nest(arena, INDENT, earlier)), gap, last);
    if (vector_last(expr->apply.arguments)->kind == AST_PARENS && last->lead == TOO_WIDE)
        call->lead = TOO_WIDE;
    return call;
}

static Box *take_parentheses(Cursor *cursor, const AstExpr *expr)
{
    Box *open = take(cursor), *inner = take_expr(cursor, expr->inner);
    Box *join = box_of(cursor->arena, open, inner, take(cursor));
    if ((expr->inner->kind == AST_LAMBDA || expr->inner->kind == AST_CASE) && open->width + inner->lead < TOO_WIDE)
        join->lead = open->width + inner->lead;
    return join;
}

static Box *take_range(Cursor *cursor, const AstExpr *expr)
{
    const AstExpr *first = expr->items.items[0], *last = expr->items.items[1];
    Box *join = box_of(cursor->arena, take(cursor));
    if (is_word(first) && is_word(last) && last->kind != AST_ACCESSOR) {
        add_touching(cursor, join, last->span.end);
    } else {
        box_add(cursor->arena, join, take_expr(cursor, first));
        add_word(cursor, join);
        add_expr(cursor, join, last);
    }
    box_add(cursor->arena, join, take(cursor));
    return join;
}

static Box *read_item(Cursor *cursor, const void *items, size_t index)
{
    return take_expr(cursor, ((const AstExpr *)items)->items.items[index]);
}

static Box *read_field(Cursor *cursor, const void *items, size_t index)
{
    const AstExpr *record = items;
    if (record->record.base && index == 0)
        return take_expr(cursor, record->record.base);
    const AstField *field = &record->record.fields.items[record->record.base ? index - 1 : index];
    Box *head = box_of(cursor->arena, take(cursor));
    if (cursor->token->kind != TOKEN_EQUALS)
        return head;
    add_word(cursor, head);
    return hang_body(cursor, head, field->value);
}

/* Expressions with keywords */

static Box *take_lambda(Cursor *cursor, const AstExpr *expr)
{
    Box *head = box_of(cursor->arena, take(cursor));
    box_add(cursor->arena, head, take_phrase(cursor, expr->span.end));
    add_word(cursor, head);
    return hang_body(cursor, head, expr->lambda->bodies.items[0].result);
}

static Box *take_if(Cursor *cursor, const AstExpr *expr)
{
    Arena *arena = cursor->arena;
    Box *join = box_of(arena, NULL), *head = box_of(arena, take(cursor));
    for (;;) {
        add_expr(cursor, head, expr->branch.condition);
        add_word(cursor, head);
        box_add(arena, join, hang_body(cursor, head, expr->branch.then));
        box_add(arena, join, take_kept_break(cursor, BREAK_SPACED));
        head = box_of(arena, take(cursor));
        expr = expr->branch.otherwise;
        if (expr->kind != AST_IF)
            break;
        add_word(cursor, head);
    }
    box_add(arena, join, hang_body(cursor, head, expr));
    return box_align(arena, box_group(arena, join));
}

static Box *take_case(Cursor *cursor, const AstExpr *expr)
{
    Arena *arena = cursor->arena;
    Box *head = box_of(arena, take(cursor));
    add_expr(cursor, head, expr->match.subject);
    add_word(cursor, head);
    Box *alternatives = box_of(arena, take_kept_break(cursor, BREAK_SPACED));
    vector_each (alternative, expr->match.alternatives) {
        box_add(arena, alternatives, alternative > expr->match.alternatives.items ? take_new_line(cursor) : NULL);
        box_add(arena, alternatives, take_clause(cursor, *alternative));
    }
    Box *group = box_group(arena, box_of(arena, head, box_nest(arena, INDENT, alternatives)));
    group->lead = head->width;
    return group;
}

/* Adds what follows `let` or `in`, with its lines one under another. */
static void add_aligned(Arena *arena, Box *join, Box *gap, Box *rest)
{
    box_add(arena, join, box_space(arena));
    box_add(arena, join, box_align(arena, box_of(arena, gap->width == TOO_WIDE ? gap : NULL, rest)));
}

static Box *take_let(Cursor *cursor, const AstExpr *expr)
{
    Arena *arena = cursor->arena;
    Box *join = box_of(arena, take(cursor));
    if (expr->let.block.count > 0) {
        Box *gap = take_break(cursor, BREAK_SPACED);
        add_aligned(arena, join, gap, take_block(cursor, &expr->let.block));
    }
    box_add(arena, join, take_kept_break(cursor, BREAK_SPACED));
    box_add(arena, join, take(cursor));
    Box *gap = take_break(cursor, BREAK_SPACED);
    add_aligned(arena, join, gap, take_expr(cursor, expr->let.body));
    return box_align(arena, box_group(arena, join));
}

static Box *take_annotated(Cursor *cursor, const AstExpr *expr)
{
    Box *head = box_of(cursor->arena, take_expr(cursor, expr->annotated.inner));
    add_follower(cursor, head, expr->annotated.inner);
    box_add(cursor->arena, head, take_space(cursor));
    box_add(cursor->arena, head, box_nest(cursor->arena, INDENT, take_type(cursor, expr->span.end)));
    return head;
}

static Box *take_expr(Cursor *cursor, const AstExpr *expr)
{
    switch (expr->kind) {
    case AST_APPLY:
        return take_call(cursor, expr);
    case AST_BINARY:
        return take_binary(cursor, expr);
    case AST_SECTION:
        return take_section(cursor, expr);
    case AST_NEGATE:
        return take_negation(cursor, expr);
    case AST_PARENS:
        return take_parentheses(cursor, expr);
    case AST_LAMBDA:
        return take_lambda(cursor, expr);
    case AST_IF:
        return take_if(cursor, expr);
    case AST_CASE:
        return take_case(cursor, expr);
    case AST_LET:
        return take_let(cursor, expr);
    case AST_TUPLE:
    case AST_LIST:
        return take_brackets(cursor, read_item, expr);
    case AST_RANGE:
        return take_range(cursor, expr);
    case AST_RECORD:
    case AST_UPDATE:
        return take_brackets(cursor, read_field, expr);
    case AST_ANNOTATED:
        return take_annotated(cursor, expr);
    default: {
        Box *join = box_of(cursor->arena, expr->kind == AST_ACCESS ? take_expr(cursor, expr->access.of) : NULL);
        add_touching(cursor, join, expr->span.end);
        return join;
    }
    }
}

/* Clauses */

/* `head` is what goes before the guard, or before the `=` if there is none. */
static Box *take_body(Cursor *cursor, Box *head, const AstBody *body)
{
    if (body->condition) {
        box_add(cursor->arena, head, take(cursor));
        add_expr(cursor, head, body->condition);
        add_follower(cursor, head, body->condition);
    } else {
        add_word(cursor, head);
    }
    return hang_body(cursor, head, body->result);
}

static Box *take_bodies(Cursor *cursor, Box *head, const AstBodyList *bodies)
{
    Arena *arena = cursor->arena;
    if (bodies->count == 1 && cursor->token->line == cursor->token[-1].line) {
        box_add(arena, head, bodies->items[0].condition ? take_space(cursor) : NULL);
        return take_body(cursor, head, &bodies->items[0]);
    }
    if (!bodies->items[0].condition)
        return take_body(cursor, head, &bodies->items[0]);
    Box *guards = box_of(arena, NULL);
    vector_each (body, *bodies) {
        box_add(arena, guards, take_break(cursor, BREAK_FORCED));
        box_add(arena, guards, box_nest(arena, INDENT, take_body(cursor, box_of(arena, NULL), body)));
    }
    return box_of(arena, head, box_nest(arena, INDENT, guards));
}

static Box *take_where(Cursor *cursor, const AstDeclarationList *block)
{
    Arena *arena = cursor->arena;
    Box *before = take_break(cursor, BREAK_FORCED), *join = box_of(arena, take(cursor));
    if (block->count > 0) {
        Box *gap = take_break(cursor, BREAK_SPACED);
        box_add(arena, join, box_nest(arena, INDENT, box_of(arena, gap, take_block(cursor, block))));
    }
    return box_nest(arena, INDENT, box_of(arena, before, box_group(arena, join)));
}

/* Of a definition, with its name, or of a `case`. */
static Box *take_clause(Cursor *cursor, const AstClause *clause)
{
    Box *bodies = take_bodies(cursor, take_phrase(cursor, clause->span.end), &clause->bodies);
    bool has_where = cursor_sees(cursor, TOKEN_WHERE, clause->span.end);
    return box_of(cursor->arena, bodies, has_where ? take_where(cursor, &clause->where) : NULL);
}

/* Declarations */

static Box *take_data(Cursor *cursor, const AstDeclaration *data)
{
    Arena *arena = cursor->arena;
    Box *head = take_phrase(cursor, data->span.end), *constructors = box_of(arena, NULL);
    for (size_t i = 0; i < data->constructors.count; i++) {
        box_add(arena, constructors, take_separator(cursor, BREAK_SPACED));
        box_add(arena, constructors, take_phrase(cursor, data->span.end));
    }
    return box_group(arena, box_of(arena, head, box_nest(arena, INDENT, constructors)));
}

static Box *take_rule(Cursor *cursor, const AstRule *rule)
{
    Arena *arena = cursor->arena;
    Box *head = box_of(arena, take(cursor));
    while (cursor->token->span.start < rule->left->span.start) {
        int kind = cursor->token->kind;
        if (kind == TOKEN_COMMA || kind == TOKEN_COLON || kind == TOKEN_CLOSE_ROUND ||
            cursor->token[-1].kind == TOKEN_OPEN_ROUND)
            box_add(arena, head, take(cursor));
        else
            add_word(cursor, head);
    }
    Box *gap = take_break(cursor, BREAK_FORCED), *left = take_expr(cursor, rule->left);
    Box *arrow = take_separator(cursor, BREAK_SPACED), *right = box_align(arena, take_expr(cursor, rule->right));
    Box *sides = box_group(arena, box_of(arena, left, box_nest(arena, INDENT, box_of(arena, arrow, right))));
    return box_hang(arena, head, gap, sides);
}

static Box *take_declaration(Cursor *cursor, const AstDeclaration *declaration)
{
    if (declaration->kind == AST_DATA)
        return take_data(cursor, declaration);
    if (declaration->kind == AST_RULE)
        return take_rule(cursor, &declaration->rule);
    if (declaration->clauses.count == 0)
        return take_labelled(cursor, declaration->span.end);
    Box *join = box_of(cursor->arena, NULL);
    vector_each (clause, declaration->clauses) {
        box_add(cursor->arena, join, clause > declaration->clauses.items ? take_new_line(cursor) : NULL);
        box_add(cursor->arena, join, take_clause(cursor, *clause));
    }
    return join;
}

static Box *take_block(Cursor *cursor, const AstDeclarationList *block)
{
    Box *join = box_of(cursor->arena, NULL);
    vector_each (declaration, *block) {
        box_add(cursor->arena, join, declaration > block->items ? take_new_line(cursor) : NULL);
        box_add(cursor->arena, join, take_declaration(cursor, *declaration));
    }
    return join;
}

Box *take_module(Cursor *cursor, const AstModule *module)
{
    Box *join = box_of(cursor->arena, take_new_line(cursor));
    if (module->declarations.count > 0) {
        box_add(cursor->arena, join, take_block(cursor, &module->declarations));
        box_add(cursor->arena, join, take_new_line(cursor));
    }
    return join;
}
