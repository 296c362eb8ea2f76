/* A checkpoint as it is read back: a section for each component of a node, with its identity (identity.h) and its
 * state. Each record of the file has every section, but that of a streamByKey holds only the keys that have changed, so
 * reading puts those together. A checkpoint owns its sections. */
#pragma once

#include "runtime/durable/record_file.h"
#include "runtime/upgrade/identity.h"

typedef struct {
    SioWriter description;
    SioWriter state;
    uint64_t version; /* Of the coding of its state. */
    uint64_t flags;   /* SIO_SECTION_*. */
} SioSection;

/* Zeroed, it is empty. */
typedef struct {
    SioSection *sections;
    size_t count;
    SioWriter array; /* The memory of `sections`. */
    SioIdentities identities;
    SioRecordFile file;
    uint64_t first_keys, later_keys; /* How many keys are in the first record, and in the others. */
} SioCheckpoint;

SIO_API SioFileStatus sio_checkpoint_read(SioCheckpoint *checkpoint, int folder, const char *name);

/* The end of a sentence about a checkpoint that could not be read. */
SIO_API const char *sio_checkpoint_problem(SioFileStatus status);

/* The identity of the node itself, which a valid checkpoint has. */
SIO_API const SioIdentity *sio_checkpoint_node(const SioCheckpoint *checkpoint);

SIO_API SioReader sio_section_reader(const SioSection *section);

/* Frees all but the file, to which more can still be added. */
SIO_API void sio_checkpoint_release_sections(SioCheckpoint *checkpoint);
SIO_API void sio_checkpoint_release(SioCheckpoint *checkpoint);

/* To write a section to a record: begin it, write its state, and end it with the offset that beginning returned. */
SIO_API size_t sio_section_begin(SioWriter *record, SioSlice description);
SIO_API void sio_section_end(SioWriter *record, size_t start, uint64_t version, uint64_t flags);
