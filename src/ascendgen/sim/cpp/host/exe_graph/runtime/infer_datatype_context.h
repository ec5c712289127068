#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferDataTypeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;

    ge::DataType GetInputDataType(size_t index) const { return dtypeOf(GetInputDesc(index)); }
    ge::DataType GetRequiredInputDataType(size_t irIndex) const { return dtypeOf(GetRequiredInputDesc(irIndex)); }
    ge::DataType GetOptionalInputDataType(size_t irIndex) const { return dtypeOf(GetOptionalInputDesc(irIndex)); }
    ge::DataType GetDynamicInputDataType(size_t irIndex, size_t index) const
    {
        return dtypeOf(GetDynamicInputDesc(irIndex, index));
    }
    ge::DataType GetOutputDataType(size_t index) const { return dtypeOf(GetOutputDesc(index)); }

    ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype)
    {
        Desc* desc = node_.outputs.present.find(index);
        if (desc == nullptr) {
            return ge::GRAPH_FAILED;
        }
        *desc = Desc(dtype, desc->GetStorageFormat());
        return ge::GRAPH_SUCCESS;
    }

private:
    static ge::DataType dtypeOf(const Desc* desc) { return desc == nullptr ? ge::DT_UNDEFINED : desc->GetDataType(); }
};

} // namespace gert
