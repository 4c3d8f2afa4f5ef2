// A matrix times a vector, and a vector times a matrix.
#pragma once

#include "harness.cuh"

__global__ void plain_matvec(double* y, const double* a, const double* x, int n, bool transposed) {
    for (int i = thread_index(), k = 0; k < n; k++) y[i] += a[transposed ? k * n + i : i * n + k] * x[k];
}

// A block owns 32 sums. All its threads compute a tile of 128 terms for each, laid out as the matrix is, and load
// the next tile into registers while one lane for each sum adds.
template <bool TRANSPOSED> __global__ void __launch_bounds__(256, 2) matvec(double* ONLY y, const double* ONLY a, const double* ONLY x, int n) {
    constexpr int TERMS = 128, HEIGHT = TRANSPOSED ? TERMS : 32, WIDTH = (TRANSPOSED ? 32 : TERMS) / 2, DOWN = 256 / WIDTH, LOADS = HEIGHT / DOWN;
    __shared__ D2 tile[HEIGHT][WIDTH + !TRANSPOSED];
    const int t = threadIdx.x, r = t / WIDTH, c = t % WIDTH, i0 = blockIdx.x * 32;
    D2 ahead[LOADS], factor[LOADS];
    auto fetch = [&](int k0) {
        UNROLL for (int l = 0; l < LOADS; l++) {
            int row = (TRANSPOSED ? k0 : i0) + r + l * DOWN, column = (TRANSPOSED ? i0 : k0) + 2 * c;
            ahead[l] = load(a + size_t(row) * n + column), factor[l] = TRANSPOSED ? D2{{x[row], x[row]}} : load(x + column);
        }
    };
    double sum = 0;
    fetch(0);
    for (int k0 = 0; k0 < n; k0 += TERMS) {
        UNROLL for (int l = 0; l < LOADS; l++) tile[r + l * DOWN][c] = {{ahead[l].v[0] * factor[l].v[0], ahead[l].v[1] * factor[l].v[1]}};
        __syncthreads();
        fetch(min(k0 + TERMS, n - TERMS));
        if (t < 32 && TRANSPOSED) UNROLL for (int k = 0; k < HEIGHT; k++) sum += tile[k][t / 2].v[t % 2];
        if (t < 32 && !TRANSPOSED) sum = add_in_order<4>(sum, tile[t], WIDTH);
        __syncthreads();
    }
    if (t < 32) y[i0 + t] = sum;
}

template <bool TRANSPOSED> static Row run_matvec(int n) {
    Buffer<double> a(n * n, 1, -0.5f, 1), x(n, 2, -0.5f, 1), y(n), want(n);
    plain_matvec<<<n / 64, 64>>>(want.p, a.p, x.p, n, TRANSPOSED);
    return measure(10, [&] { matvec<TRANSPOSED><<<n / 32, 256>>>(y.p, a.p, x.p, n); }, [&] { return verified(y, want); });
}
