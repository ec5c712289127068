#pragma once

#include "../../../../runtime/floats.h"

namespace Ops::Base {

struct bfloat16 {
    bfloat16() = default;
    bfloat16(float number) : value(npusim::FloatToBfloat(number)) {}
    operator float() const { return npusim::BfloatToFloat(value); }

    uint16_t value = 0;
};

} // namespace Ops::Base
