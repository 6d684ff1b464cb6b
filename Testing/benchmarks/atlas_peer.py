"""The peer: multi-atlas registration with elastix, given each vertebra's level and centre."""

import time

import itk
import numpy as np

from vertebra_mrf.anatomy.codes import THESIS_CODES
from vertebra_mrf.geometry.sampling import resample_box
from vertebra_mrf.geometry.shrinking import shrink

_LOW_MM, _HIGH_MM, _STEP_MM = np.array([-56.0, -32, -34]), np.array([56.0, 72, 34]), 1.5


def _box(volume, centre_lps):
    around = shrink(volume.crop(centre_lps, 80), _STEP_MM)
    voxels = resample_box(around, centre_lps, np.eye(3), _LOW_MM, _HIGH_MM, _STEP_MM).voxels_kji
    image = itk.image_from_array(voxels.clip(-200, 1000))
    image.SetSpacing([_STEP_MM] * 3)
    image.SetOrigin(_LOW_MM.tolist())
    return image


def _parameters():
    parameters = itk.ParameterObject.New()
    for name, resolutions in (("affine", 3), ("bspline", 2)):
        stage = parameters.GetDefaultParameterMap(name, resolutions, 16.0)
        stage["WriteResultImage"] = ["false"]
        parameters.AddParameterMap(stage)
    return parameters


def whole_vertebra(case, level):
    return next((v for v in case.vertebrae if v.level == level and set(THESIS_CODES) <= set(v.points_lps)), None)


def register(cases, target, level, atlases=5):
    """The median of the atlases' registered landmarks, and the seconds taken once all boxes are in memory."""
    centre_lps = whole_vertebra(target, level).centre_lps
    moving, parameters = _box(target.read_volume(), centre_lps), _parameters()
    others = [(c, v) for c in cases if c.patient != target.patient and (v := whole_vertebra(c, level))][:atlases]
    boxes = [_box(case.read_volume(), vertebra.centre_lps) for case, vertebra in others]
    votes, start = [], time.perf_counter()
    for fixed, (_, vertebra) in zip(boxes, others, strict=True):
        method = itk.ElastixRegistrationMethod.New(fixed, moving, parameter_object=parameters, log_to_console=False)
        method.UpdateLargestPossibleRegion()
        transform = method.GetCombinationTransform()
        offsets_mm = [vertebra.points_lps[code] - vertebra.centre_lps for code in THESIS_CODES]
        votes.append([list(transform.TransformPoint(offset.tolist())) for offset in offsets_mm])
    return dict(zip(THESIS_CODES, np.median(votes, axis=0) + centre_lps, strict=True)), time.perf_counter() - start
