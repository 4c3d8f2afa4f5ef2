/* What both compilations need: types, macros, and the formulas of the data. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint32_t u32;

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
/* An OpenMP directive, which only the baseline for the host has. */
#ifdef _OPENMP
#define ON_HOST(...) PRAGMA(omp __VA_ARGS__)
#else
#include <openacc.h>
#define ON_HOST(...)
#endif
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define SWAP(a, b) do { __auto_type kept = a; a = b; b = kept; } while (0)

static u32 hash(u32 i, u32 seed) {
  u32 x = i * 0x9E3779B1u + seed * 0x85EBCA77u;
  x = (x ^ (x >> 15)) * 0x2C1B3C6Du;
  x = (x ^ (x >> 13)) * 0x297A2D39u;
  return x ^ (x >> 16);
}

static int coordinate(int cell, int axis, int side) { return axis == 0 ? cell / (side * side) : axis == 1 ? cell / side % side : cell % side; }

float *make_floats(int n, u32 seed, float low, float width);
double *make_doubles(int n, u32 seed, float low, float width);
u8 *make_cells(int n);
u8 *make_bytes(int n, int skewed);
float *make_lattice(int side);
void make_neighbours(u32 *list, u32 *counts, int side);
int *make_columns(const int *starts, int rows, int n, int column(int row, int k, int n));
#define EACH_TYPE(apply) apply(float) apply(double) apply(u32) apply(u8)
#define DECLARE_SUM(T) double weighted_sum_##T(const T *x, int n);
EACH_TYPE(DECLARE_SUM)
