// Conjugate gradients and Jacobi, which need a reduction in every step.
#pragma once

#include "harness.cuh"

// CG keeps its scalars on the device, one slot for each iteration. A thread takes PACKS pairs of cells.
// The border of every vector is zero, so the updates run over the whole grid.
template <int PACKS> DEV int pair_at(int l) { return 2 * ((blockIdx.x * PACKS + l) * 256 + threadIdx.x); }
DEV void add_block(double* total, double v) {
    v = block_fold<256, false>(v);
    if (threadIdx.x == 0) atomicAdd(total, v);
}

template <int PACKS> __global__ void cg_start(double* __restrict__ x, double* __restrict__ r, double* __restrict__ p, const double* __restrict__ b, double* rr, int n) {
    double sum = 0;
    UNROLL for (int l = 0; l < PACKS; l++) {
        int e = pair_at<PACKS>(l), i = e / n, j = e % n;
        D2 v = load(b + e);
        if (i == 0 || i == n - 1 || j == 0) v.v[0] = 0;
        if (i == 0 || i == n - 1 || j == n - 2) v.v[1] = 0;
        store(x + e, D2{{0, 0}}), store(r + e, v), store(p + e, v);
        sum += v.v[0] * v.v[0] + v.v[1] * v.v[1];
    }
    add_block(rr, sum);
}

// The grid's side is 1 << shift. Neighbours outside it are replaced by the cell, and the result is dropped.
template <int PACKS> __global__ void cg_apply(double* __restrict__ q, const double* __restrict__ p, double* pq, int shift) {
    const int n = 1 << shift;
    double sum = 0;
    UNROLL for (int l = 0; l < PACKS; l++) {
        int e = pair_at<PACKS>(l), i = e >> shift, j = e & (n - 1);
        bool inner = i > 0 && i < n - 1;
        D2 c = load(p + e), up = load(p + (inner ? e - n : e)), down = load(p + (inner ? e + n : e)), out;
        double left = p[inner ? e - 1 : e], right = p[inner ? e + 2 : e];
        out.v[0] = inner && j > 0 ? 4.0 * c.v[0] - up.v[0] - down.v[0] - left - c.v[1] : 0.0;
        out.v[1] = inner && j < n - 2 ? 4.0 * c.v[1] - up.v[1] - down.v[1] - c.v[0] - right : 0.0;
        store(q + e, out);
        sum += c.v[0] * out.v[0] + c.v[1] * out.v[1];
    }
    add_block(pq, sum);
}

template <int PACKS>
__global__ void cg_update(double* __restrict__ x, double* __restrict__ r, const double* __restrict__ p, const double* __restrict__ q,
                          const double* __restrict__ rr, const double* __restrict__ pq, double* __restrict__ next) {
    double alpha = *rr / *pq, sum = 0;
    UNROLL for (int l = 0; l < PACKS; l++) {
        int e = pair_at<PACKS>(l);
        D2 xv = load(x + e), rv = load(r + e), pv = load(p + e), qv = load(q + e);
        UNROLL for (int w = 0; w < 2; w++) xv.v[w] += alpha * pv.v[w], rv.v[w] -= alpha * qv.v[w], sum += rv.v[w] * rv.v[w];
        store(x + e, xv), store(r + e, rv);
    }
    add_block(next, sum);
}

template <int PACKS> __global__ void cg_direction(double* __restrict__ p, const double* __restrict__ r, const double* __restrict__ rr) {
    double beta = rr[1] / rr[0];
    UNROLL for (int l = 0; l < PACKS; l++) {
        int e = pair_at<PACKS>(l);
        D2 pv = load(p + e), rv = load(r + e);
        store(p + e, D2{{rv.v[0] + beta * pv.v[0], rv.v[1] + beta * pv.v[1]}});
    }
}

template <int PACKS> static Row run_cg(int shift) {
    int n = 1 << shift, grid = n * n / (512 * PACKS);
    Buffer<double> b(n * n, 1, -0.5f, 1), x(n * n), r(n * n), p(n * n), q(n * n), scalars(256);
    double *rr = scalars.p, *pq = scalars.p + 128;
    return measure_repeated(x, 1, [&] {
        CHECK(cudaMemsetAsync(scalars.p, 0, 256 * sizeof(double)));
        cg_start<PACKS><<<grid, 256>>>(x.p, r.p, p.p, b.p, rr, n);
        for (int k = 0; k < repeats(100); k++) {
            cg_apply<PACKS><<<grid, 256>>>(q.p, p.p, pq + k, shift);
            cg_update<PACKS><<<grid, 256>>>(x.p, r.p, p.p, q.p, rr + k, pq + k, rr + k + 1);
            cg_direction<PACKS><<<grid, 256>>>(p.p, r.p, rr + k);
        }
    });
}

// The test of convergence stays on the device too: once a step's change is small, later steps do nothing.
__global__ void jacobi(double* __restrict__ next, const double* __restrict__ u, double* change, int step, double tolerance, int shift) {
    if (step > 0 && change[step - 1] < tolerance) return;
    const int n = 1 << shift;
    double most = 0;
    UNROLL for (int l = 0; l < 4; l++) {
        int e = pair_at<4>(l), i = e >> shift, j = e & (n - 1);
        bool inner = i > 0 && i < n - 1;
        D2 c = load(u + e), up = load(u + (inner ? e - n : e)), down = load(u + (inner ? e + n : e)), out;
        double left = u[inner ? e - 1 : e], right = u[inner ? e + 2 : e];
        out.v[0] = inner && j > 0 ? 0.25 * (up.v[0] + down.v[0] + left + c.v[1]) : c.v[0];
        out.v[1] = inner && j < n - 2 ? 0.25 * (up.v[1] + down.v[1] + c.v[0] + right) : c.v[1];
        store(next + e, out);
        most = fmax(most, fmax(fabs(out.v[0] - c.v[0]), fabs(out.v[1] - c.v[1])));
    }
    most = block_fold<256, true>(most);
    if (threadIdx.x == 0) atomicMax(reinterpret_cast<unsigned long long*>(change + step), (unsigned long long)__double_as_longlong(most));
}

static Row run_jacobi(int shift) {
    int n = 1 << shift, steps = repeats(200);
    Buffer<double> u(n * n, 1, 0, 1), next(n * n, 1, 0, 1), change(steps);
    return measure_repeated(u, 1, [&] {
        CHECK(cudaMemsetAsync(change.p, 0, steps * sizeof(double)));
        for (int s = 0; s < steps; s++) {
            jacobi<<<n * n / 2048, 256>>>(next.p, u.p, change.p, s, 1e-14, shift);
            std::swap(u.p, next.p);
        }
        double last;
        CHECK(cudaMemcpy(&last, change.p + steps - 1, sizeof last, cudaMemcpyDeviceToHost));
        if (last < 1e-14) throw std::runtime_error("converged early");
    });
}
