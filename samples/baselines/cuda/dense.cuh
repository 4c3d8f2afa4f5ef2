// Dense linear algebra.
#pragma once

#include "harness.cuh"

// 16 x 16 threads with R x R results each; two shared buffers, and the next tile waits in registers.
template <class T, int R, int BLOCKS, bool UPDATE>
__global__ void __launch_bounds__(256, BLOCKS) gemm(T* __restrict__ c, const T* __restrict__ a, const T* __restrict__ b, int n, T alpha, T beta) {
    constexpr int W = 16 / sizeof(T), TILE = 16 * R, K = 8, LOADS = TILE * K / W / 256;
    __shared__ Pack<T> as[2][K][TILE / W + 1], bs[2][K][TILE / W];
    const int t = threadIdx.x, tx = t % 16, ty = t / 16, i0 = blockIdx.y * TILE, j0 = blockIdx.x * TILE;
    T acc[R][R];
    UNROLL for (int r = 0; r < R; r++)
        UNROLL for (int s = 0; s < R; s++)
            acc[r][s] = UPDATE ? beta * c[(i0 + (r / W * 16 + ty) * W + r % W) * n + j0 + (s / W * 16 + tx) * W + s % W] : T(0);
    Pack<T> na[LOADS], nb[LOADS];
    UNROLL for (int l = 0; l < LOADS; l++) {
        int e = t + 256 * l;
        na[l] = load(a + (i0 + e / (K / W)) * n + e % (K / W) * W);
        nb[l] = load(b + e / (TILE / W) * n + j0 + e % (TILE / W) * W);
    }
    for (int k0 = 0, side = 0; k0 < n; k0 += K, side ^= 1) {
        UNROLL for (int l = 0; l < LOADS; l++) {
            int e = t + 256 * l, row = e / (K / W);
            UNROLL for (int w = 0; w < W; w++) as[side][e % (K / W) * W + w][row / W].v[row % W] = UPDATE ? alpha * na[l].v[w] : na[l].v[w];
            bs[side][e / (TILE / W)][e % (TILE / W)] = nb[l];
        }
        __syncthreads();
        if (k0 + K < n) {
            UNROLL for (int l = 0; l < LOADS; l++) {
                int e = t + 256 * l;
                na[l] = load(a + (i0 + e / (K / W)) * n + k0 + K + e % (K / W) * W);
                nb[l] = load(b + (k0 + K + e / (TILE / W)) * n + j0 + e % (TILE / W) * W);
            }
        }
        UNROLL for (int k = 0; k < K; k++) {
            Pack<T> ra[R / W], rb[R / W];
            UNROLL for (int g = 0; g < R / W; g++) { ra[g] = as[side][k][g * 16 + ty]; rb[g] = bs[side][k][g * 16 + tx]; }
            UNROLL for (int r = 0; r < R; r++)
                UNROLL for (int s = 0; s < R; s++) acc[r][s] += ra[r / W].v[r % W] * rb[s / W].v[s % W];
        }
    }
    UNROLL for (int r = 0; r < R; r++)
        UNROLL for (int g = 0; g < R / W; g++) {
            Pack<T> out;
            UNROLL for (int w = 0; w < W; w++) out.v[w] = acc[r][g * W + w];
            store(c + (i0 + (r / W * 16 + ty) * W + r % W) * n + j0 + (g * 16 + tx) * W, out);
        }
}

template <class T, int R, int BLOCKS, bool UPDATE> static Row run_gemm(int n) {
    Buffer<T> a(n * n, 1, -0.5f, 1), b(n * n, 2, -0.5f, 1), c(n * n, 3, -0.5f, 1);
    dim3 grid(n / (16 * R), n / (16 * R));
    return measure_repeated(c, 1, [&] { gemm<T, R, BLOCKS, UPDATE><<<grid, 256>>>(c.p, a.p, b.p, n, T(1.5), T(0.5)); });
}

// A warp for each row.
__global__ void matvec(double* __restrict__ y, const double* __restrict__ a, const double* __restrict__ x, int n) {
    int i = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    double sum = 0;
#pragma unroll 4
    for (int j = 2 * lane; j < n; j += 64) {
        D2 p = load(a + size_t(i) * n + j), q = load(x + j);
        sum += p.v[0] * q.v[0] + p.v[1] * q.v[1];
    }
    sum = lane_sum<32>(sum);
    if (lane == 0) y[i] = sum;
}

// A thread for two columns of 128 rows.
__global__ void matvec_t(double* __restrict__ y, const double* __restrict__ a, const double* __restrict__ x, int n) {
    int j = 2 * (blockIdx.x * 128 + threadIdx.x), i0 = blockIdx.y * 128;
    double s0 = 0, s1 = 0;
#pragma unroll 8
    for (int r = 0; r < 128; r++) {
        D2 p = load(a + size_t(i0 + r) * n + j);
        s0 += p.v[0] * x[i0 + r];
        s1 += p.v[1] * x[i0 + r];
    }
    atomicAdd(y + j, s0);
    atomicAdd(y + j + 1, s1);
}

static Row run_matvec(bool transposed) {
    int n = pick(8192, 256);
    Buffer<double> a(n * n, 1, -0.5f, 1), x(n, 2, -0.5f, 1), y(n);
    dim3 grid(n / 256, n / 128);
    return measure_repeated(y, 10, [&] {
        if (transposed) {
            CHECK(cudaMemsetAsync(y.p, 0, n * sizeof(double)));
            matvec_t<<<grid, 128>>>(y.p, a.p, x.p, n);
        } else {
            matvec<<<n / 8, 256>>>(y.p, a.p, x.p, n);
        }
    });
}

__global__ void transpose(float* __restrict__ b, const float* __restrict__ a, int n) {
    __shared__ float tile[64][65];
    int x = threadIdx.x % 64, y = threadIdx.x / 64, i0 = blockIdx.y * 64, j0 = blockIdx.x * 64;
    UNROLL for (int r = 0; r < 64; r += 4) tile[y + r][x] = a[(i0 + y + r) * n + j0 + x];
    __syncthreads();
    UNROLL for (int r = 0; r < 64; r += 4) b[(j0 + y + r) * n + i0 + x] = tile[x][y + r];
}

static Row run_transpose() {
    int n = pick(8192, 256);
    Buffer<float> a(n * n, 1, 0, 1), b(n * n);
    dim3 grid(n / 64, n / 64);
    return measure_repeated(b, 10, [&] { transpose<<<grid, 256>>>(b.p, a.p, n); });
}
