"""What an operator's schema says about the memory that it reads and writes."""

import functools
from dataclasses import dataclass
from typing import Any

import torch

ALLOCATORS = {
    "empty",
    "empty_like",
    "empty_strided",
    "empty_permuted",
    "new_empty",
    "new_empty_strided",
    "resize_",
}
# They ignore what their first argument holds.
OVERWRITERS = {"copy_", "fill_", "zero_", "set_", "resize_", "_foreach_copy_", "_foreach_zero_"}
# Views whose schema does not say so.
HIDDEN_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "set_"}
COLLECTIVE_NAMESPACES = {"c10d", "_c10d_functional"}


@dataclass(frozen=True, slots=True)
class Operator:
    name: str
    arguments: tuple[str, ...]
    # The arguments that it changes, and those whose elements it never reads.
    written: frozenset[str]
    unread: frozenset[str]
    is_view: bool
    is_collective: bool
    # Its results hold whatever the memory held, or are still being filled by other threads.
    leaves_unwritten: bool


@functools.cache
def describe(overload: Any) -> Operator:
    schema = overload._schema
    namespace, name = schema.name.split("::")
    arguments = tuple(argument.name for argument in schema.arguments)
    written = {it.name for it in schema.arguments if it.alias_info and it.alias_info.is_write}
    unread = {it.name for it in schema.arguments if it.is_out}
    is_aten, is_collective = namespace == "aten", namespace in COLLECTIVE_NAMESPACES
    is_random_fill = torch.Tag.nondeterministic_seeded in overload.tags and name.endswith("_")
    takes_shape_only = name.endswith("_like") or name.startswith("new_")
    if is_aten and (name in OVERWRITERS or is_random_fill or takes_shape_only):
        unread.add(arguments[0])
    if namespace == "c10d":
        # Its schemas mark nothing as written. The first argument takes the result.
        written = set(arguments[:1]) if name != "send" else set()
        is_receiver = name.startswith(("recv", "barrier"))
        unread = {it for it in written if it.startswith("output") or is_receiver}
    is_view = overload.is_view or torch.Tag.inplace_view in overload.tags
    return Operator(
        name=name if is_aten else f"{namespace}.{name}",
        arguments=arguments,
        written=frozenset(written),
        unread=frozenset(unread),
        is_view=(is_view and name not in ALLOCATORS) or (is_aten and name in HIDDEN_VIEWS),
        is_collective=is_collective,
        leaves_unwritten=(is_aten and name in ALLOCATORS)
        or (is_collective and name != "wait_tensor"),
    )
