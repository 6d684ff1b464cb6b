"""Fitting surfaces to a CT or to a mask: what segmenting and measuring share."""

from vertebra_mrf.anatomy.landmarks import Localization
from vertebra_mrf.anatomy.marking import marked
from vertebra_mrf.anatomy.parts import LEVELS_BY_ID
from vertebra_mrf.api.checking import checked
from vertebra_mrf.api.localizing import localize
from vertebra_mrf.errors import InputError
from vertebra_mrf.files.atomic import PathLike
from vertebra_mrf.files.hounsfield import require_ct
from vertebra_mrf.files.images import ImageSource, read_volume
from vertebra_mrf.files.markups import read_landmarks
from vertebra_mrf.geometry.blobs import blobs_of
from vertebra_mrf.geometry.volume import Volume
from vertebra_mrf.methods.model import Model, load_model
from vertebra_mrf.progress import Progress, part, silent
from vertebra_mrf.segmentation.appearance import AppearanceModel
from vertebra_mrf.segmentation.ends import ATLAS, template_name
from vertebra_mrf.segmentation.fitting import fit_vertebrae
from vertebra_mrf.segmentation.scan import FittedScan
from vertebra_mrf.segmentation.skeleton import Skeleton


def fit_scan(
    image: ImageSource,
    landmarks: Localization | PathLike | None = None,
    model: Model | PathLike | None = None,
    *,
    series: str | None = None,
    progress: Progress = silent,
) -> FittedScan:
    """Do the work that `segment` and `make_seeds` share, keeping each vertebra's surface after every stage."""
    model = load_model(model)
    given = landmarks if landmarks is None or isinstance(landmarks, Localization) else read_landmarks(landmarks)
    volume = read_volume(image, series=series)
    require_ct(volume)
    if given is None:
        return fit_landmarks(
            volume, localize(volume, model, progress=part(progress, 0, 0.25)), model, part(progress, 0.25, 1)
        )
    return fit_landmarks(volume, checked(given, volume), model, progress)


def fit_landmarks(volume: Volume, localization: Localization, model: Model, progress: Progress = silent) -> FittedScan:
    """Fit surfaces to landmarks that are known to be this scan's."""
    require_ct(volume)
    appearance, notes = _appearance_of(model)
    if localization.vertebrae and not any(vertebra.level for vertebra in localization.vertebrae):
        raise InputError("The landmarks name no vertebra, so there is nothing to segment; label them like L3-PS.")
    fits = fit_vertebrae(volume, appearance, localization.vertebrae, progress)
    unknown = [v.level for v in localization.vertebrae if v.level not in ("", ATLAS)]
    unknown = [level for level in unknown if template_name(level) not in appearance.regions]
    if unknown:
        notes += (f"The model has seen no mask of that part of the spine, so it left out {', '.join(unknown)}.",)
    return FittedScan(volume, localization, appearance, fits, (*localization.notes, *notes))


def fit_mask(labels: Volume, ct: Volume | None = None, progress: Progress = silent) -> Skeleton:
    """Put the bundled model's surfaces on a label map with VerSe's ids. Its `ct` may be on another grid."""
    from vertebra_mrf.segmentation.mask_fitting import fit_masks  # it loads scipy.spatial, which a CT does not need

    bones = fit_masks(labels, _appearance_of(load_model())[0].regions, progress)
    fitted = {bone.level for bone in bones}
    left_out = [level for label in blobs_of(labels) if (level := LEVELS_BY_ID.get(label)) and level not in fitted]
    notes = (f"The mask shows too little of {', '.join(left_out)} to measure.",) if left_out else ()
    found = Localization(tuple(bone.vertebra for bone in bones if bone.vertebra.landmarks), (*labels.notes, *notes))
    if ct is None:
        return Skeleton(bones, marked(found), None, labels)
    require_ct(ct)
    return Skeleton(bones, checked(found, ct, "the mask"), ct, labels)


def _appearance_of(model: Model) -> tuple[AppearanceModel, tuple[str, ...]]:
    if model.appearance is not None:
        return model.appearance, ()
    bundled = load_model().appearance
    if bundled is None:
        raise InputError("The bundled model cannot segment; install the package again.")
    return bundled, ("This model was trained without masks, so the bundled model drew the segments.",)
