// A growing array for the host model. <vector> would triple the time that each host file takes to compile.
#pragma once

#include <cstddef>

namespace ascendgen::host {

// Items never move, so references stay good. They are never freed: the process is short-lived.
template <typename T>
class List {
public:
    T& add(const T& item = T())
    {
        if (size_ == capacity_) {
            capacity_ = 2 * capacity_ + 4;
            T** larger = new T*[capacity_];
            for (size_t i = 0; i < size_; ++i) {
                larger[i] = items_[i];
            }
            delete[] items_;
            items_ = larger;
        }
        return *(items_[size_++] = new T(item));
    }
    size_t size() const { return size_; }
    T& operator[](size_t index) const { return *items_[index]; }
    T* find(size_t index) const { return index < size_ ? items_[index] : nullptr; }

private:
    T** items_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

} // namespace ascendgen::host
