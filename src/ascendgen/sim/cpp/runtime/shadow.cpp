#include "state.h"

namespace npusim {
namespace {

uint32_t FindSpan(const List<Span>& page, uint64_t offset)
{
    uint32_t low = 0;
    uint32_t high = page.size - 1;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (page[middle].end > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

// Cuts the span at `index` in two, the first of which ends at `offset`.
void SplitSpan(List<Span>& page, uint32_t index, uint64_t offset)
{
    page.Append({});
    memmove(&page[index + 1], &page[index], (page.size - 1 - index) * sizeof(Span));
    page[index].end = offset;
}

void MergeSpans(List<Span>& page, uint32_t first, uint32_t last)
{
    uint32_t kept = first;
    for (uint32_t index = first + 1; index <= last; ++index) {
        if (memcmp(&page[kept].history, &page[index].history, sizeof(History)) == 0) {
            page[kept].end = page[index].end;
        } else if (++kept != index) {
            page[kept] = page[index];
        }
    }
    if (kept != last) {
        memmove(&page[kept + 1], &page[last + 1], (page.size - last - 1) * sizeof(Span));
        page.size -= last - kept;
    }
}

bool Unordered(Stamp earlier, bool shared)
{
    if (shared && IsFromRivalCore(earlier)) {
        return true;
    }
    const int pipe = static_cast<int>(PipeOf(earlier));
    const uint64_t tick = TickOf(earlier);
    if (tick <= core->known[static_cast<int>(PipeOf(now.stamp))].after[pipe] || tick == TickOf(now.stamp)) {
        return false;
    }
    return !OrderImplicitly(PipeOf(earlier));
}

}  // namespace

void Shadow::Create(uint64_t bytes, int pageBits, bool shared)
{
    pageBits_ = pageBits;
    shared_ = shared;
    pageCount_ = (bytes >> pageBits) + 1;
    const size_t tableBytes = pageCount_ * sizeof(List<Span>);
    pages_ = static_cast<List<Span>*>(memset(Reallocate(nullptr, tableBytes), 0, tableBytes));
}

void Shadow::Destroy()
{
    for (uint64_t index = 0; index < pageCount_; ++index) {
        pages_[index].Free();
    }
    Release(pages_);
    *this = {};
}

Conflict Shadow::Update(History& history, Access access) const
{
    const bool bothAtomic = (history.write & now.stamp & ATOMIC_STAMP) != 0;
    if (!bothAtomic && Unordered(history.write, shared_)) {
        return {history.write, Access::Write, 0};
    }
    const bool displacedWrites = (history.displaced & ATOMIC_STAMP) != 0;
    const bool displacedMatters = displacedWrites ? (now.stamp & ATOMIC_STAMP) == 0 : access == Access::Write;
    if (displacedMatters && IsFromRivalCore(history.displaced)) {
        return {history.displaced, displacedWrites ? Access::Write : Access::Read, 0};
    }
    if (access == Access::Read) {
        Stamp& read = history.reads[static_cast<int>(PipeOf(now.stamp))];
        if (shared_ && IsFromRivalCore(read)) {
            history.displaced = read;
        }
        read = now.stamp;
        return {};
    }
    for (const Stamp read : history.reads) {
        if (read != 0 && Unordered(read, shared_)) {
            return {read, Access::Read, 0};
        }
    }
    const Stamp displaced = IsFromRivalCore(history.write) ? history.write : history.displaced;
    history = {now.stamp, {}, bothAtomic ? displaced : 0};
    return {};
}

Conflict Shadow::RecordInPage(List<Span>& page, uint64_t begin, uint64_t end, Access access)
{
    if (page.size == 0) {
        page.Append({uint64_t{1} << pageBits_, {}});
    }
    uint32_t first = FindSpan(page, begin);
    if (begin != (first == 0 ? 0 : page[first - 1].end)) {
        SplitSpan(page, first++, begin);
    }
    uint32_t index = first;
    for (uint64_t offset = begin; offset < end; offset = page[index++].end) {
        if (page[index].end > end) {
            SplitSpan(page, index, end);
        }
        const Conflict conflict = Update(page[index].history, access);
        if (conflict.earlier != 0) {
            return {conflict.earlier, conflict.access, offset};
        }
    }
    MergeSpans(page, first == 0 ? 0 : first - 1, Smaller(index, page.size - 1));
    return {};
}

Conflict Shadow::Record(uint64_t begin, uint64_t end, Access access)
{
    while (begin < end) {
        const uint64_t base = begin >> pageBits_ << pageBits_;
        const uint64_t stop = Smaller(end, base + (uint64_t{1} << pageBits_));
        const Conflict conflict = RecordInPage(pages_[begin >> pageBits_], begin - base, stop - base, access);
        if (conflict.earlier != 0) {
            return {conflict.earlier, conflict.access, base + conflict.offset};
        }
        begin = stop;
    }
    return {};
}

Stamp Shadow::LastWrite(uint64_t offset, uint64_t* runEnd) const
{
    const uint64_t base = offset >> pageBits_ << pageBits_;
    const List<Span>& page = pages_[offset >> pageBits_];
    if (page.size == 0) {
        *runEnd = base + (uint64_t{1} << pageBits_);
        return 0;
    }
    const Span& span = page[FindSpan(page, offset - base)];
    *runEnd = base + span.end;
    return span.history.write;
}

}  // namespace npusim
