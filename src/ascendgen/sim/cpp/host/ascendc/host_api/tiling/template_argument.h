// The macros of a key header. The host encodes keys as the vendor's release build does, which checks almost nothing.
// The kernel needs only the names: the harness instantiates the entry point for each key.
#pragma once

#include <cstdint>

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_AICORE 8
#define ASCENDC_TPL_MIX_VECTOR_CORE 11

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

#define ASCENDC_TPL_SEL(...)

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

#ifdef ASCENDC_TPL_KERNEL

#include "graph/c_types.h"

#define ASCENDC_TPL_ARGS_DECL(...)

#else

#include <initializer_list>

#include "ascendgen/list.h"
#include "ascendgen/report.h"

namespace ascendgen::host {

class KeyField {
public:
    // A field that stores its value.
    KeyField(unsigned inBits, std::initializer_list<uint64_t>) : bits(inBits) {}

    // A UINT field, which stores its value's position. `numbers` starts with the mode.
    static KeyField positional(unsigned bits, std::initializer_list<uint64_t> numbers)
    {
        KeyField field(bits, {});
        const uint64_t* next = numbers.begin();
        const uint64_t mode = *next++;
        for (uint64_t ranges = mode == ASCENDC_TPL_UI_LIST ? 0 : *next++; ranges > 0; --ranges, next += 2) {
            field.spans_.add({next[0], next[1]});
        }
        for (; mode != ASCENDC_TPL_UI_RANGE && next < numbers.end(); ++next) {
            field.spans_.add({*next, *next});
        }
        return field;
    }

    uint64_t stored(uint64_t value) const
    {
        uint64_t position = 0;
        for (size_t i = 0; i < spans_.size(); ++i) {
            if (spans_[i].first <= value && value <= spans_[i].last) {
                return position + value - spans_[i].first;
            }
            position += spans_[i].last - spans_[i].first + 1;
        }
        return spans_.size() == 0 ? value : INVALID_TILING_KEY;
    }

    unsigned bits;

private:
    struct Span {
        uint64_t first;
        uint64_t last;
    };
    List<Span> spans_;
};

template <size_t FIELDS>
uint64_t encode_key(const KeyField (&fields)[FIELDS], std::initializer_list<uint64_t> arguments)
{
    uint64_t key = 0;
    unsigned shift = 0;
    for (size_t i = 0; i < FIELDS && i < arguments.size() && key != INVALID_TILING_KEY; ++i) {
        const uint64_t stored = fields[i].stored(arguments.begin()[i]);
        key = stored == INVALID_TILING_KEY ? stored : key | stored << shift;
        shift += fields[i].bits;
    }
    note_key_arguments(key, arguments.begin(), arguments.size());
    return key;
}

} // namespace ascendgen::host

#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ascendgen::host::KeyField::positional(bits, {__VA_ARGS__})
#define ASCENDC_TPL_BOOL_DECL(name, ...) ascendgen::host::KeyField(1, {__VA_ARGS__})
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ascendgen::host::KeyField(8, {__VA_ARGS__})
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_ARGS_DECL(op, ...) \
    [[maybe_unused]] static const ascendgen::host::KeyField g_tilingDeclareParams[]{__VA_ARGS__}

#define GET_TPL_TILING_KEY(...) ascendgen::host::encode_key(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif
