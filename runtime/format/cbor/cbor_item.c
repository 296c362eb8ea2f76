#include "runtime/format/cbor/cbor_item.h"

/* No input can be this long, so an item that claims more is malformed, and the sums below cannot overflow. */
#define SIO_CBOR_LONGEST (UINT64_C(1) << 40)
#define SIO_CBOR_UNTIL_BREAK UINT64_MAX

SIO_API const char *sio_cbor_head(const char *next, const char *end, SioCborHead *head)
{
    if (next == end)
        return NULL;
    unsigned char first = (unsigned char)*next++;
    *head = (SioCborHead){(SioCborMajor)(first >> 5), first & 31, first & 31};
    if (head->minor < SIO_CBOR_ONE_BYTE || head->minor > SIO_CBOR_DOUBLE)
        return next;
    int size = 1 << (head->minor - SIO_CBOR_ONE_BYTE);
    if (end - next < size)
        return NULL;
    for (head->argument = 0; size > 0; size--)
        head->argument = head->argument << 8 | (unsigned char)*next++;
    return next;
}

SIO_API void sio_cbor_scan_begin(SioCborScan *scan)
{
    scan->size = 0;
    scan->depth = 0;
    scan->left[0] = 1;
    scan->problem = NULL;
}

/* Returns what is wrong, or NULL. */
static const char *sio_cbor_scan_head(SioCborScan *scan, SioCborHead head)
{
    bool is_indefinite = head.minor == SIO_CBOR_INDEFINITE,
         has_length = head.major >= SIO_CBOR_BYTES && head.major <= SIO_CBOR_MAP;
    uint64_t *left = &scan->left[scan->depth];
    if (is_indefinite && head.major == SIO_CBOR_SIMPLE && *left == SIO_CBOR_UNTIL_BREAK) {
        *left = 0;
        return NULL;
    }
    if (is_indefinite ? !has_length : head.minor > SIO_CBOR_DOUBLE || (has_length && head.argument > SIO_CBOR_LONGEST))
        return "this is not CBOR";
    *left -= *left != SIO_CBOR_UNTIL_BREAK && head.major != SIO_CBOR_TAG;
    if (has_length && head.major < SIO_CBOR_ARRAY && !is_indefinite) {
        scan->size += head.argument;
    } else if (has_length) {
        if (scan->depth == SIO_CBOR_DEPTH)
            return "the value is nested more than 1000 deep";
        scan->left[++scan->depth] =
            is_indefinite ? SIO_CBOR_UNTIL_BREAK : head.argument << (head.major == SIO_CBOR_MAP);
    }
    return NULL;
}

SIO_API bool sio_cbor_scan(SioCborScan *scan, const char *start, const char *end)
{
    while (!scan->problem && scan->size <= (uint64_t)(end - start)) {
        while (scan->depth > 0 && scan->left[scan->depth] == 0)
            scan->depth--;
        if (scan->left[scan->depth] == 0)
            return true;
        SioCborHead head;
        const char *next = sio_cbor_head(start + scan->size, end, &head);
        if (!next)
            return false;
        scan->size = (uint64_t)(next - start);
        scan->problem = sio_cbor_scan_head(scan, head);
    }
    return false;
}
