// The platform queries. Figures follow asc-devkit's impl/utils/tiling/platform/platform_ascendc.cpp.
#pragma once

#include "platform/platform_info.h"

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

enum class SocVersion {
    ASCEND910,
    ASCEND910B, // the 910_93 reports this too
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_55,
    ASCEND910_93 = 13,
    KIRINX90 = 21,
    KIRIN9030,
    ASCEND910_95 = ASCEND950,
    RESERVED_VERSION = 99999,
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* info) : info_(info) {}

    uint32_t GetCoreNum() const { return info_->vectorCores; }
    uint32_t GetCoreNumAiv() const { return info_->vectorCores; }
    uint32_t GetCoreNumAic() const { return info_->vectorCores / 2; }
    uint32_t GetCoreNumVector() const { return 0; }
    uint32_t GetLibApiWorkSpaceSize() const { return 16 * 1024 * 1024; }
    uint32_t GetVecRegLen() const { return 256; }
    NpuArch GetCurNpuArch() const { return info_->arch; }
    SocVersion GetSocVersion() const
    {
        return info_->arch == NpuArch::DAV_3510 ? SocVersion::ASCEND950 : SocVersion::ASCEND910B;
    }

    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) const
    {
        if (cubeCores == 0 || cubeCores > vectorCores) {
            return slices;
        }
        const uint32_t ratio = vectorCores / cubeCores;
        return (slices + ratio - 1) / ratio;
    }

    void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192U << static_cast<int>(size); }

    void GetCoreMemSize(const CoreMemType& memory, uint64_t& size) const
    {
        const bool is950 = GetSocVersion() == SocVersion::ASCEND950;
        if (memory == CoreMemType::FB || memory == CoreMemType::BT) {
            size = is950 ? 4096 : memory == CoreMemType::FB ? 2048 : 1024;
        } else {
            info_->GetLocalMemSize(memory <= CoreMemType::HBM ? fe::LocalMemType(memory) : fe::LocalMemType::RESERVED, size);
        }
        size -= !is950 && (memory == CoreMemType::UB || memory == CoreMemType::L1) ? 256 : 0;
        size -= memory == CoreMemType::UB ? reserved_ : 0;
    }

private:
    fe::PlatFormInfos* info_;
    uint32_t reserved_ = 0;
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance(const char* soc = nullptr);
};

} // namespace platform_ascendc
