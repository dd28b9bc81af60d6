"""The short ways to run a statement, which are the same on SQLite and on PostgreSQL."""

from abc import ABC, abstractmethod
from typing import Any


class Statements(ABC):
    @abstractmethod
    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run a statement, and return its rows."""

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        return next(iter(self.column(query, *parameters)), None)

    def run(self, statement: str, *parameters: object) -> None:
        self.rows(statement, *parameters)
