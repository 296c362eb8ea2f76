/* The grammar of one top-level declaration. Layout has already become tokens (layout.h), and nodes live in an
 * arena, so nothing needs freeing after an error. */

%require "3.6"
%expect 0
%define api.prefix {sio_parser_}
%define api.pure full
%define api.token.prefix {TOKEN_}
%define api.token.raw
%define api.value.type union
%define api.location.type {Place}
%define parse.error custom
%define parse.lac full
%locations
%param {Parser *parser}

%code requires {
#include "grammar/build.h"

typedef struct {
    AstName name;
    AstPattern *pattern;
} FieldPattern;
}

%code {
#include <string.h>

#include "grammar/mistakes.h"
#include "grammar/parse.h"

/* No level of a tree keeps more symbols than this on the stack. */
#define YYMAXDEPTH (10L * NESTING_LIMIT)

#define YYLLOC_DEFAULT(whole, parts, count) ((whole) = join_places(parts, count))

#define PUSH(list, ...) vector_push(parser->context->arena, &(list), __VA_ARGS__)
#define START(list, ...) do { EMPTY(list); PUSH(list, __VA_ARGS__); } while (0)
#define EMPTY(value) memset(&(value), 0, sizeof(value))

#define TYPE(place, ...) build_type(parser, &(place), (AstType){.kind = AST_TYPE_##__VA_ARGS__})
#define PATTERN(place, ...) build_pattern(parser, &(place), (AstPattern){.kind = AST_PATTERN_##__VA_ARGS__})
#define EXPR(place, ...) build_expr(parser, &(place), (AstExpr){.kind = AST_##__VA_ARGS__})
#define CLAUSE(place, ...) build_clause(parser, &(place), (AstClause){__VA_ARGS__})
#define DECLARE(place, kind, ...) build_declaration(parser, &(place), (AstDeclaration){AST_##kind, __VA_ARGS__})
#define BINARY(place, left, token, right) EXPR(place, BINARY, .binary = {build_operator(parser, token), left, right})
#define SECTION(place, left, token, right) EXPR(place, SECTION, .binary = {build_operator(parser, token), left, right})

/* `parts[0]` is what came before. */
static Place join_places(const Place *parts, int count)
{
    Place whole = {.span = parts[count].span};
    whole.span.start = count > 0 ? parts[1].span.start : whole.span.end;
    for (int i = 1; i <= count; i++)
        whole.depth = parts[i].depth > whole.depth ? parts[i].depth : whole.depth;
    return whole;
}

static int yylex(SIO_PARSER_STYPE *value, Place *place, Parser *parser)
{
    const Token *token = layout_next(&parser->layout);
    value->TOKEN_NAME = token;
    *place = (Place){.span = token->span};
    return token->kind;
}

/* Bison calls this only when its stack is full. */
static void yyerror(const Place *place, Parser *parser, const char *message)
{
    report_too_deep(parser, place->span);
    layout_recover(&parser->layout, &parser->layout.tokens.items[parser->layout.next]);
}
}

%token END 0

/* Words that may label a field, from NAME to WILDCARD. */
%token <const Token *> NAME CAPITAL
%token CASE "case" OF "of" IF "if" THEN "then" ELSE "else" LET "let" IN "in" WHERE "where" WILDCARD "_"

%token <const Token *> QUALIFIED_NAME QUALIFIED_CAPITAL LABEL ACCESS ACCESSOR NUMBER STRING
%token IMPORT "import" TYPE "type" DATA "data" RULE "rule" FOREIGN "foreign" WHEN "when"
%token OPEN_ROUND "(" OPEN_SQUARE "[" OPEN_CURLY "{" BACKSLASH "\\" AT "@"
%token EQUALS "=" ARROW "->" REWRITES "==>" HAS_TYPE "::" FAT_ARROW "=>" BAR "|" DOTS ".."
%token COMMA "," CLOSE_ROUND ")" CLOSE_SQUARE "]" CLOSE_CURLY "}"
%token BLOCK_OPEN SEPARATOR BLOCK_CLOSE INVALID

/* Operators, from DOLLAR, the loosest, to COMPOSITION. A minus sign after an operator tighter than itself is
 * TIGHT_MINUS, so that 8 / -2 / 2 is (8 / -2) / 2. */
%token <const Token *> DOLLAR PIPE OR AND COMPARISON COLON ":" JOINING PLUS MINUS
%token <const Token *> PRODUCT BACKTICKS TIGHT_MINUS POWER COMPOSITION

%precedence "->" "else" "in" /* What ends in an expression reaches as far as it can. */
%right DOLLAR
%left PIPE
%right OR
%right AND
%nonassoc COMPARISON
%right ":" JOINING
%left PLUS MINUS
%left PRODUCT BACKTICKS TIGHT_MINUS
%right POWER
%right COMPOSITION

%type <AstDeclaration *> declaration local
%type <AstDeclarationList> block locals where
%type <AstConstructorList> constructors
%type <AstConstructor> constructor
%type <AstRuleClass> rule_class
%type <AstNameList> names conditions ordered accessor
%type <AstName> capital
%type <AstScheme> scheme
%type <AstType *> type applied_type simple_type
%type <AstTypeList> types simple_types
%type <AstType> field_types
%type <AstPattern *> pattern applied_pattern simple_pattern
%type <AstPatternList> patterns simple_patterns
%type <AstPattern> field_patterns
%type <FieldPattern> field_pattern
%type <AstClause *> right_side alternative
%type <AstClauseList> alternatives
%type <AstBodyList> bodies guarded_bodies results guarded_results
%type <AstExpr *> typed expr application argument atom
%type <AstExprList> items arguments
%type <AstField> field
%type <AstFieldList> fields
%type <const Token *> operator section_operator

%%

start: declaration                          { parser->result = $1; }

/* Declarations */

declaration
    : local
    | "import" CAPITAL                      { $$ = DECLARE(@$, IMPORT, .name = $2->name); }
    | "type" CAPITAL names "=" type {
          $$ = DECLARE(@$, ALIAS, .name = $2->name, .parameters = $3, .scheme.type = $5);
      }
    | "data" CAPITAL names "=" constructors {
          $$ = DECLARE(@$, DATA, .name = $2->name, .parameters = $3, .constructors = $5);
      }
    | "foreign" STRING NAME "::" scheme {
          $$ = DECLARE(@$, FOREIGN, .name = $3->name, .scheme = $5, .foreign_symbol = build_foreign_symbol(parser, $2));
      }
    | "rule" rule_class NAME names conditions ":" expr "==>" expr {
          $$ = DECLARE(@$, RULE, .name = $3->name, .parameters = $4, .rule = {$2, $5, $7, $9});
      }

names
    : %empty                                { EMPTY($$); }
    | names NAME                            { $$ = $1; PUSH($$, $2->name); }

constructors
    : constructor                           { START($$, $1); }
    | constructors "|" constructor          { $$ = $1; PUSH($$, $3); }

constructor
    : CAPITAL                               { $$ = (AstConstructor){.name = $1->name}; }
    | CAPITAL simple_types                  { $$ = build_constructor(parser, $1->name, $2); }

rule_class
    : %empty                                { $$ = AST_RULE_EXACT; }
    | "(" NAME ")"                          { $$ = build_rule_class(parser, $2->name); }

conditions
    : %empty                                { EMPTY($$); }
    | "when" ordered                        { $$ = $2; }

ordered
    : condition NAME                        { START($$, $2->name); }
    | ordered NAME                          { $$ = $1; PUSH($$, $2->name); }
    | ordered "," condition NAME            { $$ = $1; PUSH($$, $4->name); }

condition: NAME                             { check_rule_condition(parser, $1->name); }

local
    : NAME "::" scheme                      { $$ = DECLARE(@$, SIGNATURE, .name = $1->name, .scheme = $3); }
    | NAME simple_patterns right_side       { $$ = build_definition(parser, &@$, $1->name, $2, $3); }
    | pattern right_side                    { $$ = build_binding(parser, &@$, $1, $2); }

right_side: bodies where                    { $$ = CLAUSE(@$, .bodies = $1, .where = $2); }

bodies
    : "=" typed                             { START($$, (AstBody){NULL, $2}); }
    | guarded_bodies

guarded_bodies
    : "|" expr "=" typed                    { START($$, (AstBody){$2, $4}); }
    | guarded_bodies "|" expr "=" typed     { $$ = $1; PUSH($$, (AstBody){$3, $5}); }

where
    : %empty                                { EMPTY($$); }
    | "where" block                         { $$ = $2; }

block
    : BLOCK_OPEN BLOCK_CLOSE                { EMPTY($$); }
    | BLOCK_OPEN locals BLOCK_CLOSE         { $$ = build_block(parser, $2); }

locals
    : local                                 { START($$, $1); }
    | locals SEPARATOR
    | locals SEPARATOR local                { $$ = $1; PUSH($$, $3); }

/* Types */

scheme
    : type                                  { $$ = (AstScheme){.type = $1}; }
    | applied_type "=>" scheme              { $$ = build_constrained(parser, $1, $3); }

type
    : applied_type
    | applied_type "->" type                { $$ = TYPE(@$, FUNCTION); PUSH($$->parts, $1); PUSH($$->parts, $3); }

applied_type
    : simple_type
    | capital simple_types                  { $$ = TYPE(@$, NAMED, .name = $1, .parts = $2); }

simple_type
    : NAME                                  { $$ = TYPE(@$, VARIABLE, .name = $1->name); }
    | capital                               { $$ = TYPE(@$, NAMED, .name = $1); }
    | "(" ")"                               { $$ = TYPE(@$, TUPLE); }
    | "(" types ")" {
          $$ = $2.count > 1 ? TYPE(@$, TUPLE, .parts = $2) : TYPE(@$, PARENS, .parts = $2);
      }
    | "[" type "]"                          { $$ = TYPE(@$, LIST); PUSH($$->parts, $2); }
    | "{" "}"                               { $$ = TYPE(@$, RECORD); }
    | "{" field_types "}"                   { $$ = build_type(parser, &@$, $2); }
    | "{" NAME "|" field_types "}"          { $4.name = $2->name; $$ = build_type(parser, &@$, $4); }

field_types
    : LABEL "::" type {
          $$ = (AstType){.kind = AST_TYPE_RECORD}; PUSH($$.field_names, $1->name); PUSH($$.parts, $3);
      }
    | field_types "," LABEL "::" type       { $$ = $1; PUSH($$.field_names, $3->name); PUSH($$.parts, $5); }

types
    : type                                  { START($$, $1); }
    | types "," type                        { $$ = $1; PUSH($$, $3); }

simple_types
    : simple_type                           { START($$, $1); }
    | simple_types simple_type              { $$ = $1; PUSH($$, $2); }

capital
    : CAPITAL                               { $$ = $1->name; }
    | QUALIFIED_CAPITAL                     { $$ = $1->name; }

/* Patterns */

pattern
    : applied_pattern
    | applied_pattern ":" pattern           { $$ = PATTERN(@$, CONS); PUSH($$->parts, $1); PUSH($$->parts, $3); }

applied_pattern
    : simple_pattern
    | capital simple_patterns               { $$ = PATTERN(@$, CONSTRUCTOR, .name = $1, .parts = $2); }
    | MINUS NUMBER                          { $$ = build_number_pattern(parser, &@$, $2->literal, true); }

simple_pattern
    : "_"                                   { $$ = PATTERN(@$, WILDCARD); }
    | NAME                                  { $$ = PATTERN(@$, NAME, .name = $1->name); }
    | NAME "@" simple_pattern               { $$ = PATTERN(@$, AS, .name = $1->name); PUSH($$->parts, $3); }
    | NUMBER                                { $$ = build_number_pattern(parser, &@$, $1->literal, false); }
    | STRING                                { $$ = PATTERN(@$, LITERAL, .literal = $1->literal); }
    | capital                               { $$ = PATTERN(@$, CONSTRUCTOR, .name = $1); }
    | "(" ")"                               { $$ = PATTERN(@$, TUPLE); }
    | "(" patterns ")" {
          $$ = $2.count > 1 ? PATTERN(@$, TUPLE, .parts = $2) : PATTERN(@$, PARENS, .parts = $2);
      }
    | "[" "]"                               { $$ = PATTERN(@$, LIST); }
    | "[" patterns "]"                      { $$ = PATTERN(@$, LIST, .parts = $2); }
    | "{" "}"                               { $$ = PATTERN(@$, RECORD); }
    | "{" field_patterns "}"                { $$ = build_pattern(parser, &@$, $2); }

field_patterns
    : field_pattern {
          $$ = (AstPattern){.kind = AST_PATTERN_RECORD}; PUSH($$.field_names, $1.name); PUSH($$.parts, $1.pattern);
      }
    | field_patterns "," field_pattern      { $$ = $1; PUSH($$.field_names, $3.name); PUSH($$.parts, $3.pattern); }

field_pattern
    : NAME                                  { $$.name = $1->name; $$.pattern = PATTERN(@$, NAME, .name = $1->name); }
    | LABEL "=" pattern                     { $$.name = $1->name; $$.pattern = $3; }

patterns
    : pattern                               { START($$, $1); }
    | patterns "," pattern                  { $$ = $1; PUSH($$, $3); }

simple_patterns
    : simple_pattern                        { START($$, $1); }
    | simple_patterns simple_pattern        { $$ = $1; PUSH($$, $2); }

/* Expressions */

typed
    : expr
    | expr "::" scheme                      { $$ = EXPR(@$, ANNOTATED, .annotated = {$1, $3}); }

expr
    : application
    | expr DOLLAR expr                      { $$ = BINARY(@$, $1, $2, $3); }
    | expr PIPE expr                        { $$ = BINARY(@$, $1, $2, $3); }
    | expr OR expr                          { $$ = BINARY(@$, $1, $2, $3); }
    | expr AND expr                         { $$ = BINARY(@$, $1, $2, $3); }
    | expr COMPARISON expr                  { $$ = BINARY(@$, $1, $2, $3); }
    | expr ":" expr                         { $$ = BINARY(@$, $1, $2, $3); }
    | expr JOINING expr                     { $$ = BINARY(@$, $1, $2, $3); }
    | expr PLUS expr                        { $$ = BINARY(@$, $1, $2, $3); }
    | expr MINUS expr                       { $$ = BINARY(@$, $1, $2, $3); }
    | expr PRODUCT expr                     { $$ = BINARY(@$, $1, $2, $3); }
    | expr BACKTICKS expr                   { $$ = BINARY(@$, $1, $2, $3); }
    | expr POWER expr                       { $$ = BINARY(@$, $1, $2, $3); }
    | expr COMPOSITION expr                 { $$ = BINARY(@$, $1, $2, $3); }
    | MINUS expr                            { $$ = build_negation(parser, &@$, $2); }
    | TIGHT_MINUS expr                      { $$ = build_negation(parser, &@$, $2); }
    | "\\" simple_patterns "->" expr {
          $$ = EXPR(@$, LAMBDA, .lambda = CLAUSE(@$, .patterns = $2));
          PUSH($$->lambda->bodies, (AstBody){NULL, $4});
      }
    | "if" expr "then" expr "else" expr     { $$ = EXPR(@$, IF, .branch = {$2, $4, $6}); }
    | "let" block "in" expr                 { $$ = EXPR(@$, LET, .let = {$2, $4}); }
    | "case" typed "of" BLOCK_OPEN alternatives BLOCK_CLOSE { $$ = EXPR(@$, CASE, .match = {$2, $5}); }

alternatives
    : alternative                           { START($$, $1); }
    | alternatives SEPARATOR
    | alternatives SEPARATOR alternative    { $$ = $1; PUSH($$, $3); }

alternative: pattern results where          { $$ = CLAUSE(@$, .bodies = $2, .where = $3); PUSH($$->patterns, $1); }

results
    : "->" typed                            { START($$, (AstBody){NULL, $2}); }
    | guarded_results

guarded_results
    : "|" expr "->" typed                   { START($$, (AstBody){$2, $4}); }
    | guarded_results "|" expr "->" typed   { $$ = $1; PUSH($$, (AstBody){$3, $5}); }

application
    : argument
    | argument arguments                    { $$ = EXPR(@$, APPLY, .apply = {$1, $2}); }

arguments
    : argument                              { START($$, $1); }
    | arguments argument                    { $$ = $1; PUSH($$, $2); }

argument
    : atom
    | accessor                              { $$ = EXPR(@$, ACCESSOR, .path = $1); }

accessor
    : ACCESSOR                              { START($$, $1->name); }
    | accessor ACCESS                       { $$ = $1; PUSH($$, $2->name); nest_deeper(parser, &@$); }

atom
    : NAME                                  { $$ = EXPR(@$, VARIABLE, .name = $1->name); }
    | QUALIFIED_NAME                        { $$ = EXPR(@$, VARIABLE, .name = $1->name); }
    | capital                               { $$ = EXPR(@$, CONSTRUCTOR, .name = $1); }
    | NUMBER                                { $$ = EXPR(@$, LITERAL, .literal = $1->literal); }
    | STRING                                { $$ = EXPR(@$, LITERAL, .literal = $1->literal); }
    | atom ACCESS                           { $$ = EXPR(@$, ACCESS, .access = {$1, $2->name}); }
    | "(" ")"                               { $$ = EXPR(@$, TUPLE); }
    | "(" items ")" {
          $$ = $2.count > 1 ? EXPR(@$, TUPLE, .items = $2) : EXPR(@$, PARENS, .inner = $2.items[0]);
      }
    | "(" operator ")"                      { $$ = EXPR(@$, PARENS, .inner = build_operator(parser, $2)); }
    | "(" expr operator ")"                 { $$ = SECTION(@$, $2, $3, NULL); }
    | "(" section_operator expr ")"         { $$ = SECTION(@$, NULL, $2, $3); }
    | "[" "]"                               { $$ = EXPR(@$, LIST); }
    | "[" items "]"                         { $$ = EXPR(@$, LIST, .items = $2); }
    | "[" expr ".." expr "]"                { $$ = EXPR(@$, RANGE); PUSH($$->items, $2); PUSH($$->items, $4); }
    | "{" "}"                               { $$ = EXPR(@$, RECORD); }
    | "{" fields "}"                        { $$ = build_record(parser, &@$, NULL, $2); }
    | "{" application "|" fields "}"        { $$ = build_record(parser, &@$, $2, $4); }

operator: section_operator | MINUS

section_operator
    : DOLLAR | PIPE | OR | AND | COMPARISON | ":" | JOINING | PLUS | PRODUCT | BACKTICKS | POWER | COMPOSITION

items
    : typed                                 { START($$, $1); }
    | items "," typed                       { $$ = $1; PUSH($$, $3); }

fields
    : field                                 { START($$, $1); }
    | fields "," field                      { $$ = $1; PUSH($$, $3); }

field
    : NAME                                  { $$ = (AstField){$1->name, EXPR(@$, VARIABLE, .name = $1->name)}; }
    | LABEL "=" typed                       { $$ = (AstField){$1->name, $3}; }

%%

static int yyreport_syntax_error(const yypcontext_t *state, Parser *parser)
{
    yysymbol_kind_t kinds[YYNTOKENS];
    const char *expected[YYNTOKENS] = {0};
    int count = yypcontext_expected_tokens(state, kinds, YYNTOKENS);
    for (int i = 0; i < count; i++)
        expected[kinds[i]] = yysymbol_name(kinds[i]);
    report_mistake(parser, expected);
    return 0;
}
