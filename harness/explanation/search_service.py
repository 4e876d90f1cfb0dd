"""The search for a conflict as the service of a supervised process, which imports only this module."""

from ...problems import Solution
from ..isolation.rpc_server import Service, extend_search_path
from .conflict_search import Conflict, ConflictSearch
from .relaxable_model import RelaxableModel


class SearchService(Service):
    def set_search_path(self, search_path: list[str]) -> None:
        extend_search_path(search_path)

    def start_search(self, model: RelaxableModel) -> Conflict | Solution:
        self._search = ConflictSearch(model)
        return self.run_step()

    def run_step(self) -> Conflict | Solution:
        return self._search.run_step()
