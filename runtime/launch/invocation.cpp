// The workspace of a call holds the kernel's own part, the sizes that it reports, and the descriptions of its lists.

#include "invocation.h"

#include <cstdarg>
#include <cstdio>

#include "acl/acl.h"
#ifdef ASCENDGEN_MODEL
#include "npusim/stream.h"
#endif

namespace ascendgen::v1::launch {

namespace {

using Members = Invocation::Members;

constexpr size_t kSystemWorkspaceBytes = 16 << 20;
constexpr size_t kAlignment = 512;
constexpr size_t kWordsPerShape = 1 + host::kMaxRank; // a rank and the extents
constexpr uint64_t kRankMask = 0x7fffffff;            // the bit above says that the words have 64 bits
constexpr host::Family kFamily = ASCENDGEN_ARCH == 3510 ? host::Family::kAscend950 : host::Family::kAscend910B;

size_t Aligned(size_t bytes)
{
    return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

// The tensors of one side of a call, as the planner reads them.
struct Side {
    explicit Side(const std::vector<Members>& given)
    {
        size_t count = 0;
        for (const Members& each : given) {
            count += each.size();
        }
        members.reserve(count);
        for (const Members& each : given) {
            tensors.push_back({members.data() + members.size(), each.size()});
            for (const Tensor& tensor : each) {
                host::Tensor& seen = members.emplace_back();
                seen.dtype = tensor.dtype;
                seen.shape.Assign(tensor.shape.data(), tensor.shape.size());
                seen.strides = tensor.strides.empty() ? nullptr : tensor.strides.data();
            }
        }
    }

    std::vector<host::Tensor> members;
    std::vector<host::Tensors> tensors;
};

// As AscendC::ListTensorDesc reads it: the byte offset of the addresses; for each member its rank and index in one
// word, then its extents; the addresses. All have the highest rank, and the first has the count for its index.
std::vector<uint64_t> Describe(const Members& list)
{
    uint64_t rank = 1;
    for (const Tensor& member : list) {
        rank = host::Maximum<uint64_t>(rank, member.shape.size());
    }
    std::vector<uint64_t> words = {(1 + list.size() * (1 + rank)) * sizeof(uint64_t)};
    for (uint64_t index = 0; index < list.size(); ++index) {
        words.push_back(rank | (index == 0 ? list.size() : index) << 32);
        words.insert(words.end(), list[index].shape.begin(), list[index].shape.end());
        words.insert(words.end(), rank - list[index].shape.size(), 1);
    }
    for (const Tensor& member : list) {
        words.push_back(reinterpret_cast<uintptr_t>(member.data));
    }
    return words;
}

void Store(const std::vector<uint64_t>& words, uint8_t* to, void* stream)
{
    for (size_t done = 0; done < words.size(); done += kWordsPerStore) {
        const size_t count = host::Minimum(words.size() - done, kWordsPerStore);
        uint8_t* part = to + done * sizeof(uint64_t);
#ifdef ASCENDGEN_MODEL
        npusim::Allow(stream, "lists", part, count * sizeof(uint64_t), sizeof(uint64_t), npusim::Use::Write);
#endif
        StoreWords(stream, part, words.data() + done, count);
    }
}

bool HasElements(const std::vector<Members>& tensors)
{
    bool found = false;
    for (const Members& members : tensors) {
        for (const Tensor& tensor : members) {
            found = found || BytesSpanned(tensor) > 0;
        }
    }
    return found;
}

} // namespace

Status Refusal(const char* format, ...)
{
    Status status;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(status.error, sizeof(status.error), format, arguments);
    va_end(arguments);
    return status;
}

// What one pointer of the kernel stands for.
struct Invocation::Argument {
    const Parameter& parameter;
    const Members& members;
    bool isWritten;
    bool isRepeated; // an output that is also an input
};

Invocation::Invocation(const Operator& op) : op(op), inputs(op.inputs.size()), outputs(op.outputs.size()) {}

std::vector<Invocation::Argument> Invocation::Arguments() const
{
    std::vector<Argument> arguments;
    arguments.reserve(inputs.size() + outputs.size());
    for (const Parameter& input : op.inputs) {
        arguments.push_back({input, inputs[arguments.size()], false, false});
    }
    for (const Parameter& output : op.outputs) {
        arguments.push_back({output, outputs[arguments.size() - inputs.size()], true, output.updates != kNew});
        if (output.updates != kNew) {
            arguments[output.updates].isWritten = true;
        }
    }
    return arguments;
}

Status Invocation::InferOutputs()
{
    const Side read(inputs);
    const Side written(outputs);
    host::Call call = {read.tensors.data(), written.tensors.data(), attributes.data()};
    op.inferDTypes(call);
    const Status status = op.inferShapes(call);
    for (size_t index = 0; index < outputs.size() && !status.Failed(); ++index) {
        for (size_t member = 0; member < outputs[index].size() && op.outputs.begin()[index].updates == kNew; ++member) {
            const host::Tensor& inferred = call.Output(index, member);
            Tensor& output = outputs[index][member];
            output.dtype = output.dtype == DType::kUndefined ? inferred.dtype : output.dtype;
            output.shape.assign(inferred.shape.members, inferred.shape.members + inferred.shape.rank);
        }
    }
    return status;
}

Status Invocation::Plan()
{
    host::Machine machine;
    if (!FindMachine(machine)) {
        return Refusal("the toolkit finds no chip");
    }
    if (machine.family != kFamily) {
        return Refusal("this library is built for another chip; build it again, with ASCENDGEN_SOC naming this one");
    }
    if (op.kernels.size() == 0) {
        return Refusal("the spec's `socs` leave out this chip");
    }
    if (const Status status = CheckStrides(); status.Failed()) {
        return status;
    }
    const Side read(inputs);
    const Side written(outputs);
    tiling_.resize(op.tilingBytes / sizeof(max_align_t) + 1);
    launch_ = op.plan({read.tensors.data(), written.tensors.data(), attributes.data()}, machine, tiling_.data());
    if (launch_.Failed() || !(HasElements(outputs) || (op.reportsShapes && HasElements(inputs)))) {
        return launch_;
    }
    LayOutWorkspace();
    return ChooseKernel();
}

Status Invocation::CheckStrides() const
{
    for (const Argument& argument : Arguments()) {
        for (const Tensor& tensor : argument.members) {
            if (!tensor.strides.empty() && (argument.parameter.traits & kStrided) == 0) {
                return Refusal("%s must be dense, since the spec does not call it `strided`", argument.parameter.name);
            }
            bool isSound = tensor.strides.empty() || tensor.strides.size() == tensor.shape.size();
            for (size_t axis = 0; isSound && axis < tensor.strides.size(); ++axis) {
                isSound = tensor.strides[axis] >= (argument.isWritten && tensor.shape[axis] > 1 ? 1 : 0);
            }
            if (!isSound) {
                return Refusal("%s needs a stride for each axis, none negative, and none 0 if it is written",
                               argument.parameter.name);
            }
        }
    }
    return {};
}

// An absent tensor suits any dtype.
Status Invocation::ChooseKernel()
{
    const std::vector<Argument> arguments = Arguments();
    for (const Kernels& kernels : op.kernels) {
        bool suits = true;
        for (size_t index = 0; index < arguments.size(); ++index) {
            for (const Tensor& tensor : arguments[index].members) {
                suits = suits && tensor.dtype == kernels.dtypes.begin()[index];
            }
        }
        if (suits && (starter_ = kernels.find(launch_.key)) != nullptr) {
            return {};
        }
    }
    return Refusal("no kernel is built for these dtypes on this chip");
}

void Invocation::LayOutWorkspace()
{
    sizesAt_ = Aligned((op.usesSystemWorkspace ? kSystemWorkspaceBytes : 0) + launch_.workspaceBytes);
    sizesBytes_ = op.reportsShapes ? outputs.size() * kWordsPerShape * sizeof(uint64_t) : 0;
    workspaceBytes_ = listsAt_ = Aligned(sizesAt_ + sizesBytes_);
    for (const Argument& argument : Arguments()) {
        if ((argument.parameter.traits & kList) != 0 && !argument.isRepeated) {
            workspaceBytes_ += Describe(argument.members).size() * sizeof(uint64_t);
        }
    }
}

Status Invocation::CheckAddresses() const
{
    const std::vector<Argument> arguments = Arguments();
    for (const Argument& argument : arguments) {
        for (const Tensor& tensor : argument.members) {
            if (tensor.data == nullptr && BytesSpanned(tensor) > 0) {
                return Refusal("%s has no memory", argument.parameter.name);
            }
            for (size_t index = 0; index < arguments.size() && argument.isWritten && !argument.isRepeated; ++index) {
                for (const Tensor& other : arguments[index].members) {
                    // Strided tensors may lie among each other's elements, as the parts of a fused projection do.
                    const bool mayInterleave = !tensor.strides.empty() && !other.strides.empty();
                    if (&other != &tensor && !arguments[index].isRepeated && SpansMeet(tensor, other) &&
                        (!mayInterleave || tensor.data == other.data)) {
                        return Refusal("%s is written, and shares memory with %s", argument.parameter.name,
                                       arguments[index].parameter.name);
                    }
                }
            }
        }
    }
    return {};
}

Status Invocation::Start(void* workspace, void* stream) const
{
    if (starter_ == nullptr) {
        return {};
    }
    auto* const base = static_cast<uint8_t*>(workspace);
    std::vector<uint8_t*> addresses;
    std::vector<uint64_t> lists;
    for (const Argument& argument : Arguments()) {
        if (argument.isRepeated) {
            addresses.push_back(addresses[argument.parameter.updates]);
        } else if ((argument.parameter.traits & kList) != 0) {
            addresses.push_back(base + listsAt_ + lists.size() * sizeof(uint64_t));
            const std::vector<uint64_t> words = Describe(argument.members);
            lists.insert(lists.end(), words.begin(), words.end());
        } else {
            addresses.push_back(argument.members.empty() ? nullptr : static_cast<uint8_t*>(argument.members[0].data));
        }
        for (const Tensor& tensor : argument.members) {
            const uint64_t bytes = (argument.parameter.traits & kZeroed) != 0 ? BytesSpanned(tensor) : 0;
            if (bytes > 0 && aclrtMemsetAsync(tensor.data, bytes, 0, bytes, stream) != ACL_SUCCESS) {
                return Refusal("%s cannot be cleared", argument.parameter.name);
            }
        }
    }
    if (op.reportsShapes) {
        addresses.push_back(base + sizesAt_);
    }
    addresses.push_back(sizesAt_ > 0 ? base : nullptr);
    Store(lists, base + listsAt_, stream);
    AllowOnModel(base, addresses, stream);
    const auto blocks = static_cast<uint32_t>(launch_.blocks);
    starter_({blocks, static_cast<uint32_t>(launch_.simtUbBytes), stream, addresses.data(), tiling_.data()});
    return {};
}

Status Invocation::TakeSizes(const uint64_t* words)
{
    for (size_t index = 0; index < outputs.size(); ++index) {
        const Parameter& parameter = op.outputs.begin()[index];
        if ((parameter.traits & kBounded) == 0) {
            continue;
        }
        std::vector<int64_t>& shape = outputs[index][0].shape;
        bool fits = (words[0] & kRankMask) == shape.size();
        for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
            fits = words[1 + axis] <= static_cast<uint64_t>(shape[axis]);
            shape[axis] = static_cast<int64_t>(words[1 + axis]);
        }
        if (!fits) {
            return Refusal("the kernel reports a shape for %s that is not within its bound", parameter.name);
        }
        words += kWordsPerShape;
    }
    return {};
}

#ifdef ASCENDGEN_MODEL
// The CPU model stops a kernel that touches anything else.
void Invocation::AllowOnModel(uint8_t* workspace, const std::vector<uint8_t*>& addresses, void* stream) const
{
    using npusim::Use;
    const std::vector<Argument> arguments = Arguments();
    for (size_t index = 0; index < arguments.size(); ++index) {
        const auto& [parameter, members, isWritten, isRepeated] = arguments[index];
        const bool isWhole = index >= inputs.size() && (parameter.traits & (kBounded | kZeroed | kStrided)) == 0;
        for (size_t member = 0; member < members.size() && !isRepeated; ++member) {
            const Tensor& tensor = members[member];
            npusim::Allow(stream, parameter.name, tensor.data, BytesSpanned(tensor), host::BytesOf(tensor.dtype),
                          isWhole ? Use::Write : isWritten ? Use::Update : Use::Read);
        }
        if ((parameter.traits & kList) != 0 && !isRepeated) {
            const size_t bytes = Describe(members).size() * sizeof(uint64_t);
            npusim::Allow(stream, parameter.name, addresses[index], bytes, sizeof(uint64_t), Use::List);
        }
    }
    if (op.reportsShapes) {
        npusim::Allow(stream, "the shapes", workspace + sizesAt_, sizesBytes_, sizeof(uint64_t), Use::Update);
    }
    npusim::Allow(stream, "workspace", addresses.back(), launch_.workspaceBytes, 1, Use::Workspace);
}
#else
void Invocation::AllowOnModel(uint8_t*, const std::vector<uint8_t*>&, void*) const {}
#endif

} // namespace ascendgen::v1::launch
