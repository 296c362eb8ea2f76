/* Preloaded into nodes. As each exits, it adds a line to the file that $PEAKS names: its own name, and the most memory
 * that it has had resident, in kB. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((destructor)) static void report_peak(void)
{
    static const char label[] = "VmHWM:";
    const char *path = getenv("PEAKS");
    FILE *status = fopen("/proc/self/status", "r"), *peaks = path ? fopen(path, "a") : NULL;
    char line[256];
    while (status && peaks && fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            fprintf(peaks, "%s %ld\n", program_invocation_short_name, strtol(line + strlen(label), NULL, 10));
    if (status)
        fclose(status);
    if (peaks)
        fclose(peaks);
}
