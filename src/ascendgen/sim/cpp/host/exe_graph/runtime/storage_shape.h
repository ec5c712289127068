#pragma once

#include "exe_graph/runtime/shape.h"

namespace gert {

// The model lays every tensor out as it is declared, so the origin shape is the storage shape.
class StorageShape {
public:
    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>&, const std::initializer_list<int64_t>& stored) : shape_(stored) {}

    const Shape& GetOriginShape() const { return shape_; }
    const Shape& GetStorageShape() const { return shape_; }
    const Shape& GetShape() const { return shape_; }
    Shape& MutableOriginShape() { return shape_; }
    Shape& MutableStorageShape() { return shape_; }
    bool operator==(const StorageShape& other) const { return shape_ == other.shape_; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

private:
    Shape shape_;
};

} // namespace gert
