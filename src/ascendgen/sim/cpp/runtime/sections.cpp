// For a trace: when the cores reach the places that may part one stage of a kernel from the next.
#include "state.h"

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

}  // namespace npusim
