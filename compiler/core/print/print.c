#include "compiler/core/print.h"

#include <string.h>

#include "compiler/core/print/printer.h"
#include "grammar/ast.h"

/* Past this much text, globals that users cannot name are no longer spelt out. */
enum { SPELLING_LIMIT = 1 << 16 };

const Expr *without_tags(const Expr *expr)
{
    while (expr->kind == EXPR_TAG)
        expr = expr->tag.term;
    return expr;
}

bool is_local(const Expr *expr, const Local *local)
{
    expr = without_tags(expr);
    return expr->kind == EXPR_LOCAL && expr->local == local;
}

/* Names */

static void take_name(TermPrinter *printer, const char *name)
{
    Symbol taken = symbol(printer->program->context, name);
    table_put_pointer(printer->arena, &printer->taken, taken, taken);
}

static void survey(TermPrinter *printer, const Expr *expr)
{
    if (expr->kind == EXPR_LOCAL) {
        table_put_pointer(printer->arena, &printer->used, expr->local, expr);
    } else if (expr->kind == EXPR_PRIMITIVE && primitive_spelling(expr)) {
        take_name(printer, primitive_spelling(expr));
    } else if (expr->kind == EXPR_GLOBAL && expr->global->is_top_level) {
        take_name(printer, expr->global->name);
    } else if (expr->kind == EXPR_GLOBAL && !table_get_pointer(&printer->used, expr->global)) {
        table_put_pointer(printer->arena, &printer->used, expr->global, expr);
        survey(printer, global_body(printer->program, expr->global));
    }
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++)
        survey(printer, expr_child(expr, i));
}

static Symbol print_new_name(TermPrinter *printer, const void *owner, const char *stem)
{
    Context *context = printer->program->context;
    Symbol before = table_get_pointer(&printer->names, owner), name = symbol(context, stem);
    for (size_t number = 2; table_get_pointer(&printer->taken, name); number += 1 + number / 16)
        name = symbol(context, arena_format(printer->arena, "%s%zu", stem, number));
    if (strcmp(name, "_") != 0)
        take_name(printer, name);
    table_put_pointer(printer->arena, &printer->names, owner, name);
    text_append(&printer->text, name);
    return before;
}

Symbol print_binder(TermPrinter *printer, const Local *local)
{
    bool is_nameless = !local->name || strcmp(local->name, "_") == 0;
    return print_new_name(printer, local,
                          !is_nameless                               ? local->name
                          : table_get_pointer(&printer->used, local) ? "x"
                                                                     : "_");
}

void release_binder(TermPrinter *printer, const void *local, Symbol before)
{
    table_put_pointer(printer->arena, &printer->taken, table_get_pointer(&printer->names, local), NULL);
    table_put_pointer(printer->arena, &printer->names, local, before);
}

/* Brackets and operators */

Level print_open(TermPrinter *printer, Level level, Level place)
{
    text_append(&printer->text, level < place ? "(" : "");
    return level < place ? LEVEL_CASE : place;
}

void print_close(TermPrinter *printer, Level level, Level place)
{
    text_append(&printer->text, level < place ? ")" : "");
}

void print_infix(TermPrinter *printer, const Expr *left, const char *spelling, const Expr *right, Level level,
                 Level place)
{
    bool groups_left = level == LEVEL_SUM || level == LEVEL_PRODUCT;
    print_open(printer, level, place);
    print_term(printer, left, groups_left ? level : level + 1);
    text_format(&printer->text, " %s ", spelling);
    print_term(printer, right, groups_left || level == LEVEL_COMPARISON ? level + 1 : level);
    print_close(printer, level, place);
}

static void print_arguments(TermPrinter *printer, ExprList arguments, size_t first)
{
    for (size_t i = first; i < arguments.count; i++) {
        text_append(&printer->text, " ");
        print_term(printer, arguments.items[i], LEVEL_ARGUMENT);
    }
}

void print_call(TermPrinter *printer, const char *function, ExprList arguments, Level place)
{
    Level level = arguments.count > 0 ? LEVEL_APPLICATION : LEVEL_ARGUMENT;
    print_open(printer, level, place);
    text_append(&printer->text, function);
    print_arguments(printer, arguments, 0);
    print_close(printer, level, place);
}

static void print_items(TermPrinter *printer, const char *open, ExprList items, const char *separator,
                        const char *close)
{
    text_append(&printer->text, open);
    for (size_t i = 0; i < items.count; i++) {
        text_append(&printer->text, i > 0 ? separator : "");
        print_term(printer, items.items[i], LEVEL_CASE);
    }
    text_append(&printer->text, close);
}

/* Functions */

static bool is_library_global(const Expr *expr, const char *name)
{
    return expr->kind == EXPR_GLOBAL && expr->global->is_library && expr->global->is_top_level &&
           strcmp(expr->global->name, name) == 0;
}

static void print_lifted(TermPrinter *printer, Global *global, Level place)
{
    print_open(printer, LEVEL_OPEN, place);
    text_append(&printer->text, "let ");
    Symbol before = print_new_name(printer, global, global->name);
    text_append(&printer->text, " = ");
    print_term(printer, global_body(printer->program, global), LEVEL_CASE);
    text_format(&printer->text, " in %s", (Symbol)table_get_pointer(&printer->names, global));
    release_binder(printer, global, before);
    print_close(printer, LEVEL_OPEN, place);
}

static void print_global(TermPrinter *printer, const Expr *expr, Level place)
{
    Global *global = expr->global;
    Symbol lifted_name = table_get_pointer(&printer->names, global);
    if (lifted_name) {
        text_append(&printer->text, lifted_name);
    } else if (is_library_global(expr, "compose")) {
        text_append(&printer->text, "(.)");
    } else if (global->is_top_level || printer->text.size > SPELLING_LIMIT) {
        bool is_bare = !global->module || (global->is_library && strstr(global->span.source->path, "prelude/"));
        text_format(&printer->text, "%s%s%s", is_bare ? "" : global->module, is_bare ? "" : ".", global->name);
    } else if (global->is_recursive) {
        print_lifted(printer, global, place);
    } else {
        print_term(printer, global_body(printer->program, global), place);
    }
}

static void print_apply(TermPrinter *printer, const Expr *expr, Level place)
{
    const Expr *function = without_tags(expr->apply.function);
    ExprList arguments = expr->apply.arguments;
    bool is_composition = is_library_global(function, "compose") && arguments.count >= 2;
    if (is_library_global(function, "range") && arguments.count == 2) {
        text_append(&printer->text, "[");
        print_term(printer, arguments.items[0], LEVEL_OR);
        print_items(printer, " .. ", (ExprList){arguments.items + 1, 1, 1}, "", "]");
    } else if (is_composition && arguments.count == 2) {
        print_infix(printer, arguments.items[0], ".", arguments.items[1], LEVEL_COMPOSITION, place);
    } else {
        print_open(printer, LEVEL_APPLICATION, place);
        if (is_composition)
            print_infix(printer, arguments.items[0], ".", arguments.items[1], LEVEL_COMPOSITION, LEVEL_ARGUMENT);
        else
            print_term(printer, function, LEVEL_APPLICATION);
        print_arguments(printer, arguments, is_composition ? 2 : 0);
        print_close(printer, LEVEL_APPLICATION, place);
    }
}

/* `.pos.lat` if the term is that path from the local, or NULL. */
static const char *path_from(TermPrinter *printer, const Expr *expr, const Local *local)
{
    if (expr->kind != EXPR_FIELD || !expr->field.of->type->field_names)
        return is_local(expr, local) ? "" : NULL;
    const char *before = path_from(printer, expr->field.of, local);
    Symbol field = expr->field.of->type->field_names[expr->field.index];
    return before ? arena_format(printer->arena, "%s.%s", before, ast_field_text(printer->arena, field)) : NULL;
}

/* What the user wrote, if the lambda only stands for an accessor, a primitive or a constructor; or NULL. */
static const char *short_form(TermPrinter *printer, const Expr *lambda)
{
    const Expr *body = lambda->lambda.body;
    LocalList parameters = lambda->lambda.parameters;
    if (body->kind == EXPR_FIELD && parameters.count == 1)
        return path_from(printer, body, parameters.items[0]);
    if (expr_child_count(body) != parameters.count)
        return NULL;
    for (size_t i = 0; i < parameters.count; i++)
        if (!is_local(expr_child(body, i), parameters.items[i]))
            return NULL;
    if (body->kind == EXPR_CONSTRUCT && body->type->kind == TYPE_DATA)
        return body->type->constructors.items[body->construct.tag].name;
    return body->kind == EXPR_PRIMITIVE ? primitive_spelling(body) : NULL;
}

static void print_lambda(TermPrinter *printer, const Expr *expr, Level place)
{
    const char *name = short_form(printer, expr);
    if (name) {
        text_append(&printer->text, name);
        return;
    }
    LocalList parameters = expr->lambda.parameters;
    Symbol *before = arena_array(printer->arena, Symbol, parameters.count);
    Level rest = print_open(printer, LEVEL_OPEN, place);
    for (size_t i = 0; i < parameters.count; i++) {
        text_append(&printer->text, i == 0 ? "\\" : " ");
        before[i] = print_binder(printer, parameters.items[i]);
    }
    text_append(&printer->text, " -> ");
    print_term(printer, expr->lambda.body, rest);
    for (size_t i = parameters.count; i-- > 0;)
        release_binder(printer, parameters.items[i], before[i]);
    print_close(printer, LEVEL_OPEN, place);
}

/* The language's lets are recursive, so the name stays taken while the value is printed, though it means nothing. */
static void print_let(TermPrinter *printer, const Expr *expr, Level place)
{
    const Local *local = expr->let.local;
    Level rest = print_open(printer, LEVEL_OPEN, place);
    text_append(&printer->text, "let ");
    Symbol before = print_binder(printer, local), name = table_get_pointer(&printer->names, local);
    text_append(&printer->text, " = ");
    table_put_pointer(printer->arena, &printer->names, local, before);
    print_term(printer, expr->let.value, LEVEL_CASE);
    table_put_pointer(printer->arena, &printer->names, local, name);
    text_append(&printer->text, " in ");
    print_term(printer, expr->let.body, rest);
    release_binder(printer, local, before);
    print_close(printer, LEVEL_OPEN, place);
}

/* Data */

/* The local whose same field this field of the record is, or NULL. */
static const Expr *kept_from(const Expr *record, size_t index)
{
    const Expr *field = record->construct.fields.items[index];
    bool is_kept = field->kind == EXPR_FIELD && field->field.index == index && field->field.of->kind == EXPR_LOCAL;
    return is_kept && field->field.of->type == record->type ? field->field.of : NULL;
}

static void print_record(TermPrinter *printer, const Expr *expr)
{
    const Type *type = expr->type;
    const Expr *base = NULL;
    for (size_t i = 0; i < type->parts.count && !base; i++)
        base = kept_from(expr, i);
    text_append(&printer->text, "{ ");
    if (base)
        print_term(printer, base, LEVEL_ATOM);
    size_t shown = 0;
    for (size_t i = 0; i < type->parts.count; i++) {
        size_t index = type->written[i];
        bool is_last_chance = shown == 0 && i + 1 == type->parts.count;
        if (base && kept_from(expr, index) && kept_from(expr, index)->local == base->local && !is_last_chance)
            continue;
        text_format(&printer->text, "%s%s = ",
                    shown++ > 0 ? ", "
                    : base      ? " | "
                                : "",
                    ast_field_text(printer->arena, type->field_names[index]));
        print_term(printer, expr->construct.fields.items[index], LEVEL_CASE);
    }
    text_append(&printer->text, " }");
}

static void print_construct(TermPrinter *printer, const Expr *expr, Level place)
{
    const Type *type = expr->type;
    if (type->kind == TYPE_DATA)
        print_call(printer, type->constructors.items[expr->construct.tag].name, expr->construct.fields, place);
    else if (type->kind == TYPE_TUPLE)
        print_items(printer, "(", expr->construct.fields, ", ", ")");
    else if (type->parts.count == 0)
        text_append(&printer->text, "{}");
    else
        print_record(printer, expr);
}

static void print_field(TermPrinter *printer, const Expr *expr, Level place)
{
    const Expr *of = expr->field.of;
    size_t index = expr->field.index, count = of->type->parts.count;
    if (of->type->field_names) {
        print_term(printer, of, LEVEL_ATOM);
        text_format(&printer->text, ".%s", ast_field_text(printer->arena, of->type->field_names[index]));
        return;
    }
    Text getter = {.arena = printer->arena};
    for (size_t i = 0; i < count; i++)
        text_format(&getter, "%s%s", i == 0 ? "(\\(" : ", ", i == index ? "x" : "_");
    text_append(&getter, ") -> x)");
    print_call(printer, count > 2 ? text_string(&getter) : index == 0 ? "fst" : "snd", (ExprList){&of, 1, 1}, place);
}

void print_term(TermPrinter *printer, const Expr *expr, Level place)
{
    static void (*const printers[])(TermPrinter *, const Expr *, Level) = {
        [EXPR_INT] = print_literal,   [EXPR_FLOAT] = print_literal,       [EXPR_TEXT] = print_literal,
        [EXPR_GLOBAL] = print_global, [EXPR_LAMBDA] = print_lambda,       [EXPR_APPLY] = print_apply,
        [EXPR_LET] = print_let,       [EXPR_CONSTRUCT] = print_construct, [EXPR_FIELD] = print_field,
        [EXPR_CASE] = print_case,     [EXPR_PRIMITIVE] = print_primitive};
    expr = without_tags(expr);
    if (expr->kind == EXPR_LOCAL) {
        Symbol name = table_get_pointer(&printer->names, expr->local);
        text_append(&printer->text, name ? name : expr->local->name);
    } else if (expr->kind == EXPR_LIST) {
        print_items(printer, "[", expr->items, ", ", "]");
    } else {
        printers[expr->kind](printer, expr, place);
    }
}

static const char *print_at(Program *program, const Expr *expr, Level place)
{
    static const char *const helpers[] = {"at", "drop", "fst", "not", "snd", "take"}; /* What the printer may add. */
    TermPrinter printer = {program, program->context->arena, .text = {.arena = program->context->arena}};
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        take_name(&printer, helpers[i]);
    LocalList unbound = expr_free_locals(program, expr);
    vector_each (local, unbound)
        take_name(&printer, (*local)->name);
    survey(&printer, expr);
    print_term(&printer, expr, place);
    return text_string(&printer.text);
}

const char *print_expr(Program *program, const Expr *expr)
{
    return print_at(program, expr, LEVEL_CASE);
}

const char *print_argument(Program *program, const Expr *expr)
{
    return print_at(program, expr, LEVEL_ARGUMENT);
}
