"""The methods, by the names that `--preset` takes."""

from vertebra_mrf.errors import InputError
from vertebra_mrf.methods.gvf.method import GVF
from vertebra_mrf.methods.protocol import Method
from vertebra_mrf.methods.spine.method import SPINE
from vertebra_mrf.methods.thesis.method import THESIS

METHODS = {method.name: method for method in (SPINE, THESIS, GVF)}


def method_named(preset: str) -> Method:
    if preset not in METHODS:
        raise InputError(f"There is no preset '{preset}'; choose from {', '.join(METHODS)}.")
    return METHODS[preset]
