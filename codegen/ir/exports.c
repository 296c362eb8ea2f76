#include "codegen/ir/exports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "runtime/connectors/driver.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/fixed_point.h"
#include "runtime/core/instance.h"
#include "runtime/core/map.h"
#include "runtime/core/regex.h"
#include "runtime/core/slice.h"
#include "runtime/core/snapshot.h"
#include "runtime/core/text.h"
#include "runtime/core/wire.h"
#include "runtime/core/writer.h"
#include "runtime/core/zone_table.h"
#include "runtime/durable/state.h"
#include "runtime/endpoint/parameter.h"
#include "runtime/endpoint/sink.h"
#include "runtime/endpoint/source.h"
#include "runtime/event_time/event_time.h"
#include "runtime/event_time/gather_clock.h"
#include "runtime/event_time/merge_watch.h"
#include "runtime/format/codec.h"
#include "runtime/format/csv/column.h"
#include "runtime/format/csv/csv.h"
#include "runtime/format/json/json.h"
#include "runtime/format/source_reader.h"
#include "runtime/keyed/key_code.h"
#include "runtime/keyed/key_partition.h"
#include "runtime/keyed/keyed_state.h"
#include "runtime/library/outlet_pipe.h"
#include "runtime/link/broker_link.h"
#include "runtime/link/fleet.h"
#include "runtime/link/gateway.h"
#include "runtime/link/listener.h"
#include "runtime/link/receiver.h"
#include "runtime/link/sender.h"
#include "runtime/link/spool.h"
#include "runtime/link/tls.h"
#include "runtime/main/run.h"
#include "runtime/node/device_id.h"
#include "runtime/node/lateness.h"
#include "runtime/node/node.h"
#include "runtime/observe/drain.h"
#include "runtime/observe/metrics.h"
#include "runtime/observe/profile.h"
#include "runtime/observe/taps.h"
#include "runtime/posix/host.h"

#define EXPORT(result, name, ...)                                                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)),                                \
                   "exports.def is wrong about " #name);
#include "codegen/ir/exports.def"

static const Export exports[] = {
#define EXPORT(result, name, ...) {#name, MODULE, #result, #__VA_ARGS__},
#include "codegen/ir/exports.def"

#define MODULE(header) header
#define NO_MODULE NULL
#define CONNECTOR(name, schemes, module, ...) {"sio_add_" #name, module, "void", "SioNode *"},
#include "runtime/io/connectors.def"

#define QUOTED(...) #__VA_ARGS__
#define SPELT(...) QUOTED(__VA_ARGS__)
#define FIRST(header, prefix) header
#define SECOND(header, prefix) #prefix
#define DECODES(codec, Cursor, shape, result, operation)                                                               \
    {SECOND codec "_" #operation, FIRST codec, #result, SPELT(SIO_PARAMETERS_##shape(Cursor))},
#define ENCODES(codec, operation, ...) {SECOND codec "_" #operation, FIRST codec, "void", #__VA_ARGS__},
#define CODEC_FORMAT(id, name, extensions, traits, header, add, decoder_header, decoder, Cursor, encoder_header,       \
                     encoder)                                                                                          \
    {#add, header, "void", "SioSource *, SioOnRow *, bool, SioCsv *"},                                                 \
        SIO_DECODER(DECODES, (decoder_header, decoder), Cursor) SIO_ENCODER(ENCODES, (encoder_header, encoder))
#define ROW_FORMAT(id, name, extensions, traits, header, reader, writer)                                               \
    {#reader, header, "void", "SioSource *, SioCsv *"}, {#writer, header, "const SioRowFormat *", "void"},
#define TEXT_FORMAT(id, name, extensions, header, add, ...) {#add, header, "void", "SioSource *, SioOnText *"},
#include "runtime/io/formats.def"
};

const Export *export_find(const char *name)
{
    for (const Export *export = exports; export < exports + COUNT_OF(exports); export ++)
        if (export->header && strcmp(export->name, name) == 0)
            return export;
    return NULL;
}

bool export_wants_instance(const IrExpr *call)
{
    const Export *export = export_find(call->runtime);
    const IrType *first = call->operands.count ? call->operands.items[0]->type : NULL;
    bool has_it = first && first->kind == IR_POINTER && first->target->is_runtime &&
                  strcmp(first->target->name, "SioInstance") == 0;
    return export && text_starts_with(export->parameters, "SioInstance *") && !has_it;
}

static bool is_word(SioSlice written, const char *word)
{
    return sio_text_equal(written, sio_text_of(word));
}

/* A parameter of 64 bits takes any integer, as it would in C. Nothing else is converted. */
static bool fits(SioSlice written, const IrType *type, bool is_parameter)
{
    static const char *const scalars[] = {
        [IR_VOID] = "void", [IR_BOOL] = "bool",   [IR_CHAR] = "char",   [IR_BYTE] = "uint8_t",
        [IR_TAG] = "int",   [IR_INT] = "int64_t", [IR_SIZE] = "size_t", [IR_FLOAT] = "double"};
    written = sio_text_trim(written);
    if (written.length > 0 && text_starts_with(written.start, "const "))
        written = sio_text_between(written.start + strlen("const "), written.start + written.length);
    if (written.length > 0 && written.start[written.length - 1] == '*') {
        SioSlice target = sio_text_trim(sio_slice_literal(written.start, written.length - 1));
        if (type->kind == IR_CODE)
            return text_starts_with(target.start, "Sio");
        return type->kind == IR_POINTER &&
               (is_word(target, "void") || type->target->kind == IR_VOID || fits(target, type->target, false));
    }
    if (type->kind > IR_FLOAT)
        return type->is_runtime && is_word(written, type->name);
    bool is_widened = is_parameter && type->kind > IR_VOID && type->kind < IR_FLOAT &&
                      (is_word(written, "int64_t") || is_word(written, "size_t"));
    return is_widened || is_word(written, scalars[type->kind]);
}

const char *export_misfit(const IrExpr *call)
{
    Arena *arena = call->type->ir->arena;
    const Export *export = export_find(call->runtime);
    if (!export)
        return "it is not in exports.def";
    if (call->type->kind != IR_VOID && !fits(sio_text_of(export->result), call->type, false))
        return arena_format(arena, "its result is %s", export->result);
    size_t count = 0;
    for (const char *next = strcmp(export->parameters, "void") == 0 ? "" : export->parameters; *next; count++) {
        SioSlice written = sio_slice_literal(next, (int64_t)strcspn(next, ","));
        if (count < call->operands.count && !fits(written, call->operands.items[count]->type, true))
            return arena_format(arena, "its parameter %zu is%s%.*s", count + 1, count ? "" : " ", (int)written.length,
                                next);
        next += written.length + (next[written.length] == ',');
    }
    return count == call->operands.count ? NULL : arena_format(arena, "it has %zu parameters", count);
}

void export_check_call(const IrExpr *call)
{
    const char *problem = export_misfit(call);
    if (!problem)
        return;
    fprintf(stderr, "sio: internal error: a call of %s does not fit: %s\n", call->runtime, problem);
    abort();
}
