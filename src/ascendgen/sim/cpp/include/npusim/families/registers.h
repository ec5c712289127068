// Register code on the 950.
// Words: Reg MicroAPI __VEC_SCOPE__ __simd_vf__ __simd_callee__
#pragma once

#if __NPU_ARCH__ == 3510
#include "../registers/compute.h"
#include "../registers/memory.h"
#endif
