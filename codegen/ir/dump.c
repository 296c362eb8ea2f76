#include "codegen/ir/dump.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/ir/reach.h"
#include "compiler/base/text.h"
#include "grammar/ast.h"

/* Makes hints unique. */
typedef struct {
    Table names; /* From each thing to its name. */
    Table uses;  /* From each hint to how many things have it. */
} Namer;

typedef struct {
    Text text;
    Namer outer, locals;
    IrTypeList structs; /* Those that have been named, but for the runtime's. */
    size_t depth;
} Dumper;

static const char *name_of(Arena *arena, Namer *namer, const void *thing, const char *hint)
{
    const char *name = table_get_pointer(&namer->names, thing);
    if (name)
        return name;
    hint = hint ? hint : "v";
    size_t *uses = table_get(&namer->uses, hint, strlen(hint));
    if (!uses)
        table_put(arena, &namer->uses, hint, strlen(hint), uses = arena_new(arena, size_t));
    name = ++*uses > 1 ? arena_format(arena, "%s#%zu", hint, *uses) : hint;
    table_put_pointer(arena, &namer->names, thing, name);
    return name;
}

static void put(Dumper *dumper, const char *text)
{
    text_append(&dumper->text, text);
}

static void put_outer_name(Dumper *dumper, const void *thing, const char *hint)
{
    put(dumper, name_of(dumper->text.arena, &dumper->outer, thing, hint));
}

static void start_line(Dumper *dumper, const char *text)
{
    put(dumper, "\n");
    text_repeat(&dumper->text, ' ', 2 * dumper->depth);
    put(dumper, text);
}

static void dump_type(Dumper *dumper, const IrType *type)
{
    static const char *const scalars[] = {"void", "bool", "char", "byte", "tag", "int", "size", "float"};
    if (type->kind == IR_POINTER) {
        put(dumper, "*");
        dump_type(dumper, type->target);
    } else if (type->kind == IR_CODE) {
        put(dumper, "code(");
        for (size_t i = 0; i < type->parameters.count; i++) {
            put(dumper, i > 0 ? ", " : "");
            dump_type(dumper, type->parameters.items[i]);
        }
        put(dumper, "): ");
        dump_type(dumper, type->target);
    } else if (type->kind <= IR_FLOAT) {
        put(dumper, scalars[type->kind]);
    } else {
        if (!type->is_runtime && !table_get_pointer(&dumper->outer.names, type))
            vector_push(dumper->text.arena, &dumper->structs, type);
        put_outer_name(dumper, type, type->name);
    }
}

static void dump_variable(Dumper *dumper, const IrVariable *variable)
{
    put(dumper, variable->is_global ? "@" : "");
    put(dumper,
        name_of(dumper->text.arena, variable->is_global ? &dumper->outer : &dumper->locals, variable, variable->name));
}

static void dump_expr(Dumper *dumper, const IrExpr *expr);

/* The operands from `first`, in brackets. */
static void dump_operands(Dumper *dumper, const IrExpr *expr, size_t first, const char *separator)
{
    put(dumper, "(");
    for (size_t i = first; i < expr->operands.count; i++) {
        put(dumper, i > first ? separator : "");
        if (expr->operands.items[i])
            dump_expr(dumper, expr->operands.items[i]);
        else
            put(dumper, "_");
    }
    put(dumper, ")");
}

static void dump_call(Dumper *dumper, const char *name, const IrExpr *expr)
{
    put(dumper, name);
    dump_operands(dumper, expr, 0, ", ");
}

static void dump_expr(Dumper *dumper, const IrExpr *expr)
{
    static const char *const signs[] = {
        [IR_ADD] = " + ",      [IR_SUBTRACT] = " - ", [IR_MULTIPLY] = " * ",    [IR_DIVIDE] = " / ",
        [IR_BIT_AND] = " & ",  [IR_BIT_OR] = " | ",   [IR_BIT_XOR] = " ^ ",     [IR_EQUAL] = " == ",
        [IR_UNEQUAL] = " != ", [IR_LESS] = " < ",     [IR_LESS_EQUAL] = " <= ", [IR_AND] = " && ",
        [IR_OR] = " || "};
    switch (expr->kind) {
    case IR_INTEGER:
        text_format(&dumper->text, "%" PRId64, expr->integer);
        break;
    case IR_REAL:
        text_format(&dumper->text, "%.17g", expr->real);
        break;
    case IR_STRING:
        put(dumper, ast_quote(dumper->text.arena, expr->string.bytes, expr->string.size));
        break;
    case IR_SIZEOF:
        put(dumper, "sizeof ");
        dump_type(dumper, expr->sized);
        break;
    case IR_VARIABLE:
        dump_variable(dumper, expr->variable);
        break;
    case IR_FUNCTION:
        put_outer_name(dumper, expr->function, expr->function->name);
        break;
    case IR_MEMBER:
        dump_expr(dumper, expr->operands.items[0]);
        text_format(&dumper->text, ".%s", expr->operands.items[0]->type->members.items[expr->member].name);
        break;
    case IR_ELEMENT:
        dump_call(dumper, "element", expr);
        break;
    case IR_DEREFERENCE:
        dump_call(dumper, "target", expr);
        break;
    case IR_ADDRESS:
        dump_call(dumper, "address", expr);
        break;
    case IR_NEGATE:
        dump_call(dumper, "-", expr);
        break;
    case IR_NOT:
        dump_call(dumper, "!", expr);
        break;
    case IR_CHOOSE:
        dump_call(dumper, "choose", expr);
        break;
    case IR_RUNTIME:
        dump_call(dumper, expr->runtime, expr);
        break;
    case IR_BINARY:
        dump_operands(dumper, expr, 0, signs[expr->operation]);
        break;
    case IR_CAST:
    case IR_COMPOUND:
        put(dumper, "<");
        dump_type(dumper, expr->type);
        dump_call(dumper, ">", expr);
        break;
    case IR_CALL:
        dump_expr(dumper, expr->operands.items[0]);
        dump_operands(dumper, expr, 1, ", ");
        break;
    }
}

static void dump_declaration(Dumper *dumper, const IrVariable *variable)
{
    dump_variable(dumper, variable);
    put(dumper, ": ");
    dump_type(dumper, variable->type);
}

/* Nothing if there is no value. */
static void dump_after(Dumper *dumper, const char *prefix, const IrExpr *value)
{
    if (!value)
        return;
    put(dumper, prefix);
    dump_expr(dumper, value);
}

static void dump_block(Dumper *dumper, const IrBlock *block);

static void dump_statement(Dumper *dumper, const IrStatement *statement)
{
    static const char *const words[] = {
        [IR_DECLARE] = "let ",  [IR_ASSIGN] = "",     [IR_EVALUATE] = "do",       [IR_IF] = "if",
        [IR_SWITCH] = "switch", [IR_WHILE] = "while", [IR_CONTINUE] = "continue", [IR_RETURN] = "return"};
    start_line(dumper, words[statement->kind]);
    if (statement->kind == IR_DECLARE)
        dump_declaration(dumper, statement->target->variable);
    else
        dump_after(dumper, "", statement->target);
    dump_after(dumper, statement->target ? " = " : " ", statement->value);
    dump_block(dumper, statement->body);
    vector_each (each, statement->cases) {
        start_line(dumper, arena_format(dumper->text.arena, "case %" PRId64, each->value));
        dump_block(dumper, each->block);
    }
    if (statement->otherwise && statement->otherwise->statements.count > 0) {
        start_line(dumper, "else");
        dump_block(dumper, statement->otherwise);
    }
}

static void dump_block(Dumper *dumper, const IrBlock *block)
{
    dumper->depth++;
    for (size_t i = 0; block && i < block->statements.count; i++)
        dump_statement(dumper, block->statements.items[i]);
    dumper->depth--;
}

static void dump_function(Dumper *dumper, const IrFunction *function)
{
    dumper->locals = (Namer){0};
    put(dumper, "\n");
    start_line(dumper, function->symbol ? "foreign function " : function->is_inline ? "inline function " : "function ");
    put_outer_name(dumper, function, function->name);
    put(dumper, "(");
    vector_each (parameter, function->parameters) {
        put(dumper, parameter == function->parameters.items ? "" : ", ");
        dump_declaration(dumper, (*parameter)->variable);
    }
    put(dumper, "): ");
    dump_type(dumper, function->result);
    dump_block(dumper, function->body);
}

static void dump_struct(Dumper *dumper, const IrType *type)
{
    put(dumper, type->kind == IR_UNION ? "\n\nunion " : "\n\nstruct ");
    dump_type(dumper, type);
    vector_each (member, type->members) {
        text_format(&dumper->text, "\n  %s: ", member->name);
        dump_type(dumper, member->type);
    }
}

const char *ir_dump(const Ir *ir)
{
    Dumper dumper = {.text = {.arena = ir->arena}};
    IrReach reach = ir_reach(ir);
    vector_each (global, reach.globals) {
        start_line(&dumper, "global ");
        dump_declaration(&dumper, *global);
        dump_after(&dumper, " = ", (*global)->initial);
    }
    vector_each (function, reach.functions)
        dump_function(&dumper, *function);
    for (size_t i = 0; i < dumper.structs.count; i++) /* Printing one may add others. */
        dump_struct(&dumper, dumper.structs.items[i]);
    put(&dumper, "\n");
    return text_string(&dumper.text);
}
