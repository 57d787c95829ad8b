// clang-22 -O3 --offload-arch=gfx942 -fpass-plugin=/usr/lib/dagmill/dagmill-clang.so -c scale.hip
// dagmill compiles the kernel, and clang the host's half.
#include <hip/hip_runtime.h>

extern "C" __global__ void scale(float *values, float factor) { values[threadIdx.x] *= factor; }

void launch_scale(float *values, float factor) { scale<<<1, 64>>>(values, factor); }
