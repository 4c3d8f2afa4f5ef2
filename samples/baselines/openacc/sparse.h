/* Sparse linear algebra. */
#pragma once

#include "harness.h"

static void spmv(double *restrict y, const int *restrict starts, const int *restrict columns, const double *restrict values,
                 const double *restrict x, int rows, int entries) {
#pragma acc parallel loop gang worker num_workers(4) vector_length(32) async(queue) \
    present(y[0:rows], starts[0:rows + 1], columns[0:entries], values[0:entries], x[0:rows])
  ON_HOST(parallel for schedule(dynamic, 1024))
  for (int row = 0; row < rows; row++) {
    int from = starts[row], to = starts[row + 1];
    double sum = 0;
#pragma acc loop vector reduction(+: sum)
    for (int k = from; k < to; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

static Row run_spmv(int rows, int n, int row_length(int row, int n), int column(int row, int k, int n)) {
  int *starts = calloc(rows + 1, sizeof(int));
  for (int row = 0; row < rows; row++) starts[row + 1] = starts[row] + row_length(row, n);
  int entries = starts[rows], *columns = make_columns(starts, rows, n, column);
  enter(starts, (rows + 1) * sizeof(int)), enter(columns, entries * sizeof(int));
  double *values = doubles(entries, 1, -0.5f, 1), *x = doubles(rows, 2, -0.5f, 1), *y = ZEROS(double, rows);
  return MEASURE(checksum(y, rows), REPEAT(5) spmv(y, starts, columns, values, x, rows, entries));
}

/* The first neighbour and the number of neighbours, along an axis. */
static int first(int row, int axis, int n) { return MAX(coordinate(row, axis, n) - 1, 0); }
static int span(int row, int axis, int n) { return MIN(coordinate(row, axis, n) + 2, n) - first(row, axis, n); }
static int grid_length(int row, int n) { return span(row, 0, n) * span(row, 1, n) * span(row, 2, n); }
static int grid_column(int row, int k, int n) {
  int b = span(row, 1, n), c = span(row, 2, n);
  return ((first(row, 0, n) + k / (b * c)) * n + first(row, 1, n) + k / c % b) * n + first(row, 2, n) + k % c;
}
static Row run_spmv_27pt(int n) { return run_spmv(n * n * n, n, grid_length, grid_column); }

static int uneven_length(int row, int rows) { return 4 * rows / (hash(row, 3) % rows + 64); }
static int uneven_column(int row, int k, int rows) { return (row + 16 * k + hash(row + k, 4) % 16) & (rows - 1); }
static Row run_spmv_uneven(int rows) { return run_spmv(rows, rows, uneven_length, uneven_column); }
