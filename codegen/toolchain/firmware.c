/* The compiler's own figures for stack frames leave out libgcc and the C library, so they are read from the
 * disassembly. A function's frame is taken to be all that it ever pushes or subtracts, and a branch to another function
 * to be a call. A call through a pointer may reach any function whose address is in flash. All of these err upwards. */
#include "codegen/toolchain/firmware.h"

#include <ctype.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/table.h"
#include "compiler/base/text.h"

enum { WORD = 4, LINE_SIZE = 256 };

typedef struct {
    const char *name;
    bool is_call; /* And no mere branch. */
} Edge;

typedef struct {
    const char *name;
    uint32_t address;
    size_t frame;
    VECTOR(Edge) edges;
    bool calls_pointer, runs_on; /* The second: into the next function. */
    bool is_open, is_done;
    size_t depth;
} Routine;

typedef struct {
    Arena *arena;
    Blob elf;
    VECTOR(Routine *) routines;
    Table by_name;
    int32_t constants[16]; /* What each register was last loaded with. */
    size_t pointer_depth;  /* Of a call through a pointer. */
    FirmwareSize size;
} Survey;

/* The file */

static bool next_segment(Blob elf, size_t *index, Elf32_Phdr *segment)
{
    Elf32_Ehdr header;
    if (elf.size < sizeof header)
        return false;
    memcpy(&header, elf.bytes, sizeof header);
    while (*index < header.e_phnum && header.e_phoff + (*index + 1) * sizeof *segment <= elf.size) {
        memcpy(segment, elf.bytes + header.e_phoff + (*index)++ * sizeof *segment, sizeof *segment);
        if (segment->p_type == PT_LOAD && (size_t)segment->p_offset + segment->p_filesz <= elf.size)
            return true;
    }
    return false;
}

static int32_t word_at(Blob elf, uint32_t address)
{
    Elf32_Phdr segment;
    int32_t word = 0;
    for (size_t index = 0; next_segment(elf, &index, &segment);)
        if (address >= segment.p_vaddr && address + WORD <= segment.p_vaddr + segment.p_filesz)
            memcpy(&word, elf.bytes + segment.p_offset + address - segment.p_vaddr, WORD);
    return word;
}

static bool is_pointed_to(Blob elf, const Routine *routine)
{
    Elf32_Phdr segment;
    uint32_t pointer = routine->address | 1;
    for (size_t index = 0; next_segment(elf, &index, &segment);)
        for (size_t at = 0; at + WORD <= segment.p_filesz; at += WORD)
            if (memcmp(elf.bytes + segment.p_offset + at, &pointer, WORD) == 0)
                return true;
    return false;
}

/* The listing */

/* From the table of symbols, in which the linker's script has marked where variables start and end. */
static size_t address_of(const char *listing, const char *symbol)
{
    const char *line = strstr(listing, symbol);
    while (line && line > listing && line[-1] != '\n')
        line--;
    return line ? strtoul(line, NULL, 16) : 0;
}

static size_t static_ram_in(const char *listing)
{
    return address_of(listing, " __bss_end\n") - address_of(listing, " __ram\n");
}

/* Of `{r4, r5, lr}` or `{d8-d11}`. */
static size_t bytes_of_registers(const char *list)
{
    size_t bytes = 0;
    for (const char *next = strchr(list, '{'); next; next = strchr(next + 1, ',')) {
        const char *name = next + 1 + (next[1] == ' '), *dash = name + strcspn(name, "-,}");
        size_t count = *dash == '-' ? strtoul(dash + 2, NULL, 10) - strtoul(name + 1, NULL, 10) + 1 : 1;
        bytes += count * (*name == 'd' ? 2 * WORD : WORD);
    }
    return bytes;
}

/* A Cortex-M0 makes a large frame by adding a constant that it has loaded. */
static size_t growth_of(const Survey *survey, const char *operation, const char *operands)
{
    const char *number = strchr(operands, '#'), *stored = strstr(operands, "[sp, #-");
    if (text_starts_with(operation, "push") || text_starts_with(operation, "vpush") ||
        (strstr(operation, "stmdb") && text_starts_with(operands, "sp!")))
        return bytes_of_registers(operands);
    if (stored && strstr(stored, "]!"))
        return strtoul(stored + strlen("[sp, #-"), NULL, 10);
    if (text_starts_with(operation, "sub") && text_starts_with(operands, "sp, ") && number)
        return strtoul(number + 1, NULL, 10);
    int32_t added = text_starts_with(operation, "add") && text_starts_with(operands, "sp, r")
                        ? survey->constants[strtoul(operands + strlen("sp, r"), NULL, 10) % COUNT_OF(survey->constants)]
                        : 0;
    return added < 0 ? (size_t) - (int64_t)added : 0;
}

static void read_instruction(Survey *survey, Routine *routine, const char *operation, const char *operands)
{
    const char *target = strchr(operands, '<'), *pool = strstr(operands, "[pc, #") ? strchr(operands, '(') : NULL;
    bool is_branch = *operation == 'b' || text_starts_with(operation, "cb");
    routine->frame += growth_of(survey, operation, operands);
    if (pool && *operands == 'r')
        survey->constants[strtoul(operands + 1, NULL, 10) % COUNT_OF(survey->constants)] =
            word_at(survey->elf, (uint32_t)strtoul(pool + 1, NULL, 16));
    if (is_branch && target) {
        size_t length = strcspn(++target, "+>");
        Edge edge = {arena_string(survey->arena, target, length),
                     strcmp(operation, "bl") == 0 && target[length] == '>'};
        vector_push(survey->arena, &routine->edges, edge);
    }
    routine->calls_pointer |=
        text_starts_with(operation, "blx") || (text_starts_with(operation, "bx") && strcmp(operands, "lr") != 0);
    bool leaves = strstr(" b b.n b.w bx bl udf ", arena_format(survey->arena, " %s ", operation)) ||
                  strstr(operands, "pc}") || text_starts_with(operands, "pc, ");
    if (*operation != '.' && !text_starts_with(operation, "nop"))
        routine->runs_on = !leaves;
}

static void read_line(Survey *survey, char *line)
{
    char *rest, *operation = strchr(line, '\t');
    uint32_t address = (uint32_t)strtoul(line, &rest, 16);
    Routine *last = survey->routines.count ? vector_last(survey->routines) : NULL;
    if (rest > line && text_starts_with(rest, " <")) {
        Routine *routine = arena_new(survey->arena, Routine);
        *routine = (Routine){arena_string(survey->arena, rest + 2, strcspn(rest + 2, ">")), .address = address};
        if (last && last->runs_on && text_starts_with(last->name, "__")) /* Only libgcc is written so. */
            vector_push(survey->arena, &last->edges, {routine->name, false});
        vector_push(survey->arena, &survey->routines, routine);
        table_put(survey->arena, &survey->by_name, routine->name, strlen(routine->name), routine);
    } else if (last && operation && *rest == ':' && (islower((unsigned char)operation[1]) || operation[1] == '.')) {
        char *operands = strchrnul(++operation, '\t');
        if (*operands)
            *operands++ = '\0';
        read_instruction(survey, last, operation, operands);
    }
}

/* Depths */

static bool is_entry(const Routine *routine)
{
    return text_starts_with(routine->name, "sio_entry_");
}

static size_t depth_of(Survey *survey, Routine *routine)
{
    if (routine->is_done || routine->is_open)
        return routine->is_done ? routine->depth : 0;
    routine->is_open = true;
    bool runs_entries =
        text_starts_with(routine->name, "sio_library_call") || text_starts_with(routine->name, "sio_entry_write_state");
    size_t deepest = routine->calls_pointer && !runs_entries ? survey->pointer_depth : 0;
    vector_each (edge, routine->edges) {
        Routine *callee = table_get(&survey->by_name, edge->name, strlen(edge->name));
        if (callee && callee->is_open && edge->is_call)
            survey->size.recursive = callee->name;
        size_t depth = callee ? depth_of(survey, callee) : 0;
        deepest = depth > deepest ? depth : deepest;
    }
    for (size_t i = 0; runs_entries && i < survey->routines.count; i++) {
        size_t depth = is_entry(survey->routines.items[i]) ? depth_of(survey, survey->routines.items[i]) : 0;
        deepest = depth > deepest ? depth : deepest;
    }
    routine->is_open = false;
    routine->is_done = true;
    return routine->depth = routine->frame + deepest;
}

/* Of those that start with the prefix; or with none, of those that may be called through a pointer. */
static size_t deepest_of(Survey *survey, const char *prefix)
{
    size_t deepest = 0;
    vector_each (routine, survey->routines)
        (*routine)->is_done = false;
    vector_each (routine, survey->routines) {
        bool counts = prefix ? text_starts_with((*routine)->name, prefix)
                             : !is_entry(*routine) && is_pointed_to(survey->elf, *routine);
        size_t depth = counts ? depth_of(survey, *routine) : 0;
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

FirmwareSize firmware_measure(Arena *arena, Blob elf, const char *listing, const char *prefix, size_t indirections)
{
    Survey survey = {arena, elf, .size.static_ram = static_ram_in(listing)};
    Elf32_Phdr segment;
    for (size_t index = 0; next_segment(elf, &index, &segment);)
        survey.size.flash += segment.p_filesz;
    for (const char *line = listing, *end; *line; line = end + (*end != '\0')) {
        char copy[LINE_SIZE];
        end = strchrnul(line, '\n');
        snprintf(copy, sizeof copy, "%.*s", (int)(end - line), line);
        read_line(&survey, copy);
    }
    for (size_t level = 0; level < indirections; level++)
        survey.pointer_depth = deepest_of(&survey, NULL);
    survey.size.stack = deepest_of(&survey, prefix);
    return survey.size;
}
