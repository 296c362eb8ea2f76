/* The two run in lock step: each command waits for all of its results (codegen/library/harness_messages.h). So a late
 * value is reported at its own row, and a full link holds the sources up. */
#include "compiler/supervisor/board.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "codegen/library/harness_messages.h"
#include "compiler/core/wire_values.h"
#include "compiler/interp/endpoints.h"
#include "runtime/main/run.h"
#include "runtime/node/device_id.h"
#include "runtime/node/lateness.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#define POLL_INTERVAL (10 * SIO_MILLISECOND) /* The least. */

typedef struct {
    SioComponent component; /* Its deadline is when the board's links are next polled. */
    Interpreter interpreter;
    const Library *library;
    const char *instance;
    Process emulator;
    FILE *commands, *answers;
    SioWriter message;
    size_t open_sources;
    int64_t clock;
} Board;

/* Takes the place of all that follows a source. */
typedef struct {
    Stage stage;
    Input input;
    Board *board;
    size_t source;
} Forwarder;

/* Talking */

static _Noreturn void report_stop(Board *board)
{
    const DeployedNode *node = board->library->node;
    process_wait(&board->emulator);
    int code = WIFEXITED(board->emulator.status) ? WEXITSTATUS(board->emulator.status) : 0;
    const char *why = code == SIO_BOARD_OUT_OF_MEMORY  ? "ran out of memory"
                      : code == SIO_BOARD_OUT_OF_STACK ? "ran out of stack"
                      : code == SIO_BOARD_FAULT
                          ? "faulted"
                          : process_describe_end(board->interpreter.runner.arena, &board->emulator);
    bool is_explained = code == SIO_BOARD_OUT_OF_MEMORY && board->library->unbounded;
    sio_node_fail(board->component.node, SIO_STATUS_ERROR, "the emulated %s of `%s` %s%s%s", node->core->name,
                  node->name, why, is_explained ? "; " : "", is_explained ? board->library->unbounded : "");
    heap_fail(&board->interpreter.runner.evaluator->heap, FAILURE_REPORTED);
}

static SioWriter *begin(Board *board, SioBoardMessage kind)
{
    board->message.size = 0;
    sio_put_count(&board->message, kind);
    return &board->message;
}

static SioReader hear(Board *board)
{
    uint32_t size = 0;
    board->message.size = 0;
    if (fread(&size, sizeof size, 1, board->answers) != 1 ||
        fread(sio_writer_reserve(&board->message, size), size, 1, board->answers) != 1)
        report_stop(board);
    board->message.size = size;
    return sio_reader_of(&board->message, 0);
}

static void take_result(Board *board, SioReader *reader)
{
    const Port *port = &board->library->sinks.items[sio_get_tag(reader, (int64_t)board->library->sinks.count)];
    Stage *sink = &board->interpreter.stages[port->index];
    sink->behaviour->value(sink, sink->inputs,
                           (Event){.has_value = true, .value = value_get(sink->evaluator, reader, port->type)});
}

static void take_usage(Board *board, SioReader *reader)
{
    SioNode *node = board->component.node;
    unsigned long long peak = sio_get_varint(reader), allocations = sio_get_varint(reader);
    int64_t dropped = (int64_t)sio_get_varint(reader), skipped = (int64_t)sio_get_varint(reader);
    if (skipped > 0)
        sio_report_gap(node, skipped);
    node->dropped.count += dropped;
    sio_log(node, "`%s` ran on an emulated %s: its heap peaked at %llu bytes, with %llu allocations after its start%s",
            node->name, board->library->node->core->name, peak, allocations,
            board->library->unbounded ? "" : " (bounded)");
}

static void command(Board *board)
{
    uint32_t size = (uint32_t)board->message.size;
    if (fwrite(&size, sizeof size, 1, board->commands) != 1 ||
        fwrite(board->message.start, size, 1, board->commands) != 1 || fflush(board->commands) != 0)
        report_stop(board);
    for (;;) {
        SioReader reader = hear(board);
        SioBoardMessage kind = (SioBoardMessage)sio_get_varint(&reader);
        if (kind == SIO_BOARD_RESULT) {
            take_result(board, &reader);
        } else if (kind == SIO_BOARD_USAGE) {
            take_usage(board, &reader);
        } else if (kind == SIO_BOARD_LATE) {
            int64_t time = sio_get_int(&reader);
            sio_report_late(board->component.node, time, sio_get_int(&reader));
        } else {
            int64_t due =
                board->component.node->now + POLL_INTERVAL + (int64_t)sio_get_varint(&reader) * SIO_MILLISECOND;
            if (board->library->peers.count > 0)
                board->component.deadline = sio_int_least(board->component.deadline, due);
            return;
        }
    }
}

static void command_with(Board *board, SioBoardMessage kind, int64_t number)
{
    sio_put_int(begin(board, kind), number);
    command(board);
}

/* The sources' signals */

/* The board has one clock, and the sources' readings of it need not come in order. */
static void advance(Board *board, Moment time)
{
    if (time.is_known && time.time > board->clock)
        command_with(board, SIO_BOARD_ADVANCE, board->clock = time.time);
}

static void forward_value(Stage *stage, Input *input, Event event)
{
    Forwarder *forwarder = (Forwarder *)stage;
    advance(forwarder->board, moment_of(event));
    SioWriter *writer = begin(forwarder->board, SIO_BOARD_PUSH);
    sio_put_int(writer, (int64_t)forwarder->source);
    value_put(stage->evaluator, writer, stage->op->type, event.value);
    drop_event(stage, input, event);
    command(forwarder->board);
}

static void forward_watermark(Stage *stage, Input *input)
{
    advance(((Forwarder *)stage)->board, input->watermark);
}

static void finish_if_ended(Board *board)
{
    if (board->open_sources > 0)
        return;
    begin(board, SIO_BOARD_FINISH);
    command(board);
}

static void forward_end(Stage *stage, Input *input)
{
    Board *board = ((Forwarder *)stage)->board;
    advance(board, input->clock);
    command_with(board, SIO_BOARD_END, (int64_t)((Forwarder *)stage)->source);
    board->open_sources--;
    finish_if_ended(board);
}

static void forward_jump(Stage *stage, int64_t to)
{
    Board *board = ((Forwarder *)stage)->board;
    command_with(board, SIO_BOARD_STEP, board->clock = to);
}

/* The node */

static void poll_links(void *board)
{
    begin(board, SIO_BOARD_POLL);
    command(board);
}

static void act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    component->deadline = SIO_NEVER;
    interpreter_try(&((Board *)component)->interpreter, poll_links, component);
}

static void start_board(void *data)
{
    static const Behaviour forwarding = {forward_value, .watermark = forward_watermark, .end = forward_end};
    Board *board = data;
    Interpreter *interpreter = &board->interpreter;
    bool is_replay = true;
    vector_each (port, board->library->sinks)
        stages_start(&interpreter->stages[port->index], 1);
    vector_each (port, board->library->sources) {
        Stage *source = &interpreter->stages[port->index];
        stages_start(source, 1);
        Forwarder *forwarder = arena_new(interpreter->runner.arena, Forwarder);
        *forwarder = (Forwarder){*source, .board = board, .source = (size_t)(port - board->library->sources.items)};
        forwarder->stage.behaviour = &forwarding;
        forwarder->stage.jump = forward_jump;
        forwarder->stage.outlets.count = 0;
        source->outlets.count = 1;
        source->outlets.items[0] = (Outlet){&forwarder->stage, &forwarder->input};
        is_replay &= !sio_origin_is_live(interpreter->inputs[port->index]->origin);
    }
    sio_put_count(begin(board, SIO_BOARD_START), is_replay);
    sio_put_text(&board->message, sio_text_of(board->instance ? board->instance : ""));
    command(board);
    finish_if_ended(board);
}

static void start(void *board)
{
    interpreter_try(&((Board *)board)->interpreter, start_board, board);
}

/* It has a process group of its own, since a Ctrl-C is to end the sources first. */
static bool start_emulator(Board *board, Command words)
{
    int commands[2], answers[2];
    if (pipe2(commands, O_CLOEXEC) != 0 || pipe2(answers, O_CLOEXEC) != 0)
        return false;
    board->emulator = process_fork((ProcessOptions){.is_quiet = true});
    if (board->emulator.is_this) {
        int from = fcntl(commands[0], F_DUPFD_CLOEXEC, SIO_BOARD_ANSWERS + 1),
            to = fcntl(answers[1], F_DUPFD_CLOEXEC, SIO_BOARD_ANSWERS + 1);
        if (setpgid(0, 0) == 0 && dup2(from, SIO_BOARD_COMMANDS) >= 0 && dup2(to, SIO_BOARD_ANSWERS) >= 0)
            execvp(words.items[0], command_words(board->interpreter.runner.arena, words));
        _exit(SIO_BOARD_FAULT);
    }
    close(commands[0]);
    close(answers[1]);
    board->commands = fdopen(commands[1], "w");
    board->answers = fdopen(answers[0], "r");
    return board->emulator.id && board->commands && board->answers;
}

static void add_endpoints(Board *board, const Deployment *deployment)
{
    Interpreter *interpreter = &board->interpreter;
    const char **uri_of = deployment->uri_of;
    if (board->instance)
        sio_device_id_create(board->component.node, true);
    vector_each (port, board->library->sources)
        interpreter_add_source(interpreter, port->index, uri_of[port->index] ? uri_of[port->index] : "-");
    vector_each (port, board->library->sinks)
        interpreter_add_sink(interpreter, port->index, uri_of[port->index] ? uri_of[port->index] : "-");
    interpreter_add_outside(interpreter, (BoundList){0});
}

int board_run(Program *program, const Deployment *deployment, const LibraryBuild *build, const char *instance,
              unsigned port)
{
    static const SioComponentKind kind = {.act = act};
    Arena *arena = program->context->arena;
    SioNode *node = sio_node_create(sio_process_instance(), build->library->node->name);
    Board *board = sio_node_add_component(node, sizeof *board, &kind, NULL, NULL);
    board->library = build->library;
    board->instance = instance;
    board->open_sources = build->library->sources.count;
    board->clock = INT64_MIN;
    interpreter_start(&board->interpreter, program, deployment->graph, node);
    add_endpoints(board, deployment);
    Command emulator = library_emulator(arena, build);
    command_add(arena, &emulator,
                port ? arena_format(arena, "-serial tcp:127.0.0.1:%u,nodelay=on", port) : "-serial null");
    if (!start_emulator(board, emulator)) {
        sio_log(node, "cannot start the emulator: %s", strerror(errno));
        return SIO_STATUS_ERROR;
    }
    sio_node_around(node, start, NULL, board);
    char *words[] = {"sio", instance ? arena_format(arena, "--instance=%s", instance) : NULL, NULL};
    return (int)sio_node_run(node, instance ? 2 : 1, words);
}
