/* Two drivers for Linux: a thermometer that is read through a file in /sys, and a lamp that is lit through one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With no descriptor to wait on, the node reads it as often as `every=` says. */
void *thermometer_open(const char *path, int *descriptor)
{
    *descriptor = -1;
    FILE *file = fopen(path, "r");
    if (file)
        setvbuf(file, NULL, _IONBF, 0);
    return file;
}

int thermometer_read(void *file, char *message, size_t room)
{
    char millidegrees[32];
    rewind(file);
    if (!fgets(millidegrees, sizeof millidegrees, file))
        return ferror(file) ? -1 : 0;
    return snprintf(message, room, "{\"celsius\": %.3f}", strtod(millidegrees, NULL) / 1000);
}

void thermometer_close(void *file)
{
    fclose(file);
}

void *lamp_open(const char *path, int *descriptor)
{
    *descriptor = -1;
    return fopen(path, "w");
}

int lamp_write(void *file, const char *message, size_t size)
{
    (void)size;
    rewind(file);
    return fputs(strcmp(message, "true") == 0 ? "1\n" : "0\n", file) < 0 ? -1 : fflush(file);
}

void lamp_close(void *file)
{
    fclose(file);
}
