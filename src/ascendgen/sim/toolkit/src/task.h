// One launch, from its place in a stream to its results.
#pragma once

#include <string>
#include <vector>

#include "npusim/stream.h"

namespace npusim {

struct Allowed {
    std::string name;
    uint8_t* address;
    uint64_t bytes;
    uint32_t itemBytes;
    Use use;
};

struct Task {
    Qualifiers qualifiers;
    Grid grid;
    void (*run)(void*);
    std::vector<max_align_t> closure;
    std::vector<Allowed> memory;
};

// Returns the model's finding, or nothing if there is none. Only then is the caller's memory changed.
std::string Run(Task& task);

}  // namespace npusim
