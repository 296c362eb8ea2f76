#include "compiler/lsp/planning.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/lsp/diagnostics.h"
#include "compiler/lsp/index.h"
#include "compiler/lsp/places.h"
#include "compiler/lsp/whereabouts.h"

enum { TIME_LIMIT_SECONDS = 120 };

/* A sink goes by its definition's name, but reads best beside the `streamSink` there, if there is one. */
static Span name_of_sink(const Index *index, const Binding *sink)
{
    Span whole = sink->definition->declaration->span;
    vector_each (mention, index->mentions)
        if (mention->expr && span_touches(whole, mention->name.span.start) &&
            strcmp(mention->name.name, "streamSink") == 0)
            return mention->name.span;
    return sink->span;
}

/* After the name that made the operator, and the arguments written with it. */
static uint32_t hint_offset(const Index *index, Span name)
{
    vector_each (sink, index->analysis.program->sinks)
        if (memcmp(&(*sink)->binding->span, &name, sizeof name) == 0)
            name = name_of_sink(index, (*sink)->binding);
    vector_each (call, index->calls)
        if ((*call)->apply.function->span.start == name.start && (*call)->apply.function->span.end == name.end)
            return (*call)->span.end;
    return name.end;
}

static json_t *hints_in(Analysis analysis, WhereaboutsList list)
{
    const Source *source = analysis.module->ast->source;
    const Index *index = index_module(analysis);
    json_t *hints = json_array();
    vector_each (entry, list)
        if (entry->span.source == source)
            json_array_append_new(hints, json_pack("{so so so sb}", "position",
                                                   position_json(source, hint_offset(index, entry->span)), "label",
                                                   json_text(entry->label), "tooltip", json_text(entry->detail),
                                                   "paddingLeft", true));
    return hints;
}

static json_t *result_json(const Workspace *workspace, const Analysis *analysis, bool is_late, json_t *hints)
{
    return json_pack("{so sb so}", "diagnostics", diagnostics_json(workspace, analysis), "is_late", is_late, "hints",
                     hints);
}

static Analysis analyse(const Workspace *workspace, const Document *document)
{
    Context *context = context_extend(workspace->context);
    return workspace_analyse(workspace, context, workspace_draft(workspace, context, document->source));
}

static json_t *plan(const Workspace *workspace, const Document *document, const ServerOptions *options)
{
    Analysis analysis = analyse(workspace, document);
    Context *context = analysis.context;
    size_t early_count = context->diagnostics.count;
    /* An import may have changed on disk since the check. */
    Program *program = context->error_count ? NULL : program_from_checked(context, analysis.program);
    Planner *planner = program ? options->prepare(options->data, program, document->source->path) : NULL;
    WhereaboutsList list = planner ? whereabouts_find(planner) : (WhereaboutsList){0};
    json_t *hints = json_object();
    vector_each (module, analysis.program->modules) {
        Analysis part = analysis;
        part.module = *module;
        if (!(*module)->is_library && list.count)
            json_object_set_new(hints, uri_from_path(context->arena, (*module)->ast->source->path),
                                hints_in(part, list));
    }
    return result_json(workspace, &analysis, context->error_count || context->diagnostics.count > early_count, hints);
}

bool planning_start(Planning *planning, const Workspace *workspace, Document *document, const ServerOptions *options)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    Process child = process_fork((ProcessOptions){.is_quiet = true});
    if (child.is_this) {
        alarm(TIME_LIMIT_SECONDS);
        message_send(ends[1], plan(workspace, document, options));
        _exit(0);
    }
    close(ends[1]);
    if (child.id)
        *planning = (Planning){document, child, inbox_open(ends[0])};
    else
        close(ends[0]);
    return child.id;
}

static json_t *failure_json(Planning *planning, const Workspace *workspace)
{
    Analysis analysis = analyse(workspace, planning->document);
    Context *context = analysis.context;
    process_wait(&planning->child);
    if (WIFSIGNALED(planning->child.status) && WTERMSIG(planning->child.status) == SIGALRM)
        report_warning(context, (Span){0}, "planning was stopped after %d seconds", TIME_LIMIT_SECONDS);
    else
        report_warning(context, (Span){0}, "planning %s", process_describe_end(context->arena, &planning->child));
    json_t *result = result_json(workspace, &analysis, true, json_object());
    context_destroy(context);
    return result;
}

json_t *planning_continue(Planning *planning, const Workspace *workspace)
{
    json_t *result = NULL;
    bool is_open = inbox_fill(&planning->inbox);
    if (inbox_take(&planning->inbox, &result) == RECEIPT_NONE && is_open)
        return NULL;
    if (!result)
        result = failure_json(planning, workspace);
    planning_stop(planning);
    return result;
}

void planning_stop(Planning *planning)
{
    if (!planning->document)
        return;
    if (!planning->child.has_ended)
        kill(planning->child.id, SIGKILL);
    /* On a busy machine it may be slow to die, so it is left to a later call rather than waited for. */
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    inbox_close(&planning->inbox);
    planning->document = NULL;
}
