// What an entry point uses: tiling data, keys, kernel types and the core's place in the launch.
#pragma once

#include "types.h"

#define GM_ADDR uint8_t*

// Numbered as in a tiling key.
enum KernelMetaType {
    KERNEL_TYPE_AIV_ONLY = 0,
    KERNEL_TYPE_AIC_ONLY = 1,
    KERNEL_TYPE_MIX_AIV_1_0 = 4,
    KERNEL_TYPE_MIX_AIC_1_0 = 5,
    KERNEL_TYPE_MIX_AIC_1_1 = 6,
    KERNEL_TYPE_MIX_AIC_1_2 = 7,
    KERNEL_TYPE_AICORE = 8,
    KERNEL_TYPE_VECTORCORE = 9,
    KERNEL_TYPE_MIX_AICORE = 10,
    KERNEL_TYPE_MIX_VECTOR_CORE = 11,
};

#define KERNEL_TASK_TYPE_DEFAULT(type) npusim::DeclareKernelType(type, true)
#define KERNEL_TASK_TYPE(key, type) (npusim::TilingKey() == (key) ? npusim::DeclareKernelType(type, false) : void())
#define TILING_KEY_IS(key) (npusim::TilingKeyIs({"TILING_KEY_IS", {}}, key))
#ifndef TILING_KEY_VAR  // a kernel that mentions it is built for each key, as the preprocessor may test it
#define TILING_KEY_VAR npusim::TilingKey()
#endif

namespace npusim {

template <typename Struct>
Struct TilingFrom(const void* address, Site at = {})
{
    Struct tiling;
    ReadTiling({"GET_TILING_DATA", at}, &tiling, address, __is_empty(Struct) ? 0 : sizeof(Struct), __PRETTY_FUNCTION__);
    return tiling;
}

}  // namespace npusim

#define REGISTER_TILING_DEFAULT(Struct) using NpusimTilingData [[maybe_unused]] = Struct
#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct)
#define REGISTER_NONE_TILING
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) \
    [[maybe_unused]] Struct name = npusim::TilingFrom<Struct>(address);
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, address) \
    GET_TILING_DATA_WITH_STRUCT(Struct, name##Copy, address)   \
    Struct* name = &name##Copy;
#define GET_TILING_DATA_MEMBER(Struct, member, name, address) auto name = npusim::TilingFrom<Struct>(address).member;
#ifdef NPUSIM_TILING_STRUCT
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(NPUSIM_TILING_STRUCT, name, address)
#else
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(NpusimTilingData, name, address)
#endif

#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)

namespace AscendC {

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

inline int64_t GetBlockIdx()
{
    return npusim::BlockIndex();
}

inline int64_t GetBlockNum()
{
    return npusim::BlockCount();
}

inline int64_t GetSubBlockIdx()
{
    return npusim::SubBlockIndex();
}

inline int64_t GetSubBlockNum()
{
    return npusim::SubBlockCount();
}

inline int64_t GetTaskRation()
{
    return npusim::SubBlockCount();
}

inline int64_t GetTaskRatio()
{
    return npusim::SubBlockCount();
}

constexpr int16_t GetDataBlockSizeInBytes()
{
    return ONE_BLK_SIZE;
}

#if __NPU_ARCH__ == 3510
constexpr uint32_t VECTOR_REG_WIDTH = 256;

constexpr uint32_t GetVecLen()
{
    return VECTOR_REG_WIDTH;
}
#endif

inline int64_t GetSystemCycle()
{
    return npusim::SystemCycle();
}

// As on the chip, the argument is ignored.
inline uint8_t* GetUserWorkspace(uint8_t*)
{
    return npusim::UserWorkspace();
}

inline void SetSysWorkspace(uint8_t*) {}

}  // namespace AscendC

constexpr int32_t g_coreType = AscendC::AIV;

inline uint8_t* GetSysWorkSpacePtr()
{
    return npusim::UserWorkspace() - (16 << 20);
}
