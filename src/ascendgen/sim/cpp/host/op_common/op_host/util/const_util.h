// Integers from the inputs that have `ValueDepend`.
#pragma once

#include "register/op_impl_registry.h"

namespace Ops::Base {

using namespace ge;

template <typename Item>
bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& values)
{
    const Item* items = tensor->GetData<Item>();
    values.SetScalar();
    for (int64_t index = 0; items != nullptr && index < tensor->GetShapeSize(); ++index) {
        values.AppendDim(items[index]);
    }
    return items != nullptr;
}

template <typename Context>
bool GetConstIntToShape(const Context* context, int64_t input, gert::Shape& values)
{
    const gert::Tensor* tensor = context->GetInputTensor(input);
    switch (tensor == nullptr ? ge::DT_MAX : tensor->GetDataType()) {
        case ge::DT_INT32:
            return GetValueToShape<int32_t>(tensor, values);
        case ge::DT_UINT32:
            return GetValueToShape<uint32_t>(tensor, values);
        case ge::DT_INT64:
        case ge::DT_UINT64:
            return GetValueToShape<int64_t>(tensor, values);
        default:
            return false;
    }
}

template <typename Context, typename T>
bool GetConstInt(const Context* context, int64_t input, T& value)
{
    gert::Shape values;
    if (!GetConstIntToShape(context, input, values) || values.IsScalar()) {
        return false;
    }
    value = static_cast<T>(values[0]);
    return true;
}

} // namespace Ops::Base
