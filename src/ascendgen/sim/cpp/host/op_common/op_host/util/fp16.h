#pragma once

#include "../../../../runtime/floats.h"

namespace Ops::Base {

struct fp16_t {
    fp16_t() = default;
    fp16_t(const uint16_t& bits) : val(bits) {}
    template <typename T>
    fp16_t(const T& value) : val(npusim::FloatToHalf(static_cast<float>(value)))
    {}
    operator float() const { return toFloat(); }
    float toFloat() const { return npusim::HalfToFloat(val); }

    uint16_t val = 0;
};

} // namespace Ops::Base
