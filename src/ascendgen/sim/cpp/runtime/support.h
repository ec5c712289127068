// The little that the runtime needs in place of the standard library, whose headers would double its build time.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace npusim {

// The type that messages print with %lld, whatever int64_t is on this host.
using Printed = long long;

template <typename T>
constexpr T Smaller(T a, T b)
{
    return b < a ? b : a;
}

template <typename T>
constexpr T Larger(T a, T b)
{
    return a < b ? b : a;
}

constexpr int64_t CeilDiv(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

constexpr int64_t AlignUp(int64_t value, int64_t unit)
{
    return CeilDiv(value, unit) * unit;
}

[[noreturn]] void OutOfMemory();
// realloc and mmap that end the process when memory runs out. Mapped pages are zero and cost nothing until touched.
void* Reallocate(void* memory, size_t bytes);
void Release(void* memory);
uint8_t* MapPages(size_t bytes);
void UnmapPages(void* memory, size_t bytes);

// A growing array of plain data. All zeros is an empty one, and its owner calls Free.
template <typename T>
struct List {
    T* items;
    uint32_t size;
    uint32_t capacity;

    T& operator[](size_t index) const { return items[index]; }
    T* begin() const { return items; }
    T* end() const { return items + size; }
    T& Last() const { return items[size - 1]; }

    T& Append(const T& item)
    {
        if (size == capacity) {
            capacity = capacity * 2 + 1;
            items = static_cast<T*>(Reallocate(items, capacity * sizeof(T)));
        }
        return items[size++] = item;
    }

    void Free()
    {
        Release(items);
        *this = {};
    }
};

}  // namespace npusim
