"""CANN's names for chips, memory formats and kernel types, with the numbers that tiling keys store."""

from __future__ import annotations

SOCS = ("ascend910b", "ascend910_93", "ascend950")  # those that kernels are generated for, and that the model runs

# `__NPU_ARCH__`
NPU_ARCHS = {
    **dict.fromkeys(("ascend910b", "ascend910_93"), 2201),
    **dict.fromkeys(("ascend950", "ascend910_95", "ascend910_55", "ascend350"), 3510),
    "ascend910": 1001,
    "ascend310p": 2002,
    "ascend310b": 3002,
    "kirinx90": 3003,
    "kirin9030": 3113,
    "mc62": 5102,
}
# With the rest of ASCEND_ALL_COMPUTE_UNIT in the ops repositories. A hand-written kernel may be for any of them.
ALL_SOCS = (*NPU_ARCHS, "ascend031", "ascend035", "ascend630", "ascend610lite", "mc62cm12a")

# metadef, inc/external/asc/register/op_def.h: methods of OpAICoreConfig and OpParamDef, by their keys in a spec
CONFIG_FLAGS = {
    "dynamic_compile_static": "DynamicCompileStaticFlag",
    "dynamic_format": "DynamicFormatFlag",
    "dynamic_rank_support": "DynamicRankSupportFlag",
    "dynamic_shape_support": "DynamicShapeSupportFlag",
    "need_check_support": "NeedCheckSupportFlag",
    "precision_reduce": "PrecisionReduceFlag",
}
TENSOR_FLAGS = {
    "unknown_shape_format": "UnknownShapeFormat",
    "auto_contiguous": "AutoContiguous",
    "ignore_contiguous": "IgnoreContiguous",
    "scalar": "Scalar",
    "scalar_list": "ScalarList",
    "shape_depends_on_compute": "OutputShapeDependOnCompute",
}

# metadef, inc/external/graph/c_types.h
_FORMAT_NAMES = """
    NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE
    FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0
    BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT
    HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC
    FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL
    FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8
"""
FORMATS = {name: number for number, name in enumerate(_FORMAT_NAMES.split())}

# asc-devkit, include/utils/tiling/template_argument.h
KERNEL_TYPES = {
    "AIV_ONLY": 0,
    "AIC_ONLY": 1,
    "MIX_AIV_1_0": 4,
    "MIX_AIC_1_0": 5,
    "MIX_AIC_1_1": 6,
    "MIX_AIC_1_2": 7,
    "AICORE": 8,
    "MIX_VECTOR_CORE": 11,
}
