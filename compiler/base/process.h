/* Other programs, run without a shell, and the files made for them. The arena owns the words of a command. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "compiler/base/vector.h"

typedef VECTOR(const char *) Command;

typedef struct {
    bool is_quiet; /* It reads nothing, and what it prints goes to standard error. */
    int inherited; /* A descriptor to leave open for it, or 0. */
} ProcessOptions;

typedef struct {
    pid_t id; /* 0 if it did not start. */
    bool has_ended;
    int status; /* As wait() gives it. */
} Process;

/* The process is killed if the thread that started it ends first. If it cannot start, errno says why. */
Process process_start(Arena *arena, Command command, ProcessOptions options);
void process_wait(Process *process);
bool process_succeeded(const Process *process);

/* "exited with status 1", or "was killed by signal 9 (Killed)". */
const char *process_describe_end(Arena *arena, const Process *process);

/* These give false, with errno set, if they fail. */
bool file_write(const char *path, const char *text);
bool folder_create(Arena *arena, const char *path); /* With its parents. It may exist already. */

/* A new folder under $TMPDIR, or NULL with errno set. Removing it removes the files in it. */
const char *scratch_create(Arena *arena);
void scratch_remove(const char *folder);
