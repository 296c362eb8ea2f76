/* NODE.h and NODE.cmake. */
#include <string.h>

#include "codegen/library/text.h"

void library_print(Text *out, const Library *library, const char *text)
{
    for (; *text; text++)
        if (*text != '$')
            text_append_bytes(out, text, 1);
        else if (*++text == 'p')
            text_append(out, library->prefix);
        else
            text_append(out, *text == 'P' ? library->api.prefix : library->api.macro);
}

const char *port_parameter(Arena *arena, const Port *port)
{
    return !port->api
               ? ""
               : arena_format(arena, api_is_struct(port->api) ? ", const %s *value" : ", %s value", port->api->name);
}

static const char opening[] =
    "#ifndef $M_NODE_H\n#define $M_NODE_H\n\n"
    "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
    "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
    "/* Use each node from one thread at a time, and never from an interrupt. Any number may run side by side.\n"
    " * A Time is in nanoseconds since 1970, and a Duration is a double of milliseconds. */\n"
    "typedef struct $PNode $PNode;\n\n";

static const char report[] =
    "typedef struct {\n"
    "    size_t heap_used, heap_peak; /* In bytes: now, and the most since the start. */\n"
    "    size_t allocations;          /* How many have been made since the start. */\n"
    "    uint64_t late;               /* Values that were left out because their time had passed. */\n"
    "    uint64_t skipped_windows;    /* Empty windows that were left out of a long gap. */\n"
    "    size_t waiting;              /* Bytes in the links' buffers. At 0, all has been delivered. */\n"
    "    uint64_t dropped;            /* Events that full links have dropped, by `when_full: drop_oldest`. */\n"
    "    bool is_connected;           /* Every link has been accepted, and its peer has answered lately. */\n"
    "    int refusal;                 /* Not 0 while a peer refuses a link. That node's log says why. */\n"
    "} $PReport;\n\n";

static const char life[] =
    "/* Makes a node within that memory, which it uses until you stop using the node. There is nothing to free.\n"
    " * The options are copied, but what they point to must last as long as the node. */\n"
    "$PStatus $p_create($PNode **node, void *memory, size_t size, const $POptions *options);\n\n"
    "/* Starts the node afresh. Its state is lost, and so is whatever its links have not delivered. */\n"
    "$PStatus $p_reset($PNode *node);\n\n"
    "/* Says what time it is, which closes the windows and fires the deadlines that are due. Values that are pushed\n"
    " * afterwards arrive at this time. An earlier time than the last is taken as a step of the clock. */\n"
    "$PStatus $p_advance($PNode *node, int64_t now);\n\n"
    "/* Says that the clock has been set to another time, so no time has passed between the last and this one. */\n"
    "$PStatus $p_set_clock($PNode *node, int64_t now);\n\n"
    "/* Says how the node is doing. */\n"
    "$PReport $p_report(const $PNode *node);\n\n";

static const char saving[] =
    "/* Writes the node's state, with what its links have not delivered, and sets `*size` to its size; or, if the\n"
    " * buffer is too small, to a capacity to try next. The bytes do not depend on the processor. */\n"
    "$PStatus $p_save($PNode *node, void *buffer, size_t capacity, size_t *size);\n\n"
    "/* Replaces the node's state with a saved one. */\n"
    "$PStatus $p_restore($PNode *node, const void *bytes, size_t size);\n\n";

static const char polling[] =
    "/* Sends what is due on the links. Call it after pushing, advancing or receiving, and otherwise within as many\n"
    " * milliseconds as it gives; UINT32_MAX means never. `milliseconds` is from any steady clock, and may wrap. */\n"
    "uint32_t $p_poll($PNode *node, uint32_t milliseconds);\n\n";

static void print_sizes(Text *out, const Library *library)
{
    Arena *arena = out->arena;
    print_comment(
        out, library->unbounded
                 ? arena_format(arena,
                                "Its fixed memory, without keys or queues. Give it more, since it is not bounded:\n%s.",
                                library->unbounded)
                 : "All the memory that it ever needs. It allocates nothing after it has started.");
    library_print(out, library, "#define $M_MEMORY ");
    text_format(out, "(sizeof(void *) > %d ? %zu : %zu)\n", NARROW_POINTER, library->memory[1], library->memory[0]);
    library_print(out, library, library->unbounded ? "#define $M_IS_BOUNDED 0\n\n" : "#define $M_IS_BOUNDED 1\n\n");
    if (library->unbounded || library->unsaved)
        return;
    library_print(out, library, "/* A buffer of this size holds any saved state. */\n#define $M_SAVED_SIZE ");
    text_format(out, "%zu\n\n", library->saved_size);
}

static void print_statuses(Text *out, const Library *library)
{
    text_append(out, "typedef enum {\n");
#define STATUS(name, comment) library_print(out, library, "    /* " comment " */\n    $M_" #name ",\n");
#include "runtime/library/statuses.def"
    library_print(out, library, "} $PStatus;\n\n");
}

static void print_about(Text *out, const char *indent, const char *before, const Port *port, const char *after)
{
    text_append(out, indent);
    print_comment(out, arena_format(out->arena, "%s `%s`%s", before, port->name, after));
}

static void print_options(Text *out, const Library *library)
{
    text_append(
        out, "\n/* Zero it first. A callback must not call the node, and its pointers last only until it returns. */\n"
             "typedef struct {\n"
             "    /* It is given to each callback. */\n    void *context;\n"
             "    /* Optional: hears of a value that is left out, since a later time has been seen. */\n"
             "    void (*report_late)(void *context, int64_t time, int64_t latest);\n");
    vector_each (port, library->sinks) {
        print_about(out, "    ", "Takes each value of the sink", port, ".");
        text_format(out, "    void (*on_%s)(void *context%s);\n", port->word, port_parameter(out->arena, port));
    }
    vector_each (port, library->parameters) {
        print_about(out, "    ", "Optional: the value of the parameter", port, ".");
        text_format(out, "    const %s *set_%s;\n", port->api->name, port->word);
    }
    vector_each (port, library->peers) {
        print_about(out, "    ", "Sends up to 248 bytes to", port,
                    ". Any that are lost or damaged will be sent again.");
        text_format(out, "    void (*send_to_%s)(void *context, const uint8_t *bytes, size_t size);\n", port->word);
    }
    if (library->peers.count > 0)
        text_append(out, library->node->fleet > 0
                             ? "    /* The name of this device: up to 63 letters, digits and `_-.:`. */\n"
                             : "    /* Unused, since this node is no fleet. */\n");
    if (library->peers.count > 0)
        text_append(out, "    const char *instance;\n"
                         "    /* Set it only if each start pushes the same values, as from a recording. */\n"
                         "    bool is_replay;\n");
    library_print(out, library, "} $POptions;\n\n");
}

static void print_ports(Text *out, const Library *library)
{
    vector_each (port, library->sources) {
        print_about(out, "", "Gives a value to the source", port,
                    port->needs_times ? ", at the time of the last advance. The value is only borrowed."
                                      : ". The value is only borrowed.");
        library_print(out, library,
                      arena_format(out->arena, "$PStatus $p_push_%s($PNode *node%s);\n\n", port->word,
                                   port_parameter(out->arena, port)));
        print_about(out, "", "Says that", port, " has no more values, which closes its open windows.");
        library_print(out, library, arena_format(out->arena, "$PStatus $p_end_%s($PNode *node);\n\n", port->word));
    }
    vector_each (port, library->peers) {
        print_about(out, "", "Takes bytes that have come from", port, ", in pieces of any size.");
        library_print(out, library,
                      arena_format(out->arena,
                                   "$PStatus $p_receive_from_%s($PNode *node, const uint8_t *bytes, size_t size);\n\n",
                                   port->word));
    }
    library_print(out, library, library->peers.count > 0 ? polling : "");
}

const char *library_header(const Library *library)
{
    Arena *arena = library->ir->arena;
    Text out = {.arena = arena};
    print_comment(&out, arena_format(arena,
                                     "The node %s as a library, generated by sio " SIO_VERSION
                                     ". Compile %s.c with your program.",
                                     library->node->name, library->node->name));
    library_print(&out, library, opening);
    print_sizes(&out, library);
    print_statuses(&out, library);
    api_print_types(&library->api, &out);
    print_options(&out, library);
    library_print(&out, library, report);
    library_print(&out, library, life);
    print_ports(&out, library);
    if (library->unsaved)
        print_comment(
            &out, arena_format(arena, "It cannot be saved, since the state of the operator at %s may hold a function.",
                               library->unsaved));
    else
        library_print(&out, library, saving);
    text_append(&out, "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return text_string(&out);
}

/* As a quoted argument of CMake. */
static void print_cmake_words(Text *out, const char *command, const Library *library, Command words)
{
    if (words.count == 0)
        return;
    text_format(out, "%s(sio_%s INTERFACE", command, library->prefix);
    vector_each (word, words) {
        text_append(out, " \"");
        for (const char *next = *word; *next; next++)
            text_format(out, strchr("\\\"$;", *next) ? "\\%c" : "%c", *next);
        text_append(out, "\"");
    }
    text_append(out, ")\n");
}

const char *library_cmake(const Library *library, const ForeignCode *foreign)
{
    Text out = {.arena = library->ir->arena};
    const char *target = library->prefix, *name = library->node->name;
    text_format(
        &out,
        "# Generated by sio. Include it, and link your program with sio_%s, which then compiles %s.c with its own "
        "flags.\n"
        "add_library(sio_%s INTERFACE)\n"
        "target_sources(sio_%s INTERFACE \"${CMAKE_CURRENT_LIST_DIR}/%s.c\")\n"
        "target_include_directories(sio_%s INTERFACE \"${CMAKE_CURRENT_LIST_DIR}\")\n"
        "set_source_files_properties(\"${CMAKE_CURRENT_LIST_DIR}/%s.c\" PROPERTIES COMPILE_OPTIONS -fno-math-errno)\n"
        "target_link_libraries(sio_%s INTERFACE m)\n",
        target, name, target, target, name, target, name, target);
    if (!library->ir->has_foreign)
        return text_string(&out);
    print_cmake_words(&out, "target_sources", library, foreign->files);
    print_cmake_words(&out, "target_compile_options", library, foreign->flags);
    print_cmake_words(&out, "target_link_libraries", library, foreign->libraries);
    return text_string(&out);
}
