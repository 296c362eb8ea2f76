# Writes three minutes of made-up messages as CSV, from 08:00. The bath sends its humidity first, and the kitchen's
# second humidity is lost.
function send(second, room, quantity, value) {
    printf "%d,%s,%s,%d\n", 1714550400 + 60 * minute + second, room, quantity, value
}

BEGIN {
    print "ts,room,quantity,value"
    for (minute = 0; minute < 3; minute++) {
        send(0, "kitchen", "temp", 20 + minute)
        send(1, "bath", "humidity", 80 + 10 * minute)
        send(2, "bath", "battery", 64)
        if (minute != 1)
            send(3, "kitchen", "humidity", 50)
        send(5, "bath", "temp", 25)
    }
}
