#pragma once

#include "op_common/op_host/util/const_util.h"
#include "op_common/op_host/util/shape_util.h"

namespace Ops::Base {

// The second input holds the axes, and the first attribute says whether they are kept.
inline ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context)
{
    const gert::Shape& input = *context->GetInputShape(0);
    const bool* keepsAxes = context->GetAttrs()->GetBool(0);
    gert::Shape axes;
    if (keepsAxes == nullptr || !GetConstIntToShape(context, 1, axes)) {
        return ge::GRAPH_FAILED;
    }
    const int64_t rank = input.GetDimNum();
    bool isReduced[gert::Shape::kMaxDimNum] = {};
    for (size_t index = 0; index < axes.GetDimNum(); ++index) {
        if (!CheckAxisBounds(rank, axes[index])) {
            return ge::GRAPH_FAILED;
        }
        isReduced[axes[index] < 0 ? axes[index] + rank : axes[index]] = true;
    }
    gert::Shape& output = *context->GetOutputShape(0);
    output.SetScalar();
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (!isReduced[axis] || *keepsAxes) {
            output.AppendDim(isReduced[axis] ? 1 : input[axis]);
        }
    }
    return ge::GRAPH_SUCCESS;
}

} // namespace Ops::Base
