// What the workloads share: the data, checksums and timing of breadth.cu, and the pieces of several schedules.
#pragma once

#include <algorithm>
#include <cfloat>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <cuda_pipeline.h>
#include <stdexcept>
#include <vector>

using u32 = unsigned;
#define HD __host__ __device__ inline
#define DEV __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define ONLY __restrict__
constexpr u32 ALL = 0xffffffffu, SMS = 132;

static int blocks(size_t n, int each) { return int((n + each - 1) / each); }
static void require(bool ok, const char* otherwise) { if (!ok) throw std::runtime_error(otherwise); }
static void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }
DEV u32 thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

HD u32 mix(u32 i, u32 seed) {
    u32 x = i * 0x9E3779B1u + seed * 0x85EBCA77u;
    x = (x ^ (x >> 15)) * 0x2C1B3C6Du, x = (x ^ (x >> 13)) * 0x297A2D39u;
    return x ^ (x >> 16);
}
HD float uniform(u32 i, u32 seed, float low, float width) { return low + width * (float(mix(i, seed) >> 8) * (1.0f / 16777216.0f)); }
template <class T> __global__ void fill_random(T* x, size_t n, u32 seed, float low, float width) {
    if (u32 i = thread_index(); i < n) x[i] = T(uniform(i, seed, low, width));
}
template <class T> struct Buffer {
    T* p;
    size_t n;
    explicit Buffer(size_t n) : n(n) { check(cudaMalloc(&p, n * sizeof(T))), check(cudaMemset(p, 0, n * sizeof(T))); }
    Buffer(size_t n, u32 seed, float low, float width) : Buffer(n) { fill_random<<<blocks(n, 256), 256>>>(p, n, seed, low, width); }
    Buffer(const Buffer&) = delete;
    ~Buffer() { cudaFree(p); }
};

// The checksum of `got`, which must have the bits of `want`.
template <class T> static double verified(const Buffer<T>& got, const Buffer<T>& want) {
    std::vector<T> a(got.n), b(got.n);
    check(cudaMemcpy(a.data(), got.p, got.n * sizeof(T), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(b.data(), want.p, got.n * sizeof(T), cudaMemcpyDeviceToHost));
    require(!memcmp(a.data(), b.data(), got.n * sizeof(T)), "the bits differ from the plain kernel's");
    double sum = 0;
    for (size_t i = 0; i < got.n; i++) sum += fabs(double(a[i])) * double(1 + i % 251);
    return sum;
}

// A call is `count` times `once`. `verify` runs after the first call.
struct Row { double ms, sum; };
template <class Once, class Verify> static Row measure(int count, Once once, Verify verify) {
    auto timed = [&] {
        auto start = std::chrono::steady_clock::now();
        for (int s = 0; s < count; s++) once();
        check(cudaDeviceSynchronize()), check(cudaGetLastError());
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    double sum = (timed(), verify()), spent = 0, five[5];
    for (int calls = 0; calls < 3 || spent < 700; calls++) spent += timed();
    for (double& ms : five) ms = timed();
    std::sort(five, five + 5);
    return {five[2], sum};
}

template <class T, int N = 16 / sizeof(T)> struct alignas(16) Pack { T v[N]; };
template <class T> DEV Pack<T> load(const T* p) { return *reinterpret_cast<const Pack<T>*>(p); }
using F4 = Pack<float>;
using D2 = Pack<double>;

// The serial chain, over terms in shared memory. Loads run AHEAD packs early, so that a term costs just the
// latency of an addition: 4 cycles in f32, and 8 in f64. `packs` is a multiple of AHEAD.
template <int AHEAD, class T> DEV T add_in_order(T sum, const Pack<T>* terms, int packs) {
    Pack<T> queue[AHEAD];
    UNROLL for (int a = 0; a < AHEAD; a++) queue[a] = terms[a];
#pragma unroll 8
    for (int p = AHEAD; p < packs; p += AHEAD)
        UNROLL for (int a = 0; a < AHEAD; a++) {
            UNROLL for (T term : queue[a].v) sum += term;
            queue[a] = terms[p + a];
        }
    UNROLL for (int a = 0; a < AHEAD; a++) UNROLL for (T term : queue[a].v) sum += term;
    return sum;
}

// An IEEE root or reciprocal hides a branch, which keeps unrolled terms from overlapping. These are the cores without
// it, exact from 2^-100 to 2^100 (`try_every_float` proves that). A `Range` tests many arguments with one branch.
DEV float rough_rsqrt(float x) { asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
DEV float rough_reciprocal(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
DEV float core_sqrt(float x) { float y = rough_rsqrt(x), g = x * y; return fmaf(fmaf(-g, g, x), 0.5f * y, g); }
DEV float core_reciprocal(float x) { float y = rough_reciprocal(x); return fmaf(y, fmaf(-x, y, 1.0f), y); }
struct Range {
    static constexpr u32 LOW = 27u << 23, WIDTH = 200u << 23;
    u32 most = 0;
    DEV void see(float x) { most = max(most, __float_as_uint(x) - LOW); }
    DEV bool ok() const { return most < WIDTH; }
};
__global__ void try_every_float(float* wrong) {
    if (float x = __uint_as_float(Range::LOW + thread_index()); core_sqrt(x) != sqrtf(x) || core_reciprocal(x) != 1.0f / x) *wrong = 1;
}
