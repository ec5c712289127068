// What device headers call: cores, flags, buffers, copies and scalar access. It knows no front end, so Ascend C and
// PTO both stand on it. Every call checks itself and does not return if it breaks a rule.
#pragma once

#include "launch.h"

namespace npusim {

constexpr int64_t BLOCK_BYTES = 32;
constexpr int64_t REPEAT_BYTES = 256;
constexpr int EVENT_IDS = 8;

enum class DType : uint8_t {
    Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, F8E4M3, F8E5M2, F8E8M0, HiF8, F4E2M1, F4E1M2, I4,
    Other
};

// A call in the kernel's source, for findings and traces. `name` is a string literal.
struct Call {
    const char* name;
    Site site;
};

[[noreturn]] void Refuse(const Call& call, const char* rule, const char* message);
[[noreturn]] void NotModelled(const Call& call);

// ---- The launch ----

// A block is one core, or in a mixed kernel a cube core with its vector cores.
int64_t BlockIndex();
int64_t BlockCount();
bool IsCubeCore();
// Of the block's cores of this kind, how many there are and which this is.
int64_t SubBlockCount();
int64_t SubBlockIndex();
uint64_t TilingKey();
bool TilingKeyIs(const Call& call, uint64_t key);
uint64_t SystemCycle();
void DeclareKernelType(int kernelType, bool isDefault, Site at = {});
// `signature` is the __PRETTY_FUNCTION__ of a template, whose last argument is the struct.
void ReadTiling(const Call& call, void* to, const void* tiling, uint64_t bytes, const char* signature);
uint8_t* UserWorkspace();

uint64_t ControlRegister();
void SetControlRegister(const Call& call, uint64_t value);
// What a TPipe does to it, and to the scale of casts from int32 to float16.
void ResetControlRegister();

// ---- Ordering ----

void SetFlag(const Call& call, Pipe from, Pipe to, int64_t id);
void WaitFlag(const Call& call, Pipe from, Pipe to, int64_t id);
void Barrier(const Call& call, Pipe pipe);
// Later instructions of every pipe follow the scalar pipe's accesses so far.
void FinishScalarAccesses(const Call& call);
void BarrierAll(const Call& call);
// Waits for `cores` cores, or for all if 0. A barrier in hardware has rules for the launch that one in software lacks.
void SyncCores(const Call& call, int64_t cores, bool inHardware, bool ofBothKinds = false);

// ---- On-chip memory ----

// A vector core has the first, and a cube core the rest. Each has a range of addresses to itself.
enum class Memory : uint8_t { UB, L1, L0A, L0B, L0C, Bias, Scales };
constexpr int MEMORY_COUNT = 7;

// A typed view of an on-chip buffer, from `address` up to `end`. Buffer 0 means that it was never given memory.
struct Local {
    uint32_t address;
    uint32_t end;
    uint32_t buffer;
    uint32_t generation;  // the buffer's when the view was made; it is stale once they differ
    uint32_t itemBytes;
    DType type;
};

// A buffer at a fixed address. Buffers may overlap, and contents are left as they are.
Local PlaceBuffer(const Call& call, const char* kind, int64_t address, int64_t bytes, Memory memory = Memory::UB);
// A host pointer to the view. The kernel may then use raw pointers into its buffer.
void* ExposeLocal(const Call& call, const Local& tensor);

void ReadLocal(const Call& call, const Local& tensor, uint64_t index, void* value);
void WriteLocal(const Call& call, const Local& tensor, uint64_t index, const void* value);
void* LocalElement(const Call& call, const Local& tensor, uint64_t index);

// ---- Scalar access to global memory ----

void ReadGlobal(const Call& call, const void* address, uint32_t bytes, void* value);
void WriteGlobal(const Call& call, void* address, uint32_t bytes, const void* value);
// Writes back and forgets the cache line at `address`, or every line if it is null.
void FlushCache(const Call& call, const void* address);
// Names the source line of the raw accesses that follow.
void NoteCall(const Call& call);

// ---- Copies ----

// Gaps run from the end of one burst to the start of the next. On chip, each burst starts a new block.
struct Bursts {
    int64_t count;
    int64_t bytes;
    int64_t globalGapBytes;
    int64_t localGapBlocks;
    bool compact = false;  // on chip, the bursts follow each other with no gap
};

// In blocks, except where the cube's tables have units of their own. `counted` is for the form that takes a count.
struct LocalBursts {
    int64_t count;
    int64_t length;
    int64_t srcGap;
    int64_t dstGap;
    bool counted;
};

struct CopyLoop {
    int64_t count;
    int64_t globalStride;  // bytes
    int64_t localStride;
};

enum class Fill : uint8_t { Arbitrary, Value, Register };

struct Padding {
    int64_t left;  // elements
    int64_t right;
    Fill fill;
    uint64_t value;
};

enum class Atomic : uint8_t { None, Add, Max, Min };

void CheckField(const Call& call, const char* field, int64_t value, int64_t low, int64_t high);
// Whether the next copy passes L2 by.
void HintCache(bool bypasses);
void CopyIn(const Call& call, const Local& dst, const void* src, const Bursts& bursts, const Padding& padding);
void CopyOut(const Call& call, void* dst, const Local& src, const Bursts& bursts);
void CopyLocal(const Call& call, const Local& dst, const Local& src, const LocalBursts& bursts);
void FillGlobal(const Call& call, void* dst, int64_t count, uint32_t itemBytes, uint64_t value);
// Repeats each later load, or store, over two loops. Null ends that.
void SetCopyLoops(const Call& call, bool ofLoads, const CopyLoop* innerAndOuter);
void SetPadRegister(uint64_t value);
void SetAtomic(const Call& call, Atomic operation, DType type);

// ---- SIMT ----

struct Dim3 {
    uint32_t x;
    uint32_t y;
    uint32_t z;
};

struct ThreadIds {
    Dim3 thread;
    Dim3 threads;
    Dim3 block;
    Dim3 blocks;
};

extern ThreadIds threadIds;

// Runs `body(argument)` once per thread, as one instruction of the vector pipe.
void RunThreads(const Call& call, Dim3 threads, void (*body)(void*), void* argument);
// Marks the raw accesses that follow as parts of one atomic update, or ends that.
void SetRawAtomic(bool atomic);

}  // namespace npusim
