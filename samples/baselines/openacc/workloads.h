/* The list of workloads, with their sizes: full, medium and small. */
#pragma once

#include "dense.h"
#include "particles.h"
#include "sparse.h"
#include "iterative.h"
#include "stencils.h"
#include "statistics.h"
#include "pointwise.h"
#include "tridiagonal.h"

static const struct { const char *name; Row (*run)(int); int sizes[3]; } workloads[] = {
    {"gemm_f32", run_gemm32, {4096, 256, 20}},
    {"gemm_f64", run_gemm64, {2048, 256, 20}},
    {"gemm_ikj", run_gemm_ikj, {1024, 128, 20}},
    {"matvec", run_matvec, {8192, 256, 40}},
    {"matvec_t", run_matvec_t, {8192, 256, 40}},
    {"transpose", run_transpose, {8192, 256, 40}},
    {"nbody", run_nbody, {32768, 2048, 48}},
    {"spmv_27pt", run_spmv_27pt, {128, 12, 5}},
    {"spmv_uneven", run_spmv_uneven, {1 << 20, 1 << 15, 256}},
    {"cg_2048", run_cg, {2048, 128, 32}},
    {"cg_256", run_cg, {256, 64, 12}},
    {"jacobi_1024", run_jacobi, {1024, 64, 12}},
    {"jacobi_4096", run_jacobi, {4096, 128, 36}},
    {"periodic5", run_periodic, {8192, 256, 36}},
    {"flat5", run_flat, {8192, 256, 36}},
    {"stencil27", run_stencil27, {384, 40, 10}},
    {"wave25", run_wave25, {512, 80, 14}},
    {"life", run_life, {8192, 256, 36}},
    {"conv7x7", run_conv7x7, {8192, 256, 24}},
    {"hist_uniform", run_hist_uniform, {1 << 28, 1 << 18, 3000}},
    {"hist_skewed", run_hist_skewed, {1 << 28, 1 << 18, 3000}},
    {"black_scholes", run_black_scholes, {1 << 25, 1 << 14, 1000}},
    {"mandelbrot", run_mandelbrot, {4096, 128, 24}},
    {"kmeans", run_kmeans, {1 << 20, 4096, 64}},
    {"softmax", run_softmax, {8192, 256, 36}},
    {"thomas_axis0", run_thomas_axis0, {4096, 128, 24}},
    {"thomas_axis1", run_thomas_axis1, {4096, 128, 24}},
    {"chain", run_chain, {1 << 26, 1 << 14, 1000}},
    {"lennard_jones", run_lennard_jones, {100, 12, 4}},
};
enum { WORKLOADS = sizeof workloads / sizeof *workloads };

/* Takes in the words that set the sizes and the timing, and moves the others to the front. Returns their number. */
static int read_words(char **words, int count) {
  int filter_count = 0;
  for (int i = 0; i < count; i++) {
    if (!strcmp(words[i], "small")) scale = SMALL;
    else if (!strcmp(words[i], "medium")) scale = MEDIUM;
    else if (!strcmp(words[i], "quick")) is_quick = 1;
#ifdef _OPENACC
    else if (!strcmp(words[i], "sync")) queue = acc_async_sync;
#endif
    else words[filter_count++] = words[i];
  }
  return filter_count;
}

/* Runs a workload and prints its row, if its name contains one of the filters or there are none. */
static void run_if_wanted(int number, char **filters, int filter_count) {
  int wanted = filter_count == 0;
  for (int f = 0; f < filter_count; f++) wanted |= strstr(workloads[number].name, filters[f]) != NULL;
  if (!wanted) return;
  Row row = workloads[number].run(workloads[number].sizes[scale]);
  release_arrays();
  printf("%s %.4f %.10e\n", workloads[number].name, row.ms, row.sum);
  fflush(stdout);
}
