#pragma once

#include "types.h"

namespace npusim {

constexpr Memory MemoryOf(AscendC::Hardware hardware)
{
    return hardware == AscendC::Hardware::GM ? Memory::UB : static_cast<Memory>(static_cast<int>(hardware) - 1);
}

}  // namespace npusim

namespace AscendC {

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() = default;
    LocalTensor(const npusim::Local& bytes, uint32_t size) : view(bytes), size_(size)
    {
        view.itemBytes = sizeof(T);
        view.type = npusim::TYPE_OF<T>;
    }
    explicit LocalTensor(const npusim::Local& bytes) : LocalTensor(bytes, (bytes.end - bytes.address) * 8 / BITS) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t size, npusim::Site at = {})
        : LocalTensor(GetPhyType(position), address, size, at)
    {}
    LocalTensor(Hardware hardware, uint32_t address, uint32_t size, npusim::Site at)
        : LocalTensor(npusim::PlaceBuffer({"LocalTensor", at}, "static", address, size * int64_t{BITS} / 8,
              npusim::MemoryOf(hardware)), size)
    {}

    template <typename Expression, typename = decltype(&Expression::StoreIn)>
    void operator=(const Expression& expression) const
    {
        expression.StoreIn(view, size_);
    }

    LocalTensor operator[](uint32_t offset) const
    {
        LocalTensor rest = *this;
        rest.view.address += BITS < 8 ? offset / 2 : offset * static_cast<uint32_t>(sizeof(T));
        rest.size_ -= offset;
        return rest;
    }

    template <typename U>
    LocalTensor<U> ReinterpretCast() const
    {
        return LocalTensor<U>(view, uint64_t{size_} * BITS / npusim::BITS_OF<U>);
    }

    T GetValue(uint32_t index, npusim::Site at = {}) const
    {
        T value;
        npusim::ReadLocal({"GetValue", at}, view, index, &value);
        return value;
    }

    template <typename U>
    void SetValue(uint32_t index, U value, npusim::Site at = {}) const
    {
        const T converted = static_cast<T>(value);
        npusim::WriteLocal({"SetValue", at}, view, index, &converted);
    }

    T& operator()(uint32_t index, npusim::Site at = {}) const
    {
        return *static_cast<T*>(npusim::LocalElement({"operator()", at}, view, index));
    }

    uint64_t GetPhyAddr(uint32_t offset = 0, npusim::Site at = {}) const
    {
        return reinterpret_cast<uintptr_t>(npusim::ExposeLocal({"GetPhyAddr", at}, (*this)[offset].view));
    }

    uint32_t GetSize() const { return size_; }
    uint32_t GetLength() const { return size_ * BITS / 8; }
    void SetSize(uint32_t size) { size_ = size; }
    void SetBufferLen(uint32_t bytes) { size_ = bytes * 8 / BITS; }

    npusim::Local view = {0, 0, 0, 0, sizeof(T), npusim::TYPE_OF<T>};

private:
    static constexpr uint32_t BITS = npusim::BITS_OF<T>;

    uint32_t size_ = 0;
};

enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT };
enum class CacheRwMode { READ = 1, WRITE, RW };

// Accesses are checked against the real tensor, since the chip makes no use of the size given here.
template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    void SetGlobalBuffer(T* buffer, uint64_t size = 0)
    {
        address_ = buffer;
        size_ = size;
        bypassesCache = false;  // on the chip, the hint is part of the address
    }

    GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor rest = *this;
        rest.address_ += npusim::BITS_OF<T> < 8 ? offset / 2 : offset;
        rest.size_ -= offset;
        return rest;
    }

    template <typename U>
    GlobalTensor<U> ReinterpretCast() const
    {
        GlobalTensor<U> other;
        other.SetGlobalBuffer(reinterpret_cast<U*>(address_), size_ * npusim::BITS_OF<T> / npusim::BITS_OF<U>);
        other.bypassesCache = bypassesCache;
        return other;
    }

    T GetValue(uint64_t offset, npusim::Site at = {}) const
    {
        std::remove_const_t<T> value;
        npusim::ReadGlobal({"GetValue", at}, address_ + offset, sizeof(T), &value);
        return value;
    }

    void SetValue(uint64_t offset, T value, npusim::Site at = {}) const
    {
        npusim::WriteGlobal({"SetValue", at}, address_ + offset, sizeof(T), &value);
    }

    T& operator()(uint64_t offset, npusim::Site at = {}) const
    {
        npusim::NoteCall({"operator()", at});
        return address_[offset];
    }

    const T* GetPhyAddr() const { return address_; }
    T* GetPhyAddr(uint64_t offset) const { return address_ + offset; }
    uint64_t GetSize() const { return size_; }

    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode)
    {
        bypassesCache = mode == CacheMode::CACHE_MODE_DISABLE;
    }

    T* AddressForCopy() const
    {
        npusim::HintCache(bypassesCache);
        return address_;
    }

    bool bypassesCache = false;

private:
    T* address_ = nullptr;
    uint64_t size_ = 0;
};

template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
public:
    template <typename T>
    LocalTensor<T> Alloc(uint32_t size, npusim::Site at = {})
    {
        const LocalTensor<T> tensor(hardware, next_, size, at);
        next_ += tensor.view.end - tensor.view.address;
        return tensor;
    }

    template <TPosition, typename T>
    LocalTensor<T> Alloc(uint32_t size, npusim::Site at = {})
    {
        return Alloc<T>(size, at);
    }

    template <typename T, uint32_t size>
    LocalTensor<T> Alloc(npusim::Site at = {})
    {
        return Alloc<T>(size, at);
    }

    template <TPosition, typename T, uint32_t size>
    LocalTensor<T> Alloc(npusim::Site at = {})
    {
        return Alloc<T>(size, at);
    }

    uint32_t GetCurAddr() const { return next_; }

private:
    uint32_t next_ = 0;
};

}  // namespace AscendC
