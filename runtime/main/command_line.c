#include "runtime/main/command_line.h"

#include "runtime/core/text.h"
#include "runtime/core/writer.h"
#include "runtime/io/secret.h"
#include "runtime/node/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char sio_flag_names[] = "in out set listen peer keys state metrics via instance socket tap help ";

static bool sio_takes_flag(const SioComponent *component, SioSlice flag)
{
    return component->kind->flag && sio_text_equal(sio_text_of(component->kind->flag), flag);
}

static bool sio_bind_by_name(SioNode *node, SioSlice flag, const char *value)
{
    bool is_bound = false;
    for (SioComponent *component = node->components; component; component = component->next) {
        size_t length = component->name ? strlen(component->name) : 0;
        if (sio_takes_flag(component, flag) && length > 0 && strncmp(value, component->name, length) == 0 &&
            value[length] == '=') {
            component->binding = value + length + 1;
            is_bound = true;
        }
    }
    return is_bound;
}

/* The name may be left out if there is only one. */
static bool sio_bind(SioNode *node, SioSlice flag, const char *value)
{
    if (sio_bind_by_name(node, flag, value))
        return true;
    const SioComponent *first = NULL;
    for (const SioComponent *component = node->components; component; component = component->next) {
        if (!sio_takes_flag(component, flag))
            continue;
        if (first && strcmp(first->name, component->name) != 0)
            return false;
        first = component;
    }
    if (!first || value[strcspn(value, "=?/")] == '=' || sio_text_equal(flag, sio_text_of("set")))
        return false;
    for (SioComponent *component = node->components; component; component = component->next)
        if (sio_takes_flag(component, flag))
            component->binding = value;
    return true;
}

static void sio_refuse_binding(SioNode *node, SioSlice flag, const char *value)
{
    char names[SIO_QUOTE_SIZE] = "", hint[SIO_QUOTE_SIZE];
    for (const SioComponent *component = node->components; component; component = component->next)
        if (sio_takes_flag(component, flag) && component->name &&
            strlen(names) + strlen(component->name) + 1 < sizeof names)
            stpcpy(stpcpy(names + strlen(names), component->name), " ");
    int length = (int)strcspn(value, "=?/"), width = (int)flag.length;
    sio_suggest(hint, sio_slice_literal(value, length), names);
    if (!names[0])
        sio_node_fail(node, SIO_STATUS_USAGE, "this node has no use for --%.*s", width, flag.start);
    else if (value[length] == '=')
        sio_node_fail(node, SIO_STATUS_USAGE, "--%.*s: there is no `%.*s`; %s", width, flag.start, length, value, hint);
    else
        sio_node_fail(node, SIO_STATUS_USAGE, "--%.*s must start with NAME=; %s", width, flag.start, hint);
}

/* SIO_IN for the flag "in", or SIO_IN_WRIST with the name "wrist". */
static const char *sio_variable(const char *flag, const char *name)
{
    char variable[SIO_QUOTE_SIZE];
    snprintf(variable, sizeof variable, "SIO_%s%s%s", flag, name ? "_" : "", name ? name : "");
    for (char *next = variable; *next; next++)
        *next = (char)(sio_is_letter(*next) ? sio_to_lower(*next) - 'a' + 'A' : sio_is_digit(*next) ? *next : '_');
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

/* A variable for what this node lacks is no error, since the nodes of a plan may share an environment. */
static void sio_read_variables(SioNode *node)
{
    const char *value;
    for (const SioComponent *component = node->components; component; component = component->next)
        if (component->kind->flag && (value = sio_variable(component->kind->flag, NULL)))
            sio_bind(node, sio_text_of(component->kind->flag), value);
    for (SioComponent *component = node->components; component; component = component->next)
        if (component->kind->flag && component->name && (value = sio_variable(component->kind->flag, component->name)))
            component->binding = value;
}

/* The writer owns the copy. */
static const char *sio_without_secrets(SioWriter *copy, const char *text)
{
    sio_write_literal(copy, text, strlen(text) + 1);
    sio_hide_secrets(copy->start);
    return copy->start;
}

static void sio_print_flag(const SioComponent *component)
{
    SioWriter shown = {0};
    dprintf(STDOUT_FILENO, "  --%s %s%s%s\n", component->kind->flag, component->name ? component->name : "",
            component->name ? "=" : "",
            component->binding                              ? sio_without_secrets(&shown, component->binding)
            : sio_takes_flag(component, sio_text_of("set")) ? "VALUE (the program has a default)"
                                                            : "HOST:PORT (required)");
    sio_writer_release(&shown);
}

static void sio_print_help(const SioNode *node)
{
    dprintf(STDOUT_FILENO, "Runs the node `%s` of a sio program. Its flags, with their defaults:\n\n", node->name);
    for (const SioComponent *component = node->components; component; component = component->next)
        if (component->kind->flag)
            sio_print_flag(component);
    dprintf(STDOUT_FILENO, "\nThe variables SIO_IN_NAME, SIO_SET_NAME, SIO_LISTEN and so on do the same.\n");
}

/* It may be a URI whose flag was forgotten. */
static void sio_refuse_argument(SioNode *node, const char *argument, SioSlice flag)
{
    SioWriter shown = {0};
    char hint[SIO_QUOTE_SIZE];
    sio_node_fail(node, SIO_STATUS_USAGE, "unknown flag `%.*s`; %s", (int)strcspn(argument, "="),
                  sio_without_secrets(&shown, argument), sio_suggest(hint, flag, sio_flag_names));
    sio_writer_release(&shown);
}

SIO_API bool sio_read_flags(SioNode *node, int argc, char **argv)
{
    sio_read_variables(node);
    for (int index = 1; index < argc && !node->failure; index++) {
        const char *argument = argv[index], *equals = strchrnul(argument, '=');
        if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            sio_print_help(node);
            return false;
        }
        SioSlice flag = sio_text_between(argument + strspn(argument, "-"), equals);
        const char *value = *equals ? equals + 1 : ++index < argc ? argv[index] : NULL;
        if (flag.start != argument + 2 || sio_text_among(flag, sio_flag_names) < 0)
            sio_refuse_argument(node, argument, flag);
        else if (!value)
            sio_node_fail(node, SIO_STATUS_USAGE, "%s needs a value", argument);
        else if (!sio_bind(node, flag, value))
            sio_refuse_binding(node, flag, value);
    }
    return !node->failure;
}
