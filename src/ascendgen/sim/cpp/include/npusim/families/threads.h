// What SIMT threads call: atomics, barriers, exchanges within a warp, and maths.
// Words: Simt simt_api __simt_vf__ __simt_callee__ __float2* __half2* __bfloat162*
#pragma once

#if __NPU_ARCH__ == 3510
#include "../threads/cooperation.h"
#include "../threads/maths.h"
#endif
