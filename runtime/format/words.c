#include "runtime/format/words.h"

#include "runtime/core/text.h"

SIO_API bool sio_nulls_add(SioNulls *nulls, const char *text)
{
    const char *end = text + strlen(text);
    SioDecimal number;
    if (nulls->count == SIO_MOST_NULLS)
        return false;
    nulls->texts[nulls->count++] = text;
    nulls->number_count += sio_scan_decimal(text, end, strchr(text, ',') ? ',' : '.', &number) && number.end == end &&
                           sio_decimal_to_float(&number, &nulls->numbers[nulls->number_count]);
    return true;
}

SIO_API bool sio_is_null_text(const SioNulls *nulls, SioSlice text)
{
    for (size_t index = 0; index < nulls->count; index++)
        if (sio_text_equal(sio_text_of(nulls->texts[index]), text))
            return true;
    return false;
}

SIO_API bool sio_is_null_number(const SioNulls *nulls, const SioDecimal *number)
{
    double value;
    for (size_t index = 0; index < nulls->number_count; index++)
        if (sio_decimal_to_float(number, &value) && value == nulls->numbers[index])
            return true;
    return false;
}

SIO_API bool sio_is_usual_null(SioSlice text)
{
    return text.length == 0 || sio_text_among(text, "null NA N/A #N/A NaN -NaN ") >= 0;
}

SIO_API int sio_read_truth(SioSlice text)
{
    int place = sio_text_among(text, "false true 0 1 no yes f t n y off on ");
    return place < 0 ? -1 : place & 1;
}

SIO_API bool sio_names_alike(SioSlice written, const char *name)
{
    for (int64_t index = 0;; index++, name++) {
        while (index < written.length && written.start[index] && strchr(" \t_-#", written.start[index]))
            index++;
        name += strspn(name, " \t_-#");
        if (index == written.length || !*name)
            return index == written.length && !*name;
        if (sio_to_lower(written.start[index]) != sio_to_lower(*name))
            return false;
    }
}
