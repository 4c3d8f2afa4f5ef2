// One schedule for sparse rows, even or not.
#pragma once

#include "harness.cuh"

struct Grid27 {
    u32 n = 128, rows = n * n * n;
    HD u32 first(u32 c) const { return c ? c - 1 : 0; }
    HD u32 span(u32 c) const { return (c + 2 < n ? c + 2 : n) - first(c); }
    HD u32 length(u32 row) const { return span(row / (n * n)) * span(row / n % n) * span(row % n); }
    HD u32 column(u32 row, u32 k) const {
        u32 a = row / (n * n), b = row / n % n, c = row % n;
        return ((first(a) + k / (span(b) * span(c))) * n + first(b) + k / span(c) % span(b)) * n + first(c) + k % span(c);
    }
};
struct Uneven {
    u32 rows = 1 << 20;
    HD u32 length(u32 row) const { return 4 * rows / (mix(row, 3) % rows + 64); }
    HD u32 column(u32 row, u32 k) const { return (row + 16 * k + mix(row + k, 4) % 16) & (rows - 1); }
};
template <class Shape> __global__ void build_columns(u32* columns, const u32* starts, Shape shape) {
    for (u32 row = thread_index(), k = starts[row]; k < starts[row + 1]; k++) columns[k] = shape.column(row, k - starts[row]);
}

struct Sparse { const u32 *starts, *columns; const double *values, *x; };
__global__ void plain_spmv(double* y, Sparse m) {
    for (u32 row = thread_index(), k = m.starts[row]; k < m.starts[row + 1]; k++) y[row] += m.values[k] * m.x[m.columns[k]];
}

// Rows of at least LONG terms, in classes by the top bit of their length; counts[32] is the next ticket.
// It is rebuilt for every product, inside the timing.
constexpr int LONG = 2048, WORKERS = 348, EACH = 14, FILL = 8;
struct Queue { u32 *counts, *next_counts, *rows, capacity; };
__global__ void find_long_rows(const u32* ONLY starts, Queue queue) {
    if (thread_index() < 33) queue.next_counts[thread_index()] = 0;
    const u32 first = 4 * thread_index(), s[5] = {starts[first], starts[first + 1], starts[first + 2], starts[first + 3], starts[first + 4]};
    UNROLL for (int r = 0; r < 4; r++)
        if (u32 length = s[r + 1] - s[r], rank = __clz(length); length >= LONG) queue.rows[rank * queue.capacity + atomicAdd(queue.counts + rank, 1)] = first + r;
}

// A warp takes 32 neighbouring rows, whose terms are one range of k. It computes 32 * EACH of them at a time,
// coalesced and whatever their rows, and then each lane adds those of its own row. It jumps over long rows.
DEV void short_rows(double* y, Sparse m, u32 row, double* terms) {
    const u32 lane = row % 32, start = m.starts[row], end = m.starts[row + 1];
    const bool mine = end - start < LONG;
    double sum = 0, v[EACH];
    for (u32 k0 = 0, stop, c[EACH]; (k0 = __reduce_min_sync(ALL, mine && end > max(start, k0) ? max(start, k0) : ALL)) != ALL; k0 = stop) {
        stop = __reduce_min_sync(ALL, !mine && start > k0 ? start : lane == 31 ? min(end, k0 + 32 * EACH) : k0 + 32 * EACH);
        UNROLL for (int l = 0; l < EACH; l++) {
            u32 k = k0 + 32 * l + lane;
            c[l] = k < stop ? __ldcs(m.columns + k) : 0, v[l] = k < stop ? __ldcs(m.values + k) : 0;
        }
        UNROLL for (int l = 0; l < EACH; l++) v[l] *= __ldg(m.x + c[l]);
        UNROLL for (int l = 0; l < EACH; l++) terms[32 * l + lane] = v[l];
        __syncwarp();
        int k = min(max(start, k0), stop) - k0, last = max(min(end, stop), k0) - k0;
        ROLLED for (; k + 8 <= last; k += 8) UNROLL for (int l = 0; l < 8; l++) sum += terms[k + l];
        UNROLL for (int l = 0; l < 7; l++) if (k + l < last) sum += terms[k + l];
        __syncwarp();
    }
    if (mine) y[row] = sum;
}

// A block takes one row. One lane does nothing but add, while three warps fill the other half of `terms`.
DEV void long_row(double* y, Sparse m, u32 row, double* terms) {
    constexpr int CHUNK = 96 * FILL;
    const u32 start = m.starts[row], end = m.starts[row + 1], t = (threadIdx.x + 32 * mix(blockIdx.x, 0)) % 128;
    if (t >= 96) {
        double sum = 0;
        for (u32 k0 = start, side = 0; k0 < end; k0 += CHUNK, side ^= 1, __syncwarp())
            if (__barrier_sync(1); t == 96) sum = add_in_order<8>(sum, (D2*)(terms + side * CHUNK), CHUNK / 2);
        if (t == 96) y[row] = sum;
        return;
    }
    u32 c[FILL];
    double v[FILL];
    auto at = [&](u32 k0, int l) { return min(k0 + t + 96 * l, end - 1); };
    UNROLL for (int l = 0; l < FILL; l++) c[l] = __ldcs(m.columns + at(start, l));
    for (u32 k0 = start, side = 0; k0 < end; k0 += CHUNK, side ^= 1, __barrier_sync(1)) {
        UNROLL for (int l = 0; l < FILL; l++) v[l] = __ldcs(m.values + at(k0, l)) * __ldg(m.x + c[l]), c[l] = __ldcs(m.columns + at(k0 + CHUNK, l));
        UNROLL for (int l = 0; l < FILL; l++) terms[side * CHUNK + t + 96 * l] = k0 + t + 96 * l < end ? v[l] : -0.0;  // adding -0.0 changes no bit
    }
}

// The first WORKERS blocks empty the queue, longest class first, while the others do the short rows.
__global__ void __launch_bounds__(128, 5) spmv(double* y, Sparse m, Queue queue) {
    __shared__ alignas(16) double terms[128 * EACH];
    __shared__ u32 ticket;
    if (blockIdx.x >= WORKERS) return short_rows(y, m, thread_index() - WORKERS * 128, terms + threadIdx.x / 32 * 32 * EACH);
    for (u32 place = blockIdx.x, counts = queue.counts[threadIdx.x % 32], rank, count;; place = ticket) {
        ROLLED for (rank = 0; rank < 32 && place >= (count = __shfl_sync(ALL, counts, rank)); rank++) place -= count;
        if (rank == 32) return;
        long_row(y, m, queue.rows[rank * queue.capacity + place], terms);
        if (threadIdx.x == 0) ticket = WORKERS + atomicAdd(queue.counts + 32, 1);
        __syncthreads();
    }
}

template <class Shape> static Row run_spmv(Shape shape) {
    const u32 rows = shape.rows;
    std::vector<u32> host(rows + 1);
    for (u32 row = 0; row < rows; row++) host[row + 1] = host[row] + shape.length(row);
    Buffer<u32> starts(rows + 1), columns(host[rows]), counts(128), queued(32 * (host[rows] / LONG));
    Buffer<double> values(host[rows], 1, -0.5f, 1), x(rows, 2, -0.5f, 1), y(rows), want(rows);
    check(cudaMemcpy(starts.p, host.data(), 4 * host.size(), cudaMemcpyHostToDevice));
    Sparse m = {starts.p, columns.p, values.p, x.p};
    Queue queue = {counts.p, counts.p + 64, queued.p, host[rows] / LONG};
    build_columns<<<rows / 256, 256>>>(columns.p, starts.p, shape), plain_spmv<<<rows / 256, 256>>>(want.p, m);
    return measure(5, [&] {
        find_long_rows<<<rows / 1024, 256>>>(starts.p, queue), spmv<<<WORKERS + rows / 128, 128>>>(y.p, m, queue);
        std::swap(queue.counts, queue.next_counts);
    }, [&] { return verified(y, want); });
}
