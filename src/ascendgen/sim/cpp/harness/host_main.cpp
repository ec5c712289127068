// Runs an operator's shape inference and tiling function on each call of a request, all for one chip.
// With the argument `describe`, it prints what the operator registered instead. With `time`, it also times each call.
#include <execinfo.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
#include "wire.h"

using ascendgen::wire::read_bytes;
using ascendgen::wire::read_number;
using ascendgen::wire::Record;

namespace ascendgen::host {
namespace {

constexpr int CPU_SECONDS_PER_CALL = 5;

struct TilingClass {
    const char* owner;
    const optiling::TilingDef* example;
};

// Constant-initialised, so ready before the operator's files register themselves.
List<Callbacks> registered;
List<ops::OpDef*> definitions;
List<TilingClass> tilingClasses;
fe::PlatFormInfos platform;
bool timesCalls = false;
bool isTiming = false; // the host's notes are dropped meanwhile

} // namespace

Callbacks& callbacks_of(const char* type)
{
    return named(registered, type);
}

bool add_definition(ops::OpDef* definition)
{
    return definitions.add(definition);
}

bool add_tiling_class(const char* owner, const optiling::TilingDef* example)
{
    return tilingClasses.add({owner, example}).example;
}

void log_error(Place place, const char* format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    Record("log") << place.file << place.line << static_cast<const char*>(message);
}

void note_place(const char* subject, Place place)
{
    if (!isTiming) {
        Record("place") << subject << place.file << place.line;
    }
}

void note_key_arguments(uint64_t key, const uint64_t* arguments, size_t count)
{
    if (isTiming) {
        return;
    }
    Record record("encoded");
    record << key;
    for (size_t i = 0; i < count; ++i) {
        record << arguments[i];
    }
}

namespace {

void describe_tensors(const char* type, const char* soc, const char* side, const List<ops::OpParamDef>& tensors)
{
    for (size_t i = 0; i < tensors.size(); ++i) {
        Record record("tensor");
        record << type << soc << side << tensors[i].name << tensors[i].zeroed;
        for (size_t column = 0; column < tensors[i].columns.size(); ++column) {
            record << static_cast<int>(tensors[i].columns[column]);
        }
    }
}

void describe_definition(ops::OpDef& definition)
{
    const ops::OpAICoreDef& core = definition.AICore();
    Record("definition") << definition.type << definition.place.file << definition.place.line << core.launchesEmpty;
    for (size_t i = 0; i < core.chips.size(); ++i) {
        const ops::OpAICoreDef::Chip& chip = core.chips[i];
        describe_tensors(definition.type, chip.name, "input", definition.inputs);
        describe_tensors(definition.type, chip.name, "output", definition.outputs);
        describe_tensors(definition.type, chip.name, "input", chip.inputs);
        describe_tensors(definition.type, chip.name, "output", chip.outputs);
    }
}

// Inner structs come first, as the kernel must declare them.
void describe_fields(const optiling::TilingDef& example)
{
    for (size_t i = 0; i < example.fields.size(); ++i) {
        if (example.fields[i].nested) {
            describe_fields(example.inner(example.fields[i]));
        }
    }
    for (size_t i = 0; i < example.fields.size(); ++i) {
        const optiling::TilingDef::Field& field = example.fields[i];
        Record("field") << example.name << (field.nested ? example.inner(field).name : field.type) << field.name
                        << field.count;
    }
}

void describe()
{
    for (size_t i = 0; i < definitions.size(); ++i) {
        describe_definition(*definitions[i]);
    }
    for (size_t i = 0; i < tilingClasses.size(); ++i) {
        Record("class") << tilingClasses[i].owner << tilingClasses[i].example->name;
        describe_fields(*tilingClasses[i].example);
    }
}

void read_tensors(gert::TensorsOfCall& tensors)
{
    for (uint64_t declared = read_number(); declared > 0; --declared) {
        const size_t members = read_number();
        tensors.anchors.add({tensors.present.size(), members});
        for (size_t member = 0; member < members; ++member) {
            const auto dtype = static_cast<ge::DataType>(read_number());
            const auto format = static_cast<ge::Format>(read_number());
            gert::Shape shape;
            for (uint64_t rank = read_number(); rank > 0; --rank) {
                shape.AppendDim(read_number());
            }
            const wire::Bytes data = read_bytes();
            gert::Tensor tensor(dtype, format, shape, data.size == 0 ? nullptr : data.data);
            tensor.isView = read_number() != 0;
            for (size_t axis = 0; tensor.isView && axis < shape.GetDimNum(); ++axis) {
                tensor.strides.AppendDim(read_number());
            }
            tensors.present.add(tensor);
        }
    }
}

gert::ContinuousVector read_vector()
{
    const size_t size = read_number();
    return {read_bytes().data, size};
}

// An attribute starts with its depth: 0 for a scalar or a string, 1 for a list, 2 for a list of lists.
const void* read_attribute()
{
    const uint64_t depth = read_number();
    if (depth == 0) {
        return read_bytes().data;
    }
    if (depth == 1) {
        return new gert::ContinuousVector(read_vector());
    }
    auto* lists = new gert::ContinuousVectorVector();
    for (uint64_t rows = read_number(); rows > 0; --rows) {
        lists->rows.add(read_vector());
    }
    return lists;
}

gert::ComputeNodeInfo read_call()
{
    gert::ComputeNodeInfo node;
    node.type = read_bytes().data;
    platform.arch = static_cast<NpuArch>(read_number());
    platform.vectorCores = read_number();
    platform.ubBytes = read_number();
    node.platform = &platform;
    read_tensors(node.inputs);
    read_tensors(node.outputs);
    for (uint64_t count = read_number(); count > 0; --count) {
        node.attrs.values.add(read_attribute());
    }
    return node;
}

template <typename Context>
bool succeeds(const char* step, Callback<Context> function, Context& context, Place place)
{
    note_place(step, place);
    if (function(&context) == ge::GRAPH_SUCCESS) {
        return true;
    }
    Record("refused") << step;
    return false;
}

bool infer(const Callbacks& callbacks, const gert::ComputeNodeInfo& node)
{
    const List<gert::Tensor>& outputs = node.outputs.present;
    if (callbacks.inferShape != nullptr) {
        for (size_t i = 0; i < outputs.size(); ++i) {
            outputs[i].MutableStorageShape() = gert::Shape();
        }
        gert::InferShapeContext context(node);
        if (!succeeds("shape inference", callbacks.inferShape, context, callbacks.inferShapePlace)) {
            return false;
        }
    }
    gert::InferDataTypeContext context(node);
    if (callbacks.inferDataType != nullptr &&
        !succeeds("dtype inference", callbacks.inferDataType, context, callbacks.inferDataTypePlace)) {
        return false;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
        Record record("output");
        record << static_cast<int>(outputs[i].GetDataType());
        for (size_t axis = 0; axis < outputs[i].GetStorageShape().GetDimNum(); ++axis) {
            record << outputs[i].GetStorageShape().GetDim(axis);
        }
    }
    return true;
}

int64_t cpu_nanoseconds()
{
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// The mean of the quickest batch, since whatever else the machine does only adds time.
void time_tiling(Callback<gert::TilingContext> tiling, gert::TilingContext& context)
{
    constexpr int BATCHES = 15;
    constexpr int64_t BATCH_NANOSECONDS = 2000000; // long enough to hide reading the clock
    isTiming = true;
    int64_t calls = 1;
    int64_t best = INT64_MAX;
    for (int batch = 0; batch < BATCHES;) {
        const int64_t start = cpu_nanoseconds();
        for (int64_t call = 0; call < calls; ++call) {
            context.GetRawTilingData()->SetDataSize(0);
            tiling(&context);
        }
        const int64_t taken = cpu_nanoseconds() - start;
        if (taken < BATCH_NANOSECONDS && batch == 0) {
            calls *= 2;
        } else {
            best = taken / calls < best ? taken / calls : best;
            ++batch;
        }
    }
    isTiming = false;
    Record("nanoseconds") << best;
}

void serve(gert::ComputeNodeInfo& node)
{
    const Callbacks& callbacks = callbacks_of(node.type);
    node.compileInfo = callbacks.compileInfo;
    if (callbacks.tiling == nullptr || !infer(callbacks, node)) {
        return;
    }
    gert::TilingParseContext parse(node);
    if (callbacks.tilingParse != nullptr && !succeeds("tiling", callbacks.tilingParse, parse, callbacks.tilingPlace)) {
        return;
    }
    gert::TilingContext context(node);
    if (succeeds("tiling", callbacks.tiling, context, callbacks.tilingPlace)) {
        gert::TilingData& data = *context.GetRawTilingData();
        const size_t size = data.GetDataSize() < data.GetCapacity() ? data.GetDataSize() : data.GetCapacity();
        Record("tiling") << context.GetTilingKey() << context.GetBlockDim() << context.workspaceBytes()
                         << context.GetScheduleMode() << context.GetLocalMemorySize() << context.structSignature
                         << wire::Bytes{static_cast<char*>(data.GetData()), size};
        if (timesCalls) {
            time_tiling(callbacks.tiling, context);
        }
    }
}

void report_stack(int signalNumber)
{
    constexpr int FAULTING_FRAME = 2; // after this handler and the kernel's trampoline
    void* frames[32];
    const int count = backtrace(frames, 32);
    {
        Record record("stack");
        for (int i = FAULTING_FRAME; i < count; ++i) {
            // A return address is one past its call.
            record << reinterpret_cast<uintptr_t>(frames[i]) - (i > FAULTING_FRAME);
        }
    }
    raise(signalNumber);
}

void watch_for_crashes()
{
    static char spareStack[1 << 17];
    const stack_t stack{spareStack, 0, sizeof(spareStack)};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_handler = report_stack;
    action.sa_flags = SA_ONSTACK | SA_RESETHAND;
    for (const int signalNumber : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF}) {
        sigaction(signalNumber, &action, nullptr);
    }
}

// `next` is shared with the parent, which learns from it which call crashed.
void serve_rest(const List<gert::ComputeNodeInfo>& calls, size_t& next)
{
    watch_for_crashes();
    for (; next < calls.size(); ++next) {
        const itimerval limit{{0, 0}, {CPU_SECONDS_PER_CALL, 0}};
        setitimer(ITIMER_PROF, &limit, nullptr);
        serve(calls[next]);
        Record("end") << 0;
    }
}

// A new child takes over after each crash, but not after a hang, since the next calls may well hang too.
int serve_all(const List<gert::ComputeNodeInfo>& calls)
{
    void* shared = mmap(nullptr, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return EXIT_FAILURE;
    }
    int status = 0;
    for (size_t& next = *static_cast<size_t*>(shared); next < calls.size() && WTERMSIG(status) != SIGPROF; ++next) {
        const pid_t child = fork();
        if (child == 0) {
            serve_rest(calls, next);
            _exit(EXIT_SUCCESS);
        }
        if (child < 0 || waitpid(child, &status, 0) < 0) {
            return EXIT_FAILURE;
        }
        if (next < calls.size()) {
            Record("end") << (WIFSIGNALED(status) ? WTERMSIG(status) : SIGABRT);
        }
    }
    return EXIT_SUCCESS;
}

} // namespace
} // namespace ascendgen::host

platform_ascendc::PlatformAscendC* platform_ascendc::PlatformAscendCManager::GetInstance(const char*)
{
    static PlatformAscendC instance(&ascendgen::host::platform);
    return &instance;
}

int main(int argumentCount, char** arguments)
{
    if (argumentCount > 1 && strcmp(arguments[1], "describe") == 0) {
        ascendgen::host::describe();
        return EXIT_SUCCESS;
    }
    ascendgen::host::timesCalls = argumentCount > 1 && strcmp(arguments[1], "time") == 0;
    ascendgen::host::List<gert::ComputeNodeInfo> calls;
    for (uint64_t count = read_number(); count > 0; --count) {
        calls.add(ascendgen::host::read_call());
    }
    return ascendgen::host::serve_all(calls);
}
