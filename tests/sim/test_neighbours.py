"""An operator builds where it lies in a vendor repository."""

import ascendgen


def test_headers_that_only_the_repositorys_build_supplies(scaled_add, tmp_path):
    files = {
        "scaled_add/CMakeLists.txt": "add_modules_sources(OPTYPE scaled_add DEPENDENCIES shared)",
        "shared/op_host/tile.h": "constexpr int64_t TILE = 4096;",
        "shared/op_kernel/kinds.h": '#include "more_kinds.h"',
        "shared/op_kernel/more_kinds.h": "using namespace AscendC;",
        "scaled_add/op_kernel/parts/part.h": '#include "../shared/kinds.h"',
        "log/op_kernel/log.h": "#error a host's log/log.h is not the operator Log's kernel",
    }
    path = scaled_add(
        kernel={'#include "kernel_operator.h"': '#include "kernel_operator.h"\n#include "parts/part.h"'},
        host={'#include "util/': '#include "tile.h"\n#include "util/', "tileLength = 4096": "tileLength = TILE"},
    )
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert ascendgen.load(path).simulate({"x1": [3.0], "x2": [4.0]}).outputs["y"].tolist() == [7]
