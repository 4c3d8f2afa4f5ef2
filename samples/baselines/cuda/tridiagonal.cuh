// Many tridiagonal systems, by the Thomas algorithm.
#pragma once

#include "harness.cuh"

// A block takes 32 systems. All its threads move 32 x 32 tiles in rows, through shared memory and one
// tile ahead, and its first warp runs the recurrences.
template <int AXIS>
__global__ void __launch_bounds__(256) thomas(double* __restrict__ x, double* __restrict__ scratch, const double* __restrict__ a, const double* __restrict__ b,
                                              const double* __restrict__ c, const double* __restrict__ d, int n) {
    __shared__ double tile[4][32][33];
    const int t = threadIdx.x, tx = t % 32, ty = t / 32, stride = AXIS == 0 ? n : 1;
    const int base = (AXIS == 0 ? blockIdx.x * 32 : blockIdx.x * 32 * n) + ty * n + tx;
    auto at = [&](int s0, int l) { return base + s0 * stride + 8 * l * n; };
    auto cell = [&](int which, int s) -> double& { return AXIS == 0 ? tile[which][s][t] : tile[which][t][s]; };
    double ahead[4][4], cp = 0, xp = 0;
    UNROLL for (int l = 0; l < 4; l++) ahead[0][l] = a[at(0, l)], ahead[1][l] = b[at(0, l)], ahead[2][l] = c[at(0, l)], ahead[3][l] = d[at(0, l)];
    for (int s0 = 0; s0 < n; s0 += 32) {
        UNROLL for (int e = 0; e < 16; e++) tile[e / 4][ty + 8 * (e % 4)][tx] = ahead[e / 4][e % 4];
        __syncthreads();
        if (s0 + 32 < n) {
            UNROLL for (int l = 0; l < 4; l++) {
                int e = at(s0 + 32, l);
                ahead[0][l] = a[e], ahead[1][l] = b[e], ahead[2][l] = c[e], ahead[3][l] = d[e];
            }
        }
        if (t < 32) {
            UNROLL for (int s = 0; s < 32; s++) {
                double lower = cell(0, s), upper = cell(2, s), right = cell(3, s), w = 1.0 / (cell(1, s) - lower * cp);
                cell(2, s) = cp = upper * w;
                cell(3, s) = xp = (right - lower * xp) * w;
            }
        }
        __syncthreads();
        UNROLL for (int l = 0; l < 4; l++) scratch[at(s0, l)] = tile[2][ty + 8 * l][tx], x[at(s0, l)] = tile[3][ty + 8 * l][tx];
    }
    xp = 0;
    UNROLL for (int l = 0; l < 4; l++) ahead[2][l] = scratch[at(n - 32, l)], ahead[3][l] = x[at(n - 32, l)];
    for (int s0 = n - 32; s0 >= 0; s0 -= 32) {
        UNROLL for (int e = 8; e < 16; e++) tile[e / 4][ty + 8 * (e % 4)][tx] = ahead[e / 4][e % 4];
        __syncthreads();
        if (s0 > 0) {
            UNROLL for (int l = 0; l < 4; l++) ahead[2][l] = scratch[at(s0 - 32, l)], ahead[3][l] = x[at(s0 - 32, l)];
        }
        if (t < 32) {
            UNROLL for (int s = 31; s >= 0; s--) cell(3, s) = xp = cell(3, s) - cell(2, s) * xp;
        }
        __syncthreads();
        UNROLL for (int l = 0; l < 4; l++) x[at(s0, l)] = tile[3][ty + 8 * l][tx];
    }
}

template <int AXIS> static Row run_thomas() {
    int n = pick(4096, 128);
    Buffer<double> a(n * n, 1, -1, 0.5f), b(n * n, 2, 2.5f, 1), c(n * n, 3, -1, 0.5f), d(n * n, 4, -0.5f, 1), x(n * n), scratch(n * n);
    return measure_repeated(x, 2, [&] { thomas<AXIS><<<n / 32, 256>>>(x.p, scratch.p, a.p, b.p, c.p, d.p, n); });
}
