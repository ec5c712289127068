// Who last wrote and read each byte of a memory, kept as runs of bytes with the same history.
#pragma once

#include "launch.h"
#include "support.h"

namespace npusim {

// One instruction: its tick of the launch's clock, its call, its pipe, and whether it is atomic. 0 is none.
using Stamp = uint64_t;
constexpr int CALL_BITS = 15;
constexpr Stamp ATOMIC_STAMP = 8;

constexpr Stamp MakeStamp(uint64_t tick, uint32_t call, Pipe pipe)
{
    return (tick << CALL_BITS | call) << 4 | static_cast<Stamp>(pipe);
}

constexpr uint64_t TickOf(Stamp stamp)
{
    return stamp >> (CALL_BITS + 4);
}

constexpr uint32_t CallOf(Stamp stamp)
{
    return (stamp >> 4) & ((1u << CALL_BITS) - 1);
}

constexpr Pipe PipeOf(Stamp stamp)
{
    return static_cast<Pipe>(stamp & 7);
}

enum class Access : uint8_t { Read, Write };

struct History {
    Stamp write;
    // Since that write, by pipe. The cube's pipes share places with pipes that never read the same memory.
    Stamp reads[VECTOR_CORE_PIPES];
    Stamp readBefore;  // the vector pipe's last read but one, which an instruction in place must also follow
    Stamp displaced;   // another core's read or atomic write, whose place above this core took
};

struct Span {
    uint64_t end;  // within the page
    History history;
};

// An earlier access that nothing orders before the current one.
struct Conflict {
    Stamp earlier;  // 0 if there is none
    Access access;
    uint64_t offset;
    bool isBetweenCores;
};

// A range of 2^bits bytes: a short list of spans or, once that grows long, smaller pages. Empty if never touched.
struct Page {
    List<Span> spans;
    Page* parts;
};

class Shadow {
public:
    // `shared` is for memory that several cores see.
    void Create(uint64_t bytes, bool shared);
    void Destroy();

    // Records an access by the current instruction.
    Conflict Record(uint64_t begin, uint64_t end, Access access);
    // The last write to `offset`, and in `runEnd` how far that answer holds at least.
    Stamp LastWrite(uint64_t offset, uint64_t* runEnd) const;

private:
    Conflict RecordInPages(Page* pages, int bits, uint64_t begin, uint64_t end, Access access);
    Conflict RecordInPage(Page& page, int bits, uint64_t begin, uint64_t end, Access access);
    Conflict RecordInSpans(List<Span>& page, uint64_t begin, uint64_t end, Access access);
    Conflict FindConflict(const History& history, Access access) const;
    Conflict Update(History& history, Access access) const;

    Page* pages_;
    uint64_t pageCount_;
    int pageBits_;
    bool shared_;
};

}  // namespace npusim
