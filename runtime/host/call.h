// What an operator's host code is told about a call, and what it answers. Nothing here belongs to CANN, so the same
// code serves an operator package, a direct launch and PyTorch:
//
//     void InferDTypes(Call& call);                                          in <name>_shapes.h
//     Status InferShapes(Call& call);                                        in <name>_shapes.h
//     Launch Plan(const Call& call, const Machine& machine, Tiling& tiling); in <name>_plan.h

#ifndef ASCENDGEN_V1_HOST_CALL_H
#define ASCENDGEN_V1_HOST_CALL_H

#include "dims.h"
#include "dtype.h"

namespace ascendgen::v1::host {

struct Tensor {
    DType dtype = DType::kUndefined;
    Dims shape;
    const int64_t* strides = nullptr; // in elements, one for each axis; null if the tensor is dense
};

inline constexpr Tensor kAbsent = {DType::kUndefined, kNone, nullptr};

// What one input or output of the spec stands for: a tensor, none if it is absent, or the members of a list.
struct Tensors {
    const Tensor& operator[](size_t member) const { return member < count ? members[member] : kAbsent; }

    void SetDType(DType dtype) const
    {
        for (size_t member = 0; member < count; ++member) {
            members[member].dtype = dtype;
        }
    }

    Tensor* members = nullptr;
    size_t count = 0;
};

// Points at an int64_t, a float, a bool, a string that ends in zero, or `count` members of a list.
struct Attribute {
    const void* value = nullptr;
    size_t count = 0;
};

// Each array is as long as the spec's list, and in its order. A tensor that is updated in place is there twice.
struct Call {
    const Tensor& Input(size_t index, size_t member = 0) const { return inputs[index][member]; }
    const Tensor& Output(size_t index, size_t member = 0) const { return outputs[index][member]; }
    bool HasInput(size_t index) const { return inputs[index].count > 0; }
    bool HasOutput(size_t index) const { return outputs[index].count > 0; }

    const Tensors* inputs = nullptr;
    const Tensors* outputs = nullptr;
    const Attribute* attributes = nullptr;
};

enum class Family { kAscend910B, kAscend950 }; // the 910_93 is of the 910B's family

struct Machine {
    int64_t cores = 1;   // vector cores
    int64_t ubBytes = 0; // as the platform reports them
    Family family = Family::kAscend910B;
};

struct Status {
    bool Failed() const { return error[0] != '\0'; }

    char error[512] = {}; // why the call is refused
};

// The members mean nothing if the call is refused.
struct Launch : Status {
    Launch() = default;
    Launch(const Status& refusal) : Status(refusal) {}

    uint64_t key = 0;
    int64_t blocks = 1;
    int64_t workspaceBytes = 0; // the operator's own
    int64_t simtUbBytes = 0;    // what the kernel keeps of UB, if it runs threads; the rest becomes their data cache
    bool coresWait = false;     // for each other, so they have to start together
};

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_CALL_H
