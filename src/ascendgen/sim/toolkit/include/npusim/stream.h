// What `kernel<<<blocks, ubBytes, stream>>>(arguments)` becomes on the CPU model.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace npusim {

enum class Use : uint8_t {
    Read,
    Write,      // every byte
    Update,     // any part
    Workspace,  // the kernel's own part of it
    List,       // the description of a list of tensors, which holds their addresses
};

// A chip lets a kernel touch any address. The model is told what the stream's next kernel may touch, and how.
void Allow(void* stream, const char* name, const void* address, uint64_t bytes, uint32_t itemBytes, Use use);

// What a kernel's qualifiers, and the options of its file, say.
struct Qualifiers {
    int kernelType;
    bool batchSchedule;
    bool autoSync;  // the compiler orders what it can
};

struct Grid {
    uint32_t blocks;
    uint32_t ubBytes;
    void* stream;
};

// Copies `closure`, as a launch copies its arguments.
void Enqueue(const Qualifiers& qualifiers, const Grid& grid, void (*run)(void*), const void* closure, size_t bytes);

// Where the running kernel finds the memory that its caller has at `address`.
uint8_t* OnChip(uint8_t* address);

template <typename Value>
const Value& OnChip(const Value& value)
{
    return value;
}

template <typename... Parameter>
struct Launcher {
    void operator()(Parameter... arguments) const
    {
        const auto closure = [kernel = kernel, arguments...] { kernel(OnChip(arguments)...); };
        const auto run = [](void* copy) { (*static_cast<decltype(&closure)>(copy))(); };
        Enqueue(qualifiers, grid, run, &closure, sizeof(closure));
    }

    void (*kernel)(Parameter...);
    Qualifiers qualifiers;
    Grid grid;
};

template <typename... Parameter>
Launcher<Parameter...> Chevrons(void (*kernel)(Parameter...), const Qualifiers& qualifiers, const Grid& grid)
{
    return {kernel, qualifiers, grid};
}

}  // namespace npusim
