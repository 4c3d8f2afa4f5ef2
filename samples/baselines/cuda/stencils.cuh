// Stencils.
#pragma once

#include "harness.cuh"

// A thread takes 4 columns of 2 rows. Without PERIODIC, the border keeps its values.
template <bool PERIODIC> __global__ void five_point(float* __restrict__ b, const float* __restrict__ a, int n) {
    int j = 4 * (blockIdx.x * 64 + threadIdx.x % 64), i0 = 2 * (blockIdx.y * 4 + threadIdx.x / 64);
    int west = j ? j - 1 : n - 1, east = j + 4 < n ? j + 4 : 0;
    F4 rows[4];
    UNROLL for (int r = 0; r < 4; r++) {
        int i = i0 + r - 1;
        rows[r] = load(a + (i < 0 ? n - 1 : i == n ? 0 : i) * n + j);
    }
    UNROLL for (int r = 0; r < 2; r++) {
        int i = i0 + r;
        F4 c = rows[r + 1], out;
        float line[6] = {a[i * n + west], c.v[0], c.v[1], c.v[2], c.v[3], a[i * n + east]};
        UNROLL for (int w = 0; w < 4; w++) {
            float v = 0.2f * (c.v[w] + rows[r].v[w] + rows[r + 2].v[w] + line[w] + line[w + 2]);
            out.v[w] = PERIODIC || (i > 0 && i < n - 1 && j + w > 0 && j + w < n - 1) ? v : c.v[w];
        }
        store(b + i * n + j, out);
    }
}

template <bool PERIODIC> static Row run_five_point() {
    int n = pick(8192, 256);
    Buffer<float> u(n * n, 1, 0, 1), next(n * n, 1, 0, 1);
    dim3 grid(n / 256, n / 8);
    return measure_steps(u, next, 48, [&](float* b, float* a) { five_point<PERIODIC><<<grid, 256>>>(b, a, n); });
}

__constant__ float filter[49];

static void set_filter(int n) {
    float w[49] = {};
    u32 total = 0;
    for (int i = 0; i < n; i++) total += 1 + mix(i, 7) % 16;
    for (int i = 0; i < n; i++) w[i] = float(1 + mix(i, 7) % 16) / float(total);
    CHECK(cudaMemcpyToSymbol(filter, w, sizeof w));
}

// A thread takes 4 cells of a row and marches through 16 planes. Each plane is read once, and feeds three sums.
__global__ void __launch_bounds__(256) stencil27(float* __restrict__ b, const float* __restrict__ a, int n) {
    int k = 4 * (blockIdx.x * 32 + threadIdx.x % 32), j = blockIdx.y * 8 + threadIdx.x / 32;
    if (k >= n || j < 1 || j >= n - 1) return;
    int first = max(1, int(blockIdx.z) * 16), end = min(n - 1, int(blockIdx.z) * 16 + 16);
    int west = k ? -1 : 0, east = k + 4 < n ? 4 : 3;
    float sums[3][4] = {};
    F4 centre = {};
#pragma unroll 3
    for (int i = first - 1; i <= end; i++) {
        F4 before = centre;
        UNROLL for (int w = 0; w < 4; w++) sums[2][w] = sums[1][w], sums[1][w] = sums[0][w], sums[0][w] = 0;
        UNROLL for (int dj = 0; dj < 3; dj++) {
            const float* row = a + (i * n + j + dj - 1) * n + k;
            F4 c = load(row);
            if (dj == 1) centre = c;
            float line[6] = {row[west], c.v[0], c.v[1], c.v[2], c.v[3], row[east]};
            UNROLL for (int di = 0; di < 3; di++)
                UNROLL for (int dk = 0; dk < 3; dk++)
                    UNROLL for (int w = 0; w < 4; w++) sums[di][w] += filter[di * 9 + dj * 3 + dk] * line[w + dk];
        }
        if (i > first) store(b + ((i - 1) * n + j) * n + k, F4{{k ? sums[2][0] : before.v[0], sums[2][1], sums[2][2], k + 4 < n ? sums[2][3] : before.v[3]}});
    }
}

static Row run_stencil27() {
    int n = pick(384, 40);
    set_filter(27);
    Buffer<float> u(n * n * n, 1, 0, 1), next(n * n * n, 1, 0, 1);
    dim3 grid(blocks(n, 128), blocks(n, 8), blocks(n, 16));
    return measure_steps(u, next, 24, [&](float* b, float* a) { stencil27<<<grid, 256>>>(b, a, n); });
}

// A tile of 16 x 64 cells of a plane in shared memory, and a queue of nine planes in registers.
constexpr int WAVE_PLANES = 63;
__global__ void __launch_bounds__(256, 2) wave25(float* __restrict__ old, const float* __restrict__ u, const float* __restrict__ speed, int n) {
    constexpr float WAVE[5] = {-8.541667f, 1.6f, -0.2f, 0.025396826f, -0.0017857143f};
    __shared__ F4 tile[2][24][18];
    int tx = threadIdx.x % 16, ty = threadIdx.x / 16, k = blockIdx.x * 64 + 4 * tx, j = blockIdx.y * 16 + ty;
    int first = 4 + blockIdx.z * WAVE_PLANES, end = min(n - 4, first + WAVE_PLANES), plane = n * n;
    bool inner = j >= 4 && j < n - 4 && k >= 4 && k < n - 4;
    // 160 threads also fetch one piece of the halo each.
    int hy = -1, hx = 0;
    if (ty < 8) hy = ty < 4 ? ty : ty + 16, hx = tx + 1;
    else if (ty < 10) hy = tx + 4, hx = ty == 8 ? 0 : 17;
    int own = j * n + min(k, n - 4);
    int halo = min(max(int(blockIdx.y) * 16 + hy - 4, 0), n - 1) * n + min(max(int(blockIdx.x) * 64 + 4 * hx - 4, 0), n - 4);
    F4 queue[9];
    UNROLL for (int r = 1; r < 9; r++) queue[r] = load(u + (first + r - 5) * plane + own);
    for (int i = first; i < end; i++) {
        UNROLL for (int r = 0; r < 8; r++) queue[r] = queue[r + 1];
        queue[8] = load(u + (i + 4) * plane + own);
        F4 before = load(old + i * plane + own), c = load(speed + i * plane + own), out;
        auto& here = tile[i & 1];
        here[ty + 4][tx + 1] = queue[4];
        if (hy >= 0) here[hy][hx] = load(u + i * plane + halo);
        __syncthreads();
        F4 line[3] = {here[ty + 4][tx], queue[4], here[ty + 4][tx + 2]};
        UNROLL for (int w = 0; w < 4; w++) out.v[w] = WAVE[0] * queue[4].v[w];
        UNROLL for (int r = 1; r < 5; r++) {
            F4 up = here[ty + 4 - r][tx + 1], down = here[ty + 4 + r][tx + 1];
            UNROLL for (int w = 0; w < 4; w++)
                out.v[w] += WAVE[r] * (queue[4 - r].v[w] + queue[4 + r].v[w] + up.v[w] + down.v[w] + line[(4 + w - r) / 4].v[(4 + w - r) % 4] + line[(4 + w + r) / 4].v[(w + r) % 4]);
        }
        UNROLL for (int w = 0; w < 4; w++) out.v[w] = 2.0f * queue[4].v[w] - before.v[w] + c.v[w] * out.v[w];
        if (inner) store(old + i * plane + own, out);
    }
}

static Row run_wave25() {
    int n = pick(512, 80);
    Buffer<float> u(n * n * n, 1, -0.5f, 1), old(n * n * n, 1, -0.5f, 1), speed(n * n * n, 2, 0.02f, 0.08f);
    dim3 grid(blocks(n, 64), n / 16, blocks(n - 8, WAVE_PLANES));
    return measure_steps(u, old, 12, [&](float* b, float* a) { wave25<<<grid, 256>>>(b, a, speed.p, n); });
}

// A thread takes 16 columns of 4 rows, and adds four cells at a time in the bytes of a word.
__global__ void life(u8* __restrict__ b, const u8* __restrict__ a, int n) {
    int j = 16 * (blockIdx.x * 32 + threadIdx.x % 32), i0 = 4 * (blockIdx.y * 8 + threadIdx.x / 32);
    if (j >= n) return;
    u32 cells[6][4], triples[6][4];
    UNROLL for (int r = 0; r < 6; r++) {
        const u32* row = reinterpret_cast<const u32*>(a + min(max(i0 + r - 1, 0), n - 1) * n + j);
        Pack<u32> c = load(row);
        u32 line[6] = {row[j ? -1 : 0], c.v[0], c.v[1], c.v[2], c.v[3], row[j + 16 < n ? 4 : 3]};
        UNROLL for (int w = 0; w < 4; w++) {
            cells[r][w] = c.v[w];
            triples[r][w] = c.v[w] + (c.v[w] << 8 | line[w] >> 24) + (c.v[w] >> 8 | line[w + 2] << 24);
        }
    }
    UNROLL for (int r = 1; r < 5; r++) {
        int i = i0 + r - 1;
        Pack<u32> out;
        UNROLL for (int w = 0; w < 4; w++) {
            u32 around = triples[r - 1][w] + triples[r][w] + triples[r + 1][w] - cells[r][w];
            out.v[w] = ~(((around | cells[r][w]) ^ 0x03030303u) + 0x7f7f7f7fu) >> 7 & 0x01010101u;
        }
        if (j == 0) out.v[0] = (out.v[0] & 0xffffff00u) | (cells[r][0] & 0xffu);
        if (j + 16 == n) out.v[3] = (out.v[3] & 0x00ffffffu) | (cells[r][3] & 0xff000000u);
        if (i > 0 && i < n - 1) store(reinterpret_cast<u32*>(b + i * n + j), out);
    }
}

static Row run_life() {
    int n = pick(8192, 256);
    Buffer<u8> u(n * n), next(n * n);
    fill_bytes<<<pick(2048, 4), 256>>>(u.p, u.n, 2);
    fill_bytes<<<pick(2048, 4), 256>>>(next.p, next.n, 2);
    dim3 grid(blocks(n, 512), n / 32);
    return measure_steps(u, next, 48, [&](u8* b, u8* a) { life<<<grid, 256>>>(b, a, n); });
}

// A tile of 32 x 128 cells in shared memory, 4 x 4 of them in each thread, and the filter in constant memory.
__global__ void __launch_bounds__(256) conv7x7(float* __restrict__ b, const float* __restrict__ a, int n) {
    __shared__ F4 tile[38][34];
    int i0 = blockIdx.y * 32, j0 = blockIdx.x * 128, tx = threadIdx.x % 32, ty = threadIdx.x / 32;
    UNROLL for (int l = 0; l < 6; l++) {
        int e = threadIdx.x + 256 * l;
        if (e < 38 * 34) tile[e / 34][e % 34] = load(a + min(max(i0 + e / 34 - 3, 0), n - 1) * n + min(max(j0 + e % 34 * 4 - 4, 0), n - 4));
    }
    __syncthreads();
    F4 sums[4] = {};
    UNROLL for (int r = 0; r < 10; r++) {
        F4 line[3] = {tile[4 * ty + r][tx], tile[4 * ty + r][tx + 1], tile[4 * ty + r][tx + 2]};
        UNROLL for (int o = 0; o < 4; o++)
            if (r - o >= 0 && r - o < 7) {
                UNROLL for (int dj = 0; dj < 7; dj++)
                    UNROLL for (int w = 0; w < 4; w++) sums[o].v[w] += filter[(r - o) * 7 + dj] * line[(w + dj + 1) / 4].v[(w + dj + 1) % 4];
            }
    }
    UNROLL for (int o = 0; o < 4; o++) {
        int i = i0 + 4 * ty + o, j = j0 + 4 * tx;
        if (j == 0 || j == n - 4) {
            F4 c = tile[4 * ty + o + 3][tx + 1];
            UNROLL for (int w = 0; w < 4; w++) if (j + w < 3 || j + w >= n - 3) sums[o].v[w] = c.v[w];
        }
        if (i >= 3 && i < n - 3) store(b + i * n + j, sums[o]);
    }
}

static Row run_conv7x7() {
    int n = pick(8192, 256);
    set_filter(49);
    Buffer<float> u(n * n, 1, 0, 1), next(n * n, 1, 0, 1);
    dim3 grid(n / 128, n / 32);
    return measure_steps(u, next, 4, [&](float* b, float* a) { conv7x7<<<grid, 256>>>(b, a, n); });
}
