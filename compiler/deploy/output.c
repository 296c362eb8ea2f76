#include "compiler/deploy/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/base/embedded.h"

enum { LONGEST_LABEL = 63, HASH_DIGITS = 6, COPY_SIZE = 1 << 16 };

const char *host_name(Arena *arena, const char *text)
{
    Text label = {.arena = arena};
    text_append(&label, isalpha((unsigned char)*text) ? "" : "x");
    for (const char *next = text; *next; next++)
        if (isalnum((unsigned char)*next) || label.bytes[label.size - 1] != '-')
            text_repeat(&label, isalnum((unsigned char)*next) ? (char)tolower((unsigned char)*next) : '-', 1);
    bool ends_well = label.bytes[label.size - 1] != '-';
    if (strcmp(text_string(&label), text) == 0 && label.size <= LONGEST_LABEL && ends_well)
        return text;
    size_t size = label.size < LONGEST_LABEL - HASH_DIGITS ? label.size : LONGEST_LABEL - HASH_DIGITS - 1;
    return arena_format(arena, "%.*s-%0*x", (int)size - (label.bytes[size - 1] == '-'), label.bytes, HASH_DIGITS,
                        (unsigned)(hash_bytes(0, text, strlen(text)) % (1U << 4 * HASH_DIGITS)));
}

const char *quoted(Arena *arena, const char *text, const char *doubled)
{
    Text result = {.arena = arena};
    for (; *text; text++) {
        text_append(&result, *text == '"' || *text == '\\' ? "\\" : "");
        text_repeat(&result, *text, strchr(doubled, *text) ? 2 : 1);
    }
    return arena_format(arena, "\"%s\"", text_string(&result));
}

/* NULL, with errno set, if it cannot be made. */
static FILE *create(Arena *arena, const char *path, mode_t mode)
{
    mode_t mask = umask(S_IWGRP | S_IWOTH);
    bool has_folder = folder_create(arena, arena_string(arena, path, (size_t)(strrchr(path, '/') - path)));
    bool is_clear = has_folder && (unlink(path) == 0 || errno == ENOENT);
    int descriptor = is_clear ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode) : -1;
    umask(mask);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

static void finish(Context *context, const char *path, FILE *file)
{
    bool is_written = file && !ferror(file);
    if (!file || fclose(file) != 0 || !is_written)
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
}

void output_write(Context *context, const char *path, const char *text, mode_t mode)
{
    if (context->error_count)
        return;
    FILE *file = create(context->arena, path, mode);
    if (file)
        fputs(text, file);
    finish(context, path, file);
}

uint64_t output_copy(Context *context, const char *path, const char *from, mode_t mode)
{
    if (context->error_count)
        return 0;
    uint64_t hash = 0;
    FILE *source = fopen(from, "re"), *file = source ? create(context->arena, path, mode) : NULL;
    char bytes[COPY_SIZE];
    for (size_t size = sizeof bytes; file && size == sizeof bytes; hash = hash_bytes(hash, bytes, size))
        size = fwrite(bytes, 1, fread(bytes, 1, sizeof bytes, source), file);
    if (!source || ferror(source))
        report_error(context, (Span){0}, "cannot read %s: %s", from, strerror(errno));
    if (source) {
        finish(context, path, file);
        fclose(source);
    }
    return hash;
}

void output_script(Context *context, const char *folder, const char *name, const char *middle)
{
    static const char marker[] = "# THE PLAN\n";
    Arena *arena = context->arena;
    const char *text = embedded_find(arena_format(arena, "compiler/deploy/%s", name))->text;
    const char *place = strstr(text, marker);
    output_write(context, arena_format(arena, "%s/%s", folder, name),
                 arena_format(arena, "%.*s%s%s", (int)(place - text), text, middle, place + strlen(marker)),
                 MODE_PROGRAM);
}
