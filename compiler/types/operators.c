#include "compiler/types/operators.h"

#include "compiler/types/store.h"

/* The left operand, the right one and the result. `a`, `b` and `c` are variables; `F`, `I` and `B` are Float, Int and
 * Bool; `[x` is a list, `?x` a Maybe and `>xy` a function. */
static const struct {
    const char *types;
    unsigned needs; /* Of `a`. */
} signatures[AST_OPERATOR_COUNT] = {
    [AST_OPERATOR_APPLY] = {">ab a b", 0},
    [AST_OPERATOR_PIPE] = {"a >ab b", 0},
    [AST_OPERATOR_OR] = {"B B B", 0},
    [AST_OPERATOR_AND] = {"B B B", 0},
    [AST_OPERATOR_EQUAL] = {"a a B", NEEDS_ORD},
    [AST_OPERATOR_NOT_EQUAL] = {"a a B", NEEDS_ORD},
    [AST_OPERATOR_LESS] = {"a a B", NEEDS_ORD},
    [AST_OPERATOR_LESS_EQUAL] = {"a a B", NEEDS_ORD},
    [AST_OPERATOR_GREATER] = {"a a B", NEEDS_ORD},
    [AST_OPERATOR_GREATER_EQUAL] = {"a a B", NEEDS_ORD},
    [AST_OPERATOR_CONS] = {"a [a [a", 0},
    [AST_OPERATOR_APPEND] = {"a a a", NEEDS_APPEND},
    [AST_OPERATOR_DEFAULT] = {"?a a a", 0},
    [AST_OPERATOR_ADD] = {"a a a", NEEDS_NUM | NEEDS_ORD},
    [AST_OPERATOR_SUBTRACT] = {"a a a", NEEDS_NUM | NEEDS_ORD},
    [AST_OPERATOR_MULTIPLY] = {"a a a", NEEDS_NUM | NEEDS_ORD},
    [AST_OPERATOR_DIVIDE] = {"F F F", 0},
    [AST_OPERATOR_POWER] = {"a I a", NEEDS_NUM | NEEDS_ORD},
    [AST_OPERATOR_FLOAT_POWER] = {"F F F", 0},
    [AST_OPERATOR_COMPOSE] = {">bc >ab >ac", 0},
    [AST_OPERATOR_THEN] = {">ab >bc >ac", 0},
};

typedef struct {
    Checker *checker;
    const char *next;
    unsigned needs;
    Span span;
    CheckedType *variables[3];
} SignatureReader;

static CheckedType *read_type(SignatureReader *reader)
{
    Checker *checker = reader->checker;
    char letter = *reader->next++;
    switch (letter) {
    case ' ':
        return read_type(reader);
    case 'F':
    case 'I':
        return store_simple(checker, letter == 'F' ? SHAPE_FLOAT : SHAPE_INT, reader->span);
    case 'B':
        return store_bool(checker, reader->span);
    case '[':
        return store_wrap(checker, SHAPE_LIST, read_type(reader), reader->span);
    case '?':
        return store_maybe(checker, read_type(reader), reader->span);
    case '>': {
        CheckedType *parameter = read_type(reader);
        return store_function(checker, parameter, read_type(reader));
    }
    default: {
        CheckedType **variable = &reader->variables[letter - 'a'];
        if (!*variable)
            *variable = store_variable(checker, letter == 'a' ? reader->needs : 0, reader->span);
        return *variable;
    }
    }
}

CheckedType *operator_type(Checker *checker, AstOperator builtin, Span span)
{
    SignatureReader reader = {
        .checker = checker, .next = signatures[builtin].types, .needs = signatures[builtin].needs, .span = span};
    CheckedType *left = read_type(&reader);
    CheckedType *right = read_type(&reader);
    return store_function(checker, left, store_function(checker, right, read_type(&reader)));
}
