// The model only infers from known shapes, so unknown extents need no rule here.
#pragma once

#include <vector>

#include "exe_graph/runtime/infer_shape_context.h"

namespace Ops::Base {

inline bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result)
{
    const bool leftIsLonger = left->GetDimNum() >= right->GetDimNum();
    gert::Shape joined = leftIsLonger ? *left : *right;
    const gert::Shape& shorter = leftIsLonger ? *right : *left;
    for (size_t axis = 0; axis < shorter.GetDimNum(); ++axis) {
        int64_t& extent = joined[joined.GetDimNum() - shorter.GetDimNum() + axis];
        if (extent == 1) {
            extent = shorter[axis];
        } else if (shorter[axis] != 1 && shorter[axis] != extent) {
            return false;
        }
    }
    *result = joined;
    return true;
}

inline bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result)
{
    gert::Shape joined;
    for (const gert::Shape* shape : shapes) {
        if (shape == nullptr || !BroadcastShape(&joined, shape, &joined)) {
            return false;
        }
    }
    *result = joined;
    return true;
}

inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputCount)
{
    std::vector<const gert::Shape*> shapes;
    for (size_t i = 0; i < inputCount; ++i) {
        shapes.push_back(context->GetInputShape(i));
    }
    return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context)
{
    return InferShape4Broadcast(context, 2);
}

} // namespace Ops::Base
