// Dynamic (list) tensors. AddTensorList in runtime/global.cpp describes the layout.
#pragma once

#include "kernel_operator.h"

namespace AscendC {

template <typename T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() { return rank_; }
    uint64_t GetIndex() { return index_; }
    uint64_t GetShape(uint32_t axis) { return shape_[axis]; }
    T* GetDataPtr() { return data_; }

    GlobalTensor<T> GetDataObj()
    {
        uint64_t size = 1;
        for (uint32_t axis = 0; axis < rank_; ++axis) {
            size *= shape_[axis];
        }
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, size);
        return tensor;
    }

private:
    friend class ListTensorDesc;

    uint32_t rank_ = 0;
    uint32_t index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* data, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX) { Init(data); }

    void Init(void* data, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX) { words_ = static_cast<uint64_t*>(data); }
    uint32_t GetSize() { return static_cast<uint32_t>(words_[1] >> 32); }

    template <typename T>
    T* GetDataPtr(uint32_t index, npusim::Site at = {})
    {
        npusim::CheckField({"GetDataPtr", at}, "the index", index, 0, int64_t{GetSize()} - 1);
        return reinterpret_cast<T*>(words_[words_[0] / sizeof(uint64_t) + index]);
    }

    template <typename T>
    void GetDesc(TensorDesc<T>& description, uint32_t index, npusim::Site at = {})
    {
        description.data_ = GetDataPtr<T>(index, at);
        description.index_ = index;
        description.rank_ = static_cast<uint32_t>(words_[1]);
        for (uint32_t axis = 0; axis < description.rank_; ++axis) {
            description.shape_[axis] = words_[2 + index * (1 + description.rank_) + axis];
        }
    }

private:
    uint64_t* words_ = nullptr;
};

}  // namespace AscendC
