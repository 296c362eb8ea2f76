/* Names and files, for the writers of this folder. A file that cannot be written is reported, and after any error
 * nothing more is. The arena owns the strings. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/base/process.h"
#include "compiler/base/text.h"

#define PROGRAM_FOLDER "/opt/sio"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { MODE_SECRET = 0600, MODE_PLAIN = 0644, MODE_PROGRAM = 0755 };

/* A label of DNS. A text that is not one already gets a hash, so that different texts stay apart. */
const char *host_name(Arena *arena, const char *text);

/* In double quotes, as YAML and systemd read them. Each character of `doubled` is written twice. The text holds no
 * control character. */
const char *quoted(Arena *arena, const char *text, const char *doubled);

/* These make the file's folders too. The mode is kept to, whatever the umask, since another user will read it. */
void output_write(Context *context, const char *path, const char *text, mode_t mode);

/* Returns a hash of the contents. */
uint64_t output_copy(Context *context, const char *path, const char *from, mode_t mode);

/* Writes a script of this folder to another, with `middle` in place of its line `# THE PLAN`. */
void output_script(Context *context, const char *folder, const char *name, const char *middle);
