"""Which operations a service has, and what their inputs look like."""

from vinv.exercise.catalog.load import load_catalog
from vinv.exercise.catalog.model import Catalog, Operation, SecurityScheme

__all__ = ["Catalog", "Operation", "SecurityScheme", "load_catalog"]
