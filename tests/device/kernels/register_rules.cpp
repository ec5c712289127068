// The 950's vector functions, its loads over several dimensions, and loop mode.
#include "bench.h"
#include "npusim/families/nddma.h"
#include "npusim/families/registers.h"

#if __NPU_ARCH__ == 3510
using namespace Reg;

namespace {

float* Raw(const LocalTensor<float>& tensor)
{
    return reinterpret_cast<float*>(tensor.GetPhyAddr());
}

struct Registers {
    RegTensor<float> u;
    RegTensor<float> v;
    MaskReg all = CreateMask<float>();
};

}  // namespace

RULE(reload_without_a_barrier, "hazard", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        auto [u, v, all] = Registers();
        LoadAlign(u, Raw(a));
        StoreAlign(Raw(b), u, all);
        if (broken) {
            LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
        } else {
            LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
        }
        LoadAlign(v, Raw(b));  // caught
        StoreAlign(Raw(c), v, all);
    }
    Store(c);
}

RULE(store_that_may_overtake_a_load, "hazard", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        auto [u, v, all] = Registers();
        LoadAlign(u, Raw(a));
        if (broken) {
            Duplicate(v, 1.0f);
        } else {
            Adds(v, u, 1.0f, all);
        }
        StoreAlign(Raw(a), v, all);  // caught
    }
    Store(a);
}

RULE(two_stores_to_one_place, "hazard", chip=3510)
{
    __VEC_SCOPE__ {
        auto [u, v, all] = Registers();
        Duplicate(u, 0.0f);
        Duplicate(v, 1.0f);
        StoreAlign(Raw(a), u, all);
        StoreAlign(Raw(a), broken ? v : u, all);  // caught
    }
    Store(a);
}

RULE(function_before_its_data, "hazard", chip=3510)
{
    DataCopy(a, xGm, N);
    if (!broken) {
        Sync<HardEvent::MTE2_V>();
    }
    {
        auto [u, v, all] = Registers();
        LoadAlign(u, Raw(a));  // caught
        StoreAlign(Raw(b), u, all);
    }
    Store(b);
}

RULE(store_without_the_tail_mask, "out-of-bounds", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        auto [u, v, all] = Registers();
        uint32_t left = N - 8;
        MaskReg tail = UpdateMask<float>(left);
        LoadAlign(u, Raw(a) + 8);
        StoreAlign(Raw(a) + 8, u, broken ? all : tail);  // caught
    }
    Store(a);
}

RULE(lanes_from_beyond_the_buffer, "uninitialised", chip=3510)
{
    Load();
    Duplicate(b, 0.0f, N);
    __VEC_SCOPE__ {
        auto [u, v, all] = Registers();
        MaskReg half = CreateMask<float, MaskPattern::H>();
        LoadAlign(u, Raw(a) + N / 2);
        Reduce<ReduceType::SUM>(v, u, broken ? all : half);
        StoreAlign(Raw(c), v, all);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, c, N);  // caught
}

RULE(register_load_off_a_block, "misaligned", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        RegTensor<float> u;
        if (broken) {
            LoadAlign(u, Raw(a) + 1);  // caught
        } else {
            LoadAlign<float, LoadDist::DIST_BRC_B32>(u, Raw(a) + 1);
        }
    }
    Store(a);
}

RULE(stream_that_jumps, "register-misuse", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        RegTensor<float> u;
        UnalignReg stream;
        LoadAlign(u, Raw(a));
        float* to = Raw(b);
        StoreUnAlign(to, u, stream, 3);
        if (!broken) {
            StoreUnAlignPost(to, stream, 0);
        }
        to += 9;
        StoreUnAlign(to, u, stream, 3);  // caught
    }
    Store(a);
}

RULE(stream_never_begun, "register-misuse", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        RegTensor<float> u;
        UnalignReg stream;
        LoadUnAlignPre(stream, Raw(a) + (broken ? 1 : 9));
        LoadUnAlign(u, stream, Raw(a) + 9);  // caught
    }
    Store(a);
}

RULE(copy_inside_a_function, "unsupported-call", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        if (broken) {
            DataCopy(b, xGm, N);  // caught
        }
    }
    Store(a);
}

RULE(bfloat16_times_a_scalar, "unsupported-dtype", chip=3510)
{
    Load();
    __VEC_SCOPE__ {
        RegTensor<bfloat16_t> u;
        MaskReg all = CreateMask<bfloat16_t>();
        if (broken) {
            Muls(u, u, 2.0f, all);  // caught
        } else {
            Adds(u, u, 2.0f, all);
        }
    }
    Store(a);
}

RULE(widening_without_a_layout, "unsupported-cast", chip=3510)
{
    static constexpr CastTrait EVEN = {RegLayout::ZERO};
    Load();
    __VEC_SCOPE__ {
        auto [u, v, all] = Registers();
        RegTensor<half> narrow;
        if (broken) {
            Cast(u, narrow, all);  // caught
        } else {
            Cast<float, half, EVEN>(u, narrow, all);
        }
    }
    Store(a);
}

RULE(dimensions_that_overlap, "aliasing", chip=3510)
{
    const NdDmaParams<float, 2> params = {{{1, 8}, {1, broken ? 7u : 8u}, {8, 8}}, 0};
    DataCopy(a, xGm, params);  // caught
    Store(a);
}

RULE(dimensions_beyond_the_tensor, "out-of-bounds", chip=3510)
{
    const NdDmaParams<float, 2> params = {{{8, broken ? 2u : 1u}, {1, 8}, {8, 8}}, 0};
    DataCopy(a, xGm, params);  // caught
    Store(a);
}

RULE(loop_mode_left_on, "leftover-state", chip=3510)
{
    Load();
    Store(a);
    SetLoopModePara({2, 1, 32, 32, 0, 0}, DataCopyMVType::OUT_TO_UB);  // caught
    ResetLoopModePara(broken ? DataCopyMVType::UB_TO_OUT : DataCopyMVType::OUT_TO_UB);
}
#endif
