// CUB on the loops of the `scans` sample, with the same data and the same columns. Each time includes the result's way home.
// nvcc -O3 -arch=native -o scans scans.cu
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <vector>

constexpr int LENGTH = 1 << 28, WARM_UP_ROUNDS = 3, ROUNDS = 21;

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "scans: %s\n", cudaGetErrorString(error));
    exit(1);
}

template <class T> static T* allocate(size_t count) {
    T* address;
    check(cudaMalloc(&address, count * sizeof(T)));
    return address;
}

template <class T> static T fetch(const T* address) {
    T value;
    check(cudaMemcpy(&value, address, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
}

template <class T> __global__ void fill(T* values) {
    uint32_t i = blockIdx.x * 256 + threadIdx.x, x = (i + 1) * 0x9E3779B1u;
    x = (x ^ (x >> 15)) * 0x2C1B3C6Du;
    x = (x ^ (x >> 13)) >> 8;
    values[i] = std::is_integral_v<T> ? T(x % 4) : T(x) - T(8388608);
}

// `start` takes CUB's temporary storage and its size, and `result` reads the answer.
template <class Start, class Result> static void report(const char* name, double bytes, Start start, Result result) {
    size_t room = 0, answer = 0;
    check(start(nullptr, room));
    char* storage = allocate<char>(room + 1);
    std::vector<double> times;
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
        auto before = std::chrono::steady_clock::now();
        check(start(storage, room));
        answer = result();
        if (round >= 0) times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count());
    }
    std::sort(times.begin(), times.end());
    printf("%-10s %8.3f ms %6.0f GB/s %10zu\n", name, times[ROUNDS / 2] * 1e3, bytes * LENGTH / times[ROUNDS / 2] / 1e9, answer);
    check(cudaFree(storage));
}

template <class T> static void scan(const char* name) {
    T *values = allocate<T>(LENGTH), *sums = allocate<T>(LENGTH);
    fill<<<LENGTH / 256, 256>>>(values);
    T last = fetch(values + LENGTH - 1);
    auto start = [&](void* storage, size_t& room) { return cub::DeviceScan::ExclusiveSum(storage, room, values, sums, LENGTH); };
    report(name, 2 * sizeof(T), start, [&] { return fetch(sums + LENGTH - 1) + last; });
}

struct IsPositive {
    template <class T> __device__ bool operator()(T value) const { return value > 0; }
};

template <class T> static void keep_and_search(const char* keep_name, const char* least_name) {
    T *values = allocate<T>(LENGTH), *kept = allocate<T>(LENGTH);
    int* number = allocate<int>(1);
    fill<<<LENGTH / 256, 256>>>(values);
    auto keep = [&](void* storage, size_t& room) { return cub::DeviceSelect::If(storage, room, values, kept, number, LENGTH, IsPositive{}); };
    report(keep_name, 1.5 * sizeof(T), keep, [&] { return fetch(number); });
    auto search = [&](void* storage, size_t& room) { return cub::DeviceReduce::ArgMin(storage, room, values, kept, number, LENGTH); };
    report(least_name, sizeof(T), search, [&] { return fetch(number); });
}

int main() {
    scan<uint32_t>("scan_u32");
    scan<uint64_t>("scan_u64");
    keep_and_search<float>("keep_f32", "least_f32");
    keep_and_search<double>("keep_f64", "least_f64");
}
