/* Only cells that look like times count, so it need not parse the file: it just splits it at the punctuation of its
 * format. Times are ASCII, so passing over NULs does for UTF-16. */
#include "runtime/format/time_survey.h"

#include "runtime/core/text.h"
#include "runtime/format/source_reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIO_LONGEST_SURVEYED_CELL = 80 };

typedef struct {
    SioSpelling *spelling;
    char delimiter; /* 0 for JSON. */
    char cell[SIO_LONGEST_SURVEYED_CELL];
    size_t size, place;
    bool is_quoted, is_escaped, has_key, wants_more;
} SioCellSurvey;

static void sio_survey_end_cell(SioCellSurvey *survey, char mark)
{
    SioSlice cell = sio_text_trim(sio_slice_literal(survey->cell, (int64_t)survey->size));
    if (mark == ':' && !survey->delimiter)
        survey->has_key = sio_text_equal(cell, sio_text_trim(survey->spelling->key));
    else if (cell.length > 0 && (survey->delimiter ? survey->place == survey->spelling->place : survey->has_key))
        survey->wants_more = sio_spelling_learn(survey->spelling, cell);
    survey->place = mark == '\n' ? 0 : survey->place + (mark != ' ' || cell.length > 0);
    survey->size = 0;
    survey->is_quoted = false;
}

static void sio_survey_take(SioCellSurvey *survey, char byte)
{
    bool is_mark = survey->delimiter ? byte == survey->delimiter : byte && strchr(",:[]{}", byte);
    bool is_escaped = survey->is_escaped;
    survey->is_escaped = byte == '\\' && !survey->delimiter && !is_escaped;
    if (byte == '\n' || byte == '\r' || (is_mark && !survey->is_quoted))
        sio_survey_end_cell(survey, (char)(byte == '\r' ? '\n' : byte));
    else if (byte == '"' && !is_escaped)
        survey->is_quoted = !survey->is_quoted;
    else if (byte && !survey->is_escaped && survey->size < sizeof survey->cell)
        survey->cell[survey->size++] = byte;
}

SIO_API void sio_survey_file(SioSpelling *spelling, void *source)
{
    const SioSource *own = source;
    struct stat status;
    bool is_followed = own->connection && own->connection->can_seek && own->endpoint.scheme == SIO_CONNECTOR_file;
    bool is_reopened = is_followed || own->compressed;
    int descriptor =
        is_reopened ? open(own->endpoint.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : own->input.component.descriptor;
    SioCellSurvey survey = {spelling, own->delimiter, .has_key = spelling->key.length == 0,
                            .wants_more = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)};
    void *compressed = own->compressed && survey.wants_more ? own->gzip->open(own->endpoint.node, descriptor) : NULL;
    char bytes[BUFSIZ];
    const char *problem;
    spelling->order.short_date = 0;
    off_t offset = 0;
    for (ssize_t size;
         survey.wants_more && (size = compressed ? own->gzip->read(compressed, bytes, sizeof bytes, &problem)
                                                 : pread(descriptor, bytes, sizeof bytes, offset)) > 0;)
        for (ssize_t index = 0; index < size && survey.wants_more; index++, offset++)
            sio_survey_take(&survey, bytes[index]);
    if (compressed)
        own->gzip->close(compressed);
    if (survey.wants_more)
        sio_survey_end_cell(&survey, '\n');
    if (is_reopened && descriptor >= 0)
        close(descriptor);
}
