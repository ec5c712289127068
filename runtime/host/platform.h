// Asks the toolkit about the chip.

#ifndef ASCENDGEN_V1_HOST_PLATFORM_H
#define ASCENDGEN_V1_HOST_PLATFORM_H

#include "tiling/platform/platform_ascendc.h"

#include "call.h"

namespace ascendgen::v1::host {

inline Machine MachineOf(const platform_ascendc::PlatformAscendC& platform)
{
    // CANN 8.5 calls this ASCEND910_95, and later releases ASCEND950.
    constexpr auto kAscend950 = static_cast<platform_ascendc::SocVersion>(4);
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    Machine machine;
    machine.cores = Maximum<int64_t>(platform.GetCoreNumAiv(), 1);
    machine.ubBytes = static_cast<int64_t>(ubBytes);
    machine.family = platform.GetSocVersion() == kAscend950 ? Family::kAscend950 : Family::kAscend910B;
    return machine;
}

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_PLATFORM_H
