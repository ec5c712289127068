// Which parts of a kernel ran. It is compiled with -fsanitize-coverage=trace-pc, which starts each block of straight
// code with a call; a mark is the address that such a call returns to.
#pragma once

#include "wire.h"

namespace ascendgen::coverage {

// Both are arrays of uint32_t.
wire::Bytes passed_marks();
wire::Bytes all_marks();

} // namespace ascendgen::coverage
