"""The rows of the speed table: an operation, the spelling of its input, and the peers that it is set against."""

from dataclasses import dataclass

from .libraries import EAGER_PEERS, LAZY_PEERS, OURS, RAW, TYPED_PEERS
from .operations import Operation
from .spellings import Spelling


@dataclass(frozen=True)
class Row:
    operation: Operation
    spelling: Spelling
    peers: tuple[str, ...]

    @property
    def libraries(self) -> tuple[str, ...]:
        return OURS, *self.peers

    @property
    def is_beside_lazy(self) -> bool:
        return self.peers[0] in LAZY_PEERS

    @property
    def title(self) -> str:
        return f"{self.operation}, beside lazy" if self.is_beside_lazy else str(self.operation)

    @property
    def name(self) -> str:
        return self.title if self.spelling is Spelling.AS_IS else f"{self.title}, from {self.spelling}"


def _rows(operation: Operation, peers: tuple[str, ...], *other_spellings: Spelling) -> list[Row]:
    return [Row(operation, spelling, peers) for spelling in (Spelling.AS_IS, *other_spellings)]


ROWS = (
    *_rows(Operation.LOAD, EAGER_PEERS, Spelling.JSONB, Spelling.JSON_DUMPS, Spelling.STR),
    *_rows(Operation.LOAD, LAZY_PEERS, Spelling.JSONB, Spelling.JSON_DUMPS, Spelling.STR),
    *_rows(Operation.LOAD_READ, EAGER_PEERS, Spelling.JSONB, Spelling.JSON_DUMPS),
    *_rows(Operation.READ_AGAIN, EAGER_PEERS),
    *_rows(Operation.DUMP, EAGER_PEERS),
    *_rows(Operation.TURN, EAGER_PEERS, Spelling.JSONB, Spelling.JSON_DUMPS, Spelling.STR),
    # pysimdjson's documents are read-only.
    *_rows(Operation.TURN, (RAW,), Spelling.JSONB, Spelling.JSON_DUMPS, Spelling.STR),
    *_rows(Operation.DECODE, TYPED_PEERS, Spelling.JSONB),
    *_rows(Operation.DECODE_DUMP, TYPED_PEERS, Spelling.JSONB),
    *_rows(Operation.ENCODE, TYPED_PEERS),
    *_rows(Operation.LOAD_ENCODE, EAGER_PEERS),
    *_rows(Operation.BUILD, TYPED_PEERS),
    *_rows(Operation.BUILD_DUMP, TYPED_PEERS),
)
