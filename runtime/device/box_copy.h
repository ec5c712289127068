// Copying a box of elements between global memory and an operand's packed layout.
#ifndef ASCENDGEN_V1_DEVICE_BOX_COPY_H
#define ASCENDGEN_V1_DEVICE_BOX_COPY_H

#include "basics.h"

namespace ascendgen::v1 {

template <typename T, int32_t DIMS>
class BoxCopy {
public:
    __aicore__ inline BoxCopy(const OperandTiling<DIMS>& operand, const int32_t* size, int64_t origin)
        : operand_(operand), size_(size), origin_(origin), burst_(1 + operand.extra)
    {
        int32_t position = 0;
        for (; position < operand.burstEnd; ++position) {
            const int32_t dim = operand.order[position];
            const int64_t reach = (size[dim] - 1) * operand.stride[dim];
            burst_ += reach < 0 ? -reach : reach;
            origin_ += reach < 0 ? reach : 0;
        }
        for (; position < operand.callEnd; ++position) {
            bursts_ *= size[operand.order[position]];
        }
        if (bursts_ > 1) {
            const int32_t dim = operand.order[operand.burstEnd];
            globalGap_ = static_cast<uint32_t>((operand.stride[dim] - burst_) * ELEMENT_BYTES);
            localGap_ = static_cast<uint32_t>((operand.arrange.packed[dim] - burst_) * ELEMENT_BYTES / BLOCK_BYTES);
        }
    }

    __aicore__ inline void Load(const LocalTensor<T>& local, const GlobalTensor<T>& global)
    {
        const DataCopyExtParams params{bursts_, static_cast<uint32_t>(burst_ * ELEMENT_BYTES), globalGap_, localGap_,
                                       0};
        do {
            DataCopyPad(local[lane_], global[origin_], params, DataCopyPadExtParams<T>());
        } while (NextCall());
    }

    __aicore__ inline void Store(const GlobalTensor<T>& global, const LocalTensor<T>& local)
    {
        const DataCopyExtParams params{bursts_, static_cast<uint32_t>(burst_ * ELEMENT_BYTES), localGap_, globalGap_,
                                       0};
        do {
            DataCopyPad(global[origin_], local[lane_], params);
        } while (NextCall());
    }

private:
    static constexpr int64_t ELEMENT_BYTES = sizeof(T);

    __aicore__ inline bool NextCall()
    {
        for (int32_t position = operand_.callEnd; position < operand_.dims; ++position) {
            const int32_t dim = operand_.order[position];
            const int32_t steps = ++place_[dim] < size_[dim] ? 1 : 1 - size_[dim];
            origin_ += steps * operand_.stride[dim];
            lane_ += steps * operand_.arrange.packed[dim];
            if (steps > 0) {
                return true;
            }
            place_[dim] = 0;
        }
        return false;
    }

    const OperandTiling<DIMS>& operand_;
    const int32_t* size_;
    int64_t origin_;
    int64_t burst_;
    int32_t place_[DIMS] = {};
    int32_t lane_ = 0;
    uint16_t bursts_ = 1;
    uint32_t globalGap_ = 0;
    uint32_t localGap_ = 0;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_BOX_COPY_H
