// Kernels for test_programs.py. They use only the compiler's built-in functions.
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define ITEM __builtin_amdgcn_workitem_id_x()
#define LANES __builtin_amdgcn_wavefrontsize()
#define VECTOR(type, count) typedef type type##count __attribute__((ext_vector_type(count)))
#define OUTLINED static __attribute__((noinline))
typedef unsigned uint;
VECTOR(uint, 16);
VECTOR(half, 4);
VECTOR(half, 8);
VECTOR(half, 16);
VECTOR(float, 4);
VECTOR(float, 8);
VECTOR(float, 16);
VECTOR(double, 4);

static void synchronize(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

kernel void collatz(global uint *values) {
  uint steps = 0;
  for (uint n = values[ITEM]; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  values[ITEM] = steps;
}

OUTLINED uint fibonacci(uint n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
OUTLINED uint square(uint n) { return n * n; }
uint (*volatile global functions[2])(uint) = {fibonacci, square};

kernel void calls(global uint *values) { values[ITEM] = functions[ITEM % 2](values[ITEM]); }

OUTLINED void triple(uint *anywhere) { *anywhere *= 3; }

kernel void spaces(global uint *values, local uint *shared) {
  uint own[40];
  for (uint i = 0; i < 40; i++) own[i] = i;
  shared[ITEM] = 100 + ITEM;
  triple(ITEM % 3 == 0 ? (uint *)&own[ITEM % 40] : ITEM % 3 == 1 ? (uint *)&shared[ITEM] : (uint *)&values[ITEM]);
  values[ITEM] += own[ITEM % 40] + shared[ITEM];
}

kernel void indexing(global uint16 *rows, uint from, uint to) {
  uint16 row = rows[ITEM];
  row[to] = row[from] + row[ITEM % 16];
  rows[ITEM] = row;
}

kernel void reverse(global uint *values) {
  local uint shared[256];
  shared[ITEM] = values[ITEM];
  synchronize();
  values[ITEM] = shared[255 - ITEM];
}

kernel void atomics(global int *values, global int *totals) {
  local int largest;
  largest = 0;
  synchronize();
  int value = values[ITEM];
  __atomic_fetch_max(&largest, value, __ATOMIC_RELAXED);
  values[ITEM] = __atomic_fetch_add(&totals[0], value, __ATOMIC_RELAXED);
  for (int old = 0; !__atomic_compare_exchange_n(&totals[1], &old, old ^ value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {}
  synchronize();
  totals[2] = largest;
}

kernel void exchanges(global uint *out) {
  uint value = 1000 + ITEM;
  out[ITEM * 6 + 0] = __builtin_amdgcn_ds_bpermute(4 * (LANES - 1 - ITEM), value);
  out[ITEM * 6 + 1] = __builtin_amdgcn_ds_swizzle(value, 0x1f | 5 << 10);
  out[ITEM * 6 + 2] = __builtin_amdgcn_update_dpp(7U, value, 0x112, 0xf, 0xf, false); // row_shr:2
  out[ITEM * 6 + 3] = __builtin_amdgcn_mov_dpp(value, 0x1b, 0xf, 0xf, true);          // quad_perm:[3,2,1,0]
  out[ITEM * 6 + 4] = __builtin_amdgcn_readlane(value, 9);
  out[ITEM * 6 + 5] = __builtin_popcountl(__builtin_amdgcn_ballot_w64(ITEM % 3 == 0));
}

// Only the first `count` numbers are within the resource.
kernel void resources(global uint *in, global uint *out, uint count) {
  __amdgpu_buffer_rsrc_t from = __builtin_amdgcn_make_buffer_rsrc(in, 0, 4 * count, 0x31027000);
  __amdgpu_buffer_rsrc_t to = __builtin_amdgcn_make_buffer_rsrc(out, 0, 4 * (count + 1), 0x31027000);
  __builtin_amdgcn_raw_buffer_store_b32(__builtin_amdgcn_raw_buffer_load_b32(from, 4 * ITEM, 0, 0) + 1, to, 4 * ITEM, 0, 0);
}

// c = a * b, each 16 by 16, in one wave.
kernel void multiply(global half *a, global half *b, global float *c) {
  uint index = ITEM % 16, group = ITEM / 16;
#if defined(__GFX10__)
#elif defined(__GFX12__)
  half8 row, column;
  for (uint k = 0; k < 8; k++) row[k] = a[16 * index + 8 * group + k], column[k] = b[16 * (8 * group + k) + index];
  float8 sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(row, column, (float8)0);
  for (uint i = 0; i < 8; i++) c[16 * (8 * group + i) + index] = sums[i];
#elif defined(__GFX11__)
  half16 row, column;
  for (uint k = 0; k < 16; k++) row[k] = a[16 * index + k], column[k] = b[16 * k + index];
  float8 sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(row, column, (float8)0);
  for (uint i = 0; i < 8; i++) c[16 * (2 * i + group) + index] = sums[i];
#else
  half4 row, column;
  for (uint k = 0; k < 4; k++) row[k] = a[16 * index + 4 * group + k], column[k] = b[16 * (4 * group + k) + index];
  float4 sums = __builtin_amdgcn_mfma_f32_16x16x16f16(row, column, (float4)0, 0, 0, 0);
  for (uint i = 0; i < 4; i++) c[16 * (4 * group + i) + index] = sums[i];
#endif
}

#ifdef __GFX9__
kernel void multiply_floats(global float *a, global float *b, global float *c) {
  uint index = ITEM % 32, group = ITEM / 32;
  float16 sums = 0;
  for (uint k = group; k < 32 + group; k += 2)
    sums = __builtin_amdgcn_mfma_f32_32x32x2f32(a[32 * index + k], b[32 * k + index], sums, 0, 0, 0);
  for (uint i = 0; i < 16; i++) c[32 * (i % 4 + 4 * group + 8 * (i / 4)) + index] = sums[i];
}

kernel void multiply_doubles(global double *a, global double *b, global double *c) {
  uint index = ITEM % 16, group = ITEM / 16;
  double4 sums = 0;
  for (uint k = 0; k < 16; k += 4)
    sums = __builtin_amdgcn_mfma_f64_16x16x4f64(a[16 * index + k + group], b[16 * (k + group) + index], sums, 0, 0, 0);
  for (uint i = 0; i < 4; i++) c[16 * (4 * i + group) + index] = sums[i];
}
#endif
