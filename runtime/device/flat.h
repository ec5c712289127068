// Tensors of one shape, which the cores share out from end to end.
#ifndef ASCENDGEN_V1_DEVICE_FLAT_H
#define ASCENDGEN_V1_DEVICE_FLAT_H

#include "basics.h"

namespace ascendgen::v1 {

class FlatCursor {
public:
    __aicore__ inline void Init(const FlatTiling* tiling)
    {
        const int64_t core = GetBlockIdx();
        const bool isLong = core < tiling->longCores;
        begin_ = core * tiling->perCore + (isLong ? core : tiling->longCores) * FLAT_STEP;
        end_ = Smaller(begin_ + tiling->perCore + (isLong ? FLAT_STEP : 0), tiling->total);
        tileLength = tiling->tileLength;
    }

    __aicore__ inline Share OwnTiles() const
    {
        return {0, end_ > begin_ ? Pieces<int64_t>(end_ - begin_, tileLength) : 0};
    }

    __aicore__ inline void Seek(int64_t tile)
    {
        offset = begin_ + tile * tileLength;
        count = static_cast<int32_t>(Smaller<int64_t>(end_ - offset, tileLength));
    }

    int64_t offset;
    int32_t count;
    int32_t tileLength;
    int32_t inBytes = 0;  // of the queues' buffers, as far as operands have claimed them
    int32_t outBytes = 0;

private:
    int64_t begin_;
    int64_t end_;
};

template <typename T, bool READS>
class FlatOperand {
public:
    __aicore__ inline void Init(GM_ADDR address, FlatCursor* tile)
    {
        int32_t& claimed = READS ? tile->inBytes : tile->outBytes;
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ Copied<T>*>(address));
        tile_ = tile;
        at_ = claimed;
        claimed += tile->tileLength * sizeof(T);
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& buffer) const
    {
        return As<T>(buffer[at_]);
    }

    __aicore__ inline void CopyIn(const LocalTensor<uint8_t>& in) const
    {
        DataCopyPad(As<Copied<T>>(in[at_]), global_[tile_->offset / PACKING<T>], Exactly(),
                    DataCopyPadExtParams<Copied<T>>());
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out) const
    {
        DataCopyPad(global_[tile_->offset / PACKING<T>], As<Copied<T>>(out[at_]), Exactly());
    }

private:
    // The tile's elements and no more, whole blocks or not.
    __aicore__ inline DataCopyExtParams Exactly() const
    {
        return DataCopyExtParams{1, static_cast<uint32_t>(tile_->count * sizeof(T) / PACKING<T>), 0, 0, 0};
    }

    GlobalTensor<Copied<T>> global_;
    const FlatCursor* tile_;
    int32_t at_;
};

template <typename T>
using FlatReader = FlatOperand<T, true>;

template <typename T>
using FlatWriter = FlatOperand<T, false>;

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_FLAT_H
