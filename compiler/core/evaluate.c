/* A tree-walking evaluator of prepared code (code.h). A tail call is returned to a loop rather than made, so it takes
 * no stack. Fuel, memory and stack are bounded, and passing a bound jumps out to evaluator_try(). */
#include "compiler/core/evaluate.h"

#include "compiler/core/code.h"
#include "compiler/core/operate.h"
#include "compiler/core/sequence.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

#ifdef SIO_SANITIZE
#include <sanitizer/asan_interface.h>
#endif

/* Left for what does not check the stack: instantiation, the C library, and one term's own nesting. */
enum { STACK_SHARE_KEPT = 4 };

static Value run(Evaluator *evaluator, const Code *code, Value *frame);

/* 0 on a stack that the thread does not know, whose maker guards it. */
static uintptr_t find_stack_end(void)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here - (uintptr_t)lowest < size ? (uintptr_t)lowest + size / STACK_SHARE_KEPT : 0;
}

Evaluator *evaluator_create(Program *program)
{
    Evaluator *evaluator = arena_new(program->context->arena, Evaluator);
    evaluator->program = program;
    evaluator->heap = (Heap){.arena = program->context->arena, .room = SIZE_MAX};
    evaluator->fuel = UINT64_MAX;
    evaluator->stack_end = find_stack_end();
    return evaluator;
}

void evaluator_limit_stack(Evaluator *evaluator, size_t size)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (here > size && here - size > evaluator->stack_end)
        evaluator->stack_end = here - size;
}

Failure evaluator_try(Evaluator *evaluator, void (*work)(void *data), void *data)
{
    jmp_buf escape, *outer = evaluator->heap.escape;
    evaluator->heap.escape = &escape;
    if (setjmp(escape) == 0) {
        work(data);
        evaluator->heap.failure = FAILURE_NONE;
    }
#ifdef SIO_SANITIZE /* It does not forget the frames that so long a jump leaves behind. */
    if (evaluator->heap.failure == FAILURE_STACK) {
        char *here = __builtin_frame_address(0);
        size_t size = (uintptr_t)here - evaluator->stack_end + (1 << 16);
        __asan_unpoison_memory_region(here - size, size);
    }
#endif
    evaluator->heap.escape = outer;
    return evaluator->heap.failure;
}

const char *failure_describe(Failure failure)
{
    static const char *const descriptions[] = {
        [FAILURE_NONE] = "ended",
        [FAILURE_FUEL] = "took too many steps",
        [FAILURE_STACK] = "ran out of stack",
        [FAILURE_MEMORY] = "ran out of memory",
        [FAILURE_UNKNOWN] = "needed a value that is not known while compiling",
        [FAILURE_REPORTED] = "failed",
    };
    return descriptions[failure];
}

void evaluator_step(Evaluator *evaluator)
{
    if (evaluator->fuel == 0)
        heap_fail(&evaluator->heap, FAILURE_FUEL);
    evaluator->fuel--;
    if ((uintptr_t)__builtin_frame_address(0) < evaluator->stack_end)
        heap_fail(&evaluator->heap, FAILURE_STACK);
}

/* Runs a lambda or thunk. It borrows the captures and consumes the arguments. The result may be a tail call. */
static Value enter(Evaluator *evaluator, const Code *function, const Value *captures, const Value *arguments)
{
    evaluator_step(evaluator);
    Cell *frame = cell_new(&evaluator->heap, CELL_VALUES, function->frame_size);
    for (size_t i = 0; i < function->count; i++)
        frame->items[i] = value_retain(captures[i]);
    for (size_t i = 0; arguments && i < function->arity; i++)
        frame->items[function->count + i] = arguments[i];
    Value result = run(evaluator, function->body, frame->items);
    cell_recycle(&evaluator->heap, frame);
    return result;
}

/* Consumes the function and the arguments. */
static Value call_new(Heap *heap, Value function, const Value *arguments, size_t count)
{
    Cell *call = cell_new(heap, CELL_TAIL_CALL, count + 1);
    call->items[0] = function;
    memcpy(call->items + 1, arguments, count * sizeof *arguments);
    return (Value){.cell = call};
}

/* Turns `(f a) b` into `f a b`. */
static Value flatten(Heap *heap, Cell *call)
{
    const Cell *partial = call->items[0].cell;
    Cell *whole = cell_new(heap, CELL_TAIL_CALL, partial->high + call->high - 1);
    for (size_t i = 0; i < partial->high; i++)
        whole->items[i] = value_retain(partial->items[i]);
    memcpy(whole->items + partial->high, call->items + 1, (call->high - 1) * sizeof(Value));
    value_release(heap, call->items[0]);
    cell_recycle(heap, call);
    return (Value){.cell = whole};
}

static Value finish(Evaluator *evaluator, Value result);

/* Makes one call, and consumes it. The result may be the next. */
static Value perform(Evaluator *evaluator, Cell *call)
{
    Value function = call->items[0];
    assert(function.cell);
    if (function.cell->kind == CELL_APPLICATION)
        return flatten(&evaluator->heap, call);
    size_t arity = function.cell->code->arity, given = call->high - 1;
    if (given < arity) {
        call->kind = CELL_APPLICATION;
        return (Value){.cell = call};
    }
    if (function.mention && !function.mention->is_library)
        evaluator->site = &function.mention->term->span;
    Value result = enter(evaluator, function.cell->code, function.cell->items, call->items + 1);
    if (given > arity)
        result = call_new(&evaluator->heap, finish(evaluator, result), call->items + 1 + arity, given - arity);
    value_release(&evaluator->heap, function);
    cell_recycle(&evaluator->heap, call);
    return result;
}

/* The loop that makes tail calls take no stack. */
static Value finish(Evaluator *evaluator, Value result)
{
    const Span *site = evaluator->site;
    while (result.cell && result.cell->kind == CELL_TAIL_CALL)
        result = perform(evaluator, result.cell);
    evaluator->site = site;
    return result;
}

Value evaluate_call(Evaluator *evaluator, Value function, const Value *arguments, size_t count)
{
    return finish(evaluator, call_new(&evaluator->heap, value_retain(function), arguments, count));
}

Value evaluate(Evaluator *evaluator, const Expr *term)
{
    const Code *code = table_get_pointer(&evaluator->prepared, term);
    if (!code) {
        code = code_prepare(evaluator->program, &evaluator->constants, term, false);
        table_put_pointer(evaluator->heap.arena, &evaluator->prepared, term, code);
    }
    return finish(evaluator, enter(evaluator, code, &(Value){0}, NULL));
}

static Value read_constant(Evaluator *evaluator, Global *global, Constant *constant)
{
    if (!constant->is_known) {
        size_t error_count = evaluator->program->context->error_count;
        const Expr *body = global_body(evaluator->program, global);
        if (evaluator->program->context->error_count > error_count)
            heap_fail(&evaluator->heap, FAILURE_REPORTED);
        const Code *code = code_prepare(evaluator->program, &evaluator->constants, body, global->is_library);
        constant->value = finish(evaluator, enter(evaluator, code, &(Value){0}, NULL));
        constant->is_known = true;
    }
    return value_retain(constant->value);
}

Value evaluate_global(Evaluator *evaluator, Global *global)
{
    return read_constant(evaluator, global, code_constant(evaluator->heap.arena, &evaluator->constants, global));
}

typedef struct {
    Evaluator *evaluator;
    const Expr *term;
    Value *result;
} Evaluation;

static void evaluate_into(void *data)
{
    const Evaluation *evaluation = data;
    *evaluation->result = evaluate(evaluation->evaluator, evaluation->term);
}

Failure evaluate_safely(Evaluator *evaluator, const Expr *term, Value *result)
{
    return evaluator_try(evaluator, evaluate_into, &(Evaluation){evaluator, term, result});
}

/* Its code has no body, since most such thunks are only read back. */
Value evaluate_later(Evaluator *evaluator, const Expr *term)
{
    Cell *thunk = cell_new(&evaluator->heap, CELL_THUNK, 1);
    thunk->code = arena_copy(evaluator->heap.arena, &(Code){.kind = CODE_THUNK, .term = term}, sizeof(Code));
    thunk->items[0] = (Value){0};
    return (Value){.cell = thunk};
}

static Value compute_thunk(Evaluator *evaluator, const Cell *thunk)
{
    if (thunk->code->body)
        return finish(evaluator, enter(evaluator, thunk->code, thunk->items, NULL));
    if (expr_free_locals(evaluator->program, thunk->code->term).count > 0)
        heap_fail(&evaluator->heap, FAILURE_UNKNOWN);
    return evaluate(evaluator, thunk->code->term);
}

Value evaluate_force(Evaluator *evaluator, Value value)
{
    Cell *thunk = value.cell;
    if (!thunk || thunk->kind != CELL_THUNK)
        return value_retain(value);
    if (!thunk->is_forced) {
        thunk->items[thunk->high - 1] = compute_thunk(evaluator, thunk);
        thunk->is_forced = true;
    }
    return value_retain(thunk->items[thunk->high - 1]);
}

static Value force_owned(Evaluator *evaluator, Value value)
{
    if (!value.cell || value.cell->kind != CELL_THUNK)
        return value;
    Value forced = evaluate_force(evaluator, value);
    value_release(&evaluator->heap, value);
    return forced;
}

static Value read_slot(const Code *code, const Value *frame)
{
    return code->is_last ? frame[code->slot] : value_retain(frame[code->slot]);
}

/* The values of the parts, as the items of a new cell. */
static Cell *run_parts(Evaluator *evaluator, const Code *code, Value *frame, CellKind kind)
{
    Cell *cell = cell_new(&evaluator->heap, kind, code->count + (kind == CELL_THUNK));
    cell->code = code;
    for (size_t i = 0; i < code->count; i++)
        cell->items[i] = run(evaluator, code->parts[i], frame);
    if (kind == CELL_THUNK)
        cell->items[code->count] = (Value){0};
    return cell;
}

static Value run_global(Evaluator *evaluator, const Code *code)
{
    Value value = read_constant(evaluator, code->term->global, code->constant);
    if (code->term->type->kind == TYPE_FUNCTION)
        value.mention = code;
    return value;
}

static Value run_field(Evaluator *evaluator, const Code *code, Value *frame)
{
    Value whole = run(evaluator, code->parts[0], frame);
    Value field = value_retain(value_field(whole, code->term->field.index));
    value_release(&evaluator->heap, whole);
    return field;
}

/* Binds the fields of the subject, and gives the arm to go on with. */
static const Code *choose_arm(Evaluator *evaluator, const Code *code, Value *frame)
{
    Value subject = run(evaluator, code->parts[0], frame);
    const CodeArm *arm = &code->arms[subject.tag];
    for (size_t i = 0; i < arm->field_count; i++)
        frame[code->slot + i] = value_retain(value_field(subject, i));
    value_release(&evaluator->heap, subject);
    return arm->body;
}

static Value run_primitive(Evaluator *evaluator, const Code *code, Value *frame)
{
    Value operands[MOST_OPERANDS] = {0};
    for (size_t i = 0; i < code->count; i++)
        operands[i] = run(evaluator, code->parts[i], frame);
    return operate(evaluator, code, operands);
}

static Value run_term(Evaluator *evaluator, const Code *code, Value *frame)
{
    const Expr *term = code->term;
    switch (term->kind) {
    case EXPR_INT:
        return value_int(term->integer);
    case EXPR_FLOAT:
        return value_float(term->real);
    case EXPR_TEXT:
        return sequence_from_bytes(&evaluator->heap, term->text.bytes, term->text.size);
    case EXPR_LOCAL:
        return force_owned(evaluator, read_slot(code, frame));
    case EXPR_GLOBAL:
        return run_global(evaluator, code);
    case EXPR_LAMBDA:
        return (Value){.cell = run_parts(evaluator, code, frame, CELL_CLOSURE)};
    case EXPR_APPLY: {
        Value call = {.cell = run_parts(evaluator, code, frame, CELL_TAIL_CALL)};
        return code->is_last ? call : finish(evaluator, call);
    }
    case EXPR_CONSTRUCT:
        return (Value){.cell = code->count ? run_parts(evaluator, code, frame, CELL_VALUES) : NULL,
                       .tag = term->construct.tag};
    case EXPR_FIELD:
        return run_field(evaluator, code, frame);
    case EXPR_LIST:
        return (Value){.cell = run_parts(evaluator, code, frame, CELL_VALUES), .length = (uint32_t)code->count};
    default:
        return run_primitive(evaluator, code, frame);
    }
}

static Value run(Evaluator *evaluator, const Code *code, Value *frame)
{
    for (;;) {
        if (code->kind == CODE_PASS)
            return read_slot(code, frame);
        if (code->kind == CODE_THUNK)
            return (Value){.cell = run_parts(evaluator, code, frame, CELL_THUNK)};
        if (code->kind == CODE_FORCE)
            return force_owned(evaluator, run(evaluator, code->parts[0], frame));
        if (code->kind == CODE_RELEASE) {
            value_release(&evaluator->heap, frame[code->slot]);
            code = code->parts[0];
        } else if (code->term->kind == EXPR_LET) {
            frame[code->slot] = run(evaluator, code->parts[0], frame);
            code = code->parts[1];
        } else if (code->term->kind == EXPR_CASE) {
            code = choose_arm(evaluator, code, frame);
        } else {
            return run_term(evaluator, code, frame);
        }
    }
}
