"""Records a PyTorch job: `profile` for where its time goes, and `record` for its numbers."""

from ._profile import profile
from ._record import NanFound, record

__all__ = ["NanFound", "profile", "record"]
