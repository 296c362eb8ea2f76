#include "codegen/library/library.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "codegen/ir/instance.h"
#include "codegen/ir/structs.h"
#include "codegen/library/builder.h"
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "compiler/graph/outside.h"
#include "runtime/core/text.h"
#include "runtime/library/outlet.h"

/* Names */

/* `my-watch` gives `my_watch`, `MyWatch` and `MY_WATCH`. The node that has no name of its own takes the program's. */
static void choose_names(Library *library, Lowering *lowering)
{
    static const char *const taken[] = {"Node", "Status", "Options", "Report"};
    static const char *const macros[] = {"NODE_H", "IS_BOUNDED", "SAVED_SIZE"};
    Arena *arena = lowering->arena;
    const char *name = strcmp(library->node->name, "main") == 0 ? lowering->program->name : library->node->name;
    Text camel = {.arena = arena}, capitals = {.arena = arena};
    library->prefix = name_legal(arena, name);
    /* The runtime's names start so, and the C library has `timer_create` and its kin. */
    if (strncasecmp(library->prefix, "sio", 3) == 0 ||
        sio_text_among(sio_text_of(library->prefix), "timer pthread thrd tss epoll memfd ") >= 0)
        library->prefix = arena_format(arena, "node_%s", library->prefix);
    for (const char *next = library->prefix; *next; next++) {
        int upper = toupper((unsigned char)*next);
        text_format(&capitals, "%c", upper);
        if (*next != '_')
            text_format(&camel, "%c", next == library->prefix || next[-1] == '_' ? upper : *next);
    }
    library->api = (Api){lowering, text_string(&camel), text_string(&capitals), .names = {{0}}};
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        name_claim_global(arena, &library->api.names, arena_format(arena, "%s%s", library->api.prefix, taken[i]));
    for (size_t i = 0; i < COUNT_OF(macros); i++)
        name_claim_global(arena, &library->api.names, arena_format(arena, "%s_%s", library->api.macro, macros[i]));
#define STATUS(status, comment)                                                                                        \
    name_claim_global(arena, &library->api.names, arena_format(arena, "%s_" #status, library->api.macro));
#include "runtime/library/statuses.def"
}

static Port *add_port(Builder *builder, PortList *ports, Names *names, Port port)
{
    Lowering *lowering = builder->node.lowering;
    port.word = name_claim_global(lowering->arena, names, port.name);
    port.api = port.type ? api_type(&builder->library->api, port.type) : NULL;
    vector_push(lowering->arena, ports, port);
    return &vector_last(*ports);
}

static const IrType *callback_type(Ir *ir, const IrType *first, const IrType *second)
{
    const IrType *parameters[] = {ir_any_pointer(ir), first, second};
    size_t count = 1 + (first != NULL) + (second != NULL);
    return ir_code(ir_scalar(ir, IR_VOID), (IrTypeList){parameters, count, count});
}

static void add_option(Builder *builder, Port *port, const char *start, const IrType *type)
{
    IrType *options = (IrType *)builder->options->type->target;
    port->member = ir_add_member(options, arena_format(options->ir->arena, "%s%s", start, port->word), type);
}

static void declare_options(Builder *builder)
{
    Ir *ir = builder->node.lowering->ir;
    IrType *type = ir_struct(ir, IR_STRUCT, arena_format(ir->arena, "%sOptions", builder->library->api.prefix));
    type->is_runtime = true;
    ir_add_member(type, "context", ir_any_pointer(ir));
    ir_add_member(type, "report_late", callback_type(ir, ir_scalar(ir, IR_INT), ir_scalar(ir, IR_INT)));
    ir_add_member(type, "instance", ir_pointer(ir_scalar(ir, IR_CHAR)));
    ir_add_member(type, "is_replay", ir_scalar(ir, IR_BOOL));
    builder->options = ir_global("this_options", ir_pointer(type), NULL);
    ir_assign(builder->node.main, builder->options,
              ir_cast(builder->options->type, ir_runtime(ir_any_pointer(ir), "sio_library_options", IR_NO_OPERANDS)));
}

/* Entries */

static IrFunction *add_root(const Builder *builder, const char *name)
{
    Ir *ir = builder->node.lowering->ir;
    IrFunction *root = ir_function(name, ir_scalar(ir, IR_VOID));
    ir_make_callback(root);
    vector_push(ir->arena, &ir->roots, root);
    return root;
}

IrFunction *builder_entry(Builder *builder, const char *name, const IrType *type, const IrExpr **argument)
{
    IrFunction *entry = add_root(builder, name);
    *argument = ir_cast(ir_pointer(type), ir_parameter(entry, "argument", ir_any_pointer(type->ir)));
    return entry;
}

void builder_require_room(const Builder *builder, IrBlock *block)
{
    if (builder->library->peers.count > 0)
        ir_return(
            ir_if(block, ir_not(ask(builder->node.lowering, IR_BOOL, "sio_outlets_have_room", IR_NO_OPERANDS)))->body,
            NULL);
}

static void refuse_if(IrBlock *block, const IrExpr *condition, SioLibraryStatus status)
{
    block = ir_if(block, condition)->body;
    ir_perform(block, "sio_library_refuse", IR_LIST(ir_int(block->ir, status)));
    ir_return(block, NULL);
}

/* Starts an entry of a source, and gives the time of its signal. */
static IrBlock *source_entry(Builder *builder, size_t number, Signal signal, const IrExpr **argument,
                             const IrExpr **time)
{
    Node *node = &builder->node;
    Lowering *lowering = node->lowering;
    const Port *port = &builder->library->sources.items[number];
    const char *name = arena_format(lowering->arena, "sio_entry_%s_%zu", signal == SIGNAL_END ? "end" : "push", number);
    IrFunction *entry = builder_entry(builder, name, scalar(lowering, IR_VOID), argument);
    table_put_pointer(lowering->arena, &builder->owners, entry, placed_at(node, port->index));
    const IrExpr *now = ir_let(entry->body, "now", ask(lowering, IR_INT, "sio_library_now", IR_NO_OPERANDS));
    const IrExpr *is_timed = ir_binary(now, IR_UNEQUAL, ir_int(lowering->ir, INT64_MIN));
    refuse_if(entry->body, builder->has_ended[number], SIO_LIBRARY_ENDED);
    if (port->needs_times && signal == SIGNAL_VALUE)
        refuse_if(entry->body, ir_not(is_timed), SIO_LIBRARY_NO_TIME);
    builder_require_room(builder, entry->body);
    const Type *type = signal_time_type(lowering->program, vertex_at(node, port->index)->op->facts, signal);
    *time = ir_let(entry->body, "time", time_from_parts(node, type, is_timed, now));
    return entry->body;
}

static void declare_source(Builder *builder, size_t number)
{
    Node *node = &builder->node;
    const Port *port = &builder->library->sources.items[number];
    const IrExpr *argument, *time;
    IrBlock *block = source_entry(builder, number, SIGNAL_VALUE, &argument, &time);
    const IrExpr *value =
        ir_let(block, "value",
               api_import(&builder->library->api, port->type, argument, !downstream_may_keep_text(node, port->index)));
    IrStatement *is_wrong = ir_if(block, ask(node->lowering, IR_BOOL, "sio_library_has_refused", IR_NO_OPERANDS));
    count_release(node->lowering, is_wrong->body, port->type, value);
    ir_return(is_wrong->body, NULL);
    stream_send(node, block, port->index, SIGNAL_VALUE, time, value);
    const IrFunction *settle = source_settle(node, port->index);
    if (settle)
        ir_evaluate(block, ir_call(settle, IR_NO_OPERANDS));
    block = source_entry(builder, number, SIGNAL_END, &argument, &time);
    ir_assign(block, builder->has_ended[number], ir_bool(block->ir, true));
    stream_send(node, block, port->index, SIGNAL_END, time, NULL);
}

/* Callbacks */

static IrBlock *if_given(IrBlock *block, const IrExpr *pointer)
{
    return ir_if(block, ir_cast(ir_scalar(block->ir, IR_BOOL), pointer))->body;
}

static void call_sink(IrBlock *block, const IrExpr *shown, const void *callback)
{
    const IrExpr *code = callback, *options = code->operands.items[0];
    IrExprList arguments = IR_LIST(ir_member(options, OPTION_CONTEXT),
                                   shown && shown->type->kind == IR_STRUCT ? ir_address(shown) : shown);
    arguments.count -= !shown;
    ir_evaluate(block, ir_call_code(code, arguments));
}

static void write_result(Node *node, IrBlock *block, size_t vertex, const IrExpr *value)
{
    Builder *builder = (Builder *)node;
    const Port *port = builder->library->sinks.items;
    while (port->index != vertex)
        port++;
    IrFunction *give =
        ir_function(arena_format(block->ir->arena, "give_%s", port->name), scalar(node->lowering, IR_VOID));
    const IrExpr *callback = ir_member(builder->options, port->member);
    api_export(&builder->library->api, if_given(give->body, callback), port->type,
               ir_parameter(give, "value", layout_of(node->lowering, port->type)), call_sink, callback);
    table_put_pointer(block->ir->arena, &builder->owners, give, placed_at(node, vertex));
    ir_evaluate(block, ir_call(give, IR_LIST(value)));
}

static void report_late(Node *node, IrBlock *block, const IrExpr *time, const IrExpr *latest)
{
    const IrExpr *options = ((Builder *)node)->options, *callback = ir_member(options, OPTION_ON_LATE);
    ir_perform(block, "sio_library_note_late", IR_NO_OPERANDS);
    ir_evaluate(if_given(block, callback),
                ir_call_code(callback, IR_LIST(ir_member(options, OPTION_CONTEXT), time, latest)));
}

/* Parameters */

static const IrExpr *built_in_value(Lowering *lowering, IrBlock *block, const Outside *parameter)
{
    SioWriter bytes = {0};
    outside_put_setting(lowering->program, parameter, &bytes);
    const IrExpr *text =
        ir_bytes(lowering->ir, arena_string(lowering->arena, bytes.size ? bytes.start : "", bytes.size), bytes.size);
    const IrExpr *reader = ir_runtime(ir_handle(lowering->ir, "SioReader"), "sio_library_reader",
                                      IR_LIST(text, ir_size(lowering->ir, bytes.size)));
    sio_writer_release(&bytes);
    return wire_read(lowering, parameter->type, ir_let(block, "reader", reader));
}

/* The host's value comes before the catalog's. A parameter that decided the wiring cannot be given another. */
static void declare_parameter(Builder *builder, Names *names, const Outside *parameter)
{
    Lowering *lowering = builder->node.lowering;
    const Type *maybe = type_maybe(lowering->program, parameter->type);
    const IrExpr *place = parameter_place(&builder->node, parameter), *is_set = ir_bool(lowering->ir, true);
    IrBlock *block = builder->node.main;
    if (!parameter->is_fixed && api_type(&builder->library->api, parameter->type)) {
        Port *port =
            add_port(builder, &builder->library->parameters, names, (Port){parameter->name, .type = parameter->type});
        add_option(builder, port, "set_", ir_pointer(port->api->ir));
        const IrExpr *given = ir_cast(ir_any_pointer(lowering->ir), ir_member(builder->options, port->member));
        IrStatement *choice = ir_if(block, ir_binary(given, IR_UNEQUAL, ir_zero(given->type)));
        const IrExpr *value = api_import(&builder->library->api, parameter->type, given, true);
        ir_assign(choice->body, place, layout_maybe(lowering, maybe, is_set, ir_let(choice->body, "value", value)));
        block = choice->otherwise;
    }
    if (!parameter->text)
        return;
    const IrExpr *value = ir_let(block, "value", built_in_value(lowering, block, parameter));
    ir_assign(block, place, layout_maybe(lowering, maybe, is_set, value));
    builder->readers++;
}

/* Declaring */

static void declare_sender(Builder *builder, Names *names, size_t vertex, size_t to)
{
    Ir *ir = builder->node.lowering->ir;
    PlacedOperator *placed = placed_at(&builder->node, vertex);
    vector_each (sender, placed->senders)
        if (sender->node == to)
            return;
    vector_push(
        ir->arena, &placed->senders,
        {to, ir_global(arena_format(ir->arena, "outlet_of_%s", placed->name), ir_handle(ir, "SioOutlet"), NULL)});
    vector_each (peer, builder->library->peers)
        if (peer->index == to)
            return;
    Port port = {builder->node.deployment->nodes.items[to].name, .index = to};
    add_option(builder, add_port(builder, &builder->library->peers, names, port), "send_to_",
               callback_type(ir, ir_pointer(ir_scalar(ir, IR_BYTE)), ir_scalar(ir, IR_SIZE)));
}

static void declare_vertex(Builder *builder, Names names[4], size_t vertex)
{
    Node *node = &builder->node;
    Program *program = node->lowering->program;
    Library *library = builder->library;
    const Operator *op = vertex_at(node, vertex)->op;
    OutsideList outsides = outsides_read_at(node, vertex);
    vector_each (outside, outsides)
        if (!table_get_pointer(&node->outsides, *outside))
            declare_parameter(builder, &names[3], *outside);
    Port port = {op->endpoint, .type = op->type, .index = vertex};
    if (op->kind == OPERATOR_SOURCE) {
        port.needs_times = graph_needs_arrival_times(program, node->deployment->graph, vertex);
        add_port(builder, &library->sources, &names[0], port);
    } else if (op->kind == OPERATOR_SINK) {
        Port *sink = add_port(builder, &library->sinks, &names[1], port);
        const IrType *shown = !sink->api ? NULL : api_is_struct(sink->api) ? ir_pointer(sink->api->ir) : sink->api->ir;
        add_option(builder, sink, "on_", callback_type(node->lowering->ir, shown, NULL));
    } else {
        state_declare(node, vertex);
    }
    vector_each (consumer, vertex_at(node, vertex)->consumers)
        if (!runs_here(node, *consumer))
            declare_sender(builder, &names[2], vertex, node->deployment->node_of[*consumer]);
}

static IrFunction *make_start(Builder *builder)
{
    Node *node = &builder->node;
    Lowering *lowering = node->lowering;
    IrFunction *start = ir_function("node_start", scalar(lowering, IR_VOID));
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++) {
        const PlacedOperator *placed = placed_at(node, vertex);
        if (!runs_here(node, vertex) || !has_state(node, vertex))
            continue;
        IrFunction *own = ir_function(arena_format(lowering->arena, "begin_%s", placed->name), start->result);
        state_start(node, own->body, vertex);
        table_put_pointer(lowering->arena, &builder->owners, own, placed);
        ir_evaluate(start->body, ir_call(own, IR_NO_OPERANDS));
        if (!placed->window_size)
            bounds_of(builder, own);
    }
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++)
        if (runs_here(node, vertex))
            stream_end_if_empty(node, start->body, vertex);
    return start;
}

/* Gives what the outlet takes beside its struct. */
static size_t create_outlet(Builder *builder, size_t vertex, const Sender *sender, size_t burst)
{
    Node *node = &builder->node;
    Ir *ir = node->lowering->ir;
    const DeployedLink *link = deployment_link(node->deployment, node->index, sender->node);
    ClockFacts clock = placed_at(node, vertex)->clock;
    const Port *peer = builder->library->peers.items;
    while (peer->index != sender->node)
        peer++;
    bool is_device = is_on_fleet(node, vertex);
    int traits = link->delivery.drops_oldest * SIO_OUTLET_DROPS_OLDEST | is_device * SIO_OUTLET_IS_DEVICE |
                 (clock.feeds_timed && !is_device) * SIO_OUTLET_TELLS_OF_CONTACT;
    size_t limit = (size_t)delivery_buffer(link->delivery), capacity = limit + burst + SIO_OUTLET_SLACK;
    ir_assign(node->main, sender->handle,
              ir_runtime(sender->handle->type, "sio_outlet_create",
                         IR_LIST(ir_int(ir, peer - builder->library->peers.items), ir_int(ir, traits),
                                 ir_size(ir, limit), ir_size(ir, capacity),
                                 ir_int(ir, (int64_t)fmin(link->batch * 1000, INT32_MAX)), ir_int(ir, clock.grain))));
    Text description = {.arena = ir->arena};
    text_append(&description, describe_link(node, vertex, sender->node));
    for (size_t other = 0; other < node->deployment->graph->vertices.count; other++)
        vector_each (sibling, placed_at(node, other)->senders)
            if (other != vertex && sibling->node == sender->node)
                text_format(&description, "\n%s", describe_link(node, other, sender->node));
    ir_perform(node->main, "sio_outlet_connect",
               IR_LIST(sender->handle, ir_string(ir, builder->library->node->name),
                       ir_member(builder->options, OPTION_INSTANCE), ir_string(ir, text_string(&description)),
                       ir_member(builder->options, OPTION_IS_REPLAY), ir_member(builder->options, peer->member),
                       ir_member(builder->options, OPTION_CONTEXT)));
    return capacity;
}

static void add_memory(Library *library, size_t narrow, size_t wide)
{
    library->memory[0] += SIO_BLOCK_SIZE(narrow, NARROW_POINTER);
    library->memory[1] += SIO_BLOCK_SIZE(wide, WIDE_POINTER);
}

static void create_outlets(Builder *builder, double burst)
{
    Node *node = &builder->node;
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++)
        vector_each (sender, placed_at(node, vertex)->senders) {
            size_t capacity = create_outlet(builder, vertex, sender, isinf(burst) ? 0 : (size_t)burst);
            add_memory(builder->library, capacity, capacity);
            add_memory(builder->library, SIO_OUTLET_SIZE(NARROW_POINTER), SIO_OUTLET_SIZE(WIDE_POINTER));
            builder->library->saved_size += capacity + SIO_SAVED_OUTLET;
        }
}

static void add_up_memory(Builder *builder, const IrType *program)
{
    Library *library = builder->library;
    const size_t reader = 2 * WIDE_POINTER + 4 * WIDE_POINTER;
    for (size_t i = 0; i < builder->readers; i++)
        add_memory(library, reader, reader);
    add_memory(library, SIO_INSTANCE_SIZE(NARROW_POINTER), SIO_INSTANCE_SIZE(WIDE_POINTER));
    add_memory(library, SIO_LASTING_SIZE + size_of(program, NARROW_POINTER),
               SIO_LASTING_SIZE + size_of(program, WIDE_POINTER));
    for (size_t i = 0, pointer = NARROW_POINTER; i < COUNT_OF(library->memory); i++, pointer = WIDE_POINTER)
        library->memory[i] += SIO_LIBRARY_SIZE(pointer) +
                              SIO_BLOCK_SIZE(size_of(builder->options->type->target, pointer), pointer) +
                              bounds_of_windows(builder, pointer);
}

/* The harness */

static void show_to_harness(IrBlock *block, const IrExpr *shown, const void *callback)
{
    const IrType *any = ir_any_pointer(block->ir);
    ir_evaluate(block, ir_call_code(callback, IR_LIST(shown ? ir_cast(any, ir_address(shown)) : ir_zero(any))));
}

static void declare_harness(Builder *builder)
{
    Lowering *lowering = builder->node.lowering;
    Ir *ir = lowering->ir;
    Library *library = builder->library;
    vector_each (port, library->sources) {
        IrFunction *push =
            add_root(builder, arena_format(ir->arena, "sio_harness_push_%td", port - library->sources.items));
        const IrExpr *reader = ir_parameter(push, "reader", ir_handle(ir, "SioReader"));
        const IrExpr *value = ir_let(push->body, "value", wire_read(lowering, port->type, reader));
        api_export(&library->api, push->body, port->type, value, show_to_harness,
                   ir_parameter(push, "show", callback_type(ir, NULL, NULL)));
        count_release(lowering, push->body, port->type, value);
    }
    vector_each (port, library->sinks) {
        IrFunction *write =
            add_root(builder, arena_format(ir->arena, "sio_harness_write_%td", port - library->sinks.items));
        const IrExpr *writer = ir_parameter(write, "writer", ir_handle(ir, "SioWriter"));
        const IrExpr *shown = ir_parameter(write, "shown", ir_any_pointer(ir));
        const IrExpr *value = ir_let(write->body, "value", api_import(&library->api, port->type, shown, true));
        wire_write(lowering, write->body, port->type, writer, value);
        count_release(lowering, write->body, port->type, value);
    }
}

/* Gives the most bytes that one call may add to a link. */
static double declare_entries(Builder *builder)
{
    Ir *ir = builder->node.lowering->ir;
    Library *library = builder->library;
    builder->has_ended = arena_array(ir->arena, const IrExpr *, library->sources.count + 1);
    for (size_t i = 0; i < library->sources.count; i++)
        builder->has_ended[i] = ir_global(arena_format(ir->arena, "has_ended_%s", library->sources.items[i].name),
                                          ir_scalar(ir, IR_BOOL), NULL);
    for (size_t i = 0; i < library->sources.count; i++)
        declare_source(builder, i);
    clock_declare(builder);
    double burst = 0;
    vector_each (root, ir->roots)
        burst = fmax(burst, bounds_of(builder, *root));
    double saved = bounds_of(builder, saving_declare(builder));
    library->saved_size = SIO_SAVED_OVERHEAD + (isinf(saved) ? 0 : (size_t)saved);
    return burst;
}

const Library *library_lower(Program *program, const Deployment *deployment, size_t index, bool has_harness)
{
    static const Embedding embedding = {write_result, report_late};
    Library *library = arena_new(program->context->arena, Library);
    Builder builder = {{.deployment = deployment, .index = index, .embedding = &embedding}, library, .options = NULL};
    Node *node = &builder.node;
    IrFunction *declare = node_begin(program, node);
    Ir *ir = node->lowering->ir;
    *library = (Library){&deployment->nodes.items[index], ir, .prefix = NULL};
    choose_names(library, node->lowering);
    declare_options(&builder);
    Names names[4] = {0};
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++)
        if (runs_here(node, vertex))
            declare_vertex(&builder, names, vertex);
    double burst = declare_entries(&builder);
    bounds_of(&builder, declare);
    const IrFunction *start = make_start(&builder);
    create_outlets(&builder, burst);
    IrBlock *sound =
        ir_if(declare->body, ir_not(ask(node->lowering, IR_BOOL, "sio_library_has_refused", IR_NO_OPERANDS)))->body;
    ir_evaluate(sound, ir_call(start, IR_NO_OPERANDS));
    if (has_harness)
        declare_harness(&builder);
    vector_push(ir->arena, &ir->roots, declare);
    ir_pass_by_pointer(ir);
    add_up_memory(&builder, ir_move_into_instance(ir, declare));
    return library;
}
