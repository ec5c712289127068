// What every context knows about the call.
#pragma once

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"

namespace fe {
class PlatFormInfos;
}

namespace gert {

// Which of the call's tensors one tensor of the op definition stands for: none, one, or the members of a list.
struct AnchorInstanceInfo {
    size_t GetInstanceStart() const { return start; }
    size_t GetInstanceNum() const { return count; }

    size_t start;
    size_t count;
};

// A plain index counts the tensors that are present. An `irIndex` counts those of the op definition.
struct TensorsOfCall {
    Tensor* member(size_t irIndex, size_t index) const
    {
        const AnchorInstanceInfo* anchor = anchors.find(irIndex);
        return anchor != nullptr && index < anchor->count ? present.find(anchor->start + index) : nullptr;
    }

    ascendgen::host::List<Tensor> present;
    ascendgen::host::List<AnchorInstanceInfo> anchors;
};

struct ComputeNodeInfo {
    size_t GetInputsNum() const { return inputs.present.size(); }
    size_t GetOutputsNum() const { return outputs.present.size(); }
    size_t GetIrInputsNum() const { return inputs.anchors.size(); }
    size_t GetIrOutputsNum() const { return outputs.anchors.size(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t irIndex) const { return inputs.anchors.find(irIndex); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t irIndex) const { return outputs.anchors.find(irIndex); }

    const char* type = nullptr;
    TensorsOfCall inputs;
    TensorsOfCall outputs;
    RuntimeAttrs attrs;
    fe::PlatFormInfos* platform = nullptr;
    void* compileInfo = nullptr;
};

class ExtendedKernelContext {
public:
    using Desc = CompileTimeTensorDesc;

    explicit ExtendedKernelContext(const ComputeNodeInfo& node) : node_(node) {}

    const Tensor* GetInputTensor(size_t index) const { return node_.inputs.present.find(index); }
    const Tensor* GetRequiredInputTensor(size_t irIndex) const { return node_.inputs.member(irIndex, 0); }
    const Tensor* GetOptionalInputTensor(size_t irIndex) const { return node_.inputs.member(irIndex, 0); }
    const Tensor* GetDynamicInputTensor(size_t irIndex, size_t index) const
    {
        return node_.inputs.member(irIndex, index);
    }

    const Desc* GetInputDesc(size_t index) const { return GetInputTensor(index); }
    const Desc* GetRequiredInputDesc(size_t irIndex) const { return GetRequiredInputTensor(irIndex); }
    const Desc* GetOptionalInputDesc(size_t irIndex) const { return GetOptionalInputTensor(irIndex); }
    const Desc* GetDynamicInputDesc(size_t irIndex, size_t index) const
    {
        return GetDynamicInputTensor(irIndex, index);
    }
    const Desc* GetOutputDesc(size_t index) const { return node_.outputs.present.find(index); }

    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t irIndex) const
    {
        return node_.GetInputInstanceInfo(irIndex);
    }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t irIndex) const
    {
        return node_.GetOutputInstanceInfo(irIndex);
    }
    size_t GetComputeNodeInputNum() const { return node_.GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_.GetOutputsNum(); }
    const ComputeNodeInfo* GetComputeNodeInfo() const { return &node_; }
    const RuntimeAttrs* GetAttrs() const { return &node_.attrs; }
    const char* GetNodeType() const { return node_.type; }
    const char* GetNodeName() const { return node_.type; }

protected:
    const ComputeNodeInfo& node_;
};

} // namespace gert
