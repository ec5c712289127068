// The arguments of a plain function, as an Invocation holds them.

#ifndef ASCENDGEN_V1_DIRECT_ARGUMENTS_H
#define ASCENDGEN_V1_DIRECT_ARGUMENTS_H

#include <optional>
#include <string>

#include "../launch/invocation.h"

namespace ascendgen::v1::launch {

inline Invocation::Members MembersOf(const Tensor& tensor)
{
    return {tensor};
}

inline Invocation::Members MembersOf(const std::optional<Tensor>& tensor)
{
    return tensor.has_value() ? MembersOf(*tensor) : Invocation::Members();
}

inline Invocation::Members MembersOf(const std::vector<Tensor>& list)
{
    return list;
}

template <typename Number>
host::Attribute AttributeOf(const Number& value)
{
    return {&value, 0};
}

template <typename Number>
host::Attribute AttributeOf(const std::vector<Number>& values)
{
    return {values.data(), values.size()};
}

inline host::Attribute AttributeOf(const std::string& text)
{
    return {text.c_str(), 0};
}

} // namespace ascendgen::v1::launch

#endif // ASCENDGEN_V1_DIRECT_ARGUMENTS_H
