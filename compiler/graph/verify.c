#include "compiler/graph/verify.h"

#include "compiler/core/verify.h"

static bool has_right_inputs(const Operator *op)
{
    switch (operator_info(op)->inputs) {
    case INPUTS_NONE:
        return op->inputs.count == 0;
    case INPUTS_ONE:
        return op->inputs.count == 1;
    case INPUTS_TWO:
        return op->inputs.count == 2;
    case INPUTS_LIST:
        break;
    }
    return true;
}

/* Whether a function's parameter of this index has the type of the operator's input. */
static bool takes_input(const Operator *op, const Type *function, size_t index)
{
    for (; index > 0 && function->kind == TYPE_FUNCTION; index--)
        function = function->parts.items[1];
    return function->kind == TYPE_FUNCTION && type_same(function->parts.items[0], op->inputs.items[0]->type);
}

static bool fits_role(const Operator *op, const Expr *argument, ArgumentRole role)
{
    switch (role) {
    case ROLE_DURATION:
    case ROLE_TOLERANCE:
        return argument->kind == EXPR_FLOAT;
    case ROLE_COUNT:
        return argument->kind == EXPR_INT;
    case ROLE_MAKER:
        return argument->kind == EXPR_PRIMITIVE && argument->type->kind == TYPE_WINDOW_MAKER;
    case ROLE_VALUE:
    case ROLE_HANDLER:
        return true;
    case ROLE_FUNCTION:
        return takes_input(op, argument->type, operator_info(op)->values == VALUES_MAPPED_WITH_STATE);
    case ROLE_TEST:
    case ROLE_STATE_TEST:
    case ROLE_EVENT_TIME:
    case ROLE_KEY:
        return takes_input(op, argument->type, 0);
    case ROLE_STEP:
        return takes_input(op, argument->type, 1);
    case ROLE_NONE:
        break;
    }
    return false;
}

static const char *check_arguments(Program *program, const Operator *op)
{
    size_t roles = operator_kind_role_count(op->kind);
    bool may_lack_first = op->inner || op->kind == OPERATOR_SPLIT;
    if (op->arguments.count > roles || op->arguments.count + may_lack_first < roles)
        return "it has the wrong number of arguments";
    for (size_t i = 0; i < op->arguments.count; i++) {
        const char *fault = verify_expr(program, op->arguments.items[i]);
        if (fault)
            return fault;
        if (!fits_role(op, op->arguments.items[i], operator_role(op, i)))
            return arena_format(program->context->arena, "its argument %zu does not fit its role", i + 1);
    }
    return NULL;
}

static bool has_right_type(const Operator *op)
{
    vector_each (input, op->inputs)
        if (operator_info(op)->values == VALUES_PASSED && !type_same((*input)->type, op->type))
            return false;
    return !op->type->is_wiring;
}

static bool has_right_facts(Program *program, const Operator *op)
{
    Facts own = op->facts, due = operator_make(program, *op)->facts;
    return own.timing == due.timing && own.may_tick == due.may_tick && own.may_watermark == due.may_watermark &&
           own.is_monotone == due.is_monotone && own.is_ordered == due.is_ordered;
}

static const char *check_operator(Program *program, const Operator *op)
{
    if (op->kind == OPERATOR_HOLE)
        return "it belongs only in a rule";
    if (!has_right_inputs(op))
        return "it has the wrong number of inputs";
    if (!op->inner != (operator_info(op)->values != VALUES_KEYED))
        return "it has an inner graph that it should not have, or lacks one";
    if (op->inner && op->inner->vertices.items[0].op->kind != OPERATOR_KEY_INPUT)
        return "its inner graph does not start with a key's input";
    if (!has_right_type(op))
        return "its type does not follow from its input's";
    const char *fault = check_arguments(program, op);
    if (!fault && op->inner)
        fault = verify_graph(program, op->inner);
    return fault || has_right_facts(program, op) ? fault : "its facts do not follow from its input's";
}

static size_t count_of_index(IndexList list, size_t wanted)
{
    size_t count = 0;
    vector_each (index, list)
        count += *index == wanted;
    return count;
}

static const char *check_edges(const Graph *graph, size_t index)
{
    const Vertex *vertices = graph->vertices.items, *vertex = &vertices[index];
    if (vertex->inputs.count != vertex->op->inputs.count)
        return "its vertex has other inputs than it has";
    for (size_t i = 0; i < vertex->inputs.count; i++) {
        size_t input = vertex->inputs.items[i];
        if (input >= index || vertices[input].op != vertex->op->inputs.items[i])
            return "an input is not an earlier vertex";
        if (count_of_index(vertices[input].consumers, index) != count_of_index(vertex->inputs, input))
            return "an input does not list it as a consumer";
    }
    return NULL;
}

static const char *blame(Program *program, const Operator *op, const char *fault)
{
    return arena_format(program->context->arena, "the operator `%s`: %s", operator_name(program, op), fault);
}

const char *verify_graph(Program *program, const Graph *graph)
{
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Operator *op = graph->vertices.items[index].op;
        const char *fault = check_edges(graph, index);
        if (fault || (fault = check_operator(program, op)))
            return blame(program, op, fault);
    }
    return NULL;
}

static bool can_send(const Deployment *deployment, size_t from, size_t to)
{
    vector_each (link, deployment->links)
        if (link->from == from && link->to == to)
            return true;
    return from == to;
}

const char *verify_deployment(Program *program, const Deployment *deployment)
{
    const char *fault = verify_graph(program, deployment->graph);
    for (size_t index = 0; !fault && index < deployment->graph->vertices.count; index++) {
        const Vertex *vertex = &deployment->graph->vertices.items[index];
        if (deployment->node_of[index] >= deployment->nodes.count)
            return blame(program, vertex->op, "it is on no node");
        vector_each (input, vertex->inputs)
            if (!can_send(deployment, deployment->node_of[*input], deployment->node_of[index]))
                return blame(program, vertex->op, "no link brings it its input");
    }
    return fault;
}
