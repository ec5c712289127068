// The op definition. The model keeps what decides whether a call can run: chips, dtype columns and callbacks.
#pragma once

#include "register/op_impl_registry.h"

// A setting that only the vendor's build reads.
#define ASCENDGEN_SETTING(Self, name) \
    template <typename... Arguments>  \
    Self& name(const Arguments&...)   \
    {                                 \
        return *this;                 \
    }

namespace ascendgen::host {

// Stands where the vendor takes a std::vector, and takes one or a braced list.
template <typename T>
struct Values : List<T> {
    Values(std::initializer_list<T> values) { fill(values); }
    template <typename Container>
    Values(const Container& values)
    {
        fill(values);
    }

private:
    template <typename Container>
    void fill(const Container& values)
    {
        for (const T value : values) {
            this->add(value);
        }
    }
};

template <typename T>
T& named(List<T>& items, const char* name)
{
    for (size_t i = 0; i < items.size(); ++i) {
        if (__builtin_strcmp(items[i].name, name) == 0) {
            return items[i];
        }
    }
    T& item = items.add();
    item.name = name;
    return item;
}

} // namespace ascendgen::host

namespace ops {

enum Option { IGNORE = 0, OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3, VIRTUAL = 4 };
enum class DependScope : uint32_t { ALL = 0, TILING = 1 };
enum class FollowType : uint32_t { ALL = 0, DTYPE = 1, FORMAT = 2, SHAPE = 3 };
enum class FormatCheckOption : uint32_t { DEFAULT = 0, STRICT = 1 };

enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
    ScalarVar(ScalarType, double number) : value(number) {}
    double value;
};

class OpParamDef {
public:
    OpParamDef& DataType(const ascendgen::host::Values<ge::DataType>& dtypes)
    {
        columns = dtypes;
        return *this;
    }
    OpParamDef& InitValue(uint64_t value)
    {
        zeroed = value == 0;
        return *this;
    }
    OpParamDef& InitValue(const ScalarVar& value) { return InitValue(value.value != 0); }
    OpParamDef& InitValue(std::initializer_list<ScalarVar> byColumn) { return InitValue(*byColumn.begin()); }
    OpParamDef& DataTypeList(const ascendgen::host::Values<ge::DataType>&) { return *this; }
    OpParamDef& Format(const ascendgen::host::Values<ge::Format>&) { return *this; }
    OpParamDef& FormatList(const ascendgen::host::Values<ge::Format>&) { return *this; }
    OpParamDef& UnknownShapeFormat(const ascendgen::host::Values<ge::Format>&) { return *this; }
    ASCENDGEN_SETTING(OpParamDef, ParamType)
    ASCENDGEN_SETTING(OpParamDef, ValueDepend)
    ASCENDGEN_SETTING(OpParamDef, AutoContiguous)
    ASCENDGEN_SETTING(OpParamDef, IgnoreContiguous)
    ASCENDGEN_SETTING(OpParamDef, Scalar)
    ASCENDGEN_SETTING(OpParamDef, ScalarList)
    ASCENDGEN_SETTING(OpParamDef, To)
    ASCENDGEN_SETTING(OpParamDef, Follow)
    ASCENDGEN_SETTING(OpParamDef, Version)
    ASCENDGEN_SETTING(OpParamDef, Comment)
    ASCENDGEN_SETTING(OpParamDef, OutputShapeDependOnCompute)

    const char* name = nullptr;
    ascendgen::host::List<ge::DataType> columns; // empty where the dtypes are not given as columns
    bool zeroed = false;
};

class OpAttrDef {
public:
    OpAttrDef& Bool(bool = false) { return *this; }
    OpAttrDef& Int(int64_t = 0) { return *this; }
    OpAttrDef& Float(float = 0) { return *this; }
    OpAttrDef& String(const char* = "") { return *this; }
    OpAttrDef& ListBool(const ascendgen::host::Values<bool>& = {}) { return *this; }
    OpAttrDef& ListInt(const ascendgen::host::Values<int64_t>& = {}) { return *this; }
    OpAttrDef& ListFloat(const ascendgen::host::Values<float>& = {}) { return *this; }
    OpAttrDef& ListListInt(std::initializer_list<std::initializer_list<int64_t>> = {}) { return *this; }
    ASCENDGEN_SETTING(OpAttrDef, AttrType)
    ASCENDGEN_SETTING(OpAttrDef, Version)
    ASCENDGEN_SETTING(OpAttrDef, Comment)
};

struct OpTensorDefs {
    OpParamDef& Input(const char* name) { return ascendgen::host::named(inputs, name); }
    OpParamDef& Output(const char* name) { return ascendgen::host::named(outputs, name); }

    ascendgen::host::List<OpParamDef> inputs;
    ascendgen::host::List<OpParamDef> outputs;
};

class OpAICoreConfig : public OpTensorDefs {
public:
    explicit OpAICoreConfig(const char* /* soc */ = "") {}
    ASCENDGEN_SETTING(OpAICoreConfig, DynamicCompileStaticFlag)
    ASCENDGEN_SETTING(OpAICoreConfig, DynamicFormatFlag)
    ASCENDGEN_SETTING(OpAICoreConfig, DynamicRankSupportFlag)
    ASCENDGEN_SETTING(OpAICoreConfig, DynamicShapeSupportFlag)
    ASCENDGEN_SETTING(OpAICoreConfig, NeedCheckSupportFlag)
    ASCENDGEN_SETTING(OpAICoreConfig, PrecisionReduceFlag)
    ASCENDGEN_SETTING(OpAICoreConfig, ExtendCfgInfo)
};

class OpAICoreDef {
public:
    struct Chip {
        const char* name = nullptr;
        ascendgen::host::List<OpParamDef> inputs; // those that differ on this chip
        ascendgen::host::List<OpParamDef> outputs;
    };

    explicit OpAICoreDef(const char* type) : registry(type) {}

    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config = OpAICoreConfig())
    {
        Chip& chip = ascendgen::host::named(chips, soc);
        for (size_t i = 0; i < config.inputs.size(); ++i) {
            chip.inputs.add(config.inputs[i]);
        }
        for (size_t i = 0; i < config.outputs.size(); ++i) {
            chip.outputs.add(config.outputs[i]);
        }
        return *this;
    }
    OpAICoreDef& SetTiling(
        ascendgen::host::Callback<gert::TilingContext> function, ascendgen::host::Place place = ascendgen::host::Place())
    {
        registry.Tiling(function, 0, place);
        return *this;
    }
    OpAICoreDef& LaunchWithZeroEleOutputTensors(bool launch)
    {
        launchesEmpty = launch;
        return *this;
    }
    ASCENDGEN_SETTING(OpAICoreDef, SetCheckSupport)
    ASCENDGEN_SETTING(OpAICoreDef, SetOpSelectFormat)

    gert::OpImplRegisterV2 registry;
    ascendgen::host::List<Chip> chips;
    bool launchesEmpty = false;
};

class OpDef : public OpTensorDefs {
public:
    using Place = ascendgen::host::Place;

    explicit OpDef(const char* inType, Place inPlace = Place()) : type(inType), place(inPlace), core_(inType) {}

    OpAttrDef& Attr(const char*) { return attr_; }
    OpAICoreDef& AICore() { return core_; }
    OpDef& SetInferShape(ascendgen::host::Callback<gert::InferShapeContext> function, Place call = Place())
    {
        core_.registry.InferShape(function, call);
        return *this;
    }
    OpDef& SetInferDataType(ascendgen::host::Callback<gert::InferDataTypeContext> function, Place call = Place())
    {
        core_.registry.InferDataType(function, call);
        return *this;
    }
    ASCENDGEN_SETTING(OpDef, SetInferShapeRange)
    ASCENDGEN_SETTING(OpDef, FormatMatchMode)
    ASCENDGEN_SETTING(OpDef, EnableFallBack)
    ASCENDGEN_SETTING(OpDef, Comment)

    const char* type;
    Place place;

private:
    OpAICoreDef core_;
    OpAttrDef attr_;
};

} // namespace ops

namespace ascendgen::host {
bool add_definition(ops::OpDef* definition);
}

#define OP_ADD(type, ...) \
    [[maybe_unused]] static const bool ascendgenAdded##type = ascendgen::host::add_definition(new type(#type))
