/* Stands in for cuBLAS on the simulated driver: it multiplies on the host, in the order of its stream. */
#include <stdlib.h>

int cuMemcpyDtoHAsync_v2(void *host, const void *device, size_t bytes, void *stream);
int cuMemcpyHtoDAsync_v2(void *device, const void *host, size_t bytes, void *stream);
int cuStreamSynchronize(void *stream);

typedef struct { void *stream; } Context;

int cublasCreate_v2(Context **handle) { return !(*handle = calloc(1, sizeof **handle)); }
int cublasSetStream_v2(Context *handle, void *stream) { handle->stream = stream; return 0; }
int cublasDestroy_v2(Context *handle) { free(handle); return 0; }

int cublasDgemm_v2(Context *handle, int transpose_a, int transpose_b, int m, int n, int k, const double *alpha,
                   const double *device_a, int lda, const double *device_b, int ldb, const double *beta,
                   double *device_c, int ldc) {
    double a[lda * k], b[ldb * n], c[ldc * n];
    if (transpose_a || transpose_b || *beta != 0 || lda < m || ldb < k || ldc < m
        || cuMemcpyDtoHAsync_v2(a, device_a, sizeof a, handle->stream)
        || cuMemcpyDtoHAsync_v2(b, device_b, sizeof b, handle->stream))
        return 7;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            c[i + j * ldc] = 0;
            for (int l = 0; l < k; l++) c[i + j * ldc] += *alpha * a[i + l * lda] * b[l + j * ldb];
        }
    return cuMemcpyHtoDAsync_v2(device_c, c, sizeof c, handle->stream) || cuStreamSynchronize(handle->stream);
}
