# Writes ten minutes of made-up heartbeats as JSON Lines, each 20 s from 08:00. The gate misses one, the shed is out of
# reach from 08:02 to 08:05, and the pond's battery runs down.
function beat(device, battery) {
    printf "{\"ts\":%d,\"device\":\"%s\",\"battery\":%d}\n", 1714550400 + second, device, battery
}

BEGIN {
    for (second = 0; second < 600; second += 20) {
        if (second != 100)
            beat("gate", 90)
        if (second < 120 || second >= 300)
            beat("shed", 75)
        if (second < 400)
            beat("pond", 20 - second / 20)
    }
}
