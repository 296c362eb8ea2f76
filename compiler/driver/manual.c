#include "compiler/driver/manual.h"

#include <string.h>

#include "compiler/catalog/schema.h"
#include "compiler/driver/options.h"
#include "runtime/io/extensions.h"

#define each_command(command) for (const CommandInfo *(command) = known_commands; (command)->name; (command)++)
#define each_option(option, command)                                                                                   \
    for (const OptionInfo *(option) = next_option(command, known_options); (option)->name;                             \
         (option) = next_option(command, (option) + 1))

/* With no command, any option will do. */
static const OptionInfo *next_option(const CommandInfo *command, const OptionInfo *option)
{
    while (option->name && command && !command_takes(command, option))
        option++;
    return option;
}

static bool takes_path(const OptionInfo *option)
{
    const char *value = option->value ? option->value : "";
    return strstr(value, "FILE") || strstr(value, "PATH") || strstr(value, "DIR") || strstr(value, "URI");
}

/* Prints text, with what `escapes` has for each of the `special` characters. */
static void print_escaped(const char *text, const char *special, const char *const *escapes)
{
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
}

/* The man page */

static void print_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text, "\\-'`\n", (const char *[]){"\\e", "\\-", "\\(aq", "\\(ga", "\n\\&"});
    fputs(after, stdout);
}

static const char man_start[] = ".TH SIO 1 \"\" \"sio " SIO_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
                                ".SH NAME\nsio \\- compile a stream program into one small C program for each machine\n"
                                ".SH SYNOPSIS\n.B sio\n.I COMMAND\n.RI [ OPTIONS ]\n"
                                ".SH DESCRIPTION\n"
                                "sio reads a program and a catalog of machines, rewrites the program,\n"
                                "picks the cheapest placement, and builds one standalone executable for each node.\n"
                                "Data goes to standard output, and all else to standard error.\n"
                                ".SH COMMANDS\n";

static const char man_end[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.BR CC \", \" CFLAGS \", \" LDFLAGS\nThe C compiler for nodes, and more flags for it.\n"
    ".TP\n.B SIO_CACHE\nThe folder that keeps compiled nodes, or\n.BR off .\n"
    "By default it is\n.I $XDG_CACHE_HOME/sio\nor\n.IR ~/.cache/sio .\n"
    ".TP\n.B SIO_VERIFY\nIf it is 1, the compiler checks the output of each of its stages.\n"
    ".TP\n.B NO_COLOR\nTurns off colour in errors.\n"
    ".SH EXIT STATUS\n"
    ".IP 0\nDone.\n.IP 1\nAn error in the program, in the catalog or at run time.\n.IP 2\nWrong usage.\n"
    ".IP 3\nNo viable plan.\n.IP 4\nRan to the end, but some input was rejected, late or lost.\n"
    ".SH SEE ALSO\nThe manual and the examples, in\n.I share/doc/sio\nunder the prefix that sio is installed in.\n";

static void print_man(void)
{
    fputs(man_start, stdout);
    each_command (command) {
        print_roff(".TP\n\\fBsio ", command->name, "\\fR");
        print_roff(*command->arguments ? " " : "", command->arguments, "\n");
        print_roff("", command->summary, "\n");
        const char *separator = ".IP\nOptions: \\fB";
        each_option (option, command) {
            print_roff(separator, option->name, "\\fR\n");
            separator = "\\fB";
        }
        print_roff(".IP\n.EX\n  ", command->examples, "\n.EE\n");
    }
    puts(".SH OPTIONS");
    each_option (option, NULL) {
        print_roff(".TP\n\\fB", option->name, option->value ? "\\fR " : "\\fR");
        print_roff("", option->value ? option->value : "", "\n");
        print_roff("\\&", option->help, "\n");
    }
    fputs(man_end, stdout);
}

/* Completions */

/* Bash makes a word of the `=` in --backend=jit. */
static void print_bash(void)
{
    puts("_sio() {\n    local word=${COMP_WORDS[COMP_CWORD]#=} option=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
         "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n    case $option in");
    each_option (option, NULL)
        if (option->choices)
            printf("    %s) words='%s' ;;\n", option->name, option->choices);
    puts("    esac\n    [[ $word == -* ]] && case ${COMP_WORDS[1]} in");
    each_command (command)
        printf("    %s) words='%s--help' ;;\n", command->name, command->options);
    fputs("    esac\n    ((COMP_CWORD == 1)) && words='", stdout);
    each_command (command)
        printf("%s ", command->name);
    puts("--help --version'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
         "complete -o default -F _sio sio");
}

static void print_zsh_text(const char *text)
{
    print_escaped(text, "'[]:", (const char *[]){"'\\''", "\\[", "\\]", "\\:"});
}

static void print_zsh_option(const OptionInfo *option)
{
    printf(" \\\n    '%s%s%s[", option->kind == OPTION_LIST ? "*" : "", option->name,
           option->value && option->name[1] == '-' ? "=" : "");
    print_zsh_text(option->help);
    if (option->choices)
        printf("]:value:(%s)'", option->choices);
    else if (option->value && strstr(option->value, "NAME=]URI"))
        fputs("]:file:{compset -P 1 \"*=\"; _files}'", stdout);
    else
        printf("]%s'", takes_path(option) ? ":file:_files" : option->value ? ":value: " : "");
}

static void print_zsh(void)
{
    puts("#compdef sio\nif ((CURRENT == 2)); then\n  local -a choices=(");
    each_command (command) {
        printf("    '%s:", command->name);
        print_zsh_text(command->summary);
        puts("'");
    }
    puts("  )\n  [[ $PREFIX == -* ]] && choices=(--help --version)\n  _describe command choices\n  return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    each_command (command) {
        printf("  %s) _arguments --help '*:program:_files -g \"*.sio\"'", command->name);
        each_option (option, command)
            print_zsh_option(option);
        puts(" ;;");
    }
    puts("esac");
}

static void print_fish_description(const char *text)
{
    fputs(" -d '", stdout);
    print_escaped(text, "'\\", (const char *[]){"\\'", "\\\\"});
    puts("'");
}

static void print_fish(void)
{
    puts("complete -c sio -l help\ncomplete -c sio -n __fish_use_subcommand -l version");
    each_command (command) {
        printf("complete -c sio -f -n __fish_use_subcommand -a %s", command->name);
        print_fish_description(command->summary);
        each_option (option, command) {
            bool is_long = option->name[1] == '-';
            printf("complete -c sio -n '__fish_seen_subcommand_from %s' -%c %s", command->name, is_long ? 'l' : 's',
                   option->name + 1 + is_long);
            fputs(takes_path(option) ? " -r" : option->value ? " -x" : "", stdout);
            if (option->choices)
                printf(" -a '%s'", option->choices);
            print_fish_description(option->help);
        }
    }
}

static void print_schema(void)
{
    Context *context = context_create();
    fputs(catalog_schema(context->arena), stdout);
    context_destroy(context);
}

/* The reference pages */

static void print_cell(const char *text)
{
    print_escaped(text, "|<", (const char *[]){"\\|", "&lt;"});
}

static void print_option_row(const OptionInfo *option)
{
    printf("| `%s%s%s` | ", option->name, option->value ? " " : "", option->value ? option->value : "");
    print_cell(option->help);
    puts(" |");
}

static void print_commands(void)
{
    puts("# Commands\n\nThis page is written by `sio --generate commands`. `sio COMMAND --help` says the same.");
    each_command (command) {
        printf("\n## sio %s\n\n`sio %s%s%s` will %s.\n\n```sh elsewhere\n", command->name, command->name,
               *command->arguments ? " " : "", command->arguments, command->summary);
        for (const char *line = command->examples; *line; line += strcspn(line, "\n"), line += strspn(line, "\n "))
            printf("%.*s\n", (int)strcspn(line, "\n"), line);
        printf("```\n%s", *command->options ? "\nIts [options](#options) are" : "");
        each_option (option, command)
            printf(" `%s`%s", option->name, next_option(command, option + 1)->name ? "," : ".\n");
    }
    puts("\n## Options\n\n| Option | Meaning |\n|---|---|");
    each_option (option, NULL)
        print_option_row(option);
}

static void print_uri_option(const SioOption *option)
{
    static const char *const uses[] = {"source", "sink", "link", "`--state`"};
    printf("| `%s` | ", option->name);
    for (size_t use = 0, count = 0; use < COUNT_OF(uses); use++)
        if (option->uses >> use & 1)
            printf("%s%s", count++ ? ", " : "", uses[use]);
    fputs(option->type == SIO_OPTION_FLAG ? " | `true` `false` " : " | ", stdout);
    for (const char *choice = option->choices; choice && *choice; choice = strchr(choice, ' ') + 1)
        printf("`%.*s` ", (int)strcspn(choice, " "), choice);
    fputs("| ", stdout);
    print_cell(option->description);
    puts(" |");
}

static void print_uri_options(void)
{
    static const char heading[] = "\n## %s\n\n| Option | For | Values | Meaning |\n|---|---|---|---|\n";
    puts("# Options of sources and sinks\n\nThis page is written by `sio --generate options`. An option follows a URI, "
         "as in\n"
         "`data.csv?delimiter=;&header=true`, or is a key beside it in [the catalog](catalog.md#sources-and-sinks).\n"
         "The options of an HTTP URL follow a `#`. [Formats](formats.md) and each connector's page say more.");
    printf(heading, "Any connector");
    const SioOption *option;
    for (size_t index = 0; (option = sio_next_option(SIO_CONNECTOR_recording, (SioUse)~0U, &index));)
        print_uri_option(option);
    for (SioConnectorId connector = 0; connector < SIO_CONNECTOR_COUNT; connector++) {
        const SioConnectorTraits *traits = sio_connector_traits(connector);
        if (traits->options->name)
            printf(heading, traits->name);
        for (option = traits->options; option->name; option++)
            print_uri_option(option);
    }
}

bool manual_print(const char *kind)
{
    static const struct {
        const char *kind;
        void (*print)(void);
    } kinds[] = {{"man", print_man},
                 {"bash", print_bash},
                 {"zsh", print_zsh},
                 {"fish", print_fish},
                 {"schema", print_schema},
                 {"commands", print_commands},
                 {"options", print_uri_options}};
    for (size_t i = 0; kind && i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].kind, kind) == 0) {
            kinds[i].print();
            return true;
        }
    return false;
}
