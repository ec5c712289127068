#include "coverage.h"

#include <string.h>

#include "../runtime/launch.h"

// From the linker.
extern "C" const unsigned char __executable_start[], etext[];

namespace {

constexpr size_t CALL_BYTES = 4; // at least, so no two marks share a slot
constexpr size_t SLOTS = 1 << 24;

// Only the pages in use cost memory.
bool isPassed[SLOTS];
uint32_t marks[SLOTS];
size_t count;

ascendgen::wire::Bytes listed()
{
    return {reinterpret_cast<char*>(marks), count * sizeof(marks[0])};
}

// Where the instruction that ends at `end` goes, if it is a direct call.
const unsigned char* callee([[maybe_unused]] const unsigned char* end)
{
    int32_t word;
    memcpy(&word, end - sizeof(word), sizeof(word));
#if defined(__x86_64__)
    return end[-5] == 0xe8 ? end + word : nullptr;
#elif defined(__aarch64__)
    const bool isCall = reinterpret_cast<uintptr_t>(end) % 4 == 0 && static_cast<uint32_t>(word) >> 26 == 0x25;
    return isCall ? end - 4 + (static_cast<int32_t>(static_cast<uint32_t>(word) << 6) >> 4) : nullptr;
#else
    return nullptr;
#endif
}

} // namespace

extern "C" void __sanitizer_cov_trace_pc()
{
    const uintptr_t mark = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    npusim::loops.trips += mark <= npusim::loops.lastMark;
    npusim::loops.lastMark = mark;
    bool& passed = isPassed[mark / CALL_BYTES % SLOTS];
    if (!passed) {
        passed = true;
        marks[count++] = static_cast<uint32_t>(mark);
    }
}

ascendgen::wire::Bytes ascendgen::coverage::passed_marks()
{
    return listed();
}

ascendgen::wire::Bytes ascendgen::coverage::all_marks()
{
    count = 0;
    const auto* const hook = reinterpret_cast<const unsigned char*>(&__sanitizer_cov_trace_pc);
    const uintptr_t first = reinterpret_cast<uintptr_t>(__executable_start) + 2 * CALL_BYTES;
    for (uintptr_t end = first; end <= reinterpret_cast<uintptr_t>(etext); ++end) {
        if (callee(reinterpret_cast<const unsigned char*>(end)) == hook) {
            marks[count++] = static_cast<uint32_t>(end);
        }
    }
    return listed();
}
