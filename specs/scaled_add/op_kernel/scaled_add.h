// y = x1 + scale * x2, computed in float32. Each core takes one slice and streams it in double-buffered tiles.
#ifndef SCALED_ADD_H
#define SCALED_ADD_H

#include "kernel_operator.h"
#include "scaled_add_tiling_data.h"

namespace NsScaledAdd {
using namespace AscendC;

constexpr int32_t BUFFER_NUM = 2;

template <typename T, bool IS_SCALED>
class ScaledAdd {
public:
    __aicore__ inline void Init(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, const ScaledAddTilingData* tiling)
    {
        const int64_t start = GetBlockIdx() * tiling->perCore;
        const int64_t left = tiling->total - start;
        length_ = left < tiling->perCore ? left : tiling->perCore;
        tileLength_ = tiling->tileLength;
        scale_ = tiling->scale;

        x1Gm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x1) + start, length_);
        x2Gm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x2) + start, length_);
        yGm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y) + start, length_);
        pipe_.InitBuffer(x1Queue_, BUFFER_NUM, tileLength_ * sizeof(T));
        pipe_.InitBuffer(x2Queue_, BUFFER_NUM, tileLength_ * sizeof(T));
        pipe_.InitBuffer(yQueue_, BUFFER_NUM, tileLength_ * sizeof(T));
        if constexpr (IS_NARROW) {
            pipe_.InitBuffer(wideBuffer_, 2 * tileLength_ * sizeof(float));
        }
    }

    __aicore__ inline void Process()
    {
        for (int64_t offset = 0; offset < length_; offset += tileLength_) {
            const int64_t left = length_ - offset;
            const int32_t count = left < tileLength_ ? static_cast<int32_t>(left) : tileLength_;
            CopyIn(offset, count);
            Compute(count);
            CopyOut(offset, count);
        }
    }

private:
    static constexpr bool IS_NARROW = sizeof(T) < sizeof(float);

    __aicore__ inline void CopyIn(int64_t offset, int32_t count)
    {
        const DataCopyExtParams copy{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        const DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
        LocalTensor<T> x1 = x1Queue_.AllocTensor<T>();
        LocalTensor<T> x2 = x2Queue_.AllocTensor<T>();
        DataCopyPad(x1, x1Gm_[offset], copy, noPadding);
        DataCopyPad(x2, x2Gm_[offset], copy, noPadding);
        x1Queue_.EnQue(x1);
        x2Queue_.EnQue(x2);
    }

    __aicore__ inline void Compute(int32_t count)
    {
        LocalTensor<T> x1 = x1Queue_.DeQue<T>();
        LocalTensor<T> x2 = x2Queue_.DeQue<T>();
        LocalTensor<T> y = yQueue_.AllocTensor<T>();
        if constexpr (IS_NARROW) {
            LocalTensor<float> wide1 = wideBuffer_.Get<float>();
            LocalTensor<float> wide2 = wide1[tileLength_];
            Cast(wide1, x1, RoundMode::CAST_NONE, count);
            Cast(wide2, x2, RoundMode::CAST_NONE, count);
            PipeBarrier<PIPE_V>();
            AddScaled(wide1, wide1, wide2, count);
            PipeBarrier<PIPE_V>();
            Cast(y, wide1, RoundMode::CAST_RINT, count);
            PipeBarrier<PIPE_V>(); // The next tile overwrites wide1.
        } else {
            AddScaled(y, x1, x2, count);
        }
        yQueue_.EnQue(y);
        x1Queue_.FreeTensor(x1);
        x2Queue_.FreeTensor(x2);
    }

    __aicore__ inline void AddScaled(
        const LocalTensor<float>& sum, const LocalTensor<float>& x1, const LocalTensor<float>& x2, int32_t count)
    {
        if constexpr (IS_SCALED) {
            Muls(x2, x2, scale_, count);
            PipeBarrier<PIPE_V>();
        }
        Add(sum, x1, x2, count);
    }

    __aicore__ inline void CopyOut(int64_t offset, int32_t count)
    {
        const DataCopyExtParams copy{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        LocalTensor<T> y = yQueue_.DeQue<T>();
        DataCopyPad(yGm_[offset], y, copy);
        yQueue_.FreeTensor(y);
    }

    TPipe pipe_;
    TQue<TPosition::VECIN, 1> x1Queue_;
    TQue<TPosition::VECIN, 1> x2Queue_;
    TQue<TPosition::VECOUT, 1> yQueue_;
    TBuf<TPosition::VECCALC> wideBuffer_;
    GlobalTensor<T> x1Gm_;
    GlobalTensor<T> x2Gm_;
    GlobalTensor<T> yGm_;
    int64_t length_ = 0;
    int32_t tileLength_ = 0;
    float scale_ = 1.0f;
};

} // namespace NsScaledAdd

#endif // SCALED_ADD_H
