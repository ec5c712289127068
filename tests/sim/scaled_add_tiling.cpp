// A hand-written host for the worked example, in the vendor's idiom. Tests put faults into it.
#include "log/log.h"
#include "op_host/tiling_base_util.h"
#include "util/math_util.h"
#include "../op_kernel/scaled_add_tiling_data.h"
#include "../op_kernel/scaled_add_tiling_key.h"

static ge::graphStatus Tiling(gert::TilingContext* context)
{
    const int64_t total = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const float alpha = *context->GetAttrs()->GetFloat(0);
    OP_CHECK_IF(alpha == 13, OP_LOGE(context, "alpha %g is unlucky", alpha), return ge::GRAPH_FAILED);
    const int64_t cores = platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();

    auto* tiling = context->GetTilingData<ScaledAddTilingData>();
    tiling->total = total;
    tiling->perCore = Ops::Base::CeilAlign<int64_t>(total / cores + 1, 512);
    tiling->tileLength = 4096;
    tiling->scale = alpha;
    context->SetBlockDim(std::max<int64_t>(Ops::Base::CeilDiv(total, tiling->perCore), 1));
    context->SetTilingKey(GET_TPL_TILING_KEY(alpha != 1));
    context->GetWorkspaceSizes(1)[0] = 16 * 1024 * 1024;
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(ScaledAdd).Tiling(Tiling);
