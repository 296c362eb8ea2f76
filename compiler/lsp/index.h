/* Everything in one checked file that a cursor can be on, with what it means. The analysis's context owns it. */
#pragma once

#include "compiler/lsp/workspace.h"

typedef enum {
    MENTION_VALUE, /* A variable, a definition or a constructor. */
    MENTION_TYPE,
    MENTION_TYPE_VARIABLE,
    MENTION_FIELD,
    MENTION_MODULE, /* After `import`. */
    MENTION_RULE,
    MENTION_TERM, /* A literal or an operator: it has a type, but no name. */
} MentionKind;

/* The local names in sight, the innermost first. */
typedef struct Locals {
    const Binding *binding;
    const struct Locals *outer;
} Locals;

/* After an error, any of the pointers may be NULL. */
typedef struct {
    MentionKind kind;
    AstName name;
    Span target;    /* Where it is declared. None for a field, since records are structural. */
    bool declares;  /* It is that place, or the name of a later clause or of the signature. */
    bool is_punned; /* In `{ temp }`, which mentions both a field and a value. */
    const Locals *locals;
    const CheckedType *type; /* Of a value or term here; for a field, of its record. */
    union {
        const Binding *binding;
        const TypeDefinition *definition;
        const AstType *written; /* A field's type, in a written record type. */
        const AstDeclaration *rule;
    };
    const AstExpr *expr; /* If it is a value in an expression. */
} Mention;

typedef VECTOR(const Mention *) MentionList;

typedef struct {
    Analysis analysis;
    VECTOR(Mention) mentions;      /* In an order that renaming does not change. */
    VECTOR(const AstExpr *) calls; /* Each AST_APPLY, before those inside it. */
} Index;

const Index *index_module(Analysis analysis);

/* NULL if there is none. Between two that touch, a name wins; of a pun, the value. */
const Mention *index_find(const Index *index, uint32_t offset);

/* The type of the record whose field is mentioned, or NULL. A function that takes any record is asked what it is
 * given. */
const CheckedType *index_record(const Index *index, const Mention *field);

typedef struct {
    const CheckedType *type;
    Span span; /* Where the record's type got it. */
} RecordField;

/* Of a record, or a variable that stands for one. Zeroed if that is NULL, or has no such field. */
RecordField record_field(const CheckedType *record, Symbol name);

/* Its `target`; or for a field, where its record's type got it, if that is known, and else its own place. */
Span index_target(const Index *index, const Mention *mention);

/* Whether they are of one thing. They may come from different analyses in one context. */
bool mentions_agree(const Mention *a, const Mention *b);

/* Without the module of a qualified name. */
Span mention_span(const Mention *mention);
