// What each instruction computes and takes, from the headers of pto-isa (include/pto/npu/a2a3 and a5).
#pragma once

#include "../../runtime/chip.h"

namespace npusim::tiles {

// How the last source lies against the destination.
enum class Spread : uint8_t { None, PerRow, PerColumn };

struct Traits {
    const char* name;
    Op op;
    Support support;
    Spread spread = Spread::None;
};

// Those of the current instruction, once it is known to take `type`.
const Traits& RequireInstruction(DType type);
bool IsInstruction(const char* name);
void RequireConversion(DType to, DType from);

}  // namespace npusim::tiles
