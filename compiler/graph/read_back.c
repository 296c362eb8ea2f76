/* A captured value is a thunk or a closure of the evaluator. Its term is rebuilt by substituting, for each free local,
 * the term of the value that the local holds.
 *
 * Two things must hold of the result. It has no part of a wiring type, since a node cannot run that. And no costly
 * computation is duplicated or moved into a function that runs for each event, so such a term becomes a named
 * constant. */
#include "compiler/graph/read_back.h"

#include "compiler/core/code.h"
#include "compiler/core/precompile/precompile.h"
#include "compiler/core/sequence.h"
#include "compiler/graph/outside.h"

#include <string.h>

/* The most nodes of data, and of a function, that are copied to each use; and the most work spent on finding out
 * whether a captured term has a small value. */
enum { DATA_SIZE_LIMIT = 32, FUNCTION_SIZE_LIMIT = 200, ATTEMPT_FUEL = 2000, ATTEMPT_ROOM = 1 << 20 };

static const Expr *read_captured(Reader *reader, const Type *type, Value value, Span site);
static const Expr *quote(Reader *reader, const Type *type, Value value, Span site);

static bool is_thunk(Value value)
{
    return value.cell && value.cell->kind == CELL_THUNK;
}

static bool is_primitive(const Expr *term, Primitive operation)
{
    return term->kind == EXPR_PRIMITIVE && term->primitive.operation == operation;
}

static bool is_atom(const Expr *term)
{
    return term->kind == EXPR_INT || term->kind == EXPR_FLOAT || term->kind == EXPR_TEXT || term->kind == EXPR_GLOBAL;
}

/* Whether it only picks out a value that was made elsewhere, so that how it was written says little. */
static bool is_projection(const Expr *term)
{
    return term->kind == EXPR_FIELD || is_primitive(term, PRIMITIVE_ITEM);
}

static const Expr *name_term(Reader *reader, Symbol name, const Expr *term)
{
    Program *program = reader->evaluator->program;
    Global *global = program_constant(program, name ? name : symbol(program->context, "captured"), term);
    return expr_global(program, term->span, global);
}

/* A term that is already a value, made fit to be used many times. */
static const Expr *share(Reader *reader, Symbol name, const Expr *term)
{
    uint32_t limit = term->type->kind == TYPE_FUNCTION ? FUNCTION_SIZE_LIMIT : DATA_SIZE_LIMIT;
    bool is_small = term->size <= (term->kind == EXPR_LIST ? 1 : limit);
    return is_small || reader->is_verbatim ? term : name_term(reader, name, term);
}

/* Turns `force (delay (\() -> e))` into e. */
static const Expr *remove_delays(void *program, const Expr *term)
{
    if (is_primitive(term, PRIMITIVE_FORCE) && is_primitive(term->primitive.operands.items[0], PRIMITIVE_DELAY))
        return term->primitive.operands.items[0]->primitive.operands.items[0]->lambda.body;
    return expr_map(program, term, remove_delays, program);
}

static const Expr *substitute(Reader *reader, const Expr *term, LocalList locals, const Value *values)
{
    Program *program = reader->evaluator->program;
    ExprList terms = {0};
    bool has_lazy = false;
    for (size_t i = 0; i < locals.count; i++) {
        const Type *type = locals.items[i]->type;
        vector_push(program->context->arena, &terms, read_captured(reader, type, values[i], term->span));
        has_lazy |= type->kind == TYPE_LAZY;
    }
    if (locals.count > 0)
        term = expr_substitute(program, term, locals, terms);
    return has_lazy ? remove_delays(program, term) : term;
}

/* The term of a thunk or closure. */
static const Expr *as_written(Reader *reader, const Cell *cell)
{
    evaluator_step(reader->evaluator);
    return substitute(reader, cell->code->term, cell->code->captures, cell->items);
}

/* A function that was given streams cannot be called on a node, so its body takes the place of the call. */
static const Expr *inline_application(Reader *reader, const Cell *application)
{
    const Expr *lambda = as_written(reader, application->items[0].cell);
    LocalList given = lambda->lambda.parameters, rest = given;
    given.count = given.capacity = application->high - 1;
    rest.items += given.count;
    rest.count = rest.capacity = rest.count - given.count;
    const Expr *shorter = expr_lambda(reader->evaluator->program, lambda->span, rest, lambda->lambda.body);
    return substitute(reader, shorter, given, application->items + 1);
}

static const Expr *quote_function(Reader *reader, Value function, Span site)
{
    const Cell *cell = function.cell;
    if (function.mention)
        return function.mention->term;
    if (cell->kind == CELL_CLOSURE)
        return as_written(reader, cell);
    const Expr *lambda = cell->items[0].cell->code->term;
    if (lambda->type->is_wiring)
        return inline_application(reader, cell);
    Program *program = reader->evaluator->program;
    ExprList arguments = {0};
    for (size_t i = 1; i < cell->high; i++)
        vector_push(program->context->arena, &arguments,
                    read_captured(reader, lambda->lambda.parameters.items[i - 1]->type, cell->items[i], site));
    return expr_apply(program, site, quote_function(reader, cell->items[0], site), arguments);
}

/* A name that only this evaluator knows. What uses it is evaluated away before the term leaves this module. */
static const Expr *quote_wiring(Reader *reader, const Type *type, Value value, Span site)
{
    Evaluator *evaluator = reader->evaluator;
    if (reader->is_verbatim)
        heap_fail(&evaluator->heap, FAILURE_UNKNOWN);
    Global *global = arena_new(evaluator->heap.arena, Global);
    *global = (Global){.name = symbol(evaluator->program->context, "wiring"), .span = site, .type = type};
    *code_constant(evaluator->heap.arena, &evaluator->constants, global) = (Constant){value_retain(value), true};
    return expr_global(evaluator->program, site, global);
}

static Expr quote_data(Reader *reader, const Type *type, Value value, Span site)
{
    Arena *arena = reader->evaluator->heap.arena;
    ExprList parts = {0};
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_TIME:
        return (Expr){.kind = EXPR_INT, .integer = value.integer};
    case TYPE_FLOAT:
        return (Expr){.kind = EXPR_FLOAT, .real = value.real};
    case TYPE_STRING:
    case TYPE_BYTES:
        return (Expr){.kind = EXPR_TEXT,
                      .text = {arena_string(arena, sequence_bytes(value), value.length), value.length}};
    case TYPE_LIST:
        for (size_t i = 0; i < value.length; i++)
            vector_push(arena, &parts, quote(reader, type->parts.items[0], sequence_item(value, i), site));
        return (Expr){.kind = EXPR_LIST, .items = parts};
    default:
        for (TypeList fields = value_field_types(type, value); parts.count < fields.count;)
            vector_push(arena, &parts, quote(reader, fields.items[parts.count], value_field(value, parts.count), site));
        return (Expr){.kind = EXPR_CONSTRUCT, .construct = {value.tag, parts}};
    }
}

/* A value that is no thunk. */
static const Expr *quote(Reader *reader, const Type *type, Value value, Span site)
{
    evaluator_step(reader->evaluator);
    if (type->is_wiring)
        return quote_wiring(reader, type, value, site);
    if (type->kind == TYPE_FUNCTION)
        return quote_function(reader, value, site);
    Expr term = quote_data(reader, type, value, site);
    term.type = type;
    term.span = site;
    return expr_make(reader->evaluator->program, term);
}

typedef struct {
    Reader *reader;
    Value thunk;
    const Expr *term;
} Attempt;

static void force_and_quote(void *data)
{
    Attempt *attempt = data;
    const Expr *written = attempt->thunk.cell->code->term;
    Value value = evaluate_force(attempt->reader->evaluator, attempt->thunk);
    attempt->term = quote(attempt->reader, written->type, value, written->span);
}

/* The thunk's value as a term, or NULL if that takes more than a little work. */
static const Expr *quote_if_quick(Reader *reader, Value thunk)
{
    Evaluator *evaluator = reader->evaluator;
    uint64_t fuel_kept = evaluator->fuel > ATTEMPT_FUEL ? evaluator->fuel - ATTEMPT_FUEL : 0;
    size_t room_kept = evaluator->heap.room > ATTEMPT_ROOM ? evaluator->heap.room - ATTEMPT_ROOM : 0;
    const Span *site = evaluator->site;
    evaluator->fuel -= fuel_kept;
    evaluator->heap.room -= room_kept;
    Attempt attempt = {reader, thunk, NULL};
    Reach reach = evaluator->reach;
    evaluator->reach = NULL; /* Parameters must stay open, so this evaluation may not read them. */
    Failure failure = evaluator_try(evaluator, force_and_quote, &attempt);
    evaluator->reach = reach;
    evaluator->fuel += fuel_kept;
    evaluator->heap.room += room_kept;
    evaluator->site = site;
    if (failure == FAILURE_REPORTED)
        heap_fail(&evaluator->heap, failure);
    return attempt.term;
}

static const Expr *read_thunk(Reader *reader, Value thunk)
{
    const Code *code = thunk.cell->code;
    if (reader->is_verbatim || is_atom(code->term) || code->term->kind == EXPR_LAMBDA)
        return share(reader, code->name, as_written(reader, thunk.cell));
    const Expr *value = quote_if_quick(reader, thunk);
    return value ? share(reader, code->name, value) : name_term(reader, code->name, as_written(reader, thunk.cell));
}

static const Expr *delay(Program *program, const Type *type, const Expr *term)
{
    const Local *unit = local_new(program, symbol(program->context, "_"), type_tuple(program, (TypeList){0}));
    LocalList parameters = {0};
    vector_push(program->context->arena, &parameters, unit);
    const Expr *lambda = expr_lambda(program, term->span, parameters, term);
    return expr_primitive(program, term->span, type, PRIMITIVE_DELAY, EXPRS(program, lambda));
}

/* A term that is cheap to repeat. */
static const Expr *read_captured(Reader *reader, const Type *type, Value value, Span site)
{
    if (!is_thunk(value))
        return share(reader, NULL, quote(reader, type, value, site));
    if (reader->is_verbatim && type->kind != TYPE_LAZY)
        return as_written(reader, value.cell);
    const Expr *term = table_get_pointer(&reader->captured, value.cell);
    if (!term) {
        term = read_thunk(reader, value);
        table_put_pointer(reader->evaluator->heap.arena, &reader->captured, value_retain(value).cell, term);
    }
    return type->kind == TYPE_LAZY ? delay(reader->evaluator->program, type, term) : term;
}

static bool uses_wiring(const Expr *term)
{
    for (size_t i = 0; i < expr_child_count(term); i++)
        if (expr_child(term, i)->type->is_wiring)
            return true;
    return false;
}

/* The term inside those of the enclosing lets that it needs. */
static const Expr *with_lets(Reader *reader, const Expr *term)
{
    Program *program = reader->evaluator->program;
    for (size_t i = reader->lets.count; i-- > 0;) {
        const Expr *let = reader->lets.items[i];
        if (locals_contain(expr_free_locals(program, term), let->let.local))
            term = expr_let(program, let->let.local, let->let.value, term);
    }
    return term;
}

/* Makes a zone or a pattern a literal, and checks it. */
static const Expr *fix_spelling(Reader *reader, const Expr *term)
{
    Evaluator *evaluator = reader->evaluator;
    Program *program = evaluator->program;
    Primitive kind = term->primitive.operation;
    const Expr *written = with_lets(reader, term->primitive.operands.items[0]);
    if (expr_free_locals(program, written).count > 0) {
        precompile_report_unknown(program, kind, term->span);
        heap_fail(&evaluator->heap, FAILURE_REPORTED);
    }
    Value spelling = evaluate(evaluator, written);
    if (precompile(program, kind, sequence_for_runtime(spelling), term->span).length == 0)
        heap_fail(&evaluator->heap, FAILURE_REPORTED);
    return expr_primitive(program, term->span, term->type, kind,
                          EXPRS(program, quote(reader, written->type, spelling, term->span)));
}

static const Expr *clear_wiring(void *data, const Expr *term);

static const Expr *clear_parts(Reader *reader, const Expr *term)
{
    size_t outer_count = reader->lets.count;
    if (term->kind == EXPR_LET)
        vector_push(reader->evaluator->heap.arena, &reader->lets, term);
    term = expr_map(reader->evaluator->program, term, clear_wiring, reader);
    reader->lets.count = outer_count;
    return term;
}

/* Evaluates each part that looks at streams, such as `length sensors`, since no node could. */
static const Expr *clear_wiring(void *data, const Expr *term)
{
    Reader *reader = data;
    Evaluator *evaluator = reader->evaluator;
    evaluator_step(evaluator);
    if (term->kind == EXPR_GLOBAL && !term->global->is_library && !table_get_pointer(&reader->globals, term->global)) {
        table_put_pointer(evaluator->heap.arena, &reader->globals, term->global, term);
        vector_push(evaluator->heap.arena, &reader->waiting, term->global);
    }
    if (is_primitive(term, PRIMITIVE_PARAMETER) || is_primitive(term, PRIMITIVE_TABLE))
        term = outside_note(evaluator, term);
    if (term->kind == EXPR_PRIMITIVE && primitive_has(term->primitive.operation, IS_PRECOMPILED))
        return fix_spelling(reader, term);
    if (!uses_wiring(term))
        return clear_parts(reader, term);
    if (expr_free_locals(evaluator->program, term).count == 0)
        return clear_wiring(reader,
                            share(reader, NULL, quote(reader, term->type, evaluate(evaluator, term), term->span)));
    Context *context = evaluator->program->context;
    Diagnostic *error = report_error(context, term->span, "this works on streams while events flow");
    report_hint(context, error, "streams are wired up while compiling, so work out what you need of them beforehand");
    heap_fail(&evaluator->heap, FAILURE_REPORTED);
}

const Expr *read_back(Reader *reader, const Type *type, Value value, Span site)
{
    const Expr *term;
    if (!is_thunk(value))
        term = quote(reader, type, value, site);
    else if (is_projection(value.cell->code->term))
        term = read_captured(reader, type, value, site);
    else
        term = as_written(reader, value.cell);
    if (reader->is_verbatim)
        return term;
    reader->lets.count = 0; /* An earlier failure may have left some. */
    term = clear_wiring(reader, term);
    while (reader->waiting.count > 0) {
        Global *global = reader->waiting.items[--reader->waiting.count];
        global->body = clear_wiring(reader, global_body(reader->evaluator->program, global));
    }
    return term;
}

/* With its module, if the user wrote that. */
static const char *name_as_written(Reader *reader, const Expr *mention)
{
    const Global *global = mention->global;
    if (!global->module || !mention->span.source)
        return global->name;
    const char *qualified = arena_format(reader->evaluator->heap.arena, "%s.%s", global->module, global->name);
    const char *text = mention->span.source->text + mention->span.start;
    return strncmp(text, qualified, strlen(qualified)) == 0 ? qualified : global->name;
}

/* A function that the library built is named after the last user's function that it captured. */
static const char *name_among_captures(Reader *reader, const Cell *thunk)
{
    const char *name = NULL;
    for (size_t i = thunk->code->captures.count; !name && i-- > 0;) {
        const Type *type = thunk->code->captures.items[i]->type;
        if ((type->kind == TYPE_LAZY ? type->parts.items[0] : type)->kind == TYPE_FUNCTION)
            name = read_function_name(reader, thunk->items[i]);
    }
    return name;
}

const char *read_function_name(Reader *reader, Value function)
{
    if (!is_thunk(function))
        return function.mention && !function.mention->is_library ? name_as_written(reader, function.mention->term)
                                                                 : NULL;
    const Cell *thunk = function.cell;
    const Expr *term = thunk->code->term;
    if (is_projection(term))
        return thunk->is_forced ? read_function_name(reader, thunk->items[thunk->high - 1]) : NULL;
    if (thunk->code->is_library || is_primitive(term, PRIMITIVE_FORCE))
        return name_among_captures(reader, thunk);
    if (thunk->code->name)
        return thunk->code->name;
    /* A local function that calls itself has been lifted, and is given what it captured. */
    const Expr *head = term->kind == EXPR_APPLY ? term->apply.function : term;
    bool is_name = head->kind == EXPR_GLOBAL && (head == term || !head->global->is_top_level);
    return is_name ? name_as_written(reader, head) : NULL;
}
