// The workloads of the `breadth` program in hand-written CUDA: same names, sizes, data and checksums.
//   nvcc -std=c++17 -O3 -arch=sm_90 -fmad=false breadth.cu -o breadth_cuda
// Usage: breadth_cuda [medium] [FILTER..]. Prints NAME MILLISECONDS CHECKSUM for each workload.
// Rows with no twin there: copy (its last column is GB/s), nbody_rsqrt and chain_unfused.
// Kernels assume that sizes are multiples of their tiles, as all sizes here are.
#include "cuda/dense.cuh"
#include "cuda/particles.cuh"
#include "cuda/sparse.cuh"
#include "cuda/iterative.cuh"
#include "cuda/stencils.cuh"
#include "cuda/statistics.cuh"
#include "cuda/pointwise.cuh"
#include "cuda/tridiagonal.cuh"

struct Workload { const char* name; Row (*run)(); };

static std::vector<Workload> workloads() {
    return {
        {"copy", run_copy},
        {"gemm_f32", [] { return run_gemm<float, 8, 2, false>(pick(4096, 256)); }},
        {"gemm_f64", [] { return run_gemm<double, 8, 1, false>(pick(2048, 256)); }},
        {"gemm_ikj", [] { return run_gemm<double, 4, 2, true>(pick(1024, 128)); }},
        {"matvec", [] { return run_matvec(false); }},
        {"matvec_t", [] { return run_matvec(true); }},
        {"transpose", run_transpose},
        {"nbody", [] { return run_nbody<false>(); }},
        {"nbody_rsqrt", [] { return run_nbody<true>(); }},
        {"spmv_27pt", [] { u32 n = pick(128, 12); return run_spmv(n * n * n, Grid27{n}, false); }},
        {"spmv_uneven", [] { u32 rows = pick(1 << 20, 1 << 15); return run_spmv(rows, Uneven{rows}, true); }},
        {"cg_2048", [] { return run_cg<4>(pick(11, 7)); }},
        {"cg_256", [] { return run_cg<1>(pick(8, 6)); }},
        {"jacobi_1024", [] { return run_jacobi(pick(10, 6)); }},
        {"jacobi_4096", [] { return run_jacobi(pick(12, 7)); }},
        {"periodic5", [] { return run_five_point<true>(); }},
        {"flat5", [] { return run_five_point<false>(); }},
        {"stencil27", run_stencil27},
        {"wave25", run_wave25},
        {"life", run_life},
        {"conv7x7", run_conv7x7},
        {"hist_uniform", [] { return run_histogram(0); }},
        {"hist_skewed", [] { return run_histogram(1); }},
        {"black_scholes", run_black_scholes},
        {"mandelbrot", run_mandelbrot},
        {"kmeans", run_kmeans},
        {"softmax", run_softmax},
        {"thomas_axis0", [] { return run_thomas<0>(); }},
        {"thomas_axis1", [] { return run_thomas<1>(); }},
        {"chain", [] { return run_chain(true); }},
        {"chain_unfused", [] { return run_chain(false); }},
        {"lennard_jones", run_lennard_jones},
    };
}

int main(int argc, char** argv) {
    std::vector<const char*> filters;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "medium")) medium = true; else filters.push_back(argv[i]);
    }
    for (const Workload& workload : workloads()) {
        bool wanted = filters.empty();
        for (const char* part : filters) wanted = wanted || strstr(workload.name, part);
        if (!wanted) continue;
        try {
            Row row = workload.run();
            printf(strcmp(workload.name, "copy") ? "%s %.4f %.10e\n" : "%s %.4f %.1f\n", workload.name, row.ms, row.sum);
        } catch (const std::exception& error) {
            // A fault in a kernel spoils the context for good: rerun the later rows by name.
            fprintf(stderr, "%s failed: %s\n", workload.name, error.what());
            printf("%s NaN NaN\n", workload.name);
            cudaGetLastError();
        }
        fflush(stdout);
    }
}
