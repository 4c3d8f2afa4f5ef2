// The pull of all bodies on each.
#pragma once

#include "harness.cuh"

// One iteration of the inner loop: with a `range` it uses the cores, and without one the IEEE operations.
DEV void attract(float3& sum, F4 p, F4 q, Range* range = nullptr) {
    float dx = q.v[0] - p.v[0], dy = q.v[1] - p.v[1], dz = q.v[2] - p.v[2], r2 = dx * dx + dy * dy + dz * dz + 1e-4f;
    float inverse = range ? (range->see(r2), core_reciprocal(core_sqrt(r2))) : 1.0f / sqrtf(r2), s = q.v[3] * inverse * inverse * inverse;
    sum.x += dx * s, sum.y += dy * s, sum.z += dz * s;
}
__global__ void plain_nbody(float3* out, const F4* bodies, int n) {
    float3 sum = {};
    for (int j = 0; j < n; j++) attract(sum, bodies[thread_index()], bodies[j]);
    out[thread_index()] = sum;
}

// Still a thread for each body. What does not depend on the body goes through shared memory, and the loop is unrolled
// without branches, which is worth a factor of 3. A thread that met an argument out of range does that tile again.
__global__ void __launch_bounds__(256, 1) nbody(float3* ONLY out, const F4* ONLY bodies, int n) {
    __shared__ F4 tile[2][256];
    F4 p = bodies[thread_index()], ahead = bodies[threadIdx.x];
    float3 sum = {};
    for (int j0 = 0, side = 0; j0 < n; j0 += 256, side ^= 1) {
        tile[side][threadIdx.x] = ahead;
        __syncthreads();
        ahead = bodies[min(j0 + 256, n - 256) + threadIdx.x];
        float3 guess = sum;
        Range range;
#pragma unroll 32
        for (int j = 0; j < 256; j++) attract(guess, p, tile[side][j], &range);
        if (range.ok()) sum = guess;
        else for (int j = 0; j < 256; j++) attract(sum, p, tile[side][j]);
    }
    out[thread_index()] = sum;
}

static Row run_nbody(int n) {
    Buffer<float> bodies(4 * n, 1, 0, 1), far(4 * n, 1, 0, 2e15f), out(3 * n), want(3 * n), wrong(1), zero(1);
    auto plain = [&](float* b) { plain_nbody<<<n / 64, 64>>>((float3*)want.p, (F4*)b, n); };
    auto fast = [&](float* b) { nbody<<<n / 256, 256>>>((float3*)out.p, (F4*)b, n); };
    try_every_float<<<Range::WIDTH / 256, 256>>>(wrong.p), verified(wrong, zero);
    plain(far.p), fast(far.p), verified(out, want), plain(bodies.p);  // `far` leaves the range
    return measure(1, [&] { fast(bodies.p); }, [&] { return verified(out, want); });
}
