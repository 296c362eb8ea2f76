#include "compiler/types/explain.h"

#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/base/text.h"
#include "compiler/types/hints.h"
#include "compiler/types/show.h"
#include "compiler/types/slips.h"
#include "compiler/types/store.h"
#include "compiler/types/unify.h"

enum { LISTED_FIELDS = 12 };

typedef struct {
    Checker *checker;
    Context *context;
    TypeNamer namer;
    Span span;
    Expected expected;
    CheckedType *found;
    Conflict conflict;
} Explanation;

const char *explain_name_of(Arena *arena, const AstExpr *function)
{
    if (function->kind == AST_OPERATOR)
        return arena_format(arena, "`%s`", ast_operator_text(function->builtin));
    if (function->kind == AST_VARIABLE || function->kind == AST_CONSTRUCTOR)
        return arena_format(arena, "`%s`", show_name(arena, function->name));
    return function->kind == AST_NEGATE ? "`-`" : NULL;
}

void explain_function(Checker *checker, Diagnostic *error, const AstExpr *function)
{
    const Binding *binding = function->checked->binding;
    if (binding && binding->kind != BINDING_LOCAL && checked_resolve(binding->type)->shape == SHAPE_FUNCTION)
        report_note(checker->context, error, (Span){0}, "%s :: %s", show_name(checker->arena, function->name),
                    checked_show_signature(checker->context, binding->type));
}

static const char *argument_label(Arena *arena, Reason reason)
{
    static const char *const ordinals[] = {"first", "second", "third", "fourth", "fifth", "sixth"};
    const char *name = explain_name_of(arena, reason.function);
    name = name ? name : "this function";
    if (reason.kind == BECAUSE_PIPED)
        return arena_format(arena, "what flows into %s", name);
    if (reason.function->kind == AST_NEGATE)
        return "the operand of `-`";
    if (reason.function->kind == AST_OPERATOR && reason.index < 2)
        return arena_format(arena, "the %s operand of %s", reason.index ? "right" : "left", name);
    if (reason.function->kind == AST_OPERATOR)
        return "the argument of the function that it is given to";
    if (reason.is_result)
        return arena_format(arena, "the function given to %s", name);
    if (reason.index < COUNT_OF(ordinals))
        return arena_format(arena, "the %s argument of %s", ordinals[reason.index], name);
    return arena_format(arena, "argument %zu of %s", reason.index + 1, name);
}

static void add_reason(const Explanation *explanation, Diagnostic *error)
{
    static const struct {
        const char *label, *note;
    } wording[] = {
        [BECAUSE_SIGNATURE] = {NULL, "the type is stated here"},
        [BECAUSE_CONDITION] = {"a condition is `True` or `False`", NULL},
        [BECAUSE_BRANCH] = {"all branches must have one type", "the first branch is here"},
        [BECAUSE_ITEM] = {"all items of a list must have one type", "the first item is here"},
        [BECAUSE_RANGE] = {"a range counts in `Int`s", NULL},
        [BECAUSE_UPDATE] = {"an update keeps the type of the field", NULL},
        [BECAUSE_PATTERN] = {"this pattern cannot match such a value", NULL},
        [BECAUSE_RULE] = {"both sides of a rule must be streams of one type", "the left side is here"},
    };
    Arena *arena = explanation->context->arena;
    Reason reason = explanation->expected.reason;
    error->label = wording[reason.kind].label;
    if (wording[reason.kind].note && reason.span.source)
        report_note(explanation->context, error, reason.span, "%s", wording[reason.kind].note);
    if (reason.function) {
        error->label =
            arena_format(arena, "%s%s", reason.is_result ? "the result of " : "", argument_label(arena, reason));
        explain_function(explanation->checker, error, reason.function);
    }
}

static bool share_a_line(Span a, Span b)
{
    uint32_t first = a.start < b.start ? a.start : b.start, last = a.start < b.start ? b.start : a.start;
    return a.source == b.source && !memchr(a.source->text + first, '\n', last - first);
}

/* Whether it is a place in the user's own text that the diagnostic does not show yet. */
static bool is_worth_showing(const Explanation *explanation, const Diagnostic *error, Span span)
{
    if (!span.source || share_a_line(span, error->span))
        return false;
    vector_each (note, error->notes)
        if (share_a_line(span, note->span))
            return false;
    vector_each (module, explanation->checker->program->modules)
        if ((*module)->ast->source == span.source)
            return !(*module)->is_library;
    return false;
}

static void add_origin(Explanation *explanation, Diagnostic *error, const CheckedType *type)
{
    if (type->shape != SHAPE_FUNCTION && is_worth_showing(explanation, error, type->origin))
        report_note(explanation->context, error, type->origin, "%s comes from here",
                    show_phrase(&explanation->namer, type));
}

/* The fields of `record` that `other` lacks, or all of them. NULL if there are none. */
static const char *list_fields(Arena *arena, const CheckedType *record, const CheckedType *other)
{
    Text text = {.arena = arena};
    for (size_t i = 0, count = 0; i < record->parts.count && count <= LISTED_FIELDS; i++) {
        Symbol name = record->field_names[i].name;
        if (other && store_field_index(other, name, i) != SIZE_MAX)
            continue;
        text_format(&text, count == LISTED_FIELDS ? "%s..." : "%s`%s`", count ? ", " : "", ast_field_text(arena, name));
        count++;
    }
    return text.size ? text_string(&text) : NULL;
}

static void add_record_difference(const Explanation *explanation, Diagnostic *error)
{
    Context *context = explanation->context;
    const char *missing = list_fields(context->arena, explanation->conflict.expected, explanation->conflict.found);
    const char *surplus = list_fields(context->arena, explanation->conflict.found, explanation->conflict.expected);
    if (missing)
        report_note(context, error, (Span){0}, "expected, but not found: %s", missing);
    if (surplus)
        report_note(context, error, (Span){0}, "found, but not expected: %s", surplus);
    if (surplus && !missing && explanation->expected.reason.function)
        report_hint(context, error,
                    "a signature takes records with more fields if it is written `{ r | name :: Type }`");
}

/* Why the function being called does not take just any type for a signature's variable, if that needs saying. */
static bool add_callee_hint(const Explanation *explanation, Diagnostic *error)
{
    const AstExpr *function = explanation->expected.reason.function;
    const Binding *binding = function ? function->checked->binding : NULL;
    const Definition *callee = binding && binding->kind == BINDING_DEFINITION ? binding->definition : NULL;
    if (callee && callee->is_open)
        report_hint(explanation->context, error, "`%s` is recursive, and cannot call itself at another type",
                    binding->name);
    else if (callee && !callee->is_top_level && callee->declaration->signature)
        report_hint(explanation->context, error,
                    "the signature of `%s` shares the variables of the one around it; a new name stands for any type",
                    binding->name);
    return error->hint != NULL;
}

static bool are_namesakes(const CheckedType *a, const CheckedType *b)
{
    return show_head(a) && show_head(b) && strcmp(show_head(a), show_head(b)) == 0;
}

static Diagnostic *report_difference(Explanation *explanation)
{
    Context *context = explanation->context;
    TypeNamer *namer = &explanation->namer;
    const CheckedType *expected = explanation->conflict.expected, *found = explanation->conflict.found;
    ReasonKind kind = explanation->expected.reason.kind;
    const char *whole = show_phrase(namer, explanation->expected.type);
    Diagnostic *error = report_error(context, explanation->span, "expected %s, found %s", whole,
                                     show_phrase(namer, explanation->found));
    add_reason(explanation, error);
    if (explanation->conflict.inside) {
        const char *wanted = show_phrase(namer, expected);
        report_note(context, error, (Span){0}, "in the field `%s`: expected %s, found %s",
                    ast_field_text(context->arena, explanation->conflict.inside), wanted, show_phrase(namer, found));
    }
    add_origin(explanation, error, expected);
    add_origin(explanation, error, found);
    if (expected->shape == SHAPE_RECORD && found->shape == SHAPE_RECORD)
        add_record_difference(explanation, error);
    else if (expected->data != found->data && are_namesakes(expected, found))
        report_hint(context, error, "two different types have this name");
    else if (kind != BECAUSE_PATTERN && kind != BECAUSE_WRITTEN)
        error->hint =
            hint_for_types(explanation->checker->program, expected, found, explanation->expected.reason.function);
    if (!error->hint && (expected->is_quantified || found->is_quantified) && !add_callee_hint(explanation, error))
        report_hint(context, error, "the signature lets callers choose the type %s",
                    show_phrase(namer, expected->is_quantified ? expected : found));
    return error;
}

static Diagnostic *report_missing_constraint(Explanation *explanation)
{
    unsigned need = explanation->conflict.need;
    const char *name = explanation->conflict.culprit->name;
    const char *constraint = need & NEEDS_NUM ? "Num" : need & NEEDS_APPEND ? "Append" : "Ord";
    const char *use = need & NEEDS_NUM      ? "is used as a number"
                      : need & NEEDS_APPEND ? "is appended"
                                            : "is compared or shown";
    Diagnostic *error = report_error(explanation->context, explanation->span,
                                     "`%s` %s, but its signature lets it be any type", name, use);
    add_reason(explanation, error);
    add_origin(explanation, error, explanation->conflict.culprit);
    if (explanation->conflict.culprit == explanation->conflict.found || !add_callee_hint(explanation, error))
        report_hint(explanation->context, error, "begin the signature with `%s %s =>`", constraint, name);
    return error;
}

static Diagnostic *report_need(Explanation *explanation)
{
    Context *context = explanation->context;
    const Conflict *conflict = &explanation->conflict;
    const CheckedType *culprit = conflict->culprit;
    if (culprit->is_quantified && culprit->name)
        return report_missing_constraint(explanation);
    if (conflict->need & (NEEDS_NUM | NEEDS_APPEND))
        return report_difference(explanation);
    const char *phrase = show_phrase(&explanation->namer, culprit);
    Diagnostic *error;
    if (conflict->need & NEEDS_EVENT) {
        error = report_error(context, explanation->span,
                             "an event cannot hold a stream, a window maker or a sink, such as %s", phrase);
        report_hint(context, error,
                    "streams are wired up while compiling; combine them with `streamJoin` or `streamMerge`");
    } else {
        const char *why = culprit->shape == SHAPE_FUNCTION     ? "it is a function"
                          : culprit->shape != SHAPE_DATA       ? "it is not data"
                          : culprit->data->unmet & NEEDS_EVENT ? "it may hold a stream"
                                                               : "it may hold a function";
        error = report_error(context, explanation->span, "%s cannot be compared or shown, because %s", phrase, why);
        report_note(context, error, (Span){0}, "`Ord` is needed here, and covers only data without functions");
        error->hint = hint_for_operand(explanation->checker->program, culprit);
    }
    add_reason(explanation, error);
    return error;
}

static void suggest_field(const Explanation *explanation, Diagnostic *error)
{
    Context *context = explanation->context;
    const CheckedType *record = explanation->conflict.culprit;
    Suggestion suggestion = {.wrong = explanation->conflict.field.name};
    for (size_t i = 0; i < record->parts.count; i++)
        suggestion_offer(&suggestion, record->field_names[i].name);
    if (suggestion.best)
        report_hint(context, error, "did you mean `%s`?", ast_field_text(context->arena, suggestion.best));
    else if (record->is_quantified)
        report_hint(context, error, "ask for it in the signature: `{ %s | %s :: ... }`", record->name,
                    ast_field_text(context->arena, suggestion.wrong));
    else if (record->alias && record->parts.count)
        report_hint(context, error, "its fields are %s", list_fields(context->arena, record, NULL));
}

static Diagnostic *report_field(Explanation *explanation)
{
    Context *context = explanation->context;
    const CheckedType *culprit = explanation->conflict.culprit;
    AstName field = explanation->conflict.field;
    bool is_record = culprit->shape == SHAPE_RECORD || culprit->is_quantified;
    bool is_here = span_holds(explanation->span, field.span);
    Diagnostic *error =
        report_error(context, is_here ? field.span : explanation->span, "%s %s no field `%s`",
                     show_phrase(&explanation->namer, culprit), is_record ? "has" : "is not a record, so it has",
                     ast_field_text(context->arena, field.name));
    if (!is_here)
        add_reason(explanation, error);
    if (is_worth_showing(explanation, error, field.span))
        report_note(context, error, field.span, "the field is needed here");
    if (is_record)
        suggest_field(explanation, error);
    else
        error->hint = hint_for_method(context->arena, explanation->checker->program, culprit, field.name);
    if (!is_record && !error->hint)
        error->hint = hint_for_access(explanation->checker->program, culprit);
    return error;
}

static Diagnostic *report_infinite(Explanation *explanation)
{
    const char *expected = show_phrase(&explanation->namer, explanation->conflict.expected);
    Diagnostic *error = report_error(explanation->context, explanation->span,
                                     "this would need an infinite type, in which %s is also %s", expected,
                                     show_phrase(&explanation->namer, explanation->conflict.found));
    add_reason(explanation, error);
    report_hint(explanation->context, error,
                "look for a missing or swapped argument; only a `data` type may hold itself, and no recursive "
                "function may call itself at another type");
    return error;
}

static Diagnostic *report_escape(Explanation *explanation)
{
    const CheckedType *culprit = explanation->conflict.culprit;
    Diagnostic *error =
        report_error(explanation->context, explanation->span,
                     "the signature lets %s be any type, but this has one type, decided outside the definition",
                     show_phrase(&explanation->namer, culprit));
    add_reason(explanation, error);
    add_origin(explanation, error, culprit);
    report_hint(explanation->context, error, "state that type in the signature, or leave the signature out");
    return error;
}

Diagnostic *explain_unless_fits(Checker *checker, Span span, Expected expected, CheckedType *found)
{
    static Diagnostic *(*const reporters[])(Explanation *) = {
        [CONFLICT_DIFFERENT] = report_difference, [CONFLICT_NEED] = report_need,     [CONFLICT_FIELD] = report_field,
        [CONFLICT_INFINITE] = report_infinite,    [CONFLICT_ESCAPE] = report_escape,
    };
    Conflict conflict;
    checker->place = span;
    if (unify_types(checker, expected.type, found, &conflict))
        return NULL;
    Explanation explanation = {checker, checker->context, show_namer(checker), span, expected, found, conflict};
    Diagnostic *error = reporters[conflict.kind](&explanation);
    if (!slips_blame(checker, error, conflict.found) && !slips_blame(checker, error, conflict.expected))
        slips_blame(checker, error, conflict.culprit);
    return error;
}
