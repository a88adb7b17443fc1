//! What a kernel computes, by its name and that of its operator.

use proftool_trace::WorkClass;

use super::arithmetic;

/// Parts of names in lower case. The first class to match wins: attention and convolutions are built from matrix
/// products, and say so in their names.
const WORDS: [(WorkClass, &[&str]); 7] = [
    // Inductor's names begin with their class, and go on with every operator that a fused node came from.
    (WorkClass::Reduction, &["triton_red", "triton_per"]),
    (WorkClass::Elementwise, &["elementwise", "triton_poi", "multi_tensor_apply", "reshape_and_cache"]),
    (WorkClass::Attention, &["attention", "attn", "fmha", "flash_fwd", "flash_bwd", "flash::", "sdpa"]),
    (
        WorkClass::Convolution,
        &["convol", "conv1d", "conv2d", "conv3d", "conv_", "fprop", "dgrad", "wgrad", "winograd", "scudnn"],
    ),
    (WorkClass::Gemm, &["gemm", "gemv", "matmul", "nvjet", "cijk_", "splitk", "triton_tem", "cublas"]),
    (WorkClass::Reduction, &["reduce", "reduction", "softmax", "norm", "bn_fw", "bn_bw", "pool", "argmax"]),
    (
        WorkClass::Copy,
        &["catarraybatchedcopy", "tensormove", "transdata", "concat", "memset", "memcpy", "copybuffer"],
    ),
];

pub(super) fn of_kernel(kernel: &str, operator: &str) -> WorkClass {
    let name = kernel.to_ascii_lowercase();
    // A template's arguments name helpers of every kind, so the function's own name is asked first.
    let function = name.split('<').next().unwrap_or(&name);
    let by_words = |text: &str| {
        WORDS.iter().find(|(_, words)| words.iter().any(|word| text.contains(word))).map(|&(class, _)| class)
    };
    let own = by_words(function).or_else(|| by_words(&name));
    match (own, of_operator(operator)) {
        // Libraries run convolutions and attention as plain products too.
        (None | Some(WorkClass::Gemm), Some(class)) => class,
        (Some(class), _) => class,
        // The name of an Ascend kernel ends with its type: `aclnnMul_MulAiCore_Mul`.
        (None, None) if kernel.rsplit('_').next().is_some_and(arithmetic::is_pointwise_type) => {
            WorkClass::Elementwise
        }
        (None, None) => WorkClass::Other,
    }
}

fn of_operator(operator: &str) -> Option<WorkClass> {
    let name = operator.strip_prefix("aten::")?;
    match name {
        _ if name.contains("attention") => Some(WorkClass::Attention),
        _ if name.contains("convolution") || name.contains("conv_depthwise") => Some(WorkClass::Convolution),
        _ if arithmetic::first_factor(name).is_some() => Some(WorkClass::Gemm),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_known_by_its_name_or_its_operator() {
        for (kernel, operator, class) in [
            ("ampere_sgemm_128x64_nn", "", WorkClass::Gemm),
            ("ampere_sgemm_128x64_nn", "aten::cudnn_convolution", WorkClass::Convolution),
            ("sm90_xmma_fprop_implicit_gemm_bf16", "", WorkClass::Convolution),
            ("void flash_fwd_kernel<Traits<cutlass::gemm::Shape>>(Params)", "", WorkClass::Attention),
            ("void cutlass::Kernel<cutlass_80_tensorop_s1688gemm>(Params)", "", WorkClass::Gemm),
            ("void at::native::reduce_kernel<512, 1>(Op)", "aten::mean", WorkClass::Reduction),
            ("void at::native::vectorized_elementwise_kernel<4>(int)", "aten::mm", WorkClass::Elementwise),
            ("aclnnMul_MulAiCore_Mul", "", WorkClass::Elementwise),
            ("convert_indices", "", WorkClass::Other),
        ] {
            assert_eq!(of_kernel(kernel, operator), class, "{kernel}");
        }
    }
}
