// Writing rows by index. Each key belongs to one core, which picks out the positions that name it and takes them in
// their order. So no two cores write one element, and only the rows that are named are touched.
#ifndef ASCENDGEN_V1_DEVICE_SCATTER_ROWS_H
#define ASCENDGEN_V1_DEVICE_SCATTER_ROWS_H

#include "list.h"

namespace ascendgen::v1 {

// The tile that a core is working on: a chunk of indices, or a strip of each of some rows.
template <int32_t RUNS>
struct PickedTile {
    const PickTiling<RUNS>* plan;
    int32_t count;  // lanes from the first element to the last
    int32_t first;  // position of the chunk
    int32_t indexBytes = 0;  // of the input queue's buffer, as far as indices have claimed it
    const Entry* entries;
    int32_t rows;
    int32_t length;  // of the strips
    int64_t column;
    int64_t slab[RUNS];  // the place along each run that has no indices
};

// Values may be COMBINED in a Total. If the target's T is narrower, a row stays on chip until it has all of them.
template <int32_t RUNS, bool COMBINED = false, typename T = void, typename Total = void>
class PickCursor : public PickedTile<RUNS> {
public:
    using Tile = PickedTile<RUNS>;

    __aicore__ inline void Init(const PickTiling<RUNS>* plan, TPipe* pipe)
    {
        Tile::plan = plan;
        const Share items = ShareOf(plan->items, plan->cores, GetBlockIdx());
        item_ = items.begin - 1;
        lastItem_ = items.end - 1;
        list_.Init(pipe, plan->chunk, plan->capacity);
    }

    // Goes to the next chunk of indices, if any is left.
    __aicore__ inline bool NextIndices()
    {
        if (scanned_ == end_ && !NextKeys() && !NextItem()) {
            return false;
        }
        Tile::first = scanned_;
        Tile::count = Smaller<int32_t>(Tile::plan->chunk, end_ - scanned_);
        scanned_ += Tile::count;
        return true;
    }

    // Each index's own position.
    __aicore__ inline void Fill(const LocalTensor<int32_t>& dst)
    {
        list_.Count(dst, Tile::first, Tile::count);
    }

    __aicore__ inline void Pick(const LocalTensor<int32_t>& index)
    {
        const PickTiling<RUNS>& plan = *Tile::plan;
        list_.Append(index, Tile::first, Tile::count, plan.keys, own_);
        next_ = listed_ = 0;
        if (scanned_ < end_ && list_.used + plan.chunk <= plan.capacity) {
            return;
        }
        list_.PutInOrder();
        if (STAYS_ON_CHIP && scanned_ < end_ && !isOneKey_) {
            PostponeKeys();
            return;
        }
        if (hasWritten_) {
            PipeBarrier<PIPE_ALL>();  // an earlier list may have named the same rows
        }
        isWholeList_ = !hasWritten_ && scanned_ == end_ && own_.low == 0;
        hasWritten_ = true;
        listed_ = list_.entries;
        list_.Restart(0);
    }

    // Goes to the next rows of the list, which are all different.
    __aicore__ inline bool NextRows()
    {
        const bool closes = isOpen_ && scanned_ == end_;
        if (next_ == listed_ && !closes && !NextSlab()) {
            return false;
        }
        active_ = next_ < listed_ ? targets_ = TakeTargets() : 0;
        starts = !isOpen_;
        isOpen_ = isOneKey_ && scanned_ < end_;
        ends = !isOpen_;
        round_ = 0;
        Show(target_, targets_);
        return true;
    }

    // Goes to the next value of each of those rows that has one left. They are the first rows of the tile.
    __aicore__ inline bool NextValues()
    {
        while (active_ > 0 && lengths_[active_ - 1] <= round_) {
            --active_;
        }
        for (int32_t row = 0; row < active_; ++row) {
            source_[row] = round_ == 0 ? target_[row] : list_.At(begins_[row] + round_);
        }
        ++round_;
        Show(active_ > 0 ? source_ : target_, active_ > 0 ? active_ : targets_);
        return active_ > 0;
    }

    bool starts;  // whether these are the first values for the rows
    bool ends;

private:
    static constexpr bool STAYS_ON_CHIP = COMBINED && !IsSameType<T, Total>::value;
    static constexpr int32_t RUN_ROWS = COMBINED ? MOST_PICKED_ROWS : 1;

    __aicore__ inline bool NextItem()
    {
        const PickTiling<RUNS>& plan = *Tile::plan;
        if (item_ >= lastItem_) {
            return false;
        }
        const int64_t list = ++item_ / plan.slabs;
        const int32_t piece = static_cast<int32_t>(list / plan.parts);
        own_ = {0, plan.keys - 1, static_cast<int32_t>(list % plan.parts), plan.parts};
        scanned_ = begin_ = piece * plan.itemPositions;
        end_ = begin_ + Smaller(plan.itemPositions, plan.positions - begin_);
        hasWritten_ = isOneKey_ = false;
        PlaceSlab(item_ - list * plan.slabs);
        return true;
    }

    // A list that has all of an item's positions serves the next slab too.
    __aicore__ inline bool NextSlab()
    {
        if (listed_ == 0 || !isWholeList_ || item_ == lastItem_ || slab_ + 1 == Tile::plan->slabs) {
            return false;
        }
        ++item_;
        next_ = 0;
        PlaceSlab(slab_ + 1);
        return true;
    }

    __aicore__ inline void PlaceSlab(int64_t slab)
    {
        const PickTiling<RUNS>& plan = *Tile::plan;
        const int64_t strips = Pieces<int64_t>(plan.rowLength, plan.strip);
        int64_t rest = (slab_ = slab) / strips;
        Tile::column = (slab - rest * strips) * plan.strip;
        Tile::length = static_cast<int32_t>(Smaller<int64_t>(plan.strip, plan.rowLength - Tile::column));
        for (int32_t run = plan.runs - 1; run >= plan.positionRuns; rest /= plan.extent[run--]) {
            Tile::slab[run] = rest % plan.extent[run];
        }
    }

    // The list is full, so its lower keys wait for another look at the indices.
    __aicore__ inline void PostponeKeys()
    {
        int32_t kept = Smaller(list_.entries, (Tile::plan->capacity - Tile::plan->chunk) / 2);
        if (kept < list_.entries) {
            const int32_t cut = list_.At(kept).key;
            while (kept > 0 && list_.At(kept - 1).key == cut) {
                --kept;
            }
            own_.low = cut + 1;
            isCrowded_ = kept == 0;
            scanned_ = own_.low > own_.high ? end_ : scanned_;
        }
        list_.Restart(kept);
    }

    // A key with more positions than a list holds gets a look of its own, and its row stays open from list to list.
    __aicore__ inline bool NextKeys()
    {
        if (!STAYS_ON_CHIP || own_.low == 0) {
            return false;
        }
        isOneKey_ = isCrowded_;
        isCrowded_ = false;
        own_.high = own_.low - 1;
        own_.low = isOneKey_ ? own_.high : 0;
        scanned_ = begin_;
        hasWritten_ = true;
        return true;
    }

    // A plain write needs only the last position of each row. Otherwise the rows with most values come first.
    __aicore__ inline int32_t TakeTargets()
    {
        const PickTiling<RUNS>& plan = *Tile::plan;
        const bool hasGroups = plan.group < plan.itemPositions;
        int32_t rows = 0;
        for (Entry next = list_.At(next_); rows < plan.rows && next_ < listed_; ++rows) {
            const int32_t begin = next_;
            const Entry head = next;
            Entry last;
            do {
                last = next;
                next = ++next_ < listed_ ? list_.At(next_) : Entry{-1, 0};
            } while (next.key == head.key && (!hasGroups || next.position / plan.group == head.position / plan.group));
            int32_t place = rows;
            if constexpr (COMBINED) {
                for (; place > 0 && lengths_[place - 1] < next_ - begin; --place) {
                    target_[place] = target_[place - 1];
                    begins_[place] = begins_[place - 1];
                    lengths_[place] = lengths_[place - 1];
                }
                begins_[place] = static_cast<int16_t>(begin);
                lengths_[place] = static_cast<int16_t>(next_ - begin);
            }
            target_[place] = COMBINED ? head : last;
        }
        return rows;
    }

    __aicore__ inline void Show(const Entry* entries, int32_t rows)
    {
        Tile::entries = entries;
        Tile::rows = rows;
        Tile::count = (rows - 1) * Tile::plan->pitch + Tile::length;
    }

    KeyList list_;
    OwnKeys own_ = {};
    int64_t item_;
    int64_t lastItem_;
    int64_t slab_;
    int32_t begin_;  // of the item's positions
    int32_t scanned_ = 0;
    int32_t end_ = 0;
    int32_t next_;  // in the list
    int32_t listed_;
    int32_t targets_ = 0;
    int32_t active_;
    int32_t round_;
    bool hasWritten_;
    bool isWholeList_;
    bool isCrowded_ = false;
    bool isOneKey_;
    bool isOpen_ = false;
    Entry target_[MOST_PICKED_ROWS];
    Entry source_[RUN_ROWS];
    int16_t begins_[RUN_ROWS];
    int16_t lengths_[RUN_ROWS];
};

// A dense tensor that the indices are computed from.
template <typename T, int32_t RUNS>
class IndexReader {
public:
    __aicore__ inline void Init(GM_ADDR address, PickedTile<RUNS>* tile)
    {
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        tile_ = tile;
        at_ = tile->indexBytes;
        tile->indexBytes += tile->plan->chunk * sizeof(T);
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& in) const
    {
        return As<T>(in[at_]);
    }

    __aicore__ inline void CopyIn(const LocalTensor<uint8_t>& in) const
    {
        const DataCopyExtParams params{1, static_cast<uint32_t>(tile_->count * sizeof(T)), 0, 0, 0};
        DataCopyPad(Get(in), global_[tile_->first], params, DataCopyPadExtParams<T>());
    }

private:
    GlobalTensor<T> global_;
    const PickedTile<RUNS>* tile_;
    int32_t at_;
};

// A tensor of which the tile has the rows that were picked, with one copy each.
template <typename T, int32_t RUNS>
class PickedRows {
public:
    __aicore__ inline void Init(GM_ADDR address, const PickedTiling<RUNS>* plan, PickedTile<RUNS>* tile)
    {
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        plan_ = plan;
        tile_ = tile;
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& buffer) const
    {
        return As<T>(buffer[plan_->at]);
    }

    __aicore__ inline void CopyIn(const LocalTensor<uint8_t>& in) const
    {
        const int64_t origin = Origin();
        for (int32_t row = 0; row < tile_->rows; ++row) {
            DataCopyPad(Get(in)[row * tile_->plan->pitch], global_[origin + Offset(row)], Strip(),
                        DataCopyPadExtParams<T>());
        }
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out) const
    {
        const int64_t origin = Origin();
        for (int32_t row = 0; row < tile_->rows; ++row) {
            DataCopyPad(global_[origin + Offset(row)], Get(out)[row * tile_->plan->pitch], Strip());
        }
    }

private:
    __aicore__ inline DataCopyExtParams Strip() const
    {
        return DataCopyExtParams{1, static_cast<uint32_t>(tile_->length * sizeof(T)), 0, 0, 0};
    }

    __aicore__ inline int64_t Origin() const
    {
        int64_t origin = plan_->offset + tile_->column;
        for (int32_t run = tile_->plan->positionRuns; run < tile_->plan->runs; ++run) {
            origin += tile_->slab[run] * plan_->stride[run];
        }
        return origin;
    }

    __aicore__ inline int64_t Offset(int32_t row) const
    {
        const PickTiling<RUNS>& space = *tile_->plan;
        int64_t offset = tile_->entries[row].key * plan_->keyStride;
        int32_t rest = tile_->entries[row].position;
        for (int32_t run = space.positionRuns - 1; run > 0; rest /= static_cast<int32_t>(space.extent[run--])) {
            offset += rest % static_cast<int32_t>(space.extent[run]) * plan_->stride[run];
        }
        return offset + rest * plan_->stride[0];
    }

    GlobalTensor<T> global_;
    const PickedTiling<RUNS>* plan_;
    const PickedTile<RUNS>* tile_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SCATTER_ROWS_H
