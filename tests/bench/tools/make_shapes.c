/* Seeded inputs for the everyday jobs in shapes/, and for the signal jobs.
 *
 *     make_shapes ROWS FOLDER [FILE]     writes that file, or all of them */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static uint64_t state;
static long row;

static int below(int bound)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)(((state >> 32) * (uint64_t)bound) >> 32);
}
static double unit(void)
{
    return (below(1 << 26) + below(1 << 26) / 67108864.0) / 67108864.0;
}

/* Rows are 10 ms apart. */
static const char *now(const char *format)
{
    static char text[64];
    time_t seconds = 1714521600 + row / 100;
    strftime(text, sizeof text, format, gmtime(&seconds));
    return text;
}
static void put_time(FILE *file, const char *zone)
{
    fprintf(file, "%s.%03ld%s", now("%FT%T"), row % 100 * 10, zone);
}

/* The same columns in several spellings: `quote` goes around the strings, and floats have `digits` digits. */
static void reading(FILE *file, const char *quote, int digits, const char *zone)
{
    if (!row)
        fputs("at,device,site,temp,lat,lon\n", file);
    put_time(file, zone);
    int device = below(1000);
    double temp = 10 + 20 * unit(), lat = 40 + 10 * unit(), lon = 1 + 8 * unit();
    fprintf(file, ",%sdev-%04d%s,%sHall %d%s,%.*g,%.*g,%.*g\n", quote, device, quote, quote, device % 20, quote, digits,
            temp, digits, lat, digits, lon);
}
static void plain(FILE *file)
{
    reading(file, "", 6, "Z");
}
static void quoted(FILE *file)
{
    reading(file, "\"", 6, "Z");
}
static void digits(FILE *file)
{
    reading(file, "", 17, "Z");
}
static void zoned(FILE *file)
{
    reading(file, "", 6, "+00:00");
}

/* Like a Tasmota plug's telemetry. */
static void plugs(FILE *file)
{
    fprintf(file, "{\"Time\":\"%s\",\"Device\":\"plug-%03d\",", now("%FT%T"), below(1000));
    double total = 900 * unit(), factor = unit();
    int power = below(3000), volts = 220 + below(20);
    fprintf(file, "\"ENERGY\":{\"Total\":%.3f,\"Power\":%d,\"Factor\":%.2f,\"Voltage\":%d,\"Current\":%.3f},", total,
            power, factor, volts, 1.0 * power / volts);
    fprintf(file, "\"DS18B20\":{\"Id\":\"0316A2794\",\"Temperature\":%.1f}}\n", 15 + 10 * unit());
}

/* Like a LoRaWAN uplink, heard by one to three gateways. */
static void lora(FILE *file)
{
    int device = below(1000);
    fprintf(file,
            "{\"end_device_ids\":{\"device_id\":\"eui-%04d\",\"application_ids\":{\"application_id\":\"farm\"},\"dev_"
            "eui\":\"70B3D57ED005%04X\"},\"received_at\":\"",
            device, device);
    put_time(file, "Z");
    fprintf(file,
            "\",\"uplink_message\":{\"f_port\":2,\"f_cnt\":%ld,\"frm_payload\":\"y6QKuwJcAX//f/"
            "8=\",\"decoded_payload\":{\"temperature\":%.2f",
            row / 1000, 30 * unit());
    if (!below(4))
        fprintf(file, ",\"battery\":%.3f", 3 + unit());
    fputs("},\"rx_metadata\":[", file);
    for (int left = 1 + below(3); left > 0; left--) {
        fprintf(file, "{\"gateway_ids\":{\"gateway_id\":\"gw-%d\"},", below(50));
        fprintf(file, "\"rssi\":%d,", -40 - below(80));
        fprintf(file, "\"snr\":%.1f}%s", 20 * unit() - 10, left > 1 ? "," : "");
    }
    fputs("],\"settings\":{\"data_rate\":{\"lora\":{\"bandwidth\":125000,\"spreading_factor\":7}},\"frequency\":"
          "\"868100000\"}}}\n",
          file);
}

static void access_log(FILE *file)
{
    static const int statuses[] = {200, 200, 200, 200, 200, 304, 404, 500};
    int host = below(65536), path = below(200), status = statuses[below(8)];
    fprintf(
        file,
        "10.0.%d.%d - - [%s +0000] \"GET /api/v1/items/%d HTTP/1.1\" %d %d \"-\" \"Mozilla/5.0 (X11; Linux x86_64)\"\n",
        host / 256, host % 256, now("%d/%b/%Y:%T"), path, status, below(20000));
}

static void visits(FILE *file)
{
    int user = below(200000);
    fprintf(file, "%s%d,user-%07d,%d\n", row ? "" : "id,name,amount\n", user, user, below(1000));
}

static void wave(FILE *file)
{
    fprintf(file, "%s%.4f\n", row ? "" : "x\n", sin((double)row * 0.3) + 0.5 * sin((double)row * 0.071) + unit());
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*put)(FILE *);
        int share;
    } inputs[] = {{"plain.csv", plain, 1},         {"quoted.csv", quoted, 1}, {"digits.csv", digits, 1},
                  {"zoned.csv", zoned, 1},         {"plugs.jsonl", plugs, 1}, {"lora.jsonl", lora, 2},
                  {"access.lines", access_log, 1}, {"visits.csv", visits, 1}, {"wave.csv", wave, 1}};
    if (count < 3)
        return fputs("usage: make_shapes ROWS FOLDER [FILE]\n", stderr), 2;
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        if (count > 3 && strcmp(arguments[3], inputs[i].name) != 0)
            continue;
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", arguments[2], inputs[i].name);
        FILE *file = fopen(path, "w");
        if (!file)
            return perror(path), 1;
        for (state = 1, row = 0; row < strtol(arguments[1], NULL, 10) / inputs[i].share; row++)
            inputs[i].put(file);
        if (fclose(file))
            return perror(path), 1;
    }
}
