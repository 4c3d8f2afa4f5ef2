/* Conjugate gradients and Jacobi, which need a reduction in every step. */
#pragma once

#include "harness.h"

/* GCC ends each gang of a reduction with a compare-and-swap loop on one address, so these loops
 * ask for few, large gangs: at most two for each of an H100's multiprocessors. */
static int reduction_gangs(int cells) { return MIN(cells / 4096 + 1, 264); }
#define FEW_GANGS gang worker vector collapse(2) num_gangs(gangs) num_workers(32) vector_length(32)

static void cg(double *restrict x, double *restrict r, double *restrict p, double *restrict q, const double *restrict b,
               int n, int iterations) {
  int cells = n * n, gangs = reduction_gangs(cells);
  double rr = 0;
#pragma acc parallel loop FEW_GANGS reduction(+: rr) present(x[0:cells], r[0:cells], p[0:cells], b[0:cells])
  ON_HOST(parallel for reduction(+: rr))
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      double value = b[at];
      x[at] = 0, r[at] = value, p[at] = value;
      rr += value * value;
    }
  for (int iteration = 0; iteration < iterations; iteration++) {
    double pq = 0, next = 0;
#pragma acc parallel loop FEW_GANGS reduction(+: pq) present(p[0:cells], q[0:cells])
  ON_HOST(parallel for reduction(+: pq))
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        int at = i * n + j;
        double value = 4.0 * p[at] - p[at - n] - p[at + n] - p[at - 1] - p[at + 1];
        pq += p[at] * value;
        q[at] = value;
      }
    double alpha = rr / pq;
#pragma acc parallel loop FEW_GANGS reduction(+: next) present(x[0:cells], r[0:cells], p[0:cells], q[0:cells])
  ON_HOST(parallel for reduction(+: next))
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        int at = i * n + j;
        double value = r[at] - alpha * q[at];
        x[at] += alpha * p[at];
        r[at] = value;
        next += value * value;
      }
    double beta = next / rr;
    rr = next;
#pragma acc parallel loop gang vector collapse(2) vector_length(128) present(r[0:cells], p[0:cells])
  ON_HOST(parallel for)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) p[i * n + j] = r[i * n + j] + beta * p[i * n + j];
  }
}

static Row run_cg(int n) {
  double *b = doubles(n * n, 1, -0.5f, 1), *x = ZEROS(double, n * n), *r = ZEROS(double, n * n);
  double *p = ZEROS(double, n * n), *q = ZEROS(double, n * n);
  return MEASURE(checksum(x, n * n), cg(x, r, p, q, b, n, times(100)));
}

/* One sweep. Returns the largest change. */
static double jacobi(double *restrict next, const double *restrict u, int n) {
  int gangs = reduction_gangs(n * n);
  double change = 0;
#pragma acc parallel loop FEW_GANGS reduction(max: change) present(next[0:n * n], u[0:n * n])
  ON_HOST(parallel for reduction(max: change))
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      double value = 0.25 * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1]), difference = fabs(value - u[at]);
      next[at] = value;
      change = MAX(change, difference);
    }
  return change;
}

static Row run_jacobi(int n) {
  double *u = doubles(n * n, 1, 0, 1), *next = doubles(n * n, 1, 0, 1);
  int converged = 0;
  Row result = MEASURE_STEPS(n * n, 200, if ((converged |= jacobi(next, u, n) < 1e-14)) break);
  if (converged) fprintf(stderr, "WARNING: the next row converged early\n");
  return result;
}
