"""Joins two CSV tables: mrskew run join --left PATH --right PATH --on COLUMN [--how KIND]"""

from mrskew import JoinJob
from mrskew.join.csv_step import CsvJoinStep


class Join(JoinJob):
    """Prints CSV: one header, then the left columns and the right ones less the join column."""

    def configure_args(self) -> None:
        super().configure_args()
        add = self.add_passthru_arg
        add("--on", metavar="COLUMN", help="the join column's name in the header")
        add("--right-on", metavar="COLUMN", help="its name on the right side, if that differs")
        add("--no-quotes", action="store_true", help="take quotes in the input as ordinary text")

    def _join_step(self) -> CsvJoinStep:
        return CsvJoinStep(self.options)


if __name__ == "__main__":
    Join.run()
