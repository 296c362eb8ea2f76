#include "compiler/graph/outside.h"

#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/core/sequence.h"
#include "compiler/core/serialise.h"
#include "compiler/core/wire_values.h"
#include "compiler/graph/columns.h"
#include "runtime/endpoint/parameter.h"
#include "runtime/format/csv/csv.h"
#include "runtime/format/json/json.h"

enum { PROBLEM_SIZE = 640 };

static _Noreturn void refuse(Evaluator *evaluator, Span span, const char *message, const char *hint)
{
    report_error(evaluator->program->context, span, "%s", message)->hint = hint;
    heap_fail(&evaluator->heap, FAILURE_REPORTED);
}

Outside *outside_find(const Program *program, Primitive kind, const char *name, size_t size)
{
    vector_each (outside, program->outsides)
        if (!(*outside)->source == (kind == PRIMITIVE_PARAMETER) && strlen((*outside)->name) == size &&
            memcmp((*outside)->name, name, size) == 0)
            return *outside;
    return NULL;
}

Outside *outside_of_term(const Program *program, const Expr *term)
{
    if (term->kind != EXPR_PRIMITIVE ||
        (term->primitive.operation != PRIMITIVE_PARAMETER && term->primitive.operation != PRIMITIVE_TABLE))
        return NULL;
    const Expr *name = term->primitive.operands.items[0];
    return name->kind == EXPR_TEXT ? outside_find(program, term->primitive.operation, name->text.bytes, name->text.size)
                                   : NULL;
}

static void add_arguments(Arena *arena, const Operator *op, ExprList *terms)
{
    vector_each (argument, op->arguments)
        vector_push(arena, terms, *argument);
    for (size_t inner = 0; op->inner && inner < op->inner->vertices.count; inner++)
        add_arguments(arena, op->inner->vertices.items[inner].op, terms);
}

static bool is_first_sight(Arena *arena, Table *seen, const void *thing)
{
    if (table_get_pointer(seen, thing))
        return false;
    table_put_pointer(arena, seen, thing, thing);
    return true;
}

void operator_each_term(Program *program, const Operator *op, bool enters_library, TermVisitor *visit, void *data)
{
    Arena *arena = program->context->arena;
    ExprList pending = {0};
    Table seen = {0};
    add_arguments(arena, op, &pending);
    while (pending.count > 0) {
        const Expr *term = pending.items[--pending.count];
        visit(data, term);
        if (term->kind == EXPR_GLOBAL && (enters_library || !term->global->is_library) &&
            is_first_sight(arena, &seen, term->global))
            vector_push(arena, &pending, global_body(program, term->global));
        if (expr_child_count(term) > 0 && is_first_sight(arena, &seen, term))
            for (size_t child = 0; child < expr_child_count(term); child++)
                vector_push(arena, &pending, expr_child(term, child));
    }
}

typedef struct {
    Program *program;
    Table seen;
    OutsideList found;
} Search;

static void note_outside(void *data, const Expr *term)
{
    Search *search = data;
    Outside *outside = outside_of_term(search->program, term);
    if (outside && is_first_sight(search->program->context->arena, &search->seen, outside))
        vector_push(search->program->context->arena, &search->found, outside);
}

OutsideList outsides_read_by(Program *program, const Operator *op)
{
    Search search = {.program = program};
    if (program->outsides.count > 0)
        operator_each_term(program, op, false, note_outside, &search);
    return search.found;
}

static const Setting *setting_of(const Program *program, Symbol name)
{
    const Setting *found = NULL;
    vector_each (setting, program->settings)
        found = (*setting)->name == name ? *setting : found;
    return found;
}

static Outside *declare(Program *program, Primitive kind, Outside outside)
{
    Arena *arena = program->context->arena;
    if (kind == PRIMITIVE_TABLE) {
        Origin origin = {
            .kind = OPERATOR_SOURCE, .name = outside.name, .bare_name = outside.name, .span = outside.span};
        outside.source = operator_make(program, (Operator){.kind = OPERATOR_SOURCE,
                                                           .type = outside.type,
                                                           .endpoint = outside.name,
                                                           .origin = arena_copy(arena, &origin, sizeof origin)});
    } else if (setting_of(program, outside.name)) {
        const Setting *setting = setting_of(program, outside.name);
        outside.text = setting->spell ? setting->spell(arena, setting->written, outside.type) : setting->text;
    }
    vector_push(arena, &program->outsides, arena_copy(arena, &outside, sizeof outside));
    return vector_last(program->outsides);
}

static bool is_fit_name(Value name)
{
    for (size_t i = 0; i < name.length; i++)
        if (sequence_item(name, i).integer < ' ' || sequence_item(name, i).integer == '=')
            return false;
    return name.length > 0;
}

static Outside *use(Evaluator *evaluator, const Expr *primitive, Value name)
{
    Program *program = evaluator->program;
    Arena *arena = program->context->arena;
    Primitive kind = primitive->primitive.operation;
    const char *what = primitive_info(kind)->name;
    const Type *type = kind == PRIMITIVE_TABLE ? primitive->type->parts.items[0] : primitive->type;
    if (!is_fit_name(name))
        refuse(evaluator, primitive->span, "a name cannot be empty, or hold `=` or a control character", NULL);
    Symbol text = symbol_from_bytes(program->context, sequence_bytes(name), name.length);
    if (type->has_undecided)
        refuse(evaluator, primitive->span, arena_format(arena, "nothing decides the type of the %s `%s`", what, text),
               "give its definition a signature");
    if (type->has_function || type->is_wiring)
        refuse(evaluator, primitive->span,
               arena_format(arena, "the %s `%s` has the type `%s`, which cannot be read", what, text,
                            type_show(program, primitive->type)),
               NULL);
    Outside *outside = outside_find(program, kind, text, name.length);
    if (!outside)
        return declare(program, kind, (Outside){text, type, primitive->span, .source = NULL});
    if (!type_same(outside->type, type))
        refuse(evaluator, primitive->span,
               arena_format(arena, "the %s `%s` is read as `%s` and as `%s`, but it has one type", what, text,
                            type_show(program, outside->type), type_show(program, type)),
               "define it once, with a signature, and use that name everywhere");
    return outside;
}

const Expr *outside_note(Evaluator *evaluator, const Expr *primitive)
{
    Program *program = evaluator->program;
    ExprList operands = primitive->primitive.operands;
    if (expr_free_locals(program, operands.items[0]).count > 0)
        refuse(evaluator, operands.items[0]->span, "this name must be known while compiling",
               "write it here as a string, and pass on the value rather than the name");
    Symbol name = use(evaluator, primitive, evaluate(evaluator, operands.items[0]))->name;
    operands = expr_list_of(program, operands.items, operands.count);
    operands.items[0] = expr_text(program, operands.items[0]->span, name, strlen(name));
    return expr_primitive(program, primitive->span, primitive->type, primitive->primitive.operation, operands);
}

int outside_text_kind(Program *program, const Outside *parameter)
{
    return columns_spread(parameter->type) ? SIO_COLUMN_JSON : (int)columns_of(program, parameter->type).items[0].kind;
}

typedef struct {
    Evaluator *evaluator;
    const Outside *parameter;
    SioJson *json;
    Value value;
} Reading;

static void read_json(void *data)
{
    Reading *reading = data;
    reading->value = value_read(reading->evaluator, codec_json(), reading->json, reading->parameter->type);
}

/* No failure may jump out through the runtime. */
static void on_json(void *data, SioJson *json)
{
    ((Reading *)data)->json = json;
    evaluator_try(((Reading *)data)->evaluator, read_json, data);
}

static bool read_setting(Reading *reading)
{
    Program *program = reading->evaluator->program;
    const Outside *parameter = reading->parameter;
    char problem[PROBLEM_SIZE];
    if (sio_parameter_read(parameter->text, outside_text_kind(program, parameter), on_json, reading, problem,
                           sizeof problem))
        return true;
    Diagnostic *error = report_error(program->context, setting_of(program, parameter->name)->span,
                                     "bad value for the parameter `%s`: %s", parameter->name, problem);
    report_note(program->context, error, parameter->span, "it has the type `%s`", type_show(program, parameter->type));
    return false;
}

typedef struct {
    Reading reading;
    SioWriter *writer;
} Putting;

static void put_setting(void *data)
{
    Putting *putting = data;
    value_put(putting->reading.evaluator, putting->writer, putting->reading.parameter->type, putting->reading.value);
}

void outside_put_setting(Program *program, const Outside *parameter, SioWriter *writer)
{
    Putting putting = {{evaluator_create(program), parameter, .json = NULL}, writer};
    if (read_setting(&putting.reading))
        evaluator_try(putting.reading.evaluator, put_setting, &putting);
}

Value outside_fix(Evaluator *evaluator, const Expr *primitive, const Value *operands)
{
    if (primitive->primitive.operation != PRIMITIVE_PARAMETER)
        refuse(evaluator, primitive->span,
               primitive->primitive.operation == PRIMITIVE_TABLE
                   ? "a table is read when the node starts, so it cannot decide the wiring or a window's size"
                   : "a C function runs only on a node, so it cannot decide the wiring or a window's size",
               "a `parameter` can");
    Outside *parameter = use(evaluator, primitive, operands[0]);
    parameter->is_fixed = true;
    if (!parameter->text)
        return value_retain(operands[1]);
    if (strstr(parameter->text, "${"))
        refuse(evaluator, primitive->span,
               "this parameter decides the wiring or a window's size, so its setting cannot hold a ${VARIABLE}",
               "variables are expanded on the node");
    Reading reading = {evaluator, parameter, .json = NULL};
    if (!read_setting(&reading))
        heap_fail(&evaluator->heap, FAILURE_REPORTED);
    return reading.value;
}

static void report_unknown(Program *program, const Setting *setting)
{
    Suggestion suggestion = {.wrong = setting->name};
    vector_each (outside, program->outsides)
        if (!(*outside)->source)
            suggestion_offer(&suggestion, (*outside)->name);
    Diagnostic *error =
        report_error(program->context, setting->span, "the program uses no parameter named `%s`", setting->name);
    if (suggestion.best)
        report_hint(program->context, error, "did you mean `%s`?", suggestion.best);
}

const Setting *outside_check_settings(Program *program)
{
    const Setting *first = NULL;
    vector_each (setting, program->settings) {
        if (setting_of(program, (*setting)->name) != *setting)
            continue;
        const Outside *parameter =
            outside_find(program, PRIMITIVE_PARAMETER, (*setting)->name, strlen((*setting)->name));
        if (!parameter)
            report_unknown(program, *setting);
        else if (strstr(parameter->text, "${") ||
                 read_setting(&(Reading){evaluator_create(program), parameter, .json = NULL}))
            continue;
        first = first ? first : *setting;
    }
    return first;
}
