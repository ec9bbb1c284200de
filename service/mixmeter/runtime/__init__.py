"""Streams as a service holds them: in a store, with a bounded cache and group commit in front."""

from mixmeter.runtime.backup import Backup
from mixmeter.runtime.runtime import Capacity, Runtime

__all__ = ["Backup", "Capacity", "Runtime"]
