//! The operations and bytes of an operator, from the shapes of its arguments.
//!
//! The positions of arguments are those of the operators' schemas. Where a count depends on something that was not
//! recorded, such as a convolution's stride, there is none.

use super::size_of_type;

pub(super) struct Argument<'a> {
    /// Empty for a scalar, and for what is no tensor.
    pub(super) dims: Vec<u64>,
    pub(super) strides: Vec<u64>,
    pub(super) element_type: &'a str,
    /// As Python prints a number, a flag or a list of those. Empty if it was not recorded.
    pub(super) value: &'a str,
}

impl Argument<'_> {
    fn items(&self) -> impl Iterator<Item = &str> {
        self.value.trim_matches(['[', ']']).split(',').map(str::trim)
    }

    /// The number for one axis. A single number holds for all.
    fn number(&self, axis: usize) -> Option<u64> {
        self.items().nth(axis).or(self.items().next())?.parse().ok()
    }

    fn is_set(&self) -> bool {
        !matches!(self.value, "" | "False" | "0")
    }

    /// An axis that was expanded has the stride 0, and takes no memory.
    fn bytes(&self) -> Option<u64> {
        let stored = self.dims.iter().enumerate().filter(|&(axis, _)| self.strides.get(axis) != Some(&0));
        product(stored.map(|(_, size)| size))?.checked_mul(size_of_type(self.element_type)?)
    }
}

fn product<'a>(factors: impl IntoIterator<Item = &'a u64>) -> Option<u64> {
    factors.into_iter().try_fold(1u64, |product, &factor| product.checked_mul(factor))
}

pub(super) fn flops(operator: &str, arguments: &[Argument<'_>]) -> Option<u64> {
    let name = operator.rsplit("::").next()?;
    if let Some(first) = first_factor(name) {
        return matrix_product(&arguments.get(first)?.dims, &arguments.get(first + 1)?.dims);
    }
    let dims = |index: usize| Some(&arguments.get(index)?.dims[..]);
    let is_set = |index: usize| arguments.get(index).is_some_and(Argument::is_set);
    let forward = |stride: usize, padding: usize, dilation: usize| {
        convolution(
            dims(0)?,
            dims(1)?,
            [arguments.get(stride)?, arguments.get(padding)?, arguments.get(dilation)?],
        )
    };
    match name {
        "linear" => product([&2, &product(dims(0)?)?, dims(1)?.first()?]),
        "convolution" | "_convolution" | "convolution_overrideable" if is_set(6) => {
            filtered(dims(0)?, dims(1)?)
        }
        "convolution" | "_convolution" | "convolution_overrideable" => forward(3, 4, 5),
        "cudnn_convolution" => forward(3, 2, 4),
        "miopen_convolution" | "miopen_depthwise_convolution" => forward(4, 3, 5),
        "_conv_depthwise2d" => forward(4, 5, 6),
        "cudnn_convolution_transpose" | "miopen_convolution_transpose" => filtered(dims(0)?, dims(1)?),
        "cudnn_convolution_backward_input" => filtered(dims(1)?, dims(2)?),
        "convolution_backward" => {
            // The gradients of the input and of the weights each take as much as the forward pass.
            let wanted = arguments.get(10).filter(|mask| !mask.value.is_empty())?;
            let gradients = wanted.items().take(2).filter(|&flag| flag == "True").count() as u64;
            filtered(dims(usize::from(is_set(7)))?, dims(2)?)?.checked_mul(gradients)
        }
        _ => attention(name, arguments),
    }
}

/// For a matrix product, the position of its first factor.
pub(super) fn first_factor(operator: &str) -> Option<usize> {
    match operator.trim_end_matches('_') {
        "mm" | "bmm" | "mv" | "matmul" | "_scaled_mm" | "_int_mm" => Some(0),
        "addmm" | "baddbmm" | "addbmm" | "addmv" | "_addmm_activation" => Some(1),
        _ => None,
    }
}

/// 2MNK for each matrix of a batch. A bias is not counted.
fn matrix_product(left: &[u64], right: &[u64]) -> Option<u64> {
    let (inner, rows) = left.split_last()?;
    let (right_batch, right_inner, columns) = match right {
        [inner] => (&[][..], inner, &1),
        [batch @ .., inner, columns] => (batch, inner, columns),
        [] => return None,
    };
    let (rows, left_batch) = rows.split_last().unwrap_or((&1, &[]));
    product([&2, &broadcast(&[left_batch, right_batch])?, rows, columns, inner])
        .filter(|_| inner == right_inner)
}

/// The elements of the shape to which all of these are broadcast.
fn broadcast(shapes: &[&[u64]]) -> Option<u64> {
    let axes = shapes.iter().map(|shape| shape.len()).max()?;
    let size = |axis| shapes.iter().filter_map(|shape| shape.iter().rev().nth(axis)).max();
    product((0..axes).filter_map(size))
}

fn convolution(
    input: &[u64],
    weights: &[u64],
    [stride, padding, dilation]: [&Argument<'_>; 3],
) -> Option<u64> {
    let mut output = vec![*input.first()?, *weights.first()?];
    for (axis, (&size, &window)) in input.get(2..)?.iter().zip(weights.get(2..)?).enumerate() {
        let padded = size.checked_add(padding.number(axis)?.checked_mul(2)?)?;
        let reach = dilation.number(axis)?.checked_mul(window.checked_sub(1)?)?;
        output.push(padded.checked_sub(reach)?.checked_sub(1)?.checked_div(stride.number(axis)?)? + 1);
    }
    filtered(&output, weights).filter(|_| input.len() == weights.len())
}

/// Each element of a convolution's output, or of a transposed one's input, meets one filter.
fn filtered(tensor: &[u64], weights: &[u64]) -> Option<u64> {
    product(tensor.iter().chain(weights.get(1..)?).chain([&2]))
}

/// Counted as the FlashAttention papers do: two products forward and five backward, and half with a causal mask.
fn attention(name: &str, arguments: &[Argument<'_>]) -> Option<u64> {
    // The axis of the sequence, beside that of the heads.
    const HEADS_FIRST: usize = 2;
    const SEQUENCE_FIRST: usize = 1;
    let (sequence, causal_flag) = match name {
        "scaled_dot_product_attention" => (HEADS_FIRST, 5),
        "_scaled_dot_product_flash_attention" => (HEADS_FIRST, 4),
        "_scaled_dot_product_efficient_attention" | "_scaled_dot_product_cudnn_attention" => (HEADS_FIRST, 6),
        "_scaled_dot_product_flash_attention_backward"
        | "_scaled_dot_product_efficient_attention_backward" => (HEADS_FIRST, 11),
        "_scaled_dot_product_cudnn_attention_backward" | "_cudnn_attention_backward" => (HEADS_FIRST, 14),
        "_cudnn_attention_forward" => (HEADS_FIRST, 10),
        "_flash_attention_forward" => (SEQUENCE_FIRST, 8),
        "_flash_attention_backward" | "_flash_attn_backward" => (SEQUENCE_FIRST, 11),
        "_efficient_attention_forward" => (SEQUENCE_FIRST, 9),
        "_efficient_attention_backward" => (SEQUENCE_FIRST, 14),
        "_flash_attn_forward" => (SEQUENCE_FIRST, 5),
        _ => return None,
    };
    let is_backward = name.ends_with("backward");
    let tensor =
        |index: usize| <[u64; 4]>::try_from(&arguments.get(index + usize::from(is_backward))?.dims[..]).ok();
    let (query, key, value) = (tensor(0)?, tensor(1)?, tensor(2)?);
    let scores = product(query[..3].iter().chain([&key[sequence]]))?;
    let (key_products, value_products) = if is_backward { (3, 2) } else { (1, 1) };
    let width = query[3].checked_mul(key_products)?.checked_add(value[3].checked_mul(value_products)?)?;
    let is_halved =
        arguments.get(causal_flag).is_some_and(Argument::is_set) && query[sequence] == key[sequence];
    product(&[scores, width, if is_halved { 1 } else { 2 }])
}

/// PyTorch's operators and Ascend's types of kernel whose result has the type of their inputs, in lower case.
const POINTWISE: &str = "abs add addcdiv addcmul adds clamp clamp_max clamp_min cos div elu erf exp gelu \
    gelu_backward gelugrad hardtanh leaky_relu lerp log masked_fill maximum minimum mul muls neg pow pows realdiv \
    reciprocal relu relugrad rsqrt rsub sigmoid sigmoid_backward silu silu_backward sin sqrt sub tanh tanh_backward \
    threshold threshold_backward where";
/// Those whose result has a byte for each element.
const COMPARISONS: &str = "eq equal ge greater gt le less logical_and logical_not logical_or lt ne notequal";
/// Ascend's elementwise kernels whose inputs do not tell the size of their result.
const OTHER_POINTWISE_TYPES: &str = "applyadamw applyadamwv2 cast dropoutdomask fill oneslike rotarypositionembedding rotarypositionembeddinggrad \
     swiglu swiglugrad zeroslike";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word.eq_ignore_ascii_case(name))
}

pub(super) fn is_pointwise_type(name: &str) -> bool {
    [POINTWISE, COMPARISONS, OTHER_POINTWISE_TYPES].iter().any(|list| is_among(list, name))
        || name.starts_with("Foreach")
}

/// What elementwise work reads and writes.
pub(super) fn bytes(operator: &str, arguments: &[Argument<'_>]) -> Option<u64> {
    match operator.strip_prefix("aten::").map(|name| name.trim_end_matches('_')) {
        // These have their results among their arguments.
        Some("copy" | "fill" | "zero") => tensor_bytes(arguments),
        None if operator.starts_with("triton_poi") => tensor_bytes(arguments),
        name => pointwise_bytes(name?, arguments),
    }
}

fn tensor_bytes(arguments: &[Argument<'_>]) -> Option<u64> {
    let mut tensors = arguments.iter().filter(|argument| !argument.dims.is_empty());
    tensors.try_fold(0u64, |sum, tensor| sum.checked_add(tensor.bytes()?)).filter(|&bytes| bytes > 0)
}

fn pointwise_bytes(name: &str, arguments: &[Argument<'_>]) -> Option<u64> {
    let tensors = || arguments.iter().filter(|argument| !argument.dims.is_empty());
    let element_size = match name {
        _ if is_among(POINTWISE, name) => tensors().filter_map(|it| size_of_type(it.element_type)).max()?,
        _ if is_among(COMPARISONS, name) => 1,
        _ => return None,
    };
    let elements = broadcast(&Vec::from_iter(tensors().map(|tensor| &tensor.dims[..])))?;
    tensor_bytes(arguments)?.checked_add(elements.checked_mul(element_size)?)
}

/// Either factor may be transposed, so the result tells which axis is summed over.
pub(super) fn ascend_flops(kernel_type: &str, arguments: &[Argument<'_>], output: &[u64]) -> Option<u64> {
    let is_product =
        kernel_type.starts_with("BatchMatMul") || (kernel_type.starts_with("MatMul") && output.len() == 2);
    let (&[first, second], &[rows, _]) = (arguments.first()?.dims.last_chunk()?, output.last_chunk()?);
    let inner = if first == rows { second } else { Some(first).filter(|_| second == rows)? };
    product(output.iter().chain(&[2, inner]))
        .filter(|_| is_product && arguments[0].dims.len() <= output.len())
}

pub(super) fn ascend_bytes(kernel_type: &str, arguments: &[Argument<'_>]) -> Option<u64> {
    match kernel_type {
        "TensorMove" => tensor_bytes(arguments)?.checked_mul(2),
        _ => pointwise_bytes(kernel_type, arguments),
    }
}
