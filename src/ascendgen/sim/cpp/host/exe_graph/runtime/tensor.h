#pragma once

#include "exe_graph/runtime/storage_shape.h"
#include "graph/types.h"

namespace gert {

class CompileTimeTensorDesc {
public:
    CompileTimeTensorDesc(ge::DataType dtype, ge::Format format) : dtype_(dtype), format_(format) {}
    ge::DataType GetDataType() const { return dtype_; }
    ge::Format GetStorageFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_; }
    const CompileTimeTensorDesc& GetFormat() const { return *this; }

private:
    ge::DataType dtype_;
    ge::Format format_;
};

struct Stride : Shape {
    using Shape::Shape;

    int64_t GetStride(size_t axis) const { return GetDim(axis); }
    void SetStride(size_t axis, int64_t stride) { SetDim(axis, stride); }
    Stride& AppendStride(int64_t stride) { return static_cast<Stride&>(AppendDim(stride)); }
};

// Only a tensor with `ValueDepend` has data on the host.
class Tensor : public CompileTimeTensorDesc {
public:
    Tensor(ge::DataType dtype, ge::Format format, const Shape& shape, const void* data)
        : CompileTimeTensorDesc(dtype, format), data_(data)
    {
        shape_.MutableStorageShape() = shape;
    }
    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    Shape& MutableStorageShape() { return shape_.MutableStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }
    const void* GetAddr() const { return data_; }
    template <typename T>
    const T* GetData() const
    {
        return static_cast<const T*>(data_);
    }

    // For the harness. Only a tensor with `IgnoreContiguous` may be a view.
    bool isView = false;
    Stride strides;

private:
    StorageShape shape_;
    const void* data_;
};

} // namespace gert
