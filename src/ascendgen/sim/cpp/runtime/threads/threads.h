// How the threads of a SIMT call wait for each other.
#pragma once

#include "../device.h"

namespace npusim {

constexpr int WARP_THREADS = 32;

struct Warp {
    uint32_t present;  // a bit for each thread that made this call
    int lane;          // of the caller
    uint64_t values[WARP_THREADS];
};

// Waits for all threads that have not ended.
void SyncThreads(const Call& call);
// Waits for the threads of the warp that come to the same call, and returns what each brought.
Warp MeetInWarp(const Call& call, uint64_t value);

}  // namespace npusim
