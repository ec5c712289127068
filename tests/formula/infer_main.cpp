// Calls generated shape inference. Each line of input is a call, and each line of output its answer.
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "register/op_impl_registry.h"

namespace ascendgen::host {

static List<Callbacks>& registered()
{
    static List<Callbacks> all;
    return all;
}

Callbacks& callbacks_of(const char* type)
{
    for (size_t i = 0; i < registered().size(); ++i) {
        if (strcmp(registered()[i].name, type) == 0) {
            return registered()[i];
        }
    }
    Callbacks& added = registered().add();
    added.name = type;
    return added;
}

void log_error(Place, const char* format, ...)
{
    va_list values;
    va_start(values, format);
    vprintf(format, values);
    va_end(values);
}

} // namespace ascendgen::host

static int64_t ReadInt()
{
    long long number = 0;
    return scanf("%lld", &number) == 1 ? number : 0;
}

static void ReadTensors(gert::TensorsOfCall& tensors)
{
    for (int64_t declared = ReadInt(); declared > 0; --declared) {
        const size_t members = ReadInt();
        tensors.anchors.add({tensors.present.size(), members});
        for (size_t member = 0; member < members; ++member) {
            const auto dtype = static_cast<ge::DataType>(ReadInt());
            gert::Shape shape;
            for (int64_t rank = ReadInt(); rank > 0; --rank) {
                shape.AppendDim(ReadInt());
            }
            tensors.present.add(gert::Tensor(dtype, ge::FORMAT_ND, shape, nullptr));
        }
    }
}

// An attribute comes as its length (-1 for a scalar), the number of its bytes, and those.
static const void* ReadAttr()
{
    const int64_t length = ReadInt();
    const int64_t size = ReadInt();
    char* bytes = new char[size + 1]();
    for (int64_t i = 0; i < size; ++i) {
        bytes[i] = static_cast<char>(ReadInt());
    }
    return length < 0 ? static_cast<void*>(bytes) : new gert::ContinuousVector(bytes, length);
}

int main()
{
    char op[64];
    while (scanf("%63s", op) == 1) {
        gert::ComputeNodeInfo node;
        ReadTensors(node.inputs);
        ReadTensors(node.outputs);
        for (int64_t attrs = ReadInt(); attrs > 0; --attrs) {
            node.attrs.values.add(ReadAttr());
        }
        gert::InferShapeContext context(node);
        const bool accepted = ascendgen::host::callbacks_of(op).inferShape(&context) == ge::GRAPH_SUCCESS;
        for (size_t output = 0; accepted && output < node.GetOutputsNum(); ++output) {
            const gert::Shape& shape = *context.GetOutputShape(output);
            printf("=");
            for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
                printf(" %lld", static_cast<long long>(shape.GetDim(axis)));
            }
        }
        printf("\n");
    }
}
