// How the harness programs talk to sim/wire.py.
//
// A request on standard input is decimal numbers and byte strings, each string an `x` and then hex digits.
// An answer is records, one a line: a mark, then a JSON list that starts with the record's name. Any other line is
// something that the operator printed.
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

namespace ascendgen::wire {

inline uint64_t read_number()
{
    uint64_t number = 0;
    if (scanf("%" SCNu64, &number) != 1) {
        exit(EXIT_FAILURE);
    }
    return number;
}

struct Bytes {
    char* data; // ends in a zero byte, which `size` leaves out
    size_t size;
};

inline Bytes read_bytes()
{
    const size_t size = read_number();
    // The slack keeps a host that reads an attribute as a wider type inside the allocation.
    Bytes bytes{static_cast<char*>(calloc(size + sizeof(uint64_t), 1)), size};
    char digits[3] = {};
    bool complete = scanf(" %c", digits) == 1;
    for (size_t i = 0; i < size; ++i) {
        complete = complete && fread(digits, 1, 2, stdin) == 2;
        bytes.data[i] = static_cast<char>(strtoul(digits, nullptr, 16));
    }
    if (!complete) {
        exit(EXIT_FAILURE);
    }
    return bytes;
}

class Record {
public:
    explicit Record(const char* name) { printf("\n\x1e[\"%s\"", name); }
    Record(const Record&) = delete;
    ~Record()
    {
        puts("]");
        fflush(stdout);
    }

    template <typename Integer>
    Record& operator<<(Integer number)
    {
        if (number > 0) {
            printf(",%" PRIu64, static_cast<uint64_t>(number));
        } else {
            printf(",%" PRId64, static_cast<int64_t>(number));
        }
        return *this;
    }

    Record& operator<<(double number)
    {
        printf(",%.17g", number);
        return *this;
    }

    Record& operator<<(const char* text)
    {
        fputs(",\"", stdout);
        for (; *text != 0; ++text) {
            const unsigned char letter = *text;
            printf(letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c", letter);
        }
        putchar('"');
        return *this;
    }

    Record& operator<<(Bytes bytes)
    {
        fputs(",\"", stdout);
        for (size_t i = 0; i < bytes.size; ++i) {
            const unsigned char byte = bytes.data[i];
            putchar_unlocked("0123456789abcdef"[byte >> 4]);
            putchar_unlocked("0123456789abcdef"[byte & 15]);
        }
        putchar('"');
        return *this;
    }
};

} // namespace ascendgen::wire
