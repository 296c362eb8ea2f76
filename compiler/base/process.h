/* Other programs, run without a shell, and the files made for them. The arena owns the words of a command. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "compiler/base/vector.h"

typedef VECTOR(const char *) Command;

typedef struct {
    bool is_quiet; /* It reads nothing, and what it prints goes to standard error. */
    int messages;  /* If it is quiet: a descriptor to print to instead, or 0. */
    int inherited; /* A descriptor to leave open for it, or 0. */
} ProcessOptions;

typedef struct {
    pid_t id; /* 0 if it did not start. */
    bool has_ended;
    int status;   /* As wait() gives it. */
    bool is_this; /* In the child of process_fork(). */
} Process;

typedef struct {
    const char *bytes;
    size_t size;
} Blob;

/* Adds each word of a text, which may be NULL. Quotes and backslashes keep spaces in a word; nothing is expanded. */
void command_add(Arena *arena, Command *command, const char *words);
void command_join(Arena *arena, Command *command, Command more);

/* As `main` takes them. */
char **command_words(Arena *arena, Command command);

/* Where PATH has a program, unless its name is a path already; NULL if there is none to run. */
const char *program_find(Arena *arena, const char *name);

/* The process is killed if the thread that started it ends first. If it cannot start, errno says why. */
Process process_start(Arena *arena, Command command, ProcessOptions options);

/* The same, but the child is a copy of this process, with no signal handlers of its own. It must end with _exit(). */
Process process_fork(ProcessOptions options);

/* All that a command prints; nothing if it cannot start. */
const char *process_output(Arena *arena, Command command);

void process_wait(Process *process);
bool process_succeeded(const Process *process);

/* "exited with status 1", or "was killed by signal 9 (Killed)". */
const char *process_describe_end(Arena *arena, const Process *process);

/* These give false, with errno set, if they fail. */
bool file_write(const char *path, const char *text);
bool file_write_bytes(const char *path, const void *bytes, size_t size);
bool folder_create(Arena *arena, const char *path); /* With its parents. It may exist already. */

/* Readers see the old file or all of the new one, which has PARTIAL_FILE after its name until then. */
#define PARTIAL_FILE ".partial-"
bool file_replace(Arena *arena, const char *path, Blob contents, mode_t mode);

/* Waits until a file, or a folder's list of names, is on disk. */
bool file_sync(const char *path);

/* Followed by a NUL. With no bytes, and errno set, if it cannot be read. */
Blob file_read(Arena *arena, const char *path);

/* A new folder under $TMPDIR, or NULL with errno set. Removing it removes all that is in it. */
const char *scratch_create(Arena *arena);
void scratch_remove(const char *folder);
