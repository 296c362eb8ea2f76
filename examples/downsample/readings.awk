# Writes three minutes of made-up readings as CSV, one a second from each of three rooms. The attic's come 3 s late.
BEGIN {
    print "ts,device,temp"
    for (second = 0; second < 183; second++) {
        if (second < 180) {
            printf "%d,hall,%.2f\n", 1714550400 + second, 20 + second % 4 / 4
            printf "%d,cellar,%.2f\n", 1714550400 + second, 12 - int(second / 30) / 2
        }
        if (second >= 3)
            printf "%d,attic,%.2f\n", 1714550400 + second - 3, 15 + (second - 3) / 4
    }
}
