# Writes a made-up drive as CSV, a fix a second, with a stop in every 100. `-v rows=N` says how many.
BEGIN {
    srand(1)
    lat = 54.97
    lon = -1.61
    print "ts,lat,lon"
    for (row = 0; row < (rows ? rows : 600); row++) {
        step = row % 100 < 20 ? 0 : 0.0001
        heading += rand() - 0.5
        lat += step * cos(heading)
        lon += step * sin(heading)
        printf "%.0f,%.6f,%.6f\n", 1700000000 + row, lat, lon
    }
}
