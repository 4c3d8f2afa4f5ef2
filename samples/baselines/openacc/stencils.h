/* Stencils. */
#pragma once

#include "harness.h"

static void periodic(float *restrict b, const float *restrict a, int n) {
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(b[0:n * n], a[0:n * n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[i * n + j] = 0.2f * (a[i * n + j] + a[(i + n - 1) % n * n + j] + a[(i + 1) % n * n + j] +
                             a[i * n + (j + n - 1) % n] + a[i * n + (j + 1) % n]);
}

static Row run_periodic(int n) {
  float *u = floats(n * n, 1, 0, 1), *next = floats(n * n, 1, 0, 1);
  return MEASURE_STEPS(n * n, 48, periodic(next, u, n));
}

static void flat(float *restrict b, const float *restrict a, int n) {
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(b[0:n * n], a[0:n * n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 1; i < n - 1; i++)
    ON_HOST(simd)
    for (int j = 1; j < n - 1; j++)
      b[i * n + j] = 0.2f * (a[i * n + j] + a[(i - 1) * n + j] + a[(i + 1) * n + j] + a[i * n + j - 1] + a[i * n + j + 1]);
}

static Row run_flat(int n) {
  float *u = floats(n * n, 1, 0, 1), *next = floats(n * n, 1, 0, 1);
  return MEASURE_STEPS(n * n, 48, flat(next, u, n));
}

/* Random weights that add up to one. */
static float *weights(int n) {
  u32 total = 0;
  for (int i = 0; i < n; i++) total += 1 + hash(i, 7) % 16;
  float *w = malloc(n * sizeof(float));
  for (int i = 0; i < n; i++) w[i] = (float)(1 + hash(i, 7) % 16) / (float)total;
  return ENTER(float, n, w);
}

static void stencil27(float *restrict b, const float *restrict a, const float *restrict w, int n) {
#pragma acc parallel loop gang vector collapse(3) vector_length(128) present(b[0:n * n * n], a[0:n * n * n], w[0:27]) async(queue)
  ON_HOST(parallel for)
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      ON_HOST(simd)
      for (int k = 1; k < n - 1; k++) {
        float sum = 0;
        for (int di = 0; di < 3; di++)
          for (int dj = 0; dj < 3; dj++)
            for (int dk = 0; dk < 3; dk++) sum += w[(di * 3 + dj) * 3 + dk] * a[((i + di - 1) * n + j + dj - 1) * n + k + dk - 1];
        b[(i * n + j) * n + k] = sum;
      }
}

static Row run_stencil27(int n) {
  float *w = weights(27), *u = floats(n * n * n, 1, 0, 1), *next = floats(n * n * n, 1, 0, 1);
  return MEASURE_STEPS(n * n * n, 24, stencil27(next, u, w, n));
}

/* `old` holds the step before `u`, and becomes the step after it. */
static void wave25(float *restrict old, const float *restrict u, const float *restrict speed, const float *restrict w, int n) {
#pragma acc parallel loop gang vector collapse(3) vector_length(128) async(queue) \
    present(old[0:n * n * n], u[0:n * n * n], speed[0:n * n * n], w[0:5])
  ON_HOST(parallel for)
  for (int i = 4; i < n - 4; i++)
    for (int j = 4; j < n - 4; j++)
      ON_HOST(simd)
      for (int k = 4; k < n - 4; k++) {
        int at = (i * n + j) * n + k;
        float laplacian = w[0] * u[at];
        for (int r = 1; r < 5; r++)
          laplacian += w[r] * (u[at - r * n * n] + u[at + r * n * n] + u[at - r * n] + u[at + r * n] + u[at - r] + u[at + r]);
        old[at] = 2.0f * u[at] - old[at] + speed[at] * laplacian;
      }
}

static Row run_wave25(int n) {
  static const float wave[5] = {-8.541667f, 1.6f, -0.2f, 0.025396826f, -0.0017857143f};
  float *w = ENTER(float, 5, memcpy(malloc(sizeof wave), wave, sizeof wave)), *speed = floats(n * n * n, 2, 0.02f, 0.08f);
  float *u = floats(n * n * n, 1, -0.5f, 1), *next = floats(n * n * n, 1, -0.5f, 1);
  return MEASURE_STEPS(n * n * n, 12, wave25(next, u, speed, w, n));
}

static void life(u8 *restrict b, const u8 *restrict a, int n) {
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(b[0:n * n], a[0:n * n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 1; i < n - 1; i++)
    ON_HOST(simd)
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      int around = a[at - n - 1] + a[at - n] + a[at - n + 1] + a[at - 1] + a[at + 1] + a[at + n - 1] + a[at + n] + a[at + n + 1];
      b[at] = around == 3 || (around == 2 && a[at] == 1);
    }
}

static Row run_life(int n) {
  u8 *u = ENTER(u8, n * n, make_cells(n * n)), *next = ENTER(u8, n * n, make_cells(n * n));
  return MEASURE_STEPS(n * n, 48, life(next, u, n));
}

static void conv7x7(float *restrict b, const float *restrict a, const float *restrict filter, int n) {
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(b[0:n * n], a[0:n * n], filter[0:49]) async(queue)
  ON_HOST(parallel for)
  for (int i = 3; i < n - 3; i++)
    ON_HOST(simd)
    for (int j = 3; j < n - 3; j++) {
      float sum = 0;
      for (int di = 0; di < 7; di++)
        for (int dj = 0; dj < 7; dj++) sum += filter[di * 7 + dj] * a[(i + di - 3) * n + j + dj - 3];
      b[i * n + j] = sum;
    }
}

static Row run_conv7x7(int n) {
  float *filter = weights(49), *u = floats(n * n, 1, 0, 1), *next = floats(n * n, 1, 0, 1);
  return MEASURE_STEPS(n * n, 4, conv7x7(next, u, filter, n));
}
