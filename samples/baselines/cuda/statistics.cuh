// A histogram, k-means and softmax.
#pragma once

#include "harness.cuh"

// Each lane has its own copy of the bins, in its own bank.
__global__ void __launch_bounds__(512) histogram(u32* counts, const u32* __restrict__ words, int packs) {
    __shared__ u32 bins[256][32];
    int t = threadIdx.x, lane = t % 32;
    for (int e = t; e < 256 * 32; e += 512) bins[e / 32][e % 32] = 0;
    __syncthreads();
#pragma unroll 2
    for (int e = blockIdx.x * 512 + t; e < packs; e += gridDim.x * 512) {
        Pack<u32> p = load(words + 4 * e);
        UNROLL for (int s = 0; s < 16; s++) atomicAdd(&bins[p.v[s / 4] >> (8 * (s % 4)) & 255][lane], 1u);
    }
    __syncthreads();
    if (t < 256) {
        u32 sum = 0;
        for (int l = 0; l < 32; l++) sum += bins[t][(l + lane) % 32];
        atomicAdd(counts + t, sum);
    }
}

static Row run_histogram(int kind) {
    int n = pick(1 << 28, 1 << 18), processors = 1;
    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    Buffer<u8> bytes(n);
    Buffer<u32> counts(256);
    fill_bytes<<<pick(2048, 4), 256>>>(bytes.p, bytes.n, kind);
    return measure_repeated(counts, 1, [&] {
        CHECK(cudaMemsetAsync(counts.p, 0, 256 * sizeof(u32)));
        histogram<<<4 * processors, 512>>>(counts.p, reinterpret_cast<const u32*>(bytes.p), n / 16);
    });
}

// Two points in each thread's registers, and the centres in shared memory.
__global__ void __launch_bounds__(128) kmeans(u32* __restrict__ labels, const float* __restrict__ points, const float* __restrict__ centres) {
    __shared__ F4 shared[32 * 4];
    shared[threadIdx.x] = load(centres + 4 * threadIdx.x);
    int i = blockIdx.x * 256 + threadIdx.x;
    F4 p[2][4];
    UNROLL for (int o = 0; o < 2; o++)
        UNROLL for (int g = 0; g < 4; g++) p[o][g] = load(points + 16 * (i + 128 * o) + 4 * g);
    __syncthreads();
    float best[2] = {FLT_MAX, FLT_MAX};
    u32 nearest[2] = {0, 0};
#pragma unroll 4
    for (int c = 0; c < 32; c++) {
        float distance[2] = {0, 0};
        UNROLL for (int g = 0; g < 4; g++) {
            F4 q = shared[4 * c + g];
            UNROLL for (int o = 0; o < 2; o++)
                UNROLL for (int w = 0; w < 4; w++) distance[o] += (p[o][g].v[w] - q.v[w]) * (p[o][g].v[w] - q.v[w]);
        }
        UNROLL for (int o = 0; o < 2; o++) if (distance[o] < best[o]) best[o] = distance[o], nearest[o] = c;
    }
    labels[i] = nearest[0], labels[i + 128] = nearest[1];
}

static Row run_kmeans() {
    int n = pick(1 << 20, 4096);
    Buffer<float> points(16 * n, 1, 0, 1), centres(16 * 32, 2, 0, 1);
    Buffer<u32> labels(n);
    return measure_repeated(labels, 20, [&] { kmeans<<<n / 256, 128>>>(labels.p, points.p, centres.p); });
}

// A block for each row of up to 8192 numbers, which it holds in registers.
__global__ void __launch_bounds__(256) softmax(float* __restrict__ y, const float* __restrict__ x, int n) {
    F4 row[8];
    float largest = -FLT_MAX, sum = 0;
    UNROLL for (int l = 0; l < 8; l++) {
        int j = 4 * (threadIdx.x + 256 * l);
        row[l] = j < n ? load(x + blockIdx.x * n + j) : F4{{-1e30f, -1e30f, -1e30f, -1e30f}};
    }
    UNROLL for (int e = 0; e < 32; e++) largest = fmaxf(largest, row[e / 4].v[e % 4]);
    largest = block_fold<256, true>(largest);
    UNROLL for (int e = 0; e < 32; e++) sum += row[e / 4].v[e % 4] = expf(row[e / 4].v[e % 4] - largest);
    float scale = 1.0f / block_fold<256, false>(sum);
    UNROLL for (int l = 0; l < 8; l++) {
        int j = 4 * (threadIdx.x + 256 * l);
        UNROLL for (int w = 0; w < 4; w++) row[l].v[w] *= scale;
        if (j < n) store(y + blockIdx.x * n + j, row[l]);
    }
}

static Row run_softmax() {
    int n = pick(8192, 256);
    Buffer<float> x(n * n, 1, -4, 8), y(n * n);
    return measure_repeated(y, 5, [&] { softmax<<<n, 256>>>(y.p, x.p, n); });
}
