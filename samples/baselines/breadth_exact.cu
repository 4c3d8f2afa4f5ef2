// The rows of breadth.cu that reorder a float sum, rewritten to give the bits of the serial Rust loops,
// and Jacobi with several steps in a pass. Same sizes, data, repetitions and checksums. Tuned for an H100.
// Usage: exact_cuda [FILTER..]. Prints NAME MILLISECONDS CHECKSUM, or NaN if any bit differs from the row's
// `plain_` kernel, which is the Rust loop with a thread for each iteration.
// No schedule knows more of the data than its sizes. Kernels assume that sizes are multiples of their tiles.
// The only FMAs are inside correctly rounded roots and reciprocals, and inside expf.
//   nvcc -std=c++17 -O3 -arch=sm_90 -fmad=false breadth_exact.cu -o exact_cuda
#include "exact/matvec.cuh"
#include "exact/nbody.cuh"
#include "exact/lennard_jones.cuh"
#include "exact/sparse.cuh"
#include "exact/softmax.cuh"
#include "exact/jacobi.cuh"

int main(int argc, char** argv) {
    const struct { const char* name; Row (*run)(); } workloads[] = {
        {"matvec", [] { return run_matvec<false>(8192); }},      {"matvec_t", [] { return run_matvec<true>(8192); }},
        {"nbody", [] { return run_nbody(32768); }},              {"spmv_27pt", [] { return run_spmv(Grid27{}); }},
        {"spmv_uneven", [] { return run_spmv(Uneven{}); }},      {"jacobi_1024", [] { return run_jacobi<5, 4>(1024); }},
        {"jacobi_4096", [] { return run_jacobi<8, 12>(4096); }}, {"softmax", run_softmax<8192>},
        {"lennard_jones", [] { return run_lennard_jones(100); }},
    };
    for (auto [name, run] : workloads) {
        if (argc > 1 && std::none_of(argv + 1, argv + argc, [name = name](char* part) { return strstr(name, part); })) continue;
        try {
            Row row = run();
            printf("%s %.4f %.10e\n", name, row.ms, row.sum);
        } catch (const std::exception& error) {
            fprintf(stderr, "%s failed: %s\n", name, error.what()), printf("%s NaN NaN\n", name);
        }
    }
    return 0;
}
