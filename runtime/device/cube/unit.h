// The cube unit with its buffers and events: global memory, L1, L0A and L0B, L0C, and global memory again.
#ifndef ASCENDGEN_V1_DEVICE_CUBE_UNIT_H
#define ASCENDGEN_V1_DEVICE_CUBE_UNIT_H

#include "matrix.h"

namespace ascendgen::v1 {

template <typename T>
using SumOf = typename Conditional<IsSameType<T, int8_t>::value, int32_t, float>::type;

// A stretch of the depth of one tile of a result. A tile with no depth is zero.
struct Chunk {
    int32_t rows;
    int32_t columns;
    int32_t depth;
    bool leftIsDeep;   // the left operand is [rows, depth] in memory, and not [depth, rows]
    bool rightIsDeep;  // the right one is [columns, depth], and not [depth, columns]
    bool isFirst;      // of its tile
    bool isLast;
};

constexpr int32_t SUMS = (__NPU_ARCH__ == 3510 ? 256 : 128) * 1024 / sizeof(float);  // in L0C
constexpr int32_t FIRST_OPERAND_EVENT = 3;  // TPipe keeps the ids below for itself

// Only for cube cores. Products of different types may take turns with them.
struct CubeBuffers {
    __aicore__ inline void Init(const CubeTiling& tiling, TPipe* pipe)
    {
        plan = tiling;
        pipe->InitBuffer(l1, tiling.chunks * tiling.chunkBytes);
        pipe->InitBuffer(l0a, 2 * OPERAND_BYTES);
        pipe->InitBuffer(l0b, 2 * OPERAND_BYTES);
        pipe->InitBuffer(l0c, SUMS * sizeof(float));
        for (int32_t each = 0; each < tiling.chunks; ++each) {
            SetFlag<HardEvent::MTE1_MTE2>(each);
        }
        for (int32_t each = 0; each < 2; ++each) {
            SetFlag<HardEvent::M_MTE1>(FIRST_OPERAND_EVENT + each);
            SetFlag<HardEvent::FIX_M>(each);
        }
    }

    __aicore__ inline void Finish()
    {
        for (int32_t each = 0; each < plan.chunks; ++each) {
            WaitFlag<HardEvent::MTE1_MTE2>(each);
        }
        for (int32_t each = 0; each < 2; ++each) {
            WaitFlag<HardEvent::M_MTE1>(FIRST_OPERAND_EVENT + each);
            WaitFlag<HardEvent::FIX_M>(each);
        }
    }

    CubeTiling plan;
    TBuf<TPosition::A1> l1;
    TBuf<TPosition::A2> l0a;
    TBuf<TPosition::B2> l0b;
    TBuf<TPosition::CO1> l0c;
    int32_t fetchSlot = 0;
    int32_t slot = 0;
    int32_t side = 0;
    int32_t sumBuffer = 0;
};

// Chunks are multiplied in the order in which they are fetched, and up to `chunks` may wait.
// With sides padded to SQUARE, a chunk must fit in `chunkBytes` and its tile in L0C, and no side may exceed 512.
template <typename T>
class Cube {
public:
    using Sum = SumOf<T>;
    static constexpr int32_t WIDTH = BLOCK_BYTES / sizeof(T);
    static constexpr int32_t SQUARE = WIDTH > BAND ? WIDTH : BAND;  // the side of what is transposed at a time

    __aicore__ inline explicit Cube(CubeBuffers& buffers) : own_(buffers) {}

    // Both matrices start at the chunk's first element.
    __aicore__ inline void Fetch(const Chunk& chunk, const Matrix<T>& left, const Matrix<T>& right)
    {
        const Staged a = Left(chunk, own_.fetchSlot);
        const Staged b = Right(chunk, own_.fetchSlot);
        WaitFlag<HardEvent::MTE1_MTE2>(own_.fetchSlot);
        if (chunk.depth == 0) {
            const uint16_t blocks = (a.breadth + b.breadth) * a.depth / WIDTH;
            InitConstValue(As<half>(a.values), InitConstValueParams<half>(1, blocks, 0, 0));
        } else {
            Stage(a, left, chunk.rows, chunk.depth);
            Stage(b, right, chunk.columns, chunk.depth);
        }
        SetFlag<HardEvent::MTE2_MTE1>(own_.fetchSlot);
        own_.fetchSlot = NextSlot(own_.fetchSlot);
    }

    // The last chunk of a tile also stores it in `result`, on the pipe FIX.
    template <typename Out>
    __aicore__ inline void Multiply(const Chunk& chunk, const Matrix<Out>& result)
    {
        const Staged a = Left(chunk, own_.slot);
        const Staged b = Right(chunk, own_.slot);
        // A tile that needs all of L0C goes in halves, so that the upper is copied out while the lower is completed.
        const bool isHalved = a.breadth * b.breadth * own_.plan.sums > SUMS;
        const int32_t height = isHalved ? RoundedUp(a.breadth / 2, SQUARE) : a.breadth;
        int32_t buffer = own_.sumBuffer;
        WaitFlag<HardEvent::MTE2_MTE1>(own_.slot);
        for (int32_t top = 0; top < chunk.rows; top += height) {
            const int32_t rows = Smaller(height, chunk.rows - top);
            const LocalTensor<Sum> sums = own_.l0c.Get<Sum>()[buffer * (SUMS / 2)];
            if (chunk.isFirst) {
                WaitFlag<HardEvent::FIX_M>(buffer);
            }
            Accumulate(sums, a, b, top, rows, chunk);
            if (chunk.isLast) {
                SetFlag<HardEvent::M_FIX>(buffer);
                WaitFlag<HardEvent::M_FIX>(buffer);
                result.Store(sums, top, top + rows, chunk.columns, Padded(rows, a.isDeep));
                SetFlag<HardEvent::FIX_M>(buffer);
            }
            buffer ^= own_.plan.sums - 1;
        }
        SetFlag<HardEvent::MTE1_MTE2>(own_.slot);
        own_.sumBuffer = chunk.isLast ? buffer : own_.sumBuffer;
        own_.slot = NextSlot(own_.slot);
    }

private:
    static constexpr int32_t STEP_ELEMENTS = OPERAND_BYTES / sizeof(T);
    static constexpr int32_t FRACTAL = BAND * WIDTH;
    static constexpr int32_t LEAST_ORDERED_SUMS = 10 * BAND * BAND;  // smaller products overtake each other

    // An operand of a chunk in L1. Its breadth is the tile's rows or columns. Both sizes are padded.
    struct Staged {
        LocalTensor<T> values;
        int32_t breadth;
        int32_t depth;
        bool isDeep;
    };

    __aicore__ static inline int32_t Padded(int32_t breadth, bool isDeep)
    {
        return isDeep ? RoundedUp(breadth, BAND) : RoundedUp(breadth, SQUARE);
    }

    __aicore__ inline int32_t NextSlot(int32_t slot) const
    {
        return slot + 1 < own_.plan.chunks ? slot + 1 : 0;
    }

    __aicore__ inline Staged Left(const Chunk& chunk, int32_t slot)
    {
        const LocalTensor<T> values = As<T>(own_.l1.Get<uint8_t>()[slot * own_.plan.chunkBytes]);
        const int32_t depth = chunk.depth > 0 ? RoundedUp(chunk.depth, SQUARE) : SQUARE;
        return {values, Padded(chunk.rows, chunk.leftIsDeep), depth, chunk.leftIsDeep};
    }

    __aicore__ inline Staged Right(const Chunk& chunk, int32_t slot)
    {
        const Staged a = Left(chunk, slot);
        return {a.values[a.breadth * a.depth], Padded(chunk.columns, chunk.rightIsDeep), a.depth, chunk.rightIsDeep};
    }

    __aicore__ static inline void Stage(const Staged& to, const Matrix<T>& from, int32_t breadth, int32_t depth)
    {
        if (to.isDeep) {
            from.Load(to.values, breadth, depth, to.breadth);
        } else {
            from.Load(to.values, depth, breadth, to.depth);
        }
    }

    __aicore__ inline void Accumulate(const LocalTensor<Sum>& sums, const Staged& a, const Staged& b, int32_t top,
                                      int32_t rows, const Chunk& chunk)
    {
        const int32_t height = Padded(rows, a.isDeep);
        const int32_t step = STEP_ELEMENTS / (height > b.breadth ? height : b.breadth) / SQUARE * SQUARE;
        const int32_t depth = chunk.depth > 0 ? chunk.depth : 1;
        // The sizes must give the operands' own number of bands. A single row would be read as a flat vector.
        MmadParams params;
        params.m = rows > 1 && height - rows < BAND ? rows : height;
        params.n = b.breadth - chunk.columns < BAND ? chunk.columns : b.breadth;
        params.kDirectionAlign = __NPU_ARCH__ != 3510 && WIDTH < BAND && !a.isDeep;
        for (int32_t done = 0; done < depth; done += step) {
            const int32_t length = Smaller(step, depth - done);
            const LocalTensor<T> left = own_.l0a.Get<T>()[own_.side * STEP_ELEMENTS];
            const LocalTensor<T> right = own_.l0b.Get<T>()[own_.side * STEP_ELEMENTS];
            WaitFlag<HardEvent::M_MTE1>(FIRST_OPERAND_EVENT + own_.side);
            Feed<true>(left, a, top, height, done, length);
            Feed<false>(right, b, 0, b.breadth, done, length);
            SetFlag<HardEvent::MTE1_M>(own_.side);
            WaitFlag<HardEvent::MTE1_M>(own_.side);
            params.k = length;
            params.cmatrixInitVal = chunk.isFirst && done == 0;
            Mmad(sums, left, right, params);
            if (height * b.breadth < LEAST_ORDERED_SUMS) {
                PipeBarrier<PIPE_M>();
            }
            SetFlag<HardEvent::M_MTE1>(FIRST_OPERAND_EVENT + own_.side);
            own_.side ^= 1;
        }
    }

#if __NPU_ARCH__ == 3510
    // Part of an operand, from L1 to L0A or L0B.
    template <bool IS_LEFT>
    __aicore__ static inline void Feed(const LocalTensor<T>& to, const Staged& from, int32_t first, int32_t breadth,
                                       int32_t done, int32_t depth)
    {
        LoadData2DParamsV2 params;
        params.mStartPosition = (from.isDeep ? first : done) / BAND;
        params.kStartPosition = (from.isDeep ? done : first) / WIDTH;
        params.mStep = (from.isDeep ? breadth : RoundedUp(depth, SQUARE)) / BAND;
        params.kStep = Pieces(from.isDeep ? depth : breadth, WIDTH);
        params.srcStride = (from.isDeep ? from.breadth : from.depth) / BAND;
        params.dstStride = breadth / BAND;
        params.ifTranspose = !from.isDeep;
        LoadData(to, from.values, params);
    }
#else
    // Part of an operand, from L1 to L0A or L0B. The right one is always taken in its whole breadth.
    template <bool IS_LEFT>
    __aicore__ static inline void Feed(const LocalTensor<T>& to, const Staged& from, int32_t first, int32_t breadth,
                                       int32_t done, int32_t depth)
    {
        const int32_t blocks = Pieces(depth, WIDTH);
        if (from.isDeep && !IS_LEFT) {
            LoadData2DParams params;
            params.repeatTimes = blocks * breadth / BAND;
            params.srcStride = 1;
            LoadData(to, from.values[done * breadth], params);
        } else if (from.isDeep || sizeof(T) > 1) {
            // As the patches of an image of one line, under a filter of one point.
            LoadData3DParamsV2<T> params;
            params.l1H = 1;
            params.l1W = from.isDeep ? from.breadth : from.depth;
            params.channelSize = from.isDeep ? from.depth : from.breadth;
            params.mStartPt = from.isDeep ? first : done;
            params.kStartPt = from.isDeep ? done : first;
            params.mExtension = from.isDeep ? breadth : RoundedUp(depth, BAND);
            params.kExtension = from.isDeep ? blocks * WIDTH : breadth;
            params.enTranspose = !from.isDeep;
            LoadData(to, from.values, params);
        } else if constexpr (sizeof(T) == 1) {
            const int32_t bandStep = IS_LEFT ? blocks : 1;
            LoadData2dTransposeParams params;
            params.repeatTimes = breadth / SQUARE;
            params.srcStride = from.depth / SQUARE;
            params.dstGap = 2 * bandStep - 1;
            params.dstFracGap = bandStep - 1;
            for (int32_t block = 0; block < blocks; ++block) {
                const LocalTensor<T> squares = from.values[first * from.depth + (done + block * SQUARE) * WIDTH];
                LoadDataWithTranspose(to[block * (IS_LEFT ? FRACTAL : breadth * WIDTH)], squares, params);
            }
        }
    }
#endif

    CubeBuffers& own_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_CUBE_UNIT_H
