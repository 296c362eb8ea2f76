# Three minutes of two machines, of which the press overheats in the second minute.
BEGIN {
    for (second = 0; second < 180; second += 10) {
        at = sprintf("2024-05-01T08:%02d:%02dZ", second / 60, second % 60)
        printf "{\"at\":\"%s\",\"machine\":\"lathe\",\"temp\":%.1f}\n", at, 40 + second / 20
        printf "{\"at\":\"%s\",\"machine\":\"press\",\"temp\":%.1f}\n", at, (second >= 70 && second < 100 ? 85 : 70)
    }
}
