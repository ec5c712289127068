// The NPU implementation of every operator of a package: it turns PyTorch's arguments into an Invocation, and hands
// the launch to torch_npu's task queue.

#include "binding.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <deque>
#include <unordered_map>

#include "torch_npu/csrc/core/npu/NPUFormat.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

// The CPU model's stand-in for torch_npu has its own, for CPU tensors.
#ifndef ASCENDGEN_NPU_KERNEL
#define ASCENDGEN_NPU_KERNEL(function) \
    torch::dispatch(c10::DispatchKey::PrivateUse1, torch::CppFunction::makeFromBoxedFunction<function>())
#endif

namespace ascendgen::v1::launch {

namespace {

using Tensors = std::vector<at::Tensor>;

constexpr std::pair<at::ScalarType, DType> kDTypes[] = {
    {at::kFloat, DType::kFloat32},
    {at::kHalf, DType::kFloat16},
    {at::kBFloat16, DType::kBfloat16},
    {at::kDouble, DType::kFloat64},
    {at::kChar, DType::kInt8},
    {at::kShort, DType::kInt16},
    {at::kInt, DType::kInt32},
    {at::kLong, DType::kInt64},
    {at::kByte, DType::kUint8},
    {at::kUInt16, DType::kUint16},
    {at::kUInt32, DType::kUint32},
    {at::kUInt64, DType::kUint64},
    {at::kBool, DType::kBool},
    {at::kComplexHalf, DType::kComplex32},
    {at::kComplexFloat, DType::kComplex64},
    {at::kComplexDouble, DType::kComplex128},
    {at::kFloat8_e5m2, DType::kFloat8E5m2},
    {at::kFloat8_e4m3fn, DType::kFloat8E4m3fn},
    {at::kByte, DType::kInt4}, // two to a byte, along the last axis
};

DType FromTorch(at::ScalarType type)
{
    const auto* found = std::find_if(std::begin(kDTypes), std::end(kDTypes), [=](auto row) { return row.first == type; });
    return found != std::end(kDTypes) ? found->second : DType::kUndefined;
}

at::ScalarType ToTorch(DType dtype)
{
    return std::find_if(std::begin(kDTypes), std::end(kDTypes), [=](auto row) { return row.second == dtype; })->first;
}

// By the name in the schema. It is filled while the library loads, and only read after that.
std::unordered_map<std::string, const TorchOperator*>& Registry()
{
    static std::unordered_map<std::string, const TorchOperator*> registry;
    return registry;
}

Tensors TensorsIn(const c10::IValue& argument)
{
    if (argument.isTensorList()) {
        return argument.toTensorVector();
    }
    return argument.isTensor() && argument.toTensor().defined() ? Tensors{argument.toTensor()} : Tensors{};
}

Tensor Seen(const at::Tensor& tensor)
{
    return {tensor.data_ptr(), FromTorch(tensor.scalar_type()), tensor.sizes().vec(),
            tensor.is_contiguous() ? std::vector<int64_t>() : tensor.strides().vec()};
}

// One call. PyTorch's operators allocate and copy for it, on the stream of its kernel.
class Binder {
public:
    Binder(const TorchOperator& bound, c10::ArrayRef<c10::IValue> arguments)
        : op_(bound.op), invocation_(std::make_shared<Invocation>(bound.op))
    {
        for (size_t index = 0; index < op_.inputs.size(); ++index) {
            given_.push_back(TensorsIn(arguments[index]));
            for (const at::Tensor& tensor : given_.back()) {
                CheckPlace(tensor, op_.inputs.begin()[index].name);
            }
        }
        TORCH_CHECK(device_.has_value(), op_.name, ": the call has no tensor to give it a device");
        guard_.reset_device(*device_);
        ReadInputs();
        arguments = arguments.slice(op_.inputs.size());
        for (const host::Attribute& otherwise : bound.attributes) {
            invocation_->attributes.push_back(arguments.front().isNone() ? otherwise : Read(arguments.front()));
            arguments = arguments.slice(1);
        }
        AddOutputs();
        for (const size_t output : bound.typedOutputs) {
            for (Tensor& tensor : invocation_->outputs[output]) {
                tensor.dtype = arguments.front().isNone() ? tensor.dtype : FromTorch(arguments.front().toScalarType());
            }
            arguments = arguments.slice(1);
        }
    }

    void Plan()
    {
        Require(invocation_->InferOutputs());
        Require(invocation_->Plan());
        for (size_t index = 0; index < op_.outputs.size(); ++index) {
            Tensors& results = results_.emplace_back();
            for (Tensor& output : invocation_->outputs[index]) {
                if (op_.outputs.begin()[index].updates == kNew) {
                    results.push_back(Empty(output.shape, output.dtype));
                    output.data = held_.emplace_back(results.back()).data_ptr();
                }
            }
        }
        if (!targets_.empty()) {
            Require(invocation_->CheckAddresses());
        }
        if (invocation_->WorkspaceBytes() > 0) {
            workspace_ = Empty({static_cast<int64_t>(invocation_->WorkspaceBytes())}, DType::kUint8);
        }
    }

    // The task runs later, on another thread, so it holds copies of all that it needs, the tensors included.
    void Enqueue() const
    {
        const std::shared_ptr<const Invocation> invocation = invocation_;
        const Tensors held = held_;
        const at::Tensor workspace = workspace_;
        const aclrtStream stream = c10_npu::getCurrentNPUStream().stream(false);
        at_npu::native::OpCommand::RunOpApi(op_.name, [=]() -> int {
            (void)held;
            return invocation->Start(workspace.defined() ? workspace.data_ptr() : nullptr, stream).Failed();
        });
    }

    void Finish(torch::jit::Stack& stack)
    {
        for (const auto& [target, written] : targets_) {
            if (target.is_same(written)) {
                target.unsafeGetTensorImpl()->bump_version();
            } else {
                target.copy_(written);
            }
        }
        if (invocation_->SizesBytes() > 0) {
            const at::Tensor sizes = workspace_.narrow(0, invocation_->SizesAt(), invocation_->SizesBytes()).cpu();
            Require(invocation_->TakeSizes(static_cast<const uint64_t*>(sizes.data_ptr())));
        }
        for (size_t index = 0; index < op_.outputs.size(); ++index) {
            const Parameter& output = op_.outputs.begin()[index];
            if ((output.traits & kBounded) != 0) {
                results_[index][0].resize_(invocation_->outputs[index][0].shape);
            }
            if (output.updates == kNew) {
                stack.push_back((output.traits & kList) != 0 ? c10::IValue(results_[index]) : results_[index][0]);
            }
        }
    }

private:
    void Require(const Status& status) const { TORCH_CHECK(!status.Failed(), op_.name, ": ", status.error); }

    void CheckPlace(const at::Tensor& tensor, const char* name)
    {
        device_ = device_.value_or(tensor.device());
        TORCH_CHECK(tensor.device() == *device_, op_.name, ": ", name, " is on ", tensor.device(),
                    ", and another tensor on ", *device_);
        const int64_t format = tensor.is_privateuseone() ? at_npu::native::get_npu_format(tensor) : +ACL_FORMAT_ND;
        const int64_t plain[] = {ACL_FORMAT_ND,    ACL_FORMAT_NCHW, ACL_FORMAT_NHWC, ACL_FORMAT_NCDHW,
                                 ACL_FORMAT_NDHWC, ACL_FORMAT_NC,   ACL_FORMAT_NCL};
        TORCH_CHECK(std::count(std::begin(plain), std::end(plain), format) > 0, op_.name, ": ", name,
                    " has the private layout ", format, "; convert it with torch_npu.npu_format_cast(", name, ", 2)");
    }

    bool IsUpdated(size_t input) const
    {
        const auto updates = [=](const Parameter& output) { return output.updates == static_cast<int>(input); };
        return std::any_of(op_.outputs.begin(), op_.outputs.end(), updates);
    }

    // The targets come first, since an input that shares memory with one has to be read from a copy.
    void ReadInputs()
    {
        for (const bool targetsNow : {true, false}) {
            for (size_t index = 0; index < given_.size(); ++index) {
                for (size_t member = 0; member < given_[index].size() && IsUpdated(index) == targetsNow; ++member) {
                    ReadInput(index, given_[index][member], targetsNow);
                }
            }
        }
    }

    void ReadInput(size_t index, const at::Tensor& tensor, bool isTarget)
    {
        const Parameter& parameter = op_.inputs.begin()[index];
        const bool isPacked = (parameter.traits & kPacked) != 0 && tensor.scalar_type() == at::kByte && tensor.dim() > 0;
        bool needsCopy = !tensor.is_contiguous() && ((parameter.traits & kStrided) == 0 || isPacked);
        for (const auto& [target, written] : targets_) {
            if (!tensor.is_alias_of(target) || !SpansMeet(Seen(tensor), Seen(target))) {
                continue;
            }
            TORCH_CHECK(!isTarget || (tensor.data_ptr() != target.data_ptr() && !(tensor.is_contiguous() &&
                        target.is_contiguous())), op_.name, ": ", parameter.name, " shares memory with another tensor ",
                        "that is updated in place");
            needsCopy = needsCopy || !isTarget || tensor.is_contiguous() || target.is_contiguous();
        }
        const at::Tensor& passed = held_.emplace_back(needsCopy ? tensor.clone(at::MemoryFormat::Contiguous) : tensor);
        if (isTarget) {
            at::assert_no_internal_overlap(tensor);
            targets_.emplace_back(tensor, passed);
        }
        Tensor& seen = invocation_->inputs[index].emplace_back(Seen(passed));
        if (isPacked) {
            seen.dtype = DType::kInt4;
            seen.shape.back() *= 2;
        }
    }

    // PyTorch holds a float as a double, and the planner reads it as CANN would give it.
    host::Attribute Read(const c10::IValue& value)
    {
        if (value.isString()) {
            return {value.toStringRef().c_str(), 0};
        }
        if (value.isBool()) {
            return {&flags_.emplace_back(value.toBool()), 0};
        }
        const c10::ArrayRef<c10::IValue> members = value.isList() ? value.toListRef() : c10::ArrayRef(value);
        std::vector<float>& reals = reals_.emplace_back();
        std::vector<int64_t>& integers = integers_.emplace_back();
        for (const c10::IValue& member : members) {
            if (member.isDouble()) {
                reals.push_back(static_cast<float>(member.toDouble()));
            } else if (member.isInt() || member.isSymInt()) {
                integers.push_back(member.toSymInt().expect_int());
            }
        }
        return reals.empty() ? host::Attribute{integers.data(), integers.size()} :
                               host::Attribute{reals.data(), reals.size()};
    }

    void AddOutputs()
    {
        size_t members = 1;
        for (size_t index = 0; index < given_.size(); ++index) {
            members = (op_.inputs.begin()[index].traits & kList) != 0 ? given_[index].size() : members;
        }
        for (size_t index = 0; index < op_.outputs.size(); ++index) {
            const Parameter& output = op_.outputs.begin()[index];
            invocation_->outputs[index] = output.updates != kNew ?
                invocation_->inputs[output.updates] :
                Invocation::Members((output.traits & kList) != 0 ? members : 1);
        }
    }

    at::Tensor Empty(std::vector<int64_t> shape, DType dtype) const
    {
        if (dtype == DType::kInt4) {
            TORCH_CHECK(!shape.empty() && shape.back() % 2 == 0, op_.name, ": the last extent of int4 must be even");
            shape.back() /= 2;
        }
        return at::empty(shape, at::TensorOptions(*device_).dtype(ToTorch(dtype)));
    }

    const Operator& op_;
    std::shared_ptr<Invocation> invocation_;
    std::optional<at::Device> device_;
    c10::OptionalDeviceGuard guard_;
    std::vector<Tensors> given_;
    std::vector<std::pair<at::Tensor, at::Tensor>> targets_; // as given, and as the kernel updates it
    std::vector<Tensors> results_;
    Tensors held_; // all that the kernel touches
    at::Tensor workspace_;
    std::deque<bool> flags_;
    std::vector<std::vector<float>> reals_;
    std::vector<std::vector<int64_t>> integers_;
};

void RunOnNpu(const c10::OperatorHandle& handle, torch::jit::Stack* stack)
{
    const size_t count = handle.schema().arguments().size();
    const torch::jit::Stack arguments = torch::jit::pop(*stack, count);
    Binder binder(*Registry().at(handle.schema().name()), arguments);
    binder.Plan();
    binder.Enqueue();
    binder.Finish(*stack);
}

// PyTorch's own fallback raises when the gradient of a result is asked for, but would let one pass unchanged through a
// tensor that is updated in place.
void RefuseRecordedUpdate(const c10::OperatorHandle& handle, c10::DispatchKeySet keys, torch::jit::Stack* stack)
{
    for (const c10::IValue& argument : torch::jit::last(stack, handle.schema().arguments().size())) {
        for (const at::Tensor& tensor : TensorsIn(argument)) {
            TORCH_CHECK(!(c10::GradMode::is_enabled() && tensor.requires_grad()) && !tensor._fw_grad(0).defined(),
                        handle.schema().name(), " updates tensors in place and has no derivative, but an argument ",
                        "requires a gradient; call it under torch.no_grad()");
        }
    }
    const at::AutoDispatchBelowAutograd below;
    handle.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
}

} // namespace

bool RegisterWithTorch(const char* package, std::initializer_list<const TorchOperator*> operators)
{
    static torch::Library library(torch::Library::FRAGMENT, package, std::nullopt, __FILE__, __LINE__);
    for (const TorchOperator* each : operators) {
        c10::FunctionSchema schema = torch::schema(each->schema);
        const std::string name = schema.name();
        const bool updates = schema.is_mutable();
        Registry()[std::string(package) + "::" + name] = each;
        library.def(std::move(schema), {at::Tag::pt2_compliant_tag});
        library.impl(name.c_str(), ASCENDGEN_NPU_KERNEL(RunOnNpu));
        library.impl(name.c_str(), torch::dispatch(c10::DispatchKey::Autograd,
            updates ? torch::CppFunction::makeFromBoxedFunction<RefuseRecordedUpdate>() :
                      torch::autograd::autogradNotImplementedFallback()));
    }
    return true;
}

} // namespace ascendgen::v1::launch
