// What passes between the host's compiler and the sources that hold `<<<>>>`.

#ifndef ASCENDGEN_V1_LAUNCH_KERNEL_H
#define ASCENDGEN_V1_LAUNCH_KERNEL_H

#include "../host/call.h"

// Before CANN 9.1 the second place in `<<<>>>` is a pointer, and batch scheduling is not documented.
#ifdef ASCENDGEN_BEFORE_CANN_9_1
#define ASCENDGEN_UB_BYTES(launch) nullptr
#ifndef __schedmode__
#define __schedmode__(mode)
#endif
#else
#define ASCENDGEN_UB_BYTES(launch) (launch).ubBytes
#endif

// For functions that a source with kernels offers to the host's sources.
#define ASCENDGEN_LAUNCHER __attribute__((visibility("default")))

namespace ascendgen::v1::launch {

struct KernelCall {
    uint32_t blocks;
    uint32_t ubBytes; // that a kernel with threads keeps from their data cache
    void* stream;
    uint8_t* const* addresses; // one for each pointer that the kernel takes
    const void* tiling;
};

// Puts one instance of a kernel on a stream.
using Starter = void (*)(const KernelCall&);

constexpr size_t kWordsPerStore = 256;

// Has a kernel write up to `kWordsPerStore` words, which it is given by value. Unlike a copy from the host, that keeps
// its place in the stream, needs no memory to outlive the call, and can be captured in a graph.
ASCENDGEN_LAUNCHER void StoreWords(void* stream, uint8_t* to, const uint64_t* words, size_t count);

// False if the toolkit finds no chip.
ASCENDGEN_LAUNCHER bool FindMachine(host::Machine& machine);

} // namespace ascendgen::v1::launch

#endif // ASCENDGEN_V1_LAUNCH_KERNEL_H
