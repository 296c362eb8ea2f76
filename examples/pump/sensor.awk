# Writes made-up readings as CSV, 2,000 a second. `-v rows=N` says how many.
BEGIN {
    srand(1)
    print "ts,rpm,shake,oil,casing"
    for (row = 0; row < (rows ? rows : 2000); row++)
        printf "%.0f,%d,%.2f,%.1f,%.1f\n", 1700000000000000 + row * 500, 1400 + 200 * rand(), 10 * rand(),
            60 + 5 * rand(), 40 + 3 * rand()
}
