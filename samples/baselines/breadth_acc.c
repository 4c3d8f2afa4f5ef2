/* The workloads of the `breadth` program in C with OpenACC directives: same names, sizes, data and checksums.
 *
 * OpenMP only prepares the data and adds up the checksums. GCC 12 cannot offload a file that has
 * both kinds of directive, so this one is compiled twice:
 *
 *   gcc-12 -O3 -fopenmp -foffload=disable -ffp-contract=off -c breadth_acc.c -o data.o
 *   gcc-12 -O3 -fopenacc -foffload=nvptx-none -foffload-options=nvptx-none=-misa=sm_80 \
 *       -foffload-options=-lm -no-pie -ffp-contract=off -fno-math-errno breadth_acc.c data.o -o breadth_acc -lm
 *   (Debian: gcc-12-offload-nvptx; ship libgomp.so.1 and libgomp-plugin-nvptx.so.1 with it)
 *
 * Usage: breadth_acc [small|medium] [sync] [FILTER..]. Prints NAME MILLISECONDS CHECKSUM for each
 * workload: the median of five warm calls, or the better of two if a call takes over 0.5 s.
 * `small` and `medium` make one call. `sync` turns the async clauses off.
 */
#ifdef _OPENMP

#include "openacc/data.h"

#else

#include "openacc/dense.h"
#include "openacc/particles.h"
#include "openacc/sparse.h"
#include "openacc/iterative.h"
#include "openacc/stencils.h"
#include "openacc/statistics.h"
#include "openacc/pointwise.h"
#include "openacc/tridiagonal.h"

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
enum { WORKLOADS = sizeof workloads / sizeof *workloads, SECONDS_EACH = 45 };

/* Runs the wanted workloads from `*current` on, and keeps `*current` up to date. */
static void run_from(volatile int *current, char **filters, int filter_count) {
  if (acc_get_device_type() != acc_device_nvidia) {
    fprintf(stderr, "WARNING: not on an NVIDIA device: these are timings of one host core\n");
  } else {
    acc_init(acc_device_nvidia);
    fprintf(stderr, "note: on %s, %s\n", acc_get_property_string(0, acc_device_nvidia, acc_property_name),
            queue == acc_async_sync ? "sync" : "async");
  }
  for (; *current < WORKLOADS; ++*current) {
    int wanted = filter_count == 0;
    for (int f = 0; f < filter_count; f++) wanted |= strstr(workloads[*current].name, filters[f]) != NULL;
    if (!wanted) continue;
    alarm(SECONDS_EACH);
    Row row = workloads[*current].run(workloads[*current].sizes[scale]);
    release_arrays();
    printf("%s %.4f %.10e\n", workloads[*current].name, row.ms, row.sum);
    fflush(stdout);
  }
}

/* libgomp ends the process at any device error, so the work is done in a child. After the first
 * failure the rest runs without async; a workload that still fails is skipped, up to three of them. */
int main(int argc, char **argv) {
  int filter_count = 0, failures = 0;
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "small")) scale = SMALL;
    else if (!strcmp(argv[i], "medium")) scale = MEDIUM;
    else if (!strcmp(argv[i], "sync")) queue = acc_async_sync;
    else argv[1 + filter_count++] = argv[i];
  }
  volatile int *current = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  double began = now_ms();
  while (*current < WORKLOADS && failures <= 3) {
    pid_t child = fork();
    if (child < 0) return perror("fork"), 1;
    if (child == 0) run_from(current, argv + 1, filter_count), _exit(0);
    int status;
    waitpid(child, &status, 0);
    if (*current == WORKLOADS) break;
    fprintf(stderr, "WARNING: %s failed (wait status %d)\n", workloads[*current].name, status);
    if (queue == acc_async_sync) printf("%s NaN NaN\n", workloads[(*current)++].name), fflush(stdout), failures++;
    queue = acc_async_sync;
  }
  fprintf(stderr, "note: %.1f s in all\n", (now_ms() - began) / 1e3);
  return failures > 0;
}

#endif
