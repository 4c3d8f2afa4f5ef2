/* Keeps a workload's arrays on the device, and times its calls. */
#pragma once

#include "common.h"

static enum { FULL, MEDIUM, SMALL } scale = FULL;
static int queue = 1, is_quick;

static int size(int full, int medium, int small) { return scale == FULL ? full : scale == MEDIUM ? medium : small; }

/* Steps or repetitions in one call. */
static int times(int full) { return size(full, MIN(full, 3), MIN(full, 3)); }
#define REPEAT(full) for (int left = times(full); left > 0; left--)

/* The arrays of the workload in hand, which stay on the device until it ends. */
static struct { char *start; size_t bytes; } arrays[8];
static int array_count;

static void *enter(void *array, size_t bytes) {
  char *start = array;
#pragma acc enter data copyin(start[0:bytes])
  arrays[array_count].start = start, arrays[array_count++].bytes = bytes;
  return array;
}

static void release_arrays(void) {
  while (array_count > 0) {
    char *start = arrays[--array_count].start;
    size_t bytes = arrays[array_count].bytes;
#pragma acc exit data delete(start[0:bytes])
    free(start);
  }
}

#define ENTER(T, n, array) ((T *)enter(array, (n) * sizeof(T)))
#define ZEROS(T, n) ENTER(T, n, calloc(n, sizeof(T)))
static float *floats(int n, u32 seed, float low, float width) { return ENTER(float, n, make_floats(n, seed, low, width)); }
static double *doubles(int n, u32 seed, float low, float width) { return ENTER(double, n, make_doubles(n, seed, low, width)); }

#define DEFINE_CHECKSUM(T)                  \
  static double checksum_##T(T *x, int n) { \
    PRAGMA(acc update self(x[0:n]))         \
    return weighted_sum_##T(x, n);          \
  }
EACH_TYPE(DEFINE_CHECKSUM)
#define checksum(x, n) _Generic(*(x), float: checksum_float, double: checksum_double, u32: checksum_u32, u8: checksum_u8)(x, n)

static double now_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static int ascending(const void *x, const void *y) { return (*(double *)x > *(double *)y) - (*(double *)x < *(double *)y); }

typedef struct { double ms, sum; } Row;
typedef struct { int calls, kept; double fastest, warming, five[5]; } Timings;

/* Notes one call's time, and says whether `*result` is final. The warm-up is 3 calls and 0.7 s.
 * A quick run has none, and takes the best of up to three calls. */
static int enough(Timings *t, double ms, double *result) {
  *result = t->fastest = t->calls++ ? MIN(t->fastest, ms) : ms;
  if (t->calls == 1) return scale != FULL || (is_quick && ms > 1500);
  if (t->fastest > 500 || (is_quick && t->calls == 3)) return 1;
  if (t->calls <= 4 || t->warming < 700) return t->warming += ms, 0;
  t->five[t->kept++] = ms;
  if (t->kept < 5) return 0;
  qsort(t->five, 5, sizeof(double), ascending);
  return *result = t->five[2], 1;
}

/* Times the statement given last. `total` is evaluated after the first call. */
#define MEASURE(total, ...) ({                  \
  Timings timings = {0};                        \
  Row row = {0};                                \
  double took;                                  \
  do {                                          \
    double began = now_ms();                    \
    __VA_ARGS__;                                \
    PRAGMA(acc wait)                            \
    took = now_ms() - began;                    \
    if (timings.calls == 0) row.sum = (total);  \
  } while (!enough(&timings, took, &row.ms));   \
  row;                                          \
})

/* `steps` times a call: `step`, which computes `next` from `u`, and a swap. */
#define MEASURE_STEPS(cells, steps, step) MEASURE(checksum(u, cells), REPEAT(steps) { step; SWAP(u, next); })
