// Each scenario reads x and writes y, both 16 x 64 floats. The line that breaks a rule ends in "// fault".
#include <string.h>

#include <pto/pto-inst.hpp>

using namespace pto;

template <typename T, int rows = 16, int cols = 64, BLayout layout = BLayout::RowMajor>
using Vec = Tile<TileType::Vec, T, rows, cols, layout, DYNAMIC, DYNAMIC>;
using Matrix = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, DYNAMIC>>;

constexpr int TILE_BYTES = 16 * 64 * sizeof(float);

void Flag(pipe_t from, pipe_t to)
{
    set_flag(from, to, EVENT_ID0);
    wait_flag(from, to, EVENT_ID0);
}

struct Bench {
    const bool broken;
    Matrix out;
    Matrix in;
    Vec<float> x{16, 64};
    Vec<float> y{16, 64};
    int64_t end = 2 * TILE_BYTES;

    Bench(bool isBroken, float* output, float* input)
        : broken(isBroken), out(output, {16, 64}, {64, 1}), in(input, {16, 64}, {64, 1})
    {
        TASSIGN(x, 0);
        TASSIGN(y, TILE_BYTES);
    }

    template <typename T, int rows = 16, int cols = 64, BLayout layout = BLayout::RowMajor>
    Vec<T, rows, cols, layout> New(int validRows = rows, int validCols = cols)
    {
        Vec<T, rows, cols, layout> tile(validRows, validCols);
        TASSIGN(tile, end);
        end += rows * cols * sizeof(T);
        return tile;
    }

    // x in another type, ready for the next instruction.
    template <typename T>
    Vec<T> As()
    {
        Vec<T> tile = New<T>();
        TCVT(tile, x, RoundMode::CAST_RINT, SaturationMode::ON);
        Then();
        return tile;
    }

    void Then() { pipe_barrier(PIPE_V); }

    void Load()
    {
        TLOAD(x, in);
        Flag(PIPE_MTE2, PIPE_V);
    }

    void Store(Vec<float>& tile)
    {
        Flag(PIPE_V, PIPE_MTE3);
        TSTORE(out, tile);
    }

    template <typename T>
    void Store(Vec<T>& tile)
    {
        Then();
        TCVT(y, tile, RoundMode::CAST_NONE);
        Store(y);
    }

    // ---- Ordering ----

    void load_flag()
    {
        TLOAD(x, in);
        if (!broken) {
            Flag(PIPE_MTE2, PIPE_V);
        }
        TABS(y, x);  // fault
        Store(y);
    }

    void store_flag()
    {
        Load();
        TABS(y, x);
        if (!broken) {
            Flag(PIPE_V, PIPE_MTE3);
        }
        TSTORE(out, y);  // fault
    }

    void reload_flag()
    {
        Load();
        TABS(y, x);
        if (!broken) {
            Flag(PIPE_V, PIPE_MTE2);
        }
        TLOAD(x, in);  // fault
        Store(y);
    }

    void rewrite_flag()
    {
        Load();
        TABS(y, x);
        Store(y);
        if (!broken) {
            Flag(PIPE_MTE3, PIPE_V);
        }
        TNEG(y, x);  // fault
    }

    void vector_barrier()
    {
        Load();
        TABS(y, x);
        if (!broken) {
            Then();
        }
        TNEG(y, y);  // fault
        Store(y);
    }

    void wait_without_set()
    {
        TLOAD(x, in);
        set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        wait_flag(PIPE_MTE2, PIPE_V, broken ? EVENT_ID1 : EVENT_ID0);  // fault
        Store(x);
    }

    void typed_events()
    {
        Event<Op::TLOAD, Op::TABS> loaded;
        Event<Op::TABS, Op::TSTORE_VEC> computed;
        loaded = TLOAD(x, in);
        computed = broken ? TABS(y, x) : TABS(y, x, loaded);  // fault
        TSTORE(out, y, computed);
    }

    void select_scratch_reused()
    {
        auto mask = New<uint8_t, 16, 32>(16, 8);
        auto tmp = New<uint8_t, 1, 32>();
        auto other = New<uint8_t, 1, 32>();
        Load();
        TCMPS(mask, x, 0.0f, CmpMode::GT);
        Then();
        TSELS(y, mask, x, tmp, 1.0f);
        Then();
        TSELS(y, mask, y, broken ? tmp : other, 2.0f);  // fault
        Store(y);
    }

    void cores_share_rows()
    {
        const int64_t first = broken ? 0 : get_block_idx() * 8;
        Matrix part(in.data() + first * 64, {8, 64}, {64, 1});
        x.SetValidRow(8);
        TLOAD(x, part);
        Flag(PIPE_MTE2, PIPE_MTE3);
        TASSIGN(part, out.data() + first * 64);
        TSTORE(part, x);  // fault
    }

    // ---- Placing tiles ----

    void overlap()
    {
        Vec<float> twice(16, 64);
        TASSIGN(twice, broken ? TILE_BYTES + 256 : end);
        Load();
        TABS(y, x);
        Then();
        TADD(twice, x, x);
        Then();
        TADD(x, y, twice);  // fault
        Store(x);
    }

    void same_address()
    {
        Vec<float> second(16, 64);
        TASSIGN(second, broken ? 0 : end);
        Load();
        TEXPANDS(second, 1.0f);
        Then();
        TADD(y, x, second);  // fault
        Store(y);
    }

    void capacity()
    {
        constexpr int capacity = (__NPU_ARCH__ == 2201 ? 192 : 248) * 1024;
        TASSIGN(x, capacity - TILE_BYTES + (broken ? 32 : 0));  // fault
        Load();
        Store(x);
    }

    void reserved_area()
    {
        auto narrow = New<int16_t>();
        TASSIGN(x, 184 * 1024 - TILE_BYTES + (broken ? 32 : 0));
        Load();
        TCVT(narrow, x, RoundMode::CAST_RINT);  // fault
        Store(narrow);
    }

    void alignment()
    {
        TASSIGN(x, end + (broken ? 16 : 32));  // fault
        Load();
        Store(x);
    }

    void never_assigned()
    {
        Vec<float> loose(16, 64);
        Load();
        TABS(broken ? loose : y, x);  // fault
        Store(y);
    }

    void shifted_destination()
    {
        TASSIGN(y, broken ? 32 : 0);
        Load();
        TABS(y, x);  // fault
        Store(y);
    }

    // ---- Valid regions and global tensors ----

    void unequal_regions()
    {
        Load();
        x.SetValidCol(broken ? 63 : 64);
        TABS(y, x);  // fault
        Store(y);
    }

    void region_beyond_tile()
    {
        x.SetValidRow(broken ? 17 : 16);
        TEXPANDS(x, 0.0f);  // fault
        Store(x);
    }

    void tail_needs_its_shape()
    {
        Matrix tail(in.data(), {broken ? 16 : 15, 64}, {64, 1});
        y.SetValidRow(15);
        TLOAD(y, tail);  // fault
        Load();
        Store(x);
    }

    void outside_the_region()
    {
        Matrix narrow(in.data(), {16, broken ? 63 : 64}, {64, 1});
        x.SetValidCol(narrow.GetShape(4));
        TLOAD(x, narrow);
        Flag(PIPE_MTE2, PIPE_V);
        x.SetValidCol(64);
        TABS(y, x);
        Store(y);
    }

    void past_the_tensor()
    {
        Matrix moved(in.data() + broken, {16, 64}, {64, 1});
        TLOAD(x, moved);  // fault
        Flag(PIPE_MTE2, PIPE_V);
        Store(x);
    }

    void inner_stride()
    {
        Matrix strided(in.data(), {16, 32}, {64, broken ? 2 : 1});
        y.SetValidCol(32);
        TLOAD(y, strided);  // fault
        Load();
        Store(x);
    }

    void layouts_differ()
    {
        auto columns = New<float, 16, 64, BLayout::ColMajor>();
        GlobalTensor<float, Shape<1, 1, 1, 16, 64>, Stride<1, 1, 1, 1, 16>, Layout::DN> transposed(in.data());
        broken ? TLOAD(columns, in) : TLOAD(columns, transposed);  // fault
        Load();
        Store(x);
    }

    void too_many_rows()
    {
        Matrix row(in.data(), {1, 8}, {8, 1});
        auto tall = New<float, 4096, 8>(1, 8);
        Vec<float, 4095, 8> allowed(1, 8);
        TASSIGN(allowed, 2 * TILE_BYTES);
        broken ? TLOAD(tall, row) : TLOAD(allowed, row);  // fault
        Load();
        Store(x);
    }

    // ---- Types ----

    void load_does_not_convert()
    {
        auto narrow = New<half>();
        auto wide = New<int32_t>();
        broken ? TLOAD(narrow, in) : TLOAD(wide, in);  // fault
        Load();
        Store(x);
    }

    void mixed_types()
    {
        Load();
        auto whole = As<int32_t>();
        broken ? TADD(y, x, whole) : TADD(y, x, x);  // fault
        Store(y);
    }

    void int8_fmod()
    {
        auto bytes = New<int8_t>();
        Load();
        broken ? TFMODS(bytes, bytes, 3) : TFMODS(y, x, 3.0f);  // fault
        Store(y);
    }

    void half_fmod()
    {
        Load();
        auto narrow = As<half>();
        auto rest = New<half>();
        broken ? TFMODS(rest, narrow, 3.0f) : TABS(rest, narrow);  // fault
        Store(rest);
    }

    void int32_to_half()
    {
        Load();
        auto whole = As<int32_t>();
        auto narrow = New<half>();
        TCVT(narrow, x, RoundMode::CAST_RINT);
        Then();
        if (broken) {
            TCVT(narrow, whole, RoundMode::CAST_RINT);  // fault
        }
        Store(narrow);
    }

    // ---- Silent traps ----

    void int32_order()
    {
        auto mask = New<uint8_t, 16, 32>(16, 8);
        Load();
        auto whole = As<int32_t>();
        TCMPS(mask, whole, 0, broken ? CmpMode::LT : CmpMode::EQ);  // fault
        Store(x);
    }

    void int16_compare()
    {
        auto mask = New<uint8_t, 16, 32>(16, 8);
        Load();
        auto whole = As<int16_t>();
        broken ? TCMPS(mask, whole, 0, CmpMode::EQ) : TCMPS(mask, x, 0.0f, CmpMode::EQ);  // fault
        Store(x);
    }

    void mask_past_the_width()
    {
        auto mask = New<uint8_t, 16, 32>(16, 8);
        auto tmp = New<uint8_t, 1, 32>();
        Load();
        x.SetValidCol(broken ? 60 : 64);
        TCMPS(mask, x, 0.0f, CmpMode::GT);
        Then();
        x.SetValidCol(64);
        TSEL(y, mask, x, x, tmp);
        Store(y);
    }

    void mask_too_narrow()
    {
        auto wide = New<half, 1, 512>(1, broken ? 257 : 256);
        auto mask = New<uint8_t, 1, 32>();
        TCMPS(mask, wide, 0.0f, CmpMode::GT);  // fault
        Load();
        Store(x);
    }

    void divide_spoils_its_source()
    {
        Load();
        auto whole = As<int32_t>();
        auto quotient = New<int32_t>();
        TDIVS(quotient, whole, 3);
        Store(broken ? whole : quotient);
    }

    void fmod_in_place()
    {
        Load();
        TFMODS(broken ? x : y, x, 3.0f);  // fault
        Store(broken ? x : y);
    }

    void reciprocal_in_place()
    {
        Load();
        TRECIP(broken ? x : y, x);  // fault
        Store(broken ? x : y);
    }

    void integer_by_zero()
    {
        Load();
        auto whole = As<int32_t>();
        TFMODS(whole, whole, broken ? 0 : 3);
        Store(whole);
    }

    void scratch_too_small()
    {
        auto total = New<float, 1, 64>();
        auto small = New<float, 7, 64>();
        auto enough = New<float, 8, 64>();
        Load();
        broken ? TCOLSUM(total, x, small, true) : TCOLSUM(total, x, enough, true);  // fault
        Store(x);
    }

    // ---- What the chips compute ----

    void fmod_by_a_tenth()
    {
        Load();
        TFMODS(y, x, 0.1f);
        Store(y);
    }

    void precise_fmod_by_a_tenth()
    {
        Load();
        TFMODS<FmodSAlgorithm::HIGH_PRECISION>(y, x, 0.1f);
        Store(y);
    }

    void remainder_by_minus_three()
    {
        auto divisor = New<float>();
        auto tmp = New<float, 2, 64>();
        Load();
        TEXPANDS(divisor, -3.0f);
        Then();
        TREM(y, x, divisor, tmp);
        Store(y);
    }

    void third_in_place()
    {
        Load();
        TDIVS(x, x, 3.0f);
        Store(x);
    }

    void third_of_int16()
    {
        Load();
        auto whole = As<int16_t>();
        auto quotient = New<int16_t>();
        TDIVS(quotient, whole, 3);
        Store(quotient);
    }

    void default_cast_to_int16()
    {
        auto whole = New<int16_t>();
        Load();
        TCVT(whole, x, RoundMode::CAST_TRUNC);
        Store(whole);
    }

    void default_cast_to_half()
    {
        auto narrow = New<half>();
        Load();
        TCVT(narrow, x, RoundMode::CAST_RINT);
        Store(narrow);
    }

    void softmax_of_rows()
    {
        auto perRow = New<float, 16, 1, BLayout::ColMajor>();
        auto tmp = New<float>();
        Load();
        TROWMAX(perRow, x, tmp);
        Then();
        TROWEXPANDSUB(y, x, perRow);
        Then();
        TEXP(y, y);
        Then();
        TROWSUM(perRow, y, tmp);
        Then();
        TROWEXPANDDIV(y, y, perRow, tmp);
        Store(y);
    }

    void above_the_least_of_columns()
    {
        auto perColumn = New<float, 1, 64>();
        Load();
        TCOLMIN(perColumn, x);
        Then();
        TCOLEXPANDSUB(y, x, perColumn);
        Store(y);
    }

    void sums_of_columns()
    {
        auto perColumn = New<float, 1, 64>();
        auto tmp = New<float, 8, 64>();
        Load();
        TCOLSUM(perColumn, x, tmp, true);
        Then();
        TCOLEXPAND(y, perColumn);
        Store(y);
    }
};

#define SCENARIOS(X)                                                                                                   \
    X(load_flag) X(store_flag) X(reload_flag) X(rewrite_flag) X(vector_barrier) X(wait_without_set) X(typed_events)    \
    X(select_scratch_reused) X(cores_share_rows) X(overlap) X(same_address) X(capacity) X(reserved_area) X(alignment)  \
    X(never_assigned) X(shifted_destination) X(unequal_regions) X(region_beyond_tile) X(tail_needs_its_shape)          \
    X(outside_the_region) X(past_the_tensor) X(inner_stride) X(layouts_differ) X(too_many_rows)                        \
    X(load_does_not_convert) X(mixed_types) X(int8_fmod) X(half_fmod) X(int32_to_half) X(int32_order)                  \
    X(int16_compare) X(mask_past_the_width) X(mask_too_narrow) X(divide_spoils_its_source) X(fmod_in_place)            \
    X(reciprocal_in_place) X(integer_by_zero) X(scratch_too_small) X(fmod_by_a_tenth) X(precise_fmod_by_a_tenth)       \
    X(remainder_by_minus_three) X(third_in_place) X(third_of_int16) X(default_cast_to_int16) X(default_cast_to_half)   \
    X(softmax_of_rows) X(above_the_least_of_columns) X(sums_of_columns)

__global__ AICORE void runRules(__gm__ float* y, __gm__ float* x, const char* scenario, bool broken)
{
    Bench bench(broken, y, x);
#define RUN_IF_NAMED(name)              \
    if (strcmp(scenario, #name) == 0) { \
        bench.name();                   \
    }
    SCENARIOS(RUN_IF_NAMED)
}

template <int kTRows, int kTCols, int vRows, int vCols>
void LaunchRules(float* y, float* x, const char* scenario, bool broken, void* stream)
{
    const int blocks = strcmp(scenario, "cores_share_rows") == 0 ? 2 : 1;
    runRules<<<blocks, nullptr,
               stream>>>(y, x, scenario, broken);
}
