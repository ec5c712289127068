// A tensor as its caller holds it.

#ifndef ASCENDGEN_V1_LAUNCH_TENSOR_H
#define ASCENDGEN_V1_LAUNCH_TENSOR_H

#include <vector>

#include "../host/call.h"

#define ASCENDGEN_EXPORT __attribute__((visibility("default")))

namespace ascendgen::v1::launch {

using host::DType;
using host::Status;

struct Tensor {
    void* data = nullptr; // the first element, in the chip's memory
    DType dtype = DType::kUndefined;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides = {}; // in elements, for a tensor that the spec calls `strided`; empty if it is dense
};

// From the first element to the end of the last.
inline uint64_t BytesSpanned(const Tensor& tensor)
{
    int64_t size = 1;
    int64_t span = 1;
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
        size *= tensor.shape[axis];
        span += tensor.strides.empty() ? 0 : (tensor.shape[axis] - 1) * tensor.strides[axis];
    }
    const int64_t elements = size == 0 || tensor.strides.empty() ? size : span;
    return static_cast<uint64_t>(elements * host::BitsOf(tensor.dtype) + 7) / 8;
}

inline bool SpansMeet(const Tensor& a, const Tensor& b)
{
    const auto first = reinterpret_cast<uintptr_t>(a.data);
    const auto second = reinterpret_cast<uintptr_t>(b.data);
    return host::Maximum(first, second) < host::Minimum(first + BytesSpanned(a), second + BytesSpanned(b));
}

} // namespace ascendgen::v1::launch

#endif // ASCENDGEN_V1_LAUNCH_TENSOR_H
