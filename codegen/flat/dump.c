#include "codegen/flat/dump.h"

#include "compiler/base/text.h"
#include "compiler/core/print.h"

typedef struct {
    Program *program;
    Text text;
    Table functions, variables; /* From each to its numbered name. */
    size_t depth;
} Dumper;

static const char *numbered(Dumper *dumper, Table *names, const void *key, const char *hint)
{
    const char *name = table_get_pointer(names, key);
    if (!name) {
        name = arena_format(dumper->text.arena, "%s#%zu", hint, names->count + 1);
        table_put_pointer(dumper->text.arena, names, key, name);
    }
    return name;
}

static const char *function_name(Dumper *dumper, const FlatFunction *function)
{
    return numbered(dumper, &dumper->functions, function, function->name ? function->name : "f");
}

static const char *variable_name(Dumper *dumper, const Variable *variable)
{
    Arena *arena = dumper->text.arena;
    if (variable->literal)
        return print_argument(dumper->program, variable->literal);
    if (!variable->parent)
        return numbered(dumper, &dumper->variables, variable, variable->name ? variable->name : "v");
    const Type *whole = variable->parent->type;
    const char *parent = variable_name(dumper, variable->parent);
    return whole->kind == TYPE_RECORD ? arena_format(arena, "%s.%s", parent, whole->field_names[variable->index])
                                      : arena_format(arena, "%s.%zu", parent, variable->index);
}

static void start_line(Dumper *dumper)
{
    text_append(&dumper->text, "\n");
    text_repeat(&dumper->text, ' ', 2 * dumper->depth);
}

static void dump_variables(Dumper *dumper, VariableList variables)
{
    vector_each (variable, variables)
        text_format(&dumper->text, " %s", variable_name(dumper, *variable));
}

static void dump_definition(Dumper *dumper, const Variable *variable)
{
    text_format(&dumper->text, "%s :: %s%s", variable_name(dumper, variable), variable->is_borrowed ? "borrowed " : "",
                type_show(dumper->program, variable->type));
}

static void dump_action(Dumper *dumper, const char *verb, VariableList variables)
{
    if (variables.count == 0)
        return;
    start_line(dumper);
    text_append(&dumper->text, verb);
    dump_variables(dumper, variables);
}

static void dump_counts(Dumper *dumper, Counts counts)
{
    dump_action(dumper, "retain", counts.retains);
    dump_action(dumper, "release", counts.releases);
}

static const char *step_verb(const Step *step)
{
    const Type *type = step->result->type;
    switch (step->kind) {
    case STEP_PRIMITIVE:
        return primitive_info(step->operation)->name;
    case STEP_CONSTRUCT:
        return type->kind == TYPE_DATA ? type->constructors.items[step->index].name : "construct";
    case STEP_LIST:
        return "list";
    case STEP_CALL:
        return step->is_jump ? "jump" : "call";
    case STEP_CLOSURE:
        return "closure";
    case STEP_INVOKE:
        return "invoke";
    case STEP_CONSTANT:
        return "constant";
    case STEP_CASE:
        break;
    }
    return "case";
}

static void dump_block(Dumper *dumper, const Block *block, VariableList unused);

static void dump_branch(Dumper *dumper, const Type *subject, const Branch *branch)
{
    dumper->depth++;
    start_line(dumper);
    text_append(&dumper->text, branch->is_default ? "_" : subject->constructors.items[branch->tag].name);
    dump_variables(dumper, branch->fields);
    text_append(&dumper->text, branch->takes_subject ? " (moved out) ->" : " ->");
    dump_block(dumper, branch->block, branch->unused.releases);
    dumper->depth--;
}

static void dump_step(Dumper *dumper, const Step *step)
{
    dump_counts(dumper, step->before);
    start_line(dumper);
    dump_definition(dumper, step->result);
    text_format(&dumper->text, " = %s", step_verb(step));
    if (step->function)
        text_format(&dumper->text, " %s", function_name(dumper, step->function));
    dump_variables(dumper, step->operands);
    vector_each (branch, step->branches)
        dump_branch(dumper, step->operands.items[0]->type, branch);
    dump_counts(dumper, step->after);
}

static void dump_block(Dumper *dumper, const Block *block, VariableList unused)
{
    dumper->depth++;
    dump_action(dumper, "release", unused);
    dump_counts(dumper, block->entry);
    vector_each (step, block->steps)
        dump_step(dumper, *step);
    dump_counts(dumper, block->exit);
    start_line(dumper);
    text_format(&dumper->text, "result %s", variable_name(dumper, block->result));
    dumper->depth--;
}

static void dump_function(Dumper *dumper, const FlatFunction *function)
{
    dumper->variables = (Table){0};
    if (function->purpose)
        text_format(&dumper->text, "\n-- %s", function->purpose);
    text_format(&dumper->text, "\nfunction %s(", function_name(dumper, function));
    vector_each (parameter, function->parameters) {
        text_append(&dumper->text, parameter == function->parameters.items ? "" : ", ");
        dump_definition(dumper, *parameter);
    }
    text_format(&dumper->text, ") :: %s", type_show(dumper->program, function->result_type));
    dump_block(dumper, &function->body, (VariableList){0});
    text_append(&dumper->text, "\n");
}

const char *flat_dump(Program *program, FunctionList functions)
{
    Dumper dumper = {program, .text = {.arena = program->context->arena}};
    vector_each (function, functions)
        dump_function(&dumper, *function);
    return text_string(&dumper.text);
}
