#pragma once

#include "platform/soc_spec.h"

namespace fe {

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const { return vectorCores; }

    NpuArch arch;
    uint32_t vectorCores;
    uint64_t ubBytes;
};

} // namespace fe
