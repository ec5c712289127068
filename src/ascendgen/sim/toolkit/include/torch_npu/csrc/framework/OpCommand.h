// torch_npu's task queue, for CPU tensors. torch_npu runs a task on another thread at some later time. Here it runs as
// late as it can: when another operator starts, or when its own has returned. The stack that its caller used is
// overwritten first, so a task that captured by reference fails.
#pragma once

#include <ATen/record_function.h>
#include <torch/library.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "torch_npu/csrc/core/npu/NPUStream.h"

#define ASCENDGEN_NPU_KERNEL(function) \
    torch::dispatch(c10::DispatchKey::CPU, torch::CppFunction::makeFromBoxedFunction<npusim::ThenDrain<function>>())

namespace npusim {

struct TaskQueue {
    std::vector<std::pair<std::string, std::function<int()>>> tasks;
    std::string failure;
};

inline thread_local TaskQueue taskQueue;

[[gnu::noinline]] inline void OverwriteStack()
{
    volatile uint64_t below[16 << 10];
    for (volatile uint64_t& word : below) {
        word = 0xdeaddeaddeaddead;
    }
}

inline void Drain()
{
    for (const auto& [name, task] : std::exchange(taskQueue.tasks, {})) {
        OverwriteStack();
        if (task() != 0 || aclrtSynchronizeStream(c10_npu::getCurrentNPUStream().stream(false)) != ACL_SUCCESS) {
            const char* reason = aclGetRecentErrMsg();
            taskQueue.failure = name + " failed on the CPU model: " + (reason != nullptr ? reason : "it gave no reason");
        }
    }
}

template <void (*kernel)(const c10::OperatorHandle&, torch::jit::Stack*)>
void ThenDrain(const c10::OperatorHandle& op, torch::jit::Stack* stack)
{
    struct DrainBeforeEachOperator {
        ~DrainBeforeEachOperator() { at::removeCallback(handle); }

        at::CallbackHandle handle = at::addThreadLocalCallback(at::RecordFunctionCallback([](const at::RecordFunction&) {
            Drain();
            return std::unique_ptr<at::ObserverContext>();
        }));
    } const guard;
    taskQueue = {};
    void (*volatile notInlined)(const c10::OperatorHandle&, torch::jit::Stack*) = kernel;
    notInlined(op, stack);
    Drain();
    TORCH_CHECK(taskQueue.failure.empty(), taskQueue.failure);
}

}  // namespace npusim

namespace at_npu::native {

struct OpCommand {
    static void RunOpApi(const std::string& name, std::function<int()> task)
    {
        npusim::taskQueue.tasks.emplace_back(name, std::move(task));
    }
};

}  // namespace at_npu::native
