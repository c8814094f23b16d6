"""A whole training run into a bundle, and its derived part out again."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from moalign.index.bundle import write_version
from moalign.index.errors import BundleError
from moalign.index.schema import (
    DERIVED,
    Contents,
    departures,
)
from moalign.model.inference.learned import Learned
from moalign.model.inference.predictor import Predictor
from moalign.model.inference.revision import revision
from moalign.model.inference.serialisation import from_contents, to_contents
from moalign.model.inference.storage import load, owned_part
from moalign.model.resolution.clusters import Clusters


def save(predictor: Predictor, bundle: Path) -> Predictor:
    """Add it to the bundle as its current version, and give it that version's id.

    Its clusters take over the ids that they had in the version before.
    """
    with suppress(BundleError):  # there may be none, or a damaged one
        new, earlier = predictor.version, load(bundle)
        clusters = Clusters.of(new.clusters.groups(new.nodes), new.graphs, new.clusters_in(earlier))
        predictor = replace(predictor, version=replace(new, clusters=clusters))
    owned, derived = owned_part(predictor.version), derived_part(predictor.learned)
    contents = Contents(
        manifest={**owned.manifest, **derived.manifest},
        arrays={**owned.arrays, **derived.arrays},
        tables={**owned.tables, **derived.tables},
        indexes=derived.indexes,
    )
    if wrong := list(departures(contents)):
        raise AssertionError(f"This would break the bundle's format: {'; '.join(wrong)}")
    version = replace(predictor.version, id=write_version(bundle, contents))
    return replace(predictor, version=version)


def derived_part(learned: Learned) -> Contents:
    contents = to_contents(learned, DERIVED)
    stamped = {"revision": revision(), "parts": contents.manifest}
    return replace(contents, manifest={DERIVED: stamped})


def learned_in(contents: Contents) -> Learned | None:
    """None if other code made it."""
    derived = contents.manifest[DERIVED]
    if not derived or derived["revision"] != revision():
        return None
    return from_contents(Learned, replace(contents, manifest=derived["parts"]))
