// An operator's prototype is for the graph engine. Host files include it, and the model needs nothing that it says.
#pragma once

#include "graph/types.h"

namespace ascendgen::host {

struct Prototype {
    constexpr Prototype Line() const { return {}; }
};

} // namespace ascendgen::host

#define REG_OP(type) [[maybe_unused]] static constexpr auto type##Prototype = ::ascendgen::host::Prototype()
#define INPUT(...) Line()
#define OPTIONAL_INPUT(...) Line()
#define DYNAMIC_INPUT(...) Line()
#define OUTPUT(...) Line()
#define DYNAMIC_OUTPUT(...) Line()
#define ATTR(...) Line()
#define REQUIRED_ATTR(...) Line()
#define DATATYPE(...) Line()
#define OP_END_FACTORY_REG(type) Line();
