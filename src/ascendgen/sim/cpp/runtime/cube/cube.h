// The cube unit's instructions, as device headers call them. A fractal is 16 rows of 32 bytes. Of a matrix, a band is
// 16 rows and a block is 32 bytes of every row.
#pragma once

#include "../vector.h"

namespace npusim {

constexpr int64_t FRACTAL_ROWS = 16;
constexpr int64_t FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES;

// ---- Into L1 ----

// Matrices in global memory, and where their blocks go. Strides count elements, but the last two count blocks.
struct Matrices {
    int64_t count;
    int64_t rows;
    int64_t columns;
    int64_t srcMatrixStride;
    int64_t srcPitch;
    int64_t dstMatrixStride;
    int64_t dstBlockStride;
    int64_t dstRowStride;
    bool byColumns;  // the source is column-major
};

void CopyToFractals(const Call& call, const Local& dst, const void* src, const Matrices& matrices);
void FillFractals(const Call& call, const Local& dst, int64_t repeats, int64_t units, int64_t gap, uint64_t value);

// ---- From L1 to L0A and L0B ----

// A run of fractals, or when `asSquares` of the squares that a transposition of any type turns. Positions and gaps
// count fractals.
struct FractalRun {
    int64_t first;
    int64_t count;
    int64_t srcStride;
    int64_t dstGap;
    bool transposed;
    bool asSquares = false;
    int64_t srcGapInSquare = 0;
    int64_t dstGapInSquare = 0;
};

// Part of a matrix. The strides are the fractals from one block to the next.
struct FractalTile {
    int64_t firstBand;
    int64_t firstBlock;
    int64_t bands;
    int64_t blocks;
    int64_t srcStride;
    int64_t dstStride;
    bool transposed;
};

struct Image {
    int64_t height;
    int64_t width;
    int64_t pads[4];  // left, right, top, bottom
};

// Part of the matrix that has a row for each place of a filter on an image.
struct Patches {
    int64_t channels;
    int64_t firstRow;
    int64_t rows;
    int64_t firstColumn;
    int64_t columns;
    int64_t stride[2];  // height first
    int64_t filter[2];
    int64_t dilation[2];
    bool transposed;
    bool ofRightImage;
    bool takesStrideFromRegister;
};

struct PatchRepeats {
    int64_t count = 1;
    int64_t stride = 0;
    bool alongColumns = false;
    int64_t dstStride = 0;
};

// The registers of one cube core.
struct CubeSettings {
    Image images[2];
    uint64_t padValue;
    PatchRepeats repeats;
    bool shortMantissa;  // HF32
    bool mantissaTiesToZero;
    uint64_t scale;
    Local scales;
    int64_t matrices;
    int64_t srcMatrixStride;
    int64_t dstMatrixStride;
};

CubeSettings& Settings();

void LoadRun(const Call& call, const Local& dst, const Local& src, const FractalRun& run);
void LoadTile(const Call& call, const Local& dst, const Local& src, const FractalTile& tile);
void LoadPatches(const Call& call, const Local& dst, const Local& src, const Patches& patches);

// ---- The product ----

enum class Start : uint8_t { Zero, Sum, Bias };

struct Product {
    int64_t m;
    int64_t n;
    int64_t k;
    Start start;
    int64_t unitFlag;
    bool alignsK;     // kDirectionAlign
    bool mayBeVector;  // with one row, the left operand is flat
};

// Without `bias`, a product that starts from one takes the start of the table.
void Multiply(const Call& call, const Local& c, const Local& a, const Local& b, const Local* bias, const Product& product);
void ClearUnitFlags();

// ---- Out of L0C ----

// The name, the type in L0C, the types that it gives, and whether only the 950 has it. Each scaled mode has a twin
// whose name starts with V, which takes a scale for each column.
#define NPUSIM_PLAIN_MODES(MODE) MODE(F322F16, F32, F16, false) MODE(F322BF16, F32, BF16, false)
#define NPUSIM_SCALED_MODES(MODE)                                                                                 \
    MODE(DEQF16, I32, F16, false) MODE(REQ8, I32, INT8S, false) MODE(QF322B8_PRE, F32, INT8S, false)              \
    MODE(QS322BF16_PRE, I32, BF16, true) MODE(QF322F16_PRE, F32, F16, true) MODE(QF322BF16_PRE, F32, BF16, true)  \
    MODE(QF322F32_PRE, F32, F32, true)

enum QuantMode_t : uint8_t {
    NoQuant,
#define NPUSIM_ONE(name, ...) name,
#define NPUSIM_TWO(name, ...) name, V##name,
    NPUSIM_PLAIN_MODES(NPUSIM_ONE) NPUSIM_SCALED_MODES(NPUSIM_TWO)
#undef NPUSIM_ONE
#undef NPUSIM_TWO
};

enum class Layout : uint8_t { Fractals, Rows, Columns };
enum class Halves : uint8_t { None, ByRows, ByColumns };

// Source strides count rows of 16 elements, and destination strides count elements.
struct Drain {
    Layout layout;
    int64_t rows;
    int64_t columns;
    int64_t srcStride;
    int64_t dstStride;
    QuantMode_t mode;
    uint64_t scale;
    const Local* scales;
    bool relu;
    int64_t unitFlag;
    bool splitsChannels;
    int64_t matrices = 1;
    int64_t srcMatrixStride = 0;
    int64_t dstMatrixStride = 0;
    int64_t srcRowStride = 1;
    Halves halves = Halves::None;  // into the UB of both vector cores,
    int64_t vectorCore = 0;        // or else of this one
};

void DrainToGlobal(const Call& call, void* dst, DType type, const Local& src, const Drain& drain);
void DrainToLocal(const Call& call, const Local& dst, const Local& src, const Drain& drain);

// ---- Flags between cores ----

void SetCoreFlag(const Call& call, int64_t mode, Pipe pipe, int64_t id);
void WaitCoreFlag(const Call& call, int64_t mode, Pipe pipe, int64_t id);
// IBSet and IBWait: a flag that vector cores keep in global memory, named by a core and an event.
void PostFlag(const Call& call, int64_t block, int64_t event);
void TakeFlag(const Call& call, int64_t block, int64_t event);

}  // namespace npusim
