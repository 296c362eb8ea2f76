#include "compiler/rewrite/unused_times.h"

#include "compiler/graph/clocks.h"
#include "compiler/graph/columns.h"
#include "compiler/rewrite/reads.h"
#include "runtime/format/csv/csv.h"

/* The name of a Time among the fields of a type that `use` leaves unread; or NULL. */
static const char *find_unused_time(Program *program, const Type *type, const Use *use)
{
    ColumnList columns = columns_of(program, type);
    vector_each (column, columns) {
        const Use *own = use;
        vector_each (index, column->path)
            own = use_part(own, *index);
        if (column->kind == SIO_COLUMN_TIME && *column->name && !own)
            return column->name;
    }
    return NULL;
}

/* Whether the fields of its values are new, as those of a source's or a decoder's are. */
static bool brings_fields(Program *program, const Operator *op)
{
    if (operator_is_map(op))
        return !op->hides_fields && !find_unused_time(program, op->inputs.items[0]->type, NULL);
    return operator_has(op, TRAIT_USES_ARRIVAL_TIMES);
}

void warn_of_unused_times(Program *program, const Graph *graph)
{
    bool *has_arrival_times = arena_array(program->context->arena, bool, graph->vertices.count);
    Reads *reads = reads_create(program);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        const Operator *op = vertex->op;
        has_arrival_times[index] = operator_has(op, TRAIT_USES_ARRIVAL_TIMES);
        vector_each (input, vertex->inputs)
            has_arrival_times[index] |= has_arrival_times[*input] && !operator_replaces_times(op);
        if (!has_arrival_times[index] || !brings_fields(program, op) || !find_unused_time(program, op->type, NULL))
            continue;
        const Operator *window = graph_needs_arrival_times(program, graph, index);
        const char *field = window ? find_unused_time(program, op->type, reads_of(reads, graph, index)) : NULL;
        if (!field || operator_has(window, TRAIT_FIRES_ON_SILENCE))
            continue;
        Diagnostic *warning =
            report_warning(program->context, window->origin ? window->origin->span : (Span){0},
                           "this goes by the time that each row arrives, and not by its field `%s`", field);
        report_hint(
            program->context, warning,
            "to go by that, put a `streamTimed` before it; if arrival is meant, leave the field out of the type");
    }
}
