// The instructions. The runtime knows each by its name.
#pragma once

#include "events.hpp"
#include "tiles.hpp"

namespace pto {
namespace detail {

using Any = npusim::tiles::Tile&;
using Global = npusim::tiles::Global&;

template <typename T>
npusim::tiles::Source Scalar(T value)
{
    return {nullptr, npusim::BitsOf(value)};
}

template <auto algorithm>
constexpr bool IS_PRECISE = algorithm == decltype(algorithm)::HIGH_PRECISION;

}  // namespace detail

#define NPUSIM_LIST(...) __VA_ARGS__

// An instruction with these `parameters`, then up to two events, which passes `arguments` to the runtime's `function`.
#define NPUSIM_DEFINE(name, parameters, function, arguments)                                      \
    inline RecordEvent name(NPUSIM_LIST parameters, detail::After after = {}, detail::After = {}) \
    {                                                                                             \
        npusim::tiles::function({#name, after.at}, NPUSIM_LIST arguments);                        \
        return {after.at};                                                                        \
    }

#define NPUSIM_UNARY(name, precise) \
    NPUSIM_DEFINE(name, (detail::Any dst, detail::Any src), Elementwise, (dst, {&src}, {}, nullptr, precise))
#define NPUSIM_BINARY(name, precise)                                                  \
    NPUSIM_DEFINE(name, (detail::Any dst, detail::Any a, detail::Any b), Elementwise, \
        (dst, {&a}, {&b}, nullptr, precise))
#define NPUSIM_BINARY_WITH_TMP(name, precise)                                                          \
    NPUSIM_DEFINE(name, (detail::Any dst, detail::Any a, detail::Any b, detail::Any tmp), Elementwise, \
        (dst, {&a}, {&b}, &tmp, precise))
#define NPUSIM_WITH_SCALAR(name, precise)                                                    \
    NPUSIM_DEFINE(name, (detail::Any dst, Source& a, typename Source::DType b), Elementwise, \
        (dst, {&a}, detail::Scalar(b), nullptr, precise))

#define NPUSIM_PLAIN_WITH_SCALAR(name) \
    template <typename Source>         \
    NPUSIM_WITH_SCALAR(name, false)
#define NPUSIM_CHOOSING(Algorithm, FORM, name)          \
    template <Algorithm algorithm = Algorithm::DEFAULT> \
    FORM(name, detail::IS_PRECISE<algorithm>)
#define NPUSIM_ROW_REDUCTION(name) \
    NPUSIM_DEFINE(name, (detail::Any dst, detail::Any src, detail::Any tmp), ReduceRows, (dst, src, tmp))
#define NPUSIM_COLUMN_REDUCTION(name) \
    NPUSIM_DEFINE(name, (detail::Any dst, detail::Any src), ReduceColumns, (dst, src, nullptr, false))

NPUSIM_DEFINE(TLOAD, (detail::Any dst, detail::Global src), Load, (dst, src))
NPUSIM_DEFINE(TSTORE, (detail::Global dst, detail::Any src), Store, (dst, src))

NPUSIM_UNARY(TABS, false)
NPUSIM_UNARY(TMOV, false)
NPUSIM_UNARY(TNEG, false)
NPUSIM_UNARY(TNOT, false)
NPUSIM_UNARY(TRELU, false)
NPUSIM_CHOOSING(ExpAlgorithm, NPUSIM_UNARY, TEXP)
NPUSIM_CHOOSING(LogAlgorithm, NPUSIM_UNARY, TLOG)
NPUSIM_CHOOSING(RecipAlgorithm, NPUSIM_UNARY, TRECIP)
NPUSIM_CHOOSING(RsqrtAlgorithm, NPUSIM_UNARY, TRSQRT)
NPUSIM_CHOOSING(SqrtAlgorithm, NPUSIM_UNARY, TSQRT)

NPUSIM_BINARY(TADD, false)
NPUSIM_BINARY(TAND, false)
NPUSIM_BINARY(TMAX, false)
NPUSIM_BINARY(TMIN, false)
NPUSIM_BINARY(TMUL, false)
NPUSIM_BINARY(TOR, false)
NPUSIM_BINARY(TSUB, false)
NPUSIM_CHOOSING(DivAlgorithm, NPUSIM_BINARY, TDIV)
NPUSIM_CHOOSING(FmodAlgorithm, NPUSIM_BINARY, TFMOD)
NPUSIM_CHOOSING(PowAlgorithm, NPUSIM_BINARY_WITH_TMP, TPOW)
NPUSIM_CHOOSING(RemAlgorithm, NPUSIM_BINARY_WITH_TMP, TREM)

NPUSIM_PLAIN_WITH_SCALAR(TADDS)
NPUSIM_PLAIN_WITH_SCALAR(TMAXS)
NPUSIM_PLAIN_WITH_SCALAR(TMINS)
NPUSIM_PLAIN_WITH_SCALAR(TMULS)
NPUSIM_PLAIN_WITH_SCALAR(TSHLS)
NPUSIM_PLAIN_WITH_SCALAR(TSHRS)
NPUSIM_PLAIN_WITH_SCALAR(TSUBS)

template <FmodSAlgorithm algorithm = FmodSAlgorithm::DEFAULT, typename Source>
NPUSIM_WITH_SCALAR(TFMODS, detail::IS_PRECISE<algorithm>)

template <DivAlgorithm algorithm = DivAlgorithm::DEFAULT, typename Source>
NPUSIM_WITH_SCALAR(TDIVS, detail::IS_PRECISE<algorithm>)

template <DivAlgorithm algorithm = DivAlgorithm::DEFAULT, typename Source>
NPUSIM_DEFINE(TDIVS, (detail::Any dst, typename Source::DType a, Source& b), Elementwise,
    (dst, detail::Scalar(a), {&b}, nullptr, detail::IS_PRECISE<algorithm>))

template <typename Target>
NPUSIM_DEFINE(TEXPANDS, (Target& dst, typename Target::DType value), Elementwise,
    (dst, detail::Scalar(value), {}, nullptr, false))

NPUSIM_DEFINE(TCMP, (detail::Any mask, detail::Any a, detail::Any b, CmpMode mode), Compare,
    (mask, a, {&b}, static_cast<npusim::Comparison>(mode)))

template <typename Source>
NPUSIM_DEFINE(TCMPS, (detail::Any mask, Source& a, typename Source::DType b, CmpMode mode), Compare,
    (mask, a, detail::Scalar(b), static_cast<npusim::Comparison>(mode)))

NPUSIM_DEFINE(TSEL, (detail::Any dst, detail::Any mask, detail::Any a, detail::Any b, detail::Any tmp), Select,
    (dst, mask, a, {&b}, tmp))

template <typename Source>
NPUSIM_DEFINE(TSELS, (detail::Any dst, detail::Any mask, Source& a, detail::Any tmp, typename Source::DType b), Select,
    (dst, mask, a, detail::Scalar(b), tmp))

#define NPUSIM_CONVERSION(parameters, tmp, saturation)                                        \
    NPUSIM_DEFINE(TCVT, (detail::Any dst, detail::Any src, NPUSIM_LIST parameters), Convert, \
        (dst, src, tmp, static_cast<npusim::Rounding>(mode), static_cast<npusim::tiles::Saturation>(saturation)))
NPUSIM_CONVERSION((RoundMode mode), nullptr, npusim::tiles::Saturation::ByTypes)
NPUSIM_CONVERSION((RoundMode mode, SaturationMode saturation), nullptr, saturation)
NPUSIM_CONVERSION((detail::Any tmp, RoundMode mode), &tmp, npusim::tiles::Saturation::ByTypes)
NPUSIM_CONVERSION((detail::Any tmp, RoundMode mode, SaturationMode saturation), &tmp, saturation)

NPUSIM_ROW_REDUCTION(TROWMAX)
NPUSIM_ROW_REDUCTION(TROWMIN)
NPUSIM_ROW_REDUCTION(TROWSUM)
NPUSIM_COLUMN_REDUCTION(TCOLMAX)
NPUSIM_COLUMN_REDUCTION(TCOLMIN)
NPUSIM_COLUMN_REDUCTION(TCOLSUM)
NPUSIM_DEFINE(TCOLSUM, (detail::Any dst, detail::Any src, detail::Any tmp, bool isBinary), ReduceColumns,
    (dst, src, &tmp, isBinary))

NPUSIM_UNARY(TCOLEXPAND, false)
NPUSIM_UNARY(TROWEXPAND, false)
NPUSIM_BINARY(TCOLEXPANDSUB, false)
NPUSIM_BINARY(TROWEXPANDMUL, false)
NPUSIM_BINARY(TROWEXPANDSUB, false)
NPUSIM_BINARY_WITH_TMP(TROWEXPANDMUL, false)
NPUSIM_BINARY_WITH_TMP(TROWEXPANDSUB, false)
NPUSIM_CHOOSING(DivAlgorithm, NPUSIM_BINARY, TROWEXPANDDIV)
NPUSIM_CHOOSING(DivAlgorithm, NPUSIM_BINARY_WITH_TMP, TROWEXPANDDIV)

}  // namespace pto
