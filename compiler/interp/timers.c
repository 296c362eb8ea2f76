/* Runs the operators that are timers. The stage's edge is the time that is due. */
#include "compiler/graph/timers.h"
#include "compiler/core/sequence.h"
#include "compiler/interp/stage.h"

/* The places of a stage's arguments; and the fields of a Timer and of its Results, by name. */
enum { TIMER, STATE };
enum { FIELD_DUE, FIELD_IS_IDLE, FIELD_JUMP, FIELD_RESULTS, FIELD_START, FIELD_VALUE, FIELD_WAKE };
enum { FIELD_EACH, FIELD_LISTED };

ExprList timer_operands(Program *program, const Operator *op)
{
    ExprList arguments = {0};
    for (size_t i = 0; i < op->arguments.count; i++) {
        const Expr *argument = op->arguments.items[i];
        bool is_duration = role_is_size(operator_role(op, i)) && argument->kind == EXPR_FLOAT;
        vector_push(program->context->arena, &arguments,
                    is_duration ? expr_int(program, argument->span, sio_nanoseconds(argument->real)) : argument);
    }
    const Expr *timer = timer_term(program, op, arguments);
    return EXPRS(program, timer, expr_field(program, timer->span, timer, FIELD_START));
}

static Value call(Stage *stage, size_t field, Value *arguments, size_t count)
{
    return evaluate_call(stage->evaluator, value_field(stage->arguments[TIMER], field), arguments, count);
}

static void set_state(Stage *stage, Value state)
{
    stage->arguments[STATE] = state;
    int64_t due = call(stage, FIELD_DUE, (Value[]){value_retain(state)}, 1).integer;
    stage->edge = (Moment){due != NEVER, due};
}

/* Calls `value` or `wake`. */
static void step(Stage *stage, size_t field, Moment time, Value last)
{
    Value pair = call(stage, field, (Value[]){stage->arguments[STATE], value_int(time.time), last}, 3);
    set_state(stage, value_retain(value_field(pair, 0)));
    Value listed = value_field(value_field(stage->arguments[TIMER], FIELD_RESULTS), FIELD_LISTED);
    Value results = evaluate_call(stage->evaluator, listed, (Value[]){value_retain(value_field(pair, 1))}, 1);
    for (size_t i = 0; i < results.length; i++)
        emit_value(stage, time, value_retain(sequence_item(results, i)));
    value_release(stage->heap, results);
    value_release(stage->heap, pair);
}

static void reach(Stage *stage, Moment time, Moment clock)
{
    while (stage->edge.is_known && !is_before(time, stage->edge))
        step(stage, FIELD_WAKE, stage->edge, value_bool(has_come(stage, stage->edge, clock)));
}

static void timer_value(Stage *stage, Input *input, Event event)
{
    (void)input;
    reach(stage, moment_of(event), moment_of(event));
    step(stage, FIELD_VALUE, moment_of(event), event.value);
    reach(stage, moment_of(event), moment_of(event));
}

static void timer_watermark(Stage *stage, Input *input)
{
    reach(stage, input->watermark, input->watermark);
    emit_watermark(stage, input->watermark);
}

static void timer_end(Stage *stage, Input *input)
{
    reach(stage, moment_at(NEVER), input->clock);
    while (call(stage, FIELD_IS_IDLE, (Value[]){value_retain(stage->arguments[STATE])}, 1).tag != TAG_TRUE)
        step(stage, FIELD_WAKE, moment_at(NEVER), value_bool(false));
    emit_end(stage, input->clock);
}

void timer_heed(Stage *stage, ClockEvent event)
{
    if (event.is_jump) {
        Value arguments[] = {stage->arguments[STATE], value_int(event.from), value_int(event.to)};
        set_state(stage, call(stage, FIELD_JUMP, arguments, COUNT_OF(arguments)));
        return;
    }
    sorter_release(stage, stage->inputs, moment_at(event.to), timer_value);
    reach(stage, moment_at(event.to), moment_at(event.to));
}

const Behaviour timer_behaviour = {.value = timer_value, .watermark = timer_watermark, .end = timer_end};
