// Instructions on masks.
#include "function.h"

namespace npusim::reg {
namespace {

void CopyBit(Predicate& to, int place, const Predicate& from, int index)
{
    PutBit(to.bits, place, BitAt(from.bits, index));
    PutBit(to.taint, place, BitAt(from.taint, index));
}

}  // namespace

void MakeMask(const Call& call, Predicate& dst, int laneBytes, int64_t count, int step)
{
    dst = {{}, {}, Step(call).Finish(MASKING)};
    int64_t bits = Smaller<int64_t>(count * laneBytes, REGISTER_BYTES);
    if (step == 1) {
        const uint64_t lanes = LaneBits(laneBytes);
        for (int word = 0; bits > 0; ++word, bits -= 64) {
            dst.bits[word] = bits >= 64 ? lanes : lanes & ((uint64_t{1} << bits) - 1);
        }
    }
    for (int bit = 0; bit < bits; bit += laneBytes * step) {
        PutBit(dst.bits, bit, true);
    }
}

void MaskFromBits(const Call& call, Predicate& dst, int laneBytes, const Register* src, int offset)
{
    Step step(call);
    const int bytes = BLOCK_BYTES / laneBytes;
    CheckRange("the offset", offset, 0, REGISTER_BYTES / bytes - 1);
    Predicate packed = {{core->vector.mask[0], core->vector.mask[1]}, {}, {}};
    if (src != nullptr) {
        step.Uses(src->origin);
        memcpy(packed.bits, src->data + offset * bytes, bytes);
        memcpy(packed.taint, src->taint + offset * bytes, bytes);
    }
    dst = {{}, {}, step.Finish({Unit::Alone, src != nullptr ? 4.0 : 1.0, 7})};
    for (int bit = 0; bit < REGISTER_BYTES; ++bit) {
        CopyBit(dst, bit, packed, bit / laneBytes);
    }
}

void CombineMasks(const Call& call, MaskOp op, Predicate& dst, const Predicate& a, const Predicate& b,
    const Predicate* mask)
{
    Step step(call);
    step.Uses(&a);
    step.Uses(&b);
    step.Uses(mask);
    for (int word = 0; word < 4; ++word) {
        const uint64_t x = a.bits[word];
        const uint64_t y = b.bits[word];
        const uint64_t on = mask != nullptr ? mask->bits[word] : ~uint64_t{0};
        const uint64_t xTaint = a.taint[word];
        const uint64_t yTaint = b.taint[word];
        const uint64_t results[] = {x & on, ~x & on, x & y & on, (x | y) & on, (x ^ y) & on, (x & on) | (y & ~on)};
        const uint64_t taint = op == MaskOp::Select ? (xTaint & on) | (yTaint & ~on)
                                                    : (xTaint | yTaint) & on & ~DecidedBits(op == MaskOp::And ? Op::And :
                                                          op == MaskOp::Or ? Op::Or : Op::Xor, x, xTaint, y, yTaint);
        dst.taint[word] = taint | (mask != nullptr ? mask->taint[word] : 0);
        dst.bits[word] = results[static_cast<int>(op)];
    }
    dst.origin = step.Finish(MASKING);
}

void ResizeMask(const Call& call, Predicate& dst, const Predicate& src, bool packs, bool high)
{
    Step step(call);
    step.Uses(&src);
    Predicate result = {{}, {}, step.Finish(MASKING)};
    for (int index = 0; index < REGISTER_BYTES / 2; ++index) {
        const int narrow = index + high * REGISTER_BYTES / 2;
        CopyBit(result, packs ? narrow : 2 * index, src, packs ? 2 * index : narrow);
    }
    dst = result;
}

void WeaveMasks(const Call& call, Predicate& low, Predicate& high, const Predicate& a, const Predicate& b,
    int laneBytes, bool interleaves)
{
    Step step(call);
    step.Uses(&a);
    step.Uses(&b);
    const Origin origin = step.Finish(MASKING);
    Predicate results[2] = {{{}, {}, origin}, {{}, {}, origin}};
    for (int woven = 0; woven < MOST_BYTES; ++woven) {
        const int lane = woven / laneBytes;
        const int apart = lane % 2 * REGISTER_BYTES + lane / 2 * laneBytes + woven % laneBytes;
        const int to = interleaves ? woven : apart;
        const int from = interleaves ? apart : woven;
        CopyBit(results[to / REGISTER_BYTES], to % REGISTER_BYTES, from < REGISTER_BYTES ? a : b, from % REGISTER_BYTES);
    }
    low = results[0];
    high = results[1];
}

}  // namespace npusim::reg
