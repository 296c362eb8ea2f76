/* Normalisation by evaluation: a term is run on symbolic values, and only what cannot be reduced further is hashed.
 * Tuples, records and closures stay structured, so taking a field or calling a function leaves no trace in the hash.
 *
 * A hash must depend only on what the term computes. It may never depend on an address, on the id of a local or a type,
 * or on the order in which terms were signed. */
#include "compiler/graph/signature.h"

#include <assert.h>

#include <string.h>

#include "runtime/core/text.h"

/* Past these, a function is hashed as it stands instead of being unfolded; and a chain of definitions is cut off. */
enum { SIGNER_FUEL = 1000, DEEPEST_DEFINITION = 500 };

/* The library's functions that only pass values around. */
#define PLUMBING "id const flip compose fst snd curry uncurry "

typedef struct Scope {
    const Local *local;
    const Symbolic *value;
    const struct Scope *outer;
} Scope;

struct Symbolic {
    Signature signature;
    bool is_signed; /* A closure's signature is worked out when it is first wanted. */
    bool is_library;
    VECTOR(const Symbolic *) fields; /* Of a tuple or a record that is known, */
    const Symbol *names;             /* and their names. */
    const Expr *lambda;              /* Of a closure, which has been given so many arguments. */
    size_t given;
    const Scope *scope;
};

static const Symbolic *evaluate(Signer *signer, const Expr *term, const Scope *scope);

static Symbolic *make(Signer *signer, Symbolic value)
{
    return arena_copy(signer->program->context->arena, &value, sizeof value);
}

static Signature named(const char *name)
{
    uint64_t hash = hash_bytes(0, name, strlen(name));
    return (Signature){hash, hash, 0};
}

static Signature numbered(const char *name, uint64_t number)
{
    uint64_t hash = hash_number(named(name).hash, number);
    return (Signature){hash, hash, 0};
}

static Signature join(Signature first, Signature second)
{
    return (Signature){hash_number(first.hash, second.hash), hash_number(first.form, second.form),
                       first.reads | second.reads};
}

/* The top bit is left for SIO_READS_BLANK. */
static uint64_t read_bits(uint64_t hash)
{
    return UINT64_C(1) << hash % 63 | UINT64_C(1) << hash / 63 % 63;
}

const Symbolic *symbolic_opaque(Signer *signer, Signature signature)
{
    return make(signer, (Symbolic){signature, .is_signed = true});
}

const Symbolic *symbolic_input(Signer *signer, const char *name)
{
    Signature signature = named(name);
    signature.reads = read_bits(signature.hash);
    return symbolic_opaque(signer, signature);
}

static const Scope *bind(Signer *signer, const Scope *outer, const Local *local, const Symbolic *value)
{
    return arena_copy(signer->program->context->arena, &(Scope){local, value, outer}, sizeof(Scope));
}

static const Symbolic *new_variable(Signer *signer)
{
    return symbolic_opaque(signer, numbered("variable", signer->variables++));
}

Signature symbolic_signature(Signer *signer, const Symbolic *value)
{
    if (value->is_signed)
        return value->signature;
    assert(value->lambda); /* Anything else is signed when it is made. */
    size_t variables = signer->variables;
    const Scope *scope = value->scope;
    LocalList parameters = value->lambda->lambda.parameters;
    for (size_t i = value->given; i < parameters.count; i++)
        scope = bind(signer, scope, parameters.items[i], new_variable(signer));
    Signature body = symbolic_signature(signer, evaluate(signer, value->lambda->lambda.body, scope));
    signer->variables = variables;
    ((Symbolic *)value)->is_signed = true;
    return ((Symbolic *)value)->signature = join(named("lambda"), body);
}

static const Symbolic *apply(Signer *signer, const Symbolic *function, const Symbolic *argument, const Type *type)
{
    if (function->lambda && signer->fuel > 0) {
        signer->fuel--;
        LocalList parameters = function->lambda->lambda.parameters;
        const Scope *scope = bind(signer, function->scope, parameters.items[function->given], argument);
        if (function->given + 1 == parameters.count)
            return evaluate(signer, function->lambda->lambda.body, scope);
        return make(signer, (Symbolic){.lambda = function->lambda, .given = function->given + 1, .scope = scope});
    }
    Signature own = symbolic_signature(signer, function), given = symbolic_signature(signer, argument);
    Signature result = join(own, given);
    if (function->is_library && type->kind == TYPE_LIST && given.reads)
        result.reads |= read_bits(own.form);
    return make(signer, (Symbolic){result, .is_signed = true, .is_library = function->is_library});
}

static Signature part_name(const Symbol *names, size_t index)
{
    return names ? named(names[index]) : numbered("part", index);
}

static const Symbolic *finish_structure(Signer *signer, Symbolic value)
{
    value.signature = named("structure");
    value.is_signed = true;
    for (size_t i = 0; i < value.fields.count; i++)
        value.signature =
            join(join(value.signature, part_name(value.names, i)), symbolic_signature(signer, value.fields.items[i]));
    return make(signer, value);
}

const Symbolic *symbolic_pair(Signer *signer, const Symbolic *first, const Symbolic *second)
{
    Symbolic pair = {0};
    vector_push(signer->program->context->arena, &pair.fields, first);
    vector_push(signer->program->context->arena, &pair.fields, second);
    return finish_structure(signer, pair);
}

const Symbolic *symbolic_field(Signer *signer, const Symbolic *value, const Type *type, size_t index)
{
    if (value->fields.count == type->parts.count)
        return value->fields.items[index];
    Signature name = part_name(type->field_names, index);
    name.reads = type->field_names ? read_bits(name.hash) : 0;
    return symbolic_opaque(signer, join(symbolic_signature(signer, value), name));
}

const Symbolic *symbolic_fill(Signer *signer, const Symbolic *value, uint64_t reads)
{
    Symbolic filled = {.names = value->names};
    vector_each (field, value->fields)
        vector_push(signer->program->context->arena, &filled.fields, symbolic_fill(signer, *field, reads));
    if (filled.fields.count > 0)
        return finish_structure(signer, filled);
    Signature signature = symbolic_signature(signer, value);
    return signature.reads ? value : symbolic_opaque(signer, (Signature){signature.hash, signature.form, reads});
}

/* Inside a recursive group, a definition's value depends on which member was entered first. So only the value of that
 * first member is cached. */
static const Symbolic *evaluate_recursive(Signer *signer, Global *global)
{
    Arena *arena = signer->program->context->arena;
    table_put_pointer(arena, &signer->cycle, global,
                      symbolic_opaque(signer, numbered("recursion", signer->cycle.count)));
    signer->recursions++;
    Signature body = symbolic_signature(signer, evaluate(signer, global_body(signer->program, global), NULL));
    if (--signer->recursions == 0)
        signer->cycle = (Table){0};
    return symbolic_opaque(signer, body);
}

static const Symbolic *evaluate_global(Signer *signer, Global *global)
{
    Arena *arena = signer->program->context->arena;
    bool is_in_cycle = global->is_recursive && signer->recursions > 0;
    const Symbolic *value = table_get_pointer(is_in_cycle ? &signer->cycle : &signer->globals, global);
    if (value)
        return value;
    if (global->is_library &&
        !(strcmp(global->module, "Basics") == 0 && sio_text_among(sio_text_of(global->name), PLUMBING) >= 0))
        return make(signer, (Symbolic){join(named(global->module), named(global->name)), true, .is_library = true});
    if (signer->depth == DEEPEST_DEFINITION)
        return symbolic_opaque(signer, named("definition"));
    size_t variables = signer->variables;
    signer->variables = 0;
    signer->depth++;
    value = global->is_recursive ? evaluate_recursive(signer, global)
                                 : evaluate(signer, global_body(signer->program, global), NULL);
    signer->depth--;
    signer->variables = variables;
    if (!is_in_cycle)
        table_put_pointer(arena, &signer->globals, global, value);
    return value;
}

static const Symbolic *evaluate_structure(Signer *signer, const Expr *term, const Scope *scope)
{
    Symbolic value = {.names = term->type->field_names};
    vector_each (field, term->construct.fields)
        vector_push(signer->program->context->arena, &value.fields, evaluate(signer, *field, scope));
    return finish_structure(signer, value);
}

/* A constructor's fields are made from what its value is made from. */
static const Symbolic *evaluate_case(Signer *signer, const Expr *term, const Scope *scope)
{
    Signature subject = symbolic_signature(signer, evaluate(signer, term->match.subject, scope)), whole = subject;
    vector_each (arm, term->match.arms) {
        Signature constructor = named(term->match.subject->type->constructors.items[arm->tag].name);
        const Scope *inner = scope;
        for (size_t i = 0; i < arm->fields.count; i++)
            inner = bind(signer, inner, arm->fields.items[i],
                         symbolic_opaque(signer, join(join(subject, constructor), numbered("part", i))));
        whole = join(join(whole, constructor), symbolic_signature(signer, evaluate(signer, arm->body, inner)));
    }
    if (term->match.otherwise)
        whole = join(whole, symbolic_signature(signer, evaluate(signer, term->match.otherwise, scope)));
    return symbolic_opaque(signer, whole);
}

static const Symbolic *evaluate_parts(Signer *signer, Signature whole, const Expr *term, const Scope *scope)
{
    for (size_t i = 0; i < expr_child_count(term); i++)
        whole = join(whole, symbolic_signature(signer, evaluate(signer, expr_child(term, i), scope)));
    return symbolic_opaque(signer, whole);
}

static const Symbolic *evaluate_call(Signer *signer, const Expr *term, const Scope *scope)
{
    const Symbolic *value = evaluate(signer, term->apply.function, scope);
    vector_each (argument, term->apply.arguments)
        value = apply(signer, value, evaluate(signer, *argument, scope), (*argument)->type);
    return value;
}

static const Symbolic *evaluate(Signer *signer, const Expr *term, const Scope *scope)
{
    switch (term->kind) {
    case EXPR_INT:
    case EXPR_FLOAT:
        return symbolic_opaque(signer,
                               (Signature){numbered("number", (uint64_t)term->integer).hash, named("number").hash, 0});
    case EXPR_TEXT:
        return symbolic_opaque(signer, numbered("text", hash_bytes(0, term->text.bytes, term->text.size)));
    case EXPR_LOCAL:
        while (scope && scope->local != term->local)
            scope = scope->outer;
        return scope ? scope->value : symbolic_opaque(signer, named("free"));
    case EXPR_GLOBAL:
        return evaluate_global(signer, term->global);
    case EXPR_LAMBDA:
        return make(signer, (Symbolic){.lambda = term, .scope = scope});
    case EXPR_APPLY:
        return evaluate_call(signer, term, scope);
    case EXPR_LET:
        return evaluate(signer, term->let.body,
                        bind(signer, scope, term->let.local, evaluate(signer, term->let.value, scope)));
    case EXPR_CONSTRUCT:
        if (term->type->kind != TYPE_DATA)
            return evaluate_structure(signer, term, scope);
        return evaluate_parts(signer, named(term->type->constructors.items[term->construct.tag].name), term, scope);
    case EXPR_FIELD:
        return symbolic_field(signer, evaluate(signer, term->field.of, scope), term->field.of->type, term->field.index);
    case EXPR_CASE:
        return evaluate_case(signer, term, scope);
    case EXPR_LIST:
        return evaluate_parts(signer, named("list"), term, scope);
    case EXPR_PRIMITIVE:
        return evaluate_parts(signer, named(expr_primitive_name(term)), term, scope);
    case EXPR_TAG:
        return evaluate(signer, term->tag.term, scope);
    }
    return NULL;
}

const Symbolic *symbolic_call(Signer *signer, const Expr *function, const Symbolic *first, const Symbolic *second)
{
    signer->fuel = SIGNER_FUEL;
    const Type *type = function->type;
    const Symbolic *value = apply(signer, evaluate(signer, function, NULL), first, type->parts.items[0]);
    return second ? apply(signer, value, second, type->parts.items[1]->parts.items[0]) : value;
}

/* A function is given all its arguments, so that `(+)` is the same as `\a b -> a + b`. */
Signature term_signature(Signer *signer, const Expr *term)
{
    signer->fuel = SIGNER_FUEL;
    const Symbolic *value = evaluate(signer, term, NULL);
    for (const Type *type = term->type; type->kind == TYPE_FUNCTION; type = type->parts.items[1])
        value = apply(signer, value, new_variable(signer), type->parts.items[0]);
    Signature signature = symbolic_signature(signer, value);
    signer->variables = 0;
    return signature;
}
