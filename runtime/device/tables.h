// Tables of offsets, which take a tile from any layout to any other.
#ifndef ASCENDGEN_V1_DEVICE_TABLES_H
#define ASCENDGEN_V1_DEVICE_TABLES_H

#include "basics.h"

namespace ascendgen::v1 {

// Instructions that only move data take 2 or 4 bytes at a time, so every element type travels as one of these.
template <bool SHORT>
struct WordOf {
    using Type = float;
};

template <>
struct WordOf<true> {
    using Type = half;
};

template <typename T>
using Word = typename WordOf<(sizeof(T) <= 2)>::Type;

// A map from one layout of a box to another. The element at `to` strides comes from `from` strides.
struct Mapping {
    int32_t runs;
    const int32_t* to;
    const int32_t* from;
    const int32_t* size;  // lanes outside this box point at some element within it
    int32_t length;
    int32_t origin;
};

struct Dimension {
    int32_t to;
    int32_t from;
    int32_t size;
};

// Adds one dimension's term to `offsets`, and leaves in `rest` the position within that dimension's step.
__aicore__ inline void AddDimension(const LocalTensor<int32_t>& offsets, const LocalTensor<int32_t>& rest,
                                    const Dimension& dimension, int32_t count)
{
    const LocalTensor<int32_t> index = rest[TABLE_CHUNK];
    const LocalTensor<float> quotient = As<float>(rest[2 * TABLE_CHUNK]);
    const LocalTensor<int32_t> whole = rest[2 * TABLE_CHUNK];
    // Not every chip divides integers. For lane numbers, floor((rest + 0.5) / to) in float is exact.
    Cast(quotient, rest, RoundMode::CAST_RINT, count);
    PipeBarrier<PIPE_V>();
    Adds(quotient, quotient, 0.5f, count);
    PipeBarrier<PIPE_V>();
    Muls(quotient, quotient, 1.0f / static_cast<float>(dimension.to), count);
    PipeBarrier<PIPE_V>();
    Cast(index, quotient, RoundMode::CAST_FLOOR, count);
    PipeBarrier<PIPE_V>();
    Muls(whole, index, dimension.to, count);
    PipeBarrier<PIPE_V>();
    Sub(rest, rest, whole, count);
    Mins(index, index, dimension.size - 1, count);
    PipeBarrier<PIPE_V>();
    Muls(index, index, dimension.from, count);
    PipeBarrier<PIPE_V>();
    Add(offsets, offsets, index, count);
}

// Works out the first `length` lanes of a table one by one.
__aicore__ inline void SeedTable(const LocalTensor<int32_t>& table, const Dimension* dimensions, int32_t used,
                                 int32_t length, const LocalTensor<int32_t>& temp)
{
    for (int32_t first = 0; first < length; first += TABLE_CHUNK) {
        const int32_t count = Smaller(TABLE_CHUNK, length - first);
        Order<HardEvent::V_S>();  // CreateVecIndex writes its first block from the scalar pipe
        CreateVecIndex(temp, first, count);
        for (int32_t place = used - 1; place >= 0; --place) {
            PipeBarrier<PIPE_V>();
            AddDimension(table[first], temp, dimensions[place], count);
        }
    }
}

// Fills `table` with the position that each lane comes from, times `scale`. With two `words` to an element, each
// element gets two entries.
__aicore__ inline void BuildTable(const LocalTensor<int32_t>& table, const Mapping& map,
                                  const LocalTensor<int32_t>& temp, int32_t scale, int32_t words = 1)
{
    constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(int32_t);
    Dimension dimensions[MAX_RUNS + 2] = {{1, scale / words, words}};  // innermost first
    int32_t used = words - 1;
    for (int32_t run = 0; run < map.runs; ++run) {
        if (map.to[run] > 0 && map.to[run] < map.length) {
            const Dimension added{map.to[run] * words, map.from[run] * scale, map.size[run]};
            int32_t place = used++;
            for (; place > 0 && dimensions[place - 1].to > added.to; --place) {
                dimensions[place] = dimensions[place - 1];
            }
            dimensions[place] = added;
        }
    }
    const int32_t length = map.length * words;
    Duplicate(table, map.origin * scale, length);
    // From the first step that starts on a block, the rest of a dimension is what is there already, plus a constant.
    int32_t seeded = used;
    while (seeded > 0 && dimensions[seeded - 1].to % BLOCK == 0) {
        --seeded;
    }
    for (int32_t place = seeded > 0 ? seeded - 1 : 0; place < used; ++place) {
        const Dimension& dimension = dimensions[place];
        const int32_t end = Smaller(length, dimension.size * dimension.to);
        int32_t steps = place < seeded ? BLOCK : 1;
        if (place < seeded) {
            SeedTable(table, dimensions, seeded, Smaller(end, steps * dimension.to), temp);
        }
        for (int32_t filled = steps * dimension.to; filled < end; filled *= 2, steps *= 2) {
            PipeBarrier<PIPE_V>();
            Adds(table[filled], table, steps * dimension.from, Smaller(filled, end - filled));
        }
    }
}

// A table for PermuteElements.
template <typename T>
__aicore__ inline void BuildOffsets(const LocalTensor<int32_t>& table, const Mapping& map,
                                    const LocalTensor<int32_t>& temp)
{
    constexpr int32_t WORDS = sizeof(T) == 8 ? 2 : 1;
    BuildTable(table, map, temp, sizeof(Word<T>) * WORDS, WORDS);
}

// However little of `src` is reached, the vendor's checks want 256 bytes of it, and one more for each two words.
template <typename T>
__aicore__ inline void PermuteElements(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                       const LocalTensor<int32_t>& table, int32_t count, uint32_t first = 0)
{
    constexpr int32_t WORDS = sizeof(T) / sizeof(Word<T>);
    Gather(As<Word<T>>(dst), As<Word<T>>(src), As<uint32_t>(table), first * sizeof(T), count * WORDS);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_TABLES_H
