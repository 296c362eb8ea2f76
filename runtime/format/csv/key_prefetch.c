#include "runtime/format/csv/key_prefetch.h"

enum { SIO_ROWS_COMPARED = 8 }; /* The very last ones may have been filtered out. */

static bool sio_column_may_be_key(const SioColumn *column, const SioLargeSearch *search)
{
    return search->table && column && column->is_used && !column->is_optional &&
           column->kind == (search->is_text ? SIO_COLUMN_STRING : SIO_COLUMN_INT);
}

static uint64_t sio_prefetch_cell(const SioInstance *instance, const SioColumn *column, size_t row)
{
    if (!instance->large_search.is_text)
        return instance->large_search.prefetch(instance, &column->ints[row]);
    SioSlice text = sio_column_view(column, row);
    return instance->large_search.prefetch(instance, &text);
}

SIO_API void sio_prefetch_keys(SioKeyGuess *guess, const SioInstance *instance, size_t rows)
{
    guess->hash_before = instance->large_search.hash;
    if (!sio_column_may_be_key(guess->column, &instance->large_search))
        return;
    for (size_t row = 0; row < rows; row++)
        sio_prefetch_cell(instance, guess->column, row);
}

SIO_API void sio_guess_key_column(SioKeyGuess *guess, const SioInstance *instance, const SioLayout *layout, size_t rows)
{
    const SioLargeSearch *search = &instance->large_search;
    if (search->hash == guess->hash_before) {
        guess->column = NULL;
        return;
    }
    for (size_t index = 0; index < layout->count; index++) {
        const SioColumn *column = layout->fields[index].column;
        size_t row = rows > SIO_ROWS_COMPARED ? rows - SIO_ROWS_COMPARED : 0;
        for (; row < rows && sio_column_may_be_key(column, search); row++)
            if (sio_prefetch_cell(instance, column, row) == search->hash)
                guess->column = column;
    }
}
