//! The one table that says which kernels and operators communicate.

use proftool_trace::CollectiveKind::{self, *};
use wildmatch::WildMatch;

use super::collectives::collective_kind;

/// What the name of a kernel or an operator says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It computes, whatever else its name or its operator suggests.
    Local,
    /// It takes part in a collective of this kind.
    Collective(CollectiveKind),
    /// It takes part in a collective, and the rest of the name may say in which kind.
    Library,
    /// It communicates, but meets no one: it only starts a transfer, or moves data one way.
    Unmatched,
}

/// The first rule holds whose phrases are all in the name. A phrase is in lower case without separators, and
/// must begin and end where words of the name do. So `allreduce` is in `oneShotAllReduce`, and not in
/// `small_reduce`. One with a `*` at its end may end anywhere.
const RULES: &[(&[&str], Verdict)] = &[
    // NCCL and the libraries that follow it.
    (&["nccl*"], Verdict::Library),
    (&["rccl*"], Verdict::Library),
    (&["msccl*"], Verdict::Library),
    (&["oneccl*"], Verdict::Library),
    // Inductor names a kernel after all the operators near it, collectives too.
    (&["triton", "fused"], Verdict::Local),
    (&["atnative"], Verdict::Local),
    // A product that is fused with a collective is mostly a product.
    (&["gemm*"], Verdict::Local),
    (&["matmul*"], Verdict::Local),
    // DeepEP, under its public and its earlier name. Its notifications hold a barrier.
    (&["getdispatchlayout"], Verdict::Local),
    (&["deepep", "notify"], Verdict::Collective(Barrier)),
    (&["dpskep", "notify"], Verdict::Collective(Barrier)),
    (&["deepep", "barrier"], Verdict::Collective(Barrier)),
    (&["dpskep", "barrier"], Verdict::Collective(Barrier)),
    (&["deepep", "dispatch"], Verdict::Collective(AllToAll)),
    (&["dpskep", "dispatch"], Verdict::Collective(AllToAll)),
    (&["deepep", "combine"], Verdict::Collective(AllToAll)),
    (&["dpskep", "combine"], Verdict::Collective(AllToAll)),
    (&["deepep", "cleanlowlatencybuffer"], Verdict::Collective(Barrier)),
    // The all-reduce of vLLM, SGLang and AITER.
    (&["crossdevicereduce"], Verdict::Collective(AllReduce)),
    (&["quickreduce"], Verdict::Collective(AllReduce)),
    // PyTorch's symmetric memory, where a name spells no collective.
    (&["multimem", "oneshotreduce"], Verdict::Collective(Other)),
    (&["symmetricmemory", "barrier"], Verdict::Collective(Barrier)),
    (&["symmetricmemory", "signal"], Verdict::Unmatched),
    (&["nvshmem*"], Verdict::Unmatched),
    // XLA.
    (&["collectivepermute"], Verdict::Collective(Other)),
    (&["collectivebroadcast"], Verdict::Collective(Broadcast)),
    (&["asynccollective"], Verdict::Collective(Other)),
    // Names that spell their collective: XLA, symmetric memory, FlashInfer, TensorRT-LLM and most others.
    (&["reducescatter"], Verdict::Collective(ReduceScatter)),
    (&["allreduce"], Verdict::Collective(AllReduce)),
    (&["allgather"], Verdict::Collective(AllGather)),
    (&["alltoall*"], Verdict::Collective(AllToAll)),
];

/// What the table says of a kernel or an operator. It never gives [`Verdict::Library`].
pub(crate) fn verdict(name: &str) -> Option<Verdict> {
    let function = function_of(name);
    let words = Words::new(&function);
    let (_, verdict) = RULES.iter().find(|(phrases, _)| phrases.iter().all(|phrase| words.have(phrase)))?;
    // XLA splits a collective in two. The first half waits for no one, and the second only for the data.
    Some(match *verdict {
        Verdict::Library => Verdict::Collective(collective_kind(&function)),
        Verdict::Collective(_) if function.contains("-start") => Verdict::Unmatched,
        Verdict::Collective(_) if function.contains("-done") => Verdict::Collective(Other),
        verdict => verdict,
    })
}

/// A name without its template arguments and parameters, whose types say nothing of what it does.
fn function_of(name: &str) -> String {
    let name = name.replace("(anonymous namespace)", "");
    name.split(['(', '<', '=']).next().unwrap_or_default().to_owned()
}

/// The letters and digits of a name in lower case, and the positions among them at which a word begins or ends.
struct Words {
    letters: String,
    edges: Vec<usize>,
}

impl Words {
    fn new(name: &str) -> Self {
        let (mut letters, mut edges, mut previous) = (String::new(), Vec::new(), ' ');
        for character in name.chars() {
            if character.is_ascii_alphanumeric() {
                let goes_on = match character {
                    '0'..='9' => previous.is_ascii_digit(),
                    'a'..='z' => previous.is_ascii_alphabetic(),
                    _ => false,
                };
                edges.extend((!goes_on).then_some(letters.len()));
                letters.push(character.to_ascii_lowercase());
            }
            previous = character;
        }
        edges.push(letters.len());
        Self { letters, edges }
    }

    fn have(&self, phrase: &str) -> bool {
        let stem = phrase.trim_end_matches('*');
        let is_edge = |position| self.edges.binary_search(&position).is_ok();
        let ends_well = |start: usize| stem != phrase || is_edge(start + stem.len());
        self.letters.match_indices(stem).any(|(start, _)| is_edge(start) && ends_well(start))
    }
}

/// The names that the user says are communication. Each pattern may match any part of a name.
#[derive(Default)]
pub(crate) struct Patterns(Vec<WildMatch>);

impl Patterns {
    pub(crate) fn new(patterns: &[String]) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(&format!("*{pattern}*"))).collect())
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_judged_by_their_words() {
        let meets = |kind| Some(Verdict::Collective(kind));
        let cases = [
            (meets(AllReduce), "void sglang::cross_device_reduce_2stage<__half, 8>(sglang::RankData*)"),
            (meets(AllReduce), "void (anonymous namespace)::multimem_all_reduce_kernel<float, 16>(float*)"),
            (meets(AllReduce), "flashinfer::trtllm_mnnvl_allreduce::oneshotAllreduceFusionKernel"),
            (meets(AllReduce), "_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEvPNS_8RankDataE"),
            (meets(AllGather), "%all-gather.12 = f32[8] all-gather(f32[2] %gemm.1)"),
            (meets(AllToAll), "void dpsk::ep::internode::combine_ll<7168>(void*)"),
            (meets(Barrier), "void deep_ep::intranode::cached_notify_combine<8>(void**)"),
            (meets(Other), "all-reduce-done.3"),
            (meets(Other), "ncclDevKernel_Generic(ncclDevComm*)"),
            (Some(Verdict::Unmatched), "collective-permute-start.1"),
            (Some(Verdict::Local), "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)"),
            (Some(Verdict::Local), "triton_poi_fused_all_reduce_mul_3"),
            (None, "small_reduce_kernel"),
            (None, "void pack<ncclFloat>(AllReduceParams)"),
            (None, "moe::dispatch"),
        ];
        for (expected, name) in cases {
            assert_eq!(verdict(name), expected, "{name}");
        }
    }
}
