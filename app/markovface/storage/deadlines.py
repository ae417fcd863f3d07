"""psycopg's connection, with a deadline that holds even if the server's processes are frozen."""

from typing import Any

import psycopg

from markovface.storage.patience import patience


class ImpatientConnection(psycopg.Connection[Any]):
    """A frozen server's kernel still acknowledges packets, so no timeout of TCP's or of the server's own would fire."""

    seconds: float | None = None  # set once it is connected

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Every exchange with the server passes through here."""
        try:
            return super().wait(gen, interval, timeout or (self.seconds and patience(self.seconds)))
        except psycopg.OperationalError as error:
            if self.pgconn.transaction_status != psycopg.pq.TransactionStatus.ACTIVE:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError("no answer in time") from error
