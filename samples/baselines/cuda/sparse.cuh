// Sparse linear algebra.
#pragma once

#include "harness.cuh"

struct Grid27 {
    u32 n;
    HD u32 first(u32 c) const { return c ? c - 1 : 0; }
    HD u32 span(u32 c) const { return (c + 2 < n ? c + 2 : n) - first(c); }
    HD u32 length(u32 row) const { return span(row / (n * n)) * span(row / n % n) * span(row % n); }
    HD u32 column(u32 row, u32 k) const {
        u32 a = row / (n * n), b = row / n % n, c = row % n;
        return ((first(a) + k / (span(b) * span(c))) * n + first(b) + k / span(c) % span(b)) * n + first(c) + k % span(c);
    }
};

struct Uneven {
    u32 rows;
    HD u32 length(u32 row) const { return 4 * rows / (mix(row, 3) % rows + 64); }
    HD u32 column(u32 row, u32 k) const { return (row + 16 * k + mix(row + k, 4) % 16) & (rows - 1); }
};

template <class Shape> __global__ void build_columns(u32* columns, const u32* starts, int rows, Shape shape) {
    int row = blockIdx.x * 256 + threadIdx.x;
    if (row >= rows) return;
    for (u32 k = starts[row]; k < starts[row + 1]; k++) columns[k] = shape.column(row, k - starts[row]);
}

// LANES threads for each row of `list`, or for each row of all if there is no list. 256 is a whole block.
template <int LANES>
__global__ void spmv(double* __restrict__ y, const u32* __restrict__ starts, const u32* __restrict__ columns, const double* __restrict__ values,
                     const double* __restrict__ x, const u32* __restrict__ list, int count) {
    int slot = blockIdx.x * (256 / LANES) + threadIdx.x / LANES, lane = threadIdx.x % LANES;
    u32 row = 0, start = 0, end = 0;
    if (slot < count) row = list ? list[slot] : slot, start = starts[row], end = starts[row + 1];
    double sum = 0;
    for (u32 k = start + lane; k < end; k += 4 * LANES) {
        u32 c[4];
        double v[4];
        UNROLL for (int l = 0; l < 4; l++) {
            bool in = k + l * LANES < end;
            c[l] = in ? columns[k + l * LANES] : row, v[l] = in ? values[k + l * LANES] : 0.0;
        }
        UNROLL for (int l = 0; l < 4; l++) sum += v[l] * x[c[l]];
    }
    if constexpr (LANES == 256) sum = block_fold<256, false>(sum); else sum = lane_sum<LANES>(sum);
    if (slot < count && lane == 0) y[row] = sum;
}

// With `binned`, rows are sorted into three classes of length once, outside the timing.
template <class Shape> static Row run_spmv(int rows, Shape shape, bool binned) {
    std::vector<u32> host(rows + 1), bins[3];
    for (int row = 0; row < rows; row++) {
        u32 length = shape.length(row);
        host[row + 1] = host[row] + length;
        if (binned) bins[length <= 32 ? 0 : length <= 1024 ? 1 : 2].push_back(row);
    }
    std::sort(bins[2].begin(), bins[2].end(), [&](u32 a, u32 b) { return shape.length(a) > shape.length(b); });
    Buffer<u32> starts(host), columns(host[rows]), few(bins[0]), some(bins[1]), many(bins[2]);
    Buffer<double> values(host[rows], 1, -0.5f, 1), x(rows, 2, -0.5f, 1), y(rows);
    build_columns<Shape><<<blocks(rows, 256), 256>>>(columns.p, starts.p, rows, shape);
    return measure_repeated(y, 5, [&] {
        if (!binned) spmv<8><<<blocks(rows, 32), 256>>>(y.p, starts.p, columns.p, values.p, x.p, nullptr, rows);
        if (many.n) spmv<256><<<blocks(many.n, 1), 256>>>(y.p, starts.p, columns.p, values.p, x.p, many.p, int(many.n));
        if (some.n) spmv<32><<<blocks(some.n, 8), 256>>>(y.p, starts.p, columns.p, values.p, x.p, some.p, int(some.n));
        if (few.n) spmv<4><<<blocks(few.n, 64), 256>>>(y.p, starts.p, columns.p, values.p, x.p, few.p, int(few.n));
    });
}
