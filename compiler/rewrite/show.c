#include "compiler/rewrite/show.h"

#include "compiler/base/text.h"
#include "compiler/core/print.h"
#include "compiler/rewrite/terms.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef struct {
    Program *program;
    Text text;
    const Graph *graph;
    Symbol *names;            /* For each vertex that has a definition of its own. */
    Table inner_names;        /* For the input of each inner pipeline, and each stream that it uses twice. */
    Table taken;              /* The names that have been made up. */
    Table stand_ins;          /* For each global that a program could not name. */
    VECTOR(Global *) helpers; /* Those stand-ins, which are defined after the sinks. */
} Shower;

/* It ends in a prime, so as not to be one of the user's. */
static Symbol make_up_name(Shower *shower, const char *base)
{
    Context *context = shower->program->context;
    Symbol name = symbol(context, arena_format(context->arena, "%s'", base));
    for (size_t count = 2; table_get_pointer(&shower->taken, name); count++)
        name = symbol(context, arena_format(context->arena, "%s%zu'", base, count));
    table_put_pointer(context->arena, &shower->taken, name, name);
    return name;
}

static bool can_be_named(const Expr *term)
{
    const Global *global = term->global;
    if (term_is_library(term, "Basics", "compose") || term_is_library(term, "Lists", "range"))
        return true; /* They have their own syntax. */
    return !global->is_library || global->is_public;
}

/* The rules build lists with two primitives that only the library has. */
static const Expr *in_public_words(Program *program, const Expr *term)
{
    if (term->kind == EXPR_PRIMITIVE && term->primitive.operation == PRIMITIVE_RESERVE)
        return expr_make(program, (Expr){.kind = EXPR_LIST, .type = term->type});
    if (term->kind != EXPR_PRIMITIVE || term->primitive.operation != PRIMITIVE_PUSH_BACK)
        return term;
    const Expr *const *operands = term->primitive.operands.items;
    const Expr *last = expr_make(program, (Expr){.kind = EXPR_LIST, .items = EXPRS(program, operands[1])});
    return expr_primitive(program, term->span, term->type, PRIMITIVE_APPEND, EXPRS(program, operands[0], last));
}

static const Expr *with_stand_ins(void *data, const Expr *term)
{
    Shower *shower = data;
    Program *program = shower->program;
    if (term->kind != EXPR_GLOBAL || can_be_named(term))
        return in_public_words(program, expr_map(program, term, with_stand_ins, shower));
    const Span *definition = &term->global->span; /* One stand-in serves it at every type. */
    Global *helper = table_get(&shower->stand_ins, definition, sizeof *definition);
    if (!helper) {
        helper =
            program_constant(program, make_up_name(shower, term->global->name), global_body(program, term->global));
        helper->is_top_level = true;
        table_put(program->context->arena, &shower->stand_ins, definition, sizeof *definition, helper);
        vector_push(program->context->arena, &shower->helpers, helper);
    }
    return expr_make(program, (Expr){EXPR_GLOBAL, term->type, term->span, .global = helper});
}

static const char *quoted(Program *program, Symbol name)
{
    return print_expr(program, expr_text(program, (Span){0}, name, strlen(name)));
}

/* In the largest unit that it is a whole number of. Durations count only to the nanosecond. */
static void write_duration(Text *text, const Expr *literal)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"d", 864e11}, {"h", 36e11}, {"min", 6e10}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    double nanoseconds = fmin(round(literal->real * 1e6), 0x1p63);
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && (nanoseconds == 0 || fmod(nanoseconds, units[unit].nanoseconds) != 0))
        unit++;
    text_format(text, " %.0f%s", nanoseconds / units[unit].nanoseconds, units[unit].name);
}

static bool is_sized_by_time(const Expr *maker)
{
    if (maker->kind != EXPR_PRIMITIVE || maker->type->kind != TYPE_WINDOW_MAKER)
        return false;
    vector_each (operand, maker->primitive.operands)
        if ((*operand)->kind != EXPR_FLOAT)
            return false;
    return maker->primitive.operands.count > 0;
}

static void write_argument(Shower *shower, const Expr *argument, ArgumentRole role)
{
    if (role_is_size(role) && argument->kind == EXPR_FLOAT) {
        write_duration(&shower->text, argument);
    } else if (is_sized_by_time(argument)) {
        text_format(&shower->text, " (%s", primitive_info(argument->primitive.operation)->name);
        vector_each (operand, argument->primitive.operands)
            write_duration(&shower->text, *operand);
        text_append(&shower->text, ")");
    } else {
        text_format(&shower->text, " %s",
                    print_argument(shower->program, shower->graph ? with_stand_ins(shower, argument) : argument));
    }
}

static void write_inner(Shower *shower, const Graph *inner);

/* The operator with all of its arguments but its streams. */
static void write_operator(Shower *shower, const Operator *op)
{
    Program *program = shower->program;
    const char *kind = operator_variety(op);
    if (op->kind == OPERATOR_HOLE) {
        text_append(&shower->text, op->endpoint);
    } else if (op->kind == OPERATOR_SOURCE) {
        text_format(&shower->text, "(stream%s %s :: %s)",
                    operator_keeps_retained(op) ? "Mqtt"
                    : op->keeps_topic           ? "Messages"
                                                : "Source",
                    quoted(program, op->endpoint), type_show(program, type_wrap(program, TYPE_STREAM, op->type)));
    } else if (op->kind == OPERATOR_RELAY) {
        text_append(&shower->text, "id");
    } else {
        text_format(&shower->text, "stream%c%s", toupper((unsigned char)kind[0]), kind + 1);
    }
    bool has_no_tolerance = op->kind == OPERATOR_TIMED && strcmp(kind, "timed") == 0;
    for (size_t i = has_no_tolerance; i < op->arguments.count; i++)
        write_argument(shower, op->arguments.items[i], operator_role(op, i));
    if (op->inner)
        write_inner(shower, op->inner);
}

/* What comes before input `index` of an operator; past the last, what comes after them. */
static const char *punctuation(const Operator *op, size_t index)
{
    if (!operator_takes_list(op))
        return index < op->inputs.count ? " " : "";
    if (index == op->inputs.count)
        return index ? "]" : " []";
    return index ? ", " : " [";
}

static void write_nested(Shower *shower, const Operator *op)
{
    write_operator(shower, op);
    for (size_t i = 0; i < op->inputs.count; i++) {
        Symbol name = table_get_pointer(&shower->inner_names, op->inputs.items[i]);
        bool is_bare = name || operator_takes_list(op) || op->inputs.items[i]->kind == OPERATOR_HOLE;
        text_format(&shower->text, "%s%s", punctuation(op, i), is_bare ? "" : "(");
        if (name)
            text_append(&shower->text, name);
        else
            write_nested(shower, op->inputs.items[i]);
        text_append(&shower->text, is_bare ? "" : ")");
    }
    text_append(&shower->text, punctuation(op, op->inputs.count));
}

static void write_inner(Shower *shower, const Graph *inner)
{
    Symbol name = NULL;
    vector_each (vertex, inner->vertices) {
        if (vertex != inner->vertices.items && vertex->consumers.count < 2)
            continue;
        name = make_up_name(shower, "s");
        text_format(&shower->text, vertex == inner->vertices.items ? " (\\%s -> " : "let %s = ", name);
        if (vertex != inner->vertices.items) {
            write_nested(shower, vertex->op);
            text_append(&shower->text, " in ");
        }
        table_put_pointer(shower->text.arena, &shower->inner_names, vertex->op, name);
    }
    if (inner->vertices.count == 1)
        text_append(&shower->text, name);
    else
        write_nested(shower, vector_last(inner->vertices).op);
    text_append(&shower->text, ")");
}

const char *show_stream(Program *program, const Operator *stream)
{
    Shower shower = {.program = program, .text.arena = program->context->arena};
    write_nested(&shower, stream);
    return text_string(&shower.text);
}

static bool is_stage(const Operator *op)
{
    return !operator_takes_list(op) && op->inputs.count == 1;
}

static void write_pipeline(Shower *shower, size_t index)
{
    const Vertex *vertex = &shower->graph->vertices.items[index];
    const Operator *op = vertex->op;
    if (is_stage(op)) {
        size_t input = vertex->inputs.items[0];
        if (shower->names[input])
            text_append(&shower->text, shower->names[input]);
        else
            write_pipeline(shower, input);
        text_append(&shower->text, "\n  |> ");
    }
    write_operator(shower, op);
    for (size_t i = 0; !is_stage(op) && i <= op->inputs.count; i++)
        text_format(&shower->text, "%s%s", punctuation(op, i),
                    i < op->inputs.count ? shower->names[vertex->inputs.items[i]] : "");
    if (op->origin && op->origin->is_named)
        text_format(&shower->text, " |> streamNamed %s", quoted(shower->program, op->origin->bare_name));
}

/* A stream has a definition of its own unless its one consumer goes on with its pipeline. */
static Symbol name_for(Shower *shower, const Vertex *vertex)
{
    if (vertex->op->kind == OPERATOR_SINK)
        return vertex->op->endpoint;
    if (vertex->consumers.count == 1 && is_stage(shower->graph->vertices.items[vertex->consumers.items[0]].op))
        return NULL;
    return make_up_name(shower, "stream");
}

const char *show_graph(Program *program, const Graph *graph)
{
    Arena *arena = program->context->arena;
    Shower shower = {program, {.arena = arena}, graph, .names = arena_array(arena, Symbol, graph->vertices.count)};
    for (size_t v = 0; v < graph->vertices.count; v++) {
        shower.names[v] = name_for(&shower, &graph->vertices.items[v]);
        if (!shower.names[v])
            continue;
        text_format(&shower.text, "%s%s = ", shower.text.size ? "\n" : "", shower.names[v]);
        write_pipeline(&shower, v);
        text_append(&shower.text, "\n");
    }
    for (size_t i = 0; i < shower.helpers.count; i++) {
        const Global *helper = shower.helpers.items[i];
        text_format(&shower.text, "\n%s = %s\n", helper->name,
                    print_expr(program, with_stand_ins(&shower, helper->body)));
    }
    return text_string(&shower.text);
}

const char *show_size(Program *program, const Expr *size)
{
    Text text = {.arena = program->context->arena};
    bool is_maker = size->kind == EXPR_PRIMITIVE;
    ExprList operands = is_maker ? size->primitive.operands : EXPRS(program, size);
    text_append(&text, is_maker ? primitive_info(size->primitive.operation)->name : "");
    vector_each (operand, operands) {
        if ((*operand)->kind == EXPR_FLOAT)
            write_duration(&text, *operand);
        else
            text_format(&text, " %s", print_argument(program, *operand));
    }
    return text_string(&text) + !is_maker;
}
