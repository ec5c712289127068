// The bounds-checked memory and string functions.
#pragma once

#include <cstdarg>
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

inline errno_t strcpy_s(char* destination, size_t capacity, const char* source)
{
    return memcpy_s(destination, capacity, source, __builtin_strlen(source) + 1);
}

inline errno_t strcat_s(char* destination, size_t capacity, const char* source)
{
    const size_t used = __builtin_strlen(destination);
    return used < capacity ? strcpy_s(destination + used, capacity - used, source) : 1;
}

// Gives -1 for a text that had to be cut.
inline int vsnprintf_s(char* destination, size_t capacity, size_t count, const char* format, va_list arguments)
{
    const size_t room = count < capacity ? count + 1 : capacity;
    const int length = __builtin_vsnprintf(destination, room, format, arguments);
    return static_cast<size_t>(length) < room ? length : -1;
}
