#include <inttypes.h>
#include <string.h>

#include "codegen/c/printer.h"

enum { INDENT = 4, DEEPEST_INDENT = 20 };

static void print_block(Printer *printer, Text *out, const IrBlock *block, size_t depth);
static void print_statement(Printer *printer, Text *out, const IrStatement *statement, size_t depth);

static void note_reads(Printer *printer, const IrExpr *expr)
{
    if (!expr)
        return;
    if (expr->kind == IR_VARIABLE)
        table_put_pointer(printer->arena, &printer->read, expr->variable, expr);
    vector_each (operand, expr->operands)
        note_reads(printer, *operand);
}

static void note_reads_in(Printer *printer, const IrBlock *block)
{
    for (size_t i = 0; block && i < block->statements.count; i++) {
        const IrStatement *statement = block->statements.items[i];
        if (statement->target && statement->target->kind != IR_VARIABLE)
            note_reads(printer, statement->target);
        note_reads(printer, statement->value);
        note_reads_in(printer, statement->body);
        note_reads_in(printer, statement->otherwise);
        vector_each (each, statement->cases)
            note_reads_in(printer, each->block);
    }
}

static void indent(Text *out, size_t depth)
{
    text_repeat(out, ' ', INDENT * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT));
}

static void print_declaration(Printer *printer, Text *out, const IrStatement *statement)
{
    const IrVariable *variable = statement->target->variable;
    if (!table_get_pointer(&printer->read, variable))
        text_append(out, "__attribute__((unused)) ");
    print_declarator(printer, out, variable->type, variable_name(printer, variable));
    if (statement->value) {
        text_append(out, " = ");
        print_initialiser(printer, out, statement->value);
    }
}

static void print_braces(Printer *printer, Text *out, const IrBlock *block, size_t depth)
{
    text_append(out, "{\n");
    print_block(printer, out, block, depth + 1);
    indent(out, depth);
    text_append(out, "}");
}

static void print_head(Printer *printer, Text *out, const char *keyword, const IrExpr *value)
{
    text_format(out, "%s (", keyword);
    print_value(printer, out, value);
    text_append(out, ") ");
}

static void print_if(Printer *printer, Text *out, const IrStatement *statement, size_t depth)
{
    const IrBlock *otherwise = statement->otherwise;
    if (!statement->body->statements.count) {
        print_head(printer, out, "if", ir_not(statement->value));
        print_braces(printer, out, otherwise, depth);
        return;
    }
    print_head(printer, out, "if", statement->value);
    print_braces(printer, out, statement->body, depth);
    if (!otherwise->statements.count)
        return;
    text_append(out, " else ");
    if (otherwise->statements.count == 1 && otherwise->statements.items[0]->kind == IR_IF)
        print_statement(printer, out, otherwise->statements.items[0], depth);
    else
        print_braces(printer, out, otherwise, depth);
}

static void print_switch(Printer *printer, Text *out, const IrStatement *statement, size_t depth)
{
    print_head(printer, out, "switch", statement->value);
    text_append(out, "{\n");
    for (size_t i = 0; i <= statement->cases.count; i++) {
        bool is_default = i == statement->cases.count;
        indent(out, depth);
        if (is_default)
            text_append(out, "default: ");
        else
            text_format(out, "case %" PRId64 ": ", statement->cases.items[i].value);
        print_braces(printer, out, is_default ? statement->otherwise : statement->cases.items[i].block, depth);
        text_append(out, is_default ? "\n" : " break;\n");
    }
    indent(out, depth);
    text_append(out, "}");
}

static void print_statement(Printer *printer, Text *out, const IrStatement *statement, size_t depth)
{
    if (printer->has_lines)
        mark_origin(printer, out, statement->span);
    switch (statement->kind) {
    case IR_IF:
        print_if(printer, out, statement, depth);
        return;
    case IR_SWITCH:
        print_switch(printer, out, statement, depth);
        return;
    case IR_WHILE:
        print_head(printer, out, "while", statement->value);
        print_braces(printer, out, statement->body, depth);
        return;
    case IR_DECLARE:
        print_declaration(printer, out, statement);
        break;
    case IR_ASSIGN:
        print_value(printer, out, statement->target);
        text_append(out, " = ");
        print_value(printer, out, statement->value);
        break;
    case IR_EVALUATE:
        print_value(printer, out, statement->value);
        break;
    case IR_CONTINUE:
        text_append(out, "continue");
        break;
    case IR_RETURN:
        text_append(out, statement->value ? "return " : "return");
        if (statement->value)
            print_value(printer, out, statement->value);
        break;
    }
    text_append(out, ";");
}

static void print_block(Printer *printer, Text *out, const IrBlock *block, size_t depth)
{
    vector_each (statement, block->statements) {
        indent(out, depth);
        print_statement(printer, out, *statement, depth);
        text_append(out, "\n");
    }
}

static void define_global(Printer *printer, const IrVariable *global, const char *name)
{
    Text definition = {.arena = printer->arena};
    print_declarator(printer, &definition, global->type, name);
    const char *declarator =
        arena_format(printer->arena, "static %s%s", global->initial ? "const " : "", text_string(&definition));
    if (!global->initial) {
        text_format(&printer->code, "%s;\n\n", declarator);
        return;
    }
    /* The functions that it points to may mention it in turn. */
    table_put_pointer(printer->arena, &printer->unfinished, global, declarator);
    Text initial = {.arena = printer->arena};
    print_initialiser(printer, &initial, global->initial);
    table_put_pointer(printer->arena, &printer->unfinished, global, NULL);
    text_format(&printer->code, "%s = %s;\n\n", declarator, text_string(&initial));
}

/* Something that is mentioned while it is being written must be declared ahead. */
static void declare_if_unfinished(Printer *printer, const void *thing)
{
    const char *declaration = table_get_pointer(&printer->unfinished, thing);
    if (declaration) {
        text_format(&printer->code, "%s;\n\n", declaration);
        table_put_pointer(printer->arena, &printer->unfinished, thing, NULL);
    }
}

const char *variable_name(Printer *printer, const IrVariable *variable)
{
    const char *name = table_get_pointer(&printer->names, variable);
    if (name) {
        declare_if_unfinished(printer, variable);
        return name;
    }
    name = variable->is_global ? name_claim_global(printer->arena, &printer->globals, variable->name)
                               : name_claim(printer->arena, printer->locals, variable->name);
    table_put_pointer(printer->arena, &printer->names, variable, name);
    if (variable->is_global)
        define_global(printer, variable, name);
    return name;
}

static const char *signature_of(Printer *printer, const IrFunction *function, const char *name)
{
    Text signature = {.arena = printer->arena};
    bool is_external = strcmp(name, "main") == 0 || function->symbol;
    text_append(&signature, is_external           ? ""
                            : function->is_inline ? "SIO_FUSED "
                            : function->is_cold   ? "static SIO_COLD SIO_NOINLINE "
                                                  : "static ");
    print_declarator(printer, &signature, function->result, name);
    text_append(&signature, function->parameters.count ? "(" : "(void");
    vector_each (parameter, function->parameters) {
        text_append(&signature, parameter == function->parameters.items ? "" : ", ");
        print_declarator(printer, &signature, (*parameter)->type, variable_name(printer, (*parameter)->variable));
    }
    text_append(&signature, ")");
    return text_string(&signature);
}

static void define_function(Printer *printer, const IrFunction *function, const char *name)
{
    Names locals = {0}, *outer = printer->locals;
    printer->locals = &locals;
    const char *signature = signature_of(printer, function, name);
    if (function->symbol) { /* Under a name of our own, since a system header may declare it otherwise. */
        text_format(&printer->code, "%s __asm__(\"%s\");\n\n", signature, function->symbol);
        printer->locals = outer;
        return;
    }
    table_put_pointer(printer->arena, &printer->unfinished, function, signature);
    Text body = {.arena = printer->arena};
    note_reads_in(printer, function->body);
    bool outer_has_lines = printer->has_lines;
    printer->has_lines = function->span.source;
    print_block(printer, &body, function->body, 1);
    printer->has_lines = outer_has_lines;
    table_put_pointer(printer->arena, &printer->unfinished, function, NULL);
    printer->locals = outer;
    if (function->comment)
        print_comment(&printer->code, function->comment);
    mark_origin(printer, &printer->code, function->span);
    text_format(&printer->code, "%s\n", signature);
    mark_origin(printer, &printer->code, function->span);
    text_format(&printer->code, "{\n%s", text_string(&body));
    mark_origin(printer, &printer->code, function->span);
    text_append(&printer->code, "}\n\n");
}

const char *function_name(Printer *printer, const IrFunction *function)
{
    const char *name = table_get_pointer(&printer->names, function);
    if (name) {
        declare_if_unfinished(printer, function);
        return name;
    }
    name = name_claim_global(printer->arena, &printer->globals, function->name);
    table_put_pointer(printer->arena, &printer->names, function, name);
    define_function(printer, function, name);
    return name;
}
