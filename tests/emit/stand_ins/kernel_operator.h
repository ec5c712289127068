// Stands in for the toolkit, and prints whatever an entry point does.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <string>
#include <typeinfo>

#define __global__
#define __aicore__
#define GM_ADDR const char*

struct half {
    float value;
    explicit half(float from) : value(from) {}
};
struct bfloat16_t {
    float value;
    explicit bfloat16_t(float from) : value(from) {}
};

namespace recording {

inline uint64_t key = 0;

template <typename T>
std::string NameOf()
{
    char* demangled = abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr);
    const std::string name = demangled;
    std::free(demangled);
    return name;
}

inline std::string Show(const char* address) { return address; }
inline std::string Show(float value) { return "float " + std::to_string(value); }
inline std::string Show(half value) { return "half " + std::to_string(value.value); }
inline std::string Show(bfloat16_t value) { return "bfloat16_t " + std::to_string(value.value); }
template <typename T>
std::string Show(const T*)
{
    return "&" + NameOf<T>();
}

template <typename... Arguments>
void Call(const std::string& name, Arguments... arguments)
{
    std::string shown;
    ((shown += (shown.empty() ? "" : ", ") + Show(arguments)), ...);
    std::printf("%s(%s); ", name.c_str(), shown.c_str());
}

template <typename Self>
struct Kernel {
    template <typename... Arguments>
    explicit Kernel(Arguments... arguments) { Call(NameOf<Self>(), arguments...); }
    template <typename... Arguments>
    void Init(Arguments... arguments) { Call("Init", arguments...); }
    template <typename... Arguments>
    void InitTiling(Arguments... arguments) { Call("InitTiling", arguments...); }
    void Process() { Call("Process"); }
    template <int passes>
    void Repeat() { Call("Repeat" + std::to_string(passes)); }
};

} // namespace recording

namespace AscendC {
struct TPipe {
    TPipe() { recording::Call("TPipe"); }
};
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return workspace; }
} // namespace AscendC

struct HostMacroTiling {};

#define KERNEL_TASK_TYPE_DEFAULT(type) recording::Call("default", #type)
#define KERNEL_TASK_TYPE(key, type) static_assert(true)
#define REGISTER_TILING_DEFAULT(Struct) recording::Call("register", #Struct)
#define REGISTER_TILING_FOR_TILINGKEY(test, Struct) static_assert(sizeof(Struct) > 0)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, from) \
    recording::Call("fetch", from);                     \
    [[maybe_unused]] const Struct name{}
#define GET_TILING_DATA(name, from) GET_TILING_DATA_WITH_STRUCT(HostMacroTiling, name, from)
#define TILING_KEY_IS(value) (recording::key == (value))
