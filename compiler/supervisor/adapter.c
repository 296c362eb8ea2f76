/* `sio run --adapt`: watches the nodes' metrics, and changes plan when the running one stays over its limits, or when
 * another has long been better. It may run for years, so each decision is made in a child process, whose
 * memory is freed when it exits. session.h carries out the changes. */
#include "compiler/supervisor/adapter.h"

#include <sys/wait.h>
#include <unistd.h>

#include "compiler/adapt/advice.h"

#include "compiler/plan/explain.h"
#include "compiler/supervisor/session.h"

/* In intervals: how long a limit must be broken, and how long the load must be watched before a plan that is within
 * its limits is given up. The first doubles each time that no plan can help, and the second with each change. */
enum { FIRST_STRIKES = 3, FIRST_CALM = 15, LONGEST_WAIT = 1000 };

/* A new plan is to have room for this many times the rates measured, so that it is not soon given up in turn. */
static const double HEADROOM = 1.25;

typedef struct {
    Session *session;
    double interval;
    size_t strikes, calm;
    const char *proposal; /* Where a child writes the catalog of a change. */
} Adapter;

/* What the nodes did for a while. */
typedef struct {
    Sample change;
    bool is_urgent;
} Period;

static bool ask_child(const Adapter *adapter, const Period *period, bool (*question)(const Adapter *, const Period *))
{
    Process child = process_fork((ProcessOptions){0});
    if (child.is_this) {
        bool answer = question(adapter, period);
        if (adapter->session->context->error_count)
            adapter->session->options->flush(adapter->session->context);
        _exit(!answer);
    }
    process_wait(&child);
    return process_succeeded(&child);
}

static bool breaks_a_limit(const Adapter *adapter, const Period *period)
{
    Figures figures;
    return figures_take(adapter->session->running_plan, &period->change, 1, &figures) &&
           figures.in_use->breaches.count > 0;
}

static void tell(const char *verdict, const Figures *measured, const Advice *advice)
{
    Arena *arena = measured->planner->arena;
    fprintf(stderr, "adapt: %s: %s\n", verdict,
            measured->in_use->breaches.count > 0 ? breaches_describe(arena, measured->in_use) : advice->reason);
    vector_each (line, measured->differences)
        fprintf(stderr, "adapt:   %s\n", *line);
    vector_each (line, advice->moves)
        fprintf(stderr, "adapt:   %s\n", *line);
    if (advice->forgone)
        fprintf(stderr, "adapt:   %s\n", advice->forgone);
}

/* While the limits hold, the peak load is used only to rule out other plans. It is never a reason to leave this one. */
static bool propose(const Adapter *adapter, const Period *period)
{
    const RunningPlan *running = adapter->session->running_plan;
    Figures measured, roomy;
    if (!figures_take(running, &period->change, HEADROOM, &roomy) ||
        (!period->is_urgent && roomy.in_use->breaches.count > 0))
        return false;
    Advice advice = advice_give(running, &roomy);
    if (!figures_take(running, &period->change, 1, &measured) ||
        (period->is_urgent && measured.in_use->breaches.count == 0))
        return false;
    if (!advice.better && period->is_urgent)
        advice = advice_give(running, &measured);
    if (advice.better || (period->is_urgent && adapter->strikes == FIRST_STRIKES))
        tell(advice.better ? "changing plan" : "no viable plan can take over", &measured, &advice);
    return advice.better && file_write(adapter->proposal, advice.catalog);
}

static double source_rate(const RunningPlan *running_plan, const Sample *change)
{
    double rate = 0;
    for (size_t vertex = 0; vertex < running_plan_size(running_plan); vertex++)
        rate += running_plan_operator(running_plan, vertex)->kind == OPERATOR_SOURCE
                    ? sample_rate(running_plan, change, vertex)
                    : 0;
    return rate;
}

/* Gives the last two intervals if a limit stays broken, and otherwise the busiest. False once a node has ended. The
 * first interval is left out, since nodes that have just started have a backlog. */
static bool watch(const Adapter *adapter, Arena *arena, Period *period)
{
    const RunningPlan *running_plan = adapter->session->running_plan;
    VECTOR(Sample) samples = {0};
    *period = (Period){0};
    for (size_t strikes = 0; samples.count <= adapter->calm || strikes > 0;) {
        Sample sample;
        Period last = {0};
        if (!session_pass_time(adapter->session, adapter->interval))
            return false;
        if (!session_sample(adapter->session, arena, &sample))
            continue;
        vector_push(arena, &samples, sample);
        if (samples.count < 2 || !sample_between(arena, running_plan, &vector_last(samples) - 1, &sample, &last.change))
            continue;
        strikes = ask_child(adapter, &last, breaks_a_limit) ? strikes + 1 : 0;
        if (strikes >= adapter->strikes) {
            period->is_urgent = true;
            return sample_between(arena, running_plan, &vector_last(samples) - 2, &sample, &period->change);
        }
        if (!period->change.events ||
            source_rate(running_plan, &last.change) > source_rate(running_plan, &period->change))
            *period = last;
    }
    return period->change.events;
}

static size_t doubled(size_t wait)
{
    return wait < LONGEST_WAIT ? 2 * wait : wait;
}

/* False if there is no more to be done but wait for the nodes. */
static bool take_turn(Adapter *adapter)
{
    Arena *arena = arena_create();
    Period period;
    bool goes_on = watch(adapter, arena, &period), changes = goes_on && ask_child(adapter, &period, propose);
    arena_destroy(arena);
    adapter->strikes = period.is_urgent && !changes ? doubled(adapter->strikes) : FIRST_STRIKES;
    if (!changes)
        return goes_on;
    adapter->calm = doubled(adapter->calm);
    return session_change(adapter->session, adapter->proposal);
}

Status adapter_run(const RunningPlan *first, const ClusterOptions *options, double interval)
{
    Adapter adapter = {session_start(options, first), interval, FIRST_STRIKES, .calm = FIRST_CALM};
    if (!adapter.session)
        return STATUS_ERROR;
    adapter.proposal = arena_format(first->planner->program->context->arena, "%s/proposal", adapter.session->scratch);
    while (take_turn(&adapter))
        continue;
    return session_finish(adapter.session);
}
