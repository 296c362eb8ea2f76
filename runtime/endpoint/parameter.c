#include "runtime/endpoint/parameter.h"

#include "runtime/core/calendar.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/format/csv/csv.h"
#include "runtime/format/json/json.h"
#include "runtime/format/source_reader.h"
#include "runtime/node/log.h"

typedef struct {
    SioComponent component;
    const char *built_with;
    int64_t kind;
    bool is_fixed;
    SioOnJson *on_value;
    void *context;
} SioParameter;

SIO_API bool sio_parameter_read(const char *text, int64_t kind, SioOnJson *on_value, void *context, char *problem,
                                size_t size)
{
    SioWriter written = {0};
    int64_t duration;
    double number;
    if (kind == SIO_COLUMN_STRING || kind == SIO_COLUMN_BYTES || kind == SIO_COLUMN_TIME)
        sio_write_string(&written, sio_text_of(text));
    else if (kind == SIO_COLUMN_FLOAT && !sio_text_to_float(sio_text_of(text), &number) &&
             sio_parse_duration(sio_text_of(text), &duration))
        sio_write_float(&written, (double)duration / (double)SIO_MILLISECOND);
    else
        sio_write_text(&written, sio_text_of(text));
    memset(sio_writer_reserve(&written, SIO_TEXT_PADDING), 0, SIO_TEXT_PADDING);
    SioSpelling spelling = {0};
    SioJson json = {.spelling = &spelling, .is_cell = true};
    sio_json_reset(&json, sio_slice_literal(written.start, (int64_t)written.size));
    on_value(context, &json);
    bool is_read = sio_json_finish(&json);
    if (!is_read)
        sio_json_explain(&json, "", problem, size);
    sio_writer_release(&json.scratch);
    sio_writer_release(&written);
    return is_read;
}

static void sio_parameter_configure(SioComponent *component)
{
    const SioParameter *parameter = (SioParameter *)component;
    if (!component->binding)
        return;
    if (parameter->is_fixed && (!parameter->built_with || strcmp(component->binding, parameter->built_with) != 0)) {
        sio_node_fail(component->node, SIO_STATUS_USAGE,
                      "the parameter `%s` decides the wiring or a window's size, so it was fixed when this node was "
                      "built; give --set to `sio build`",
                      component->name);
        return;
    }
    SioWriter text = {0};
    char problem[SIO_PROBLEM_SIZE];
    sio_expand(component->node, &text, sio_text_of(component->binding));
    if (!component->node->failure && !sio_parameter_read(text.start, parameter->kind, parameter->on_value,
                                                         parameter->context, problem, sizeof problem))
        sio_node_fail(component->node, SIO_STATUS_USAGE, "bad value for the parameter `%s`: %s", component->name,
                      problem);
    sio_writer_release(&text);
}

SIO_API void sio_parameter_create(SioNode *node, const char *name, const char *text, int64_t kind, bool is_fixed,
                                  SioOnJson *on_value, void *context)
{
    static const SioComponentKind part_kind = {.flag = "set",
                                               .steps = {[SIO_STEP_CONFIGURE] = sio_parameter_configure}};
    SioParameter *parameter = sio_node_add_component(node, sizeof *parameter, &part_kind, name, text);
    *parameter = (SioParameter){parameter->component, text, kind, is_fixed, on_value, context};
}
