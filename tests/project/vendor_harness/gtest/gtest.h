// As much of googletest as generated tests use. A failure ends the program.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

inline std::vector<void (*)()> tests;

struct Expectation {
    Expectation(bool holds, const char* file, int line)
    {
        if (!holds) {
            printf("%s:%d\n", file, line);
            exit(1);
        }
    }

    template <typename T>
    const Expectation& operator<<(const T&) const
    {
        return *this;
    }
};

#define TEST(suite, name)                                                  \
    void suite##name();                                                    \
    const bool suite##name##Listed = (tests.push_back(suite##name), true); \
    void suite##name()
#define ASSERT_TRUE(holds) Expectation((holds), __FILE__, __LINE__)
#define EXPECT_FALSE(holds) ASSERT_TRUE(!(holds))
#define EXPECT_EQ(a, b) ASSERT_TRUE((a) == (b))
#define EXPECT_GE(a, b) ASSERT_TRUE((a) >= (b))
