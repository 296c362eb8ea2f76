# Writes the multiples of `-v step=N` up to 12 as CSV, each at that many seconds past 08:00, with a message about it.
BEGIN {
    print "ts,n,text"
    for (n = step; n <= 12; n += step)
        printf "%d,%d,%d is a number%s%s\n", 1714550400 + n, n, n, n % 4 ? "" : " #four", n % 6 ? "" : " #six"
}
