/* A backward analysis: from what is read of a result, to what is read of the values that made it.
 *
 * Calls are followed into their functions. Whatever cannot be followed reads all that it is given. */
#include "compiler/rewrite/reads.h"

#include "compiler/rewrite/terms.h"

enum { MOST_CALLS = 2000, DEEPEST_CALL = 200 }; /* That are followed for one function. */

static const Use whole = {.is_whole = true};
static const Use shape = {0}; /* Only the length of a list, or which constructor data has. */

struct Reads {
    Program *program;
    Table uses;    /* Each is made once, so they are compared by address. */
    Table answers; /* For read_by(). */
    const Graph *graph;
    const Use **of_vertex;
    size_t calls, depth;
};

const Use *use_part(const Use *use, size_t index)
{
    if (!use || use->is_whole)
        return use;
    return index < use->parts.count ? use->parts.items[index] : NULL;
}

static const Use *intern(Reads *reads, Use use)
{
    Arena *arena = reads->program->context->arena;
    size_t size = use.parts.count * sizeof *use.parts.items;
    const Use *known = table_get(&reads->uses, use.parts.items, size);
    if (!known)
        table_put(arena, &reads->uses, use.parts.items, size, known = arena_copy(arena, &use, sizeof use));
    return known;
}

/* Reads only that of one part. */
static const Use *within(Reads *reads, size_t index, const Use *part)
{
    Use use = {0};
    for (size_t i = 0; part && i <= index; i++)
        vector_push(reads->program->context->arena, &use.parts, i == index ? part : NULL);
    return part ? intern(reads, use) : NULL;
}

/* Reads the shape of a list or a Maybe, and that of what it holds. */
static const Use *holding(Reads *reads, const Use *held)
{
    return held ? within(reads, 0, held) : &shape;
}

static const Use *either(Reads *reads, const Use *a, const Use *b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    if (a->is_whole || b->is_whole)
        return &whole;
    Use use = {0};
    for (size_t i = 0; i < a->parts.count || i < b->parts.count; i++)
        vector_push(reads->program->context->arena, &use.parts, either(reads, use_part(a, i), use_part(b, i)));
    return intern(reads, use);
}

/* A value that is passed or named. What is read of it gathers in `use`, and only then is its term looked at. */
typedef struct Argument {
    const Expr *term; /* NULL if it comes from outside. */
    const struct Scope *scope;
    const Use *use;
    struct Argument *next; /* In a call. */
} Argument;

typedef struct Scope {
    const Local *local;
    Argument *value;
    const struct Scope *outer;
} Scope;

static void read_term(Reads *reads, const Expr *term, const Scope *scope, Argument *arguments, const Use *use);

static void add_use(Reads *reads, Argument *argument, const Use *use)
{
    argument->use = either(reads, argument->use, use);
}

/* The arguments go to a function of which nothing is known. */
static void lose(Argument *arguments)
{
    for (; arguments; arguments = arguments->next)
        arguments->use = &whole;
}

static void read_value(Reads *reads, const Expr *term, const Scope *scope, const Use *use)
{
    read_term(reads, term, scope, NULL, use);
}

static void read_local(Reads *reads, const Local *local, const Scope *scope, Argument *arguments, const Use *use)
{
    while (scope && scope->local != local)
        scope = scope->outer;
    if (scope && arguments && scope->value->term && reads->calls++ < MOST_CALLS) {
        read_term(reads, scope->value->term, scope->value->scope, arguments, use);
        return;
    }
    lose(arguments);
    if (scope)
        add_use(reads, scope->value, arguments ? &whole : use);
}

static void read_lambda(Reads *reads, const Expr *lambda, size_t bound, const Scope *scope, Argument *arguments,
                        const Use *use)
{
    if (bound == lambda->lambda.parameters.count) {
        read_term(reads, lambda->lambda.body, scope, arguments, use);
    } else if (arguments) {
        Scope inner = {lambda->lambda.parameters.items[bound], arguments, scope};
        read_lambda(reads, lambda, bound + 1, &inner, arguments->next, use);
    } else if (use) {
        read_lambda(reads, lambda, bound, scope, &(Argument){0}, &whole); /* It is called where we cannot see. */
    }
}

/* Gives the function the first `count` of the call's arguments, and then those that are waiting. */
static void read_call(Reads *reads, const Expr *call, size_t count, const Scope *scope, Argument *waiting,
                      const Use *use)
{
    if (count == 0) {
        read_term(reads, call->apply.function, scope, waiting, use);
        return;
    }
    Argument argument = {.term = call->apply.arguments.items[count - 1], .scope = scope, .next = waiting};
    read_call(reads, call, count - 1, scope, &argument, use);
    read_value(reads, argument.term, scope, argument.use);
}

/* `foldl step start list`: what is read of the accumulator grows until a step reads no more of the one before. */
static void read_fold(Reads *reads, Argument *step, const Use *use)
{
    Argument *start = step->next, *list = start->next;
    Argument item = {0}, accumulator = {.use = use, .next = &item};
    do {
        use = accumulator.use;
        read_term(reads, step->term, step->scope, &accumulator, use);
    } while (accumulator.use != use);
    add_use(reads, start, use);
    add_use(reads, list, holding(reads, item.use));
}

static void read_global(Reads *reads, const Expr *term, Argument *arguments, const Use *use)
{
    size_t count = 0;
    for (const Argument *argument = arguments; argument; argument = argument->next)
        count++;
    if (!count && !use)
        return;
    if (count == 3 && arguments->term && term_is_library(term, "Lists", "foldl"))
        read_fold(reads, arguments, use);
    else if (count && !term->global->is_recursive && reads->calls++ < MOST_CALLS)
        read_term(reads, global_body(reads->program, term->global), NULL, arguments, use);
    else
        lose(arguments);
}

/* What is read of a recursive type could grow without end, so all of it counts as read. */
static bool has_parts(const Type *type)
{
    return type->kind != TYPE_DATA || !type->is_recursive;
}

/* Where the fields of a constructor start among the parts of a use. */
static size_t first_part(const Type *type, size_t tag)
{
    size_t first = 0;
    for (size_t earlier = 0; earlier < tag; earlier++)
        first += type->constructors.items[earlier].fields.count;
    return first;
}

/* Gives what the arm reads of its fields from `index` on. */
static const Use *read_arm(Reads *reads, const Expr *match, const Arm *arm, size_t index, const Scope *scope,
                           Argument *arguments, const Use *use)
{
    if (index == arm->fields.count) {
        read_term(reads, arm->body, scope, arguments, use);
        return NULL;
    }
    Argument field = {0};
    const Use *later =
        read_arm(reads, match, arm, index + 1, &(Scope){arm->fields.items[index], &field, scope}, arguments, use);
    return either(reads, later, within(reads, first_part(match->match.subject->type, arm->tag) + index, field.use));
}

static void read_case(Reads *reads, const Expr *term, const Scope *scope, Argument *arguments, const Use *use)
{
    const Use *of_subject = &shape;
    vector_each (arm, term->match.arms)
        of_subject = either(reads, of_subject, read_arm(reads, term, arm, 0, scope, arguments, use));
    if (term->match.otherwise)
        read_term(reads, term->match.otherwise, scope, arguments, use);
    read_value(reads, term->match.subject, scope, has_parts(term->match.subject->type) ? of_subject : &whole);
}

static const Use *use_of_operand(Reads *reads, const Expr *primitive, size_t index, const Use *use)
{
    bool is_list = primitive->primitive.operands.items[index]->type->kind == TYPE_LIST;
    switch (primitive->primitive.operation) {
    case PRIMITIVE_SIZE:
        return is_list ? &shape : &whole;
    case PRIMITIVE_ITEM:
        return is_list ? holding(reads, use) : &whole;
    case PRIMITIVE_SLICE:
    case PRIMITIVE_APPEND:
        return is_list ? either(reads, &shape, use) : &whole;
    case PRIMITIVE_PUSH_BACK:
        return primitive->type->kind != TYPE_LIST ? &whole : index == 0 ? use : use_part(use, 0);
    default:
        return &whole;
    }
}

static const Use *use_of_child(Reads *reads, const Expr *term, size_t index, const Use *use)
{
    switch (term->kind) {
    case EXPR_FIELD:
        return within(reads, term->field.index, use);
    case EXPR_LIST:
        return use_part(use, 0);
    case EXPR_PRIMITIVE:
        return use_of_operand(reads, term, index, use);
    case EXPR_CONSTRUCT:
        return has_parts(term->type) ? use_part(use, first_part(term->type, term->construct.tag) + index) : &whole;
    default:
        return &whole;
    }
}

/* A term is applied to these arguments, if any, and that much of the result is read. */
static void read_term(Reads *reads, const Expr *term, const Scope *scope, Argument *arguments, const Use *use)
{
    if (++reads->depth > DEEPEST_CALL)
        reads->calls = MOST_CALLS;
    if (term->kind == EXPR_LOCAL) {
        read_local(reads, term->local, scope, arguments, use);
    } else if (term->kind == EXPR_GLOBAL) {
        read_global(reads, term, arguments, use);
    } else if (term->kind == EXPR_TAG) {
        read_term(reads, term->tag.term, scope, arguments, use);
    } else if (term->kind == EXPR_LAMBDA) {
        read_lambda(reads, term, 0, scope, arguments, use);
    } else if (term->kind == EXPR_APPLY) {
        read_call(reads, term, term->apply.arguments.count, scope, arguments, use);
    } else if (term->kind == EXPR_LET) {
        Argument value = {.term = term->let.value, .scope = scope};
        read_term(reads, term->let.body, &(Scope){term->let.local, &value, scope}, arguments, use);
        read_value(reads, value.term, scope, value.use);
    } else if (term->kind == EXPR_CASE) {
        read_case(reads, term, scope, arguments, use);
    } else {
        lose(arguments);
        for (size_t i = 0; i < expr_child_count(term); i++)
            read_value(reads, expr_child(term, i), scope, use_of_child(reads, term, i, arguments ? &whole : use));
    }
    reads->depth--;
}

/* What an operator's function reads of a value, which it takes at `place` among `count` arguments. */
static const Use *read_by(Reads *reads, const Expr *function, size_t place, size_t count, const Use *use)
{
    const uintptr_t question[] = {(uintptr_t)function, place, count, (uintptr_t)use};
    Argument *arguments = table_get(&reads->answers, question, sizeof question);
    if (!arguments) {
        arguments = arena_array(reads->program->context->arena, Argument, count);
        for (size_t i = 1; i < count; i++)
            arguments[i - 1].next = &arguments[i];
        reads->calls = 0;
        read_term(reads, function, NULL, arguments, use);
        table_put(reads->program->context->arena, &reads->answers, question, sizeof question, arguments);
    }
    return arguments[place].use;
}

static const Use **read_graph(Reads *reads, const Graph *graph, const Use *of_last);

static const Use *use_of_sides(Reads *reads, const Use *left, const Use *right)
{
    return either(reads, within(reads, 0, holding(reads, left)), within(reads, 1, holding(reads, right)));
}

/* What is read of an input's values by way of the output, of which `use` is read. */
static const Use *use_through_output(Reads *reads, const Operator *op, size_t input, const Use *use)
{
    const Expr *function = operator_argument(op, ROLE_FUNCTION);
    switch (operator_info(op)->values) {
    case VALUES_PASSED:
        return use;
    case VALUES_MAPPED:
        return read_by(reads, function, 0, 1, use);
    case VALUES_MAPPED_MAYBE:
        return read_by(reads, function, 0, 1, holding(reads, use));
    case VALUES_MAPPED_WITH_STATE:
        return read_by(reads, function, 1, 2, either(reads, within(reads, 0, &whole), within(reads, 1, use)));
    case VALUES_ACCUMULATED: /* Only its steps see the input. */
        return NULL;
    case VALUES_WINDOWS:
        return operator_maker(op) == PRIMITIVE_WINDOW_MAKER ? &whole : use_part(use, 0);
    case VALUES_SPANS:
        return use_part(use_part(use, type_field_index(op->type, "values")), 0);
    case VALUES_WITH_LATEST:
        return input == 0 ? use_part(use, 0) : use_part(use_part(use, 1), 0);
    case VALUES_MATCHES:
        return use_of_sides(reads, use_part(use, 0), use_part(use, 1));
    case VALUES_LEFT_MATCHES:
        return use_of_sides(reads, use_part(use, 0), use_part(use_part(use, 1), 0));
    case VALUES_KEYED:
        return read_graph(reads, op->inner, use_part(use, 1))[0];
    case VALUES_ITEMS:
        return holding(reads, use);
    case VALUES_PAIRS:
        return use_part(use, input);
    case VALUES_LABELLED:
        return use_part(use, 1);
    case VALUES_OPAQUE:
    case VALUES_READ:
    case VALUES_WRAPPED:
        break;
    }
    return &whole;
}

/* What an argument reads of the input's values, whatever becomes of the output. */
static const Use *use_by_argument(Reads *reads, const Expr *argument, ArgumentRole role)
{
    switch (role) {
    case ROLE_TEST:
    case ROLE_EVENT_TIME:
    case ROLE_KEY:
        return reads_of_argument(reads, argument);
    case ROLE_STATE_TEST:
        return read_by(reads, argument, 0, 2, &whole);
    case ROLE_STEP:
        return read_by(reads, argument, 1, 2, &whole);
    case ROLE_NONE:
    case ROLE_DURATION:
    case ROLE_TOLERANCE:
    case ROLE_COUNT:
    case ROLE_HANDLER:
    case ROLE_MAKER:
    case ROLE_VALUE:
    case ROLE_FUNCTION:
        break;
    }
    return NULL;
}

static const Use *use_of_input(Reads *reads, const Operator *op, size_t input, const Use *use)
{
    if (op->kind == OPERATOR_SINK || operator_has(op, TRAIT_FROM_PLANNER))
        return &whole;
    use = use_through_output(reads, op, input, use);
    for (size_t i = 0; i < op->arguments.count; i++)
        use = either(reads, use, use_by_argument(reads, op->arguments.items[i], operator_role(op, i)));
    return use;
}

/* Adds to what is known to be read of each vertex's output. */
static const Use **read_backwards(Reads *reads, const Graph *graph, const Use **uses)
{
    for (size_t v = graph->vertices.count; v-- > 0;) {
        const Vertex *consumer = &graph->vertices.items[v];
        for (size_t i = 0; i < consumer->inputs.count; i++) {
            size_t input = consumer->inputs.items[i];
            uses[input] = either(reads, uses[input], use_of_input(reads, consumer->op, i, uses[v]));
        }
    }
    return uses;
}

static const Use **read_graph(Reads *reads, const Graph *graph, const Use *of_last)
{
    const Use **uses = arena_array(reads->program->context->arena, const Use *, graph->vertices.count);
    uses[graph->vertices.count - 1] = of_last;
    return read_backwards(reads, graph, uses);
}

const Use *reads_on_node(Reads *reads, const Graph *graph, const size_t *node_of, size_t vertex)
{
    const Use **uses = arena_array(reads->program->context->arena, const Use *, graph->vertices.count);
    for (size_t v = 0; v < graph->vertices.count; v++)
        vector_each (consumer, graph->vertices.items[v].consumers)
            if (node_of[*consumer] != node_of[v])
                uses[v] = &whole;
    return read_backwards(reads, graph, uses)[vertex];
}

const Use *reads_of_argument(Reads *reads, const Expr *function)
{
    return read_by(reads, function, 0, 1, &whole);
}

const Use *reads_of_pipeline(Reads *reads, const Graph *inner)
{
    return read_graph(reads, inner, &whole)[0];
}

Reads *reads_create(Program *program)
{
    Reads *reads = arena_new(program->context->arena, Reads);
    reads->program = program;
    return reads;
}

const Use *reads_of(Reads *reads, const Graph *graph, size_t vertex)
{
    if (reads->graph != graph) {
        reads->graph = graph;
        reads->of_vertex = read_graph(reads, graph, NULL);
    }
    return reads->of_vertex[vertex];
}
