// rocPRIM's sorts of 1,024 keys in one workgroup of 256.

// HIP 5.2's headers name two functions that clang's no longer declare. Nothing here calls them.
#define __llvm_amdgcn_rcp_f16(x) (x)
#define __llvm_amdgcn_rcp_2f16(x) (x)

#include <hip/hip_runtime.h>
#include <rocprim/functional.hpp>

#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_sort.hpp>

template <class Sort, class Key> __device__ void sort(Key *keys) {
  __shared__ typename Sort::storage_type storage;
  Key own[4];
  for (unsigned i = 0; i < 4; i++) own[i] = keys[4 * threadIdx.x + i];
  Sort().sort(own, storage);
  for (unsigned i = 0; i < 4; i++) keys[4 * threadIdx.x + i] = own[i];
}

extern "C" __global__ __launch_bounds__(256) void radix_sort(int *keys) {
  sort<rocprim::block_radix_sort<int, 256, 4>>(keys);
}

extern "C" __global__ __launch_bounds__(256) void bitonic_sort(int *keys) {
  sort<rocprim::block_sort<int, 256, 4>>(keys);
}
