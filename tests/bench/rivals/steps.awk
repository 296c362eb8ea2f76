# jobs/steps.sio for awk.
BEGIN { FS = "," }
NR > 1 && $5 == 0 {
    magnitude = int(sqrt($2 * $2 + $3 * $3 + $4 * $4) + 0.5)
    if ($1 >= end) {
        if (steps) print steps
        end = $1 - $1 % 120000 + 120000
        steps = 0
    }
    steps += previous > 1250 && magnitude <= 1250
    previous = magnitude
}
END { if (steps) print steps }
