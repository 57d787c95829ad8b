/* Training input: kernels as tile compilers write them, with long unrolled blocks, LDS and matrix instructions. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define UNROLLED _Pragma("unroll") for
enum { THREADS = 256, DEPTH = 8 };

#if defined(__GFX12__)
typedef half8 operand;
typedef float8 tile;
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c)
#elif defined(__gfx950__)
typedef half8 operand;
typedef float16 tile;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_32x32x16_f16(a, b, c, 0, 0, 0)
#elif defined(__GFX11__)
typedef half16 operand;
typedef float8 tile;
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c)
#else
typedef half4 operand;
typedef float4 tile;
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#endif
enum { TILE = sizeof(tile) / sizeof(float) };

static void meet(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/* A product through LDS, with the next slices loaded meanwhile, and then a gated activation. */
#define PRODUCT(name, ROWS, COLUMNS)                                                                         \
  kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void name(                                     \
      global const operand *restrict a, global const operand *restrict b, global half *restrict out,         \
      local operand *staged, int steps, int stride, int limit) {                                             \
    int lane = __builtin_amdgcn_workitem_id_x(), first = __builtin_amdgcn_workgroup_id_x() * THREADS + lane; \
    tile sums[ROWS][COLUMNS] = {0};                                                                          \
    operand next[ROWS + COLUMNS] = {0};                                                                      \
    for (int step = 0; step < steps; step++) {                                                               \
      UNROLLED(int i = 0; i < ROWS + COLUMNS; i++) {                                                         \
        int at = first + (step * (ROWS + COLUMNS) + i) * stride;                                             \
        staged[i * THREADS + (lane ^ i)] = next[i];                                                          \
        next[i] = at < limit ? (i < ROWS ? a : b)[at] : (operand)0;                                          \
      }                                                                                                      \
      meet();                                                                                                \
      UNROLLED(int k = 0; k < DEPTH; k++)                                                                    \
        UNROLLED(int i = 0; i < ROWS; i++)                                                                   \
          UNROLLED(int j = 0; j < COLUMNS; j++)                                                              \
            sums[i][j] = MULTIPLY(staged[i * THREADS + (lane ^ k * 8)],                                      \
                                  staged[(ROWS + j) * THREADS + (lane ^ k * 8)], sums[i][j]);                \
      meet();                                                                                                \
    }                                                                                                        \
    UNROLLED(int i = 0; i < ROWS * COLUMNS * TILE; i++) {                                                    \
      float x = sums[i / TILE / COLUMNS][i / TILE % COLUMNS][i % TILE];                                      \
      if (first + i < limit) out[first + i * stride] = x / (1 + __builtin_exp2f(-x));                        \
    }                                                                                                        \
  }

PRODUCT(small_product, 2, 2)
PRODUCT(wide_product, 2, 6)
PRODUCT(large_product, 6, 4)

/* Scales a row to unit length, with the whole row in registers. */
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void unit_rows(global half8 *rows, local float *partial,
                                                                           int limit) {
  enum { PIECES = 12 };
  int lane = __builtin_amdgcn_workitem_id_x();
  float8 values[PIECES];
  float sum = 0;
  UNROLLED(int i = 0; i < PIECES; i++) {
    int at = i * THREADS + lane;
    values[i] = __builtin_convertvector(at < limit ? rows[at] : (half8)0, float8);
    UNROLLED(int j = 0; j < 8; j++) sum += values[i][j] * values[i][j];
  }
  UNROLLED(int distance = 16; distance; distance /= 2)
    sum += as_float(__builtin_amdgcn_ds_bpermute((lane ^ distance) * 4, as_int(sum)));
  partial[lane / 32] = sum;
  meet();
  sum = 0;
  UNROLLED(int i = 0; i < THREADS / 32; i++) sum += partial[i];
  UNROLLED(int i = 0; i < PIECES; i++)
    if (i * THREADS + lane < limit)
      rows[i * THREADS + lane] = __builtin_convertvector(values[i] / __builtin_sqrtf(sum), half8);
}
