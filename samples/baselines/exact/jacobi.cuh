// Jacobi, with several steps in a pass.
#pragma once

#include "harness.cuh"

// Both for numbers that are not negative, whose bits order as they do.
DEV void raise_to(double* most, double v) { atomicMax((unsigned long long*)most, (unsigned long long)__double_as_longlong(v)); }
DEV double warp_max(double v) {
    u32 high = __reduce_max_sync(ALL, u32(__double2hiint(v)));
    return __hiloint2double(high, __reduce_max_sync(ALL, __double2hiint(v) == high ? u32(__double2loint(v)) : 0u));
}
__global__ void plain_jacobi(double* next, const double* u, double* change, int n) {
    int e = thread_index(), i = e / n, j = e % n;
    if (i == 0 || i == n - 1 || j == 0 || j == n - 1) return;
    next[e] = 0.25 * (u[e - n] + u[e + n] + u[e - 1] + u[e + 1]);
    if (fabs(next[e] - u[e]) > *change) raise_to(change, fabs(next[e] - u[e]));
}

// A warp walks down a strip of 64 columns, with three rows and a running maximum for each of T time levels in registers.
// Each level lags two rows behind the one before, so the levels of an iteration are independent. Rows arrive through a ring
// in shared memory. With LAST, `before` gets the last level but one. Like breadth.cu, it assumes that the two arrays have equal borders.
struct Pass { double *to, *before; const double* from; int n, rows; };
template <int T, bool SIDE, bool LAST> DEV void walk_strip(Pass p, double (&most)[T], D2 (*ring)[32], int j, bool owns) {
    const int n = p.n, first = blockIdx.y * p.rows, last = min(first + p.rows, n), lag = 2 * T - 1;
    const double* from = p.from + min(max(j, 0), n - 2);
    auto fetch = [&](int r) { __pipeline_memcpy_async(&ring[r & 7][threadIdx.x], from + min(max(r, 0), n - 1) * n, 16), __pipeline_commit(); };
    auto ours = [&](int i) { return u32(i - first) < u32(last - first); };
    D2 up[T] = {}, mid[T] = {}, down[T + 1] = {};
    auto advance = [&](int r, bool careful) {  // `careful` while some level is above the strip or on the border
        fetch(r + 7), __pipeline_wait_prior(7);
        down[0] = ring[r & 7][threadIdx.x];
        UNROLL for (int t = T - 1; t >= 0; t--) {
            const int i = r - 2 * t - 1;
            const double line[4] = {__shfl_up_sync(ALL, mid[t].v[1], 1), mid[t].v[0], mid[t].v[1], __shfl_down_sync(ALL, mid[t].v[0], 1)};
            UNROLL for (int v = 0; v < 2; v++) {
                double next = 0.25 * (up[t].v[v] + down[t].v[v] + line[v] + line[v + 2]);
                if ((careful && (i == 0 || i == n - 1)) | (SIDE && j == (v ? n - 2 : 0))) next = mid[t].v[v];
                if (double change = next - mid[t].v[v]; (!careful || ours(i)) & (fabs(change) > fabs(most[t]))) most[t] = change;
                down[t + 1].v[v] = next;
            }
            if (LAST && t == T - 1 && owns && ours(i)) *(D2*)(p.before + i * n + j) = mid[t];
            up[t] = mid[t], mid[t] = down[t];
        }
        asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; @p st.global.v2.f64 [%0], {%1, %2};}"  // a store with no branch
                     ::"l"(p.to + (r - lag) * n + j), "d"(down[T].v[0]), "d"(down[T].v[1]), "r"(u32(owns & ours(r - lag))));
    };
    UNROLL for (int k = 0; k < 7; k++) fetch(first - T + k);
    for (int r = first - T, end = min(last + lag, n); r < last + lag;) {
        if (r < max(first, 1) + lag || r + 3 > end) advance(r++, true);
        else do { UNROLL for (int k = 0; k < 3; k++) advance(r++, false); } while (r + 3 <= end);
    }
    __pipeline_wait_prior(0);
}

// T steps, on strips that overlap. After a pass in which the loop should have ended, later ones do nothing, so its input survives.
template <int T> constexpr int HALO = (T + 1) / 2 * 2;
template <int T, int WARPS, bool LAST> __global__ void __launch_bounds__(32, WARPS) jacobi(Pass p, double* change, int step, double tolerance) {
    __shared__ D2 ring[8][32];
    const int lane = threadIdx.x, left = blockIdx.x * (64 - 2 * HALO<T>) - HALO<T>, j = left + 2 * lane;
    if (__any_sync(ALL, step > 0 && lane < T && change[step - T + lane] < tolerance)) return;
    const bool owns = 2 * lane >= HALO<T> && 2 * lane < 64 - HALO<T> && j < p.n;
    double most[T] = {}, mine = 0;
    if (left < 1 || left + 64 >= p.n) walk_strip<T, true, LAST>(p, most, ring, j, owns); else walk_strip<T, false, LAST>(p, most, ring, j, owns);
    UNROLL for (int t = 0; t < T; t++) if (double all = warp_max(owns ? fabs(most[t]) : 0.0); lane == t) mine = all;
    if (lane < T) raise_to(change + step + lane, mine);
}

// WARPS for each SM. The host reads the changes after every BATCH steps, and replays a pass that went too far step by step.
template <int T, int WARPS, int BATCH = 40> static Row run_jacobi(int n) {
    constexpr int STEPS = 200;
    const int strips = blocks(n, 64 - 2 * HALO<T>), rows = blocks(n, SMS * WARPS / strips);
    Buffer<double> u(n * n, 1, 0, 1), next(n * n, 1, 0, 1), spare(n * n), change(STEPS), u0(n * n, 1, 0, 1), next0(n * n, 1, 0, 1), change0(STEPS);
    double seen[STEPS];
    auto plain = [&](double*& a, double*& b, double* changes, int count) {
        for (int s = 0; s < count; s++) plain_jacobi<<<n * n / 256, 256>>>(b, a, changes + s, n), std::swap(a, b);
    };
    auto solve = [&](double tolerance) {  // returns the number of steps
        check(cudaMemsetAsync(change.p, 0, 8 * STEPS));
        for (int s0 = 0; s0 < STEPS; s0 += BATCH) {
            for (int s = s0; s < s0 + BATCH; s += T, std::swap(u.p, next.p))
                (s + T < STEPS ? jacobi<T, WARPS, false> : jacobi<T, WARPS, true>)<<<dim3(strips, blocks(n, rows)), 32>>>({next.p, spare.p, u.p, n, rows}, change.p, s, tolerance);
            check(cudaMemcpy(seen + s0, change.p + s0, 8 * BATCH, cudaMemcpyDeviceToHost));
            int s = std::find_if(seen + s0, seen + s0 + BATCH, [&](double c) { return c < tolerance; }) - seen;
            if (((s0 + BATCH) / T - s / T) % 2) std::swap(u.p, next.p);  // back to the input of the pass that holds step s
            if (s < s0 + BATCH) return plain(u.p, next.p, change.p + s / T * T, s % T + 1), s + 1;
        }
        return std::swap(next.p, spare.p), STEPS;
    };
    auto follow = [&](int steps) { return plain(u0.p, next0.p, change0.p, steps), verified(next, next0), verified(u, u0); };
    return measure(1, [&] { require(solve(1e-14) == STEPS, "converged early"); }, [&] {
        double sum = follow(STEPS);
        verified(change, change0);
        for (int steps = STEPS; steps % T == 0;) follow(steps = solve(0.9 * seen[steps - 1]));  // on, until a loop ends inside a pass
        return sum;
    });
}
