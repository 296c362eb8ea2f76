/* Writes CSV in which each hour has KEYS new devices, which each report 21.5 REPORTS times: make_keys HOURS KEYS
 * REPORTS */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: make_keys HOURS KEYS REPORTS\n", stderr);
        return 2;
    }
    int64_t hours = atoll(argv[1]), keys = atoll(argv[2]), rows = keys * atoll(argv[3]);
    puts("ts,device,temp");
    for (int64_t hour = 0; hour < hours; hour++)
        for (int64_t row = 0; row < rows; row++)
            printf("%" PRId64 ",dev-%08" PRId64 ",21.5\n", 1699999200 + 3600 * hour + 3600 * row / rows,
                   hour * keys + row * 7919 % keys);
    return 0;
}
