// The dtypes of tensors, under CANN's names and numbers but without its headers.

#ifndef ASCENDGEN_V1_HOST_DTYPE_H
#define ASCENDGEN_V1_HOST_DTYPE_H

#include <cstdint>

namespace ascendgen::v1::host {

enum class DType : int32_t {
    FLOAT = 0,
    FLOAT16 = 1,
    UNDEFINED = 28,
};

} // namespace ascendgen::v1::host

#endif
