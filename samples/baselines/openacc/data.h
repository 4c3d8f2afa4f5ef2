/* Makes the data and adds up the checksums, on the host's cores. */
#pragma once

#include "common.h"

static float uniform(u32 i, u32 seed, float low, float width) {
  return low + width * ((float)(hash(i, seed) >> 8) * (1.0f / 16777216.0f));
}

/* An array whose element `i` is `value`. */
#define MAKE(T, count, value) ({                     \
  int length = (count);                              \
  T *made = malloc(length * sizeof(T));              \
  PRAGMA(omp parallel for)                           \
  for (int i = 0; i < length; i++) made[i] = value;  \
  made;                                              \
})

float *make_floats(int n, u32 seed, float low, float width) { return MAKE(float, n, uniform(i, seed, low, width)); }
double *make_doubles(int n, u32 seed, float low, float width) { return MAKE(double, n, uniform(i, seed, low, width)); }
u8 *make_cells(int n) { return MAKE(u8, n, hash(i, 1) % 3 == 0); }

/* With `skewed`, seven bytes in eight are 42. */
u8 *make_bytes(int n, int skewed) { return MAKE(u8, n, skewed && hash(i, 1) >> 29 ? 42 : (u8)hash(i, 1)); }

float *make_lattice(int side) {
  return MAKE(float, 3 * side * side * side, 1.1f * coordinate(i / 3, i % 3, side) + uniform(i, 1, -0.1f, 0.2f));
}

void make_neighbours(u32 *list, u32 *counts, int side) {
  int n = side * side * side;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int t = 0; t < 125; t++) {
      int a = t / 25 - 2, b = t / 5 % 5 - 2, c = t % 5 - 2, d = a * a + b * b + c * c;
      u32 x = coordinate(i, 0, side) + a, y = coordinate(i, 1, side) + b, z = coordinate(i, 2, side) + c, s = side;
      if (d >= 1 && d <= 6 && x < s && y < s && z < s) list[80 * i + counts[i]++] = (x * s + y) * s + z;
    }
}

int *make_columns(const int *starts, int rows, int n, int column(int row, int k, int n)) {
  int *columns = malloc(starts[rows] * sizeof(int));
#pragma omp parallel for schedule(dynamic, 1024)
  for (int row = 0; row < rows; row++)
    for (int k = starts[row]; k < starts[row + 1]; k++) columns[k] = column(row, k - starts[row], n);
  return columns;
}

#define DEFINE_SUM(T)                                                      \
  double weighted_sum_##T(const T *x, int n) {                             \
    double sum = 0;                                                        \
    PRAGMA(omp parallel for reduction(+: sum))                             \
    for (int i = 0; i < n; i++) sum += fabs((double)x[i]) * (1 + i % 251); \
    return sum;                                                            \
  }
EACH_TYPE(DEFINE_SUM)
