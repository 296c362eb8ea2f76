/* NODE.c: the runtime and the generated code, and then the functions of the header, which call its entries. */
#include <inttypes.h>

#include "codegen/c/emit.h"
#include "codegen/library/text.h"

static const char life[] =
    "/* ==== The functions of the header ==== */\n\n"
    "struct $PNode {\n    SioLibrary library;\n    $POptions options;\n};\n\n"
    "static void sio_entry_start(void *program, void *instance)\n{\n    declare_node(instance);\n}\n\n"
    "$PStatus $p_create($PNode **node, void *memory, size_t size, const $POptions *options)\n{\n"
    "    $PNode *made = sio_library_place(memory, size, sizeof *made);\n"
    "    *node = NULL;\n"
    "    if (!made || !options)\n        return made ? $M_INVALID : $M_OUT_OF_MEMORY;\n"
    "    made->options = *options;\n"
    "    made->library.options = &made->options;\n"
    "    $PStatus status = $p_reset(made);\n"
    "    *node = status == $M_OK ? made : NULL;\n"
    "    return status;\n}\n\n"
    "$PStatus $p_reset($PNode *node)\n{\n    return sio_library_start(&node->library, sio_entry_start);\n}\n\n"
    "$PStatus $p_advance($PNode *node, int64_t now)\n{\n"
    "    return now == INT64_MIN ? $M_INVALID : sio_library_call(&node->library, sio_entry_advance, &now);\n}\n\n"
    "$PStatus $p_set_clock($PNode *node, int64_t now)\n{\n"
    "    return now == INT64_MIN ? $M_INVALID : sio_library_call(&node->library, sio_entry_step, &now);\n}\n\n"
    "$PReport $p_report(const $PNode *node)\n{\n"
    "    const SioLibrary *library = &node->library;\n"
    "    $PReport report = {library->region.used, library->region.peak,\n"
    "                       library->region.allocations - library->first_allocations, library->late,\n"
    "                       library->skipped_windows, .is_connected = true};\n";

static const char links[] =
    "    SioOutletsReport links = sio_outlets_report(library);\n"
    "    report.waiting = links.waiting;\n    report.dropped = links.dropped;\n"
    "    report.is_connected = links.is_connected;\n    report.refusal = links.refusal;\n"
    "    return report;\n}\n\n"
    "typedef struct {\n    SioLibrary *library;\n    uint32_t now, wait;\n    size_t peer, size;\n"
    "    const uint8_t *bytes;\n} SioPipeCall;\n\n"
    "static void sio_entry_poll(void *program, void *argument)\n{\n"
    "    SioPipeCall *call = argument;\n    call->wait = sio_outlets_poll(call->library, call->now);\n}\n\n"
    "static void sio_entry_receive(void *program, void *argument)\n{\n"
    "    SioPipeCall *call = argument;\n"
    "    sio_outlets_receive(call->library, call->peer, call->bytes, call->size);\n}\n\n"
    "uint32_t $p_poll($PNode *node, uint32_t milliseconds)\n{\n"
    "    SioPipeCall call = {&node->library, .now = milliseconds, .wait = UINT32_MAX};\n"
    "    sio_library_call(&node->library, sio_entry_poll, &call);\n    return call.wait;\n}\n\n";

static const char receiving[] = "$PStatus $p_receive_from_%s($PNode *node, const uint8_t *bytes, size_t size)\n{\n"
                                "    SioPipeCall call = {&node->library, .peer = %td, .size = size, .bytes = bytes};\n"
                                "    return sio_library_call(&node->library, sio_entry_receive, &call);\n}\n\n";

static const char pushing[] =
    "$PStatus $p_push_%s($PNode *node%s)\n{\n    return sio_library_call%s(&node->library, sio_entry_push_%td, "
    "%s);\n}\n\n"
    "$PStatus $p_end_%s($PNode *node)\n{\n    return sio_library_call(&node->library, sio_entry_end_%td, NULL);\n}\n\n";

static const char saving[] =
    "$PStatus $p_save($PNode *node, void *buffer, size_t capacity, size_t *size)\n{\n"
    "    return sio_library_save(&node->library, sio_entry_save, SIO_IDENTITY, buffer, capacity, size);\n}\n\n"
    "$PStatus $p_restore($PNode *node, const void *bytes, size_t size)\n{\n"
    "    return sio_library_restore(&node->library, sio_entry_start, sio_entry_load, SIO_IDENTITY, bytes, size);\n}\n";

static const char *pointer_to_value(const Port *port)
{
    return !port->api ? "NULL" : api_is_struct(port->api) ? "value" : "&value";
}

static void print_functions(Text *out, const Library *library)
{
    Arena *arena = out->arena;
    library_print(out, library, life);
    library_print(out, library, library->peers.count > 0 ? links : "    return report;\n}\n\n");
    vector_each (port, library->peers)
        library_print(out, library, arena_format(arena, receiving, port->word, port - library->peers.items));
    vector_each (port, library->sources) {
        ptrdiff_t number = port - library->sources.items;
        library_print(out, library,
                      arena_format(arena, pushing, port->word, port_parameter(arena, port),
                                   library->unbounded ? "" : "_bounded", number, pointer_to_value(port), port->word,
                                   number));
    }
    if (library->unsaved)
        return;
    text_format(out, "#define SIO_IDENTITY UINT64_C(0x%016" PRIx64 ")\n\n", library->identity);
    library_print(out, library, saving);
}

const char *library_source(const Library *library, bool holds_header)
{
    Arena *arena = library->ir->arena;
    CUnit unit = emit_c(library->ir);
    const char *header =
        holds_header ? library_header(library) : arena_format(arena, "#include \"%s.h\"\n", library->node->name);
    unit.code = arena_format(arena, "%s\n%s", header, unit.code);
    Text out = {.arena = arena};
    const char *heading =
        arena_format(arena,
                     "The node %s as a library, generated by sio " SIO_VERSION ". Its header says how to use it.\n\n"
                     "It needs GCC or Clang, and from the C library only setjmp and functions of numbers and text.",
                     library->node->name);
    text_append(&out, emit_c_file(arena, &unit, library->node->name, heading, C_LIBRARY));
    print_functions(&out, library);
    return text_string(&out);
}

/* What harness.inc asks for. */
static void print_glue(Text *out, const Library *library)
{
    Arena *arena = out->arena;
    Text pushes = {.arena = arena}, ends = {.arena = arena}, options = {.arena = arena};
    vector_each (port, library->sources) {
        ptrdiff_t number = port - library->sources.items;
        const char *value = !port->api                 ? ""
                            : api_is_struct(port->api) ? ", value"
                                                       : arena_format(arena, ", *(%s *)value", port->api->name);
        library_print(out, library,
                      arena_format(arena,
                                   "static void sio_board_push_%td(void *value)\n{\n    "
                                   "SIO_BOARD_RETRY($p_push_%s(sio_board_node%s));\n}\n\n",
                                   number, port->word, value));
        text_format(
            &pushes,
            "    if (source == %td)\n        sio_harness_push_%td(sio_board_program(), reader, sio_board_push_%td);\n",
            number, number, number);
        text_format(&ends, "    if (source == %td)\n        SIO_BOARD_RETRY($p_end_%s(sio_board_node));\n", number,
                    port->word);
    }
    vector_each (port, library->sinks) {
        ptrdiff_t number = port - library->sinks.items;
        text_format(out,
                    "static void sio_board_on_%td(void *context%s)\n{\n"
                    "    sio_harness_write_%td(sio_board_program(), sio_board_begin_result(%td), (void *)%s);\n    "
                    "sio_board_end_result();\n}\n\n",
                    number, port_parameter(arena, port), number, number, pointer_to_value(port));
        text_format(&options, "    options->on_%s = sio_board_on_%td;\n", port->word, number);
    }
    vector_each (port, library->peers)
        text_format(
            &options,
            "    options->send_to_%s = sio_board_send;\n    options->instance = instance;\n    options->is_replay "
            "= is_replay;\n",
            port->word);
    library_print(
        out, library,
        arena_format(arena,
                     "static void sio_board_push(int64_t source, SioReader *reader)\n{\n%s}\n\n"
                     "static void sio_board_end(int64_t source)\n{\n%s}\n\n"
                     "static void sio_board_fill($POptions *options, const char *instance, bool is_replay)\n{\n%s}\n",
                     text_string(&pushes), text_string(&ends), text_string(&options)));
}

const char *library_with_harness(const Library *library)
{
    Text out = {.arena = library->ir->arena};
    text_append(&out, library_source(library, true));
    library_print(&out, library,
                  "\n#define SIO_NODE(name) $p_##name\n#define SIO_NODE_TYPE(name) $P##name\n#define "
                  "SIO_NODE_MACRO(name) $M_##name\n");
    if (library->peers.count > 0)
        text_format(&out, "#define SIO_NODE_RECEIVE SIO_NODE(receive_from_%s)\n", library->peers.items[0].word);
    text_append(&out, embedded_find("codegen/library/harness_messages.h")->text);
    text_append(&out, embedded_find("codegen/library/harness.inc")->text);
    print_glue(&out, library);
    return text_string(&out);
}
