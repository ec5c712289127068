#include "state.h"

namespace npusim {
namespace {

constexpr int GLOBAL_PAGE_BITS = 20;
constexpr int LOCAL_PAGE_BITS = 14;
constexpr int PART_BITS = 4;
constexpr uint64_t PARTS = 1 << PART_BITS;
constexpr uint32_t MAX_SPANS = 64;

Page* NewPages(uint64_t count)
{
    return static_cast<Page*>(memset(Reallocate(nullptr, count * sizeof(Page)), 0, count * sizeof(Page)));
}

void FreePages(Page* pages, uint64_t count)
{
    for (uint64_t index = 0; pages != nullptr && index < count; ++index) {
        pages[index].spans.Free();
        FreePages(pages[index].parts, PARTS);
    }
    Release(pages);
}

void DividePage(Page& page, int bits)
{
    const uint64_t partBytes = uint64_t{1} << (bits - PART_BITS);
    page.parts = NewPages(PARTS);
    uint64_t offset = 0;
    for (const Span& span : page.spans) {
        while (offset < span.end) {
            const uint64_t part = offset / partBytes;
            offset = Smaller(span.end, (part + 1) * partBytes);
            page.parts[part].spans.Append({offset - part * partBytes, span.history});
        }
    }
    page.spans.Free();
}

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

bool Same(const History& a, const History& b)
{
    return a.write == b.write && a.reads[0] == b.reads[0] && a.reads[1] == b.reads[1] && a.reads[2] == b.reads[2] &&
           a.reads[3] == b.reads[3] && a.readBefore == b.readBefore && a.displaced == b.displaced;
}

void MergeSpans(List<Span>& page, uint32_t first, uint32_t last)
{
    uint32_t kept = first;
    for (uint32_t index = first + 1; index <= last; ++index) {
        if (Same(page[kept].history, page[index].history)) {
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
    if (shared && IsFromOtherCore(earlier)) {
        return !IsHeardOf(earlier);
    }
    const int pipe = static_cast<int>(PipeOf(earlier));
    const uint64_t tick = TickOf(earlier);
    if (tick <= core->known[static_cast<int>(PipeOf(now.stamp))].after[pipe] || tick == TickOf(now.stamp)) {
        return false;
    }
    return !OrderImplicitly(PipeOf(earlier));
}

}  // namespace

void Shadow::Create(uint64_t bytes, bool shared)
{
    pageBits_ = shared && bytes != LOCAL_BYTES ? GLOBAL_PAGE_BITS : LOCAL_PAGE_BITS;
    shared_ = shared;
    pageCount_ = (bytes >> pageBits_) + 1;
    pages_ = NewPages(pageCount_);
}

void Shadow::Destroy()
{
    FreePages(pages_, pageCount_);
    *this = {};
}

// The latest access that conflicts is the one to wait for: the flag that orders it mostly orders the earlier ones too.
Conflict Shadow::FindConflict(const History& history, Access access) const
{
    Conflict conflict = {};
    const auto consider = [&](Stamp earlier, Access kind) {
        if (earlier != 0 && TickOf(earlier) >= TickOf(conflict.earlier) && Unordered(earlier, shared_)) {
            conflict = {earlier, kind, 0, shared_ && IsFromRivalCore(earlier)};
        }
    };
    if ((history.write & now.stamp & ATOMIC_STAMP) == 0) {
        consider(history.write, Access::Write);
    }
    if (access == Access::Write) {
        consider(history.readBefore, Access::Read);
        for (const Stamp read : history.reads) {
            consider(read, Access::Read);
        }
    }
    const bool displacedWrites = (history.displaced & ATOMIC_STAMP) != 0;
    const bool displacedMatters = displacedWrites ? (now.stamp & ATOMIC_STAMP) == 0 : access == Access::Write;
    if (conflict.earlier == 0 && displacedMatters && IsFromRivalCore(history.displaced)) {
        return {history.displaced, displacedWrites ? Access::Write : Access::Read, 0, true};
    }
    return conflict;
}

Conflict Shadow::Update(History& history, Access access) const
{
    const Conflict conflict = FindConflict(history, access);
    if (access == Access::Read) {
        Stamp& read = history.reads[static_cast<int>(PipeOf(now.stamp)) % VECTOR_CORE_PIPES];
        if (shared_ && IsFromRivalCore(read)) {
            history.displaced = read;
        }
        if (PipeOf(now.stamp) == Pipe::V && TickOf(read) != TickOf(now.stamp)) {
            history.readBefore = read;
        }
        read = now.stamp;
        return conflict;
    }
    const bool bothAtomic = (history.write & now.stamp & ATOMIC_STAMP) != 0;
    const Stamp displaced = IsFromRivalCore(history.write) ? history.write : history.displaced;
    history = {now.stamp, {}, 0, bothAtomic ? displaced : 0};
    return conflict;
}

Conflict Shadow::RecordInSpans(List<Span>& page, uint64_t begin, uint64_t end, Access access)
{
    uint32_t first = FindSpan(page, begin);
    if (begin != (first == 0 ? 0 : page[first - 1].end)) {
        SplitSpan(page, first++, begin);
    }
    uint32_t index = first;
    Conflict found = {};
    for (uint64_t offset = begin; offset < end; offset = page[index++].end) {
        if (page[index].end > end) {
            SplitSpan(page, index, end);
        }
        const Conflict conflict = Update(page[index].history, access);
        if (conflict.earlier != 0 && found.earlier == 0) {
            found = conflict;
            found.offset = offset;
        }
    }
    MergeSpans(page, first == 0 ? 0 : first - 1, Smaller(index, page.size - 1));
    return found;
}

Conflict Shadow::RecordInPage(Page& page, int bits, uint64_t begin, uint64_t end, Access access)
{
    const uint64_t bytes = uint64_t{1} << bits;
    if (page.spans.size > MAX_SPANS) {
        DividePage(page, bits);
    }
    if (page.parts == nullptr) {
        if (page.spans.size == 0) {
            page.spans.Append({bytes, {}});
        }
        return RecordInSpans(page.spans, begin, end, access);
    }
    const Conflict conflict = RecordInPages(page.parts, bits - PART_BITS, begin, end, access);
    if (end - begin == bytes && access == Access::Write && (now.stamp & ATOMIC_STAMP) == 0) {
        FreePages(page.parts, PARTS);
        page.parts = nullptr;
        page.spans.Append({bytes, {now.stamp, {}, 0, 0}});
    }
    return conflict;
}

Conflict Shadow::RecordInPages(Page* pages, int bits, uint64_t begin, uint64_t end, Access access)
{
    Conflict found = {};
    while (begin < end) {
        const uint64_t base = begin >> bits << bits;
        const uint64_t stop = Smaller(end, base + (uint64_t{1} << bits));
        const Conflict conflict = RecordInPage(pages[begin >> bits], bits, begin - base, stop - base, access);
        if (conflict.earlier != 0 && found.earlier == 0) {
            found = conflict;
            found.offset += base;
        }
        begin = stop;
    }
    return found;
}

Conflict Shadow::Record(uint64_t begin, uint64_t end, Access access)
{
    return RecordInPages(pages_, pageBits_, begin, end, access);
}

Stamp Shadow::LastWrite(uint64_t offset, uint64_t* runEnd) const
{
    int bits = pageBits_;
    const Page* page = &pages_[offset >> bits];
    while (page->parts != nullptr) {
        bits -= PART_BITS;
        page = &page->parts[(offset >> bits) % PARTS];
    }
    const uint64_t base = offset >> bits << bits;
    if (page->spans.size == 0) {
        *runEnd = base + (uint64_t{1} << bits);
        return 0;
    }
    const Span& span = page->spans[FindSpan(page->spans, offset - base)];
    *runEnd = base + span.end;
    return span.history.write;
}

}  // namespace npusim
