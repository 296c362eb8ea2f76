# Writes ten minutes of made-up power readings as CSV, each second from 08:00. The press works for the first 2 minutes
# of each 5. The lathe works from 08:01 to 08:04, with a surge at the start and a pause of 20 s.
BEGIN {
    print "ts,machine,watts"
    for (second = 0; second < 600; second++) {
        turning = second >= 60 && second < 240 && (second < 150 || second >= 170)
        printf "%d,press,%d\n", 1714550400 + second, second % 300 < 120 ? 4000 : 35
        printf "%d,lathe,%d\n", 1714550400 + second, second == 60 ? 2500 : turning ? 1500 : 20
    }
}
