// Global memory, as the rest of the runtime sees it.
#pragma once

#include "state.h"

namespace npusim {

struct CacheLine;

struct Region {
    Text name;
    Role role;
    uint32_t itemBytes;
    uint8_t* data;
    int64_t bytes;
    Shadow shadow;     // of writable memory only
    uint8_t* taint;    // mapped once something tainted is stored
    CacheLine* lines;  // mapped at the first scalar access to writable memory
    Reach reach = {0, {"", 0}};
    double loadedBytes = 0;  // into L2, from memory
    double storedBytes = 0;
};

// One range of addresses holds all on-chip and global memory, so that a raw access is recognised at once.
struct Arena {
    uint8_t* base;
    uint64_t bytes;
    uint64_t localBytes;  // the cores' memories come first
};

extern Arena arena;
extern List<Region> regions;  // by rising address

inline int64_t OffsetIn(const Region& region, const void* address)
{
    return static_cast<const uint8_t*>(address) - region.data;
}

inline bool IsReadOnly(const Region& region)
{
    return region.role == Role::Input || region.role == Role::Tiling;
}

uint8_t* MapLocalMemory(uint32_t slot);
void ForgetGlobals();
// The tensor that holds [address, address + bytes).
Region& FindRegion(const void* address, int64_t bytes, Access access);
void TouchGlobal(Region& region, const void* address, int64_t bytes, Access access);
void TouchGlobalScalar(const void* address, int64_t bytes, Access access);
void LoadGlobalTaint(const Region& region, const void* address, int64_t bytes, uint8_t* taint);
void StoreGlobalTaint(Region& region, const void* address, int64_t bytes, const uint8_t* taint);
void CheckOutputs();

// ---- copy.cpp ----

// Applies the atomic mode to the current instruction's writes, which are of `type`.
void BeginStores(DType type);
void StoreInGlobal(Region& region, uint8_t* to, uint8_t* data, const uint8_t* taint, int64_t bytes);

// ---- cache.cpp ----

// Checks an access against scalar writes that are still in some core's cache.
void CheckDirtyLines(const Region& region, int64_t begin, int64_t end, Access access);
// Checks a scalar access against what changed in memory behind the core's cached copy, and notes the copy.
void UseCacheLine(Region& region, int64_t offset, Access access);
void ForgetCaches();

}  // namespace npusim
