// Black-Scholes, Mandelbrot, and a chain of short loops.
#pragma once

#include "harness.cuh"

DEV float normal_cdf(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212560f + k * 1.3302744f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

__global__ void black_scholes(float* __restrict__ call, float* __restrict__ put, const float* __restrict__ spot, const float* __restrict__ strike,
                              const float* __restrict__ years, float rate, float sigma) {
    int e = 4 * (blockIdx.x * 256 + threadIdx.x);
    F4 sv = load(spot + e), xv = load(strike + e), tv = load(years + e), calls, puts;
    UNROLL for (int w = 0; w < 4; w++) {
        float s = sv.v[w], x = xv.v[w], t = tv.v[w], spread = sigma * sqrtf(t);
        float d1 = (logf(s / x) + (rate + 0.5f * sigma * sigma) * t) / spread;
        float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread), discounted = x * expf(-rate * t);
        calls.v[w] = s * n1 - discounted * n2;
        puts.v[w] = discounted * (1.0f - n2) - s * (1.0f - n1);
    }
    store(call + e, calls), store(put + e, puts);
}

static Row run_black_scholes() {
    int n = pick(1 << 25, 1 << 14);
    Buffer<float> spot(n, 1, 5, 25), strike(n, 2, 1, 99), years(n, 3, 0.25f, 9.75f), call(n), put(n);
    return measure([&] { for (int s = 0; s < repeats(8); s++) black_scholes<<<n / 1024, 256>>>(call.p, put.p, spot.p, strike.p, years.p, 0.02f, 0.3f); },
                   [&] { return checksum(call) + checksum(put); });
}

// A warp takes 4 x 8 pixels, so that its lanes end at about the same time.
__global__ void mandelbrot(u32* image, int n, double step, u32 limit) {
    int i = blockIdx.y * 16 + threadIdx.x / 8, j = blockIdx.x * 8 + threadIdx.x % 8;
    double cx = -2.0 + j * step, cy = -1.25 + i * step, x = 0, y = 0;
    u32 count = 0;
    while (count < limit && x * x + y * y <= 4.0) {
        double next = x * x - y * y + cx;
        y = 2.0 * x * y + cy, x = next, count++;
    }
    image[i * n + j] = count;
}

static Row run_mandelbrot() {
    int n = pick(4096, 128);
    Buffer<u32> image(n * n);
    dim3 grid(n / 8, n / 16);
    return measure_repeated(image, 1, [&] { mandelbrot<<<grid, 128>>>(image.p, n, 2.5 / n, pick(1000, 100)); });
}

// All four steps in one kernel, which still leaves the final values in t and u.
__global__ void chain(float* __restrict__ z, float* __restrict__ t, float* __restrict__ u, const float* __restrict__ x, const float* __restrict__ y) {
    int e = 4 * (blockIdx.x * 256 + threadIdx.x);
    F4 xv = load(x + e), yv = load(y + e), zv, tv, uv;
    UNROLL for (int w = 0; w < 4; w++) {
        uv.v[w] = (1.5f * xv.v[w] + yv.v[w]) * xv.v[w];
        tv.v[w] = uv.v[w] - 0.25f * yv.v[w];
        zv.v[w] = fmaxf(tv.v[w], 0.0f) + uv.v[w];
    }
    store(z + e, zv), store(t + e, tv), store(u + e, uv);
}

template <int STEP> __global__ void chain_step(float* __restrict__ to, const float* __restrict__ a, const float* __restrict__ b) {
    int e = 4 * (blockIdx.x * 256 + threadIdx.x);
    F4 av = load(a + e), bv = load(b + e), out;
    UNROLL for (int w = 0; w < 4; w++) {
        float p = av.v[w], q = bv.v[w];
        out.v[w] = STEP == 0 ? 1.5f * p + q : STEP == 1 ? p * q : STEP == 2 ? p - 0.25f * q : fmaxf(p, 0.0f) + q;
    }
    store(to + e, out);
}

static Row run_chain(bool fused) {
    int n = pick(1 << 26, 1 << 14);
    Buffer<float> x(n, 1, -0.5f, 1), y(n, 2, -0.5f, 1), z(n), t(n), u(n);
    return measure_repeated(z, 4, [&] {
        if (fused) {
            chain<<<n / 1024, 256>>>(z.p, t.p, u.p, x.p, y.p);
        } else {
            chain_step<0><<<n / 1024, 256>>>(t.p, x.p, y.p);
            chain_step<1><<<n / 1024, 256>>>(u.p, t.p, x.p);
            chain_step<2><<<n / 1024, 256>>>(t.p, u.p, y.p);
            chain_step<3><<<n / 1024, 256>>>(z.p, t.p, u.p);
        }
    });
}
