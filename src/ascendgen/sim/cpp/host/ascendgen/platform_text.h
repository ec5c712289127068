// The part of the vendor's platform_info.h that needs std::string. Only hand-written files pay for it.
#pragma once

#include <string>

#include "tiling/platform/platform_ascendc.h"

namespace fe {

struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
};

struct OptionalInfo {};

struct PlatformInfoManager {
    static PlatformInfoManager Instance() { return {}; }

    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo&) const
    {
        const bool is950 = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCurNpuArch() == NpuArch::DAV_3510;
        info.str_info.short_soc_version = is950 ? "Ascend950" : "Ascend910B";
        return 0;
    }
};

} // namespace fe
