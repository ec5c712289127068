// Fills a `Call` from one of CANN's contexts, and runs shape inference for it.

#ifndef ASCENDGEN_V1_HOST_CANN_CALL_H
#define ASCENDGEN_V1_HOST_CANN_CALL_H

#include <cstdio>
#include <type_traits>

#ifndef ASCENDGEN_LOG_TO_STDERR
#include "log/log.h"
#endif
#include "register/op_impl_registry.h"

#include "call.h"

namespace ascendgen::v1::host {

// The numbers of an operator's inputs and outputs, and the type of each attribute, such as `float` or `int64_t[]`.
template <size_t INPUTS, size_t OUTPUTS, typename... Attrs>
class CannCall : public Call {
public:
    // The tensors get their dtypes here. Each kind of context has its own way to their shapes.
    explicit CannCall(const gert::ExtendedKernelContext& context) : Call{slots_, slots_ + INPUTS, attributes_}
    {
        size_t total = 0;
        for (size_t i = 0; i < INPUTS + OUTPUTS; ++i) {
            const auto* info =
                i < INPUTS ? context.GetIrInputInstanceInfo(i) : context.GetIrOutputInstanceInfo(i - INPUTS);
            starts_[i] = info == nullptr ? 0 : info->GetInstanceStart();
            slots_[i].count = info == nullptr ? 0 : info->GetInstanceNum();
            total += slots_[i].count;
        }
        many_ = total > INPUTS + OUTPUTS ? new Tensor[total] : nullptr;
        Tensor* next = many_ == nullptr ? few_ : many_;
        for (size_t i = 0; i < INPUTS + OUTPUTS; ++i) {
            slots_[i].members = next;
            for (size_t member = 0; member < slots_[i].count; ++member) {
                const size_t place = starts_[i] + member;
                const auto* description = i < INPUTS ? context.GetInputDesc(place) : context.GetOutputDesc(place);
                (next++)->dtype =
                    description == nullptr ? DType::kUndefined : static_cast<DType>(description->GetDataType());
            }
        }
        [[maybe_unused]] size_t index = 0;
        ((attributes_[index] = Read<Attrs>(context.GetAttrs(), index), ++index), ...);
    }

    CannCall(const CannCall&) = delete;
    CannCall& operator=(const CannCall&) = delete;
    ~CannCall() { delete[] many_; }

    // Calls `visit(tensor, place)`, where `place` counts the inputs that are present.
    template <typename Visit>
    void EachInput(Visit visit)
    {
        Each(0, INPUTS, visit);
    }

    template <typename Visit>
    void EachOutput(Visit visit)
    {
        Each(INPUTS, INPUTS + OUTPUTS, visit);
    }

private:
    template <typename T>
    static Attribute Read(const gert::RuntimeAttrs* attrs, size_t index)
    {
        if (attrs == nullptr) {
            return {};
        }
        if constexpr (std::is_array_v<T>) {
            const auto* list = attrs->GetAttrPointer<gert::ContinuousVector>(index);
            return list == nullptr ? Attribute{nullptr, 1} : Attribute{list->GetData(), list->GetSize()};
        } else {
            return {attrs->GetAttrPointer<T>(index), 1};
        }
    }

    template <typename Visit>
    void Each(size_t first, size_t end, Visit& visit)
    {
        for (size_t i = first; i < end; ++i) {
            for (size_t member = 0; member < slots_[i].count; ++member) {
                visit(slots_[i].members[member], starts_[i] + member);
            }
        }
    }

    // Each array has a spare element, since none may be empty.
    Tensors slots_[INPUTS + OUTPUTS + 1];
    size_t starts_[INPUTS + OUTPUTS + 1] = {};
    Attribute attributes_[sizeof...(Attrs) + 1];
    Tensor few_[INPUTS + OUTPUTS + 1];
    Tensor* many_ = nullptr; // only where lists make the tensors more
};

// CANN writes -1 for an extent that is not known, and [-2] for a shape.
inline void ReadShape(const gert::Shape* given, Dims& shape)
{
    shape.none = given == nullptr;
    shape.rank = shape.none ? 0 : Minimum<int64_t>(given->GetDimNum(), kMaxLength);
    for (int64_t i = 0; i < shape.rank; ++i) {
        const int64_t extent = given->GetDim(i);
        shape[i] = extent == -1 ? kUnknown : extent;
        if (extent == -2) {
            shape = kUnknownRank;
        }
    }
}

inline void WriteShape(const Dims& shape, gert::Shape& wanted)
{
    wanted.SetDimNum(shape.rank < 0 ? 1 : shape.rank);
    for (size_t i = 0; i < wanted.GetDimNum(); ++i) {
        wanted.SetDim(i, shape.rank < 0 ? -2 : Known(shape[i]) ? shape[i] : -1);
    }
}

template <typename Context>
ge::graphStatus Refuse(Context* context, const char* reason)
{
#ifdef ASCENDGEN_LOG_TO_STDERR
    (void)fprintf(stderr, "%s: %s\n", context->GetNodeName(), reason);
#else
    OP_LOGE(context->GetNodeName(), "%s", reason);
#endif
    return ge::GRAPH_FAILED;
}

template <typename OperatorCall>
ge::graphStatus InferShapesFor(gert::InferShapeContext* context, Status (*infer)(Call&))
{
    OperatorCall call(*context);
    call.EachInput([&](Tensor& input, size_t place) { ReadShape(context->GetInputShape(place), input.shape); });
    const Status status = infer(call);
    if (status.Failed()) {
        return Refuse(context, status.error);
    }
    bool stored = true;
    call.EachOutput([&](const Tensor& output, size_t place) {
        gert::Shape* shape = context->GetOutputShape(place);
        stored = stored && shape != nullptr;
        if (stored) {
            WriteShape(output.shape, *shape);
        }
    });
    return stored ? ge::GRAPH_SUCCESS : Refuse(context, "an output is missing");
}

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_CANN_CALL_H
