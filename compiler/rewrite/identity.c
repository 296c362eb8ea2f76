#include "compiler/rewrite/identity.h"

#include <string.h>

#include "compiler/rewrite/terms.h"

static void write_number(Identities *identities, uint64_t number)
{
    vector_push(identities->program->context->arena, &identities->key, number);
}

static void write_address(Identities *identities, const void *address)
{
    write_number(identities, (uintptr_t)address);
}

/* Takes off the key that begins at `start`, and gives what the table has for it. If nothing, it gets `fallback`. */
static const void *finish_key(Identities *identities, Table *table, size_t start, const void *fallback)
{
    const uint64_t *key = identities->key.items + start;
    size_t size = (identities->key.count - start) * sizeof *key;
    identities->key.count = start;
    const void *found = table_get(table, key, size);
    if (!found && fallback)
        table_put(identities->program->context->arena, table, key, size, fallback);
    return found ? found : fallback;
}

/* A bound local goes by how many binders lie between it and its own, and a free one by its address. */
static void write_local(Identities *identities, const Local *local)
{
    for (size_t distance = 0; distance < identities->scope.count; distance++)
        if (identities->scope.items[identities->scope.count - 1 - distance] == local) {
            write_number(identities, distance);
            return;
        }
    write_address(identities, local);
}

static void write_tag(Identities *identities, const Expr *tag)
{
    const Piece *piece = tag->tag.piece ? tag->tag.piece : &(Piece){0};
    write_address(identities, tag->tag.origin);
    write_number(identities, tag->tag.argument);
    write_address(identities, piece->whole && piece->whole->kind == EXPR_GLOBAL ? piece->whole->global : NULL);
    write_number(identities, piece->from);
    write_number(identities, piece->to);
    write_number(identities, piece->count);
    write_address(identities, identity_of_term(identities, tag->tag.term));
}

/* What a node holds besides its children. */
static void write_label(Identities *identities, const Expr *term)
{
    uint64_t bits;
    switch (term->kind) {
    case EXPR_INT:
    case EXPR_FLOAT:
        memcpy(&bits, &term->integer, sizeof bits);
        write_number(identities, bits);
        break;
    case EXPR_TEXT:
        write_number(identities, term->text.size);
        for (size_t i = 0; i < term->text.size; i++)
            write_number(identities, (unsigned char)term->text.bytes[i]);
        break;
    case EXPR_LOCAL:
        write_local(identities, term->local);
        break;
    case EXPR_GLOBAL:
        write_address(identities, term->global);
        break;
    case EXPR_CONSTRUCT:
        write_number(identities, term->construct.tag);
        break;
    case EXPR_FIELD:
        write_number(identities, term->field.index);
        break;
    case EXPR_CASE:
        write_number(identities, term->match.arms.count);
        vector_each (arm, term->match.arms)
            write_number(identities, arm->tag);
        break;
    case EXPR_PRIMITIVE:
        write_number(identities, term->primitive.operation);
        write_number(identities, (uintptr_t)term->primitive.name);
        break;
    case EXPR_TAG:
        write_tag(identities, term);
        break;
    default:
        break;
    }
}

static void write_term(Identities *identities, const Expr *term)
{
    size_t children = term->kind == EXPR_TAG ? 0 : expr_child_count(term), depth = identities->scope.count;
    write_number(identities, term->kind | (uint64_t)children << 8);
    write_address(identities, term->type);
    write_label(identities, term);
    for (size_t i = 0; i < children; i++) {
        LocalList binders = expr_binders(term, i);
        vector_each (local, binders)
            vector_push(identities->program->context->arena, &identities->scope, *local);
        write_term(identities, expr_child(term, i));
        identities->scope.count = depth;
    }
}

const Expr *identity_of_term(Identities *identities, const Expr *term)
{
    const Expr *first = table_get_pointer(&identities->term_of_address, term);
    if (!first) {
        size_t start = identities->key.count;
        write_term(identities, term);
        first = finish_key(identities, &identities->term_of_key, start, term);
        table_put_pointer(identities->program->context->arena, &identities->term_of_address, term, first);
    }
    return first;
}

static const Operator *find_operator(Identities *identities, const Operator *op, const Operator *fallback)
{
    size_t start = identities->key.count;
    write_number(identities, op->kind);
    write_address(identities, op->type->canonical);
    write_address(identities, op->endpoint);
    write_address(identities, op->inner);
    write_number(identities, op->arguments.count);
    /* The tags on an operator's functions say where it came from, whether or not it has kept an origin. */
    bool has_function = op->arguments.count && op->arguments.items[0]->type->kind == TYPE_FUNCTION;
    write_address(identities, has_function ? NULL : op->origin);
    vector_each (argument, op->arguments)
        write_address(identities, identity_of_term(identities, *argument));
    vector_each (input, op->inputs)
        write_address(identities, *input);
    return finish_key(identities, &identities->operator_of_key, start, fallback);
}

static const Operator *admit(Identities *identities, const Operator *op)
{
    table_put_pointer(identities->program->context->arena, &identities->operator_of_address, op, op);
    return find_operator(identities, op, op);
}

const Operator *identity_of_operator(Identities *identities, Operator op)
{
    const Operator *found = find_operator(identities, &op, NULL);
    return found ? found : admit(identities, operator_make(identities->program, op));
}

void identity_admit(Identities *identities, const Graph *graph)
{
    vector_each (vertex, graph->vertices)
        admit(identities, vertex->op);
}

bool identity_is_known(const Identities *identities, const Operator *op)
{
    return table_get_pointer(&identities->operator_of_address, op) != NULL;
}
