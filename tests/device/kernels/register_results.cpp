// What the 950's own instructions compute. test_registers.py has the expected values.
#include "bench.h"
#include "npusim/families/nddma.h"
#include "npusim/families/registers.h"
#include "npusim/families/threads.h"

#if __NPU_ARCH__ == 3510
using namespace Reg;

namespace {

constexpr int BYTES = 2048;

// Calls `body(x, y)` on on-chip copies of the first BYTES of the tensors. y starts as zeros.
template <typename In, typename Out, typename Body>
void OnChip(Bench& bench, Body body)
{
    const auto in = bench.Scratch<uint8_t>(BYTES);
    const auto out = bench.Scratch<uint8_t>(BYTES);
    DataCopy(in, Global<uint8_t>(bench.x), BYTES);
    Duplicate<uint8_t>(out, 0, BYTES);
    PipeBarrier<PIPE_ALL>();
    body(in.ReinterpretCast<In>(), out.ReinterpretCast<Out>());
    PipeBarrier<PIPE_ALL>();
    DataCopy(Global<uint8_t>(bench.y), out, BYTES);
}

template <typename In, typename Out = In>
void InFunction(Bench& bench, void (*body)(In* x, Out* y, MaskReg& all))
{
    OnChip<In, Out>(bench, [=](const LocalTensor<In>& x, const LocalTensor<Out>& y) {
        __VEC_SCOPE__ {
            MaskReg all = CreateMask<uint8_t>();
            body(reinterpret_cast<In*>(x.GetPhyAddr()), reinterpret_cast<Out*>(y.GetPhyAddr()), all);
        }
    });
}

constexpr CastTrait TraitAt(RegLayout layout, SatMode saturation = SatMode::NO_SAT)
{
    return {layout, saturation, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
}

constexpr CastTrait EVEN = TraitAt(RegLayout::ZERO);
constexpr CastTrait ODD = TraitAt(RegLayout::ONE);
constexpr CastTrait SATURATING = TraitAt(RegLayout::ZERO, SatMode::SAT);

}  // namespace

#define FUNCTION(name, In, Out)                                   \
    static void Function_##name(In* x, Out* y, MaskReg& all);     \
    KERNEL(name) { InFunction<In, Out>(*this, Function_##name); } \
    static void Function_##name(In* x, Out* y, [[maybe_unused]] MaskReg& all)

FUNCTION(tails, float, float)
{
    RegTensor<float> u, zeroed, merged;
    uint32_t left = 70;
    Duplicate(merged, 0.0f);
    for (uint16_t step = 0; step < 2; ++step) {
        MaskReg tail = UpdateMask<float>(left);
        LoadAlign(u, x, CreateAddrReg<float>(step, 64));
        Add(zeroed, merged, u, tail);
        Add<float, MaskMergeMode::MERGING>(merged, merged, u, tail);
    }
    StoreAlign<float, PostLiteral::POST_MODE_UPDATE>(y, zeroed, 64, all);
    StoreAlign(y, merged, all);
}

FUNCTION(distributions, uint16_t, uint16_t)
{
    RegTensor<uint16_t> each[8];
    LoadAlign<uint16_t, LoadDist::DIST_BRC_B16>(each[0], x + 3);
    LoadAlign<uint16_t, LoadDist::DIST_US_B16>(each[1], x);
    LoadAlign<uint16_t, LoadDist::DIST_DS_B16>(each[2], x);
    LoadAlign<uint16_t, LoadDist::DIST_BLK>(each[3], x);
    LoadAlign<uint16_t, LoadDist::DIST_E2B_B16>(each[4], x + 8);
    LoadAlign<uint16_t, DataCopyMode::DATA_BLOCK_COPY>(each[5], x, 3, all);
    LoadAlign<uint16_t, LoadDist::DIST_DINTLV_B16>(each[6], each[7], x);
    for (int index = 0; index < 6; ++index) {
        StoreAlign(y + 128 * index, each[index], all);
    }
    StoreAlign<uint16_t, StoreDist::DIST_INTLV_B16>(y + 128 * 6, each[7], each[6], all);
}

FUNCTION(cast_layouts, half, float)
{
    RegTensor<half> narrow;
    RegTensor<float> wide;
    LoadAlign(narrow, x);
    Cast<float, half, ODD>(wide, narrow, all);
    StoreAlign(y, wide, all);
    LoadAlign<half, LoadDist::DIST_UNPACK_B16>(narrow, x);
    Cast<float, half, EVEN>(wide, narrow, all);
    Muls(wide, wide, 1.1f, all);
    Cast<half, float, EVEN>(narrow, wide, all);
    StoreAlign<half, StoreDist::DIST_PACK_B32>(reinterpret_cast<half*>(y + 64), narrow, all);
}

FUNCTION(reductions, float, float)
{
    RegTensor<float> u, v;
    uint32_t left = 37;
    MaskReg tail = UpdateMask<float>(left);
    LoadAlign(u, x);
    Reduce<ReduceType::MAX>(v, u, tail);
    StoreAlign(y, v, all);
    ReduceDataBlock<ReduceType::MIN>(v, u, tail);
    StoreAlign(y + 64, v, all);
    Reduce<ReduceType::SUM>(v, u, tail);
    Duplicate(v, v, all);
    StoreAlign(y + 128, v, all);
}

FUNCTION(squeezed_stream, int32_t, int32_t)
{
    RegTensor<int32_t> u;
    MaskReg positive;
    UnalignReg loads, stores;
    ClearSpr<SpecialPurposeReg::AR>();
    LoadUnAlignPre(loads, ++x);
    for (uint16_t step = 0; step < 3; ++step) {
        LoadUnAlign(u, loads, x, 64);
        Compares<int32_t, CMPMODE::GT>(positive, u, 0, all);
        Squeeze<int32_t, Reg::GatherMaskMode::STORE_REG>(u, u, positive);
        StoreUnAlign(y + 3, u, stores);
    }
    StoreUnAlignPost(y + 3, stores);
}

FUNCTION(indexed, int64_t, int64_t)
{
    RegTensor<int32_t> falling, rising;
    RegTensor<int64_t, RegTraitNumTwo> u;
    Arange<int32_t, IndexOrder::DECREASE_ORDER>(falling, 5);
    Gather(u, x, reinterpret_cast<RegTensor<uint32_t>&>(falling), all);
    Muls(u, u, 3, all);
    Arange(rising, 0);
    ShiftLefts(rising, rising, 1, all);
    Scatter(y, u, reinterpret_cast<RegTensor<uint32_t>&>(rising), all);
}

// `tile` is the value of bit 48, and `count` that of bit 60.
KERNEL(saturation)
{
    SetCtrlSpr<48, 48>(tile);
    SetCtrlSpr<60, 60>(count);
    InFunction<float, half>(*this, [](float* x, half* y, MaskReg& all) {
        RegTensor<float> wide;
        RegTensor<half> narrow;
        LoadAlign(wide, x);
        Cast<half, float, SATURATING>(narrow, wide, all);
        StoreAlign<half, StoreDist::DIST_PACK_B32>(y, narrow, all);
    });
}

// y is the codes of x, then at byte 1024 the values of all 256 codes.
template <typename T>
void CastBytes(Bench& bench)
{
    OnChip<float, T>(bench, [](const LocalTensor<float>& x, const LocalTensor<T>& y) {
        Cast(y, x, RoundMode::CAST_RINT, 512);
        CreateVecIndex<int8_t>(x.ReinterpretCast<int8_t>(), 0, 256);
        Cast(y[1024].template ReinterpretCast<float>(), x.ReinterpretCast<T>(), RoundMode::CAST_NONE, 256);
    });
}

KERNEL(float8_e4m3fn)
{
    CastBytes<fp8_e4m3fn_t>(*this);
}

KERNEL(float8_e5m2)
{
    CastBytes<fp8_e5m2_t>(*this);
}

KERNEL(int4)
{
    OnChip<half, int4b_t>(*this, [](const LocalTensor<half>& x, const LocalTensor<int4b_t>& y) {
        Cast(y, x, RoundMode::CAST_RINT, 256);
        Cast(y[1024].ReinterpretCast<half>(), y, RoundMode::CAST_NONE, 256);
    });
}

KERNEL(dimensions)
{
    OnChip<float, float>(*this, [this](const LocalTensor<float>&, const LocalTensor<float>& y) {
        static constexpr NdDmaConfig EDGES = {true};
        const NdDmaParams<float, 3> params = {{{7, 1, 0}, {1, 8, 64}, {5, 7, 2}, {2, 0, 0}, {1, 1, 0}}, -1};
        DataCopy(y, xGm, params);
        DataCopy<float, 3, EDGES>(y[128], xGm, params);
        SetLoopModePara({2, 3, 40, 32, 400, 64}, DataCopyMVType::OUT_TO_UB);
        DataCopyPad<float, PaddingMode::Compact>(y[256], xGm, {2, 12, 4, 0, 0}, {true, 0, 0, 9});
        ResetLoopModePara(DataCopyMVType::OUT_TO_UB);
    });
}

// A sum within each warp, and then of the warps' sums.
static void SumTogether(int32_t* x, int32_t* y)
{
    int32_t sum = x[threadIdx.x];
    for (int step = 16; step > 0; step /= 2) {
        sum += asc_shfl_down(sum, step);
    }
    if (threadIdx.x % warpSize == 0) {
        y[1 + threadIdx.x / warpSize] = sum;
    }
    asc_syncthreads();
    if (threadIdx.x < 3) {
        y[0] = asc_reduce_add(y[1 + threadIdx.x]);
        y[4] = asc_ballot(threadIdx.x != 1);
    }
}

KERNEL(threads_together)
{
    OnChip<int32_t, int32_t>(*this, [](const LocalTensor<int32_t>& x, const LocalTensor<int32_t>& y) {
        asc_vf_call<SumTogether>(dim3(96), reinterpret_cast<int32_t*>(x.GetPhyAddr()),
            reinterpret_cast<int32_t*>(y.GetPhyAddr()));
    });
}
#endif
