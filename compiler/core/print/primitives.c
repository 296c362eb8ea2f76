/* Prints literals and primitives in the words that the language has for them. */
#include <inttypes.h>
#include <math.h>

#include "compiler/core/print/printer.h"
#include "grammar/ast.h"
#include "runtime/core/number.h"

enum { NANOSECONDS_PER_MILLISECOND = 1000000 };

/* The language has no word for what is never reached, but this has every type. */
static const char never[] = "(let never x = never x in never ())";

/* Literals */

static void print_at_level(TermPrinter *printer, const char *text, Level level, Level place)
{
    print_open(printer, level, place);
    text_append(&printer->text, text);
    print_close(printer, level, place);
}

static void print_float(TermPrinter *printer, double value, Level place)
{
    char digits[SIO_NUMBER_SIZE];
    *sio_print_float(digits, value) = '\0';
    if (isfinite(value))
        print_at_level(printer, digits, signbit(value) ? LEVEL_SUM : LEVEL_ARGUMENT, place);
    else
        print_at_level(printer, isnan(value) ? "0 / 0" : value > 0 ? "1 / 0" : "-1 / 0", LEVEL_SUM, place);
}

static const char *time_text(Arena *arena, int64_t time)
{
    int64_t whole = time / NANOSECONDS_PER_MILLISECOND, rest = time % NANOSECONDS_PER_MILLISECOND;
    const char *text =
        arena_format(arena, whole < 0 ? "Time.fromMillis (%" PRId64 ")" : "Time.fromMillis %" PRId64, whole);
    return rest == 0 ? text : arena_format(arena, "Time.add (%" PRId64 "ns) (%s)", rest, text);
}

static const char *bytes_text(Arena *arena, const Expr *expr)
{
    Text text = {.arena = arena};
    text_append(&text, "Bytes.fromList [");
    for (size_t i = 0; i < expr->text.size; i++)
        text_format(&text, "%s%d", i > 0 ? ", " : "", (unsigned char)expr->text.bytes[i]);
    text_append(&text, "]");
    return text_string(&text);
}

void print_literal(TermPrinter *printer, const Expr *expr, Level place)
{
    Arena *arena = printer->arena;
    if (expr->kind == EXPR_FLOAT)
        print_float(printer, expr->real, place);
    else if (expr->type->kind == TYPE_STRING)
        text_append(&printer->text, ast_quote(arena, expr->text.bytes, expr->text.size));
    else if (expr->type->kind == TYPE_BYTES)
        print_at_level(printer, bytes_text(arena, expr), LEVEL_APPLICATION, place);
    else if (expr->type->kind == TYPE_TIME)
        print_at_level(printer, time_text(arena, expr->integer), LEVEL_APPLICATION, place);
    else
        print_at_level(printer, arena_format(arena, "%" PRId64, expr->integer),
                       expr->integer < 0 ? LEVEL_SUM : LEVEL_ARGUMENT, place);
}

/* Primitives */

#define SPELLING_NAMED                                                                                                 \
    {                                                                                                                  \
        NULL, LEVEL_APPLICATION                                                                                        \
    }
#define SPELLING_PREFIX(function)                                                                                      \
    {                                                                                                                  \
        function, LEVEL_APPLICATION                                                                                    \
    }
#define SPELLING_INFIX(sign, level)                                                                                    \
    {                                                                                                                  \
        sign, LEVEL_##level                                                                                            \
    }
#define SPELLING_CUSTOM                                                                                                \
    {                                                                                                                  \
        NULL, LEVEL_CASE                                                                                               \
    }

static const struct {
    const char *spelling;
    Level level;
} spellings[] = {
#define PRIMITIVE(id, name, arity, form, implementation, nanoseconds, spelling, traits) SPELLING_##spelling,
#include "compiler/core/primitives.def"
#undef PRIMITIVE
};

const char *primitive_spelling(const Expr *expr)
{
    Primitive primitive = expr->primitive.operation;
    if (spellings[primitive].level != LEVEL_APPLICATION)
        return NULL;
    if (primitive == PRIMITIVE_SIZE && expr->primitive.operands.items[0]->type->kind == TYPE_BYTES)
        return "Bytes.length";
    if (primitive == PRIMITIVE_UNREACHABLE)
        return never;
    return spellings[primitive].spelling ? spellings[primitive].spelling : expr_primitive_name(expr);
}

/* Core has no `>`, but its operands still tell which came first. */
static bool was_written_reversed(const Expr *left, const Expr *right)
{
    bool is_left_literal = left->kind == EXPR_INT || left->kind == EXPR_FLOAT;
    if (is_left_literal || right->kind == EXPR_INT || right->kind == EXPR_FLOAT)
        return is_left_literal;
    return left->span.source == right->span.source && left->span.start > right->span.start;
}

static void print_operator(TermPrinter *printer, const Expr *expr, Level place)
{
    Primitive primitive = expr->primitive.operation;
    const Expr *left = expr->primitive.operands.items[0], *right = expr->primitive.operands.items[1];
    if ((primitive == PRIMITIVE_LESS || primitive == PRIMITIVE_LESS_EQUAL) && was_written_reversed(left, right))
        print_infix(printer, right, primitive == PRIMITIVE_LESS ? ">" : ">=", left, LEVEL_COMPARISON, place);
    else
        print_infix(printer, left, spellings[primitive].spelling, right, spellings[primitive].level, place);
}

static void print_item(TermPrinter *printer, ExprList operands, Level place)
{
    print_open(printer, LEVEL_JOIN, place);
    print_call(printer, "at", operands, LEVEL_APPLICATION);
    text_format(&printer->text, " ?? %s", never);
    print_close(printer, LEVEL_JOIN, place);
}

static void print_slice(TermPrinter *printer, ExprList operands, Level place)
{
    print_open(printer, LEVEL_APPLICATION, place);
    print_call(printer, "take", (ExprList){operands.items + 1, 1, 1}, LEVEL_APPLICATION);
    text_append(&printer->text, " ");
    print_call(printer, "drop", EXPRS(printer->program, operands.items[0], operands.items[2]), LEVEL_ARGUMENT);
    print_close(printer, LEVEL_APPLICATION, place);
}

void print_primitive(TermPrinter *printer, const Expr *expr, Level place)
{
    ExprList operands = expr->primitive.operands;
    switch (expr->primitive.operation) {
    case PRIMITIVE_DELAY: /* The language's lets are lazy as they are. */
        print_term(printer, without_tags(operands.items[0])->lambda.body, place);
        break;
    case PRIMITIVE_FORCE:
    case PRIMITIVE_ZONE:
    case PRIMITIVE_REGEX:
        print_term(printer, operands.items[0], place);
        break;
    case PRIMITIVE_ITEM:
        print_item(printer, operands, place);
        break;
    case PRIMITIVE_SLICE:
        print_slice(printer, operands, place);
        break;
    default:
        if (primitive_spelling(expr))
            print_call(printer, primitive_spelling(expr), operands, place);
        else
            print_operator(printer, expr, place);
    }
}
