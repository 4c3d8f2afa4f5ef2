/* Dense linear algebra. */
#pragma once

#include "harness.h"

static void gemm32(float *restrict c, const float *restrict a, const float *restrict b, int n) {
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(c[0:n * n], a[0:n * n], b[0:n * n])
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

static void gemm64(double *restrict c, const double *restrict a, const double *restrict b, int n) {
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(c[0:n * n], a[0:n * n], b[0:n * n])
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

static void gemm_ikj(double *restrict c, const double *restrict a, const double *restrict b, int n, double alpha, double beta) {
#pragma acc parallel loop gang vector_length(128) present(c[0:n * n], a[0:n * n], b[0:n * n])
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
#pragma acc loop vector
    for (int j = 0; j < n; j++) c[i * n + j] *= beta;
#pragma acc loop seq
    for (int k = 0; k < n; k++) {
#pragma acc loop vector
      for (int j = 0; j < n; j++) c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
    }
  }
}

static Row run_gemm32(int n) {
  float *a = floats(n * n, 1, -0.5f, 1), *b = floats(n * n, 2, -0.5f, 1), *c = floats(n * n, 3, -0.5f, 1);
  return MEASURE(checksum(c, n * n), gemm32(c, a, b, n));
}

static Row run_gemm64(int n) {
  double *a = doubles(n * n, 1, -0.5f, 1), *b = doubles(n * n, 2, -0.5f, 1), *c = doubles(n * n, 3, -0.5f, 1);
  return MEASURE(checksum(c, n * n), gemm64(c, a, b, n));
}

static Row run_gemm_ikj(int n) {
  double *a = doubles(n * n, 1, -0.5f, 1), *b = doubles(n * n, 2, -0.5f, 1), *c = doubles(n * n, 3, -0.5f, 1);
  return MEASURE(checksum(c, n * n), gemm_ikj(c, a, b, n, 1.5, 0.5));
}

/* Inner reductions use vectors of 32, which GCC reduces by shuffles, and workers to fill the gang. */
static void matvec(double *restrict y, const double *restrict a, const double *restrict x, int n) {
#pragma acc parallel loop gang worker num_workers(4) vector_length(32) present(y[0:n], a[0:n * n], x[0:n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
    double sum = 0;
#pragma acc loop vector reduction(+: sum)
    for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

static void matvec_t(double *restrict y, const double *restrict a, const double *restrict x, int n) {
#pragma acc parallel loop gang worker num_workers(4) vector_length(32) present(y[0:n], a[0:n * n], x[0:n]) async(queue)
  ON_HOST(parallel for)
  for (int j = 0; j < n; j++) {
    double sum = 0;
#pragma acc loop vector reduction(+: sum)
    for (int i = 0; i < n; i++) sum += a[i * n + j] * x[i];
    y[j] = sum;
  }
}

static Row run_product(int n, __typeof__(matvec) product) {
  double *a = doubles(n * n, 1, -0.5f, 1), *x = doubles(n, 2, -0.5f, 1), *y = ZEROS(double, n);
  return MEASURE(checksum(y, n), REPEAT(10) product(y, a, x, n));
}
static Row run_matvec(int n) { return run_product(n, matvec); }
static Row run_matvec_t(int n) { return run_product(n, matvec_t); }

/* The vector runs along the rows of the result: scattered loads cost less than scattered stores. The host has
 * the loops in accel's order. */
static void transpose(float *restrict b, const float *restrict a, int n) {
#ifdef _OPENACC
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(b[0:n * n], a[0:n * n]) async(queue)
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[j * n + i] = a[i * n + j];
#else
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[j * n + i] = a[i * n + j];
#endif
}

static Row run_transpose(int n) {
  float *a = floats(n * n, 1, 0, 1), *b = ZEROS(float, n * n);
  return MEASURE(checksum(b, n * n), REPEAT(10) transpose(b, a, n));
}
