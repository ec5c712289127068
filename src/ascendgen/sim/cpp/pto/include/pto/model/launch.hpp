// The launch. No host compiler parses triple chevrons, so the build turns
//
//     kernel<<<blocks, nullptr, stream>>>(arguments)
//
// into `kernel << npusim::tiles::Chevrons(blocks, nullptr, stream)(arguments)`. Every core then runs the launcher.
#pragma once

#include "tiles.hpp"

namespace npusim::tiles {

template <typename Run>
struct PendingLaunch {
    Run run;
};

struct Chevrons {
    Chevrons(int64_t blocks, const void* = nullptr, const void* = nullptr, Site at = {})
    {
        StartKernel({"the launcher", at}, blocks);
    }

    template <typename... Arguments>
    auto operator()(Arguments... arguments) const
    {
        const auto run = [=](auto kernel) { kernel(arguments...); };
        return PendingLaunch<decltype(run)>{run};
    }
};

template <typename... Parameters, typename Run>
void operator<<(void (*kernel)(Parameters...), PendingLaunch<Run> pending)
{
    pending.run(kernel);
}

// Attributes travel in the place of tiling data, where a kernel's own reads would be counted.
template <typename T>
T Attribute(const uint8_t* attributes, int64_t offset)
{
    T value;
    CopyUnseen(&value, attributes + offset, sizeof(T));
    return value;
}

// The device compiler also has these two as variables.
template <int64_t (*read)()>
struct Register {
    operator int64_t() const { return read(); }
};

}  // namespace npusim::tiles

inline constexpr npusim::tiles::Register<get_block_idx> block_idx;
inline constexpr npusim::tiles::Register<get_block_num> block_num;
