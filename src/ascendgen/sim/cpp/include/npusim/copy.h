// DataCopy, DataCopyPad and the atomic modes of stores.
#pragma once

#include "field.h"
#include "tensors.h"

namespace AscendC {

struct DataCopyParams {
    using Field = npusim::Field<uint16_t>;

    DataCopyParams() : DataCopyParams(1, 0, 0, 0) {}
    DataCopyParams(Field count, Field length, Field srcGap, Field dstGap)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap)
    {}

    Field blockCount;
    Field blockLen;
    union {
        Field srcStride;
        Field srcGap;
    };
    union {
        Field dstStride;
        Field dstGap;
    };
};

struct DataCopyExtParams {
    using Stride = npusim::Field<std::conditional_t<__NPU_ARCH__ == 3510, int64_t, uint32_t>>;

    DataCopyExtParams() = default;
    DataCopyExtParams(npusim::Field<uint16_t> count, npusim::Field<uint32_t> bytes, Stride srcGap, Stride dstGap,
        uint32_t reserved)
        : blockCount(count), blockLen(bytes), srcStride(srcGap), dstStride(dstGap), rsv(reserved)
    {}

    npusim::Field<uint16_t> blockCount = 1;
    npusim::Field<uint32_t> blockLen = 0;
    Stride srcStride = 0;
    Stride dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool pads, npusim::Field<uint8_t> left, npusim::Field<uint8_t> right, T value)
        : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value)
    {}

    bool isPad = false;
    npusim::Field<uint8_t> leftPadding = 0;
    npusim::Field<uint8_t> rightPadding = 0;
    T paddingValue = T();
};

// Its value is the element's bits.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

enum class PaddingMode : uint8_t { Normal, Compact };

}  // namespace AscendC

namespace npusim {

// `unit` is the bytes that one step of the length, and of the global gap, stands for.
inline Bursts BurstsOf(const Call& call, const AscendC::DataCopyParams& params, bool loads, int64_t unit)
{
    const int64_t srcGap = params.srcStride.Checked(call, "srcStride");
    const int64_t dstGap = params.dstStride.Checked(call, "dstStride");
    return {params.blockCount.given, params.blockLen.Checked(call, "blockLen") * unit, (loads ? srcGap : dstGap) * unit,
        loads ? dstGap : srcGap};
}

inline Bursts BurstsOf(const Call& call, const AscendC::DataCopyExtParams& params, bool loads)
{
    constexpr bool IS_950 = __NPU_ARCH__ == 3510;
    const Bursts bursts = {params.blockCount.given, params.blockLen.given,
        (loads ? params.srcStride : params.dstStride).given, (loads ? params.dstStride : params.srcStride).given};
    CheckField(call, "blockLen", bursts.bytes, 0, (1 << 21) - 1);
    CheckField(call, loads ? "srcStride" : "dstStride", bursts.globalGapBytes, IS_950 && loads ? -bursts.bytes : 0,
        IS_950 ? (int64_t{1} << 40) - 1 : UINT32_MAX);
    CheckField(call, loads ? "dstStride" : "srcStride", bursts.localGapBlocks, 0, IS_950 ? UINT16_MAX : UINT32_MAX);
    return bursts;
}

inline LocalBursts LocalBurstsOf(const Call& call, const AscendC::DataCopyParams& params, bool counted = false)
{
    return {params.blockCount.given, params.blockLen.Checked(call, "blockLen"), params.srcStride.Checked(call, "srcStride"),
        params.dstStride.Checked(call, "dstStride"), counted};
}

template <typename T>
Padding PaddingOf(const AscendC::DataCopyPadExtParams<T>& params)
{
    return {params.leftPadding.given, params.rightPadding.given, params.isPad ? Fill::Value : Fill::Register,
        BitsOf(params.paddingValue)};
}

// A count is rounded down to whole blocks, as on the chip.
inline AscendC::DataCopyParams WholeBlocks(int64_t count, int64_t itemBits)
{
    return {1, count < 0 ? count : count * itemBits / 8 / BLOCK_BYTES, 0, 0};
}

inline void CheckElementAligned(const Call& call, const void* global, uint64_t itemBytes)
{
    if (reinterpret_cast<uintptr_t>(global) % itemBytes != 0) {
        Refuse(call, "misaligned", "needs its global address aligned to the element size");
    }
}

inline Bursts InMode(const Call& call, AscendC::PaddingMode mode, Bursts bursts)
{
    bursts.compact = mode == AscendC::PaddingMode::Compact;
    if (bursts.compact && __NPU_ARCH__ != 3510) {
        Refuse(call, "unsupported-call", "has PaddingMode::Compact on the 950 only");
    }
    return bursts;
}

}  // namespace npusim

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params, npusim::Site at = {})
{
    const npusim::Call call = {"DataCopy", at};
    npusim::CheckElementAligned(call, src.GetPhyAddr(), sizeof(T));
    npusim::CopyIn(call, dst.view, src.AddressForCopy(), npusim::BurstsOf(call, params, true, npusim::BLOCK_BYTES), {});
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params, npusim::Site at = {})
{
    const npusim::Call call = {"DataCopy", at};
    npusim::CheckElementAligned(call, dst.GetPhyAddr(), sizeof(T));
    npusim::CopyOut(call, dst.AddressForCopy(), src.view, npusim::BurstsOf(call, params, false, npusim::BLOCK_BYTES));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params, npusim::Site at = {})
{
    const npusim::Call call = {"DataCopy", at};
    npusim::CopyLocal(call, dst.view, src.view, npusim::LocalBurstsOf(call, params));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count, npusim::Site at = {})
{
    const npusim::Call call = {"DataCopy", at};
    npusim::CopyLocal(call, dst.view, src.view, npusim::LocalBurstsOf(call, npusim::WholeBlocks(count, npusim::BITS_OF<T>), true));
}

#define NPUSIM_COUNTED_COPY(Dst, Src)                                                          \
    template <typename T>                                                                      \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, int64_t count, npusim::Site at = {})   \
    {                                                                                          \
        DataCopy(dst, src, npusim::WholeBlocks(count, npusim::BITS_OF<T>), at);                         \
    }
NPUSIM_COUNTED_COPY(LocalTensor, GlobalTensor)
NPUSIM_COUNTED_COPY(GlobalTensor, LocalTensor)
#undef NPUSIM_COUNTED_COPY

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
    const DataCopyPadExtParams<T>& padding, npusim::Site at = {})
{
    const npusim::Call call = {"DataCopyPad", at};
    npusim::CopyIn(call, dst.view, src.AddressForCopy(),
        npusim::InMode(call, mode, npusim::BurstsOf(call, params, true)), npusim::PaddingOf(padding));
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
    const DataCopyPadParams& padding, npusim::Site at = {})
{
    const npusim::Call call = {"DataCopyPad", at};
    npusim::CopyIn(call, dst.view, src.AddressForCopy(),
        npusim::InMode(call, mode, npusim::BurstsOf(call, params, true, 1)), npusim::PaddingOf(padding));
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params,
    npusim::Site at = {})
{
    const npusim::Call call = {"DataCopyPad", at};
    npusim::CopyOut(call, dst.AddressForCopy(), src.view,
        npusim::InMode(call, mode, npusim::BurstsOf(call, params, false)));
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
    npusim::Site at = {})
{
    const npusim::Call call = {"DataCopyPad", at};
    npusim::CopyOut(call, dst.AddressForCopy(), src.view,
        npusim::InMode(call, mode, npusim::BurstsOf(call, params, false, 1)));
}

#if __NPU_ARCH__ == 3510
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

struct LoopModeParams {
    LoopModeParams() = default;
    LoopModeParams(uint32_t size1, uint32_t size2, uint64_t src1, uint64_t dst1, uint64_t src2, uint64_t dst2)
        : loop1Size(size1), loop2Size(size2), loop1SrcStride(src1), loop1DstStride(dst1), loop2SrcStride(src2),
          loop2DstStride(dst2)
    {}

    uint32_t loop1Size = 0;
    uint32_t loop2Size = 0;
    uint64_t loop1SrcStride = 0;
    uint64_t loop1DstStride = 0;
    uint64_t loop2SrcStride = 0;
    uint64_t loop2DstStride = 0;
};

inline void SetLoopModePara(const LoopModeParams& params, DataCopyMVType direction, npusim::Site at = {})
{
    const bool loads = direction == DataCopyMVType::OUT_TO_UB;
    const auto loop = [=](int64_t count, int64_t src, int64_t dst) {
        return npusim::CopyLoop{count, loads ? src : dst, loads ? dst : src};
    };
    const npusim::CopyLoop loops[] = {loop(params.loop1Size, params.loop1SrcStride, params.loop1DstStride),
        loop(params.loop2Size, params.loop2SrcStride, params.loop2DstStride)};
    npusim::SetCopyLoops({"SetLoopModePara", at}, loads, loops);
}

inline void ResetLoopModePara(DataCopyMVType direction, npusim::Site at = {})
{
    npusim::SetCopyLoops({"ResetLoopModePara", at}, direction == DataCopyMVType::OUT_TO_UB, nullptr);
}
#endif

template <typename T, TPosition = TPosition::MAX>
void SetPadValue(T value)
{
    npusim::SetPadRegister(npusim::BitsOf(value));
}

template <typename T>
void InitOutput(GlobalTensor<T> dst, uint32_t count, T value = 0, npusim::Site at = {})
{
    npusim::FillGlobal({"InitOutput", at}, dst.AddressForCopy(), count, sizeof(T), npusim::BitsOf(value));
}

template <typename T>
void Fill(GlobalTensor<T>& dst, uint64_t count, T value, npusim::Site at = {})
{
    npusim::FillGlobal({"Fill", at}, dst.AddressForCopy(), count, sizeof(T), npusim::BitsOf(value));
    pipe_barrier(PIPE_MTE3, at);  // the library's Fill ends with it, and its InitOutput does not
}

template <typename T>
void InitGlobalMemory(GlobalTensor<T>& dst, uint64_t count, T value, npusim::Site at = {})
{
    Fill(dst, count, value, at);
}

#define NPUSIM_ATOMIC(Operation)                                                                          \
    template <typename T>                                                                                 \
    void SetAtomic##Operation(npusim::Site at = {})                                                       \
    {                                                                                                     \
        npusim::SetAtomic({"SetAtomic" #Operation, at}, npusim::Atomic::Operation, npusim::TYPE_OF<T>);   \
    }
NPUSIM_ATOMIC(Add)
NPUSIM_ATOMIC(Max)
NPUSIM_ATOMIC(Min)
#undef NPUSIM_ATOMIC

inline void SetAtomicNone(npusim::Site at = {})
{
    npusim::SetAtomic({"SetAtomicNone", at}, npusim::Atomic::None, npusim::DType::Other);
}

inline void DisableDmaAtomic(npusim::Site at = {})
{
    SetAtomicNone(at);
}

}  // namespace AscendC
