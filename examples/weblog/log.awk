# Writes a made-up log of a bad day as JSON Lines, 500 requests a second. `-v rows=N` says how many.
BEGIN {
    srand(1)
    split("shop/Basket shop/checkout api/v2/orders api/v2/stock images/logo.png search", pages)
    for (row = 0; row < (rows ? rows : 10000); row++)
        printf "{\"ts\":%.0f,\"path\":\"/%s?session=%d\",\"status\":%d,\"agent\":\"browser/%d.0\"}\n",
            1700000000000 + row * 2, pages[1 + int(6 * rand() * rand())], 99999 * rand(), rand() < 0.6 ? 503 : 200,
            100 + 20 * rand()
}
