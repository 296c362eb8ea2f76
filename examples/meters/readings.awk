# Writes made-up meter readings as CSV, 100 a second. `-v rows=N` says how many, and `-v seed=N` varies them.
BEGIN {
    srand(seed + 1)
    print "ts,meter,watts"
    for (row = 0; row < (rows ? rows : 18000); row++)
        printf "%.0f,%d,%d\n", 1700000040000 + row * 10, row % 1000, rand() < 0.2 ? 0 : 3000 * rand()
}
