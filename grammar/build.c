#include "grammar/build.h"

#include <ctype.h>
#include <string.h>

#include "grammar/comments.h"
#include "grammar/parse.h"
#include "grammar/parser.tab.h"

void report_too_deep(Parser *parser, Span span)
{
    if (parser->is_too_deep)
        return;
    parser->is_too_deep = true;
    span.start = span.end - (span.end > span.start);
    Diagnostic *error =
        report_error(parser->context, span, "this is nested too deeply: the limit is %d levels", NESTING_LIMIT);
    report_hint(parser->context, error,
                "each bracket, and each operator of a chain, is a level; give parts of it names");
}

Span nest_deeper(Parser *parser, Place *place)
{
    if (++place->depth > NESTING_LIMIT)
        report_too_deep(parser, place->span);
    return place->span;
}

static void check_distinct(Parser *parser, Table *seen, const AstName *field)
{
    const AstName *earlier = table_get_pointer(seen, field->name);
    if (earlier) {
        Diagnostic *error = report_error(parser->context, field->span, "the field `%s` is given twice", field->name);
        report_note(parser->context, error, earlier->span, "it is first given here");
    } else {
        table_put_pointer(parser->context->arena, seen, field->name, field);
    }
}

static void check_field_names(Parser *parser, AstNameList names)
{
    Table seen = {0};
    vector_each (name, names)
        check_distinct(parser, &seen, name);
}

AstType *build_type(Parser *parser, Place *place, AstType type)
{
    type.span = nest_deeper(parser, place);
    check_field_names(parser, type.field_names);
    return arena_copy(parser->context->arena, &type, sizeof type);
}

AstPattern *build_pattern(Parser *parser, Place *place, AstPattern pattern)
{
    pattern.span = nest_deeper(parser, place);
    check_field_names(parser, pattern.field_names);
    return arena_copy(parser->context->arena, &pattern, sizeof pattern);
}

AstExpr *build_expr(Parser *parser, Place *place, AstExpr expr)
{
    expr.span = nest_deeper(parser, place);
    return arena_copy(parser->context->arena, &expr, sizeof expr);
}

AstClause *build_clause(Parser *parser, Place *place, AstClause clause)
{
    clause.span = place->span;
    return arena_copy(parser->context->arena, &clause, sizeof clause);
}

AstDeclaration *build_declaration(Parser *parser, Place *place, AstDeclaration declaration)
{
    declaration.span = nest_deeper(parser, place);
    declaration.doc = comment_above(parser->context, parser->module, place->span.start, declaration.kind != AST_RULE);
    return arena_copy(parser->context->arena, &declaration, sizeof declaration);
}

/* Expressions and patterns */

AstExpr *build_operator(Parser *parser, const Token *token)
{
    Place place = {.span = token->span};
    if (token->kind != TOKEN_BACKTICKS)
        return build_expr(parser, &place, (AstExpr){AST_OPERATOR, .builtin = token->builtin});
    AstExprKind kind = isupper((unsigned char)token->name.name[0]) ? AST_CONSTRUCTOR : AST_VARIABLE;
    return build_expr(parser, &place, (AstExpr){kind, .name = token->name});
}

static AstLiteral negated(AstLiteral number)
{
    number.real = -number.real;
    if (number.integer == INT64_MIN) /* The least Int is its own negative, and fits only with its sign. */
        number.is_too_large &= number.real > 0;
    else
        number.integer = -number.integer;
    return number;
}

AstExpr *build_negation(Parser *parser, Place *place, AstExpr *inner)
{
    if (inner->kind == AST_LITERAL && inner->literal.kind == AST_LITERAL_INTEGER)
        return build_expr(parser, place, (AstExpr){AST_LITERAL, .literal = negated(inner->literal)});
    return build_expr(parser, place, (AstExpr){AST_NEGATE, .inner = inner});
}

AstPattern *build_number_pattern(Parser *parser, Place *place, AstLiteral literal, bool is_negative)
{
    return build_pattern(parser, place,
                         (AstPattern){AST_PATTERN_LITERAL, .literal = is_negative ? negated(literal) : literal});
}

AstExpr *build_record(Parser *parser, Place *place, AstExpr *base, AstFieldList fields)
{
    Table seen = {0};
    vector_each (field, fields)
        check_distinct(parser, &seen, &field->name);
    return build_expr(parser, place, (AstExpr){base ? AST_UPDATE : AST_RECORD, .record = {base, fields}});
}

/* Types */

static void add_constraints(Parser *parser, const AstType *type, AstScheme *scheme)
{
    if (type->kind == AST_TYPE_PARENS || type->kind == AST_TYPE_TUPLE) {
        vector_each (part, type->parts)
            add_constraints(parser, *part, scheme);
    } else if (type->kind == AST_TYPE_NAMED && type->parts.count == 1 &&
               type->parts.items[0]->kind == AST_TYPE_VARIABLE) {
        vector_push(parser->context->arena, &scheme->constraints,
                    (AstConstraint){type->name, type->parts.items[0]->name});
    } else {
        Diagnostic *error = report_error(parser->context, type->span, "expected a constraint before `=>`");
        report_hint(parser->context, error,
                    "a constraint is `Ord a`, `Num a` or `Append a`; a function's type has `->`");
    }
}

AstScheme build_constrained(Parser *parser, const AstType *constraints, AstScheme scheme)
{
    AstScheme result = {.type = scheme.type};
    add_constraints(parser, constraints, &result);
    vector_each (constraint, scheme.constraints)
        vector_push(parser->context->arena, &result.constraints, *constraint);
    return result;
}

AstConstructor build_constructor(Parser *parser, AstName name, AstTypeList fields)
{
    vector_each (field, fields) {
        if ((*field)->kind == AST_TYPE_VARIABLE && strcmp((*field)->name.name, "deriving") == 0) {
            Diagnostic *error = report_error(parser->context, (*field)->span, "there is no `deriving`");
            report_hint(parser->context, error, "leave it out: all data can already be compared and shown");
        }
    }
    return (AstConstructor){name, fields};
}

/* Declarations */

static AstClauseList one_clause(Parser *parser, const Place *place, AstClause *clause)
{
    AstClauseList clauses = {0};
    clause->span = place->span;
    vector_push(parser->context->arena, &clauses, clause);
    return clauses;
}

AstDeclaration *build_definition(Parser *parser, Place *place, AstName name, AstPatternList patterns, AstClause *clause)
{
    clause->patterns = patterns;
    return build_declaration(
        parser, place, (AstDeclaration){AST_DEFINITION, .name = name, .clauses = one_clause(parser, place, clause)});
}

AstDeclaration *build_binding(Parser *parser, Place *place, AstPattern *pattern, AstClause *clause)
{
    if (pattern->kind == AST_PATTERN_NAME)
        return build_definition(parser, place, pattern->name, (AstPatternList){0}, clause);
    return build_declaration(
        parser, place, (AstDeclaration){AST_BINDING, .pattern = pattern, .clauses = one_clause(parser, place, clause)});
}

AstName build_foreign_symbol(Parser *parser, const Token *string)
{
    const AstLiteral *literal = &string->literal;
    bool is_name = literal->size > 0 && !isdigit((unsigned char)literal->text[0]);
    for (size_t i = 0; i < literal->size; i++)
        is_name &= isalnum((unsigned char)literal->text[i]) || literal->text[i] == '_';
    if (!is_name)
        report_error(parser->context, string->span, "expected the name of a C function: letters, digits and `_`");
    return (AstName){.name = symbol(parser->context, literal->text), .span = string->span};
}

AstRuleClass build_rule_class(Parser *parser, AstName name)
{
    if (strcmp(name.name, "reorder") == 0)
        return AST_RULE_REORDER;
    if (strcmp(name.name, "reshape") != 0) {
        Diagnostic *error = report_error(parser->context, name.span, "unknown class of rule `%s`", name.name);
        report_hint(parser->context, error, "a rule is marked `(reorder)`, `(reshape)`, or not at all");
    }
    return AST_RULE_RESHAPE;
}

void check_rule_condition(Parser *parser, AstName name)
{
    if (strcmp(name.name, "ordered") != 0) {
        Diagnostic *error = report_error(parser->context, name.span, "unknown condition `%s`", name.name);
        report_hint(parser->context, error, "the only condition of a rule is `when ordered s`");
    }
}

/* Blocks */

static size_t parameter_count(const AstDeclaration *definition)
{
    return definition->clauses.items[0]->patterns.count;
}

static bool is_another_clause(const AstDeclaration *before, const AstDeclaration *next)
{
    return before->kind == AST_DEFINITION && next->kind == AST_DEFINITION && before->name.name == next->name.name &&
           parameter_count(before) + parameter_count(next) > 0;
}

static void add_clause(Parser *parser, AstDeclaration *definition, const AstDeclaration *next)
{
    size_t count = parameter_count(next), expected = parameter_count(definition);
    if (count != expected) {
        Diagnostic *error = report_error(parser->context, next->name.span,
                                         "this clause of `%s` has %zu parameter%s, but the first has %zu",
                                         next->name.name, count, count == 1 ? "" : "s", expected);
        report_note(parser->context, error, definition->name.span, "the first clause is here");
        return;
    }
    vector_push(parser->context->arena, &definition->clauses, next->clauses.items[0]);
    definition->span.end = next->span.end;
}

static void attach_signature(Parser *parser, AstDeclaration *signature, AstDeclaration *definition)
{
    const AstName *name = &signature->name;
    if (definition && !definition->signature) {
        definition->signature = signature;
        definition->doc = signature->doc ? signature->doc : definition->doc;
    } else if (definition) {
        Diagnostic *error = report_error(parser->context, name->span, "`%s` has two signatures", name->name);
        report_note(parser->context, error, definition->signature->name.span, "the first is here");
    } else if (!parser->module->has_errors) { /* Otherwise its definition may be one that could not be read. */
        Diagnostic *error =
            report_error(parser->context, name->span, "`%s` has a signature but no definition", name->name);
        report_hint(parser->context, error, "add `%s = ...` beside it", name->name);
    }
}

AstDeclarationList build_block(Parser *parser, AstDeclarationList declarations)
{
    AstDeclarationList block = {0};
    Table definitions = {0};
    vector_each (item, declarations) {
        if (block.count > 0 && is_another_clause(vector_last(block), *item)) {
            add_clause(parser, vector_last(block), *item);
            continue;
        }
        vector_push(parser->context->arena, &block, *item);
        if ((*item)->kind == AST_DEFINITION && !table_get_pointer(&definitions, (*item)->name.name))
            table_put_pointer(parser->context->arena, &definitions, (*item)->name.name, *item);
    }
    vector_each (item, block)
        if ((*item)->kind == AST_SIGNATURE)
            attach_signature(parser, *item, table_get_pointer(&definitions, (*item)->name.name));
    return block;
}
