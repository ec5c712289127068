// Register code on the 950.
// Words: Reg MicroAPI __VEC_SCOPE__ __simd_vf__ __simd_callee__
#pragma once

#if __NPU_ARCH__ == 3510
#include "../registers/compute.h"
#include "../registers/memory.h"
#endif

// The compiler's own spelling of UpdateMask.
constexpr struct PostUpdate {
} POST_UPDATE;
#define plt_b8(count, update) ((void)(update), AscendC::Reg::UpdateMask<uint8_t>(count))
#define plt_b16(count, update) ((void)(update), AscendC::Reg::UpdateMask<uint16_t>(count))
#define plt_b32(count, update) ((void)(update), AscendC::Reg::UpdateMask<uint32_t>(count))
