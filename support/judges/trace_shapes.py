"""The shapes that a function and its reference both take, found by changing those of one sample."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from trace_subject import Sample, Subject
from trace_terms import Untraceable

# An operand and one of its axes, counted from the end.
Axis = tuple[str, int]
Rule = tuple[str, str]
RANKS = range(7)
MULTIPLES = (1, 2, 32, 64)
# The subsets of more axes than this are too many to try.
MAX_TIED = 8


def resized(sample: Sample, axes: list[Axis], size: int) -> Sample:
    changed = dict(sample)
    for name, axis in axes:
        if changed[name] is not None and -axis <= len(changed[name]):
            changed[name] = [*changed[name]]
            changed[name][axis] = size
    return changed


def spelled(axis: Axis) -> str:
    return f"shape({axis[0]})[{axis[1]}]"


@dataclass
class Length:
    """Axes that must be equally long."""

    axes: list[Axis]
    # `None` if they keep the length that they have.
    multiple: int | None


@dataclass
class Shapes:
    subject: Subject
    base: Sample
    lengths: list[Length] = field(default_factory=list)
    # Only if all operands have one shape, which may then have any of these ranks.
    ranks: list[int] | None = None
    # The operands that may be broadcast to the shape of the others.
    broadcast: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.names = [it.name for it in self.subject.of_kind("tensor")]
        shapes = {tuple(self.base[name]) for name in self.names}
        if len(shapes) == 1:
            columns = range(-len(shapes.pop()), 0)
            self.lengths = [self.length([(it, at) for it in self.names]) for at in columns]
            if all(it.multiple for it in self.lengths):
                self.ranks = [it for it in RANKS if self.subject.accepts(self.of_rank(it))]
                return
        self.lengths = [*self.tied_lengths()]
        for length in self.lengths:
            if length.multiple is None and self.size(length.axes[0]) > 1:
                raise Untraceable(f"no other size was found for `{length.axes[0][0]}`")

    def size(self, axis: Axis) -> int:
        return int(self.base[axis[0]][axis[1]])

    def length(self, axes: list[Axis]) -> Length:
        def is_free(step: int) -> bool:
            size = self.size(axes[0])
            return self.subject.accepts(resized(self.base, axes, size - size % step + step))

        return Length(axes, next(filter(is_free, MULTIPLES), None))

    def tied_lengths(self) -> Iterator[Length]:
        left = [(name, at) for name in self.names for at in range(-len(self.base[name]), 0)]
        while left:
            first = left[0]
            equal = [it for it in left[1:] if self.size(it) == self.size(first)]
            counts = [*range(len(equal) + 1)]
            # One axis of size 1 could grow alone, since the others would be broadcast.
            if self.size(first) == 1:
                equal = [it for it in equal if it[1] == first[1]]
                counts.reverse()
            subsets = (it for n in counts for it in itertools.combinations(equal[:MAX_TIED], n))
            found = (self.length([first, *others]) for others in subsets)
            length = next((it for it in found if it.multiple), Length([first], None))
            left = [it for it in left if it not in length.axes]
            yield length

    def of_rank(self, rank: int, sample: Sample | None = None) -> Sample:
        changed = dict(sample or self.base)
        for name in (it for it in self.names if changed[it] is not None):
            changed[name] = ([2] * rank + list(changed[name]))[-rank:] if rank else []
        for axis in (
            it for it in self.subject.fields if it.is_axis and changed[it.name] is not None
        ):
            changed[axis.name] = rank - 1 if axis.kind == "int" else [rank - 1]
        return changed

    def find_broadcasts(self, is_faithful: Callable[[Sample], bool]) -> None:
        def broadcasts(name: str) -> bool:
            shape = self.base[name]
            smaller = [shape[-1:], [*shape[:-1], 1], [1] * len(shape)]
            return all(is_faithful({**self.base, name: it}) for it in smaller)

        if self.ranks and len(self.names) > 1 and 1 in self.ranks:
            self.broadcast = [*filter(broadcasts, self.names)]

    def drawn(self, sample: Sample, draw: random.Random, is_small: bool = True) -> Sample:
        """With other lengths, which only the reference need take if they are to be small."""
        ranks = [it for it in self.ranks or [] if 2 <= it <= 4] or self.ranks
        sizes = iter(draw.sample(range(2, 13), 11) * len(self.lengths))
        if ranks:
            sample = self.of_rank(draw.choice(ranks), sample)
        for length in (it for it in self.lengths if it.multiple):
            step = length.multiple or 1
            size = (
                next(sizes) * min(step, 2) if is_small or step <= 2 else step * draw.choice([1, 2])
            )
            sample = resized(sample, length.axes, size)
        return sample

    def rules(self) -> Iterator[Rule]:
        main = next((it for it in self.names if it not in self.broadcast), None)
        for name in self.names if self.ranks and main else []:
            both = f"{{shape({name})}}", f"{{shape({main})}}"
            if name in self.broadcast:
                pair = f"shape({name}), shape({main})"
                rule = f"can_broadcast({pair}) && broadcast({pair}) == shape({main})"
                yield rule, f"`{name}` has shape {both[0]}, which does not broadcast to {both[1]}"
            elif name != main:
                error = f"`{name}` has shape {both[0]}, but `{main}` has shape {both[1]}"
                yield f"shape({name}) == shape({main})", error
        for length in self.lengths:
            first, *others = length.axes[:1] if self.ranks else length.axes
            is_there = f"rank({first[0]}) < {-first[1]} || " * (min(self.ranks or [9]) < -first[1])
            found = f"axis {first[1]} of `{first[0]}` has size {{{spelled(first)}}}"
            if length.multiple is None:
                yield f"{spelled(first)} == 1", f"{found}, and not 1"
            elif length.multiple > 1:
                error = f"{found}, which is no multiple of {length.multiple}"
                yield f"{is_there}{spelled(first)} % {length.multiple} == 0", error
            for other in others:
                error = (
                    f"{found}, but axis {other[1]} of `{other[0]}` has size {{{spelled(other)}}}"
                )
                yield f"{spelled(first)} == {spelled(other)}", error

    def rank_limits(self) -> dict[str, list[int]]:
        if self.ranks is None:
            return {name: [len(self.base[name])] for name in self.names}
        has_axis = any(it.is_axis for it in self.subject.fields)
        is_free = {*self.ranks} >= {*RANKS[has_axis:]}
        return {} if is_free else dict.fromkeys(self.names, self.ranks)
