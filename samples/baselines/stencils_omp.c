/* `smooth` and jacobi-2d in C with OpenMP, for comparison with `bench --forms host`.
 *
 *   gcc -O3 -march=native -ffp-contract=off -fopenmp stencils_omp.c -o stencils_omp
 *
 * Usage: stencils_omp [SIZE]. Prints NAME MILLISECONDS RATE for each: the median of five warm calls of
 * 24 sweeps, and its billions of cell updates a second.
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SWEEPS = 24, WARM_UP_CALLS = 1, TIMED_CALLS = 5 };

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SMOOTH(T) \
  (T)0.5 * mid[j] + (T)0.075 * (up[j] + mid[j - 1] + down[j] + mid[j + 1]) + (T)0.05 * (up[j - 1] + up[j + 1] + down[j - 1] + down[j + 1])
#define JACOBI(T) 0.2 * (mid[j] + mid[j - 1] + mid[j + 1] + down[j] + up[j])

static int ascending(const void *x, const void *y) { return (*(double *)x > *(double *)y) - (*(double *)x < *(double *)y); }

/* Each thread first touches the rows that it sweeps. */
#define DEFINE(name, T, CELL)                                                               \
  static void sweep_##name(T *restrict to, const T *restrict from, long n) {                \
    PRAGMA(omp parallel for)                                                                \
    for (long i = 1; i < n - 1; i++) {                                                      \
      const T *mid = from + i * n, *up = mid - n, *down = mid + n;                          \
      for (long j = 1; j < n - 1; j++) to[i * n + j] = CELL(T);                             \
    }                                                                                       \
  }                                                                                         \
  static void time_##name(const char *label, long n) {                                      \
    T *a = malloc(n * n * sizeof(T)), *b = malloc(n * n * sizeof(T));                       \
    if (!a || !b) fprintf(stderr, "no memory for %ld x %ld\n", n, n), exit(1);              \
    PRAGMA(omp parallel for)                                                                \
    for (long k = 0; k < n * n; k++) a[k] = b[k] = (T)(k * 7919 % 1000) / 2000;             \
    double seconds[WARM_UP_CALLS + TIMED_CALLS], *timed = seconds + WARM_UP_CALLS;          \
    for (int call = 0; call < WARM_UP_CALLS + TIMED_CALLS; call++) {                        \
      double began = omp_get_wtime();                                                       \
      for (int done = 0; done < SWEEPS; done += 2) sweep_##name(a, b, n), sweep_##name(b, a, n); \
      seconds[call] = omp_get_wtime() - began;                                              \
    }                                                                                       \
    qsort(timed, TIMED_CALLS, sizeof(double), ascending);                                   \
    double median = timed[TIMED_CALLS / 2];                                                 \
    printf("%s %.3f %.2f\n", label, median * 1e3, (n - 2.0) * (n - 2) * SWEEPS / median / 1e9); \
    free(a), free(b);                                                                       \
  }

DEFINE(smooth32, float, SMOOTH)
DEFINE(smooth64, double, SMOOTH)
DEFINE(jacobi, double, JACOBI)

int main(int argc, char **argv) {
  long n = argc > 1 ? atol(argv[1]) : 8192;
  if (argc > 2 || n < 3 || n > 1 << 20) return fprintf(stderr, "usage: %s [SIZE], from 3 to 1048576\n", argv[0]), 2;
  time_smooth32("smooth-f32", n);
  time_smooth64("smooth-f64", n);
  time_jacobi("jacobi-2d", n);
}
