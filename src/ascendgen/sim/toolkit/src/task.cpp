// Runs a launch in a child process. The model takes over signals and much of the address space, and a faulty kernel
// may do anything, none of which the caller's process should have to survive.
#include "task.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch.h"

namespace npusim {

namespace {

constexpr uint64_t SYSTEM_WORKSPACE_BYTES = 16 << 20;
constexpr uint32_t MAX_BLOCKS = 65535;

// Shared with the child. The changes to each writable tensor follow it.
struct Verdict {
    bool passed;
    char finding[2048];
};

const Task* running;
std::vector<uint8_t*> copies;  // of running->memory, in the model's global memory

bool IsWritten(const Allowed& memory)
{
    return memory.use == Use::Write || memory.use == Use::Update;
}

uint8_t* AddCopy(const Allowed& memory)
{
    if (memory.use == Use::Workspace) {
        return AddWorkspace(SYSTEM_WORKSPACE_BYTES + memory.bytes);
    }
    const Role role = memory.use == Use::Read   ? Role::Input
                      : memory.use == Use::List ? Role::Tiling
                      : memory.use == Use::Write ? Role::Output
                                                 : Role::InPlace;
    uint8_t* copy = AddGlobal(memory.name.c_str(), role, memory.bytes, memory.itemBytes);
    if (role != Role::Output && memory.bytes > 0) {
        memcpy(copy, memory.address, memory.bytes);
    }
    return copy;
}

// The first word of a list's description is the byte offset of its addresses, which fill the rest.
void PointAtCopies(uint8_t* description, uint64_t bytes)
{
    auto** words = reinterpret_cast<uint8_t**>(description);
    for (uint64_t at = reinterpret_cast<uintptr_t>(words[0]); at < bytes; at += sizeof(*words)) {
        words[at / sizeof(*words)] = OnChip(words[at / sizeof(*words)]);
    }
}

LaunchConfig Configure(const Task& task)
{
    LaunchConfig config;
    config.arch = NPUSIM_ARCH;
    config.physicalCores = NPUSIM_CORES;
    config.blocks = task.grid.blocks;
    config.kernelType = task.qualifiers.kernelType;
    config.batchSchedule = task.qualifiers.batchSchedule;
    config.declaredUbBytes = task.grid.ubBytes;
    config.autoSync = task.qualifiers.autoSync;
    return config;
}

// Results go back as differences, since strided tensors may lie among each other's elements.
void RunInChild(Task& task, Verdict& verdict, uint8_t* changes)
{
    running = &task;
    BeginLaunch(Configure(task));
    for (const Allowed& memory : task.memory) {
        copies.push_back(AddCopy(memory));
    }
    for (size_t i = 0; i < copies.size(); ++i) {
        if (task.memory[i].use == Use::List) {
            PointAtCopies(copies[i], task.memory[i].bytes);
        }
    }
    const Result& result = RunLaunch(task.run, task.closure.data());
    if (result.outcome != Outcome::Passed) {
        const Finding& found = result.finding;
        const std::string place = found.line != 0 ? found.file + (":" + std::to_string(found.line)) + ": " : "";
        snprintf(verdict.finding, sizeof(verdict.finding), "%s[%s] %s", place.c_str(), found.rule, found.message);
        return;
    }
    for (size_t i = 0; i < copies.size(); ++i) {
        const uint8_t* before = task.memory[i].address;
        const uint8_t* after = copies[i];
        for (uint64_t at = 0, bytes = IsWritten(task.memory[i]) ? task.memory[i].bytes : 0; at < bytes; ++at) {
            *changes++ = before[at] ^ after[at];
        }
    }
    verdict.passed = true;
}

void Apply(const Task& task, const uint8_t* changes)
{
    for (const Allowed& memory : task.memory) {
        uint8_t* target = memory.address;
        for (uint64_t at = 0, bytes = IsWritten(memory) ? memory.bytes : 0; at < bytes; ++at) {
            target[at] ^= *changes++;
        }
    }
}

}  // namespace

// Where several start at one address, as an empty tensor and its neighbour may, the longest stands for all.
uint8_t* OnChip(uint8_t* address)
{
    const Allowed* longest = nullptr;
    for (const Allowed& memory : running->memory) {
        if (memory.address == address && (longest == nullptr || memory.bytes > longest->bytes)) {
            longest = &memory;
        }
    }
    return longest == nullptr || address == nullptr ? nullptr : copies[longest - running->memory.data()];
}

std::string Run(Task& task)
{
    if (task.grid.blocks == 0 || task.grid.blocks > MAX_BLOCKS) {
        return "a launch takes 1 to 65535 blocks, and this one has " + std::to_string(task.grid.blocks);
    }
    size_t bytes = sizeof(Verdict);
    for (const Allowed& memory : task.memory) {
        bytes += IsWritten(memory) ? memory.bytes : 0;
    }
    void* shared = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return "the CPU model ran out of memory";
    }
    Verdict& verdict = *static_cast<Verdict*>(shared);
    uint8_t* changes = static_cast<uint8_t*>(shared) + sizeof(Verdict);
    const pid_t child = fork();
    if (child == 0) {
        RunInChild(task, verdict, changes);
        _exit(EXIT_SUCCESS);
    }
    while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
    std::string finding = verdict.finding;
    if (verdict.passed) {
        Apply(task, changes);
    } else if (finding.empty()) {
        finding = "the CPU model ran out of memory, was given an address that is not mapped, or was killed";
    }
    munmap(shared, bytes);
    return finding;
}

}  // namespace npusim
