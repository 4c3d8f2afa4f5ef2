/* Black-Scholes, Mandelbrot, and a chain of short loops. */
#pragma once

#include "harness.h"

#pragma acc routine seq
static inline float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212560f + k * 1.3302744f))));
  float tail = 0.3989423f * expf(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

static void black_scholes(float *restrict call, float *restrict put, const float *restrict spot, const float *restrict strike,
                          const float *restrict years, int n, float rate, float sigma) {
#pragma acc parallel loop gang vector vector_length(128) present(call[0:n], put[0:n], spot[0:n], strike[0:n], years[0:n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
    float s = spot[i], x = strike[i], t = years[i], spread = sigma * sqrtf(t);
    float d1 = (logf(s / x) + (rate + 0.5f * sigma * sigma) * t) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread), discounted = x * expf(-rate * t);
    call[i] = s * n1 - discounted * n2;
    put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
  }
}

static Row run_black_scholes(int n) {
  float *spot = floats(n, 1, 5, 25), *strike = floats(n, 2, 1, 99), *years = floats(n, 3, 0.25f, 9.75f);
  float *call = ZEROS(float, n), *put = ZEROS(float, n);
  return MEASURE(checksum(call, n) + checksum(put, n), REPEAT(8) black_scholes(call, put, spot, strike, years, n, 0.02f, 0.3f));
}

static void mandelbrot(u32 *restrict image, int n, u32 limit) {
  double step = 2.5 / n;
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(image[0:n * n])
  ON_HOST(parallel for schedule(dynamic))
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double cx = -2.0 + j * step, cy = -1.25 + i * step, x = 0, y = 0;
      u32 count = 0;
      while (count < limit && x * x + y * y <= 4.0) {
        double next = x * x - y * y + cx;
        y = 2.0 * x * y + cy, x = next, count++;
      }
      image[i * n + j] = count;
    }
}

static Row run_mandelbrot(int n) {
  u32 *image = ZEROS(u32, n * n);
  return MEASURE(checksum(image, n * n), mandelbrot(image, n, size(1000, 100, 50)));
}

static void chain(float *restrict z, float *restrict t, float *restrict u, const float *restrict x, const float *restrict y, int n) {
#pragma acc parallel loop gang vector vector_length(128) present(t[0:n], x[0:n], y[0:n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) t[i] = 1.5f * x[i] + y[i];
#pragma acc parallel loop gang vector vector_length(128) present(u[0:n], t[0:n], x[0:n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) u[i] = t[i] * x[i];
#pragma acc parallel loop gang vector vector_length(128) present(t[0:n], u[0:n], y[0:n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) t[i] = u[i] - 0.25f * y[i];
#pragma acc parallel loop gang vector vector_length(128) present(z[0:n], t[0:n], u[0:n]) async(queue)
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) z[i] = MAX(t[i], 0.0f) + u[i];
}

static Row run_chain(int n) {
  float *x = floats(n, 1, -0.5f, 1), *y = floats(n, 2, -0.5f, 1), *z = ZEROS(float, n), *t = ZEROS(float, n), *u = ZEROS(float, n);
  return MEASURE(checksum(z, n), REPEAT(4) chain(z, t, u, x, y, n));
}
