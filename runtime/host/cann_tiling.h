// Runs an operator's plan as its CANN tiling function.

#ifndef ASCENDGEN_V1_HOST_CANN_TILING_H
#define ASCENDGEN_V1_HOST_CANN_TILING_H

#include <initializer_list>

#include "cann_call.h"
#include "platform.h"

namespace ascendgen::v1::host {

inline void ReadShape(const gert::StorageShape* given, Dims& shape)
{
    ReadShape(given == nullptr ? nullptr : &given->GetStorageShape(), shape);
}

// CANN 9.0 renamed this setting. The first overload drops out where a toolkit lacks the new name.
template <typename Context>
auto SetBlocks(Context* context, uint32_t blocks, int) -> decltype(context->SetSimdNumBlocks(blocks))
{
    return context->SetSimdNumBlocks(blocks);
}

template <typename Context>
auto SetBlocks(Context* context, uint32_t blocks, long) -> decltype(context->SetBlockDim(blocks))
{
    return context->SetBlockDim(blocks);
}

// A view's own shape is its origin shape, and its address already includes its offset.
inline void ReadViews(const gert::TilingContext& context, size_t input, const Tensors& tensors)
{
    for (size_t member = 0; member < tensors.count; ++member) {
        const auto* strides = context.GetDynamicInputStride(input, member);
        const auto* shape = context.GetDynamicInputShape(input, member);
        if (strides != nullptr && shape != nullptr && strides->GetDimNum() == shape->GetOriginShape().GetDimNum()) {
            ReadShape(&shape->GetOriginShape(), tensors.members[member].shape);
            tensors.members[member].strides = &(*strides)[0];
        }
    }
}

// `strided` are the inputs that the kernel takes as they lie. CANN makes the others dense.
template <typename OperatorCall, typename Tiling>
ge::graphStatus TilingFor(gert::TilingContext* context, Launch (*plan)(const Call&, const Machine&, Tiling&),
                          std::initializer_list<size_t> strided = {})
{
    auto* tiling = context->GetTilingData<Tiling>();
    size_t* workspaceSizes = context->GetWorkspaceSizes(1);
    if (tiling == nullptr || workspaceSizes == nullptr || context->GetPlatformInfo() == nullptr) {
        return Refuse(context, "the context has no room for the results, or no platform");
    }
    OperatorCall call(*context);
    call.EachInput([&](Tensor& input, size_t place) { ReadShape(context->GetInputShape(place), input.shape); });
    call.EachOutput([&](Tensor& output, size_t place) { ReadShape(context->GetOutputShape(place), output.shape); });
    for (const size_t input : strided) {
        ReadViews(*context, input, call.inputs[input]);
    }

    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const Launch launch = plan(call, MachineOf(platform), *tiling);
    if (launch.Failed()) {
        return Refuse(context, launch.error);
    }
    context->SetTilingKey(launch.key);
    SetBlocks(context, static_cast<uint32_t>(launch.blocks), 0);
    workspaceSizes[0] = platform.GetLibApiWorkSpaceSize() + static_cast<size_t>(launch.workspaceBytes);
    if (launch.coresWait) {
        context->SetScheduleMode(1);
    }
    if (launch.simtUbBytes > 0) {
        context->SetDynUBufSize(static_cast<uint32_t>(launch.simtUbBytes));
    }
    return ge::GRAPH_SUCCESS;
}

// Graph mode expects this step. Nothing is kept from it, since a plan asks about the chip itself.
struct NoCompileInfo {};

inline ge::graphStatus ParseNothing(gert::TilingParseContext*)
{
    return ge::GRAPH_SUCCESS;
}

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_CANN_TILING_H
