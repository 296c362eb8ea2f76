# Writes two made-up seconds of two accelerometers as CSV, in g, at 2,000 samples a second.
# The pump's bearing starts to ring at 740 Hz after one second.
function wave(hz, size) {
    return size * sin(2 * 3.141592653589793 * hz * row / 2000)
}
BEGIN {
    print "ts,machine,g"
    for (row = 0; row < 4000; row++) {
        ts = sprintf("2024-05-01T08:00:%07.4fZ", row / 2000)
        printf "%s,fan,%.6f\n", ts, 1 + wave(24, 0.2)
        printf "%s,pump,%.6f\n", ts, 1 + wave(50, 0.3) + wave(300, 0.1) + (row < 2000 ? 0 : wave(740, 0.5))
    }
}
