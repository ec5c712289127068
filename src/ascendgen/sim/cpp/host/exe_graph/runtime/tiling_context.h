#pragma once

#include "ascendgen/report.h"
#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class TilingData {
public:
    // The buffer starts out dirty, as CANN's may.
    TilingData() { __builtin_memset(data_, 0xA5, sizeof(data_)); }

    size_t GetCapacity() const { return sizeof(data_); }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    void* GetData() { return data_; }
    const void* GetData() const { return data_; }

    template <typename T>
    ge::graphStatus Append(const T* items, size_t count)
    {
        if (size_ + count * sizeof(T) > GetCapacity()) {
            return ge::GRAPH_FAILED;
        }
        __builtin_memcpy(data_ + size_, items, count * sizeof(T));
        size_ += count * sizeof(T);
        return ge::GRAPH_SUCCESS;
    }
    template <typename T>
    ge::graphStatus Append(const T& item)
    {
        return Append(&item, 1);
    }

private:
    alignas(16) uint8_t data_[64 * 1024];
    size_t size_ = 0;
};

class TilingContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    using Place = ascendgen::host::Place;

    const StorageShape* GetInputShape(size_t index) const { return shapeOf(GetInputTensor(index)); }
    const StorageShape* GetRequiredInputShape(size_t irIndex) const { return shapeOf(GetRequiredInputTensor(irIndex)); }
    const StorageShape* GetOptionalInputShape(size_t irIndex) const { return shapeOf(GetOptionalInputTensor(irIndex)); }
    const StorageShape* GetDynamicInputShape(size_t irIndex, size_t index) const
    {
        return shapeOf(GetDynamicInputTensor(irIndex, index));
    }
    const StorageShape* GetOutputShape(size_t index) const { return shapeOf(node_.outputs.present.find(index)); }

    bool InputIsView(size_t index) const { return GetInputStride(index) != nullptr; }
    const Stride* GetInputStride(size_t index) const { return stridesOf(GetInputTensor(index)); }
    const Stride* GetDynamicInputStride(size_t irIndex, size_t index) const
    {
        return stridesOf(GetDynamicInputTensor(irIndex, index));
    }

    fe::PlatFormInfos* GetPlatformInfo() const { return node_.platform; }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }
    const void* GetCompileInfo() const { return node_.compileInfo; }
    template <typename T>
    const T* GetCompileInfo() const
    {
        return static_cast<const T*>(node_.compileInfo);
    }

    ge::graphStatus SetTilingKey(uint64_t key, Place place = Place())
    {
        ascendgen::host::note_place("key", place);
        return set(key_, key);
    }
    ge::graphStatus SetBlockDim(uint32_t blocks, Place place = Place())
    {
        ascendgen::host::note_place("blocks", place);
        return set(blocks_, blocks);
    }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks, Place place = Place()) { return SetBlockDim(blocks, place); }
    ge::graphStatus SetScheduleMode(uint32_t mode) { return set(scheduleMode_, mode); }
    ge::graphStatus SetNeedAtomic(bool needed) { return set(needAtomic_, needed); }
    ge::graphStatus SetLocalMemorySize(uint32_t bytes) { return set(localMemory_, bytes); }
    ge::graphStatus SetDynUBufSize(uint32_t bytes) { return SetLocalMemorySize(bytes); }
    uint64_t GetTilingKey() const { return key_; }
    uint32_t GetBlockDim() const { return blocks_; }
    uint32_t GetSimdNumBlocks() const { return blocks_; }
    uint32_t GetScheduleMode() const { return scheduleMode_; }
    bool NeedAtomic() const { return needAtomic_; }
    uint32_t GetLocalMemorySize() const { return localMemory_; }
    uint32_t GetDynUBufSize() const { return localMemory_; }

    template <typename T>
    T* GetTilingData()
    {
        if (sizeof(T) > data_.GetCapacity()) {
            return nullptr;
        }
        structSignature = __PRETTY_FUNCTION__;
        data_.SetDataSize(sizeof(T));
        return static_cast<T*>(data_.GetData());
    }
    TilingData* GetRawTilingData() { return &data_; }

    size_t* GetWorkspaceSizes(size_t count, Place place = Place())
    {
        if (count > kMaxWorkspaces) {
            return nullptr;
        }
        ascendgen::host::note_place("workspace", place);
        workspaceCount_ = count;
        return workspaces_;
    }
    size_t GetWorkspaceNum() const { return workspaceCount_; }

    // For the harness.
    size_t workspaceBytes() const { return workspaces_[0]; }
    const char* structSignature = "";

private:
    static constexpr size_t kMaxWorkspaces = 16;

    static const StorageShape* shapeOf(const Tensor* tensor) { return tensor == nullptr ? nullptr : &tensor->GetShape(); }

    static const Stride* stridesOf(const Tensor* tensor)
    {
        return tensor != nullptr && tensor->isView ? &tensor->strides : nullptr;
    }

    template <typename T>
    static ge::graphStatus set(T& member, T value)
    {
        member = value;
        return ge::GRAPH_SUCCESS;
    }

    uint64_t key_ = 0;
    uint32_t blocks_ = 0;
    uint32_t scheduleMode_ = 0;
    uint32_t localMemory_ = 0;
    bool needAtomic_ = false;
    size_t workspaces_[kMaxWorkspaces] = {};
    size_t workspaceCount_ = 0;
    TilingData data_;
};

} // namespace gert
