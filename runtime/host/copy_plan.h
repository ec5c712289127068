// The copy calls that move an operand's part of a tile, and what they cost.
#ifndef ASCENDGEN_V1_HOST_COPY_PLAN_H
#define ASCENDGEN_V1_HOST_COPY_PLAN_H

#include "ledger.h"

namespace ascendgen::v1::host {

constexpr int64_t kMostBursts = 4095;

// As loads, for calls that each have this many bursts.
inline Effort CopyEffort(int64_t calls, int64_t bursts, int64_t burstBytes)
{
    constexpr int64_t kAlignedBytes = 512;
    constexpr double kUnalignedRate = 0.7;
    const double rate = kLinkBytesPerCycle * (burstBytes % kAlignedBytes == 0 ? 1 : kUnalignedRate);
    const double moved = static_cast<double>(PadTo(burstBytes, BLOCK_BYTES));
    Effort effort;
    effort.loadedBytes = static_cast<double>(calls * bursts) * moved;
    effort.load = static_cast<double>(calls) *
        (kCopyCallCycles + static_cast<double>(bursts) * Maximum(kBurstCycles, moved / rate));
    return effort;
}

// For an operand whose strides are set.
template <int32_t DIMS>
class CopyPlanner {
public:
    CopyPlanner(OperandTiling<DIMS>& operand, const Footprint<DIMS>& box, int64_t elementBytes)
        : operand_(operand), box_(box), bytes_(elementBytes)
    {
        operand.dims = 0;
        operand.extra = 0;
        for (int32_t dim = DIMS - 1; dim >= 0; --dim) {
            operand.arrange.packed[dim] = 0;
            if (box.size[dim] > 1 && operand.stride[dim] != 0) {
                int32_t place = operand.dims++;
                for (; place > 0 && place < DIMS && Step(operand.order[place - 1]) > Step(dim); --place) {
                    operand.order[place] = operand.order[place - 1];
                }
                operand.order[place % DIMS] = static_cast<uint8_t>(dim);
            }
        }
    }

    // Copies straight to or from `layout`. Every burst has to start on a block there.
    bool Direct(const int32_t* layout)
    {
        burst_ = 1;
        int32_t place = 0;
        for (; place < operand_.dims && Continues(place) && layout[operand_.order[place]] == burst_; ++place) {
            burst_ *= box_.size[operand_.order[place]];
        }
        operand_.burstEnd = static_cast<uint8_t>(place);
        for (place = 0; place < operand_.dims; ++place) {
            const int32_t dim = operand_.order[place];
            operand_.arrange.packed[dim] = layout[dim];
            if (place >= operand_.burstEnd && layout[dim] * bytes_ % BLOCK_BYTES != 0) {
                return false;
            }
        }
        return true;
    }

    // Copies in as few bursts as can be. A load names the `widestGap` that it may take in, and then also takes in
    // windows that overlap. If it does take in gaps, each burst goes on for `extra` elements.
    void Compact(int64_t widestGap = INT64_MIN, bool spansBackwards = false, int64_t extra = 0)
    {
        burst_ = 1;
        int32_t place = 0;
        for (; place < operand_.dims; ++place) {
            const int32_t dim = operand_.order[place];
            const int64_t gap = Step(dim) - burst_;
            const bool near = gap <= widestGap && (spansBackwards || operand_.stride[dim] > 0);
            if (!near && !Continues(place)) {
                break;
            }
            operand_.arrange.packed[dim] = static_cast<int32_t>(operand_.stride[dim]);
            burst_ += (box_.size[dim] - 1) * Step(dim);
            operand_.extra = gap > 0 ? static_cast<uint8_t>(extra) : operand_.extra;
        }
        burst_ += operand_.extra;
        operand_.burstEnd = static_cast<uint8_t>(place);
        length_ = burst_;
        for (; place < operand_.dims; ++place) {
            length_ = PadTo(length_, BLOCK_BYTES / bytes_);
            operand_.arrange.packed[operand_.order[place]] = static_cast<int32_t>(length_);
            length_ *= box_.size[operand_.order[place]];
        }
        operand_.arrange.packedLength = static_cast<int32_t>(length_);
    }

    int64_t PackedBytes() const
    {
        return length_ * bytes_;
    }

    // Puts as many bursts in a call as its one stride allows. Returns a whole tile's calls as loads.
    Effort GroupBursts(Ledger& ledger)
    {
        int64_t bursts = 1;
        int32_t place = operand_.burstEnd;
        for (; place < operand_.dims && JoinsCall(place, bursts); ++place) {
            bursts *= box_.size[operand_.order[place]];
        }
        operand_.callEnd = static_cast<uint8_t>(place);
        ledger.Limit(bursts, kMostBursts);
        int64_t calls = 1;
        for (; place < operand_.dims; ++place) {
            calls *= box_.size[operand_.order[place]];
        }
        return CopyEffort(calls, bursts, burst_ * bytes_);
    }

private:
    static constexpr int64_t kWidestGap = 0xFFFFFFFF;

    int64_t Step(int32_t dim) const
    {
        return operand_.stride[dim] < 0 ? -operand_.stride[dim] : operand_.stride[dim];
    }

    // Whether a dimension follows on from the burst so far, in every tile.
    bool Continues(int32_t place) const
    {
        return operand_.stride[operand_.order[place]] == burst_ && (place == 0 || box_.even[operand_.order[place - 1]]);
    }

    bool JoinsCall(int32_t place, int64_t bursts) const
    {
        const int32_t dim = operand_.order[place];
        if (place == operand_.burstEnd) {
            return operand_.stride[dim] >= burst_ && operand_.stride[dim] <= kWidestGap / bytes_;
        }
        const int32_t inner = operand_.order[place - 1];
        return box_.even[inner] && bursts * box_.size[dim] <= kMostBursts &&
            operand_.stride[dim] == operand_.stride[inner] * box_.size[inner] &&
            operand_.arrange.packed[dim] == operand_.arrange.packed[inner] * box_.size[inner];
    }

    OperandTiling<DIMS>& operand_;
    const Footprint<DIMS>& box_;
    int64_t bytes_;
    int64_t burst_ = 1;
    int64_t length_ = 1;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_COPY_PLAN_H
