// Words for what went wrong.
#include <stdarg.h>
#include <stdio.h>

#include "state.h"

namespace npusim {
namespace {

constexpr uint32_t MAX_FINDINGS_PER_RULE = 8;
constexpr uint32_t MAX_FINDINGS = 512;
Finding findings[MAX_FINDINGS];

const char* Verb(Access access)
{
    return access == Access::Read ? "reads" : "writes";
}

// The first argument of the call that made a buffer, which is the name that its author knows it by.
Text NameInSource(Site site)
{
    // A rule that is broken for every tile names the same few buffers each time.
    struct Known {
        Site site;
        Text name;
    };
    static List<Known> known;
    for (const Known& each : known) {
        if (each.site.file == site.file && each.site.line == site.line) {
            return each.name;
        }
    }
    Text& name = known.Append({site, {}}).name;
    FILE* file = fopen(site.file, "r");
    if (file == nullptr) {
        return name;
    }
    char line[1000] = "";
    for (int number = 1; number <= site.line && fgets(line, sizeof(line), file) != nullptr;) {
        number += strchr(line, '\n') != nullptr;
    }
    fclose(file);
    const char* const makers[] = {"InitBuffer(", "TASSIGN("};
    for (const char* maker : makers) {
        if (const char* call = strstr(line, maker)) {
            const char* argument = call + strlen(maker);
            name = Format("%.*s", static_cast<int>(strcspn(argument, ",\r\n")), argument);
        }
    }
    return name;
}

// It allocates nothing, since the signal that ends a launch may arrive inside malloc.
void AddFinding(const char* rule, const char* buffer, bool endsLaunch, const char* format, va_list arguments)
{
    Result& result = launch.result;
    const Site site = now.call.site;
    uint32_t ofThisRule = 0;
    for (uint32_t index = 0; index < result.findingCount && !endsLaunch; ++index) {
        const Finding& known = findings[index];
        if (strcmp(known.rule, rule) == 0 &&
            (++ofThisRule == MAX_FINDINGS_PER_RULE || (known.line == site.line && known.file == site.file))) {
            return;
        }
    }
    Finding& finding = findings[Smaller(result.findingCount, MAX_FINDINGS - 1)];
    finding.rule = rule;
    finding.file = site.file;
    finding.line = site.line;
    finding.core = core != nullptr ? static_cast<int>(core->isCube ? core->block : core->index) : -1;
    snprintf(finding.buffer, sizeof(finding.buffer), "%.159s", buffer);
    const char* kind = core != nullptr && core->isCube && launch.vectorsPerBlock > 0 ? "on the cube core " : "";
    const int used = snprintf(finding.message, sizeof(finding.message), "%s %s", now.call.name, kind);
    vsnprintf(finding.message + used, sizeof(finding.message) - used, format, arguments);
    if (const Call suspect = launch.suspect; suspect.name != nullptr && strcmp(rule, "uninitialised") == 0) {
        const size_t length = strlen(finding.message);
        snprintf(finding.message + length, sizeof(finding.message) - length, "; one source of such data is %s at %s, "
            "which %s", suspect.name, Where(suspect.site).chars, launch.suspicion);
    }
    result.findingCount = Smaller(result.findingCount + 1, MAX_FINDINGS);
    result.findings = findings;
    result.finding = findings[0];
    result.wasAbandoned = endsLaunch;
    if (result.outcome == Outcome::Passed) {
        result.outcome = strcmp(rule, "not-modelled") == 0 ? Outcome::NotModelled : Outcome::Fault;
    }
}

}  // namespace

uint32_t CoreOf(Stamp stamp)
{
    uint32_t low = 0;
    for (uint32_t high = launch.turns.size; high - low > 1;) {
        const uint32_t middle = (low + high) / 2;
        (launch.turns[middle].firstTick <= TickOf(stamp) ? low : high) = middle;
    }
    return launch.turns[low].core;
}

Text DescribeCore(uint32_t index)
{
    if (launch.cubesPerBlock == 0 || launch.vectorsPerBlock == 0) {
        return Format("core %u", index);
    }
    return index < VectorCores() ? Format("vector core %u", index) : Format("cube core %u", index - VectorCores());
}

const char* NameOf(Memory memory)
{
    constexpr const char* NAMES[] = {"UB", "L1", "L0A", "L0B", "L0C", "the bias table", "the Fixpipe buffer"};
    return NAMES[static_cast<int>(memory)];
}

const char* PipeName(Pipe pipe)
{
    constexpr const char* NAMES[] = {"S", "V", "MTE2", "MTE3", "MTE1", "M", "FIX"};
    return NAMES[static_cast<int>(pipe)];
}

const char* NameOf(DType type)
{
    constexpr const char* NAMES[] = {"bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
        "float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2", "float8_e8m0", "hifloat8",
        "float4_e2m1", "float4_e1m2", "int4", "this type"};
    return NAMES[static_cast<int>(type)];
}

Text Format(const char* format, ...)
{
    Text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.chars, sizeof(text.chars), format, arguments);
    va_end(arguments);
    return text;
}

Text Where(Site site)
{
    const char* slash = strrchr(site.file, '/');
    return Format("%s:%d", slash != nullptr ? slash + 1 : site.file, site.line);
}

Text DescribeBuffer(uint32_t buffer)
{
    const BufferInfo& info = core->buffers[buffer].info;
    const Text name = NameInSource(info.site);
    if (name.chars[0] == '\0') {
        return Format("the %s buffer from %s", info.kind, Where(info.site).chars);
    }
    return Format("%s (%s buffer from %s)", name.chars, info.kind, Where(info.site).chars);
}

void Suspect(const char* reason)
{
    launch.suspect = now.call;
    launch.suspicion = reason;
}

void Breach(const char* rule, const char* buffer, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AddFinding(rule, buffer, false, format, arguments);
    va_end(arguments);
}

void Fail(const char* rule, const char* buffer, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AddFinding(rule, buffer, true, format, arguments);
    va_end(arguments);
    AbandonLaunch();
}

void ReportConflict(const Conflict& conflict, Access access, const char* buffer, uint64_t byte)
{
    const Call& earlier = CallOfStamp(conflict.earlier);
    if (conflict.isBetweenCores) {
        return Breach("core-race", buffer, "%s byte %lld of %s, which %s %s with %s at %s, and nothing orders the "
            "two cores; give each its own bytes, or put %s between them", Verb(access), Printed(byte), buffer,
            DescribeCore(CoreOf(conflict.earlier)).chars, Verb(conflict.access), earlier.name, Where(earlier.site).chars,
            launch.cubesPerBlock == 0 ? "SyncAll"
                : Format("CrossCoreSetFlag on PIPE_%s and CrossCoreWaitFlag", PipeName(PipeOf(conflict.earlier))).chars);
    }
    const char* from = PipeName(PipeOf(conflict.earlier));
    const char* to = PipeName(PipeOf(now.stamp));
    const Text remedy = from == to ? Format("PipeBarrier<PIPE_%s>()", to)
                                   : Format("SetFlag and WaitFlag on HardEvent::%s_%s", from, to);
    const char* const otherwise = CompilerOrders(PipeOf(conflict.earlier), PipeOf(now.stamp))
                                      ? ", or pass --auto-sync if your build leaves that to the compiler"
                                      : "";
    Breach("hazard", buffer, "%s byte %lld of %s on pipe %s, which %s at %s %s on pipe %s, and nothing orders the two; "
        "put %s between them%s", Verb(access), Printed(byte), buffer, to, earlier.name, Where(earlier.site).chars,
        Verb(conflict.access), from, remedy.chars, otherwise);
    OrderBeforeNow(PipeOf(conflict.earlier));  // as if mended, so that one missing flag gives one finding
}

void CheckRange(const char* field, int64_t value, int64_t low, int64_t high)
{
    if (value < low || value > high) {
        Fail("field-range", "", "is given %lld for %s, which takes %lld to %lld", Printed(value), field, Printed(low),
            Printed(high));
    }
}

void CheckField(const Call& call, const char* field, int64_t value, int64_t low, int64_t high)
{
    now.call = call;
    CheckRange(field, value, low, high);
}

void Refuse(const Call& call, const char* rule, const char* message)
{
    now.call = call;
    Fail(rule, "", "%s", message);
}

void NotModelled(const Call& call)
{
    Refuse(call, "not-modelled", "is not modelled, so this kernel cannot be checked");
}

}  // namespace npusim
