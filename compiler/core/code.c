/* Terms are visited against the order of evaluation, so the first use met of a local is its last. */
#include "compiler/core/code.h"

#include "compiler/core/sequence.h"

#include <assert.h>
#include <string.h>

typedef struct {
    const Local *local;
    bool is_needed; /* By what is evaluated later. */
} Slot;

/* One function, while it is being prepared. */
typedef struct {
    Program *program;
    Arena *arena;
    Table *constants;
    bool is_library;
    VECTOR(Slot) slots;
    size_t frame_size;
} Scope;

static Code *prepare(Scope *scope, const Expr *term, bool is_last);

Constant *code_constant(Arena *arena, Table *constants, const Global *global)
{
    Constant *constant = table_get_pointer(constants, global);
    if (!constant) {
        constant = arena_new(arena, Constant);
        table_put_pointer(arena, constants, global, constant);
    }
    return constant;
}

static Code *code_new(Scope *scope, CodeKind kind, const Expr *term, size_t count)
{
    Code *code = arena_new(scope->arena, Code);
    *code = (Code){.kind = kind, .term = term, .count = count, .is_library = scope->is_library};
    code->parts = arena_array(scope->arena, const Code *, count);
    return code;
}

static Code *read_local(Scope *scope, CodeKind kind, const Expr *term, const Local *local)
{
    Code *code = code_new(scope, kind, term, 0);
    code->slot = scope->slots.count;
    do
        assert(code->slot > 0);
    while (scope->slots.items[--code->slot].local != local);
    code->is_last = !scope->slots.items[code->slot].is_needed;
    scope->slots.items[code->slot].is_needed = true;
    return code;
}

static const Code *release_before(Scope *scope, size_t slot, const Code *rest)
{
    Code *code = code_new(scope, CODE_RELEASE, rest->term, 1);
    code->slot = slot;
    code->parts[0] = rest;
    return code;
}

static void bind(Scope *scope, LocalList locals)
{
    vector_each (local, locals)
        vector_push(scope->arena, &scope->slots, (Slot){.local = *local});
    if (scope->slots.count > scope->frame_size)
        scope->frame_size = scope->slots.count;
}

/* A term in which these locals take the next slots. */
static const Code *prepare_under(Scope *scope, LocalList locals, const Expr *term, bool is_last)
{
    size_t first = scope->slots.count;
    bind(scope, locals);
    const Code *code = prepare(scope, term, is_last);
    for (size_t slot = first; slot < scope->slots.count; slot++)
        if (!scope->slots.items[slot].is_needed)
            code = release_before(scope, slot, code);
    scope->slots.count = first;
    return code;
}

static Code *prepare_function(Scope *scope, CodeKind kind, const Expr *term)
{
    bool is_lambda = kind == CODE_TERM;
    LocalList captures = is_lambda ? term->lambda.captures : expr_free_locals(scope->program, term);
    LocalList parameters = is_lambda ? term->lambda.parameters : (LocalList){0};
    Code *code = code_new(scope, kind, term, captures.count);
    for (size_t i = 0; i < captures.count; i++)
        code->parts[i] = read_local(scope, CODE_PASS, term, captures.items[i]);

    Scope inner = {scope->program, scope->arena, scope->constants, scope->is_library, {0}, 0};
    bind(&inner, captures);
    code->body = prepare_under(&inner, parameters, is_lambda ? term->lambda.body : term, true);
    code->captures = captures;
    code->arity = parameters.count;
    code->frame_size = inner.frame_size;
    return code;
}

/* What is handed to wiring is put off, so that it can be read back as it was written. */
static Code *prepare_operand(Scope *scope, const Expr *term, bool is_for_wiring)
{
    if (!is_for_wiring || term->type->is_wiring || term->type->kind == TYPE_LAZY)
        return prepare(scope, term, false);
    if (term->kind == EXPR_LOCAL)
        return read_local(scope, CODE_PASS, term, term->local);
    return prepare_function(scope, CODE_THUNK, term);
}

static Code *prepare_children(Scope *scope, const Expr *term, bool is_for_wiring)
{
    Code *code = code_new(scope, CODE_TERM, term, expr_child_count(term));
    for (size_t i = code->count; i-- > 0;)
        code->parts[i] = prepare_operand(scope, expr_child(term, i), is_for_wiring);
    return code;
}

static Code *prepare_let(Scope *scope, const Expr *term, bool is_last)
{
    const Local *local = term->let.local;
    Code *code = code_new(scope, CODE_TERM, term, 2);
    code->slot = scope->slots.count;
    code->parts[1] = prepare_under(scope, (LocalList){&local, 1, 1}, term->let.body, is_last);
    Code *value = prepare_operand(scope, term->let.value, term->type->is_wiring);
    value->name = local->name;
    code->parts[0] = value;
    return code;
}

static Slot *copy_slots(Scope *scope)
{
    return arena_copy(scope->arena, scope->slots.items, scope->slots.count * sizeof(Slot));
}

/* Each arm starts by releasing what only the other arms need. */
static void prepare_arms(Scope *scope, const Arm *arms, size_t count, bool is_last, CodeArm *prepared)
{
    const Slot *after = copy_slots(scope);
    Slot **before = arena_array(scope->arena, Slot *, count);
    for (size_t i = 0; i < count; i++) {
        prepared[i] = (CodeArm){arms[i].fields.count, prepare_under(scope, arms[i].fields, arms[i].body, is_last)};
        before[i] = copy_slots(scope);
        for (size_t slot = 0; slot < scope->slots.count; slot++)
            scope->slots.items[slot] = after[slot];
    }
    for (size_t slot = 0; slot < scope->slots.count; slot++) {
        for (size_t i = 0; i < count; i++)
            scope->slots.items[slot].is_needed |= before[i][slot].is_needed;
        for (size_t i = 0; i < count; i++)
            if (scope->slots.items[slot].is_needed && !before[i][slot].is_needed)
                prepared[i].body = release_before(scope, slot, prepared[i].body);
    }
}

static Code *prepare_case(Scope *scope, const Expr *term, bool is_last)
{
    ArmList arms = {0};
    for (size_t i = 0; i < term->match.arms.count; i++)
        vector_push(scope->arena, &arms, term->match.arms.items[i]);
    if (term->match.otherwise)
        vector_push(scope->arena, &arms, (Arm){.body = term->match.otherwise});
    CodeArm *prepared = arena_array(scope->arena, CodeArm, arms.count);
    prepare_arms(scope, arms.items, arms.count, is_last, prepared);

    size_t tag_count = term->match.subject->type->constructors.count;
    CodeArm *by_tag = arena_array(scope->arena, CodeArm, tag_count);
    for (size_t tag = 0, next = 0; tag < tag_count; tag++) {
        bool has_arm = next < term->match.arms.count && term->match.arms.items[next].tag == tag;
        by_tag[tag] = prepared[has_arm ? next++ : arms.count - 1];
    }
    Code *code = code_new(scope, CODE_TERM, term, 1);
    code->slot = scope->slots.count;
    code->arms = by_tag;
    code->parts[0] = prepare(scope, term->match.subject, false);
    return code;
}

static Code *prepare_primitive(Scope *scope, const Expr *term)
{
    Primitive operation = term->primitive.operation;
    if (operation == PRIMITIVE_DELAY) {
        assert(term->primitive.operands.items[0]->kind == EXPR_LAMBDA);
        return prepare_function(scope, CODE_THUNK, term->primitive.operands.items[0]->lambda.body);
    }
    Code *code = prepare_children(scope, term, primitive_info(operation)->form == FORM_WIRING);
    code->kind = operation == PRIMITIVE_FORCE ? CODE_FORCE : CODE_TERM;
    code->items = (int)sequence_items(term->type);
    return code;
}

static Code *prepare(Scope *scope, const Expr *term, bool is_last)
{
    switch (term->kind) {
    case EXPR_LOCAL:
        return read_local(scope, term->type->kind == TYPE_LAZY ? CODE_PASS : CODE_TERM, term, term->local);
    case EXPR_LAMBDA:
        return prepare_function(scope, CODE_TERM, term);
    case EXPR_LET:
        return prepare_let(scope, term, is_last);
    case EXPR_CASE:
        return prepare_case(scope, term, is_last);
    case EXPR_PRIMITIVE:
        return prepare_primitive(scope, term);
    case EXPR_TAG:
        return prepare(scope, term->tag.term, is_last);
    default: {
        Code *code = prepare_children(scope, term, term->kind == EXPR_APPLY && term->type->is_wiring);
        code->is_last = is_last;
        if (term->kind == EXPR_GLOBAL)
            code->constant = code_constant(scope->arena, scope->constants, term->global);
        return code;
    }
    }
}

const Code *code_prepare(Program *program, Table *constants, const Expr *term, bool is_library)
{
    Scope scope = {program, program->context->arena, constants, is_library, {0}, 0};
    return prepare_function(&scope, CODE_THUNK, term);
}
