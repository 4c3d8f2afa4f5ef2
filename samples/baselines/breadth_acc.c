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
 * Usage: breadth_acc [small|medium|quick] [sync] [FILTER..]. Prints NAME MILLISECONDS CHECKSUM for each
 * workload: the median of five warm calls, or the better of two if a call takes over 0.5 s.
 * `small` and `medium` make one call. `sync` turns the async clauses off.
 */
#ifdef _OPENMP

#include "openacc/data.h"

#else

#include "openacc/workloads.h"

enum { SECONDS_EACH = 45 };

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
    alarm(SECONDS_EACH);
    run_if_wanted(*current, filters, filter_count);
  }
}

/* libgomp ends the process at any device error, so the work is done in a child. After the first
 * failure the rest runs without async; a workload that still fails is skipped, up to three of them. */
int main(int argc, char **argv) {
  int filter_count = read_words(argv + 1, argc - 1), failures = 0;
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
