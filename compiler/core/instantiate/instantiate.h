/* The inside of program.h: how a checked definition becomes a core term. The context's arena owns everything.
 *
 * A body goes through three steps. Translation (terms.c, calls.c, match.c, blocks.c) makes a term in which some lets
 * are only promises, noted as such. Sinking (let_sinking.c) moves each promise to the paths that use it. Lifting
 * (lift.c) makes globals of local recursive functions. */
#pragma once

#include "compiler/core/program.h"
#include "compiler/types/checked.h"

typedef struct Instantiator {
    Program *program;
    Arena *arena;
    const CheckedProgram *checked;
    const Type *bool_type;
    Table instances;          /* From a definition and its type arguments to what was made of them. */
    VECTOR(Global *) pending; /* Their bodies may not have been made yet. */
    VECTOR(Type *) unsettled; /* Made while a data type was incomplete, so their flags may be too. */
    size_t open_data_count;
    VECTOR(struct LetNote *) notes; /* By the id of the let's local. */
    struct Region *spare_regions;
    Table finite;    /* From a global to whether it surely ends. */
    size_t work;     /* Expressions translated for the present request. */
    bool has_failed; /* An error was reported, and terms are from now on of no use. */
} Instantiator;

/* One copy of a polymorphic definition or rule. In it, each piece of syntax is translated at most once. */
typedef struct Scope {
    Instantiator *instantiator;
    Program *program;
    Arena *arena;
    struct Scope *parent;
    const Definition *definition;
    Table types;  /* From a CheckedType. */
    Table locals; /* From a Binding of a pattern to its PatternVariable, or from a Definition to its copies. */
} Scope;

typedef struct {
    const Local *local;
    bool is_used;
} PatternVariable;

/* concrete.c */

Scope *scope_create(Instantiator *instantiator, Scope *parent, const Definition *definition, TypeList arguments);
const Type *concrete_type(Scope *scope, const CheckedType *type);
TypeList concrete_types(Scope *scope, CheckedTypeList types);

/* The TYPE_VARIABLEs that stand for a rule's own. */
TypeList general_types(Instantiator *instantiator, const Definition *rule);

/* The type arguments with which a definition's first parameters have these types. */
TypeList infer_arguments(Instantiator *instantiator, const Definition *definition, TypeList parameter_types);
bool meets_constraints(Scope *scope, const CheckedType *variable);

/* Reports the first error only; NULL after that. */
Diagnostic *instantiation_fails(Instantiator *instantiator, Span span, const char *message);

/* What a table holds for an owner at some types. The caller fills the slot if it is NULL. */
void **instance_slot(Arena *arena, Table *table, const void *owner, TypeList types);

/* program.c */

Global *instance_of(Instantiator *instantiator, const Definition *definition, TypeList arguments);
Global *library_instance(Instantiator *instantiator, const char *module, const char *name, TypeList parameter_types);

/* terms.c */

/* Counts one piece of syntax against the limit. False once instantiation has failed. */
bool spend_work(Scope *scope);

const Expr *translate(Scope *scope, const AstExpr *expr);
const Expr *translate_literal(Scope *scope, Span span, const AstLiteral *literal, const Type *type);
const Expr *translate_definition(Scope *scope, const Definition *definition);
const Local *fresh_local(Scope *scope, const char *name, const Type *type);

/* A term that may be used twice at no cost. If it had to be named, the let is added to `lets`, for wrap_lets(). */
typedef struct {
    const Local *local;
    const Expr *value;
} Let;

typedef VECTOR(Let) LetList;

const Expr *share(Scope *scope, LetList *lets, const char *name, const Expr *term);
const Expr *wrap_lets(Scope *scope, LetList lets, const Expr *body);

/* calls.c: a name, an operator, a section or an accessor, with any arguments. */

const Expr *translate_call(Scope *scope, const AstExpr *expr);

/* A library's `foreign` declaration as a function. */
const Expr *translate_primitive(Scope *scope, const Definition *definition);

/* match.c */

const Expr *translate_clauses(Scope *scope, Span span, AstClauseList clauses, const Type *type);
const Expr *translate_case(Scope *scope, const AstExpr *expr);

/* The parts of a value to which a pattern that always matches gives those names. */
ExprList project(Scope *scope, const Expr *whole, const AstPattern *pattern, BindingList names);

/* blocks.c */

PatternVariable *bind_variable(Scope *scope, const Binding *binding, const Local *local);
const Expr *use_local(Scope *scope, const AstExpr *use);

/* Between the two, the block's names may be used. Only those that were become lets around the body. */
void block_open(Scope *scope, AstDeclarationList block);
const Expr *block_close(Scope *scope, AstDeclarationList block, const Expr *body);
