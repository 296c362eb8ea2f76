/* The syntax tree of one file, as it was written. The context's arena owns it.
 *
 * Nothing is desugared, so that a formatter can give the text back. The parser leaves every `checked` slot NULL;
 * the type checker defines those structs and keeps in them what it learns. */
#pragma once

#include "compiler/base/context.h"

typedef struct AstType AstType;
typedef struct AstPattern AstPattern;
typedef struct AstExpr AstExpr;
typedef struct AstDeclaration AstDeclaration;

typedef VECTOR(AstType *) AstTypeList;
typedef VECTOR(AstPattern *) AstPatternList;
typedef VECTOR(AstExpr *) AstExprList;
typedef VECTOR(AstDeclaration *) AstDeclarationList;

/* `name` or `Module.name`. A quoted field's name is its text without the quotes. */
typedef struct {
    Symbol module; /* NULL unless qualified. */
    Symbol name;
    Span span;
} AstName;

typedef VECTOR(AstName) AstNameList;

/* Literals */

typedef enum {
    AST_LITERAL_INTEGER, /* An Int or a Float, as its use demands. */
    AST_LITERAL_FLOAT,
    AST_LITERAL_DURATION, /* A Float count of milliseconds. */
    AST_LITERAL_STRING,
} AstLiteralKind;

typedef struct {
    AstLiteralKind kind;
    int64_t integer;   /* An integer's value as an Int. */
    double real;       /* Any number's value as a Float. */
    bool is_too_large; /* An integer that no Int holds: the checker must refuse it unless it is used as a Float. */
    const char *text;  /* A string's bytes, with escapes decoded. It may hold NULs. */
    size_t size;
} AstLiteral;

/* Types */

typedef enum {
    AST_TYPE_VARIABLE, /* name */
    AST_TYPE_NAMED,    /* name; parts: its arguments */
    AST_TYPE_FUNCTION, /* parts: the parameter and the result */
    AST_TYPE_LIST,     /* parts: the item */
    AST_TYPE_TUPLE,    /* parts: none for (), else at least two */
    AST_TYPE_RECORD,   /* parts, beside field_names; name: the `r` of `{ r | x :: a }`, if name.name is set */
    AST_TYPE_PARENS,   /* parts: what is inside */
} AstTypeKind;

struct AstType {
    AstTypeKind kind;
    Span span;
    AstName name;
    AstTypeList parts;
    AstNameList field_names; /* Distinct. */
};

/* `Ord a`. The parser accepts any capitalised name. */
typedef struct {
    AstName name, variable;
} AstConstraint;

/* `(Ord a, Num b) => type` */
typedef struct {
    VECTOR(AstConstraint) constraints;
    AstType *type;
} AstScheme;

/* Patterns */

typedef enum {
    AST_PATTERN_WILDCARD,
    AST_PATTERN_NAME,        /* name */
    AST_PATTERN_AS,          /* name; parts: the pattern after the `@` */
    AST_PATTERN_LITERAL,     /* literal, with any minus sign taken in */
    AST_PATTERN_CONSTRUCTOR, /* name; parts: its arguments */
    AST_PATTERN_TUPLE,       /* parts: none for (), else at least two */
    AST_PATTERN_LIST,        /* parts: its items */
    AST_PATTERN_CONS,        /* parts: the head and the tail */
    AST_PATTERN_RECORD,      /* parts, beside field_names: `{ x }` has the name pattern x, and `{ x = p }` has p */
    AST_PATTERN_PARENS,      /* parts: what is inside */
} AstPatternKind;

struct AstPattern {
    AstPatternKind kind;
    Span span;
    AstName name;
    AstLiteral literal;
    AstPatternList parts;
    AstNameList field_names; /* Distinct. */
    struct CheckedPattern *checked;
};

/* Expressions */

typedef enum {
    AST_OPERATOR_APPLY,         /* $ */
    AST_OPERATOR_PIPE,          /* |> */
    AST_OPERATOR_OR,            /* || */
    AST_OPERATOR_AND,           /* && */
    AST_OPERATOR_EQUAL,         /* == */
    AST_OPERATOR_NOT_EQUAL,     /* /= */
    AST_OPERATOR_LESS,          /* < */
    AST_OPERATOR_LESS_EQUAL,    /* <= */
    AST_OPERATOR_GREATER,       /* > */
    AST_OPERATOR_GREATER_EQUAL, /* >= */
    AST_OPERATOR_CONS,          /* : */
    AST_OPERATOR_APPEND,        /* ++ */
    AST_OPERATOR_DEFAULT,       /* ?? */
    AST_OPERATOR_ADD,           /* + */
    AST_OPERATOR_SUBTRACT,      /* - */
    AST_OPERATOR_MULTIPLY,      /* * */
    AST_OPERATOR_DIVIDE,        /* / */
    AST_OPERATOR_POWER,         /* ^ */
    AST_OPERATOR_FLOAT_POWER,   /* ** */
    AST_OPERATOR_COMPOSE,       /* . */
    AST_OPERATOR_THEN,          /* >>> */
    AST_OPERATOR_COUNT
} AstOperator;

/* `| condition = result`, or just `= result`. */
typedef struct {
    AstExpr *condition; /* NULL if there is no guard; then this is the clause's only body. */
    AstExpr *result;
} AstBody;

typedef VECTOR(AstBody) AstBodyList;

/* A clause of a definition, an alternative of a `case` (one pattern), or a lambda (no guard and no `where`). */
typedef struct {
    Span span;
    AstPatternList patterns;
    AstBodyList bodies;
    AstDeclarationList where; /* A block, in scope in the guards too. */
} AstClause;

typedef VECTOR(AstClause *) AstClauseList;

typedef struct {
    AstName name;
    AstExpr *value; /* For `{ temp }`, the variable temp, with the name's span. */
} AstField;

typedef VECTOR(AstField) AstFieldList;

typedef enum {
    AST_LITERAL,     /* literal */
    AST_VARIABLE,    /* name */
    AST_CONSTRUCTOR, /* name */
    AST_OPERATOR,    /* builtin: an operator as a function of two arguments; `(+)` is one in AST_PARENS */
    AST_APPLY,       /* apply */
    AST_BINARY,      /* binary */
    AST_SECTION,     /* binary, with one side NULL. The span takes in the brackets */
    AST_NEGATE,      /* inner */
    AST_PARENS,      /* inner */
    AST_LAMBDA,      /* lambda */
    AST_IF,          /* branch */
    AST_CASE,        /* match */
    AST_LET,         /* let */
    AST_TUPLE,       /* items: none for (), else at least two */
    AST_LIST,        /* items */
    AST_RANGE,       /* items: the first and the last */
    AST_RECORD,      /* record, with no base */
    AST_UPDATE,      /* record */
    AST_ACCESS,      /* access */
    AST_ACCESSOR,    /* path: `.pos.lat` */
    AST_ANNOTATED,   /* annotated: `e :: Type` */
} AstExprKind;

struct AstExpr {
    AstExprKind kind;
    Span span;
    union {
        AstLiteral literal;
        AstName name;
        AstOperator builtin;
        struct {
            AstExpr *function;
            AstExprList arguments; /* At least one. */
        } apply;
        struct {
            AstExpr *function; /* An AST_OPERATOR, or the AST_VARIABLE or AST_CONSTRUCTOR between backticks. */
            AstExpr *left, *right;
        } binary;
        AstExpr *inner;
        AstClause *lambda;
        struct {
            AstExpr *condition, *then, *otherwise;
        } branch;
        struct {
            AstExpr *subject;
            AstClauseList alternatives; /* At least one. */
        } match;
        struct {
            AstDeclarationList block;
            AstExpr *body;
        } let;
        AstExprList items;
        struct {
            AstExpr *base;
            AstFieldList fields; /* With distinct names. */
        } record;
        struct {
            AstExpr *of;
            AstName field;
        } access;
        AstNameList path;
        struct {
            AstExpr *inner;
            AstScheme scheme;
        } annotated;
    };
    struct CheckedExpr *checked;
};

/* Declarations. A block (of `let` or `where`) holds only signatures, definitions and bindings; a file holds
 * anything but bindings. The parser has gathered adjacent clauses into definitions and paired those with their
 * signatures. Whether a name is declared twice is left to the checker. */

typedef enum {
    AST_IMPORT,     /* name */
    AST_ALIAS,      /* name, parameters, scheme.type */
    AST_DATA,       /* name, parameters, constructors */
    AST_SIGNATURE,  /* name, scheme */
    AST_DEFINITION, /* name, clauses (with equally many patterns; only one clause if none), signature */
    AST_BINDING,    /* pattern, clauses (one, with no patterns): `(a, b) = e` */
    AST_FOREIGN,    /* name, scheme, foreign_symbol */
    AST_RULE,       /* name, parameters, rule */
} AstDeclarationKind;

typedef struct {
    AstName name;
    AstTypeList fields;
} AstConstructor;

typedef VECTOR(AstConstructor) AstConstructorList;

typedef enum { AST_RULE_EXACT, AST_RULE_REORDER, AST_RULE_RESHAPE } AstRuleClass;

typedef struct {
    AstRuleClass rule_class;
    AstNameList ordered; /* The parameters that `when ordered` names. */
    AstExpr *left, *right;
} AstRule;

struct AstDeclaration {
    AstDeclarationKind kind;
    Span span;
    AstName name;
    /* The text of the `-- |` comment just above it (or above its signature), or NULL. Any comment, for a rule. */
    const char *doc;
    AstNameList parameters;
    AstScheme scheme;
    AstConstructorList constructors;
    AstClauseList clauses;
    AstDeclaration *signature; /* Optional. */
    AstPattern *pattern;
    AstName foreign_symbol;
    AstRule rule;
    struct CheckedDeclaration *checked;
};

typedef struct {
    const Source *source;
    AstDeclarationList declarations; /* In the order written. */
    VECTOR(Span) comments;           /* Likewise. */
    bool has_errors;                 /* Then the declarations that were wrong are missing. */
} AstModule;

/* As it is written: "|>". */
const char *ast_operator_text(AstOperator builtin);

bool ast_is_operator(const AstExpr *expr, AstOperator builtin);

/* What is inside any number of parentheses. */
AstExpr *ast_unwrap(AstExpr *expr);

/* The expressions directly inside one, in the order written; NULL after the last. They are in its scope, except that
 * the body of a `let` sees its block too. */
AstExpr *ast_child(const AstExpr *expr, size_t index);

/* The clauses of a lambda or a `case`, which follow its children. Each is a scope of its own. */
AstClauseList ast_clauses(const AstExpr *expr);

/* The string literal that means these bytes. */
const char *ast_quote(Arena *arena, const char *bytes, size_t size);

/* A field's name, in quotes if it needs them. */
const char *ast_field_text(Arena *arena, Symbol name);
