/* The commands of `sio`, and what they share. Only this folder prints diagnostics or chooses an exit status.
 * The context's arena owns the options. */
#pragma once

#include "codegen/toolchain/toolchain.h"
#include "compiler/plan/plan.h"
#include "compiler/supervisor/status.h"

/* The command line. To add an option, give it a field here and a row in options.c. */
typedef struct {
    const char *program; /* NULL if the command may go without one, and did. */
    StringList paths;    /* Instead, for a command that takes several. */
    PlanOptions plan;
    StringList settings; /* Each `--set`. */
    BuildOptions build;
    bool library;
    const Microcontroller *core; /* That `--target` names. Then `build` has no target. */
    const char *backend, *format, *dump;
    const char *output; /* -o */
    const char *state;
    StringList metrics;
    const char *interval;
    bool adapt;
    const char *system, *registry; /* --to, --registry */
    StringList nodes;              /* Each `--node`. */
    size_t seed, replicas;
    bool no_rewrite, spread;
    bool check, discover;
    bool stdio;
    const char *keep; /* `--keep`. */
    bool fresh_plan;
    StringList taps;
    const char *socket;
    size_t count;
    const char *duration; /* --for */
    bool update;
    bool is_single; /* For `sio test`: it runs as written, on one node. */
} Options;

/* A command leaves its diagnostics in the context, and main() prints them. */
Status command_check(Context *context, const Options *options);
Status command_plan(Context *context, const Options *options);
Status command_build(Context *context, const Options *options);
Status command_deploy(Context *context, const Options *options);
Status command_run(Context *context, const Options *options);
Status command_test(Context *context, const Options *options);
Status command_infer(Context *context, const Options *options);
Status command_record(Context *context, const Options *options);
Status command_tap(Context *context, const Options *options);
Status command_top(Context *context, const Options *options);
Status command_profile(Context *context, const Options *options);
Status command_replan(Context *context, const Options *options);
Status command_move(Context *context, const Options *options);
Status command_state(Context *context, const Options *options);
Status command_target(Context *context, const Options *options);
Status command_rules(Context *context, const Options *options);
Status command_fmt(Context *context, const Options *options);
Status command_new(Context *context, const Options *options);
Status command_lsp(Context *context, const Options *options);

/* A file of source text, or standard input for `-`. NULL after an error. */
const Source *driver_read(Context *context, const char *path);

/* Adds the files under a folder whose names end so, in order. */
void driver_find_files(Context *context, const char *folder, const char *ending, StringList *paths);

/* Reads and checks a program; with no path, the library alone. NULL if there were errors. */
Program *driver_load(Context *context, const char *path);

/* Prints the diagnostics so far, and forgets them. */
void driver_flush(Context *context);

typedef struct Compilation Compilation; /* See pipeline.h. */

/* Writes the nodes of a deployment, their keys and plan.json in the folder of `-o`. */
Status driver_build(Context *context, const Options *options, const Compilation *compilation);

/* Runs the nodes of its deployment on this machine, and waits for them. */
Status driver_run(Context *context, const Options *options, const Compilation *compilation);

/* Runs the passes up to planning, for nodes that will outlast this command. It refuses a password that is spelt out. */
Status driver_plan_to_build(Context *context, const Options *options, Compilation *compilation);

/* Whether `--backend` asks for the interpreter. */
bool driver_interprets(const Options *options);

/* What `--state` gives, or else $SIO_STATE; or NULL. */
const char *driver_state(const Options *options);

/* The folder of that, without its options; or NULL. */
const char *driver_state_to_keep(Context *context, const Options *options);
