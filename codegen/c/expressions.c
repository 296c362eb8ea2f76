#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/c/printer.h"

/* Coarser than C's own, so that whatever -Wparentheses would remark on is in brackets. */
typedef enum { BINDS_ANY, BINDS_LOGIC, BINDS_COMPARISON, BINDS_SUM, BINDS_PRODUCT, BINDS_PREFIX, BINDS_POSTFIX } Binds;

static const struct {
    const char *sign;
    Binds binds, left, right;
    const char *wrapping; /* The function for Ints, whose overflow C leaves undefined. */
} operators[] = {
    [IR_ADD] = {"+", BINDS_SUM, BINDS_SUM, BINDS_PRODUCT, "sio_add"},
    [IR_SUBTRACT] = {"-", BINDS_SUM, BINDS_SUM, BINDS_PRODUCT, "sio_subtract"},
    [IR_MULTIPLY] = {"*", BINDS_PRODUCT, BINDS_PRODUCT, BINDS_PREFIX, "sio_multiply"},
    [IR_DIVIDE] = {"/", BINDS_PRODUCT, BINDS_PRODUCT, BINDS_PREFIX, NULL},
    [IR_BIT_AND] = {"&", BINDS_LOGIC, BINDS_PREFIX, BINDS_PREFIX, NULL},
    [IR_BIT_OR] = {"|", BINDS_LOGIC, BINDS_PREFIX, BINDS_PREFIX, NULL},
    [IR_BIT_XOR] = {"^", BINDS_LOGIC, BINDS_PREFIX, BINDS_PREFIX, NULL},
    [IR_EQUAL] = {"==", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM, NULL},
    [IR_UNEQUAL] = {"!=", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM, NULL},
    [IR_LESS] = {"<", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM, NULL},
    [IR_LESS_EQUAL] = {"<=", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM, NULL},
    [IR_AND] = {"&&", BINDS_LOGIC, BINDS_COMPARISON, BINDS_COMPARISON, NULL},
    [IR_OR] = {"||", BINDS_LOGIC, BINDS_COMPARISON, BINDS_COMPARISON, NULL},
};

static const char *function_for(const IrExpr *binary)
{
    if (binary->type->kind == IR_BOOL && (binary->operation == IR_BIT_AND || binary->operation == IR_BIT_OR))
        return binary->operation == IR_BIT_AND ? "sio_both" : "sio_either";
    return binary->type->kind == IR_INT ? operators[binary->operation].wrapping : NULL;
}

static Binds binds_of(const IrExpr *expr)
{
    switch (expr->kind) {
    case IR_BINARY:
        return function_for(expr) ? BINDS_POSTFIX : operators[expr->operation].binds;
    case IR_CHOOSE:
        return BINDS_ANY;
    case IR_NOT:
        return BINDS_COMPARISON;
    case IR_INTEGER:
    case IR_REAL:
    case IR_DEREFERENCE:
    case IR_ADDRESS:
    case IR_CAST:
    case IR_NEGATE:
        return BINDS_PREFIX;
    default:
        return BINDS_POSTFIX;
    }
}

static void print_operand(Printer *printer, Text *out, const IrExpr *expr, size_t index, Binds least)
{
    bool is_bracketed = binds_of(expr->operands.items[index]) < least;
    text_append(out, is_bracketed ? "(" : "");
    print_value(printer, out, expr->operands.items[index]);
    text_append(out, is_bracketed ? ")" : "");
}

static void print_type_in_brackets(Printer *printer, Text *out, const IrType *type)
{
    text_append(out, "(");
    print_declarator(printer, out, type, "");
    text_append(out, ")");
}

static void print_integer(Printer *printer, Text *out, const IrExpr *expr)
{
    bool is_pointer = expr->type->kind == IR_POINTER || expr->type->kind == IR_CODE;
    if (is_pointer)
        print_type_in_brackets(printer, out, expr->type);
    if (expr->type->kind == IR_BOOL)
        text_append(out, expr->integer ? "true" : "false");
    else if (expr->integer == INT64_MIN)
        text_append(out, "INT64_MIN");
    else
        text_format(out, "%" PRId64, expr->integer);
}

static void print_real(Text *out, double value)
{
    if (!isfinite(value)) {
        text_append(out, isnan(value) ? "__builtin_nan(\"\")" : value < 0 ? "-__builtin_inf()" : "__builtin_inf()");
        return;
    }
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    text_format(out, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static void print_arguments(Printer *printer, Text *out, const IrExpr *call, size_t first)
{
    text_append(out, "(");
    for (size_t i = first; i < call->operands.count; i++) {
        text_append(out, i > first ? ", " : "");
        print_operand(printer, out, call, i, BINDS_ANY);
    }
    text_append(out, ")");
}

static void print_runtime_call(Printer *printer, Text *out, const char *name, const IrExpr *call)
{
    vector_push(printer->arena, &printer->runtime, name);
    text_append(out, name);
    print_arguments(printer, out, call, 0);
}

static void print_binary(Printer *printer, Text *out, const IrExpr *expr)
{
    if (function_for(expr)) {
        print_runtime_call(printer, out, function_for(expr), expr);
        return;
    }
    print_operand(printer, out, expr, 0, operators[expr->operation].left);
    text_format(out, " %s ", operators[expr->operation].sign);
    print_operand(printer, out, expr, 1, operators[expr->operation].right);
}

static void print_member(Printer *printer, Text *out, const IrExpr *expr)
{
    const IrExpr *whole = expr->operands.items[0];
    bool is_indirect = whole->kind == IR_DEREFERENCE;
    print_operand(printer, out, is_indirect ? whole : expr, 0, BINDS_POSTFIX);
    text_format(out, "%s%s", is_indirect ? "->" : ".", member_name(printer, whole->type, expr->member));
}

void print_initialiser(Printer *printer, Text *out, const IrExpr *expr)
{
    if (expr->kind != IR_COMPOUND) {
        print_value(printer, out, expr);
        return;
    }
    const char *separator = "{";
    for (size_t i = 0; i < expr->operands.count; i++) {
        const IrExpr *member = expr->operands.items[i];
        if (!member || (member->kind == IR_COMPOUND && !member->operands.count))
            continue;
        text_format(out, "%s.%s = ", separator, member_name(printer, expr->type, i));
        print_initialiser(printer, out, member);
        separator = ", ";
    }
    text_append(out, *separator == '{' ? "{0}" : "}");
}

static void print_prefixed(Printer *printer, Text *out, const char *prefix, const IrExpr *expr)
{
    text_append(out, prefix);
    print_operand(printer, out, expr, 0, BINDS_POSTFIX);
}

void print_value(Printer *printer, Text *out, const IrExpr *expr)
{
    switch (expr->kind) {
    case IR_INTEGER:
        print_integer(printer, out, expr);
        break;
    case IR_REAL:
        print_real(out, expr->real);
        break;
    case IR_STRING:
        print_string(out, expr->string.bytes, expr->string.size);
        break;
    case IR_SIZEOF:
        text_append(out, "sizeof");
        print_type_in_brackets(printer, out, expr->sized);
        break;
    case IR_VARIABLE:
        text_append(out, variable_name(printer, expr->variable));
        break;
    case IR_FUNCTION:
        text_append(out, function_name(printer, expr->function));
        break;
    case IR_MEMBER:
        print_member(printer, out, expr);
        break;
    case IR_ELEMENT:
        print_declarator(printer, &(Text){.arena = printer->arena}, expr->type, ""); /* C must know its size. */
        print_operand(printer, out, expr, 0, BINDS_POSTFIX);
        text_append(out, "[");
        print_operand(printer, out, expr, 1, BINDS_ANY);
        text_append(out, "]");
        break;
    case IR_DEREFERENCE:
        print_declarator(printer, &(Text){.arena = printer->arena}, expr->type, "");
        print_prefixed(printer, out, "*", expr);
        break;
    case IR_ADDRESS:
        print_prefixed(printer, out, "&", expr);
        break;
    case IR_NEGATE:
        print_prefixed(printer, out, "-", expr);
        break;
    case IR_NOT:
        print_prefixed(printer, out, "!", expr);
        break;
    case IR_CAST:
        print_type_in_brackets(printer, out, expr->type);
        print_operand(printer, out, expr, 0, BINDS_PREFIX);
        break;
    case IR_BINARY:
        print_binary(printer, out, expr);
        break;
    case IR_CHOOSE:
        for (size_t i = 0; i < 3; i++) {
            text_append(out, (const char *[]){"", " ? ", " : "}[i]);
            print_operand(printer, out, expr, i, BINDS_COMPARISON);
        }
        break;
    case IR_COMPOUND:
        print_type_in_brackets(printer, out, expr->type);
        print_initialiser(printer, out, expr);
        break;
    case IR_CALL:
        print_operand(printer, out, expr, 0, BINDS_POSTFIX);
        print_arguments(printer, out, expr, 1);
        break;
    case IR_RUNTIME:
        print_runtime_call(printer, out, expr->runtime, expr);
        break;
    }
}
