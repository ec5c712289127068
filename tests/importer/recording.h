// Stands in for the toolkit: kernels print what they are given, and do nothing.
#pragma once
#include <cstdint>
#include <cstdio>
#include <type_traits>

#define __global__
#define __aicore__
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define REGISTER_TILING_DEFAULT(type) std::puts("register " #type)
#define GET_TILING_DATA_WITH_STRUCT(type, name, from) type name = *reinterpret_cast<const type*>(from)
#define TILING_KEY_IS(key) (currentKey == (key))
#define DT_FLOAT 0
#define DT_FLOAT16 1

using GM_ADDR = const char*;
using half = short;
inline uint64_t currentKey = 0;

inline void Print(GM_ADDR name) { std::printf(" %s", name); }
inline void Print(int number) { std::printf(" %d", number); }
template <typename Tiling> void Print(Tiling* tiling) { std::printf(" size=%d", static_cast<int>(tiling->size)); }

template <typename... Arguments> void Record(const char* what, Arguments... arguments)
{
    std::printf("%s", what);
    (Print(arguments), ...);
    std::puts("");
}

template <typename T, int N = 0> struct Recorder {
    template <typename... A> explicit Recorder(A... a) { Record(__PRETTY_FUNCTION__, a...); }
    template <typename... A> void Init(A... a) { Record("Init", a...); }
    template <int I> void Set(int value) { Record("Set", I, value); }
    void Process() { Record("Process"); }
};
template <typename T> using Small = Recorder<T, 100>;
template <typename T, bool ALIGNED> using Large = Recorder<T, ALIGNED>;
