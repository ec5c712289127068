// The host runtime by itself, with no generated code and no CANN. Expected values are Python's and NumPy's.
#include <cstring>
#include <initializer_list>

#include "host/host_math.h"

using namespace ascendgen::v1::host;

static int failures = 0;

static void Report(bool holds, int line)
{
    if (!holds) {
        printf("line %d\n", line);
        ++failures;
    }
}

// Each has a `host` of its own.
#define HOLDS(...)                                          \
    do {                                                    \
        HostMath host;                                      \
        Report((__VA_ARGS__) && !host.Failed(), __LINE__);  \
    } while (false)
#define REFUSES(message, ...)                                              \
    do {                                                                   \
        HostMath host;                                                     \
        (void)(__VA_ARGS__);                                               \
        Report(strstr(host.Result().error, message) != nullptr, __LINE__); \
    } while (false)

static Dims Of(std::initializer_list<int64_t> extents)
{
    Dims shape;
    shape.Assign(extents.begin(), extents.size());
    return shape;
}

static Tensor Shaped(const Dims& shape, const int64_t* strides = nullptr)
{
    return {DType::kFloat32, shape, strides};
}

static void CheckArithmetic()
{
    HOLDS(host.FloorDivide(-7, 2) == -4 && host.FloorDivide(7, -2) == -4 && host.FloorDivide(-8, -2) == 4);
    HOLDS(host.Remainder(-7, 2) == 1 && host.Remainder(7, -2) == -1 && host.Remainder(INT64_MIN, -1) == 0);
    HOLDS(host.CeilDiv(7, 2) == 4 && host.CeilDiv(-7, 2) == -3 && host.AlignUp(33, 32) == 64);
    HOLDS(host.Power(-3, 3) == -27 && host.Power(-1, 1001) == -1 && host.Power(0, 0) == 1);
    HOLDS(host.LeftShift(-1, 63) == INT64_MIN && host.RightShift(-5, 200) == -1);
    HOLDS(host.RealRemainder(-7.5, 2) == 0.5 && host.RealFloorDivide(1, 0.1) == 9);
    REFUSES("64 bits", host.FloorDivide(INT64_MIN, -1));
    REFUSES("64 bits", host.Power(2, 63));
    REFUSES("64 bits", host.Int(kNan));
    REFUSES("division by zero", host.Remainder(1, 0));
    REFUSES("300 does not fit in int8", host.Fit(300, -128, 127, "int8"), host.Divide(1, 0));
}

static void CheckDTypes()
{
    HOLDS(ToFloat16(2049) == 2048 && ToFloat16(2051) == 2052 && ToFloat16(65519) == 65504);
    HOLDS(ToFloat16(-65520) == -kInfinity && ToFloat16(3e-8) == 0x1p-24 && ToBfloat16(257) == 256);
    HOLDS(Saturate<double>(kNan, -128, 127) == 0 && Saturate<double>(-1e30, -128, 127) == -128);
    HOLDS(BytesOf(DType::kBfloat16) == 2 && BitsOf(DType::kInt4) == 4 && BytesOf(DType::kBool) == 1);
}

static void CheckShapes()
{
    HOLDS(host.Broadcast(Of({5, 1, 0}), Of({3, 1})) == Of({5, 3, 0}));
    HOLDS(host.Broadcast(Of({kUnknown, kUnknown}), Of({3, 1})) == Of({3, kUnknown}));
    HOLDS(host.Reduced(Of({2, 3, 4}), Of({-1, 0}), false) == Of({3}) && host.Reduced(Of({2}), kNone, true) == Of({1}));
    HOLDS(host.Reshaped(Of({2, 3, 4}), Of({-1, 8})) == Of({3, 8}));
    HOLDS(host.Slice(Of({1, 2, 3, 4, 5}), kOpen, 0, -2) == Of({5, 3}) && host.SliceLength(10, -3, 100, 2) == 2);
    HOLDS(host.Size(Of({kMaxSize, 0})) == 0 && host.Size(Of({2, kUnknown})) == kUnknown && host.Size(Dims()) == 1);
    REFUSES("extents 2 and 3 do not broadcast", host.Broadcast(Of({2}), Of({3})));
    REFUSES("repeated", host.Axes(Of({1, -1}), 2));
    REFUSES("too large", host.Size(Of({int64_t{1} << 40, int64_t{1} << 40})));
    REFUSES("equal parts", host.Reshaped(Of({7}), Of({-1, 2})));
    REFUSES("more than 32 members", host.Repeat(Of({1, 2}), INT64_MAX));
}

static void CheckCalls()
{
    const int64_t transposed[] = {1, 2};
    HOLDS(host.Strides(Shaped(Of({2, 3, 4}))) == Of({12, 4, 1}));
    HOLDS(host.Strides(Shaped(Of({2, 3}), transposed)) == Of({1, 2}));

    Dims batch = kNone;
    int64_t width = kUnknown;
    HOLDS(host.Match(Of({2, 3, 4}), "x", "[..., D]", batch, width), batch == Of({2, 3}) && width == 4);
    REFUSES("w has shape [5], which does not match [D]", host.Match(Of({5}), "w", "[D]", width));

    Tensor tensor = Shaped(Of({1, 1, 1, 1, 1, 1, 1, 1, 1}));
    const Tensors slots[] = {{&tensor, 1}, {}};
    const Call call = {slots, slots, nullptr};
    REFUSES("x has more than 8 axes", host.Shape(call.Input(0), "x"));
    REFUSES("bias is missing", host.Shape(call.Input(1), "bias"));
    HOLDS(host.OptionalShape(call.Input(1), "bias").none && call.Input(0, 1).shape.none);
    REFUSES("an attribute is missing", host.Attr<float>(Attribute()));
    REFUSES("an output is missing", host.Store(call.outputs[1], Dims()));

    const Tensor unranked = Shaped(kUnknownRank);
    REFUSES("not known", host.Shape(unranked, "x"));
    HOLDS(host.AllowUnknown(), host.Shape(unranked, "x"), host.Store(call.outputs[0], Of({2})), tensor.shape.rank < 0);
}

int main()
{
    CheckArithmetic();
    CheckDTypes();
    CheckShapes();
    CheckCalls();
    return failures;
}
