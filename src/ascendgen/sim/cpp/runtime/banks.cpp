// What a repeat of a vector instruction waits for the banks of UB.
#include "timing.h"

namespace npusim {
namespace {

constexpr int64_t BLOCKS = REPEAT_BYTES / BLOCK_BYTES;
// On the 910B neighbouring blocks lie in 16 groups in turn, and each 64 KiB has one bank of every group.
constexpr int64_t GROUPS = 16;
constexpr int64_t BANK_SPAN_BYTES = 64 << 10;
constexpr double WRITE_CONFLICT_CYCLES = 1.77;

// The blocks of one operand.
class Track {
public:
    Track(const Operand& operand, const Lanes& lanes)
    {
        if (operand.kind == Operand::Kind::Tensor) {
            const int64_t item = operand.tensor.itemBytes;
            const int64_t used = lanes.counted ? Smaller(lanes.total, lanes.perRepeat) : lanes.mask[lanes.maskRanges - 1].end;
            first = operand.tensor.address / BLOCK_BYTES;
            blocks = Smaller(CeilDiv(used * item, BLOCK_BYTES), operand.blockStride == 0 ? 1 : BLOCKS);
            blockStride = operand.blockStride;
            repeatStride = operand.repeatStride == DENSE ? lanes.perRepeat * item / BLOCK_BYTES : operand.repeatStride;
        }
    }

    int64_t Start(int64_t repeat) const { return first + repeat * repeatStride; }
    int64_t Bank(int64_t repeat) const { return Start(repeat) * BLOCK_BYTES / BANK_SPAN_BYTES; }
    int64_t Depth() const { return BlocksInOneGroup(blocks, blockStride); }
    bool IsSameAs(const Track& other) const
    {
        return first == other.first && blockStride == other.blockStride && repeatStride == other.repeatStride;
    }

    // A bit for each group.
    uint32_t Groups(int64_t repeat) const
    {
        uint32_t groups = 0;
        for (int64_t block = 0; block < blocks; ++block) {
            groups |= 1u << ((Start(repeat) + block * blockStride) & (GROUPS - 1));
        }
        return groups;
    }

    int64_t first = 0;
    int64_t blocks = 0;
    int64_t blockStride = 0;
    int64_t repeatStride = 0;
};

// A group serves one read and one write in a cycle, and a bank only one of the two. Writes lag a repeat behind.
double CyclesOn910B(int64_t repeats, const Track& dst, const Track& a, const Track& b)
{
    const auto isRegular = [](const Track& track) { return track.repeatStride % BLOCKS == 0; };
    const int64_t samples = Smaller<int64_t>(repeats, isRegular(dst) && isRegular(a) && isRegular(b) ? 2 : GROUPS);
    const int64_t depths[] = {dst.Depth(), a.Depth(), b.Depth()};
    double cycles = 0;
    for (int64_t repeat = (repeats - samples) / 2; repeat < (repeats + samples) / 2; ++repeat) {
        const uint32_t written = repeat > 0 ? dst.Groups(repeat - 1) : 0;
        const uint32_t read[] = {a.Groups(repeat), b.Groups(repeat)};
        const bool readsCollide = (read[0] & read[1]) != 0 && !a.IsSameAs(b);
        const auto meetsWrite = [&](const Track& source, uint32_t groups) {
            return (groups & written) != 0 && source.Bank(repeat) == dst.Bank(repeat - 1) &&
                   source.repeatStride == dst.repeatStride;
        };
        const double reading = readsCollide ? depths[1] + depths[2] : Larger(depths[1], depths[2]);
        const double writing = meetsWrite(a, read[0]) || meetsWrite(b, read[1]) ? WRITE_CONFLICT_CYCLES : 1;
        cycles += Larger(reading, Larger<double>(depths[0], writing));
    }
    return cycles / samples;
}

// Every whole repeat covers all 8 groups, each of which serves two reads, or a read and a write.
double CyclesOn950(const Track& dst, const Track& a, const Track& b)
{
    return Larger(dst.Depth(), a.Depth() + b.Depth());
}

}  // namespace

int64_t BlocksInOneGroup(int64_t blocks, int64_t blockStride)
{
    const int64_t groups = launch.is950 ? BLOCKS : GROUPS;
    return blockStride == 0 ? blocks > 0 : CeilDiv(blocks * Smaller(blockStride & -blockStride, groups), groups);
}

void RetireLanes(const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b, double cyclesPerRepeat)
{
    const Track tracks[] = {{dst, lanes}, {a, lanes}, {b, lanes}};
    const double banks = launch.is950 ? CyclesOn950(tracks[0], tracks[1], tracks[2])
                                      : CyclesOn910B(lanes.repeats, tracks[0], tracks[1], tracks[2]);
    const int64_t item = (dst.kind == Operand::Kind::Tensor ? dst : a).tensor.itemBytes;
    RetireVector(lanes.repeats, lanes.repeats * Larger(cyclesPerRepeat, banks), lanes.total * item);
}

}  // namespace npusim
