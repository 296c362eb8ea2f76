#include "grammar/dump.h"

#include <inttypes.h>

#include "compiler/base/text.h"

typedef struct {
    Text *text;
    size_t depth;
} Dumper;

/* Writes a node's line, and gives the dumper for its children. */
static Dumper open_node(Dumper dumper, Span span, const char *kind, const char *detail)
{
    text_repeat(dumper.text, ' ', 2 * dumper.depth);
    text_format(dumper.text, "%s%s%s", kind, detail ? " " : "", detail ? detail : "");
    if (span.source)
        text_format(dumper.text, " @%u:%u", span_position(span).line, span_position(span).column);
    text_append(dumper.text, "\n");
    return (Dumper){dumper.text, dumper.depth + 1};
}

static const char *name_text(Dumper dumper, AstName name)
{
    return name.module ? arena_format(dumper.text->arena, "%s.%s", name.module, name.name) : name.name;
}

static const char *literal_text(Dumper dumper, AstLiteral literal)
{
    Arena *arena = dumper.text->arena;
    if (literal.kind == AST_LITERAL_STRING)
        return ast_quote(arena, literal.text, literal.size);
    if (literal.kind == AST_LITERAL_INTEGER && !literal.is_too_large)
        return arena_format(arena, "%" PRId64, literal.integer);
    return arena_format(arena, "%.15g%s", literal.real, literal.kind == AST_LITERAL_DURATION ? "ms" : "");
}

static void dump_names(Dumper dumper, const char *kind, AstNameList names)
{
    vector_each (name, names)
        open_node(dumper, name->span, kind, name->name);
}

/* The dumper for a part, which is under its field's name if it has one. */
static Dumper open_part(Dumper dumper, AstNameList fields, size_t index)
{
    return index < fields.count ? open_node(dumper, fields.items[index].span, "field", fields.items[index].name)
                                : dumper;
}

static void dump_type(Dumper dumper, const AstType *type)
{
    static const char *const kinds[] = {
        [AST_TYPE_VARIABLE] = "type-variable", [AST_TYPE_NAMED] = "type",       [AST_TYPE_FUNCTION] = "function-type",
        [AST_TYPE_LIST] = "list-type",         [AST_TYPE_TUPLE] = "tuple-type", [AST_TYPE_RECORD] = "record-type",
        [AST_TYPE_PARENS] = "parens"};
    dumper = open_node(dumper, type->span, kinds[type->kind], name_text(dumper, type->name));
    for (size_t i = 0; i < type->parts.count; i++)
        dump_type(open_part(dumper, type->field_names, i), type->parts.items[i]);
}

static void dump_scheme(Dumper dumper, const AstScheme *scheme)
{
    vector_each (constraint, scheme->constraints)
        open_node(dumper, constraint->name.span, "constraint",
                  arena_format(dumper.text->arena, "%s %s", constraint->name.name, constraint->variable.name));
    if (scheme->type)
        dump_type(dumper, scheme->type);
}

static void dump_pattern(Dumper dumper, const AstPattern *pattern)
{
    static const char *const kinds[] = {[AST_PATTERN_WILDCARD] = "wildcard",
                                        [AST_PATTERN_NAME] = "name-pattern",
                                        [AST_PATTERN_AS] = "as-pattern",
                                        [AST_PATTERN_LITERAL] = "literal-pattern",
                                        [AST_PATTERN_CONSTRUCTOR] = "constructor-pattern",
                                        [AST_PATTERN_TUPLE] = "tuple-pattern",
                                        [AST_PATTERN_LIST] = "list-pattern",
                                        [AST_PATTERN_CONS] = "cons-pattern",
                                        [AST_PATTERN_RECORD] = "record-pattern",
                                        [AST_PATTERN_PARENS] = "parens"};
    const char *detail = pattern->kind == AST_PATTERN_LITERAL ? literal_text(dumper, pattern->literal)
                                                              : name_text(dumper, pattern->name);
    dumper = open_node(dumper, pattern->span, kinds[pattern->kind], detail);
    for (size_t i = 0; i < pattern->parts.count; i++)
        dump_pattern(open_part(dumper, pattern->field_names, i), pattern->parts.items[i]);
}

static void dump_expr(Dumper dumper, const AstExpr *expr);
static void dump_declarations(Dumper dumper, AstDeclarationList declarations);

static void dump_clauses(Dumper outer, AstClauseList clauses)
{
    vector_each (clause, clauses) {
        Dumper dumper = open_node(outer, (*clause)->span, "clause", NULL);
        vector_each (pattern, (*clause)->patterns)
            dump_pattern(dumper, *pattern);
        vector_each (body, (*clause)->bodies) {
            if (body->condition)
                dump_expr(open_node(dumper, body->condition->span, "guard", NULL), body->condition);
            dump_expr(dumper, body->result);
        }
        if ((*clause)->where.count > 0)
            dump_declarations(open_node(dumper, (Span){0}, "where", NULL), (*clause)->where);
    }
}

static const char *expr_detail(Dumper dumper, const AstExpr *expr)
{
    if (expr->kind == AST_LITERAL)
        return literal_text(dumper, expr->literal);
    if (expr->kind == AST_VARIABLE || expr->kind == AST_CONSTRUCTOR)
        return name_text(dumper, expr->name);
    if (expr->kind == AST_OPERATOR)
        return ast_operator_text(expr->builtin);
    return expr->kind == AST_ACCESS ? expr->access.field.name : NULL;
}

static void dump_record(Dumper dumper, const AstExpr *expr)
{
    if (expr->record.base)
        dump_expr(dumper, expr->record.base);
    vector_each (field, expr->record.fields)
        dump_expr(open_node(dumper, field->name.span, "field", field->name.name), field->value);
}

static void dump_expr(Dumper dumper, const AstExpr *expr)
{
    static const char *const kinds[] = {[AST_LITERAL] = "literal",
                                        [AST_VARIABLE] = "variable",
                                        [AST_CONSTRUCTOR] = "constructor",
                                        [AST_OPERATOR] = "operator",
                                        [AST_APPLY] = "apply",
                                        [AST_BINARY] = "binary",
                                        [AST_SECTION] = "section",
                                        [AST_NEGATE] = "negate",
                                        [AST_PARENS] = "parens",
                                        [AST_LAMBDA] = "lambda",
                                        [AST_IF] = "if",
                                        [AST_CASE] = "case",
                                        [AST_LET] = "let",
                                        [AST_TUPLE] = "tuple",
                                        [AST_LIST] = "list",
                                        [AST_RANGE] = "range",
                                        [AST_RECORD] = "record",
                                        [AST_UPDATE] = "update",
                                        [AST_ACCESS] = "access",
                                        [AST_ACCESSOR] = "accessor",
                                        [AST_ANNOTATED] = "annotated"};
    dumper = open_node(dumper, expr->span, kinds[expr->kind], expr_detail(dumper, expr));
    if (expr->kind == AST_RECORD || expr->kind == AST_UPDATE) {
        dump_record(dumper, expr);
        return;
    }
    if (expr->kind == AST_LET)
        dump_declarations(dumper, expr->let.block);
    for (size_t i = 0; ast_child(expr, i); i++)
        dump_expr(dumper, ast_child(expr, i));
    dump_clauses(dumper, ast_clauses(expr));
    if (expr->kind == AST_ACCESSOR)
        dump_names(dumper, "field", expr->path);
    if (expr->kind == AST_ANNOTATED)
        dump_scheme(dumper, &expr->annotated.scheme);
}

static void dump_rule(Dumper dumper, const AstRule *rule)
{
    if (rule->rule_class != AST_RULE_EXACT)
        open_node(dumper, (Span){0}, "class", rule->rule_class == AST_RULE_REORDER ? "reorder" : "reshape");
    dump_names(dumper, "ordered", rule->ordered);
    dump_expr(dumper, rule->left);
    dump_expr(dumper, rule->right);
}

static void dump_declaration(Dumper dumper, const AstDeclaration *declaration)
{
    static const char *const kinds[] = {[AST_IMPORT] = "import",
                                        [AST_ALIAS] = "alias",
                                        [AST_DATA] = "data",
                                        [AST_SIGNATURE] = "signature",
                                        [AST_DEFINITION] = "definition",
                                        [AST_BINDING] = "binding",
                                        [AST_FOREIGN] = "foreign",
                                        [AST_RULE] = "rule"};
    dumper = open_node(dumper, declaration->span, kinds[declaration->kind], name_text(dumper, declaration->name));
    if (declaration->kind == AST_FOREIGN)
        open_node(dumper, declaration->foreign_symbol.span, "symbol", declaration->foreign_symbol.name);
    dump_names(dumper, "parameter", declaration->parameters);
    dump_scheme(dumper, &declaration->scheme);
    vector_each (constructor, declaration->constructors) {
        Dumper fields = open_node(dumper, constructor->name.span, "constructor", constructor->name.name);
        vector_each (field, constructor->fields)
            dump_type(fields, *field);
    }
    if (declaration->pattern)
        dump_pattern(dumper, declaration->pattern);
    dump_clauses(dumper, declaration->clauses);
    if (declaration->kind == AST_RULE)
        dump_rule(dumper, &declaration->rule);
}

static void dump_declarations(Dumper dumper, AstDeclarationList declarations)
{
    vector_each (declaration, declarations)
        dump_declaration(dumper, *declaration);
}

const char *ast_dump(Arena *arena, const AstModule *module)
{
    Text text = {.arena = arena};
    dump_declarations(open_node((Dumper){&text, 0}, (Span){0}, "module", module->source->path), module->declarations);
    return text_string(&text);
}
