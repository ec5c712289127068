#pragma once

#include "platform/soc_spec.h"

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const { return vectorCores; }
    template <typename Text>
    uint32_t GetCoreNumByType(const Text& type) const
    {
        return type[0] == 'V' ? vectorCores : vectorCores / 2; // "VectorCore", or "AiCore" and "CubeCore"
    }
    void GetLocalMemSize(LocalMemType memory, uint64_t& size) const
    {
        const bool is950 = arch == NpuArch::DAV_3510;
        const uint64_t kibibytes[] = {64, 64, is950 ? 256U : 128U, 512, is950 ? 128U << 10 : 192U << 10, 0, 64 << 20, 0};
        size = memory == LocalMemType::UB ? ubBytes : kibibytes[static_cast<int>(memory)] << 10;
    }
    // The model has no platform file to look in.
    template <typename Section, typename Key, typename Text>
    bool GetPlatformRes(const Section&, const Key&, Text&)
    {
        return false;
    }

    NpuArch arch;
    uint32_t vectorCores;
    uint64_t ubBytes;
};

} // namespace fe
