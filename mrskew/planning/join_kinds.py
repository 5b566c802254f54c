"""The six kinds of join."""

from dataclasses import dataclass

LEFT, RIGHT = SIDES = 0, 1
SIDE_NAMES = "left", "right"


@dataclass(frozen=True)
class How:
    forms_pairs: bool
    keeps_lone: tuple[bool, bool]  # whether each side's rows come out when they match nothing

    @property
    def keeps_matched(self) -> bool:
        """Whether left rows come out alone when they do match, as in a semi join."""
        return not (self.forms_pairs or self.keeps_lone[LEFT])

    def can_broadcast(self, side: int) -> bool:
        """No mapper could tell whether another had matched a row of the side that they all hold."""
        return not self.keeps_lone[side] and (self.forms_pairs or side == RIGHT)


KINDS = {
    "inner": How(True, (False, False)),
    "left": How(True, (True, False)),
    "right": How(True, (False, True)),
    "full": How(True, (True, True)),
    "semi": How(False, (False, False)),
    "anti": How(False, (True, False)),
}
