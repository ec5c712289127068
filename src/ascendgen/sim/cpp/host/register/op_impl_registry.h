// Registration of an operator's shape inference and tiling function.
#pragma once

#include "ascendgen/report.h"
#include "exe_graph/runtime/infer_datatype_context.h"
#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/infer_shape_range_context.h"
#include "exe_graph/runtime/tiling_context.h"
#include "exe_graph/runtime/tiling_parse_context.h"

namespace ascendgen::host {

template <typename Context>
using Callback = ge::graphStatus (*)(Context*);

struct Callbacks {
    const char* name = nullptr;
    Callback<gert::InferShapeContext> inferShape = nullptr;
    Callback<gert::InferDataTypeContext> inferDataType = nullptr;
    Callback<gert::TilingParseContext> tilingParse = nullptr;
    Callback<gert::TilingContext> tiling = nullptr;
    void* compileInfo = nullptr;
    Place inferShapePlace{"", 0};
    Place inferDataTypePlace{"", 0};
    Place tilingPlace{"", 0};
};

Callbacks& callbacks_of(const char* type);

} // namespace ascendgen::host

namespace gert {

enum class TilingPlacement { TILING_ON_HOST = 0, TILING_ON_AICPU = 1 };

class OpImplRegisterV2 {
public:
    using Place = ascendgen::host::Place;
    template <typename Context>
    using Callback = ascendgen::host::Callback<Context>;

    explicit OpImplRegisterV2(const char* type) : callbacks_(&ascendgen::host::callbacks_of(type)) {}

    OpImplRegisterV2& InferShape(Callback<InferShapeContext> function, Place place = Place())
    {
        callbacks_->inferShape = function;
        callbacks_->inferShapePlace = place;
        return *this;
    }
    OpImplRegisterV2& InferDataType(Callback<InferDataTypeContext> function, Place place = Place())
    {
        callbacks_->inferDataType = function;
        callbacks_->inferDataTypePlace = place;
        return *this;
    }
    OpImplRegisterV2& Tiling(Callback<TilingContext> function, size_t /* capacity */ = 0, Place place = Place())
    {
        callbacks_->tiling = function;
        callbacks_->tilingPlace = place;
        return *this;
    }
    template <typename CompileInfo>
    OpImplRegisterV2& TilingParse(Callback<TilingParseContext> function)
    {
        callbacks_->tilingParse = function;
        callbacks_->compileInfo = new CompileInfo();
        return *this;
    }

    OpImplRegisterV2& InferShapeRange(Callback<InferShapeRangeContext>) { return *this; }
    OpImplRegisterV2& GenSimplifiedKey(ge::graphStatus (*)(TilingContext*, char*)) { return *this; }
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput() { return *this; }
    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& TilingInputsDataDependency(
        std::initializer_list<int32_t>, std::initializer_list<TilingPlacement> = {})
    {
        return *this;
    }

private:
    ascendgen::host::Callbacks* callbacks_;
};

} // namespace gert

#define ASCENDGEN_REGISTER_NUMBERED(type, number) \
    [[maybe_unused]] static gert::OpImplRegisterV2 ascendgenRegistered##number = gert::OpImplRegisterV2(#type)
#define ASCENDGEN_REGISTER(type, number) ASCENDGEN_REGISTER_NUMBERED(type, number)
#define IMPL_OP(type) ASCENDGEN_REGISTER(type, __COUNTER__)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
