#include "compiler/driver/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/driver/manual.h"

#define BINDING "--catalog --in --out --set "
#define PLANNING BINDING "--no-rewrite --depth --plan --keep --fresh-plan --backend --target "
#define COMPILING PLANNING "--linking --no-cache --instance "

const CommandInfo known_commands[] = {
    {"new", "NAME", "make a folder with a program, a catalog, a test and sample input", "",
     "sio new freezers\n  sio run freezers/freezers.sio", command_new, false},
    {"infer", "URI", "sample a source, and write a program that copies it", "-o --count --for ",
     "sio infer walk.csv\n  sio infer 'mqtt://localhost/plant/#' -o plant.sio", command_infer, false},
    {"check", "P.sio", "parse, type-check and wire up the streams", PLANNING, "sio check steps.sio", command_check,
     true},
    {"run", "P.sio", "plan, compile, and run one process for each node on this machine",
     COMPILING "--state --spread --replicas --adapt --interval --tap --socket ",
     "sio run steps.sio --in walk.csv\n  sio run steps.sio --in walk.csv --tap intSqrt\n  sio run steps.sio --in "
     "wrist=walk.csv --out counts.csv --backend interp",
     command_run, true},
    {"test", "[PATH...]", "run the tests in P.test.yaml, or all of those under a folder",
     "--update --catalog --backend ", "sio test\n  sio test steps.sio --update", command_test, false},
    {"record", "URI -o FILE", "keep a live source's messages, to be replayed as an input", "-o --count --for ",
     "sio record 'mqtt://localhost/plant/#' -o day.recording --for 1d", command_record, false},
    {"tap", "[OPERATOR]", "print an operator's values from running nodes, or list their operators", "--socket ",
     "sudo sio tap\n  sudo sio tap intSqrt", command_tap, false},
    {"top", "", "show the rates, lag, queues and rejects of running nodes", "--socket --metrics --interval ",
     "sudo sio top\n  sio top --metrics watch=10.0.0.7:9100", command_top, false},
    {"plan", "P.sio", "show the chosen plan, and why", PLANNING "-o --format --all --exhaustive ",
     "sio plan steps.sio --catalog machines.yaml\n  sio plan steps.sio -o plan.svg", command_plan, true},
    {"build", "P.sio -o DIR", "write each node's C file and executable, and plan.json",
     COMPILING "-o --dump --library ",
     "sio build steps.sio -o out\n  sio build steps.sio -o pi --target armv6\n  sio build steps.sio -o lib --library\n "
     " sio build steps.sio --dump graph",
     command_build, true},
    {"deploy", "P.sio -o DIR", "build, and write what systemd, Compose or Kubernetes needs to run the plan",
     COMPILING "-o --to --node --registry --state ",
     "sio deploy steps.sio --in walk.csv --to compose -o out\n  sio deploy steps.sio --in walk.csv --to kubernetes "
     "--registry registry.example/team -o out",
     command_deploy, true},
    {"profile", "P.sio -o FILE", "run on sample input, and write the measured estimates as a catalog", BINDING "-o ",
     "sio profile steps.sio --in walk.csv -o measured.yaml\n  sio plan steps.sio --catalog steps.yaml --catalog "
     "measured.yaml",
     command_profile, true},
    {"replan", "P.sio", "measure running nodes, and build a better plan if there is one",
     COMPILING "-o --metrics --interval ",
     "sio replan steps.sio --metrics watch=10.0.0.7:9100 --metrics phone=:9100 -o next", command_replan, true},
    {"move", "P.sio -o DIR", "carry stopped nodes' state over to the plan that replan built", PLANNING "-o --state ",
     "sio move steps.sio --state kept -o next", command_move, true},
    {"state", "ACTION DIR...", "show a node's saved state, check a program against it, or roll it back", PLANNING,
     "sio state show /var/lib/edge\n  sio state check /var/lib/edge steps.sio\n  sio state rollback /var/lib/edge",
     command_state, false},
    {"target", "ACTION NAME...", "add, remove or list the libraries that nodes for other processors are built with", "",
     "sio target add aarch64\n  sio target list\n  sio target remove aarch64", command_target, false},
    {"rules", "[P.sio]", "list or test the rewrite rules", "--check --discover --seed ",
     "sio rules\n  sio rules --check steps.sio", command_rules, false},
    {"fmt", "[PATH...]", "format files, the .sio files under folders, or standard input", "--check ",
     "sio fmt steps.sio\n  sio fmt --check .", command_fmt, false},
    {"lsp", "", "serve an editor by the Language Server Protocol", "--catalog --set --stdio ",
     "sio lsp\n  sio lsp --catalog machines.yaml", command_lsp, false},
    {0},
};

const OptionInfo known_options[] = {
    {"-o", "PATH", OPTION_TEXT, offsetof(Options, output), .help = "where to write"},
    {"--catalog", "FILE", OPTION_LIST, offsetof(Options, plan.catalogs),
     .help = "machines, bindings and estimates; later files override (default: P.yaml)"},
    {"--in", "[NAME=]URI", OPTION_LIST, offsetof(Options, plan.inputs),
     .help = "what a source reads (default: standard input)"},
    {"--out", "[NAME=]URI", OPTION_LIST, offsetof(Options, plan.outputs),
     .help = "what a sink writes (default: standard output)"},
    {"--set", "NAME=VALUE", OPTION_LIST, offsetof(Options, settings), .help = "the value of a parameter"},
    {"--backend", "NAME", OPTION_TEXT, offsetof(Options, backend),
     .help = "cc, jit to start sooner, or interp to run without a compiler (default: cc; interp for tests)",
     .choices = "cc jit interp "},
    {"--target", "NAME", OPTION_TEXT, offsetof(Options, build.target),
     .help = "the processor of the Linux nodes, or the Cortex-M of the first ones (default: the catalog's)",
     .choices = "x86_64 aarch64 armv7 armv6 cortex-m0 cortex-m3 cortex-m4 cortex-m7 "},
    {"--library", NULL, OPTION_FLAG, offsetof(Options, library),
     .help = "write NODE.c and NODE.h for your own program, for each node that takes no link"},
    {"--linking", "KIND", OPTION_TEXT, offsetof(Options, build.linking),
     .help = "static or dynamic (default: static for a node with a target)", .choices = "static dynamic "},
    {"--no-cache", NULL, OPTION_FLAG, offsetof(Options, build.no_cache), .help = "compile afresh, and keep nothing"},
    {"--dump", "STAGE", OPTION_TEXT, offsetof(Options, dump),
     .help = "print the ast, core, graph, flat or ir form, and build nothing", .choices = "ast core graph flat ir "},
    {"--plan", "N", OPTION_POSITIVE, offsetof(Options, plan.choice), .help = "take the N-th plan of `sio plan --all`"},
    {"--keep", "DIR", OPTION_TEXT, offsetof(Options, keep),
     .help = "keep the plan that this build or state has (default: that of -o or --state)"},
    {"--fresh-plan", NULL, OPTION_FLAG, offsetof(Options, fresh_plan),
     .help = "take the best plan, even if it cannot carry on from the running one"},
    {"--no-rewrite", NULL, OPTION_FLAG, offsetof(Options, no_rewrite), .help = "keep the program as written"},
    {"--depth", "N", OPTION_NUMBER, offsetof(Options, plan.depth), .help = "rules applied in a row (default: 5)"},
    {"--state", "DIR", OPTION_TEXT, offsetof(Options, state),
     .help = "keep each node's checkpoints under DIR, and carry on from them"},
    {"--to", "SYSTEM", OPTION_TEXT, offsetof(Options, system), .help = "systemd, compose or kubernetes",
     .choices = "systemd compose kubernetes "},
    {"--node", "NAME", OPTION_LIST, offsetof(Options, nodes),
     .help = "a node or pool for this system to run (default: all)"},
    {"--registry", "PREFIX", OPTION_TEXT, offsetof(Options, registry),
     .help = "where images go, such as registry.example/team"},
    {"--instance", "ID", OPTION_LIST, offsetof(Options, plan.instances),
     .help = "a device of a fleet to start, or make a key for (default: NODE1, NODE2, ...)"},
    {"--adapt", NULL, OPTION_FLAG, offsetof(Options, adapt),
     .help = "change plan when the load does, moving operators with their state"},
    {"--metrics", "NODE=ADDRESS", OPTION_LIST, offsetof(Options, metrics),
     .help = "the HOST:PORT of a running node's --metrics"},
    {"--interval", "TIME", OPTION_TEXT, offsetof(Options, interval),
     .help = "how long to measure for (default: 5s for replan, and otherwise 1s at a time)"},
    {"--tap", "OPERATOR", OPTION_LIST, offsetof(Options, taps), .help = "print its values to standard error"},
    {"--socket", "DIR", OPTION_TEXT, offsetof(Options, socket),
     .help = "where nodes have their sockets for `sio tap` and `sio top` (deployed: under /run/sio)"},
    {"--update", NULL, OPTION_FLAG, offsetof(Options, update), .help = "make each test expect the present output"},
    {"--count", "N", OPTION_POSITIVE, offsetof(Options, count), .help = "stop after so many messages or lines"},
    {"--for", "TIME", OPTION_TEXT, offsetof(Options, duration), .help = "stop after so long, such as 10min"},
    {"--spread", NULL, OPTION_FLAG, offsetof(Options, spread), .help = "cut every edge between nodes, to test links"},
    {"--replicas", "N", OPTION_POSITIVE, offsetof(Options, replicas),
     .help = "spread, with N replicas of every stage that can have them, to test those"},
    {"--format", "NAME", OPTION_TEXT, offsetof(Options, format),
     .help = "text, json, dot, svg or html (default: by the extension of -o, or text)"},
    {"--all", NULL, OPTION_FLAG, offsetof(Options, plan.all), .help = "list the viable plans, best first"},
    {"--exhaustive", NULL, OPTION_FLAG, offsetof(Options, plan.exhaustive),
     .help = "count and cost every variant and partitioning"},
    {"--check", NULL, OPTION_FLAG, offsetof(Options, check),
     .help = "only check: rules on random functions and streams, files for their format"},
    {"--discover", NULL, OPTION_FLAG, offsetof(Options, discover), .help = "look for laws that the rules do not imply"},
    {"--stdio", NULL, OPTION_FLAG, offsetof(Options, stdio),
     .help = "use standard input and output, as it always does"},
    {"--seed", "N", OPTION_NUMBER, offsetof(Options, seed), .help = "start the random tests elsewhere"},
    {0},
};

static bool is_among(const char *name, const char *words)
{
    size_t size = strlen(name);
    for (const char *word = words; *word; word = strchr(word, ' ') + 1)
        if (strcspn(word, " ") == size && strncmp(word, name, size) == 0)
            return true;
    return false;
}

bool command_takes(const CommandInfo *command, const OptionInfo *option)
{
    return is_among(option->name, command->options);
}

static void print_overview(FILE *file)
{
    fputs("sio compiles a stream program into one small C program for each machine.\n\n"
          "usage: sio COMMAND [OPTIONS]\n\n",
          file);
    for (const CommandInfo *command = known_commands; command->name; command++)
        fprintf(file, "  %-8s%-15s%s\n", command->name, command->arguments, command->summary);
    fputs("\n`sio COMMAND --help` lists a command's options, and `sio --version` gives the version.\n"
          "`sio --generate man|bash|zsh|fish|schema` writes the man page, a shell's completions or the catalog's "
          "schema.\n",
          file);
}

static void print_help(Arena *arena, const CommandInfo *command)
{
    printf("usage: sio %s %s [OPTIONS]\n\n%c%s.\n\n", command->name, command->arguments,
           command->summary[0] - 'a' + 'A', command->summary + 1);
    for (const OptionInfo *option = known_options; option->name; option++)
        if (command_takes(command, option))
            printf("  %-18s %s\n", arena_format(arena, "%s %s", option->name, option->value ? option->value : ""),
                   option->help);
    printf("\nexamples:\n  %s\n", command->examples);
}

static void suggest(Context *context, Diagnostic *error, Suggestion suggestion, const char *help)
{
    if (suggestion.best)
        report_hint(context, error, "did you mean `%s`?", suggestion.best);
    else
        report_hint(context, error, "see `%s --help`", help);
}

static const CommandInfo *find_command(Context *context, const char *name)
{
    Suggestion suggestion = {.wrong = name};
    for (const CommandInfo *command = known_commands; command->name; command++) {
        if (strcmp(command->name, name) == 0)
            return command;
        suggestion_offer(&suggestion, command->name);
    }
    if (strstr(name, ".sio"))
        suggestion.best = arena_format(context->arena, "sio run %s", name);
    suggest(context, report_error(context, (Span){0}, "there is no command `%s`", name), suggestion, "sio");
    return NULL;
}

static const OptionInfo *find_option(Context *context, const CommandInfo *command, const char *name)
{
    Suggestion suggestion = {.wrong = name};
    for (const OptionInfo *option = known_options; option->name; option++) {
        if (!command_takes(command, option))
            continue;
        if (strcmp(option->name, name) == 0)
            return option;
        suggestion_offer(&suggestion, option->name);
    }
    Diagnostic *error = report_error(context, (Span){0}, "`sio %s` has no option `%s`", command->name, name);
    suggest(context, error, suggestion, arena_format(context->arena, "sio %s", command->name));
    return NULL;
}

static void store_number(Context *context, const OptionInfo *option, const char *value, size_t *field)
{
    char *end;
    errno = 0;
    *field = strtoul(value, &end, 10);
    size_t least = option->kind == OPTION_POSITIVE;
    if (*value < '0' || *value > '9' || *end || errno || *field < least)
        report_error(context, (Span){0}, "`%s` takes a whole number from %zu, not `%s`", option->name, least, value);
}

static void refuse_choice(Context *context, const OptionInfo *option, const char *value)
{
    Command words = {0};
    command_add(context->arena, &words, option->choices);
    Diagnostic *error = report_error(context, (Span){0}, "`%s` cannot be `%s`", option->name, value);
    suggest_among(context, error, value, (SymbolList){words.items, words.count, 0});
}

static void store(Context *context, const OptionInfo *option, const char *value, Options *options)
{
    void *field = (char *)options + option->offset;
    if (option->kind == OPTION_FLAG && value)
        report_error(context, (Span){0}, "`%s` takes no value", option->name);
    else if (option->kind == OPTION_FLAG)
        *(bool *)field = true;
    else if (!value || !*value)
        report_error(context, (Span){0}, "`%s` needs a value: `%s %s`", option->name, option->name, option->value);
    else if (option->choices && !is_among(value, option->choices))
        refuse_choice(context, option, value);
    else if (option->kind == OPTION_TEXT)
        *(const char **)field = value;
    else if (option->kind == OPTION_LIST)
        vector_push(context->arena, (StringList *)field, value);
    else
        store_number(context, option, value, field);
}

static void refuse_second_program(Context *context, const CommandInfo *command, const char *first, const char *second)
{
    Diagnostic *error =
        report_error(context, (Span){0}, "`sio %s` takes one %s, but was given `%s` and `%s`", command->name,
                     strstr(command->arguments, ".sio") ? "program" : "name", first, second);
    bool is_catalog = strstr(second, ".yaml") || strstr(second, ".yml");
    const char *option = is_catalog ? "--catalog" : "--in";
    if (is_among(option, command->options) && !strstr(second, ".sio"))
        report_hint(context, error, "did you mean `%s %s`?", option, second);
}

/* Takes one argument, or two, and gives the next. */
static char **take_argument(Context *context, const CommandInfo *command, char **next, Options *options)
{
    const char *word = *next++;
    if (strstr(command->arguments, "...") && (word[0] != '-' || !word[1])) {
        vector_push(context->arena, &options->paths, word);
        return next;
    }
    if (word[0] != '-' || (strstr(command->arguments, "URI") && (!word[1] || word[1] == '?'))) {
        if (options->program)
            refuse_second_program(context, command, options->program, word);
        options->program = word;
        return next;
    }
    const char *equals = strchr(word, '=');
    const OptionInfo *option = find_option(context, command, arena_string(context->arena, word, strcspn(word, "=")));
    if (option)
        store(context, option, equals ? equals + 1 : option->value && *next ? *next++ : NULL, options);
    return next;
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

const CommandInfo *options_parse(Context *context, int argc, char **argv, Options *options, Status *status)
{
    *options = (Options){.plan.depth = PLAN_DEFAULT_DEPTH};
    *status = argc < 2 ? STATUS_USAGE : STATUS_DONE;
    if (argc > 2 && strcmp(argv[1], "help") == 0)
        return options_parse(context, 3, (char *[]){argv[0], argv[2], "--help", NULL}, options, status);
    if (argc < 2 || is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_overview(argc < 2 ? stderr : stdout);
        return NULL;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0) {
        puts("sio " SIO_VERSION);
        return NULL;
    }
    if (strcmp(argv[1], "--generate") == 0) {
        if (!manual_print(argv[2]))
            report_error(context, (Span){0}, "`--generate` takes man, bash, zsh, fish, schema, commands or options");
        *status = context->error_count ? STATUS_USAGE : STATUS_DONE;
        return NULL;
    }
    const CommandInfo *command = find_command(context, argv[1]);
    for (char **next = argv + 2; *next && !context->error_count; next = take_argument(context, command, next, options))
        if (is_help(*next)) {
            print_help(context->arena, command);
            return NULL;
        }
    if (!context->error_count && command->needs_program && !options->program)
        report_error(context, (Span){0}, "which program? Use `sio %s %s`", command->name, command->arguments);
    if (options->no_rewrite)
        options->plan.depth = 0;
    options->spread |= options->replicas > 0;
    options->build.uses_jit = options->backend && strcmp(options->backend, "jit") == 0;
    *status = STATUS_USAGE;
    return context->error_count ? NULL : command;
}
