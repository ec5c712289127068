#pragma once

#include <stdint.h>

namespace ascendgen {

// Calls the instantiation of the entry point that `key` names. Each kernel binary has its own.
// `arguments` are the inputs, the outputs, the workspace and the tiling data.
void enter(uint64_t key, uint8_t* const* arguments);

} // namespace ascendgen
