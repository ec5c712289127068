// What the operator's host code tells the harness.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ascendgen::host {

// The place of the call that takes it as a default argument.
struct Place {
    explicit Place(const char* inFile = __builtin_FILE(), int inLine = __builtin_LINE()) : file(inFile), line(inLine) {}
    const char* file;
    int line;
};

void log_error(Place place, const char* format, ...);
void note_place(const char* subject, Place place);
void note_key_arguments(uint64_t key, const uint64_t* arguments, size_t count);

} // namespace ascendgen::host
