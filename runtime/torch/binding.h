// How a package offers its operators to PyTorch. Only binding.cpp includes PyTorch, whose headers are slow to compile.

#ifndef ASCENDGEN_V1_TORCH_BINDING_H
#define ASCENDGEN_V1_TORCH_BINDING_H

#include "../launch/invocation.h"

namespace ascendgen::v1::launch {

// The schema's arguments are the inputs, then the attributes, then the dtype variables that no input decides.
struct TorchOperator {
    const Operator& op;
    const char* schema;
    std::initializer_list<host::Attribute> attributes; // for each, what `None` stands for
    std::initializer_list<size_t> typedOutputs;        // for each such variable, an output that has it
};

// Defines `torch.ops.<package>.<name>` for each, for as long as the process lives.
bool RegisterWithTorch(const char* package, std::initializer_list<const TorchOperator*> operators);

} // namespace ascendgen::v1::launch

#endif // ASCENDGEN_V1_TORCH_BINDING_H
