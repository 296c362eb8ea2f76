# Writes half an hour of made-up readings as CSV, from 08:00. The fish freezer's door is open for 3 minutes in each 10.
# The dairy freezer fails from 08:10 to 08:22.
BEGIN {
    print "ts,freezer,temp"
    for (second = 0; second < 1800; second += 10) {
        printf "%d,fish,%.1f\n", 1714550400 + second, second % 600 < 180 ? -11 : -19.5
        printf "%d,dairy,%.1f\n", 1714550400 + second, (second >= 600 && second < 1320) ? second / 100 - 20 : -18
    }
}
