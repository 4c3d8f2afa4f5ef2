// What the workloads share: data, checksums, timing, and folds over lanes and blocks.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cfloat>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

using u8 = unsigned char;
using u32 = unsigned;
#define HD __host__ __device__ inline
#define DEV __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define CHECK(call) check(call, __LINE__)
constexpr u32 ALL = 0xffffffffu;

static bool medium = false;
static int pick(int full, int reduced) { return medium ? reduced : full; }
static int repeats(int full) { return pick(full, std::min(full, 3)); }
static int blocks(size_t n, int each) { return int((n + each - 1) / each); }

static void check(cudaError_t error, int line) {
    if (error != cudaSuccess) throw std::runtime_error("line " + std::to_string(line) + ": " + cudaGetErrorString(error));
}

HD u32 mix(u32 i, u32 seed) {
    u32 x = i * 0x9E3779B1u + seed * 0x85EBCA77u;
    x = (x ^ (x >> 15)) * 0x2C1B3C6Du;
    x = (x ^ (x >> 13)) * 0x297A2D39u;
    return x ^ (x >> 16);
}
HD float uniform(u32 i, u32 seed, float low, float width) { return low + width * (float(mix(i, seed) >> 8) * (1.0f / 16777216.0f)); }

template <class T> __global__ void fill_random(T* x, size_t n, u32 seed, float low, float width) {
    for (size_t i = blockIdx.x * size_t(256) + threadIdx.x; i < n; i += gridDim.x * size_t(256)) x[i] = T(uniform(u32(i), seed, low, width));
}

// 0: uniform bytes; 1: seven in eight are 42; 2: cells of Life.
__global__ void fill_bytes(u8* x, size_t n, int kind) {
    for (size_t i = blockIdx.x * size_t(256) + threadIdx.x; i < n; i += gridDim.x * size_t(256)) {
        u32 h = mix(u32(i), 1);
        x[i] = kind == 2 ? u8(h % 3 == 0) : kind == 1 && h >> 29 ? u8(42) : u8(h);
    }
}

template <class T> struct Buffer {
    T* p = nullptr;
    size_t n;
    explicit Buffer(size_t n) : n(n) {
        CHECK(cudaMalloc((void**)&p, std::max<size_t>(n, 1) * sizeof(T)));
        CHECK(cudaMemset(p, 0, n * sizeof(T)));
    }
    Buffer(size_t n, u32 seed, float low, float width) : Buffer(n) { fill_random<T><<<pick(2048, 4), 256>>>(p, n, seed, low, width); }
    explicit Buffer(const std::vector<T>& host) : Buffer(host.size()) {
        if (n) CHECK(cudaMemcpy(p, host.data(), n * sizeof(T), cudaMemcpyHostToDevice));
    }
    Buffer(const Buffer&) = delete;
    ~Buffer() { cudaFree(p); }
};

// Sums over groups of LANES neighbouring lanes; every lane of the warp must call it.
template <int LANES, class T> DEV T lane_sum(T v) {
    UNROLL for (int d = LANES / 2; d; d /= 2) v += __shfl_xor_sync(ALL, v, d);
    return v;
}

// For 1D blocks of THREADS. Every thread gets the result.
template <int THREADS, bool MAX, class T> DEV T block_fold(T v) {
    __shared__ T parts[THREADS / 32];
    UNROLL for (int d = 16; d; d /= 2) {
        T other = __shfl_xor_sync(ALL, v, d);
        v = MAX ? (other > v ? other : v) : v + other;
    }
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = v;
    __syncthreads();
    v = parts[0];
    UNROLL for (int w = 1; w < THREADS / 32; w++) v = MAX ? (parts[w] > v ? parts[w] : v) : v + parts[w];
    return v;
}

template <class T> __global__ void checksum_kernel(double* total, const T* x, size_t n) {
    double sum = 0;
    for (size_t i = blockIdx.x * size_t(256) + threadIdx.x; i < n; i += gridDim.x * size_t(256)) sum += fabs(double(x[i])) * double(1 + i % 251);
    sum = block_fold<256, false>(sum);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

template <class T> static double checksum(const Buffer<T>& x) {
    Buffer<double> total(1);
    checksum_kernel<T><<<pick(1024, 4), 256>>>(total.p, x.p, x.n);
    double sum;
    CHECK(cudaMemcpy(&sum, total.p, sizeof sum, cudaMemcpyDeviceToHost));
    return sum;
}

struct Row { double ms, sum; };

template <class Call, class Sum> static Row measure(Call call, Sum sum) {
    auto timed = [&] {
        auto start = std::chrono::steady_clock::now();
        call();
        CHECK(cudaDeviceSynchronize());
        double ms = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
        CHECK(cudaGetLastError());
        return ms;
    };
    CHECK(cudaDeviceSynchronize());
    double first = timed(), total = sum();
    if (medium) return {first, total};
    // As long as accel's warm-up, so that both see the same clocks and similarly aged data.
    double spent = 0, five[5];
    for (int calls = 0; calls < 3 || spent < 700; calls++) spent += timed();
    for (double& ms : five) ms = timed();
    std::sort(five, five + 5);
    return {five[2], total};
}

// `count` times step(to, from) and a swap.
template <class T, class Step> static Row measure_steps(Buffer<T>& u, Buffer<T>& next, int count, Step step) {
    return measure([&] { for (int s = 0; s < repeats(count); s++) { step(next.p, u.p); std::swap(u.p, next.p); } }, [&] { return checksum(u); });
}

// `count` times the same launch.
template <class T, class Once> static Row measure_repeated(const Buffer<T>& result, int count, Once once) {
    return measure([&] { for (int s = 0; s < repeats(count); s++) once(); }, [&] { return checksum(result); });
}

// Sixteen bytes, moved by one instruction.
template <class T> struct alignas(16) Pack { T v[16 / sizeof(T)]; };
template <class T> DEV Pack<T> load(const T* p) { return *reinterpret_cast<const Pack<T>*>(p); }
template <class T> DEV void store(T* p, Pack<T> v) { *reinterpret_cast<Pack<T>*>(p) = v; }
using F4 = Pack<float>;
using D2 = Pack<double>;

static Row run_copy() {
    size_t n = pick(1 << 30, 1 << 20);
    Buffer<u8> a(n), b(n);
    fill_bytes<<<pick(2048, 4), 256>>>(a.p, n, 0);
    Row row = measure([&] { for (int s = 0; s < 4; s++) CHECK(cudaMemcpyAsync(b.p, a.p, n, cudaMemcpyDeviceToDevice)); }, [] { return 0.0; });
    return {row.ms, 4 * 2.0 * n / row.ms / 1e6};  // bytes read and written
}
