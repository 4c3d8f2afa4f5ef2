// The softmax of each row.
#pragma once

#include "harness.cuh"

__global__ void plain_softmax(float* y, const float* x, int n) {
    x += thread_index() * n, y += thread_index() * n;
    float largest = -FLT_MAX, sum = 0;
    for (int j = 0; j < n; j++) largest = fmaxf(largest, x[j]);
    for (int j = 0; j < n; j++) sum += y[j] = expf(x[j] - largest);
    for (int j = 0; j < n; j++) y[j] *= 1.0f / sum;
}

// A warp holds a row of N on the chip. The maximum, the exponentials and the scaling are parallel, and one lane adds.
// What counts is how many rows an SM holds during their chains: 6 in shared memory alone, and 12 if the last HELD
// packs of each lane wait in registers and then change places with packs that are already added.
template <int N> __global__ void __launch_bounds__(32, 12) softmax(F4* ONLY y, const F4* ONLY x) {
    constexpr int HELD = 29, SHARED = N / 128 - HELD;
    __shared__ F4 row[SHARED][32];
    const int t = threadIdx.x;
    // The first rows start one after another, or all would load together and then all add together. That saves 13%.
    if (blockIdx.x < 12 * SMS) for (long long until = clock64() + blockIdx.x / SMS * 4500; clock64() < until;) __nanosleep(100);
    x += blockIdx.x * (N / 4) + t, y += blockIdx.x * (N / 4) + t;
    F4 held[HELD];
    UNROLL for (int l = 0; l < SHARED; l++) __pipeline_memcpy_async(&row[l][t], x + 32 * l, 16);
    UNROLL for (int l = 0; l < HELD; l++) held[l] = x[32 * (SHARED + l)];
    __pipeline_commit(), __pipeline_wait_prior(0);
    float largest = -FLT_MAX, sum = 0, scale;
    auto see = [&](F4 p) { UNROLL for (float v : p.v) largest = fmaxf(largest, v); };
    auto exps = [&](F4 p) { UNROLL for (float& v : p.v) v = expf(v - largest); return p; };
    auto scaled = [&](F4 p) { UNROLL for (float& v : p.v) v *= scale; return p; };
    auto add = [&](int packs) { __syncthreads(); if (t == 0) sum = add_in_order<4>(sum, row[0], 32 * packs); __syncthreads(); };
    UNROLL for (int l = 0; l < SHARED + HELD; l++) see(l < SHARED ? row[l][t] : held[l - SHARED]);
    UNROLL for (int d = 16; d; d /= 2) largest = fmaxf(largest, __shfl_xor_sync(ALL, largest, d));
#pragma unroll 2
    for (int l = 0; l < SHARED; l++) row[l][t] = exps(row[l][t]);
    UNROLL for (int l = 0; l < HELD; l++) held[l] = exps(held[l]);
    add(SHARED);
    UNROLL for (int l = 0; l < HELD; l++) { F4 added = row[l][t]; row[l][t] = held[l], held[l] = added; }
    add(HELD);
    scale = __shfl_sync(ALL, 1.0f / sum, 0);
    UNROLL for (int l = 0; l < HELD; l++) y[32 * l] = scaled(held[l]);
    UNROLL for (int l = 0; l < SHARED; l++) y[32 * (l < HELD ? SHARED + l : l)] = scaled(row[l][t]);
}

template <int N> static Row run_softmax() {
    Buffer<float> x(N * N, 1, -4, 8), y(N * N), want(N * N);
    plain_softmax<<<N / 64, 64>>>(want.p, x.p, N);
    return measure(5, [&] { softmax<N><<<N, 32>>>((F4*)y.p, (F4*)x.p); }, [&] { return verified(y, want); });
}
