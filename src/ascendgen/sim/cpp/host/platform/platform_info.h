#pragma once

#include "platform/soc_spec.h"

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const { return vectorCores; }
    void GetLocalMemSize(LocalMemType memory, uint64_t& size) const { size = memory == LocalMemType::UB ? ubBytes : 0; }
    // The model has no platform file to look in.
    template <typename Text>
    bool GetPlatformRes(const char*, const char*, Text&)
    {
        return false;
    }

    NpuArch arch;
    uint32_t vectorCores;
    uint64_t ubBytes;
};

} // namespace fe
