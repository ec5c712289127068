// Rules of the cube unit and of flags between cores, and the products that are compared with NumPy.
#include "bench.h"
#include "npusim/families/cube.h"

namespace {

constexpr int SIDE = 16;

constexpr int InFractals(int elements, int side = SIDE)
{
    return (elements + side - 1) / side;
}

// The steps of one product of an m x k matrix with the transpose of an n x k one, which follows it in memory.
template <typename T, typename Sum = float>
struct Steps {
    Steps(Bench& owner, int rows, int columns, int depth) : bench(owner), m(rows), n(columns), k(depth) {}

    template <TPosition position, typename U = T>
    LocalTensor<U> Buffer(int fractals)
    {
        TBuf<position> buffer;
        bench.pipe.InitBuffer(buffer, fractals * 512);
        return buffer.template Get<U>();
    }

    void Fetch(uint8_t* matrices)
    {
        DataCopy(leftL1, Global<T>(matrices), Nd2NzParams(1, m, k, 0, k, bands * SIDE, 1, 0));
        DataCopy(rightL1, Global<T>(matrices)[m * k], Nd2NzParams(1, n, k, 0, k, strips * SIDE, 1, 0));
    }

    void Load()
    {
#if __NPU_ARCH__ == 3510
        LoadData(left, leftL1, LoadData2DParamsV2(0, 0, bands, blocks, bands, bands, false, 0));  // caught in Load
        LoadData(right, rightL1, LoadData2DParamsV2(0, 0, strips, blocks, strips, strips, false, 0));
#else
        for (int band = 0; band < bands; ++band) {
            LoadData(left[band * blocks * 512 / sizeof(T)], leftL1, LoadData2DParams(band, blocks, bands, 0, 0, 0, 0));
        }
        LoadData(right, rightL1, LoadData2DParams(0, strips * blocks, 1, 0, 0, false, 0));
#endif
    }

    void Multiply(bool fromZero = true)
    {
        Mmad(sums, left, right, MmadParams(m, n, k, 0, false, fromZero));  // caught in Multiply
    }

    void Drain(uint8_t* to)
    {
        Fixpipe(Global<Sum>(to), sums, FixpipeParamsV220(n, m, bands * SIDE, n, false));  // caught in Drain
    }

    void Prepare()
    {
        Fetch(bench.x);
        bench.Sync<HardEvent::MTE2_MTE1>();
        Load();
        bench.Sync<HardEvent::MTE1_M>();
    }

    void All(uint8_t* to)
    {
        Prepare();
        Multiply();
        bench.Sync<HardEvent::M_FIX>();
        Drain(to);
    }

    Bench& bench;
    const int m, n, k;
    const int bands = InFractals(m), strips = InFractals(n), blocks = InFractals(k, 32 / sizeof(T));
    LocalTensor<T> leftL1 = Buffer<TPosition::A1>(bands * blocks);
    LocalTensor<T> rightL1 = Buffer<TPosition::B1>(strips * blocks);
    LocalTensor<T> left = Buffer<TPosition::A2>(bands * blocks);
    LocalTensor<T> right = Buffer<TPosition::B2>(strips * blocks);
    LocalTensor<Sum> sums = Buffer<TPosition::CO1, Sum>(2 * bands * strips);
};

// Reads 64 floats, and writes as many.
struct Small : Steps<half> {
    explicit Small(Bench& owner) : Steps(owner, 8, 8, 8) {}
};

}  // namespace

#define PRODUCT(name, ...)                                   \
    KERNEL(name)                                             \
    {                                                        \
        KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);      \
        Steps<__VA_ARGS__>(*this, 37, 21, count).All(y);     \
    }
PRODUCT(product_float16, half)
PRODUCT(product_float32, float)
PRODUCT(product_int8, int8_t, int32_t)

// The cube core multiplies into the workspace, and each of its vector cores doubles one half.
RULE(vector_cores_do_not_wait_for_the_product, "core-race")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    constexpr int HALF = N / 2;
    uint8_t* const shared = GetUserWorkspace(workspace);
    if ASCEND_IS_AIC {
        Small(*this).All(shared);
        CrossCoreSetFlag<2, PIPE_FIX>(0);
        return;
    }
    if (!broken) {
        CrossCoreWaitFlag<2, PIPE_MTE2>(0);
    }
    DataCopy(a, Global<float>(shared)[GetBlockIdx() * HALF], HALF);  // caught
    Sync<HardEvent::MTE2_V>();
    Add(b, a, a, HALF);
    Sync<HardEvent::V_MTE3>();
    DataCopy(yGm[GetBlockIdx() * HALF], b, HALF);
}

RULE(one_vector_core_never_answers, "deadlock")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    if ASCEND_IS_AIC {
        CrossCoreWaitFlag<2, PIPE_MTE2>(1);  // caught
        Small(*this).All(y);
    } else if (!broken || GetSubBlockIdx() == 0) {
        CrossCoreSetFlag<2, PIPE_MTE3>(1);
    }
}

RULE(flag_between_kinds_with_one_kind, "wrong-core")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    if (broken) {
        CrossCoreSetFlag<2, PIPE_FIX>(0);  // caught
    }
    Small(*this).All(y);
}

RULE(l1_read_before_it_is_filled, "hazard", chip=3510, caught_in="Load")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    Small steps(*this);
    if (broken) {
        steps.Fetch(x);
        steps.Load();
    }
    steps.All(y);
}

RULE(sums_read_before_they_are_made, "hazard", caught_in="Drain")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    Small steps(*this);
    steps.Prepare();
    steps.Multiply();
    if (!broken) {
        Sync<HardEvent::M_FIX>();
    }
    steps.Drain(y);
}

RULE(sums_added_to_nothing, "uninitialised", caught_in="Drain")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    Small steps(*this);
    steps.Prepare();
    steps.Multiply(!broken);
    Sync<HardEvent::M_FIX>();
    steps.Drain(y);
}

RULE(operand_still_in_l1, "wrong-memory", caught_in="Multiply")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    Small steps(*this);
    steps.Prepare();
    steps.left = broken ? steps.leftL1 : steps.left;
    steps.Multiply();
    Sync<HardEvent::M_FIX>();
    steps.Drain(y);
}

RULE(l0a_too_small, "cube-capacity")
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    Small(*this).All(y);
    TBuf<TPosition::A2> rest;
    pipe.InitBuffer(rest, TOTAL_L0A_SIZE - (broken ? 0 : 512));  // caught
}
