// The older style of tiling data: the host declares the fields, and the build writes the kernel's struct from them.
#pragma once

#include "ascendgen/list.h"
#include "register/op_impl_registry.h"

namespace optiling {

class TilingDef {
public:
    struct Field {
        const char* type;
        const char* name;
        size_t count; // of an array, else 0
        size_t offset;
        size_t bytes;
        size_t place; // of the member, from the start of its object
        bool nested;
    };

    explicit TilingDef(const char* inName) : name(inName) {}

    size_t GetDataSize() const { return alignUp(size_, kStructAlignment); }

    void SaveToBuffer(void* buffer, size_t capacity) const
    {
        if (GetDataSize() > capacity) {
            return;
        }
        __builtin_memset(buffer, 0, GetDataSize());
        for (size_t i = 0; i < fields.size(); ++i) {
            char* target = static_cast<char*>(buffer) + fields[i].offset;
            if (fields[i].nested) {
                inner(fields[i]).SaveToBuffer(target, fields[i].bytes);
            } else {
                __builtin_memcpy(target, member(fields[i]), fields[i].bytes);
            }
        }
    }

    // From now on each setter writes through to `buffer`.
    void SetDataPtr(void* buffer) const
    {
        bound_ = buffer;
        for (size_t i = 0; i < fields.size(); ++i) {
            if (fields[i].nested) {
                inner(fields[i]).SetDataPtr(static_cast<char*>(buffer) + fields[i].offset);
            }
        }
    }

    const TilingDef& inner(const Field& field) const { return *static_cast<const TilingDef*>(member(field)); }

    const char* name;
    ascendgen::host::List<Field> fields;

protected:
    static constexpr size_t kStructAlignment = 8;

    void saveIfBound() const { SaveToBuffer(bound_, bound_ != nullptr ? GetDataSize() : 0); }

    bool declare(Field field, const void* address, size_t alignment)
    {
        field.offset = alignUp(size_, alignment);
        field.place = static_cast<const char*>(address) - reinterpret_cast<const char*>(this);
        size_ = field.offset + field.bytes;
        fields.add(field);
        return true;
    }

private:
    static size_t alignUp(size_t size, size_t alignment) { return (size + alignment - 1) / alignment * alignment; }
    const void* member(const Field& field) const { return reinterpret_cast<const char*>(this) + field.place; }

    size_t size_ = 0;
    mutable void* bound_ = nullptr;
};

} // namespace optiling

namespace ascendgen::host {
// `owner` is the op type, followed by `_<key>` for a struct that serves one key.
bool add_tiling_class(const char* owner, const optiling::TilingDef* example);
} // namespace ascendgen::host

#define BEGIN_TILING_DATA_DEF(Class)           \
    class Class : public optiling::TilingDef { \
    public:                                    \
        Class() : TilingDef(#Class) {}

#define TILING_DATA_FIELD_DEF(Type, field)                            \
    void set_##field(Type value) { field##_ = value, saveIfBound(); } \
    Type get_##field() const { return field##_; }                     \
    Type field##_ = 0;                                                \
    bool field##Declared_ = declare({#Type, #field, 0, 0, sizeof(Type), 0, false}, &field##_, sizeof(Type));

#define TILING_DATA_FIELD_DEF_ARR(Type, count, field)                                                              \
    void set_##field(const Type* values) { __builtin_memmove(field##_, values, sizeof(field##_)), saveIfBound(); } \
    Type* get_##field() { return field##_; }                                                                       \
    Type field##_[count] = {};                                                                                     \
    bool field##Declared_ = declare({#Type, #field, count, 0, sizeof(field##_), 0, false}, field##_, sizeof(Type));

#define TILING_DATA_FIELD_DEF_STRUCT(Type, field) \
    Type field;                                   \
    bool field##Declared_ = declare({#Type, #field, 0, 0, field.GetDataSize(), 0, true}, &field, kStructAlignment);

#define END_TILING_DATA_DEF };

#define REGISTER_TILING_DATA_CLASS(owner, Class) \
    [[maybe_unused]] static const bool owner##Class##Added = ascendgen::host::add_tiling_class(#owner, new Class());
