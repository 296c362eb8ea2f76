# Writes a made-up wrist recording as CSV: a minute at 50 Hz, in milli-g. The wearer stands for 10 s, walks for 30 s at
# 1.8 steps a second, then runs at 2.8. The motor buzzes for 0.1 s each second, which the program must ignore.
function noise() {
    seed = (seed * 75 + 74) % 65537
    return seed % 41 - 20
}

BEGIN {
    print "ts,x,y,z,vibe"
    for (sample = 0; sample < 3000; sample++) {
        second = int(sample / 50)
        pace = second < 10 ? 0 : second < 40 ? 1.8 : 2.8
        phase += pace / 50
        swing = pace ? 500 * sin(6.283185307 * phase) : 0
        vibe = sample % 50 >= 45
        printf "2024-05-01T08:00:%02d.%03dZ,%d,%d,%d,%d\n", second, sample % 50 * 20,
            swing / 4 + noise(), noise(), 1000 + swing + noise() + vibe * 900 * (sample % 2), vibe
    }
}
