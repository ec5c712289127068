// The positions whose keys a core owns, sorted by falling key. Those of one key stay in their order.
#ifndef ASCENDGEN_V1_DEVICE_SCATTER_LIST_H
#define ASCENDGEN_V1_DEVICE_SCATTER_LIST_H

#include "../indices.h"
#include "../sort/records.h"
#include "tiling.h"

namespace ascendgen::v1 {

struct Entry {
    int32_t key;
    int32_t position;
};

// The keys from `low` to `high` that hash to one of `parts`.
struct OwnKeys {
    int32_t low;
    int32_t high;
    int32_t part;
    int32_t parts;
};

class KeyList {
public:
    // At most `chunk` indices are added at a time.
    __aicore__ inline void Init(TPipe* pipe, int32_t chunk, int32_t capacity)
    {
        length_ = capacity + PICK_SLACK;
        pipe->InitBuffer(buffer_, (ARRAYS * length_ + chunk) * sizeof(int32_t));
        CreateVecIndex(Array(ARRAYS), 0, Smaller(chunk, SEED));
        for (int32_t filled = SEED; filled < chunk; filled *= 2) {
            PipeBarrier<PIPE_V>();
            Adds(Array(ARRAYS)[filled], Array(ARRAYS), filled, Smaller(filled, chunk - filled));
        }
        PipeBarrier<PIPE_V>();
    }

    __aicore__ inline void Count(const LocalTensor<int32_t>& dst, int32_t first, int32_t count)
    {
        Adds(dst, Array(ARRAYS), first, count);
    }

    // Adds those of the positions from `first` on that are owned. It overwrites their indices.
    __aicore__ inline void Append(const LocalTensor<int32_t>& index, int32_t first, int32_t count, int32_t keys,
                                  const OwnKeys& own)
    {
        const LocalTensor<int32_t> temp = Array(RECORDS);
        const LocalTensor<uint8_t> mask = As<uint8_t>(Array(SPARE));
        Order<HardEvent::S_V>();
        Wrap(index, keys, temp, count);
        MarkWithin(mask, index, own.low, own.high, temp, count);
        if (own.parts > 1) {
            KeepPart(mask, index, count, own);
        }
        PipeBarrier<PIPE_V>();
        Count(temp, first, count);
        Adds(index, index, KEY_BIAS, count);
        PipeBarrier<PIPE_V>();
        KeepMarked(Array(KEYS)[used], index, mask, count);
        EndAfter(KeepMarked(Array(POSITIONS)[used], temp, mask, count));
    }

    __aicore__ inline void PutInOrder()
    {
        if (used > 0) {
            Records records{As<float>(Array(RECORDS)), As<float>(Array(SPARE)), RoundedUp(used, SORT_RUN)};
            SortRecords(records, As<float>(Array(KEYS)), As<uint32_t>(Array(POSITIONS)), 1, records.pitch);
            sorted_ = As<int32_t>(records.front);
            Order<HardEvent::V_S>();
        }
    }

    // Of the sorted list.
    __aicore__ inline Entry At(int32_t place)
    {
        constexpr int32_t WORD_BITS = 32;
        const uint64_t record = As<uint64_t>(sorted_).GetValue(place);
        return {static_cast<int32_t>(record) - KEY_BIAS, static_cast<int32_t>(record >> WORD_BITS)};
    }

    // Starts again, with the first `kept` of the sorted list.
    __aicore__ inline void Restart(int32_t kept)
    {
        used = entries = 0;
        if (kept > 0) {
            TakeWords(Array(KEYS), sorted_, EVEN_WORDS, kept);
            TakeWords(Array(POSITIONS), sorted_, ODD_WORDS, kept);
            EndAfter(kept);
        }
    }

    int32_t entries = 0;
    int32_t used = 0;  // lanes, since each addition starts on a block

private:
    static constexpr int32_t SEED = 64;
    // A record takes two words.
    static constexpr int32_t KEYS = 0;
    static constexpr int32_t POSITIONS = 1;
    static constexpr int32_t RECORDS = 2;
    static constexpr int32_t SPARE = 4;
    static constexpr int32_t ARRAYS = 6;

    __aicore__ inline LocalTensor<int32_t> Array(int32_t number)
    {
        return buffer_.Get<int32_t>()[number * length_];
    }

    // Multiplying by the golden ratio spreads any evenly spaced keys over all the parts.
    __aicore__ inline void KeepPart(const LocalTensor<uint8_t>& mask, const LocalTensor<int32_t>& index, int32_t count,
                                    const OwnKeys& own)
    {
        constexpr int32_t GOLDEN_RATIO = static_cast<int32_t>(0x9E3779B1);
        constexpr uint32_t HALF_WORD = 16;
        const LocalTensor<int32_t> hash = Array(RECORDS + 1);
        const LocalTensor<uint8_t> isOwn = As<uint8_t>(Array(SPARE + 1));
        Muls(hash, index, GOLDEN_RATIO, count);
        PipeBarrier<PIPE_V>();
        ShiftRight(As<uint32_t>(hash), As<uint32_t>(hash), HALF_WORD, count);
        PipeBarrier<PIPE_V>();
        Muls(hash, hash, own.parts, count);
        PipeBarrier<PIPE_V>();
        ShiftRight(As<uint32_t>(hash), As<uint32_t>(hash), HALF_WORD, count);
        PipeBarrier<PIPE_V>();
        CompareScalar(isOwn, hash, own.part, CMPMODE::EQ, WholeRepeats<int32_t>(count));
        PipeBarrier<PIPE_V>();
        MaskAnd(mask, mask, isOwn, count);
    }

    __aicore__ inline void EndAfter(int32_t added)
    {
        constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(int32_t);
        uint64_t beyond[] = {~uint64_t{0} << (added % BLOCK), 0};
        PipeBarrier<PIPE_V>();
        Duplicate(Array(KEYS)[used + added / BLOCK * BLOCK], 0, beyond, 1, 1, REPEAT_BLOCKS);
        entries += added;
        used += RoundedUp(added, BLOCK);
    }

    TBuf<TPosition::VECCALC> buffer_;
    LocalTensor<int32_t> sorted_;
    int32_t length_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SCATTER_LIST_H
