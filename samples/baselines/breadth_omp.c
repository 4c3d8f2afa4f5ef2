/* The workloads of the `breadth` program in C with OpenMP: same names, sizes, data and checksums.
 *
 * They are the loops of breadth_acc.c, with `parallel for` on the outermost. Uneven ones have a dynamic
 * schedule, stencils have `simd` on the innermost, and the histogram is a reduction.
 *
 *   gcc -O3 -march=native -ffp-contract=off -fno-math-errno -fopenmp breadth_omp.c -o breadth_omp -lm
 *
 * Usage: breadth_omp [small|medium|quick] [FILTER..]. It times and prints as breadth_acc does.
 */
#include "openacc/data.h"
#include "openacc/workloads.h"

int main(int argc, char **argv) {
  int filter_count = read_words(argv + 1, argc - 1);
  for (int number = 0; number < WORKLOADS; number++) run_if_wanted(number, argv + 1, filter_count);
}
