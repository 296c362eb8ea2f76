/* Cuts a file into tokens. It never fails: what is wrong becomes a TOKEN_INVALID that says why. */

%option reentrant noyywrap nounput noinput nodefault never-interactive warn 8bit
%option prefix="sio_lexer_" extra-type="struct Lexer *"

%{
#include "grammar/parser.tab.h"

enum { TAB_WIDTH = 8 };

typedef struct Lexer {
    Context *context;
    AstModule *module;
    TokenList tokens;
    Token match;           /* Where the latest match is. */
    uint32_t line, column; /* Just after it. */
    Token comment;         /* The opening of the outermost block comment. */
    size_t comment_depth;
} Lexer;

static void advance(Lexer *lexer, const char *text, size_t size)
{
    Span span = {lexer->module->source, lexer->match.span.end, lexer->match.span.end + (uint32_t)size};
    lexer->match = (Token){.span = span, .line = lexer->line, .column = lexer->column};
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\n') {
            lexer->line++;
            lexer->column = 0;
        } else if (text[i] == '\t') {
            lexer->column += TAB_WIDTH - lexer->column % TAB_WIDTH;
        } else {
            lexer->column += (text[i] & 0xc0) != 0x80;
        }
    }
}

static Token *add(Lexer *lexer, int kind)
{
    lexer->match.kind = kind;
    vector_push(lexer->context->arena, &lexer->tokens, lexer->match);
    return &vector_last(lexer->tokens);
}

/* Whether the match touches something on its left that can have fields. */
static bool touches_value(const Lexer *lexer)
{
    if (lexer->tokens.count == 0 || vector_last(lexer->tokens).span.end != lexer->match.span.start)
        return false;
    switch (vector_last(lexer->tokens).kind) {
    case TOKEN_NAME: case TOKEN_CAPITAL: case TOKEN_QUALIFIED_NAME: case TOKEN_QUALIFIED_CAPITAL:
    case TOKEN_STRING: case TOKEN_ACCESS: case TOKEN_ACCESSOR:
    case TOKEN_CLOSE_ROUND: case TOKEN_CLOSE_SQUARE: case TOKEN_CLOSE_CURLY:
        return true;
    default:
        return false;
    }
}

static void add_dot(Lexer *lexer)
{
    char next = lexer->module->source->text[lexer->match.span.end];
    if (!touches_value(lexer))
        add(lexer, TOKEN_COMPOSITION)->builtin = AST_OPERATOR_COMPOSE;
    else
        token_refuse(add(lexer, TOKEN_INVALID), "expected a field's name after this dot",
                     next >= '0' && next <= '9' ? "take a tuple apart with `fst`, `snd` or a pattern such as `(a, b)`"
                                                : "to compose functions, put spaces on both sides: `f . g`");
}

static void add_backticks(Lexer *lexer)
{
    Token *token = add(lexer, TOKEN_BACKTICKS), inner = *token;
    inner.span.start++;
    inner.span.end--;
    token_read_name(lexer->context, &inner);
    token->name = inner.name;
}

static void add_comment(Lexer *lexer, Span span)
{
    vector_push(lexer->context->arena, &lexer->module->comments, span);
}

#define YY_USER_ACTION advance(yyextra, yytext, (size_t)yyleng);
#define PLAIN(kind) add(yyextra, TOKEN_##kind)
#define READ(kind, how) token_read_##how(yyextra->context, add(yyextra, TOKEN_##kind))
#define OPERATOR(kind, which) PLAIN(kind)->builtin = AST_OPERATOR_##which
#define REFUSE(message, hint) token_refuse(PLAIN(INVALID), message, hint)
%}

%x COMMENT

rest      [A-Za-z0-9_']
name      [a-z_]{rest}*
capital   [A-Z]{rest}*
word      {name}|{capital}
digits    [0-9][0-9_]*
number    {digits}(\.{digits})?([eE][-+]?{digits})?
unclosed  \"([^"\\\n]|\\.)*
wide      [\xc0-\xff][\x80-\xbf]*

%%

[ \t\r\n\f]+          ;
"--"[^\r\n]*          add_comment(yyextra, yyextra->match.span);

"{-"                  { yyextra->comment = yyextra->match; yyextra->comment_depth = 1; BEGIN(COMMENT); }
<COMMENT>{
    "{-"              yyextra->comment_depth++;
    "-}"              {
                          if (--yyextra->comment_depth == 0) {
                              add_comment(yyextra, span_join(yyextra->comment.span, yyextra->match.span));
                              BEGIN(INITIAL);
                          }
                      }
    [^-{]+|.          ;
    <<EOF>>           {
                          yyextra->match = yyextra->comment;
                          REFUSE("this comment is never closed",
                                 "end it with `-}`; comments nest, so each `{-` needs one");
                          yyterminate();
                      }
}

"case"                READ(CASE, name);
"else"                READ(ELSE, name);
"if"                  READ(IF, name);
"in"                  READ(IN, name);
"let"                 READ(LET, name);
"of"                  READ(OF, name);
"then"                READ(THEN, name);
"where"               READ(WHERE, name);
"_"                   READ(WILDCARD, name);
{name}                READ(NAME, name);
{capital}             READ(CAPITAL, name);
{capital}\.{name}     READ(QUALIFIED_NAME, name);
{capital}\.{capital}  READ(QUALIFIED_CAPITAL, name);
`({capital}\.)?{word}` add_backticks(yyextra);

\.({word}|{unclosed}\") { if (touches_value(yyextra)) READ(ACCESS, field); else READ(ACCESSOR, field); }
"."                   add_dot(yyextra);

{number}([A-Za-z\x80-\xff][A-Za-z0-9_\x80-\xff]*)? READ(NUMBER, number);
{unclosed}\"          READ(STRING, string);
\.?{unclosed}\\?      REFUSE("this string is never closed", "end it with `\"` on the same line; `\\n` is a line break");
'([^'\n]*')?          REFUSE("there are no single quotes", "a string, even of one character, is written `\"text\"`");

"("                   PLAIN(OPEN_ROUND);
")"                   PLAIN(CLOSE_ROUND);
"["                   PLAIN(OPEN_SQUARE);
"]"                   PLAIN(CLOSE_SQUARE);
"{"                   PLAIN(OPEN_CURLY);
"}"                   PLAIN(CLOSE_CURLY);
","                   PLAIN(COMMA);
";"                   PLAIN(SEPARATOR);
"="                   PLAIN(EQUALS);
"|"                   PLAIN(BAR);
"\\"                  PLAIN(BACKSLASH);
"@"                   PLAIN(AT);
".."                  PLAIN(DOTS);
"::"                  PLAIN(HAS_TYPE);
"->"                  PLAIN(ARROW);
"=>"                  PLAIN(FAT_ARROW);
"==>"                 PLAIN(REWRITES);

"$"                   OPERATOR(DOLLAR, APPLY);
"|>"                  OPERATOR(PIPE, PIPE);
"||"                  OPERATOR(OR, OR);
"&&"                  OPERATOR(AND, AND);
"=="                  OPERATOR(COMPARISON, EQUAL);
"/="                  OPERATOR(COMPARISON, NOT_EQUAL);
"<"                   OPERATOR(COMPARISON, LESS);
"<="                  OPERATOR(COMPARISON, LESS_EQUAL);
">"                   OPERATOR(COMPARISON, GREATER);
">="                  OPERATOR(COMPARISON, GREATER_EQUAL);
":"                   OPERATOR(COLON, CONS);
"++"                  OPERATOR(JOINING, APPEND);
"??"                  OPERATOR(JOINING, DEFAULT);
"+"                   OPERATOR(PLUS, ADD);
"-"                   OPERATOR(MINUS, SUBTRACT);
"*"                   OPERATOR(PRODUCT, MULTIPLY);
"/"                   OPERATOR(PRODUCT, DIVIDE);
"^"                   OPERATOR(POWER, POWER);
"**"                  OPERATOR(POWER, FLOAT_POWER);
">>>"                 OPERATOR(COMPOSITION, THEN);

"!="|"!=="|"?."|"==="|"!!"|"//"|"/*"|"<|"|"<>"|"<$>"|"<*>"|">>="|">>"|"<<"|"+="|":=" |
{wide}|.              READ(INVALID, stray);
"<-"/[ \t\r\n]        READ(INVALID, stray); /* `x<-1` compares. */

%%

TokenList lex_module(Context *context, AstModule *module)
{
    Lexer lexer = {.context = context, .module = module};
    yyscan_t scanner;
    if (yylex_init_extra(&lexer, &scanner) != 0)
        yy_fatal_error("out of memory", NULL);
    yy_scan_bytes(module->source->text, (int)module->source->size, scanner);
    yylex(scanner);
    yylex_destroy(scanner);
    advance(&lexer, "", 0);
    add(&lexer, TOKEN_END);
    return lexer.tokens;
}
