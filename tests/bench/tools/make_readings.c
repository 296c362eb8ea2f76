/* Writes JSON Lines from 10,000 devices, chosen at random, a reading each millisecond: make_readings ROWS */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "random.h"

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: make_readings ROWS\n", stderr);
        return 2;
    }
    uint64_t state = 7;
    for (int64_t row = 0, rows = atoll(argv[1]); row < rows; row++) {
        int device = (int)(next_random(&state) % 10000), temp = 1500 + (int)(next_random(&state) % 1500);
        printf("{\"ts\":%" PRId64 ",\"device\":\"dev-%05d\",\"temp\":%d.%02d,\"rssi\":%d}\n", 1700000040000 + row,
               device, temp / 100, temp % 100, -40 - (int)(next_random(&state) % 60));
    }
    return 0;
}
