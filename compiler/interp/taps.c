/* Prints the values of the operators that `sio run --tap` names. */
#include "compiler/graph/taps.h"
#include "compiler/core/serialise.h"
#include "compiler/interp/endpoints.h"

/* A sink is tapped at its input. */
void interpreter_add_taps(Interpreter *interpreter, const Deployment *deployment)
{
    Runner *runner = &interpreter->runner;
    OperatorList operators = graph_operators(interpreter->program, interpreter->graph);
    vector_each (op, operators) {
        if (!taps_print(interpreter->program, deployment, *op))
            continue;
        const Operator *shown = (*op)->kind == OPERATOR_SINK ? (*op)->inputs.items[0] : *op;
        bool *is_on = table_get_pointer(&runner->tapped, shown);
        is_on = is_on ? is_on : arena_new(runner->arena, bool);
        table_put_pointer(runner->arena, &runner->tapped, shown, is_on);
        runner->taps = runner->taps ? runner->taps : sio_taps_create(runner->node);
        sio_taps_add(runner->taps, operator_name(interpreter->program, *op), is_on, true);
    }
}

void stage_tap(const Stage *stage, Event event)
{
    bool *is_on = table_get_pointer(&stage->runner->tapped, stage->op);
    if (!is_on)
        return;
    SioWriter *writer = sio_tap_begin(stage->runner->taps, event.is_timed, event.time);
    value_write(stage->evaluator, codec_json(), writer, stage->op->type, event.value);
    sio_tap_end(stage->runner->taps, is_on);
}
