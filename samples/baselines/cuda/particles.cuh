// Forces between particles.
#pragma once

#include "harness.cuh"

// A block takes 32 bodies, and each of its 8 warps an eighth of every shared tile.
template <bool RSQRT> __global__ void __launch_bounds__(256) nbody(float* __restrict__ out, const float* __restrict__ bodies, int n) {
    __shared__ F4 tile[1024];
    __shared__ float parts[8][96];
    int t = threadIdx.x, lane = t % 32, warp = t / 32;
    F4 p = load(bodies + 4 * (blockIdx.x * 32 + lane));
    float ax = 0, ay = 0, az = 0;
    for (int j0 = 0; j0 < n; j0 += 1024) {
        UNROLL for (int l = 0; l < 4; l++) tile[t + 256 * l] = load(bodies + 4 * (j0 + t + 256 * l));
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < 128; j++) {
            F4 q = tile[warp * 128 + j];
            float dx = q.v[0] - p.v[0], dy = q.v[1] - p.v[1], dz = q.v[2] - p.v[2];
            float r2 = dx * dx + dy * dy + dz * dz + 1e-4f, inverse = RSQRT ? rsqrtf(r2) : 1.0f / sqrtf(r2);
            float s = q.v[3] * inverse * inverse * inverse;
            ax += dx * s, ay += dy * s, az += dz * s;
        }
        __syncthreads();
    }
    parts[warp][3 * lane] = ax, parts[warp][3 * lane + 1] = ay, parts[warp][3 * lane + 2] = az;
    __syncthreads();
    if (t < 96) {
        float sum = 0;
        UNROLL for (int w = 0; w < 8; w++) sum += parts[w][t];
        out[blockIdx.x * 96 + t] = sum;
    }
}

template <bool RSQRT> static Row run_nbody() {
    int n = pick(32768, 2048);
    Buffer<float> bodies(4 * n, 1, 0, 1), out(3 * n);
    return measure_repeated(out, 1, [&] { nbody<RSQRT><<<n / 32, 256>>>(out.p, bodies.p, n); });
}

__global__ void build_lattice(float* position, u32* list, u32* counts, int side) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i >= side * side * side) return;
    int cell[3] = {i / (side * side), i / side % side, i % side}, count = 0;
    for (int c = 0; c < 3; c++) position[4 * i + c] = 1.1f * float(cell[c]) + uniform(3 * i + c, 1, -0.1f, 0.2f);
    for (int t = 0; t < 125; t++) {
        int a = t / 25 - 2, b = t / 5 % 5 - 2, c = t % 5 - 2, d = a * a + b * b + c * c;
        u32 x = cell[0] + a, y = cell[1] + b, z = cell[2] + c, s = side;
        if (d >= 1 && d <= 6 && x < s && y < s && z < s) list[i * 80 + count++] = (x * s + y) * s + z;
    }
    counts[i] = count;
}

// Eight lanes for each atom, on the same row-major list. Positions are padded to 16 bytes.
__global__ void lennard_jones(float* __restrict__ force, const float* __restrict__ position, const u32* __restrict__ list, const u32* __restrict__ counts, float cutoff2) {
    int i = blockIdx.x * 32 + threadIdx.x / 8, lane = threadIdx.x % 8, count = counts[i];
    F4 p = load(position + 4 * i);
    float fx = 0, fy = 0, fz = 0;
#pragma unroll 5
    for (int k = lane; k < count; k += 8) {
        float4 q = reinterpret_cast<const float4*>(position)[list[i * 80 + k]];
        float dx = p.v[0] - q.x, dy = p.v[1] - q.y, dz = p.v[2] - q.z, r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff2) {
            float s2 = 1.0f / r2, s6 = s2 * s2 * s2, f = 48.0f * s6 * (s6 - 0.5f) * s2;
            fx += dx * f, fy += dy * f, fz += dz * f;
        }
    }
    fx = lane_sum<8>(fx), fy = lane_sum<8>(fy), fz = lane_sum<8>(fz);
    if (lane < 3) force[3 * i + lane] = lane == 0 ? fx : lane == 1 ? fy : fz;
}

static Row run_lennard_jones() {
    int side = pick(100, 12), n = side * side * side;
    Buffer<float> position(4 * n), force(3 * n);
    Buffer<u32> list(80 * size_t(n)), counts(n);
    build_lattice<<<blocks(n, 256), 256>>>(position.p, list.p, counts.p, side);
    return measure_repeated(force, 10, [&] { lennard_jones<<<n / 32, 256>>>(force.p, position.p, list.p, counts.p, 6.25f); });
}
