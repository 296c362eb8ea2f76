/* Writes made-up New York taxi trips, laid out as in the DEBS 2015 file and in order of drop-off: make_trips ROWS
 * Like the real ones, they cluster, share times, follow the time of day, and sometimes lack a place or a fare. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TAXIS = 13000, DAY = 86400, EVENING = 1357063200 /* 2013-01-01 18:00, the busiest hour. */ };

typedef struct {
    double lon, lat;
} Place;

static const struct {
    double share, spread;
    Place centre;
} districts[] = {{0.30, 0.008, {-73.982, 40.757}},  /* Midtown */
                 {0.20, 0.008, {-73.994, 40.733}},  /* the Village */
                 {0.17, 0.007, {-73.957, 40.774}},  /* the Upper East Side */
                 {0.10, 0.007, {-73.974, 40.786}},  /* the Upper West Side */
                 {0.08, 0.005, {-74.007, 40.712}},  /* Downtown */
                 {0.03, 0.001, {-73.992, 40.750}},  /* Penn Station */
                 {0.02, 0.002, {-73.872, 40.774}},  /* LaGuardia */
                 {0.02, 0.003, {-73.783, 40.645}},  /* JFK */
                 {1.00, 0.035, {-73.940, 40.730}}}; /* all the rest */

static uint64_t scramble(uint64_t x)
{
    x = (x + 1) * 0x9e3779b97f4a7c15ULL;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
    return x ^ x >> 32;
}

static double uniform(uint64_t *state)
{
    return (double)(scramble(scramble(++*state)) >> 11) / 0x1p53;
}

static double bell(uint64_t *state)
{
    double sum = 0;
    for (int term = 0; term < 3; term++)
        sum += uniform(state);
    return 2 * sum - 3;
}

static Place near(uint64_t *state, Place centre, double spread)
{
    centre.lon += spread * bell(state);
    centre.lat += spread * bell(state);
    return centre;
}

static Place somewhere(uint64_t *state)
{
    size_t index = 0;
    for (double pick = uniform(state); pick >= districts[index].share; index++)
        pick -= districts[index].share;
    return near(state, districts[index].centre, districts[index].spread);
}

static void print_time(time_t time)
{
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S,", gmtime(&time));
    fputs(text, stdout);
}

static void print_payment(uint64_t *state, double miles)
{
    double fare = uniform(state) < 0.001 ? 0 : 2.5 + 0.5 * floor(miles * (5 + 3 * uniform(state)));
    int by_card = uniform(state) < 0.5;
    double tip = by_card ? round(fare * (10 + 15 * uniform(state))) / 100 : 0, tolls = miles > 9 ? 4.8 : 0;
    printf("%s,%.2f,0.50,0.50,%.2f,%.2f,%.2f\n", by_card ? "CRD" : "CSH", fare, tip, tolls, fare + 1 + tip + tolls);
}

static void print_trip(uint64_t *state, time_t dropoff)
{
    uint64_t taxi = 4 * (uint64_t)(TAXIS * uniform(state));
    Place from = somewhere(state), to = uniform(state) < 0.4 ? near(state, from, 0.009) : somewhere(state);
    double miles = 52 * fabs(from.lon - to.lon) + 69 * fabs(from.lat - to.lat);
    int seconds = (int)(miles * (150 + 200 * uniform(state)));
    if (dropoff % 60 == 0)
        seconds -= seconds % 60;
    if (uniform(state) < 0.018)
        from = to = (Place){0, 0};
    for (uint64_t half = 0; half < 4; half++)
        printf("%016" PRIX64 "%s", scramble(taxi + half), half % 2 ? "," : "");
    print_time(dropoff - seconds);
    print_time(dropoff);
    printf("%d,%.2f,%.6f,%.6f,%.6f,%.6f,", seconds, miles, from.lon, from.lat, to.lon, to.lat);
    print_payment(state, miles);
}

int main(int argc, char **argv)
{
    long long rows = argc == 2 ? atoll(argv[1]) : 0;
    if (rows <= 0) {
        fputs("usage: make_trips ROWS\n", stderr);
        return 2;
    }
    uint64_t state = 0;
    double due = 0;
    for (time_t now = EVENING; rows > 0; now++) {
        /* From 2 to 9 trips a second. Half of the meters give only the minute. */
        double rate = 5.5 + 3.5 * cos(6.283185307 * (double)(now - EVENING) / DAY);
        for (due += rate / 2 * (now % 60 ? 1 : 61); due >= 1 && rows > 0; due--, rows--)
            print_trip(&state, now);
    }
    return fflush(stdout) != 0;
}
