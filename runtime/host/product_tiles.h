// Choosing a product's tile. A few candidates are worked out in closed form, and the only cost is estimated time.
#ifndef ASCENDGEN_V1_HOST_PRODUCT_TILES_H
#define ASCENDGEN_V1_HOST_PRODUCT_TILES_H

#include "../device/cube/tiling.h"
#include "resources.h"

namespace ascendgen::v1::host {

// In cycles. docs/cpu-model-cube.md names the sources.
constexpr double kCubeLinkBytesPerCycle = 85;
constexpr double kAllCubesBytesPerCycle = 2900;  // from the L2 cache
constexpr double kDrainBytesPerCycle = 64;
constexpr double kFeedCycles = 25;
constexpr double kProductCycles = 10;
constexpr double kChunkCycles = 200;  // of scalar work
constexpr int64_t kLeastLineBytes = 256;  // a shorter line takes as long to load

struct ProductShape {
    int64_t slabs;  // of rows, each with a right operand of its own
    int64_t rows;   // in each; for a ragged product, on average
    int64_t columns;
    int64_t depth;
    int64_t span;
    int64_t operandBytes;
    int64_t resultBytes;
    bool leftIsDeep;
    bool rightIsDeep;
    bool isRagged;
};

struct ProductTile {
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t chunkDepth = 0;
    int64_t parts = 1;
    int64_t cores = 1;
    CubeTiling cube = {};
    double cycles = 1e300;
};

class ProductTiles {
public:
    ProductTiles(const ProductShape& shape, const Resources& resources)
        : shape_(shape), resources_(resources), cubes_(Greater(resources.cores / 2, 1)),
          square_(Greater(BLOCK_BYTES / shape.operandBytes, BAND)), sums_((resources.is950 ? 256 : 128) * 256),
          l1Bytes_(512 * 1024 - (resources.is950 ? 0 : 128))
    {
    }

    ProductTile Best()
    {
        constexpr int64_t kLongestSide = 512;
        constexpr int64_t kShortestSide = 32;
        for (int64_t rows = kLongestSide; rows >= kShortestSide; rows /= 2) {
            for (int64_t columns = kLongestSide; columns >= kShortestSide; columns /= 2) {
                const bool isNew = (rows / 2 < shape_.rows || rows == kShortestSide) &&
                    (columns / 2 < shape_.columns || columns == kShortestSide);
                if (isNew) {
                    Try(shape_.isRagged ? rows : Evened(shape_.rows, rows, shape_.leftIsDeep),
                        Evened(shape_.columns, columns, shape_.rightIsDeep));
                }
            }
        }
        return best_;
    }

private:
    // A side that cuts `extent` into as many pieces as `most` does. Along lines, the cuts stay where they copy well.
    int64_t Evened(int64_t extent, int64_t most, bool isDeep) const
    {
        const int64_t pieces = CountPieces(extent, most);
        const int64_t step = isDeep ? BAND : pieces == 1 ? square_ : Lesser(most, 128 / shape_.operandBytes);
        return PadTo(CountPieces(extent, pieces), step);
    }

    void Try(int64_t rows, int64_t columns)
    {
        if (rows * columns > sums_) {
            return;
        }
        ProductTile tile;
        tile.rows = rows;
        tile.columns = columns;
        CutDepth(tile);
        const int64_t rowTiles = CountPieces(shape_.rows, rows);
        // A group seldom ends where a tile does.
        const int64_t tiles = (shape_.slabs * rowTiles + (shape_.isRagged ? shape_.slabs * shape_.rows / rows /
            (2 * rowTiles) : 0)) * CountPieces(shape_.columns, columns);
        const int64_t chunks = shape_.depth / shape_.span * CountPieces(shape_.span, tile.chunkDepth);
        const int64_t mostParts = shape_.isRagged ? 1 : Greater(Lesser(cubes_ / tiles, chunks), 1);
        const bool fitsTwice = 2 * rows * columns <= sums_;
        const bool canHalve = 2 * PadTo(rows / 2, square_) * columns <= sums_;
        for (tile.parts = mostParts;; tile.parts = tile.parts > 4 ? tile.parts / 2 : 1) {
            tile.cores = Lesser(tiles * tile.parts, cubes_);
            for (int16_t sums = fitsTwice || canHalve ? 2 : 1; sums >= (fitsTwice ? 2 : 1); --sums) {
                tile.cube.sums = sums;
                tile.cycles = Cycles(tile, tiles, chunks, sums == 2 && !fitsTwice ? 2 : 1);
                best_ = tile.cycles < best_.cycles ? tile : best_;
            }
            if (tile.parts == 1) {
                break;
            }
        }
    }

    // Chunks are as deep as leaves room for the most of them, but no shallower than a line that copies well.
    void CutDepth(ProductTile& tile) const
    {
        constexpr int64_t kDeepest = 1024;
        const int64_t lineDepth = kLeastLineBytes / shape_.operandBytes;
        const int64_t depthBytes = (tile.rows + tile.columns) * shape_.operandBytes;
        int64_t depth = Lesser(Greater(l1Bytes_ / MOST_CHUNKS / depthBytes / lineDepth, 1) * lineDepth, kDeepest);
        while (2 * depth * depthBytes > l1Bytes_) {
            depth /= 2;
        }
        const int64_t pieces = CountPieces(shape_.span, depth);
        tile.chunkDepth = PadTo(CountPieces(shape_.span, pieces), pieces > 1 ? Lesser(lineDepth, depth) : square_);
        tile.cube.chunkBytes = static_cast<int32_t>(tile.chunkDepth * depthBytes);
        tile.cube.chunks = static_cast<int16_t>(Lesser(l1Bytes_ / tile.cube.chunkBytes, MOST_CHUNKS));
    }

    double LoadedBytes(int64_t breadth, int64_t depth, bool isDeep) const
    {
        const int64_t lineBytes = Greater((isDeep ? depth : breadth) * shape_.operandBytes, kLeastLineBytes);
        return static_cast<double>((isDeep ? breadth : depth) * lineBytes);
    }

    // Of the cube unit and its feeding from L1, for a chunk in `halves`.
    double ChunkCycles(int64_t rows, int64_t columns, int64_t depth, int64_t halves) const
    {
        const double bands = static_cast<double>(CountPieces(rows, BAND * halves));
        const double rightBands = static_cast<double>(CountPieces(columns, BAND));
        const double blocks = static_cast<double>(CountPieces(depth * shape_.operandBytes, BLOCK_BYTES));
        const double steps = __builtin_ceil(blocks * Maximum(bands, rightBands) * BAND * BLOCK_BYTES / OPERAND_BYTES);
        const double passes = shape_.operandBytes < 4 ? 1 : resources_.is950 ? 8 : 2;
        const double multiplying = bands * rightBands * blocks * passes + steps * kProductCycles;
        const double feeding = blocks * (2 * bands + (resources_.is950 ? 2 : 4) * rightBands) + 2 * steps * kFeedCycles;
        return static_cast<double>(halves) * Maximum(multiplying, feeding);
    }

    double Cycles(const ProductTile& tile, int64_t tiles, int64_t chunks, int64_t halves) const
    {
        constexpr double kNeverHidden = 0.05;  // of the lesser of two times that overlap
        const int64_t rows = Lesser(tile.rows, shape_.rows);
        const int64_t columns = Lesser(tile.columns, shape_.columns);
        const int64_t depth = CountPieces(shape_.depth, Greater(chunks, 1));
        const double cores = static_cast<double>(tile.cores);
        const double bytes = LoadedBytes(rows, depth, shape_.leftIsDeep) + LoadedBytes(columns, depth, shape_.rightIsDeep);
        const double load = 2 * kCopyCallCycles + bytes / Minimum(kCubeLinkBytesPerCycle, kAllCubesBytesPerCycle / cores);
        const double work = ChunkCycles(rows, columns, depth, halves);
        const double period = Maximum(Maximum(load, work), Maximum((load + kLoadLatency + work) / tile.cube.chunks,
                                                                   kChunkCycles));
        const double resultBytes = static_cast<double>(tile.parts > 1 ? 4 : shape_.resultBytes);
        const double drain = kStoreLatency + static_cast<double>(rows * columns) * resultBytes / kDrainBytesPerCycle;
        const double summing = static_cast<double>(Greater(CountPieces(chunks, tile.parts), 1)) * period;
        const double hidden = tile.cube.sums == 1 ? 0 : halves == 2 ? Minimum(work, drain) : drain;
        const double each = Maximum(summing + drain - hidden, drain);
        const double turns = static_cast<double>(CountPieces(tiles * tile.parts, tile.cores));
        double busiest = load + kLoadLatency + turns * each + hidden;

        const double slabs = static_cast<double>(shape_.slabs);
        const double results = slabs * static_cast<double>(shape_.rows) * static_cast<double>(shape_.columns);
        if (tile.parts > 1) {
            const double partBytes = results * static_cast<double>(tile.parts) * resultBytes;
            busiest += 3 * kLoadLatency + kStoreLatency + partBytes / Minimum(kAllCubesBytesPerCycle,
                                                                              2 * cores * kLinkBytesPerCycle);
        }
        const double memory = slabs * static_cast<double>(shape_.rows + shape_.columns) *
            static_cast<double>(shape_.depth * shape_.operandBytes) / resources_.rates.memoryBytesPerCycle;
        return 2 * resources_.rates.coreStartCycles * cores + Maximum(busiest, memory) + kNeverHidden * Minimum(busiest, memory);
    }

    const ProductShape& shape_;
    const Resources& resources_;
    const int64_t cubes_;
    const int64_t square_;
    const int64_t sums_;  // that L0C holds
    const int64_t l1Bytes_;
    ProductTile best_;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_PRODUCT_TILES_H
