"""Names that the C library, the toolkit and the runtime own, in each place where a spec's name is printed as it is."""

from __future__ import annotations

import re
from pathlib import Path

from ascendgen.base.cann import FORMATS, KERNEL_TYPES
from ascendgen.base.dtypes import DTYPES

_STANDARD = Path(__file__).with_name("standard_macros.txt").read_text(encoding="utf-8")
_TOOLKIT = """
    AICORE ASCEND_IS_AIC ASCEND_IS_AIV ASCEND_IS_NOT_AIC ASCEND_IS_NOT_AIV EOK GM_ADDR OPBASE_API REGISTER_NONE_TILING
    TILING_KEY_VAR g_coreType PTO_INLINE PTO_INTERNAL PTO_NPU_ARCH_A2A3 PTO_NPU_ARCH_A5
"""
MACROS = frozenset(
    [
        *re.sub("#.*", "", _STANDARD).split(),
        *_TOOLKIT.split(),
        *(f"DT_{dtype.cann}" for dtype in DTYPES.values()),
        *(f"FORMAT_{name}" for name in FORMATS),
        *(f"KERNEL_TYPE_{name}" for name in KERNEL_TYPES),
    ]
)
# Of the toolkit, the runtime's include guards, and the CPU model.
MACRO_PREFIXES = ("ASCENDC_TPL_", "ASCENDC_EXTERN_", "ASCRT_", "ASCENDGEN_", "NPUSIM_", "Npusim", "npusim")

# An operator's definition is a class in the toolkit's namespace `ops`, with the operator's name.
IN_DEFINITION = frozenset(
    """
    AICore Input Output CommonConfig IGNORE OPTIONAL REQUIRED DYNAMIC VIRTUAL Option AttrDataType CommentSection
    DependScope FollowType FormatCheckOption HcclServerType InitValueNum InitValueType ItemFindStatus ScalarType
    OpAICPUDef OpAICoreConfig OpAICoreDef OpAttrDef OpDef OpDefFactory OpHostCPUDef OpMC2Def OpParamDef OpTensorDefs
    ScalarVar ASSERT
    """.split()  # noqa: SIM905
)

# The entry point is a function at file scope, and its files lie beside the toolkit's on the include path.
AT_FILE_SCOPE = frozenset(
    """
    main ascendgen npusim pto assert ascendc_assert likely unlikely offsetof alloca kernel_operator
    kernel_operator_list_tensor_intf stdin stdout stderr signgam tm timespec timeval timezone daylight tzname
    fd_set va_list uint ulong ushort
    """.split()  # noqa: SIM905
)
_TYPES = r"(u?int\w*|ptrdiff|s?size|max_align|nullptr|float|double|l*div|time|clock|off|mode|key|id|wint|mbstate)_t"


def is_macro(name: str) -> bool:
    return name in MACROS or name.startswith(MACRO_PREFIXES)


def is_at_file_scope(name: str) -> bool:
    return name in AT_FILE_SCOPE or is_macro(name) or (name.endswith("_t") and re.fullmatch(_TYPES, name) is not None)
