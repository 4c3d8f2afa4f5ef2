/* A histogram, k-means and softmax. */
#pragma once

#include "harness.h"

static void histogram(u32 *restrict counts, const u8 *restrict bytes, int n) {
#pragma acc parallel loop gang vector num_gangs(2) vector_length(128) present(counts[0:256]) async(queue)
  for (int i = 0; i < 256; i++) counts[i] = 0;
#pragma acc parallel loop gang vector vector_length(128) present(counts[0:256], bytes[0:n]) async(queue)
  ON_HOST(parallel for reduction(+: counts[0:256]))
  for (int i = 0; i < n; i++) {
#pragma acc atomic update
    counts[bytes[i]] += 1;
  }
}

static Row run_histogram(int n, int skewed) {
  u8 *bytes = ENTER(u8, n, make_bytes(n, skewed));
  u32 *counts = ZEROS(u32, 256);
  return MEASURE(checksum(counts, 256), histogram(counts, bytes, n));
}
static Row run_hist_uniform(int n) { return run_histogram(n, 0); }
static Row run_hist_skewed(int n) { return run_histogram(n, 1); }

static void kmeans(u32 *restrict labels, const float *restrict points, const float *restrict centres, int n, int k, int dimensions) {
#pragma acc parallel loop gang vector vector_length(128) async(queue) \
    present(labels[0:n], points[0:n * dimensions], centres[0:k * dimensions])
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
    float best = FLT_MAX;
    int nearest = 0;
    for (int c = 0; c < k; c++) {
      float distance = 0;
      for (int d = 0; d < dimensions; d++) {
        float difference = points[i * dimensions + d] - centres[c * dimensions + d];
        distance += difference * difference;
      }
      if (distance < best) best = distance, nearest = c;
    }
    labels[i] = nearest;
  }
}

static Row run_kmeans(int n) {
  float *points = floats(16 * n, 1, 0, 1), *centres = floats(16 * 32, 2, 0, 1);
  u32 *labels = ZEROS(u32, n);
  return MEASURE(checksum(labels, n), REPEAT(20) kmeans(labels, points, centres, n, 32, 16));
}

static void softmax(float *restrict y, const float *restrict x, int n) {
#pragma acc parallel loop gang worker num_workers(4) vector_length(32) present(y[0:n * n], x[0:n * n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
    float largest = -FLT_MAX, sum = 0;
#pragma acc loop vector reduction(max: largest)
    for (int j = 0; j < n; j++) largest = MAX(largest, x[i * n + j]);
#pragma acc loop vector reduction(+: sum)
    for (int j = 0; j < n; j++) {
      float e = expf(x[i * n + j] - largest);
      y[i * n + j] = e;
      sum += e;
    }
    float factor = 1.0f / sum;
#pragma acc loop vector
    for (int j = 0; j < n; j++) y[i * n + j] *= factor;
  }
}

static Row run_softmax(int n) {
  float *x = floats(n * n, 1, -4, 8), *y = ZEROS(float, n * n);
  return MEASURE(checksum(y, n * n), REPEAT(5) softmax(y, x, n));
}
