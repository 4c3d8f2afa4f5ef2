/* Many tridiagonal systems, by the Thomas algorithm. */
#pragma once

#include "harness.h"

/* One system for each column. There are few systems, so short vectors spread them over the device. */
static void thomas_axis0(double *restrict x, double *restrict scratch, const double *restrict a, const double *restrict b,
                         const double *restrict c, const double *restrict d, int n) {
#pragma acc parallel loop gang vector vector_length(32) async(queue) \
    present(x[0:n * n], scratch[0:n * n], a[0:n * n], b[0:n * n], c[0:n * n], d[0:n * n])
  ON_HOST(parallel for)
  for (int j = 0; j < n; j++) {
    double w = 1.0 / b[j];
    scratch[j] = c[j] * w;
    x[j] = d[j] * w;
    for (int i = 1; i < n; i++) {
      int at = i * n + j;
      w = 1.0 / (b[at] - a[at] * scratch[at - n]);
      scratch[at] = c[at] * w;
      x[at] = (d[at] - a[at] * x[at - n]) * w;
    }
    for (int i = n - 2; i >= 0; i--) x[i * n + j] -= scratch[i * n + j] * x[(i + 1) * n + j];
  }
}

/* One system for each row. */
static void thomas_axis1(double *restrict x, double *restrict scratch, const double *restrict a, const double *restrict b,
                         const double *restrict c, const double *restrict d, int n) {
#pragma acc parallel loop gang vector vector_length(32) async(queue) \
    present(x[0:n * n], scratch[0:n * n], a[0:n * n], b[0:n * n], c[0:n * n], d[0:n * n])
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
    double w = 1.0 / b[i * n];
    scratch[i * n] = c[i * n] * w;
    x[i * n] = d[i * n] * w;
    for (int j = 1; j < n; j++) {
      int at = i * n + j;
      w = 1.0 / (b[at] - a[at] * scratch[at - 1]);
      scratch[at] = c[at] * w;
      x[at] = (d[at] - a[at] * x[at - 1]) * w;
    }
    for (int j = n - 2; j >= 0; j--) x[i * n + j] -= scratch[i * n + j] * x[i * n + j + 1];
  }
}

static Row run_thomas(int n, __typeof__(thomas_axis0) solve) {
  double *a = doubles(n * n, 1, -1, 0.5f), *b = doubles(n * n, 2, 2.5f, 1), *c = doubles(n * n, 3, -1, 0.5f);
  double *d = doubles(n * n, 4, -0.5f, 1), *x = ZEROS(double, n * n), *scratch = ZEROS(double, n * n);
  return MEASURE(checksum(x, n * n), REPEAT(2) solve(x, scratch, a, b, c, d, n));
}
static Row run_thomas_axis0(int n) { return run_thomas(n, thomas_axis0); }
static Row run_thomas_axis1(int n) { return run_thomas(n, thomas_axis1); }
