// One call of an operator, from its operands to its place on a stream. The plain functions and PyTorch share this.

#ifndef ASCENDGEN_V1_LAUNCH_INVOCATION_H
#define ASCENDGEN_V1_LAUNCH_INVOCATION_H

#include <initializer_list>

#include "kernel.h"
#include "tensor.h"

namespace ascendgen::v1::launch {

enum Trait : uint32_t {
    kPlain = 0,
    kList = 1,
    kStrided = 2, // it may have strides of its own
    kBounded = 4, // an output whose size comes from the data
    kZeroed = 8,  // an output that the kernel expects to start as zeros
    kPacked = 16, // it may be int4, which PyTorch holds as uint8
};

constexpr int kNew = -1;

struct Parameter {
    const char* name;
    uint32_t traits = kPlain;
    int updates = kNew; // for an output, the input that it is
};

// The kernels for one combination of dtypes.
struct Kernels {
    std::initializer_list<DType> dtypes; // of each input, then each output
    Starter (*find)(uint64_t key);       // null for a key that is not built
};

struct Operator {
    const char* name;
    std::initializer_list<Parameter> inputs;
    std::initializer_list<Parameter> outputs;
    std::initializer_list<Kernels> kernels; // those for the chip of this build
    void (*inferDTypes)(host::Call&);
    Status (*inferShapes)(host::Call&);
    host::Launch (*plan)(const host::Call&, const host::Machine&, void* tiling);
    size_t tilingBytes;
    bool reportsShapes;        // the kernel takes a buffer for the shapes of its outputs
    bool usesSystemWorkspace;  // it expects the toolkit's part before its own
};

// For `Operator::plan`.
template <typename Tiling, host::Launch (*Plan)(const host::Call&, const host::Machine&, Tiling&)>
host::Launch PlanInto(const host::Call& call, const host::Machine& machine, void* tiling)
{
    return Plan(call, machine, *static_cast<Tiling*>(tiling));
}

[[gnu::format(printf, 1, 2)]] Status Refusal(const char* format, ...);

class Invocation {
public:
    using Members = std::vector<Tensor>; // one tensor, none if it is absent, or those of a list

    explicit Invocation(const Operator& op);

    // Gives each output its dtype and shape. A dtype that is already set stands, where the inputs leave a choice.
    Status InferOutputs();

    // Checks the call and chooses its kernel. Only this and `InferOutputs` read the attributes, and neither any address.
    Status Plan();

    // Whether the tensors have memory, and none that is written lies over another.
    Status CheckAddresses() const;

    size_t WorkspaceBytes() const { return workspaceBytes_; }

    // Returns once the work is on the stream.
    Status Start(void* workspace, void* stream) const;

    // Where in the workspace the kernel leaves the sizes that come from the data; no bytes if there are none.
    size_t SizesAt() const { return sizesAt_; }
    size_t SizesBytes() const { return sizesBytes_; }

    // Gives the outputs those sizes, from a copy of these bytes.
    Status TakeSizes(const uint64_t* words);

    const Operator& op;
    std::vector<Members> inputs;
    std::vector<Members> outputs; // a tensor that is updated in place is in both
    std::vector<host::Attribute> attributes;

private:
    struct Argument;

    std::vector<Argument> Arguments() const;
    Status CheckStrides() const;
    Status ChooseKernel();
    void LayOutWorkspace();
    void AllowOnModel(uint8_t* workspace, const std::vector<uint8_t*>& addresses, void* stream) const;

    host::Launch launch_;
    Starter starter_ = nullptr; // null if there is nothing to compute
    std::vector<max_align_t> tiling_;
    size_t sizesAt_ = 0;
    size_t sizesBytes_ = 0;
    size_t listsAt_ = 0;
    size_t workspaceBytes_ = 0;
};

} // namespace ascendgen::v1::launch

#endif // ASCENDGEN_V1_LAUNCH_INVOCATION_H
