// A test bench for the CPU model: kernels register themselves, and driver.cpp runs one by name.
#pragma once

#include "kernel_operator_list_tensor_intf.h"

using namespace AscendC;

struct Arguments {
    bool broken;
    uint64_t count;  // elements of x
    uint32_t tile;
    uint8_t* x;
    uint8_t* y;
    uint8_t* workspace;
    uint8_t* tiling;
    uint8_t* list;  // of x and y
};

struct Registration {
    Registration(const char* name, void (*kernel)(const Arguments&));
};

template <typename T>
GlobalTensor<T> Global(uint8_t* address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(address));
    return tensor;
}

// What most kernels start from: float tensors, and three buffers of N floats.
struct Bench : Arguments {
    static constexpr int N = 64;

    explicit Bench(const Arguments& arguments) : Arguments(arguments)
    {
        pipe.InitBuffer(first, N * sizeof(float));
        pipe.InitBuffer(second, N * sizeof(float));
        pipe.InitBuffer(third, N * sizeof(float));
        a = first.Get<float>();
        b = second.Get<float>();
        c = third.Get<float>();
    }

    template <HardEvent event>
    void Sync()
    {
        const TEventID id = pipe.FetchEventID(event);
        SetFlag<event>(id);
        WaitFlag<event>(id);
    }

    template <typename T>
    LocalTensor<T> Scratch(uint32_t elements)
    {
        TBuf<> buffer;
        pipe.InitBuffer(buffer, elements * sizeof(T));
        return buffer.Get<T>();
    }

    // Brings x into `a`, ready for any pipe.
    void Load()
    {
        DataCopy(a, xGm, N);
        PipeBarrier<PIPE_ALL>();
    }

    // Ends a kernel properly, by giving each core's part of y a value.
    void Store(const LocalTensor<float>& from)
    {
        PipeBarrier<PIPE_ALL>();
        DataCopy(yGm[GetBlockIdx() * N], from, N);
    }

    TPipe pipe;
    TBuf<> first;
    TBuf<> second;
    TBuf<> third;
    LocalTensor<float> a;
    LocalTensor<float> b;
    LocalTensor<float> c;
    GlobalTensor<float> xGm = Global<float>(x);
    GlobalTensor<float> yGm = Global<float>(y);
    GlobalTensor<float> workGm = Global<float>(workspace);
};

#define KERNEL(name)                                                                                  \
    struct Kernel_##name : Bench {                                                                    \
        using Bench::Bench;                                                                           \
        void Run();                                                                                   \
    };                                                                                                \
    static Registration registered_##name(#name, [](const Arguments& all) { Kernel_##name(all).Run(); }); \
    void Kernel_##name::Run()

// A kernel that breaks `rule` when `broken` is set, and passes when it is not. test_rules.py reads the options, and
// expects the finding on the line that ends in "// caught".
#define RULE(name, rule, ...) KERNEL(name)
