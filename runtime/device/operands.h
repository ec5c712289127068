// What a stage reads and writes through strides. Whatever vector work they do is over when they return.
#ifndef ASCENDGEN_V1_DEVICE_OPERANDS_H
#define ASCENDGEN_V1_DEVICE_OPERANDS_H

#include "arrange.h"
#include "box_copy.h"

namespace ascendgen::v1 {

// An input of a stage: whatever its strides and broadcasts, it comes out in the layout of the tile.
template <typename T, int32_t RUNS>
class Reader {
public:
    __aicore__ inline void Init(GM_ADDR address, const OperandTiling<RUNS>* plan, const int32_t* layout,
                                TileCursor<RUNS>* tile)
    {
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        plan_ = plan;
        tile_ = tile;
        arranger_.Init(&plan->arrange, layout, tile);
    }

    __aicore__ inline void CopyIn(const LocalTensor<uint8_t>& in)
    {
        if (!ready_ && plan_->copies != COPY_BY_OTHER) {
            BoxCopy<T, RUNS>(*plan_, tile_->size, tile_->Origin(*plan_)).Load(Packed(in), global_);
        }
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& in)
    {
        const bool inPlace = plan_->arrange.mode <= ARRANGE_REPEAT;
        const LocalTensor<T> values = inPlace ? Packed(in) : tile_->template Scratch<T>(plan_->arrangedAt);
        if (!ready_ && plan_->arrange.mode != ARRANGE_NONE) {
            arranger_.Unpack(values, Packed(in));
            PipeBarrier<PIPE_V>();
        }
        ready_ = plan_->copies == COPY_RESIDENT;
        return values;
    }

private:
    __aicore__ inline LocalTensor<T> Packed(const LocalTensor<uint8_t>& in) const
    {
        const bool isResident = plan_->copies == COPY_RESIDENT;
        return isResident ? tile_->template Scratch<T>(plan_->packedAt) : As<T>(in[plan_->packedAt]);
    }

    GlobalTensor<T> global_;
    const OperandTiling<RUNS>* plan_;
    TileCursor<RUNS>* tile_;
    Arranger<T, RUNS> arranger_;
    bool ready_ = false;
};

// A result that is written in the order of memory.
template <typename T, int32_t RUNS>
class Writer {
public:
    __aicore__ inline void Init(GM_ADDR address, const OperandTiling<RUNS>* plan, TileCursor<RUNS>* tile)
    {
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        plan_ = plan;
        tile_ = tile;
    }

    // Where to compute the result.
    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& out) const
    {
        return As<T>(out[plan_->packedAt]);
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out) const
    {
        BoxCopy<T, RUNS>(*plan_, tile_->size, tile_->Origin(*plan_)).Store(global_, Get(out));
    }

private:
    GlobalTensor<T> global_;
    const OperandTiling<RUNS>* plan_;
    TileCursor<RUNS>* tile_;
};

// A result with any strides. A copy reads each burst from the start of a block, so values may be spaced out first.
template <typename T, int32_t RUNS>
class StridedWriter {
public:
    __aicore__ inline void Init(GM_ADDR address, const OperandTiling<RUNS>* plan, const int32_t* layout,
                                TileCursor<RUNS>* tile)
    {
        writer_.Init(address, plan, tile);
        arranger_.Init(&plan->arrange, layout, tile);
        isDirect_ = plan->arrange.mode == ARRANGE_NONE;
        arranged_ = tile->template Scratch<T>(isDirect_ ? 0 : plan->arrangedAt);
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& out) const
    {
        return isDirect_ ? writer_.Get(out) : arranged_;
    }

    __aicore__ inline void Pack(const LocalTensor<uint8_t>& out)
    {
        if (!isDirect_) {
            arranger_.Pack(writer_.Get(out), arranged_);
            PipeBarrier<PIPE_V>();
        }
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out) const
    {
        writer_.CopyOut(out);
    }

private:
    Writer<T, RUNS> writer_;
    Arranger<T, RUNS> arranger_;
    LocalTensor<T> arranged_;
    bool isDirect_;
};

// An operand that is in no memory: each element is its own offset.
template <int32_t RUNS>
class Positions {
public:
    __aicore__ inline void Init(const PositionTiling<RUNS>* plan, TileCursor<RUNS>* tile)
    {
        const SpaceTiling<RUNS>& space = *tile->space;
        plan_ = plan;
        tile_ = tile;
        steps_ = tile->template Scratch<int32_t>(plan->tableAt);
        const Mapping map{RUNS, space.tileLayout, plan->stride, space.box, space.tileLength, 0};
        BuildTable(steps_, map, tile->template Temp<int32_t>(), 1);
        PipeBarrier<PIPE_V>();
    }

    __aicore__ inline void Fill(const LocalTensor<int32_t>& dst) const
    {
        Adds(dst, steps_, static_cast<int32_t>(tile_->Origin(*plan_)), tile_->count);
    }

private:
    const PositionTiling<RUNS>* plan_;
    TileCursor<RUNS>* tile_;
    LocalTensor<int32_t> steps_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_OPERANDS_H
