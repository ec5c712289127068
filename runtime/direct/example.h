// What the examples share: starting ACL, and moving the values of a call between a folder and the chip.
//
// A folder has a file for each argument. That of an attribute holds its members' bytes. That of a tensor, or of a list,
// holds for each member, in 64-bit words, the dtype, the rank and the extents, and then the elements. Results go to
// <name>.out in the same layout.

#ifndef ASCENDGEN_V1_DIRECT_EXAMPLE_H
#define ASCENDGEN_V1_DIRECT_EXAMPLE_H

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "arguments.h"
#include "stream.h"

namespace ascendgen::v1::launch {

inline void Require(bool holds, const std::string& step)
{
    if (!holds) {
        fprintf(stderr, "cannot %s\n", step.c_str());
        exit(EXIT_FAILURE);
    }
}

class Example {
public:
    explicit Example(const char* folder) : folder_(folder) {}
    Example(const Example&) = delete;

    ~Example()
    {
        for (void* memory : allocated_) {
            (void)aclrtFree(memory);
        }
    }

    template <typename Value>
    Value Read(const char* name)
    {
        const std::string bytes = Load(folder_ + "/" + name);
        if constexpr (std::is_same_v<Value, std::string>) {
            return bytes;
        } else if constexpr (std::is_arithmetic_v<Value>) {
            return Numbers<std::conditional_t<std::is_same_v<Value, bool>, uint8_t, Value>>(bytes).at(0);
        } else if constexpr (std::is_same_v<Value, Tensor>) {
            return Upload(bytes).at(0);
        } else if constexpr (std::is_same_v<Value, std::optional<Tensor>>) {
            return bytes.empty() ? Value() : Upload(bytes).at(0);
        } else if constexpr (std::is_same_v<Value, std::vector<Tensor>>) {
            return Upload(bytes);
        } else {
            return Numbers<typename Value::value_type>(bytes);
        }
    }

    template <typename Tensors>
    void Write(const char* name, const Tensors& tensors) const
    {
        std::string bytes;
        for (const Tensor& tensor : MembersOf(tensors)) {
            std::vector<int64_t> head = {static_cast<int64_t>(tensor.dtype), static_cast<int64_t>(tensor.shape.size())};
            head.insert(head.end(), tensor.shape.begin(), tensor.shape.end());
            bytes.append(reinterpret_cast<const char*>(head.data()), head.size() * sizeof(int64_t));
            const size_t size = BytesSpanned(tensor);
            bytes.resize(bytes.size() + size);
            Copy(bytes.data() + bytes.size() - size, tensor.data, size, ACL_MEMCPY_DEVICE_TO_HOST);
        }
        const std::string path = folder_ + "/" + name + ".out";
        FILE* file = fopen(path.c_str(), "wb");
        Require(file != nullptr && fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && fclose(file) == 0,
                "write " + path);
    }

private:
    static std::string Load(const std::string& path)
    {
        FILE* file = fopen(path.c_str(), "rb");
        Require(file != nullptr, "read " + path);
        std::string bytes;
        char part[1 << 16];
        while (const size_t size = fread(part, 1, sizeof(part), file)) {
            bytes.append(part, size);
        }
        (void)fclose(file);
        return bytes;
    }

    template <typename Number>
    static std::vector<Number> Numbers(const std::string& bytes)
    {
        std::vector<Number> numbers(bytes.size() / sizeof(Number));
        bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(Number));
        return numbers;
    }

    static void Copy(void* to, const void* from, size_t bytes, aclrtMemcpyKind kind)
    {
        Require(bytes == 0 || aclrtMemcpy(to, bytes, from, bytes, kind) == ACL_SUCCESS, "copy a tensor");
    }

    std::vector<Tensor> Upload(const std::string& bytes)
    {
        std::vector<Tensor> tensors;
        for (size_t at = 0; at < bytes.size();) {
            const auto words = [&](size_t count) {
                at += count * sizeof(int64_t);
                return Numbers<int64_t>(bytes.substr(at - count * sizeof(int64_t), count * sizeof(int64_t)));
            };
            const std::vector<int64_t> head = words(2);
            Tensor tensor = {nullptr, static_cast<DType>(head.at(0)), words(head.at(1))};
            const size_t size = BytesSpanned(tensor);
            Require(size <= bytes.size() - at, "find all the elements of a tensor in its file");
            if (size > 0) {
                Require(aclrtMalloc(&tensor.data, size, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS, "allocate a tensor");
                allocated_.push_back(tensor.data);
            }
            Copy(tensor.data, bytes.data() + at, size, ACL_MEMCPY_HOST_TO_DEVICE);
            at += size;
            tensors.push_back(tensor);
        }
        return tensors;
    }

    std::string folder_;
    std::vector<void*> allocated_;
};

inline int RunExamples(int count, char** folders, Status (*call)(Stream&, Example&))
{
    if (count < 2) {
        fprintf(stderr, "usage: %s FOLDER...\n`ctest` leaves such folders in calls/, beside this program\n", folders[0]);
        return EXIT_FAILURE;
    }
    aclrtStream handle = nullptr;
    Require(aclInit(nullptr) == ACL_SUCCESS && aclrtSetDevice(0) == ACL_SUCCESS, "open device 0");
    Require(aclrtCreateStream(&handle) == ACL_SUCCESS, "create a stream");
    bool passed = true;
    {
        Stream stream(handle);
        for (int index = 1; index < count && passed; ++index) {
            Example example(folders[index]);
            const Status status = call(stream, example);
            passed = !status.Failed();
            if (!passed) {
                fprintf(stderr, "%s: %s\n", folders[index], status.error);
            }
        }
    }
    (void)aclrtDestroyStream(handle);
    (void)aclrtResetDevice(0);
    (void)aclFinalize();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace ascendgen::v1::launch

#endif // ASCENDGEN_V1_DIRECT_EXAMPLE_H
