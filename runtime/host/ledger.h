// The buffers and the time that a candidate tile takes, as they add up.
#ifndef ASCENDGEN_V1_HOST_LEDGER_H
#define ASCENDGEN_V1_HOST_LEDGER_H

#include "resources.h"

namespace ascendgen::v1::host {

// What each pipe of a core has to do.
struct Effort {
    void Add(const Effort& other, double times)
    {
        load += other.load * times;
        store += other.store * times;
        vector += other.vector * times;
        loadedBytes += other.loadedBytes * times;
        storedBytes += other.storedBytes * times;
    }

    double load = 0;  // cycles of the core's own link
    double store = 0;
    double vector = 0;  // with whatever the vector pipe has to wait for
    double loadedBytes = 0;
    double storedBytes = 0;
};

struct Ledger {
    // Each returns the offset of the new room.
    static int32_t Reserve(int64_t& used, int64_t bytes)
    {
        const int64_t at = used;
        used += PadTo(bytes, BLOCK_BYTES);
        return static_cast<int32_t>(at);
    }

    int32_t Scratch(int64_t bytes)
    {
        return Reserve(scratchBytes, bytes);
    }

    // The temporary room that builds it also makes every source in scratch long enough for the vendor's checks.
    int32_t Table(int64_t lanes, int64_t elementBytes)
    {
        Temp(3 * TABLE_CHUNK * sizeof(int32_t));
        return Scratch(lanes * Greater(elementBytes, sizeof(int32_t)));
    }

    void Temp(int64_t bytes)
    {
        tempBytes = Greater(tempBytes, PadTo(bytes, BLOCK_BYTES));
    }

    // For something that grows with the tile.
    void Limit(int64_t amount, int64_t most)
    {
        fullness = Maximum(fullness, static_cast<double>(amount) / static_cast<double>(most));
    }

    int64_t inBytes = 0;
    int64_t leastInBytes = BLOCK_BYTES;
    int64_t outBytes = 0;
    int64_t scratchBytes = 0;
    int64_t tempBytes = BLOCK_BYTES;
    Effort perTile;
    Effort perRowOfTiles;  // once for each kept tile
    Effort perCore;
    double fullness = 0;   // above 1, only a smaller tile will do
    bool possible = true;  // false for a layout that the kernel cannot take
};

// The part of an operand that one tile covers.
template <int32_t DIMS>
struct Footprint {
    int64_t size[DIMS] = {};
    bool even[DIMS] = {};  // the same size in every tile
};

// A candidate tile, as the planners of its operands see it.
template <int32_t RUNS>
struct TileShape {
    bool Moves(const int64_t* stride) const
    {
        bool moves = trips > 1 && stride[0] != 0;
        for (int32_t run = 0; run < RUNS; ++run) {
            moves = moves || (stride[run] != 0 && space.box[run] < space.extent[run]);
        }
        return moves;
    }

    SpaceTiling<RUNS>& space;
    const Resources& resources;
    Footprint<RUNS> box = {};
    int64_t rows = 1;
    int64_t length = 1;      // of each row
    int64_t trips = 1;       // of a loop, along the first run
    bool inRegisters = false;
    int32_t gathers = 0;     // whose windows share the room
    int32_t indexCalls = 0;  // that a tile with the same indices as the one before does without
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_LEDGER_H
