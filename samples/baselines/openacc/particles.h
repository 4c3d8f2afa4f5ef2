/* Forces between particles. */
#pragma once

#include "harness.h"

static void nbody(float *restrict acceleration, const float *restrict bodies, int n) {
#pragma acc parallel loop gang worker num_workers(4) vector_length(32) present(acceleration[0:3 * n], bodies[0:4 * n])
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
    float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2], ax = 0, ay = 0, az = 0;
#pragma acc loop vector reduction(+: ax, ay, az)
    for (int j = 0; j < n; j++) {
      float dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
      float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 1e-4f);
      float s = bodies[4 * j + 3] * inverse * inverse * inverse;
      ax += dx * s, ay += dy * s, az += dz * s;
    }
    acceleration[3 * i] = ax, acceleration[3 * i + 1] = ay, acceleration[3 * i + 2] = az;
  }
}

static Row run_nbody(int n) {
  float *bodies = floats(4 * n, 1, 0, 1), *acceleration = ZEROS(float, 3 * n);
  return MEASURE(checksum(acceleration, 3 * n), nbody(acceleration, bodies, n));
}

static void lennard_jones(float *restrict force, const float *restrict position, const u32 *restrict neighbours,
                          const u32 *restrict counts, int n, float cutoff2) {
#pragma acc parallel loop gang worker num_workers(4) vector_length(32) async(queue) \
    present(force[0:3 * n], position[0:3 * n], neighbours[0:80 * n], counts[0:n])
  ON_HOST(parallel for)
  for (int i = 0; i < n; i++) {
    float x = position[3 * i], y = position[3 * i + 1], z = position[3 * i + 2], fx = 0, fy = 0, fz = 0;
    int count = counts[i];
#pragma acc loop vector reduction(+: fx, fy, fz)
    for (int k = 0; k < count; k++) {
      int j = neighbours[80 * i + k];
      float dx = x - position[3 * j], dy = y - position[3 * j + 1], dz = z - position[3 * j + 2];
      float r2 = dx * dx + dy * dy + dz * dz;
      if (r2 < cutoff2) {
        float s2 = 1.0f / r2, s6 = s2 * s2 * s2, f = 48.0f * s6 * (s6 - 0.5f) * s2;
        fx += dx * f, fy += dy * f, fz += dz * f;
      }
    }
    force[3 * i] = fx, force[3 * i + 1] = fy, force[3 * i + 2] = fz;
  }
}

static Row run_lennard_jones(int side) {
  int n = side * side * side;
  u32 *list = calloc(80 * n, sizeof(u32)), *counts = calloc(n, sizeof(u32));
  make_neighbours(list, counts, side);
  enter(list, 80 * n * sizeof(u32)), enter(counts, n * sizeof(u32));
  float *position = ENTER(float, 3 * n, make_lattice(side)), *force = ZEROS(float, 3 * n);
  return MEASURE(checksum(force, 3 * n), REPEAT(10) lennard_jones(force, position, list, counts, n, 6.25f));
}
