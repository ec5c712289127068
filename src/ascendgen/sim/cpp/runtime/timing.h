// How long things take. docs/cpu-model-time.md gives the source of every figure.
#pragma once

#include "lanes.h"

namespace npusim {

// Times are in cycles, and rates in units a cycle.
struct Timing {
    double cyclesPerMicrosecond;
    double launch;
    double launchPerCore;

    // Of the whole chip.
    double memoryRate;
    double writeBackRate;
    double cacheRate;
    double cacheBytes;
    int64_t lineBytes;  // a burst that starts inside a line of L2 pays for all of it

    // Of one core's copies.
    double loadRate;
    double storeRate;
    double cubeLoadRate;
    double copyStart;
    double leastBurst;
    double loadLatency;
    double storeLatency;

    double vectorStart;
    double vectorLatency;
    double reduceLatency;
    double repeatReduce;
    double slowElements;  // of Exp, Div and the like
    double gatherElements;

    double issue;
    double flagIssue;
    double flagLatency;
    double queueCall;
    double scalarAccess;
    double loopTrip;
};

const Timing& Times();

// ---- timing.cpp ----

double LaunchCycles();
// Keeps the scalar pipe busy for `cycles`, and for the trips of the kernel's loops since the last time.
void SpendScalar(double cycles);
// A loop inside a vector or SIMT function is no work of the scalar pipe.
void ForgetLoopTrips();
// What the scalar pipe takes to reach global memory through its own cache.
double GlobalScalarCycles(const void* address, Access access);

// ---- traffic.cpp ----

// What one instruction moves to or from global memory, starting at `address`.
struct Flow {
    const void* address;
    int64_t bytes;
    int64_t occupiedBytes;  // with what it wastes of blocks and lines
    Access access;
};

// Counts it against the whole chip's bandwidth, and returns how long it takes at this core's share of that.
double AddTraffic(const Flow& flow);
// Counts and times a copy that its own engine needs `cycles` for.
void RetireTransfer(const Flow& flow, double cycles);
// The bytes of memory that `count` bursts occupy.
int64_t OccupiedBytes(const void* address, int64_t count, int64_t bytes, int64_t step);
// When the cores can leave a barrier, or the kernel, that the last of them reaches at `cycle`.
double EndPhase(double cycle);

// ---- banks.cpp ----

// Ends an instruction that streams its operands, and whose arithmetic takes `cyclesPerRepeat`.
void RetireLanes(const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b = {},
    double cyclesPerRepeat = 1);
// How many of `blocks` blocks at this stride fall into one group of banks.
int64_t BlocksInOneGroup(int64_t blocks, int64_t blockStride);

}  // namespace npusim
