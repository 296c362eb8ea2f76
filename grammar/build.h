/* What the parser's actions call to make nodes, all in the context's arena. Where the grammar accepts more than the
 * language does, these report the difference. */
#pragma once

#include "grammar/layout.h"

typedef struct {
    Context *context;
    AstModule *module;
    Layout layout;
    AstDeclaration *result;
    bool is_too_deep;
} Parser;

/* The parser's locations, which also say how deep a tree lies there. Making a node adds one level. */
typedef struct {
    Span span;
    uint32_t depth;
} Place;

/* Returns its span. */
Span nest_deeper(Parser *parser, Place *place);
void report_too_deep(Parser *parser, Span span);

AstType *build_type(Parser *parser, Place *place, AstType type);
AstPattern *build_pattern(Parser *parser, Place *place, AstPattern pattern);
AstExpr *build_expr(Parser *parser, Place *place, AstExpr expr);
AstClause *build_clause(Parser *parser, Place *place, AstClause clause);
AstDeclaration *build_declaration(Parser *parser, Place *place, AstDeclaration declaration);

/* Of an operator's token, or of a name between backticks. */
AstExpr *build_operator(Parser *parser, const Token *token);
AstExpr *build_negation(Parser *parser, Place *place, AstExpr *inner);
AstPattern *build_number_pattern(Parser *parser, Place *place, AstLiteral literal, bool is_negative);
AstExpr *build_record(Parser *parser, Place *place, AstExpr *base, AstFieldList fields);

/* `constraints => scheme`, where the constraints have been read as a type. */
AstScheme build_constrained(Parser *parser, const AstType *constraints, AstScheme scheme);
AstConstructor build_constructor(Parser *parser, AstName name, AstTypeList fields);

/* `name patterns = ...`, and `pattern = ...`, which is a definition too if the pattern is a name. */
AstDeclaration *build_definition(Parser *parser, Place *place, AstName name, AstPatternList patterns,
                                 AstClause *clause);
AstDeclaration *build_binding(Parser *parser, Place *place, AstPattern *pattern, AstClause *clause);

AstName build_foreign_symbol(Parser *parser, const Token *string);
AstRuleClass build_rule_class(Parser *parser, AstName name);
void check_rule_condition(Parser *parser, AstName name);

/* Gathers adjacent clauses into definitions, and pairs those with their signatures. */
AstDeclarationList build_block(Parser *parser, AstDeclarationList declarations);
