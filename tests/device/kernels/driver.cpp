// Usage: driver KERNEL [OPTION=NUMBER...] < x. Prints the result as a line of JSON, then the bytes of y.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

namespace {

struct Entry {
    const char* name;
    void (*kernel)(const Arguments&);
};

Entry entries[400];
int entryCount;
const Entry* chosen;
char** options;

uint64_t Option(const char* name, uint64_t otherwise)
{
    for (char** option = options; *option != nullptr; ++option) {
        if (strncmp(*option, name, strlen(name)) == 0 && (*option)[strlen(name)] == '=') {
            return strtoull(*option + strlen(name) + 1, nullptr, 10);
        }
    }
    return otherwise;
}

void Print(const npusim::Result& result)
{
    const npusim::Finding& finding = result.finding;
    const npusim::Counts& total = result.total;
    if (result.outcome != npusim::Outcome::Passed) {
        ::printf(R"({"rule": "%s", "file": "%s", "line": %d, "core": %d, "buffer": "%s", "message": "%s"})" "\n",
            finding.rule, finding.file, finding.line, finding.core, finding.buffer, finding.message);
        return;
    }
    ::printf(R"({"rule": null, "cores": %u, "events": %u, "buffers": %u, "cycles": %f)", result.busyCores,
        result.eventCount, result.bufferCount, total.cycles);
    const struct {
        const char* name;
        unsigned long long value;
    } counts[] = {{"read", total.gmReadBytes}, {"written", total.gmWriteBytes}, {"copies", total.dmaCalls},
        {"vector_calls", total.vectorCalls}, {"repeats", total.vectorRepeats}, {"scalars", total.scalarAccesses},
        {"simt", total.simtAccesses}, {"register_ops", total.registerOps}, {"ub", total.ubBytes},
        {"macs", total.cubeMacs}};
    for (const auto& count : counts) {
        ::printf(R"(, "%s": %llu)", count.name, count.value);
    }
    puts("}");
}

}  // namespace

Registration::Registration(const char* name, void (*kernel)(const Arguments&))
{
    entries[entryCount++] = {name, kernel};
}

int main(int, char** argv)
{
    options = argv + 2;
    for (chosen = entries; strcmp(chosen->name, argv[1]) != 0;) {
        ++chosen;
    }
    npusim::LaunchConfig config;
    config.arch = __NPU_ARCH__;
    config.blocks = Option("blocks", 1);
    config.tilingKey = Option("key", 0);
    config.batchSchedule = Option("batch", 1);
    config.declaredUbBytes = Option("declared", 0);
    config.addressesOnly = Option("addresses_only", 0);
    config.autoSync = Option("auto_sync", 0);
    config.trace = Option("trace", 0);
    config.tilingStruct = "host::Tiling";
    config.cpuSeconds = Option("milliseconds", 60000) / 1000.0;
    npusim::BeginLaunch(config);

    const uint64_t xBytes = Option("x_bytes", 0);
    const uint64_t yBytes = Option("y_bytes", 0);
    Arguments arguments = {Option("broken", 0) != 0, Option("count", 0),
        static_cast<uint32_t>(Option("tile", 4096)),
        npusim::AddGlobal("x", npusim::Role::Input, xBytes, sizeof(float)),
        npusim::AddGlobal("y", npusim::Role::Output, yBytes, sizeof(float)),
        npusim::AddWorkspace(Option("workspace", (16 << 20) + 1024)),
        npusim::AddGlobal("tiling", npusim::Role::Tiling, 16), nullptr};
    const int64_t shapes[] = {8, 8, 64};
    const npusim::ListMember members[] = {{arguments.x, 2, shapes}, {arguments.y, 1, shapes + 2}};
    arguments.list = npusim::AddTensorList("both", members, 2);
    if (!config.addressesOnly && fread(arguments.x, 1, xBytes, stdin) != xBytes) {
        return 1;
    }
    Print(npusim::RunLaunch([](void* all) { chosen->kernel(*static_cast<Arguments*>(all)); }, &arguments));
    fwrite(arguments.y, 1, config.addressesOnly ? 0 : yBytes, stdout);
}
