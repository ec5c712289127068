#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;

    const Shape* GetInputShape(size_t index) const { return shapeOf(GetInputTensor(index)); }
    const Shape* GetRequiredInputShape(size_t irIndex) const { return shapeOf(GetRequiredInputTensor(irIndex)); }
    const Shape* GetOptionalInputShape(size_t irIndex) const { return shapeOf(GetOptionalInputTensor(irIndex)); }
    const Shape* GetDynamicInputShape(size_t irIndex, size_t index) const
    {
        return shapeOf(GetDynamicInputTensor(irIndex, index));
    }
    Shape* GetOutputShape(size_t index)
    {
        Tensor* tensor = node_.outputs.present.find(index);
        return tensor == nullptr ? nullptr : &tensor->MutableStorageShape();
    }

private:
    static const Shape* shapeOf(const Tensor* tensor)
    {
        return tensor == nullptr ? nullptr : &tensor->GetStorageShape();
    }
};

} // namespace gert
