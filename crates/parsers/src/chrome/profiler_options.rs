//! Which options of PyTorch's profiler a capture was made without.

/// With `record_shapes=True` nearly every operator has its inputs, so the first few tell.
const OPERATORS_LOOKED_AT: u32 = 256;

#[derive(Default)]
pub(super) struct ProfilerOptions {
    operators: u32,
    has_shapes: bool,
}

impl ProfilerOptions {
    #[inline]
    pub(super) fn add_operator(&mut self, args: &[u8]) {
        if self.operators < OPERATORS_LOOKED_AT {
            self.operators += 1;
            self.has_shapes |= memchr::memmem::find(args, b"\"Input ").is_some();
        }
    }

    /// Nothing, if it has all, or is not PyTorch's.
    pub(super) fn advice(&self, has_stacks: bool, has_memory: bool) -> Option<String> {
        let options = [
            (has_stacks, "`with_stack=True` for modules and source lines"),
            (self.has_shapes, "`record_shapes=True` for shapes"),
            (has_memory, "`profile_memory=True` for memory"),
        ];
        let lacking = Vec::from_iter(options.iter().filter(|(has, _)| !has).map(|(_, option)| *option));
        (self.operators > 0 && !lacking.is_empty())
            .then(|| format!("To see more, give the profiler {}.", lacking.join(", ")))
    }
}
