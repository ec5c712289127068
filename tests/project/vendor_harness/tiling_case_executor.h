// The unit-test harness of the vendor's repositories, on the CPU model's host headers.
#pragma once

#include <gtest/gtest.h>

#include <cstdarg>
#include <string>
#include <type_traits>

#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace gert {

struct AnyValue {
    template <typename T>
    static AnyValue CreateFrom(const T& value)
    {
        const T* kept = new T(value);
        if constexpr (std::is_arithmetic_v<T>) {
            return {kept};
        } else if constexpr (std::is_same_v<T, std::string>) {
            return {kept->c_str()};
        } else {
            return {new ContinuousVector(kept->data(), kept->size())};
        }
    }

    const void* pointer;
};

struct TilingContextPara {
    struct TensorDescription {
        StorageShape shape;
        ge::DataType dtype;
        ge::Format format;
    };
    struct OpAttr {
        std::string name;
        AnyValue attr_;
    };

    TilingContextPara(const char* type, const std::vector<TensorDescription>& inputs,
                      const std::vector<TensorDescription>& outputs, const std::vector<OpAttr>& attrs,
                      const std::vector<uint32_t>& inputCounts, const std::vector<uint32_t>& outputCounts,
                      void* = nullptr)
    {
        node.type = type;
        Add(node.inputs, inputs, inputCounts);
        Add(node.outputs, outputs, outputCounts);
        for (const OpAttr& attr : attrs) {
            node.attrs.values.add(attr.attr_.pointer);
        }
    }

    static void Add(TensorsOfCall& side, const std::vector<TensorDescription>& all, const std::vector<uint32_t>& counts)
    {
        for (const uint32_t count : counts) {
            side.anchors.add({side.present.size(), count});
            for (uint32_t member = 0; member < count; ++member) {
                const TensorDescription& next = all.at(side.present.size());
                side.present.add(Tensor(next.dtype, next.format, next.shape.GetStorageShape(), nullptr));
            }
        }
    }

    ComputeNodeInfo node;
    uint64_t coreNum_ = 0;
    uint64_t ubSize_ = 0;
    uint64_t tilingDataSize_ = 0;
};

using InfershapeContextPara = TilingContextPara;

} // namespace gert

namespace ascendgen::host {

Callbacks& callbacks_of(const char*)
{
    static Callbacks only;
    return only;
}

void log_error(Place, const char*, ...) {}
void note_place(const char*, Place) {}

} // namespace ascendgen::host

struct TilingInfo {
    int64_t tilingKey = -1;
    size_t blockNum = 0;
};

bool ExecuteTiling(gert::TilingContextPara& call, TilingInfo& result)
{
    fe::PlatFormInfos platform{};
    platform.vectorCores = call.coreNum_;
    platform.ubBytes = call.ubSize_;
    call.node.platform = &platform;
    gert::TilingContext context(call.node);
    const bool accepted = ascendgen::host::callbacks_of("").tiling(&context) == ge::GRAPH_SUCCESS;
    result = {static_cast<int64_t>(context.GetTilingKey()), context.GetBlockDim()};
    return accepted;
}

void ExecuteTestCase(gert::TilingContextPara& call, ge::graphStatus status, std::vector<std::vector<int64_t>> shapes)
{
    gert::InferShapeContext context(call.node);
    EXPECT_EQ(ascendgen::host::callbacks_of("").inferShape(&context), status);
    EXPECT_EQ(shapes.size(), call.node.GetOutputsNum());
    for (size_t i = 0; i < shapes.size(); ++i) {
        const gert::Shape& found = *context.GetOutputShape(i);
        EXPECT_EQ(std::vector<int64_t>(&found[0], &found[0] + found.GetDimNum()), shapes[i]);
    }
}

int main()
{
    for (const auto test : tests) {
        test();
    }
    printf("%zu passed\n", tests.size());
}
