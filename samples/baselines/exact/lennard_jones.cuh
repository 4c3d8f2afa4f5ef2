// Forces from lists of neighbours.
#pragma once

#include "harness.cuh"

constexpr int LIST = 80;
__global__ void build_lattice(float* position, u32* list, u32* counts, int side) {
    int i = thread_index(), cell[3] = {i / (side * side), i / side % side, i % side};
    for (int c = 0; c < 3; c++) position[3 * i + c] = 1.1f * float(cell[c]) + uniform(3 * i + c, 1, -0.1f, 0.2f);
    for (int t = 0; t < 125; t++) {
        int a = t / 25 - 2, b = t / 5 % 5 - 2, c = t % 5 - 2, d = a * a + b * b + c * c;
        u32 x = cell[0] + a, y = cell[1] + b, z = cell[2] + c, s = side;
        if (d >= 1 && d <= 6 && x < s && y < s && z < s) list[i * LIST + counts[i]++] = (x * s + y) * s + z;
    }
}

DEV float3 read_only(const float3* p) { return {__ldg(&p->x), __ldg(&p->y), __ldg(&p->z)}; }
struct Atoms { const float3* position; const u32 *list, *counts; float cutoff2; };
DEV void repel(float3& sum, float3 p, float3 q, bool live, float cutoff2, Range* range = nullptr) {
    float dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z, r2 = dx * dx + dy * dy + dz * dz;
    float s2 = range ? core_reciprocal(r2) : 1.0f / r2, s6 = s2 * s2 * s2, f = 48.0f * s6 * (s6 - 0.5f) * s2;
    if (live && r2 < cutoff2) { sum.x += dx * f, sum.y += dy * f, sum.z += dz * f; if (range) range->see(r2); }
}
DEV float3 plain_force(Atoms m, int i) {
    float3 sum = {};
    for (int k = 0; k < m.counts[i]; k++) repel(sum, m.position[i], m.position[m.list[i * LIST + k]], true, m.cutoff2);
    return sum;
}
__global__ void plain_lennard_jones(float3* force, Atoms m) { force[thread_index()] = plain_force(m, thread_index()); }

// Still a thread for each atom, and positions keep their 12 bytes (breadth.cu pads them). A warp copies 16 columns
// of its 32 lists into shared memory, coalesced. A lane then has 16 gathers in flight, and no branch.
__global__ void __launch_bounds__(64, 12) lennard_jones(float3* ONLY force, Atoms m) {
    __shared__ Pack<u32> tile[64][5];
    const int i = thread_index(), t = threadIdx.x, count = m.counts[i];
    float3 p = m.position[i], q[16], sum = {};
    Range range;
    ROLLED for (int k0 = 0; k0 == 0 || __any_sync(ALL, k0 < count); k0 += 16) {
        __syncwarp();
        UNROLL for (int l = 0; l < 4; l++) {
            int row = t / 32 * 32 + 8 * l + t % 32 / 4;
            __pipeline_memcpy_async(&tile[row][t % 4], m.list + (i - t + row) * LIST + k0 + t % 4 * 4, 16);
        }
        __pipeline_commit(), __pipeline_wait_prior(0), __syncwarp();
        Pack<u32, 16> j = *(Pack<u32, 16>*)tile[t];
        UNROLL for (int b = 0; b < 16; b++) q[b] = read_only(m.position + (k0 + b < count ? j.v[b] : i));
        UNROLL for (int b = 0; b < 16; b++) repel(sum, p, q[b], k0 + b < count, m.cutoff2, &range);
    }
    force[i] = range.ok() ? sum : plain_force(m, i);
}

static Row run_lennard_jones(int side) {
    int n = side * side * side;
    Buffer<float> position(3 * n), force(3 * n), want(3 * n);
    Buffer<u32> list(LIST * n), counts(n);
    Atoms m = {(float3*)position.p, list.p, counts.p, 6.25f};
    build_lattice<<<n / 64, 64>>>(position.p, list.p, counts.p, side), plain_lennard_jones<<<n / 64, 64>>>((float3*)want.p, m);
    return measure(10, [&] { lennard_jones<<<n / 64, 64>>>((float3*)force.p, m); }, [&] { return verified(force, want); });
}
