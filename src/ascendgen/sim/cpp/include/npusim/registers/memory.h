// Loads and stores of registers and masks. Each also has its older name.
#pragma once

#include "types.h"

namespace AscendC::Reg {

// Kind, bytes of a unit, factor.
#define NPUSIM_DIST(Is, unit, factor) static_cast<int>(npusim::reg::Distribution::Kind::Is) << 24 | unit << 16 | factor
enum class LoadDist {
    DIST_NORM = NPUSIM_DIST(Plain, 0, 1),
    DIST_BRC_B8 = NPUSIM_DIST(Repeat, 1, 256),
    DIST_BRC_B16 = NPUSIM_DIST(Repeat, 2, 128),
    DIST_BRC_B32 = NPUSIM_DIST(Repeat, 4, 64),
    DIST_US_B8 = NPUSIM_DIST(Repeat, 1, 2),
    DIST_US_B16 = NPUSIM_DIST(Repeat, 2, 2),
    DIST_BLK = NPUSIM_DIST(Repeat, 32, 8),
    DIST_E2B_B16 = NPUSIM_DIST(Repeat, 2, 16),
    DIST_E2B_B32 = NPUSIM_DIST(Repeat, 4, 8),
    DIST_DS_B8 = NPUSIM_DIST(Thin, 1, 2),
    DIST_DS_B16 = NPUSIM_DIST(Thin, 2, 2),
    DIST_DINTLV_B8 = NPUSIM_DIST(Woven, 1, 2),
    DIST_DINTLV_B16 = NPUSIM_DIST(Woven, 2, 2),
    DIST_DINTLV_B32 = NPUSIM_DIST(Woven, 4, 2),
    DIST_UNPACK_B8 = NPUSIM_DIST(Spread, 1, 2),
    DIST_UNPACK_B16 = NPUSIM_DIST(Spread, 2, 2),
    DIST_UNPACK_B32 = NPUSIM_DIST(Spread, 4, 2),
    DIST_UNPACK4_B8 = NPUSIM_DIST(Spread, 1, 4),
    DIST_BDINTLV = NPUSIM_DIST(Unknown, 0, 1),
    DIST_SPLT4CHN_B8,
    DIST_SPLT2CHN_B8,
    DIST_SPLT2CHN_B16,
};

enum class StoreDist {
    DIST_NORM = NPUSIM_DIST(Plain, 0, 1),
    DIST_NORM_B8 = NPUSIM_DIST(Plain, 1, 1),
    DIST_NORM_B16 = NPUSIM_DIST(Plain, 2, 1),
    DIST_NORM_B32 = NPUSIM_DIST(Plain, 4, 1),
    DIST_FIRST_ELEMENT_B8 = NPUSIM_DIST(First, 1, 1),
    DIST_FIRST_ELEMENT_B16 = NPUSIM_DIST(First, 2, 1),
    DIST_FIRST_ELEMENT_B32 = NPUSIM_DIST(First, 4, 1),
    DIST_PACK_B16 = NPUSIM_DIST(Spread, 1, 2),
    DIST_PACK_B32 = NPUSIM_DIST(Spread, 2, 2),
    DIST_PACK_B64 = NPUSIM_DIST(Spread, 4, 2),
    DIST_PACK4_B32 = NPUSIM_DIST(Spread, 1, 4),
    DIST_INTLV_B8 = NPUSIM_DIST(Woven, 1, 2),
    DIST_INTLV_B16 = NPUSIM_DIST(Woven, 2, 2),
    DIST_INTLV_B32 = NPUSIM_DIST(Woven, 4, 2),
    DIST_MRG4CHN_B8 = NPUSIM_DIST(Unknown, 0, 1),
    DIST_MRG2CHN_B8,
    DIST_MRG2CHN_B16,
};
#undef NPUSIM_DIST

// The bytes of memory that stand for a whole mask.
enum class MaskDist { DIST_NORM = 32, DIST_US = 16, DIST_DS = 64, DIST_PACK = 16 };
enum class DataCopyMode { DATA_BLOCK_COPY };

}  // namespace AscendC::Reg

namespace npusim::reg {

template <auto dist, int registers>
struct Decoded {
    static constexpr int CODE = static_cast<int>(dist);
    static constexpr auto KIND = static_cast<Distribution::Kind>(CODE >> 24);
    static_assert((KIND == Distribution::Kind::Woven) == (registers == 2) || KIND == Distribution::Kind::Unknown,
        "the distributions that interleave take two registers, and the others one");
    static constexpr Distribution HOW = {KIND, CODE >> 16 & 0xff, CODE & 0xffff};
};

template <typename T>
__attribute__((always_inline)) inline T* Moved(T* address, int64_t bytes)
{
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) + bytes);
}

template <typename Index, typename T>
constexpr bool INDEXES = std::is_unsigned<Index>::value && (sizeof(T) <= 2 ? sizeof(Index) == 2
                                                                           : sizeof(Index) == 4 || sizeof(Index) == sizeof(T));

// The address of an access. With POST_MODE_UPDATE the pointer moves afterwards; otherwise the step is an offset.
template <AscendC::Reg::PostLiteral post, typename T>
__attribute__((always_inline)) inline T* Advance(T*& address, int64_t bytes)
{
    T* const before = address;
    if constexpr (post == AscendC::Reg::PostLiteral::POST_MODE_UPDATE) {
        address = Moved(before, bytes);
        return before;
    }
    return Moved(before, bytes);
}

}  // namespace npusim::reg

namespace AscendC::Reg {

#define NPUSIM_TYPED(...)  \
    {                      \
        NPUSIM_SUITS(T, U); \
        namespace reg = npusim::reg; \
        __VA_ARGS__;       \
    }
#define NPUSIM_AT npusim::Site at = {}
#define NPUSIM_HOW(registers) reg::Decoded<dist, registers>::HOW
#define NPUSIM_ELEMENTS(count) int64_t{count} * int64_t{sizeof(T)}
#define NPUSIM_BLOCKS(count) int64_t{count} * npusim::BLOCK_BYTES

#define NPUSIM_LOADS(Name)                                                                                             \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                               \
    void Name(U& dst, T* from, NPUSIM_AT) NPUSIM_TYPED(reg::Load({#Name, at}, dst, nullptr, from, NPUSIM_HOW(1)))      \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist = LoadDist::DIST_NORM, typename U>             \
    void Name(U& dst, T*& from, int32_t step, NPUSIM_AT)                                                               \
        NPUSIM_TYPED(reg::Load({#Name, at}, dst, nullptr, reg::Advance<post>(from, NPUSIM_ELEMENTS(step)), NPUSIM_HOW(1))) \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                               \
    void Name(U& dst, T* from, AddrReg offset, NPUSIM_AT)                                                              \
        NPUSIM_TYPED(reg::Load({#Name, at}, dst, nullptr, reg::Moved(from, offset.bytes), NPUSIM_HOW(1)))              \
    template <typename T = DefaultType, LoadDist dist, typename U>                                                     \
    void Name(U& even, U& odd, T* from, AddrReg offset = {}, NPUSIM_AT)                                                \
        NPUSIM_TYPED(reg::Load({#Name, at}, even, odd.reg, reg::Moved(from, offset.bytes), NPUSIM_HOW(2)))             \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist, typename U>                                   \
    void Name(U& even, U& odd, T*& from, int32_t step, NPUSIM_AT)                                                      \
        NPUSIM_TYPED(reg::Load({#Name, at}, even, odd.reg, reg::Advance<post>(from, NPUSIM_ELEMENTS(step)), NPUSIM_HOW(2))) \
    template <typename T = DefaultType, DataCopyMode, typename U>                                                      \
    void Name(U& dst, T* from, uint32_t stride, MaskReg& mask, NPUSIM_AT)                                              \
        NPUSIM_TYPED(reg::LoadBlocks({#Name, at}, dst, from, stride, mask))                                            \
    template <typename T = DefaultType, DataCopyMode, PostLiteral post, typename U>                                    \
    void Name(U& dst, T*& from, uint32_t stride, uint32_t step, MaskReg& mask, NPUSIM_AT)                              \
        NPUSIM_TYPED(reg::LoadBlocks({#Name, at}, dst, reg::Advance<post>(from, NPUSIM_BLOCKS(step)), stride, mask))   \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    void Name(MaskReg& dst, T* from, NPUSIM_AT)                                                                        \
    {                                                                                                                  \
        npusim::reg::LoadMask({#Name, at}, dst, from, static_cast<int>(dist));                                         \
    }                                                                                                                  \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    void Name(MaskReg& dst, T* from, AddrReg offset, NPUSIM_AT)                                                        \
    {                                                                                                                  \
        Name<T, dist>(dst, npusim::reg::Moved(from, offset.bytes), at);                                                \
    }                                                                                                                  \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                                       \
    void Name(MaskReg& dst, T*& from, int32_t bytes, NPUSIM_AT)                                                        \
    {                                                                                                                  \
        Name<T, dist>(dst, npusim::reg::Advance<post>(from, bytes), at);                                               \
    }
NPUSIM_LOADS(LoadAlign)
NPUSIM_LOADS(DataCopy)
#undef NPUSIM_LOADS

#define NPUSIM_STORES(Name)                                                                                            \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                             \
    void Name(T* to, U& src, MaskReg& mask, NPUSIM_AT)                                                                 \
        NPUSIM_TYPED(reg::Store({#Name, at}, to, src, nullptr, NPUSIM_HOW(1), mask))                                   \
    template <typename T = DefaultType, PostLiteral post, StoreDist dist = StoreDist::DIST_NORM, typename U>           \
    void Name(T*& to, U& src, int32_t step, MaskReg& mask, NPUSIM_AT) NPUSIM_TYPED(                                    \
        reg::Store({#Name, at}, reg::Advance<post>(to, NPUSIM_ELEMENTS(step)), src, nullptr, NPUSIM_HOW(1), mask))     \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                             \
    void Name(T* to, U& src, AddrReg offset, MaskReg& mask, NPUSIM_AT)                                                 \
        NPUSIM_TYPED(reg::Store({#Name, at}, reg::Moved(to, offset.bytes), src, nullptr, NPUSIM_HOW(1), mask))         \
    template <typename T = DefaultType, StoreDist dist, typename U>                                                    \
    void Name(T* to, U& even, U& odd, MaskReg& mask, NPUSIM_AT)                                                        \
        NPUSIM_TYPED(reg::Store({#Name, at}, to, even, odd.reg, NPUSIM_HOW(2), mask))                                  \
    template <typename T = DefaultType, StoreDist dist, typename U>                                                    \
    void Name(T* to, U& even, U& odd, AddrReg offset, MaskReg& mask, NPUSIM_AT)                                        \
        NPUSIM_TYPED(reg::Store({#Name, at}, reg::Moved(to, offset.bytes), even, odd.reg, NPUSIM_HOW(2), mask))        \
    template <typename T = DefaultType, DataCopyMode, typename U>                                                      \
    void Name(T* to, U& src, uint32_t stride, MaskReg& mask, NPUSIM_AT)                                                \
        NPUSIM_TYPED(reg::StoreBlocks({#Name, at}, to, src, stride, mask))                                             \
    template <typename T = DefaultType, DataCopyMode, PostLiteral post, typename U>                                    \
    void Name(T*& to, U& src, uint32_t stride, uint32_t step, MaskReg& mask, NPUSIM_AT)                                \
        NPUSIM_TYPED(reg::StoreBlocks({#Name, at}, reg::Advance<post>(to, NPUSIM_BLOCKS(step)), src, stride, mask))    \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    void Name(T* to, MaskReg& src, AddrReg offset = {}, NPUSIM_AT)                                                     \
    {                                                                                                                  \
        npusim::reg::StoreMask({#Name, at}, npusim::reg::Moved(to, offset.bytes), src, static_cast<int>(dist), nullptr); \
    }                                                                                                                  \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                                       \
    void Name(T*& to, MaskReg& src, int32_t bytes, NPUSIM_AT)                                                          \
    {                                                                                                                  \
        Name<T, dist>(npusim::reg::Advance<post>(to, bytes), src, {}, at);                                             \
    }
NPUSIM_STORES(StoreAlign)
NPUSIM_STORES(DataCopy)
#undef NPUSIM_STORES

#define NPUSIM_UPDATING PostLiteral post = PostLiteral::POST_MODE_UPDATE
#define NPUSIM_STREAMS(Begin, Load, Store, End)                                                                        \
    template <typename T>                                                                                              \
    void Begin(UnalignReg& stream, T* from, AddrReg offset = {}, NPUSIM_AT)                                            \
    {                                                                                                                  \
        npusim::reg::BeginStream({#Begin, at}, stream, npusim::reg::Moved(from, offset.bytes));                        \
    }                                                                                                                  \
    template <typename T = DefaultType, NPUSIM_UPDATING, typename U>                                                   \
    void Load(U& dst, UnalignReg& stream, T*& from, uint32_t step, NPUSIM_AT) NPUSIM_TYPED(reg::LoadStream(            \
        {#Load, at}, dst, stream, reg::Advance<post>(from, NPUSIM_ELEMENTS(step)), NPUSIM_ELEMENTS(step)))             \
    template <typename T = DefaultType, typename U>                                                                    \
    void Load(U& dst, UnalignReg& stream, T* from, NPUSIM_AT)                                                          \
        NPUSIM_TYPED(reg::LoadStream({#Load, at}, dst, stream, from, INT32_MAX))                                       \
    template <typename T = DefaultType, typename U>                                                                    \
    void Load(U& dst, UnalignReg& stream, T*& from, AddrReg& offset, uint32_t, NPUSIM_AT)                              \
        NPUSIM_TYPED(reg::LoadStream({#Load, at}, dst, stream, reg::Moved(from, offset.bytes), offset.stepBytes))      \
    template <typename T = DefaultType, NPUSIM_UPDATING, typename U>                                                   \
    void Store(T*& to, U& src, UnalignReg& stream, uint32_t count, NPUSIM_AT) NPUSIM_TYPED(reg::StoreStream(           \
        {#Store, at}, reg::Advance<post>(to, NPUSIM_ELEMENTS(count)), src, stream, NPUSIM_ELEMENTS(count)))            \
    template <typename T = DefaultType, NPUSIM_UPDATING, typename U>                                                   \
    void Store(T*& to, U& src, UnalignReg& stream, AddrReg& offset, NPUSIM_AT) NPUSIM_TYPED(                           \
        reg::StoreStream({#Store, at}, reg::Moved(to, offset.bytes), src, stream, offset.stepBytes);                   \
        offset.bytes += offset.stepBytes)                                                                              \
    template <typename T = DefaultType, NPUSIM_UPDATING, typename U>                                                   \
    void Store(T* to, U& src, UnalignReg& stream, NPUSIM_AT)                                                           \
        NPUSIM_TYPED(reg::StoreSqueezed({#Store, at}, to, src, stream, post == PostLiteral::POST_MODE_UPDATE))         \
    template <typename T>                                                                                              \
    void Store(T*& to, MaskReg& src, UnalignReg& stream, NPUSIM_AT)                                                    \
    {                                                                                                                  \
        constexpr int BYTES = npusim::BLOCK_BYTES / sizeof(T);                                                         \
        npusim::reg::StoreMask({#Store, at}, to, src, BYTES, &stream);                                                 \
        to = npusim::reg::Moved(to, BYTES);                                                                            \
    }                                                                                                                  \
    template <typename T, NPUSIM_UPDATING>                                                                             \
    void End(T*& to, UnalignReg& stream, int32_t step, NPUSIM_AT)                                                      \
    {                                                                                                                  \
        npusim::reg::EndStream({#End, at}, npusim::reg::Advance<post>(to, NPUSIM_ELEMENTS(step)), stream);             \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    void End(T*& to, UnalignReg& stream, AddrReg& offset, NPUSIM_AT)                                                   \
    {                                                                                                                  \
        npusim::reg::EndStream({#End, at}, npusim::reg::Moved(to, offset.bytes), stream);                              \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    void End(T* to, UnalignReg& stream, NPUSIM_AT)                                                                     \
    {                                                                                                                  \
        npusim::reg::EndStream({#End, at}, npusim::reg::Moved(to, npusim::reg::SqueezedBytes()), stream);              \
    }
NPUSIM_STREAMS(LoadUnAlignPre, LoadUnAlign, StoreUnAlign, StoreUnAlignPost)
NPUSIM_STREAMS(DataCopyUnAlignPre, DataCopyUnAlign, DataCopyUnAlign, DataCopyUnAlignPost)
#undef NPUSIM_STREAMS
#undef NPUSIM_UPDATING

template <typename T = DefaultType, typename U>
void Load(U& dst, T* from, NPUSIM_AT)
{
    UnalignReg stream;
    LoadUnAlignPre(stream, from, {}, at);
    LoadUnAlign(dst, stream, from, at);
}

template <typename T = DefaultType, typename U>
void Store(T* to, U& src, uint32_t count = U::REG_NUM * npusim::reg::REGISTER_BYTES / sizeof(T), NPUSIM_AT)
{
    UnalignReg stream;
    StoreUnAlign(to, src, stream, count, at);
    StoreUnAlignPost(to, stream, 0, at);
}

#define NPUSIM_INDEXED(GatherName, BlocksName, ScatterName)                                                            \
    template <typename To = DefaultType, typename From, typename Index = DefaultType, typename U, typename V>          \
    void GatherName(U& dst, From* base, V& index, MaskReg& mask, NPUSIM_AT)                                            \
    {                                                                                                                  \
        NPUSIM_SUITS(To, U);                                                                                           \
        static_assert(sizeof(typename U::ActualT) == (sizeof(From) == 1 ? 2 : sizeof(From)),                           \
            "bytes are gathered into 16-bit lanes, and other types into lanes of their own width");                    \
        static_assert(npusim::reg::INDEXES<typename V::ActualT, From>, "the index is not of a type that suits the data"); \
        npusim::reg::Gather({#GatherName, at}, dst, base, sizeof(From), index, mask);                                  \
    }                                                                                                                  \
    template <typename T = DefaultType, typename U, typename V>                                                        \
    void BlocksName(U& dst, T* base, V& offsets, MaskReg& mask, NPUSIM_AT)                                             \
        NPUSIM_TYPED(reg::GatherBlocks({#BlocksName, at}, dst, base, offsets, mask))                                   \
    template <typename T = DefaultType, typename Index = DefaultType, typename U, typename V>                          \
    void ScatterName(T* base, U& src, V& index, MaskReg& mask, NPUSIM_AT) NPUSIM_TYPED(                                \
        static_assert(reg::INDEXES<typename V::ActualT, T>, "the index is not of a type that suits the data");         \
        reg::Scatter({#ScatterName, at}, base, src, index, mask))
NPUSIM_INDEXED(Gather, GatherB, Scatter)
NPUSIM_INDEXED(DataCopyGather, DataCopyGatherB, DataCopyScatter)
#undef NPUSIM_INDEXED

#undef NPUSIM_BLOCKS
#undef NPUSIM_ELEMENTS
#undef NPUSIM_HOW
#undef NPUSIM_AT
#undef NPUSIM_TYPED

}  // namespace AscendC::Reg
