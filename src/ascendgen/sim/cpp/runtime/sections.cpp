// For a trace: when the cores reach the places that may part one stage of a kernel from the next.
#include "timing.h"

namespace npusim {

void NoteBoundary(Boundary kind)
{
    if (!launch.config.trace) {
        return;
    }
    List<Section>& sections = launch.sections[static_cast<int>(kind)];
    const uint32_t index = core->boundaries[static_cast<int>(kind)]++;
    if (index == sections.size) {
        sections.Append({now.call.site, 0});
    }
    for (const double cycle : core->freeAt) {
        sections[index].endCycle = Larger(sections[index].endCycle, cycle);
    }
}

void ExtendSections(double from, double to)
{
    for (List<Section>& sections : launch.sections) {
        if (sections.size > 0 && sections.Last().endCycle >= from - Times().loadLatency) {
            sections.Last().endCycle = to;
        }
    }
}

}  // namespace npusim
