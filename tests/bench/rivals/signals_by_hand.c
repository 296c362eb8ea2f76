/* Plain C for fir.sio and fft.sio.
 *
 *     signals_by_hand fir|fft FILE */
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 1024, TAPS = 32 };
static double taps[TAPS], cosines[N / 2], sines[N / 2];

static long fir(const double *x, int count)
{
    double energy = 0;
    for (int i = 0; i + TAPS <= count; i++) {
        double y = 0;
        for (int k = 0; k < TAPS; k++)
            y += taps[k] * x[i + k];
        energy += y * y;
    }
    return lrint(energy);
}

static int strongest(const double *x)
{
    double re[N], im[N] = {0};
    for (int i = 0, j = 0; i < N; i++) {
        re[j] = x[i];
        int bit = N / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j |= bit;
    }
    for (int half = 1, stride = N / 2; half < N; half *= 2, stride /= 2)
        for (int start = 0; start < N; start += 2 * half)
            for (int k = 0; k < half; k++) {
                int a = start + k, b = a + half, turn = k * stride;
                double c = cosines[turn], s = sines[turn], r = c * re[b] - s * im[b], m = c * im[b] + s * re[b];
                re[b] = re[a] - r, im[b] = im[a] - m, re[a] += r, im[a] += m;
            }
    int best = 1;
    for (int i = 2; i < N / 2; i++)
        if (re[i] * re[i] + im[i] * im[i] > re[best] * re[best] + im[best] * im[best])
            best = i;
    return best;
}

/* Reads the generator's four decimals, so that the filters and not strtod are timed. */
static int next(double *x)
{
    int c = getchar_unlocked(), sign = c == '-' ? -1 : 1;
    long digits = 0;
    for (; c != '\n' && c != EOF; c = getchar_unlocked())
        if (c >= '0')
            digits = digits * 10 + c - '0';
    *x = (double)(sign * digits) / 1e4;
    return c != EOF;
}

int main(int count, char **arguments)
{
    if (count != 3 || !freopen(arguments[2], "r", stdin))
        return 2;
    int is_fir = !strcmp(arguments[1], "fir"), is_fft = !strcmp(arguments[1], "fft");
    for (int i = 0; i < TAPS; i++)
        taps[i] = sin((i + 1) * M_PI / 33) / 21;
    for (int i = 0; i < N / 2; i++)
        cosines[i] = cos(-2 * M_PI * i / N), sines[i] = sin(-2 * M_PI * i / N);
    double window[N];
    long seen = 0;
    for (next(window); next(window + seen % N); seen++) {
        if (is_fir && seen % N == N - 1)
            printf("%ld\n", fir(window, N));
        if (is_fft && seen % N == N - 1)
            printf("%d\n", strongest(window));
    }
    if (is_fir && seen % N)
        printf("%ld\n", fir(window, (int)(seen % N)));
}
