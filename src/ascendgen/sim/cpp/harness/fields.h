// Prints tiling data field by field, for sim/fields.py. `showFields` calls show_field on each field of a struct.
#pragma once

#include "wire.h"

namespace ascendgen::fields {

template <typename ShowFields>
void show(float value, ShowFields)
{
    wire::Record("real") << wire::Bytes{reinterpret_cast<char*>(&value), sizeof(value)};
}

template <typename ShowFields>
void show(double value, ShowFields)
{
    wire::Record("real") << wire::Bytes{reinterpret_cast<char*>(&value), sizeof(value)};
}

template <typename T, typename ShowFields>
void show(const T& value, ShowFields showFields)
{
    if constexpr (__is_class(T) || __is_union(T)) {
        wire::Record("struct");
        showFields(value);
        wire::Record("end");
    } else if constexpr (__is_enum(T)) {
        wire::Record("integer") << static_cast<int64_t>(value);
    } else {
        wire::Record("integer") << value;
    }
}

template <typename T, size_t COUNT, typename ShowFields>
void show(const T (&items)[COUNT], ShowFields showFields)
{
    wire::Record("array");
    for (const T& item : items) {
        show(item, showFields);
    }
    wire::Record("end");
}

template <typename T, typename ShowFields>
void show_field(const char* name, const T& value, ShowFields showFields)
{
    wire::Record("field") << name;
    show(value, showFields);
}

template <typename T, typename ShowFields>
void show_request(ShowFields showFields)
{
    const wire::Bytes data = wire::read_bytes();
    if (data.size >= sizeof(T)) {
        show(*reinterpret_cast<const T*>(data.data), showFields);
    }
}

} // namespace ascendgen::fields
