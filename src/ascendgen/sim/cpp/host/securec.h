// The bounds-checked memory functions.
#pragma once

#include <cstddef>

using errno_t = int;
#define EOK 0

inline errno_t memset_s(void* destination, size_t capacity, int value, size_t count)
{
    if (destination == nullptr || count > capacity) {
        return 1;
    }
    __builtin_memset(destination, value, count);
    return EOK;
}

inline errno_t memcpy_s(void* destination, size_t capacity, const void* source, size_t count)
{
    if (destination == nullptr || source == nullptr || count > capacity) {
        return 1;
    }
    __builtin_memcpy(destination, source, count);
    return EOK;
}
