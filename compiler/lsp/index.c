#include "compiler/lsp/index.h"

#include <string.h>

#include "compiler/lsp/places.h"
#include "compiler/types/names.h"
#include "compiler/types/store.h"

enum { CALLER_DEPTH_LIMIT = 16 };

typedef struct {
    Index *index;
    Arena *arena;
    const Locals *locals;
} Walker;

static void walk_expr(Walker *walker, const AstExpr *expr);
static void walk_declaration(Walker *walker, const AstDeclaration *declaration);

static Mention *add(Walker *walker, Mention mention)
{
    mention.locals = walker->locals;
    vector_push(walker->arena, &walker->index->mentions, mention);
    return &vector_last(walker->index->mentions);
}

static Mention *add_value(Walker *walker, AstName name, const Binding *binding, const CheckedType *type)
{
    return add(walker,
               (Mention){MENTION_VALUE, name, binding ? binding->span : (Span){0}, .type = type, .binding = binding});
}

static void declare_value(Walker *walker, AstName name, const Binding *binding)
{
    add_value(walker, name, binding, binding->type)->declares = true;
}

static Mention *add_field(Walker *walker, AstName name, const CheckedType *record)
{
    return add(walker, (Mention){MENTION_FIELD, name, .type = record});
}

/* Marks the last two mentions, if they are a field and a value in one place. */
static void note_pun(Walker *walker, AstName field, Span value)
{
    Mention *last = &vector_last(walker->index->mentions);
    if (field.span.start == value.start)
        last[0].is_punned = last[-1].is_punned = true;
}

static void bring_into_sight(Walker *walker, const Binding *binding)
{
    walker->locals = arena_copy(walker->arena, &(Locals){binding, walker->locals}, sizeof(Locals));
}

/* Types */

static void add_type_name(Walker *walker, AstName name, const TypeDefinition *definition, bool declares)
{
    Span target = definition ? definition->declaration->name.span : (Span){0};
    add(walker, (Mention){MENTION_TYPE, name, target, declares, .definition = definition});
}

static void walk_type(Walker *walker, const AstType *type)
{
    const Analysis *analysis = &walker->index->analysis;
    if (type->kind == AST_TYPE_NAMED)
        add_type_name(walker, type->name,
                      names_meaning(analysis->program, analysis->module, NAMESPACE_TYPE, type->name), false);
    else if (type->name.name)
        add(walker, (Mention){MENTION_TYPE_VARIABLE, .name = type->name});
    for (size_t i = 0; i < type->parts.count; i++) {
        if (type->kind == AST_TYPE_RECORD)
            add(walker, (Mention){MENTION_FIELD, type->field_names.items[i], .declares = true,
                                  .written = type->parts.items[i]});
        walk_type(walker, type->parts.items[i]);
    }
}

static void walk_type_definition(Walker *walker, const TypeDefinition *definition)
{
    const AstDeclaration *declaration = definition->declaration;
    add_type_name(walker, declaration->name, definition, true);
    if (declaration->kind == AST_ALIAS)
        walk_type(walker, declaration->scheme.type);
    for (size_t i = 0; i < declaration->constructors.count; i++) {
        declare_value(walker, declaration->constructors.items[i].name, definition->constructors.items[i]);
        vector_each (field, declaration->constructors.items[i].fields)
            walk_type(walker, *field);
    }
}

/* Patterns and blocks. These leave the names that they bind in sight. */

static void walk_pattern(Walker *walker, const AstPattern *pattern)
{
    const CheckedPattern *checked = pattern->checked;
    if (pattern->kind == AST_PATTERN_CONSTRUCTOR) {
        add_value(walker, pattern->name, checked->binding, NULL);
    } else if (checked->binding) {
        declare_value(walker, pattern->name, checked->binding);
        bring_into_sight(walker, checked->binding);
    }
    for (size_t i = 0; i < pattern->parts.count; i++) {
        if (pattern->kind == AST_PATTERN_RECORD)
            add_field(walker, pattern->field_names.items[i], checked->type);
        walk_pattern(walker, pattern->parts.items[i]);
        if (pattern->kind == AST_PATTERN_RECORD)
            note_pun(walker, pattern->field_names.items[i], pattern->parts.items[i]->span);
    }
}

static void walk_block(Walker *walker, AstDeclarationList block)
{
    vector_each (declaration, block) {
        if ((*declaration)->kind == AST_DEFINITION)
            bring_into_sight(walker, (*declaration)->checked->binding);
        else if ((*declaration)->kind == AST_BINDING)
            walk_pattern(walker, (*declaration)->pattern);
    }
    vector_each (declaration, block)
        walk_declaration(walker, *declaration);
}

/* Expressions */

static void walk_clause(Walker *walker, const AstClause *clause)
{
    const Locals *outer = walker->locals;
    vector_each (pattern, clause->patterns)
        walk_pattern(walker, *pattern);
    walk_block(walker, clause->where);
    vector_each (body, clause->bodies) {
        walk_expr(walker, body->condition);
        walk_expr(walker, body->result);
    }
    walker->locals = outer;
}

static void walk_parts(Walker *walker, const AstExpr *expr)
{
    for (size_t i = 0; ast_child(expr, i); i++)
        walk_expr(walker, ast_child(expr, i));
    AstClauseList clauses = ast_clauses(expr);
    vector_each (clause, clauses)
        walk_clause(walker, *clause);
}

static void walk_record(Walker *walker, const AstExpr *expr)
{
    walk_expr(walker, expr->record.base);
    vector_each (field, expr->record.fields) {
        add_field(walker, field->name, expr->checked->type)->declares = expr->kind == AST_RECORD;
        walk_expr(walker, field->value);
        note_pun(walker, field->name, field->value->span);
    }
}

static void walk_accessor(Walker *walker, const AstExpr *expr)
{
    const CheckedType *function = checked_resolve(expr->checked->type);
    const CheckedType *record = function->shape == SHAPE_FUNCTION ? checked_resolve(function->parts.items[0]) : NULL;
    vector_each (field, expr->path) {
        add_field(walker, *field, record);
        record = record_field(record, field->name).type;
    }
}

static void walk_expr(Walker *walker, const AstExpr *expr)
{
    if (!expr)
        return;
    const Locals *outer = walker->locals;
    switch (expr->kind) {
    case AST_LITERAL:
    case AST_OPERATOR:
        add(walker, (Mention){MENTION_TERM, {.span = expr->span}, .type = expr->checked->type});
        break;
    case AST_VARIABLE:
    case AST_CONSTRUCTOR:
        add_value(walker, expr->name, expr->checked->binding, expr->checked->type)->expr = expr;
        break;
    case AST_APPLY:
        vector_push(walker->arena, &walker->index->calls, expr);
        walk_parts(walker, expr);
        break;
    case AST_LET:
        walk_block(walker, expr->let.block);
        walk_parts(walker, expr);
        break;
    case AST_RECORD:
    case AST_UPDATE:
        walk_record(walker, expr);
        break;
    case AST_ACCESS:
        walk_parts(walker, expr);
        add_field(walker, expr->access.field, expr->access.of->checked->type);
        break;
    case AST_ACCESSOR:
        walk_accessor(walker, expr);
        break;
    case AST_ANNOTATED:
        walk_parts(walker, expr);
        walk_type(walker, expr->annotated.scheme.type);
        break;
    default:
        walk_parts(walker, expr);
    }
    walker->locals = outer;
}

/* Declarations */

static void walk_definition(Walker *walker, const AstDeclaration *declaration)
{
    const Binding *binding = declaration->checked->binding;
    if (declaration->signature)
        declare_value(walker, declaration->signature->name, binding);
    vector_each (clause, declaration->clauses) {
        Span span = (*clause)->span;
        if (binding) { /* A clause begins with the name. */
            span.end = span.start + (uint32_t)strlen(binding->name);
            declare_value(walker, (AstName){.name = binding->name, .span = span}, binding);
        }
        walk_clause(walker, *clause);
    }
}

static void walk_rule(Walker *walker, const AstDeclaration *rule)
{
    add(walker, (Mention){MENTION_RULE, rule->name, rule->name.span, true, .rule = rule});
    for (size_t i = 0; i < rule->parameters.count; i++) {
        const Binding *parameter = rule->checked->parameters.items[i];
        declare_value(walker, rule->parameters.items[i], parameter);
        bring_into_sight(walker, parameter);
        vector_each (name, rule->rule.ordered)
            if (name->name == parameter->name)
                add_value(walker, *name, parameter, parameter->type);
    }
    walk_expr(walker, rule->rule.left);
    walk_expr(walker, rule->rule.right);
    walker->locals = NULL;
}

static void walk_import(Walker *walker, AstName name)
{
    Mention *mention = add(walker, (Mention){MENTION_MODULE, .name = name});
    vector_each (import, walker->index->analysis.module->imports)
        if ((*import)->name == name.name)
            mention->target.source = (*import)->ast->source;
}

static void walk_declaration(Walker *walker, const AstDeclaration *declaration)
{
    if (declaration->kind == AST_FOREIGN)
        declare_value(walker, declaration->name, declaration->checked->binding);
    if (declaration->kind == AST_FOREIGN || declaration->kind == AST_SIGNATURE)
        walk_type(walker, declaration->scheme.type);
    else if (declaration->kind == AST_DEFINITION || declaration->kind == AST_BINDING)
        walk_definition(walker, declaration);
    else if (declaration->kind == AST_RULE)
        walk_rule(walker, declaration);
    else if (declaration->kind == AST_IMPORT)
        walk_import(walker, declaration->name);
}

const Index *index_module(Analysis analysis)
{
    Arena *arena = analysis.context->arena;
    Walker walker = {arena_new(arena, Index), arena, NULL};
    walker.index->analysis = analysis;
    vector_each (definition, analysis.module->types)
        walk_type_definition(&walker, *definition);
    vector_each (declaration, analysis.module->ast->declarations)
        walk_declaration(&walker, *declaration);
    return walker.index;
}

/* Questions */

const Mention *index_find(const Index *index, uint32_t offset)
{
    const Mention *found = NULL;
    vector_each (mention, index->mentions)
        if (span_touches(mention->name.span, offset) &&
            (!found || (offset < mention->name.span.end && (mention->name.name || !found->name.name)) ||
             mention->is_punned))
            found = mention;
    return found;
}

/* What the first use of the definition that quantifies a variable puts in its place; or NULL. */
static const CheckedType *type_at_first_use(const Index *index, const CheckedType *variable)
{
    vector_each (mention, index->mentions) {
        const Definition *used = mention->expr && mention->binding ? mention->binding->definition : NULL;
        CheckedTypeList arguments = used ? mention->expr->checked->type_arguments : (CheckedTypeList){0};
        for (size_t i = 0; i < arguments.count && i < used->variables.count; i++)
            if (used->variables.items[i] == variable && checked_resolve(arguments.items[i]) != variable)
                return checked_resolve(arguments.items[i]);
    }
    return NULL;
}

const CheckedType *index_record(const Index *index, const Mention *field)
{
    const CheckedType *record = field->type ? checked_resolve(field->type) : NULL;
    for (size_t depth = 0; record && record->is_quantified && depth < CALLER_DEPTH_LIMIT; depth++) {
        const CheckedType *given = type_at_first_use(index, record);
        if (!given || (given->shape != SHAPE_RECORD && given->shape != SHAPE_VARIABLE))
            break;
        record = given;
    }
    return record;
}

RecordField record_field(const CheckedType *record, Symbol name)
{
    size_t index = record && record->field_names ? store_field_index(record, name, 0) : SIZE_MAX;
    if (index == SIZE_MAX)
        return (RecordField){0};
    return (RecordField){checked_resolve(record->parts.items[index]), record->field_names[index].span};
}

Span index_target(const Index *index, const Mention *mention)
{
    if (mention->kind != MENTION_FIELD)
        return mention->target;
    RecordField field = record_field(index_record(index, mention), mention->name.name);
    return field.type ? field.span : mention->name.span;
}

bool mentions_agree(const Mention *a, const Mention *b)
{
    if (a->kind != b->kind || a->name.name != b->name.name)
        return false;
    return a->kind == MENTION_FIELD || (a->target.source && b->target.source && a->target.start == b->target.start &&
                                        strcmp(a->target.source->path, b->target.source->path) == 0);
}

Span mention_span(const Mention *mention)
{
    Span span = mention->name.span;
    if (mention->name.module)
        span.start = span.end - (uint32_t)strlen(mention->name.name);
    return span;
}
